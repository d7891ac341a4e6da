"""The output text of a source range that bypasses the model."""

from collections.abc import Iterable

from nmt.text.casing import capitalize_term
from nmt.text.normalization import NormalizedLine
from nmt.text.placeholders.spans import Span
from nmt.text.scripts import is_spaced_letter, is_unspaced


def render_range(
    line: NormalizedLine, start: int, end: int, spans: Iterable[Span], is_capitalized: bool = False
) -> str:
    """Return the original text of a range of `line`, with the replacements of `spans` applied.

    If `is_capitalized`, a replacement that is the range's first word gets a capital.
    """
    text = previous_replacement = ""
    for span in spans:
        if span.replacement is None or span.replacement == span.text:
            continue
        gap = line.get_original(start, span.start)
        is_first = is_capitalized and not text and not any(map(str.isalnum, gap.rpartition(">")[2]))
        replacement = capitalize_term(span.replacement) if is_first else span.replacement
        text += _space_gap(previous_replacement, gap, replacement) + replacement
        start, previous_replacement = span.end, replacement
    return text + _space_gap(previous_replacement, line.get_original(start, end), "")


def _space_gap(previous: str, gap: str, following: str) -> str:
    """Return the source text `gap` between two replacements, spaced as their script requires."""
    if gap == " " and is_unspaced(previous[-1:]) and is_unspaced(following[:1]):
        return ""
    if is_spaced_letter(previous[-1:]) and is_spaced_letter((gap + following)[:1]):
        gap = " " + gap
    return gap + " " * (is_spaced_letter(gap[-1:]) and is_spaced_letter(following[:1]))
