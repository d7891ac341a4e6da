"""Tables of string cells, and the extraction of pairs from two of their columns."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, pairwise
from typing import Self

from nmt.data.pairs import FilePairs, NumberedPair
from nmt.data.readers.context import ReaderContext

MAX_HEADER_ROWS = 30  # The header is searched for in this many rows.
BUFFERED_ROWS = 20_000  # The layout of a streamed table is detected from this many rows.
_SAMPLE_ROWS = 300

Columns = tuple[int, int]
NumberedRow = tuple[int, list[str]]


@dataclass
class Table:
    rows: list[list[str]]
    row_numbers: list[int]
    unit: str = "line"  # what `row_numbers` count
    has_header: bool | None = None
    delimiter: str = ""  # Empty for formats in which a cell cannot be split by mistake.
    notes: list[str] = field(default_factory=list)
    unread: Iterable[NumberedRow] = ()  # the rows after `rows`; can be iterated once
    # For JSON: how many records have each sequence of column indices.
    key_orders: Counter[tuple[int, ...]] = field(default_factory=Counter)

    def read_rows(self, count: int | None = None) -> Self:
        """Move `count` rows, or all, from `unread` to `rows`, and return the table."""
        for row_number, row in islice(self.unread, count):
            self.row_numbers.append(row_number)
            self.rows.append(row)
        return self

    def sort_columns(self, columns: Sequence[int]) -> list[int]:
        """Return `columns` in file order; for JSON, the usual order in records that have all."""
        orders: Counter[tuple[int, ...]] = Counter()
        for order, count in self.key_orders.items():
            if set(columns) <= set(order):
                orders[tuple(index for index in order if index in columns)] += count
        return list(max(orders, key=orders.__getitem__, default=sorted(columns)))


@dataclass
class Layout:
    columns: Columns
    header_index: int | None
    notes: list[str] = field(default_factory=list)


def extract_pairs(table: Table, context: ReaderContext, layout: Layout) -> FilePairs:
    """Return the pairs in the columns of `layout`, to be streamed. `table.unread` is consumed."""
    header_index = layout.header_index
    header = None if header_index is None else table.rows[header_index]
    start = _count_title_rows(table.rows) if header_index is None else header_index + 1
    source, target = layout.columns
    min_width = max(source, target) + 1
    width = max(min_width, len(header) if header else get_modal_width(sample_rows(table.rows)))
    table.notes += layout.notes
    pairs = FilePairs((context.path,), table.unit, notes=table.notes)
    for index in range(start if header_index is None else header_index):
        if not is_blank(table.rows[index]):
            pairs.skip(table.row_numbers[index], "above the table")
    if not header or not all(context.match_labels(get_cells(header, [source, target]))):
        pairs.detected_options = {"columns": (source + 1, target + 1), "header": bool(header)}

    def stream_pairs(rows: Iterable[NumberedRow]) -> Iterator[NumberedPair]:
        for number, row in rows:
            if len(row) < min_width:
                row = row + [""] * min_width
            elif len(row) > width and table.delimiter and _should_drop(row, width, number, context):
                pairs.skip(number, "extra cells")
                continue
            if row != header and (row[source].strip() or row[target].strip()):
                yield number, row[source], row[target]

    buffered = zip(table.row_numbers[start:], table.rows[start:], strict=True)
    pairs.unread = stream_pairs(chain(buffered, table.unread))
    return pairs


def is_blank(row: list[str]) -> bool:
    """Return whether every cell of `row` is empty or whitespace."""
    return not any(map(str.strip, row))


def count_filled_cells(row: list[str]) -> int:
    """Return the number of non-empty cells in `row`."""
    return len(row) - row.count("")


def get_modal_width(rows: list[list[str]]) -> int:
    """Return the most common cell count among the non-blank `rows`."""
    widths = Counter(len(row) for row in rows if not is_blank(row))
    # Single-cell rows are titles or untranslated sentences, however many there are.
    return min(widths, key=lambda width: (width == 1, -widths[width], width), default=0)


def measure_width_consistency(rows: list[list[str]]) -> float:
    """Return the fraction of non-blank `rows` that have the modal width; 0 for one column."""
    rows = [row for row in rows if not is_blank(row)]
    width = get_modal_width(rows)
    return sum(len(row) == width for row in rows) / len(rows) if width > 1 else 0


def sample_rows(rows: list[list[str]]) -> list[list[str]]:
    """Return a few hundred evenly spaced `rows`. The stride is odd, in case rows alternate."""
    return rows[:: max(1, len(rows) // _SAMPLE_ROWS) | 1]


def get_cells(row: list[str], columns: Iterable[int]) -> list[str]:
    """Return the stripped cells of `row` at the indices `columns`; empty beyond its end."""
    return [row[index].strip() if index < len(row) else "" for index in columns]


def _count_title_rows(rows: list[list[str]]) -> int:
    """Count the leading rows that have a single cell, or one filled cell and a blank row below."""
    for index, (row, below) in enumerate(pairwise(rows[:MAX_HEADER_ROWS])):
        if not is_blank(row[1:]) or (len(row) > 1 and not is_blank(row) and not is_blank(below)):
            return index
    return 0


def _should_drop(row: list[str], width: int, line_number: int, context: ReaderContext) -> bool:
    """Apply the `extra_cells` option to a `row` of more than `width` cells."""
    if is_blank(row[width:]) or context.options.extra_cells == "ignore":
        return False
    if context.options.extra_cells == "drop":
        return True
    hint = (
        f"Correct the line, or set {context.format_setting('extra_cells', 'drop')} to skip such "
        f"lines (or {context.extra_cells_hint})."
    )
    raise context.make_error(
        f"{len(row)} cells where the table has {width}, so a delimiter may have split a sentence. "
        + context.format_hint(hint),
        f"line {line_number}",
    )
