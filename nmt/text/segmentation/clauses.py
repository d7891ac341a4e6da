"""Split points inside a sentence. The input is a view, as in `sentences`."""

import math
import unicodedata
from collections.abc import Callable

import regex

from nmt.text.placeholders.spans import MARKUP_FILL, WORD_FILL
from nmt.text.scripts import is_unspaced
from nmt.text.segmentation.sentences import TERMINATOR

_CONJUNCTIONS = "and|but|while|because|which|when|und|aber|oder|et|mais|qui|y|pero|que"
_CLOSERS = rf"""[\p{{Pe}}\p{{Pf}}"'{MARKUP_FILL}]{{0,8}}+"""
_SPLIT_POINTS = [  # In order of preference.
    regex.compile(pattern, regex.IGNORECASE)
    for pattern in (
        rf"(?:{TERMINATOR}|[;:\u2013\u2014]|\s-){_CLOSERS}\s|[\u3002\uff01\uff1a\uff1b\uff1f]",
        rf"[,\u060c]{_CLOSERS}\s|[\u3001\uff0c]",
        rf"\s(?=(?:{_CONJUNCTIONS})\s)",
        r"\s",
        rf"[{WORD_FILL}{MARKUP_FILL}](?![{WORD_FILL}{MARKUP_FILL}])",
    )
]
_CLAUSE_START = regex.compile(
    rf"[,\u060c]\s(?=(?:(?:{_CONJUNCTIONS})\s)?[\p{{P}}{MARKUP_FILL}]*+(?P<word>\w++))"
    rf"|\s(?=(?:{_CONJUNCTIONS})\s(?P<word>\w++))|[\u3001\uff0c]",
    regex.IGNORECASE,
)
_AFTER_ABBREVIATION = regex.compile(r"(?<=\b(?:\p{Lu}\p{Ll}{0,3}|\p{L})\.\s)|(?<=\.\s)\d")
_MIN_CLAUSE_LENGTH = 4  # Characters.
_LOOKAHEAD_LENGTH = 10


def find_clause_ends(view: str, length_factor: float) -> list[int]:
    """Return offsets that split `view`, which is `length_factor` times too long, evenly."""
    max_length = max(int(len(view) / length_factor), 1)
    ends, start = [], 0
    while (remaining := len(view) - start) > max_length:
        length = remaining // math.ceil(remaining / max_length)
        start = find_split_point(view, start + length // 3, start + length, start + max_length)
        if start < len(view):
            ends.append(start)
    return ends


def find_split_point(view: str, minimum: int, ideal: int, maximum: int) -> int:
    """Return the offset nearest to `ideal` among the best kind between `minimum` and `maximum`.

    Without one, returns the next offset at which `view` can be split, which may be its end.
    """
    for pattern in _SPLIT_POINTS:
        matches = pattern.finditer(view, minimum, maximum + _LOOKAHEAD_LENGTH)
        if offsets := [match.end() for match in matches if match.end() <= maximum]:
            return min(offsets, key=lambda offset: abs(offset - ideal))
    offset = max(ideal, minimum + 1)
    while offset < len(view) and not _can_split(view[offset - 1], view[offset]):
        offset += 1
    return offset


def find_clause_boundary(view: str, starts_sentences: Callable[[str], bool]) -> int | None:
    """Return the offset nearest to the middle of `view` at which an independent clause starts.

    After a comma or a conjunction, that takes a word for which `starts_sentences` is true.
    """
    stops = _SPLIT_POINTS[0].finditer(view)
    offsets = [m.end() for m in stops if not _AFTER_ABBREVIATION.match(view, m.end())] or [
        match.end()
        for match in _CLAUSE_START.finditer(view)
        if not match["word"] or starts_sentences(match["word"])
    ]
    offsets = [
        offset
        for offset in offsets
        if _MIN_CLAUSE_LENGTH <= offset < len(view) - _MIN_CLAUSE_LENGTH
    ]
    return min(offsets, key=lambda offset: abs(offset - len(view) / 2), default=None)


def _can_split(left: str, right: str) -> bool:
    if unicodedata.category(right).startswith("M"):
        return False
    if left in (WORD_FILL, MARKUP_FILL):
        return left != right
    return right in (" ", WORD_FILL, MARKUP_FILL) or is_unspaced(left) or left in ",;"
