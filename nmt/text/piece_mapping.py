"""Mapping of subword pieces to substrings of a text, and to its words."""

from bisect import bisect_right
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import accumulate, pairwise

import regex

from nmt.text.placeholders.masking import MASK
from nmt.text.scripts import is_unspaced
from nmt.text.special_tokens import RESERVED_ID_COUNT
from nmt.text.tokenizer import Tokenizer
from nmt.text.vocabulary import BYTE_IDS, SPACE_MARK

_WORD_CHARACTER = regex.compile(r"[\p{L}\p{M}\p{N}'\u2019\u200c\u200d-]")
_MAX_EXACT_MATCH_LENGTH = 2000  # Characters. Exact sequence matching takes quadratic time.


def get_piece_texts(tokenizer: Tokenizer, ids: Sequence[int]) -> list[str]:
    """Return the text of each of `ids`, such that their concatenation is the decoded text.

    A character that is encoded as several byte pieces belongs to the first of them.
    """
    texts = [
        MASK if token < RESERVED_ID_COUNT else tokenizer.pieces[token].replace(SPACE_MARK, " ")
        for token in ids
    ]
    pending_bytes = b""
    for index, token in reversed(list(enumerate(ids))):
        if token in BYTE_IDS:
            pending_bytes, texts[index] = bytes([token - BYTE_IDS.start]) + pending_bytes, ""
            if not 0x80 <= pending_bytes[0] < 0xC0:  # Not a UTF-8 continuation byte.
                texts[index], pending_bytes = pending_bytes.decode(errors="replace"), b""
    return [text.removeprefix(" ") for text in texts[:1]] + texts[1:]


def split_like_pieces(text: str, pieces: Sequence[str]) -> list[str]:
    """Return one substring of `text` for each of `pieces`, whose concatenation equals `text`
    except for placeholders, case and normalization."""
    joined = "".join(pieces)
    if joined == text or not pieces:
        return list(pieces)
    text_offsets: list[int] = []  # For each character of `joined`.
    left, right = ([character.lower() for character in side] for side in (joined, text))
    matcher = SequenceMatcher(None, left, right, autojunk=len(text) > _MAX_EXACT_MATCH_LENGTH)
    for _, start, end, text_start, text_end in matcher.get_opcodes():
        text_offsets += (min(text_start + offset, text_end) for offset in range(end - start))
    text_offsets.append(len(text))
    boundaries = [0]
    for piece, offset in zip(pieces[:-1], accumulate(map(len, pieces)), strict=False):
        # A space that the pieces lack, as between two sentences, belongs to the next piece.
        substring = text[boundaries[-1] : text_offsets[offset]]
        boundaries.append(
            boundaries[-1] + len(substring if piece.isspace() else substring.rstrip())
        )
    return [text[start:end] for start, end in pairwise([*boundaries, len(text)])]


def group_pieces_into_words(pieces: Sequence[str]) -> tuple[list[str], list[int]]:
    """Return the words of `pieces`, with their leading spaces, and each piece's word index.

    A punctuation mark is a separate word, and so is each piece of a script without spaces.
    """
    words: list[str] = []
    word_indices = []
    for piece in pieces:
        if words and (not piece or not words[-1].strip() or _is_same_word(words[-1][-1], piece[0])):
            words[-1] += piece
        else:
            words.append(piece)
        word_indices.append(len(words) - 1)
    return words, word_indices


def get_whitespace_word_indices(pieces: Sequence[str]) -> list[int]:
    """Return, for each of `pieces`, the index of its word in `"".join(pieces).split()`."""
    ends = [word.end() for word in regex.finditer(r"[^\s\x1c-\x1f]+", "".join(pieces))][:-1]
    starts = accumulate(map(len, pieces), initial=0)
    pairs = zip(pieces, starts, strict=False)
    return [bisect_right(ends, start - (not piece)) for piece, start in pairs]


def _is_same_word(left: str, right: str) -> bool:
    return all(_WORD_CHARACTER.match(side) and not is_unspaced(side) for side in (left, right))
