"""Pairing of quotation marks and brackets."""

import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

import regex

from nmt.text.placeholders.spans import Role, Span
from nmt.text.scripts import is_spaced_letter

MARK = regex.compile(r"[\p{Quotation_Mark}\p{Ps}\p{Pe}]")
_SINGLE_QUOTES = "'\u2018\u2019\u201a\u201b\uff07"
_APOSTROPHES = "'\u2019"
# Evidence that a line has single quotation marks, and not only apostrophes or glottal stops.
SINGLE_QUOTATION_END = regex.compile(r"""[.!?\u2026,]['\u2019](?!\w)""")
_LIST_LABEL = regex.compile(r"(?<=\s)(?:\d\d?|[a-z])\)")


class PairedMarks(NamedTuple):
    pairs: list[tuple[Span, Span]]
    unpaired: list[Span]


def find_paired_marks(view: str, offset: int = 0, has_single_quotes: bool = False) -> PairedMarks:
    """Return the quotation marks and brackets of `view`, with `offset` added to their positions.

    An unpaired apostrophe counts only at an end of `view`, and only if `has_single_quotes`.
    """
    marks = PairedMarks([], [])
    stacks: dict[str, list[Span]] = {}
    for index, family, can_open, can_close in _classify_marks(view):
        stack = stacks.setdefault(family, [])
        is_closing = can_close and (bool(stack) or not can_open)
        span = Span(offset + index, offset + index + 1, view[index], Role.CLOSE)
        if not is_closing:
            stack.append(span._replace(role=Role.OPEN))
        elif stack:
            marks.pairs.append((stack.pop(), span))
        else:
            marks.unpaired.append(_include_list_label(span, view, index))
    marks.unpaired.extend(span for stack in stacks.values() for span in stack)
    marks.unpaired[:] = [
        span
        for span in marks.unpaired
        if span.text not in _APOSTROPHES
        or (has_single_quotes and _is_quotation_boundary(view, span.start - offset))
    ]
    return marks


def _classify_marks(view: str) -> Iterator[tuple[int, str, bool, bool]]:
    """Yield each mark's index and family, and whether it can open and close a pair."""
    for match in MARK.finditer(view):
        index, mark = match.start(), match[0]
        previous, following = view[index - 1 : index], view[index + 1 : index + 2]
        category = unicodedata.category(mark)
        if category in ("Ps", "Pe") and mark not in "\u201a\u201e":
            is_quote = mark in "\u300c\u300d\u300e\u300f"
            yield index, '"' if is_quote else "(", category == "Ps", category == "Pe"
        elif not (is_spaced_letter(previous) and is_spaced_letter(following)):
            can_open = bool(following.strip()) and not is_spaced_letter(previous)
            can_open &= following not in (".", ",", "!", "?", ")") or not previous.strip()
            can_close = bool(previous.strip()) and not is_spaced_letter(following)
            if not can_open and not can_close:  # French sets its guillemets apart with spaces.
                can_open, can_close = category != "Pf" and bool(following), category != "Pi"
            yield index, "'" if mark in _SINGLE_QUOTES else '"', can_open, can_close


def _include_list_label(span: Span, view: str, index: int) -> Span:
    """Extend the parenthesis of an inline list's "2)" over its label."""
    match = _LIST_LABEL.search(view, max(index - 2, 0), index + 1)
    return Span(span.end - len(match[0]), span.end, match[0], Role.GAP) if match else span


def _is_quotation_boundary(view: str, index: int) -> bool:
    return not view[index - 1 : index].isalpha()
