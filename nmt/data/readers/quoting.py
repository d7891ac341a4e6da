"""Detection of CSV-style quoting in tab-separated text.

In a corpus TSV a quotation mark is text. Spreadsheets and CSV libraries instead enclose each cell
that contains a quotation mark, a tab or a line break; Excel also each with a comma or semicolon.
"""

import re
from enum import Enum, auto

import regex

from nmt.data.readers.table import measure_width_consistency

_CELL_START, _CELL_END = r"(?<![^\t\n])", r"(?![^\t\r\n])"
QUOTED_CELL = re.compile(rf'{_CELL_START}"((?:[^"]|"")*+)"{_CELL_END}')
_TRUNCATED_CELL = re.compile(rf'{_CELL_START}"(?:[^"]|"")*+\Z')
_QUOTATION_MARK = regex.compile(r"(?!['’])\p{Quotation_Mark}")
_LETTER = re.compile(r"[^\W\d]")
_PLACEHOLDER = "\0"
_SAMPLE_LINES = 50


class Quoting(Enum):
    LITERAL = auto()  # Quotation marks are text.
    PROBABLY_LITERAL = auto()  # They only enclose cells, but not as any spreadsheet would.
    AMBIGUOUS = auto()
    QUOTED = auto()


def detect_quoting(text: str) -> Quoting:
    """Return whether the quotation marks in the tab-separated `text` are syntax or text."""
    contents = QUOTED_CELL.findall(text)
    masked = _TRUNCATED_CELL.sub(_PLACEHOLDER, QUOTED_CELL.sub(_PLACEHOLDER, text))
    is_well_formed = bool(contents) and '"' not in masked
    has_escapes = any('"' in content for content in contents)
    if is_well_formed and any("\t" in content or "\n" in content for content in contents):
        # Either a cell spans lines, or a quotation opens in one cell and closes in another.
        quoted, literal = (measure_width_consistency(_split_rows(t)) for t in (masked, text))
        return Quoting.QUOTED if quoted > literal or has_escapes else Quoting.LITERAL
    if _is_fully_quoted(text):
        starts_with_words = all(re.fullmatch(r"[\w-]*", content) for content in contents[:2])
        is_certain = is_well_formed and (has_escapes or starts_with_words)
        return Quoting.QUOTED if is_certain else Quoting.AMBIGUOUS
    if not is_well_formed:
        return Quoting.LITERAL
    unescaped = [content for content in contents if '"' not in content]
    if has_escapes and all(re.search("[,;]|^ | $|^$", content) for content in unescaped):
        return Quoting.QUOTED
    # A quotation that is text is translated as a quotation.
    is_one_sided = any(
        _PLACEHOLDER in line
        and line.count(_PLACEHOLDER) < 2
        and _LETTER.search(line)
        and not _QUOTATION_MARK.search(line)
        for line in masked.split("\n")
    )
    triggers = {mark for mark in ",;" if mark not in masked}
    if not has_escapes and all(triggers.intersection(content) for content in contents):
        return Quoting.QUOTED if is_one_sided else Quoting.AMBIGUOUS
    return Quoting.PROBABLY_LITERAL if has_escapes or is_one_sided else Quoting.LITERAL


def unquote_cell(cell: str) -> str:
    """Return the content of `cell` if it is well-formed as a quoted cell, else `cell`."""
    match = QUOTED_CELL.fullmatch(cell)
    return match[1].replace('""', '"') if match else cell


def _is_fully_quoted(text: str) -> bool:
    """True if the first cells with letters are all quoted, and too many to be direct speech."""
    rows = _split_rows(text)[:_SAMPLE_LINES]
    cells = [cell.strip() for row in rows for cell in row if _LETTER.search(cell)]
    return len(cells) > 3 and all(cell[0] == cell[-1] == '"' for cell in cells)


def _split_rows(text: str) -> list[list[str]]:
    return [line.split("\t") for line in text.split("\n")]
