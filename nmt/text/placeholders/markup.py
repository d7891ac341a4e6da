"""Lightweight markup, which is markup only where it is paired or stands alone: Markdown
emphasis, links and tables, footnote marks, and BBCode tags."""

import re
from collections.abc import Iterator

from nmt.text.placeholders.spans import Role, Span, merge_spans
from nmt.text.scripts import is_spaced_letter

_DELIMITER_RUN = re.compile(r"\*++|_++|~~++")
_DUNDER = re.compile(r"(?<!\w)__[a-z]++(?:_[a-z]++)*+__(?!\w)")
_LINK = re.compile(r"(!?\[)[^\[\]]*+(\]\([^()]*+\)|\]\[[^\[\]]*+\])")
_FOOTNOTE = re.compile(r"\[\^?\d{1,3}(?:[,-] ?\d{1,3})*+\]")
_BRACKET_TAG = re.compile(r"\[(/?)([a-z]{1,12})(?:=[^\[\]]{0,200})?\]")
# A link definition's label, a footnote number, a heading's closing marks, an inline list's label.
_STANDALONE_MARKUP = re.compile(
    r"^ *+\[[^\[\]]++\]:(?= \x01)|(?<=[.!?])[\xb2\xb3\xb9\u2070-\u2079\u2020\u2021]++"
    r"|(?<= )#{1,6}$|(?<= )\((?:[a-h]|[ivx]{1,4}|\d)\)(?= \w)"
)
_CELL_SEPARATOR = re.compile(r"(?<!\S)[|\u2022\u25aa\u25e6](?!\S)")
_PREFILTER = re.compile(r"[*_~\[(#|\xb2\xb3\xb9\u2020-\u25e6]")
_MAX_DELIMITER_LENGTH = 8  # Nested emphasis. A longer run is a rule or a blank to fill in.


def find_markup(text: str, view: str) -> list[Span]:
    """Return the markup spans of `text`, whose protected spans are replaced in `view`."""
    if not _PREFILTER.search(view):
        return []
    finders = _find_separators, _find_links, _find_emphasis, _find_bracket_tags
    spans = (
        [Span(start, end, text[start:end], role) for start, end, role in find(view)]
        for find in finders
    )
    return merge_spans(*spans)


def _find_separators(view: str) -> Iterator[tuple[int, int, Role]]:
    is_table_row = view.lstrip().startswith("|") and view.rstrip().endswith("|")
    for match in re.finditer(r"\|", view) if is_table_row else _CELL_SEPARATOR.finditer(view):
        yield *match.span(), Role.BREAK
    for match in _STANDALONE_MARKUP.finditer(view):
        yield *match.span(), Role.GAP


def _find_links(view: str) -> Iterator[tuple[int, int, Role]]:
    for match in _FOOTNOTE.finditer(view):
        yield *match.span(), Role.GAP
    for match in _LINK.finditer(view):
        if not _FOOTNOTE.match(match[0]) and "][/" not in match[0]:
            yield from ((*match.span(1), Role.OPEN), (*match.span(2), Role.CLOSE))


def _find_bracket_tags(view: str) -> Iterator[tuple[int, int, Role]]:
    matches = list(_BRACKET_TAG.finditer(view))
    closed_names = {match[2] for match in matches if match[1]}
    for match in matches:
        if match[2] in closed_names:
            yield *match.span(), Role.CLOSE if match[1] else Role.OPEN


def _find_emphasis(view: str) -> Iterator[tuple[int, int, Role]]:
    """Pair delimiter runs as CommonMark does, but never inside a word."""
    view = _DUNDER.sub(lambda match: "x" * len(match[0]), view)
    open_runs: dict[str, list[tuple[int, int]]] = {"*": [], "_": [], "~": []}
    for match in _DELIMITER_RUN.finditer(view):
        (start, end), stack = match.span(), open_runs[match[0][0]]
        previous, following = view[start - 1 : start], view[end : end + 1]
        while start < end and stack and previous.strip() and not is_spaced_letter(following):
            open_start, open_end = stack.pop()
            length = min(end - start, open_end - open_start)
            yield open_end - length, open_end, Role.OPEN
            yield start, start + length, Role.CLOSE
            start += length
            if open_start < open_end - length:
                stack.append((open_start, open_end - length))
        can_open = following.strip() and not is_spaced_letter(previous)
        if can_open and 0 < end - start <= _MAX_DELIMITER_LENGTH:
            stack.append((start, end))
