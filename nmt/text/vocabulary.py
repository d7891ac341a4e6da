"""Training of a SentencePiece model: sampling, alphabet, vocabulary size and settings."""

import io
import random
import unicodedata
from collections import Counter
from collections.abc import Sequence

from sentencepiece import SentencePieceTrainer

from nmt.errors import NmtError
from nmt.text.special_tokens import BOS, EOS, PAD, PLACEHOLDER_IDS, RESERVED_ID_COUNT, TAG_IDS, UNK

SPACE_MARK = "\u2581"
BYTE_IDS = range(RESERVED_ID_COUNT, RESERVED_ID_COUNT + 256)
# These piece names are stored in every tokenizer model.
CONTROL_SYMBOLS = [f"<slot{n}>" for n in range(len(PLACEHOLDER_IDS))] + [
    f"<tag{n}>" for n in range(len(TAG_IDS))
]
MIN_VOCAB_SIZE = 300

_MAX_SAMPLE_CHARACTERS = 8_000_000
_MAX_CHUNK_LENGTH = 1000  # Characters. SentencePiece skips a line of over 4,192 bytes.
_EXCLUDED_CHARACTERS = "\0\t\n\r\u2585" + SPACE_MARK  # Special to SentencePiece.


def train_sentencepiece_model(
    lines: Sequence[str], model_type: str, vocab_size: int | None
) -> bytes:
    """Return a serialized SentencePiece model with at most `vocab_size` pieces.

    The result is deterministic for the same `lines`. A `vocab_size` of None follows the corpus.
    """
    if vocab_size is not None and vocab_size < MIN_VOCAB_SIZE:
        raise NmtError(
            f"A vocabulary size of {vocab_size} is too small, as bytes and reserved symbols take "
            f"{BYTE_IDS.stop} pieces. Set vocab_size to {MIN_VOCAB_SIZE} or more, or omit it."
        )
    character_count = sum(map(len, lines))
    sample = _sample_lines(lines, character_count)
    counts = Counter("".join(sample))
    # A character that occurs once in a large corpus would get an untrained embedding.
    min_count = 2 if character_count > 1_000_000 else 1
    alphabet = [
        character
        for character, count in counts.most_common()
        if count >= min_count and character not in " " + _EXCLUDED_CHARACTERS
    ]
    if not "".join(alphabet).strip():
        raise NmtError("There is no text to train a tokenizer on: every line is blank.")
    vocab_size = vocab_size or choose_vocab_size(character_count, len(alphabet))
    free_count = vocab_size - BYTE_IDS.stop - 1  # The space piece takes one id.
    max_alphabet_size = free_count if model_type == "char" else free_count * 4 // 5
    byte_encoded = counts.keys() - {" ", *alphabet[:max_alphabet_size]}
    to_spaces = dict.fromkeys(map(ord, byte_encoded), " ")
    sample = [s if byte_encoded.isdisjoint(s) else s.translate(to_spaces) for s in sample]
    return _run_trainer(sample, model_type, vocab_size)


def choose_vocab_size(character_count: int, alphabet_size: int) -> int:
    """Return the default vocabulary size for a corpus of `character_count` characters.

    It grows as a square root while piece frequency is the limit, then more slowly, since the
    output layer's cost is linear in it. Characters beyond the first 200 are added.
    """
    piece_count = min(3.1 * character_count**0.5, 214 * character_count**0.22, 16_000)
    return int(round(max(piece_count, 600) + max(alphabet_size - 200, 0), -2))


def _sample_lines(lines: Sequence[str], character_count: int) -> list[str]:
    if character_count > _MAX_SAMPLE_CHARACTERS:
        count = max(len(lines) * _MAX_SAMPLE_CHARACTERS // character_count, 1)
        lines = [lines[i] for i in sorted(random.Random(0).sample(range(len(lines)), count))]
    normalized = (unicodedata.normalize("NFC", line) for line in lines)
    return [
        line[start : start + _MAX_CHUNK_LENGTH]
        for line in normalized
        for start in range(0, len(line), _MAX_CHUNK_LENGTH)
    ]


def _run_trainer(sample: list[str], model_type: str, vocab_size: int) -> bytes:
    model = io.BytesIO()
    SentencePieceTrainer.Train(
        sentence_iterator=iter(sample),
        model_writer=model,
        model_type=model_type,
        vocab_size=vocab_size,
        hard_vocab_limit=False,
        character_coverage=1.0,
        byte_fallback=True,
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
        split_digits=True,  # A model learns to copy ten digit pieces, but not one per number.
        pad_id=PAD,
        unk_id=UNK,
        bos_id=BOS,
        eos_id=EOS,
        control_symbols=CONTROL_SYMBOLS,
        num_threads=2,  # Fixed, since a unigram model depends on it.
        minloglevel=2,
    )
    return model.getvalue()
