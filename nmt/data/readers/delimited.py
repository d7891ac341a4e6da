"""Delimited text: CSV, TSV and `source ||| target`."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice, pairwise

from nmt.data.readers.context import ReaderContext
from nmt.data.readers.layout import find_header
from nmt.data.readers.quoting import Quoting, detect_quoting
from nmt.data.readers.table import (
    BUFFERED_ROWS,
    NumberedRow,
    Table,
    get_modal_width,
    measure_width_consistency,
)
from nmt.errors import NmtError
from nmt.io.text_files import MAX_LINE_LENGTH

MAX_COLUMNS = 2**14  # as in Excel
_DELIMITERS = ("\t", " ||| ", ",", ";", "|")
_SAMPLE_CHARACTERS = 50_000
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t]*(?=\r?\n)')


def read_delimited(context: ReaderContext, file_format: str | None) -> Table:
    """Return the table, partly unread. `file_format` is "tsv", "csv", or None if unknown."""
    blocks = context.stream_text()
    text = next(blocks, "")
    if not text or text.isspace():
        return Table([], [])
    if file_format is None and text.startswith("<?xml"):
        raise context.make_error(
            "the only XML format for a corpus is TMX. Convert it, or if it is TMX, rename it .tmx."
        )
    if "\n" not in text:  # Excel's "CSV (Macintosh)" ends rows with CR.
        text = text.replace("\r", "\n")
    delimiter = context.options.delimiter
    if hint := _EXCEL_HINT.match(text):
        delimiter, text = delimiter or hint[1], text[hint.end() :]
    delimiter = {"tab": "\t", "\\t": "\t"}.get(delimiter or "", delimiter)
    delimiter = delimiter or _detect_delimiter(text, context, file_format)
    table = Table([], [], delimiter=delimiter)
    blocks = chain([text], blocks)
    if delimiter == "\t" and file_format != "csv" and context.options.quoted is None:
        rows = _parse_tsv(blocks, context, table.notes)
    else:
        rows = _parse_rows(blocks, delimiter, context, file_format)
    table.unread = _limit_columns(rows, context)
    return table.read_rows(BUFFERED_ROWS)


def _limit_columns(rows: Iterable[NumberedRow], context: ReaderContext) -> Iterator[NumberedRow]:
    for line_number, row in rows:
        if len(row) > MAX_COLUMNS:
            problem = f"more cells than the limit of {MAX_COLUMNS:,}."
            raise context.make_error(problem, f"line {line_number}")
        yield line_number, row


def _parse_rows(
    blocks: Iterable[str], delimiter: str, context: ReaderContext, file_format: str | None
) -> Iterator[NumberedRow]:
    is_quoted = context.options.quoted
    if is_quoted is None:
        is_quoted = file_format == "csv" or delimiter != "\t"
    if is_quoted and len(delimiter) == 1:
        return _parse_quoted(blocks, delimiter, context)
    return _parse_unquoted(blocks, delimiter)


def _parse_unquoted(blocks: Iterable[str], delimiter: str, start: int = 1) -> Iterator[NumberedRow]:
    lines = (line for text in blocks for line in text.removesuffix("\n").split("\n"))
    return enumerate((line.split(delimiter) for line in lines), start)


def _parse_quoted(
    blocks: Iterable[str], delimiter: str, context: ReaderContext, start: int = 1
) -> Iterator[NumberedRow]:
    files = (io.StringIO(re.sub(r"\r(?!\n)", " ", text), newline="\n") for text in blocks)
    lines = chain.from_iterable(files)
    reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=True)
    line_number = start
    try:
        while (row := _read_row(reader)) is not None:
            yield line_number, row
            line_number = start + reader.line_num
    except csv.Error as error:
        problem = f"a quoted cell is not terminated correctly ({error})"
        if "field limit" in str(error):
            problem = f"a cell is longer than the limit of {MAX_LINE_LENGTH:,} characters"
        raise context.make_error(
            f"{problem}. Inside a quoted cell, write a quotation mark twice. "
            + context.format_hint(
                f"If no cell is quoted, set {context.format_setting('quoted', 'false')}."
            ),
            f"line {line_number}",
        ) from None


def _read_row(reader: Iterator[list[str]]) -> list[str] | None:
    previous_limit = csv.field_size_limit(MAX_LINE_LENGTH)  # The setting is process-wide.
    try:
        return next(reader, None)
    finally:
        csv.field_size_limit(previous_limit)


def _parse_tsv(
    blocks: Iterator[str], context: ReaderContext, notes: list[str]
) -> Iterator[NumberedRow]:
    """Parse a TSV whose quoting is detected in the first block that has a quotation mark."""
    start = 1
    for text in blocks:
        if '"' in text:
            break
        yield from _parse_unquoted([text], "\t", start)
        start += text.count("\n")
    else:
        return
    quoting, blocks = detect_quoting(text), chain([text], blocks)
    if quoting is Quoting.AMBIGUOUS:
        raise _make_quoting_error(context, start + text.count("\n", 0, text.index('"')))
    if quoting is Quoting.QUOTED:
        hint = f"If they are text, set {context.format_setting('quoted', 'false')}."
        notes.append(
            "removed the quotation marks that a spreadsheet puts around cells. "
            + context.format_hint(hint, is_error=False)
        )
        yield from _parse_quoted(blocks, "\t", context, start)
        return
    if quoting is Quoting.PROBABLY_LITERAL:
        hint = f"If a spreadsheet wrote them, set {context.format_setting('quoted', 'true')}."
        notes.append(
            "kept the quotation marks around cells as text. "
            + context.format_hint(hint, is_error=False)
        )
    yield from _reject_multiline_cells(_parse_unquoted(blocks, "\t", start), context)


def _reject_multiline_cells(
    rows: Iterator[NumberedRow], context: ReaderContext
) -> Iterator[NumberedRow]:
    """Yield `rows`, and raise at an unclosed quotation mark that adjoins a short row."""
    head = list(islice(rows, 1000))
    width = get_modal_width([row for _, row in head])
    for (line_number, row), (_, next_row) in pairwise(chain(head, rows, [(0, [""])])):
        is_unclosed = row[-1].startswith('"') and row[-1].count('"') % 2
        if is_unclosed and min(len(row), len(next_row)) < width and next_row != [""]:
            raise _make_quoting_error(context, line_number)
        yield line_number, row


def _make_quoting_error(context: ReaderContext, line_number: int) -> NmtError:
    hint = context.format_hint(
        f"Set {context.format_setting('quoted', 'true')} to remove them, or "
        f"{context.format_setting('quoted', 'false')} to keep them."
    )
    return context.make_error(
        "its cells look quoted, as a spreadsheet saves them, but the quotation marks could be "
        f"text. {hint}",
        f"line {line_number}",
    )


def _detect_delimiter(text: str, context: ReaderContext, file_format: str | None) -> str:
    """Return the delimiter that reveals a header, or else the only one with consistent rows."""
    sample = text[: text.find("\n", _SAMPLE_CHARACTERS) + 1 or None]
    if file_format == "tsv" and "\t" in sample:
        return "\t"
    consistency = {}
    for delimiter in (candidate for candidate in _DELIMITERS if candidate in sample):
        rows = _parse_rows([sample], delimiter, context, file_format)
        table = Table([], [], unread=_limit_columns(rows, context))
        with suppress(NmtError):  # The rows before a syntax error still count.
            table.read_rows()
        if find_header(table.rows, context):
            return delimiter
        consistency[delimiter] = measure_width_consistency(table.rows)
    # The first two delimiters do not occur in sentences, so they have a lower threshold.
    for delimiter in _DELIMITERS[:2]:
        if consistency.get(delimiter, 0) >= 0.5 or (
            file_format == "tsv" and delimiter in consistency
        ):
            return delimiter
    best = max(consistency.values(), default=0)
    if not consistency or (file_format != "csv" and best < 0.9):
        option = context.get_option_name("delimiter")
        hint = f"{context.layout_hint}; for a table, set its delimiter with {option}."
        raise context.make_error(f"found no columns. {context.format_hint(hint)}")
    first, *others = (key for key, fraction in consistency.items() if fraction >= 0.9 * best)
    if others and best:
        setting = context.format_setting("delimiter", repr(others[0]))
        hint = context.format_hint(f"Specify the delimiter, as in {setting}.")
        raise context.make_error(f"both {first!r} and {others[0]!r} split its rows evenly. {hint}")
    return first
