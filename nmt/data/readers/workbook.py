"""One sheet of an xlsx workbook, as a table."""

import datetime
import io
import re
import warnings
import zipfile
from typing import Any

from nmt.data.readers.context import ReaderContext
from nmt.data.readers.layout import find_header
from nmt.data.readers.table import Table, count_filled_cells
from nmt.errors import NmtError, make_missing_extra_error
from nmt.io.text_files import check_compression_ratio, read_bytes

MAX_ROWS = 2**20  # as in Excel
MAX_CELLS = 20_000_000  # per sheet, with the empty cells to the left of a filled one
# Excel's escape for a control character, such as the CR of a line break in a cell.
_ESCAPE = re.compile(r"_x(00[01][0-9A-F])_")

Sheets = dict[str, list[list[str]]]


def read_workbook(context: ReaderContext) -> Table:
    """Return the sheet that the `sheet` option names, or else the only one with pairs."""
    sheets = _read_sheets(context)
    rows = sheets[_select_sheet(sheets, context)]
    return Table(rows, list(range(1, len(rows) + 1)), "row")


def _read_sheets(context: ReaderContext) -> Sheets:
    try:
        import openpyxl
    except ImportError:
        raise make_missing_extra_error(f"Reading {context.path}", "xlsx") from None
    content = read_bytes(context.path)
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            size = sum(member.file_size for member in archive.infolist())
        check_compression_ratio(str(context.path), size, len(content))
        with warnings.catch_warnings(action="ignore"):  # They concern styles and drawings.
            workbook = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            return {sheet.title: _read_rows(sheet, context) for sheet in workbook.worksheets}
    except NmtError:
        raise
    except Exception as error:  # openpyxl propagates the errors of the zip and XML parsers.
        raise context.make_error(
            f"not a readable xlsx workbook ({error}). Save it again as .xlsx, with no password."
        ) from None


def _read_rows(sheet: Any, context: ReaderContext) -> list[list[str]]:
    sheet.reset_dimensions()  # Some programs declare wrong dimensions, which would truncate it.
    rows: list[list[str]] = []
    cell_count = 0
    for row in sheet.iter_rows():
        cell_count += len(row)
        if len(rows) == MAX_ROWS or cell_count > MAX_CELLS:
            raise context.make_error(
                f"sheet {sheet.title!r} exceeds the limit of {MAX_ROWS:,} rows or "
                f"{MAX_CELLS:,} cells. Save it as CSV."
            )
        rows.append([_get_cell_text(cell) for cell in row])
    return rows


def _get_cell_text(cell: Any) -> str:
    if cell.value is None or cell.data_type == "e":
        return ""
    if isinstance(cell.value, datetime.datetime):
        return str(cell.value).removesuffix(" 00:00:00")
    return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), str(cell.value))


def _select_sheet(sheets: Sheets, context: ReaderContext) -> str:
    names, requested = list(sheets), context.options.sheet
    if requested is None:
        tables = [n for n in names if any(count_filled_cells(row) > 1 for row in sheets[n])]
        if len(tables) > 1:
            tables = [name for name in tables if find_header(sheets[name], context)] or tables
        if len(tables) <= 1 and names:
            return (tables or names)[0]
        problem = "several sheets could hold the pairs"
    elif str(requested) in names:
        return str(requested)
    elif isinstance(requested, int) and 1 <= requested <= len(names):
        return names[requested - 1]
    else:
        problem = f"it has no sheet {requested}"
    hint = f"Choose one of {', '.join(map(repr, names))} with {context.get_option_name('sheet')}."
    raise context.make_error(f"{problem}. {context.format_hint(hint)}")
