"""SentencePiece, set up so that decode(encode(x)) is x for any text in NFC."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Self

from sentencepiece import SentencePieceProcessor

from nmt.errors import NmtError
from nmt.text.special_tokens import PLACEHOLDER_IDS, RESERVED_ID_COUNT
from nmt.text.vocabulary import BYTE_IDS, CONTROL_SYMBOLS, SPACE_MARK, train_sentencepiece_model

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_ROUND_TRIP_TEXT = " m\u00b2  \uff0c\t"  # SentencePiece's default normalization changes it.
_THREAD_COUNT = 4
_MIN_PARALLEL_LINE_COUNT = 64  # For fewer, starting the threads takes longer.


class Tokenizer:
    byte_ids = BYTE_IDS

    def __init__(self, model_bytes: bytes, name: str = "The tokenizer") -> None:
        """`model_bytes` is a serialized SentencePiece model; `name` identifies it in errors."""
        self.model_bytes = model_bytes
        try:
            self._processor = SentencePieceProcessor(model_proto=model_bytes)
            self.pieces: list[str] = self._processor.IdToPiece(list(range(len(self._processor))))
        except (RuntimeError, ValueError, IndexError, OSError):
            self.pieces = []
        if not self.pieces:
            raise NmtError(
                f"{name} is damaged, or is not a SentencePiece model. Restore it from a copy, "
                "or make one with: nmt tokenizer train"
            )
        if not self._has_required_settings():
            raise NmtError(
                f"{name} lacks nmt's reserved symbols, byte pieces or lossless settings. "
                "Make one with: nmt tokenizer train"
            )

    @classmethod
    def train(
        cls, lines: Sequence[str], model_type: str = "bpe", vocab_size: int | None = None
    ) -> Self:
        """Return a tokenizer of `model_type`, with at most `vocab_size` pieces, for `lines`."""
        return cls(train_sentencepiece_model(lines, model_type, vocab_size))

    @classmethod
    def load(cls, path: Path) -> Self:
        """Return the tokenizer that is stored at `path`."""
        try:
            return cls(path.read_bytes(), str(path))
        except OSError as error:
            raise NmtError(f"Cannot read the tokenizer {path}: {error.strerror}.") from error

    def __len__(self) -> int:
        return len(self.pieces)

    def encode(self, lines: Sequence[str]) -> list[list[int]]:
        """Return the token ids of each of `lines`, without BOS or EOS."""
        if len(lines) < _MIN_PARALLEL_LINE_COUNT or any(SPACE_MARK in line for line in lines):
            return [self.encode_line(line) for line in lines]
        normalized = [unicodedata.normalize("NFC", line) for line in lines]
        id_lists: list[list[int]] = self._processor.Encode(normalized, num_threads=_THREAD_COUNT)
        return id_lists

    def encode_line(self, line: str) -> list[int]:
        """Return the token ids of `line`, without BOS or EOS."""
        line = unicodedata.normalize("NFC", line)
        ids: list[int] = self._processor.Encode(line.replace(SPACE_MARK, "\0"))
        if SPACE_MARK not in line:
            return ids
        # SentencePiece reads the mark as a space, so it was encoded as NUL: restore its bytes.
        originals = (character.encode() for character in line if character in (SPACE_MARK, "\0"))
        groups = ([BYTE_IDS[b] for b in next(originals)] if i == BYTE_IDS[0] else [i] for i in ids)
        return [i for group in groups for i in group]

    def decode(self, id_lists: Sequence[list[int]]) -> list[str]:
        """Return the text of each of `id_lists`."""
        if len(id_lists) < _MIN_PARALLEL_LINE_COUNT:
            return [self._processor.Decode(ids) for ids in id_lists]
        lines: list[str] = self._processor.Decode(list(id_lists), num_threads=1)
        return lines

    @cached_property
    def characters(self) -> str:
        """The characters that have a piece of their own; all others are encoded as bytes."""
        return "".join([piece for piece in self.pieces if len(piece) == 1 and piece != SPACE_MARK])

    @cached_property
    def blank_ids(self) -> list[int]:
        """The pieces that decode to white space only."""
        spaces = [BYTE_IDS[byte] for byte in range(128) if chr(byte).isspace()]
        texts = enumerate(self.pieces)
        return spaces + [i for i, text in texts if text.replace(SPACE_MARK, " ").isspace()]

    @cached_property
    def control_ids(self) -> list[int]:
        """The pieces, other than byte pieces, that contain a control character."""
        texts = enumerate(self.pieces)
        return [i for i, text in texts if not text.isprintable() and _CONTROL.search(text)]

    def _has_required_settings(self) -> bool:
        return (
            self.pieces[PLACEHOLDER_IDS.start : RESERVED_ID_COUNT] == CONTROL_SYMBOLS
            and self.pieces[RESERVED_ID_COUNT : BYTE_IDS.stop]
            == [f"<0x{byte:02X}>" for byte in range(256)]
            and self.decode([self.encode_line(_ROUND_TRIP_TEXT)]) == [_ROUND_TRIP_TEXT]
        )
