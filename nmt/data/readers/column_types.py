"""Classification of a table's columns as text or metadata, by their content."""

import re

from nmt.data.readers.table import get_modal_width, sample_rows

ColumnCells = dict[int, list[str]]  # the non-empty cells of a sample of rows, by column index

_MAX_COLUMNS = 1000  # Columns beyond this are not classified.
_MAX_CELL_LENGTH = 500  # The patterns see this many characters of a cell.
# Numbers, dates, identifiers with a digit, and URLs.
_CODE = re.compile(r"[\W\d_]*|(?=\D*\d)[!-~]*|https?://\S+|[\d\W]+T[\d\W]+Z?")
# Resource keys: home.title, save_button, saveButton.
_KEY = re.compile(r"[A-Za-z]+([._/:-]+[A-Za-z]+)+|[a-z]+[A-Z][A-Za-z]*")
_TOKEN = re.compile(r"[A-Za-z_./:-]*[A-Za-z]")


def sample_columns(rows: list[list[str]]) -> ColumnCells:
    """Return the non-empty cells of each column in a sample of `rows`."""
    rows = sample_rows(rows)
    return {
        index: cells
        for index in range(min(get_modal_width(rows), _MAX_COLUMNS))
        if (cells := [cell for row in rows if index < len(row) and (cell := row[index].strip())])
    }


def select_text_columns(columns: ColumnCells) -> list[int]:
    """Return the indices of `columns` without the metadata, as long as two columns remain."""
    for is_metadata in (are_codes, _are_categories, _are_keys):
        remaining = {index: cells for index, cells in columns.items() if not is_metadata(cells)}
        if len(remaining) >= 2:
            columns = remaining
    return list(columns)


def find_metadata_columns(columns: ColumnCells) -> set[int]:
    """Return the indices of the `columns` that hold numbers, identifiers or categories."""
    has_sentences = any(map(are_sentences, columns.values()))
    return {
        index
        for index, cells in columns.items()
        if are_codes(cells)
        or _are_categories(cells)
        or _are_keys(cells)
        or (has_sentences and _mostly_match(_TOKEN, cells))
    }


def are_codes(cells: list[str]) -> bool:
    """Return whether nearly all `cells` are numbers, dates, numbered identifiers or URLs."""
    return _mostly_match(_CODE, cells)


def are_sentences(cells: list[str]) -> bool:
    """Return whether most `cells` have several words."""
    return sum(" " in cell for cell in cells) > len(cells) / 2 and not are_codes(cells)


def _are_keys(cells: list[str]) -> bool:
    return _mostly_match(_KEY, cells)


def _are_categories(cells: list[str]) -> bool:
    """True for values from a short list, and for attributions that share a prefix."""
    return len(cells) >= 2 and (
        len(set(cells)) <= max(1, len(cells) // 20) or len({cell[:20] for cell in cells}) == 1
    )


def _mostly_match(pattern: re.Pattern[str], cells: list[str]) -> bool:
    match_count = sum(bool(pattern.fullmatch(cell[:_MAX_CELL_LENGTH])) for cell in cells)
    return match_count >= 0.9 * len(cells)
