"""Glossary files: a table of terms, in any table format that a corpus may have."""

import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

from nmt.config.data import ReaderOptions
from nmt.data.pairs import FilePairs
from nmt.data.readers.context import ReaderContext
from nmt.data.readers.formats import read_table
from nmt.data.readers.language_labels import is_rare_code, parse_language_label
from nmt.data.readers.layout import detect_layout, find_header
from nmt.data.readers.table import MAX_HEADER_ROWS, Table, count_filled_cells, extract_pairs

_TERM_SUFFIX = re.compile(r"[ _-]terms?$", re.I)


class GlossaryTerms(NamedTuple):
    targets: dict[str, str]  # by source term
    notes: list[str]


class _GlossaryContext(ReaderContext):
    """A glossary has no reader options, so messages say how to save it instead."""

    def get_option_name(self, name: str) -> str:
        return ""

    def format_hint(self, hint: str, *, is_error: bool = True) -> str:
        return self.get_remedy() if is_error else "If that is wrong, save the glossary as CSV."

    def get_remedy(self) -> str:
        source, target = self.languages
        return (
            f"Save the glossary as CSV in UTF-8, with one column headed {source} and one headed "
            f"{target}."
        )


def read_terms(path: Path, languages: tuple[str, str]) -> GlossaryTerms:
    """Return the terms of the glossary at `path` for `languages`, and notes for the user."""
    context = _GlossaryContext(path, ReaderOptions(), languages, prefix="")
    pairs, notes = _read_pairs(context)
    targets: dict[str, str] = {}
    first_rows: dict[str, int] = {}
    incomplete_rows: list[int] = []
    for number, *cells in zip(pairs.numbers, pairs.sources, pairs.targets, strict=True):
        source, target = (unicodedata.normalize("NFC", " ".join(cell.split())) for cell in cells)
        if not source or not target:
            incomplete_rows.append(number)
        elif targets.setdefault(source, target) == target:
            first_rows.setdefault(source, number)
        else:
            raise context.make_error(
                f"{source!r} is {target!r} here, but {targets[source]!r} in {pairs.unit} "
                f"{first_rows[source]}. Keep one of them.",
                f"{pairs.unit} {number}",
            )
    if not targets:
        raise context.make_error(f"no row has a term in both {' and '.join(languages)}. Add some.")
    if incomplete_rows:
        notes.append(
            f"{path}: skipped {len(incomplete_rows):,} without both terms, the first in "
            f"{pairs.unit} {incomplete_rows[0]}."
        )
    return GlossaryTerms(targets, notes)


def _read_pairs(context: _GlossaryContext) -> tuple[FilePairs, list[str]]:
    table = read_table(context)
    notes = [f"{context.path}: {note}" for note in table.notes]
    _normalize_header(table, context)
    return extract_pairs(table, context, detect_layout(table, context)).read_all(), notes


def _normalize_header(table: Table, context: _GlossaryContext) -> None:
    """Only a row that names both sides is a header: any other may be an entry."""
    for index, row in enumerate(table.rows[:MAX_HEADER_ROWS]):
        headings = [_TERM_SUFFIX.sub("", cell.strip()) for cell in row]
        headings = ["source" if cell.lower() in ("term", "terms") else cell for cell in headings]
        if find_header([headings, *table.rows[index + 1 :]], context, row_count=1):
            table.rows[index] = headings
            return
    table.has_header = False
    first_row = next((row for row in table.rows if count_filled_cells(row) > 1), [])
    codes = {parse_language_label(_TERM_SUFFIX.sub("", cell)) for cell in first_row}
    named = sorted(code for code in codes if code and not is_rare_code(code))
    if len(named) > 1:
        raise context.make_error(
            f"its first row names {' and '.join(named)}. {context.get_remedy()}"
        )
