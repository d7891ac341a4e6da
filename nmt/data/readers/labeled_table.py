"""Tables of texts and class labels: detection of the header and of the two columns."""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from nmt.config.classification import LabeledFilesConfig
from nmt.data.pairs import FilePairs
from nmt.data.readers.column_types import are_codes
from nmt.data.readers.context import ReaderContext
from nmt.data.readers.formats import read_table
from nmt.data.readers.layout import describe_columns, detect_layout
from nmt.data.readers.table import (
    MAX_HEADER_ROWS,
    Columns,
    Layout,
    Table,
    count_filled_cells,
    extract_pairs,
    get_modal_width,
)

_TEXT = re.compile(
    r"(text|review|sentence|comment|content|tweet|message|body)s?([ _-]?text)?|文本|评论|内容", re.I
)
_LABEL = re.compile(r"(label|sentiment|class|category|polarity|target)s?|标签|情感|类别", re.I)


class _LabeledContext(ReaderContext):
    is_parallel_text = False
    column_description = "the text's and the label's"
    layout_hint = "For one text per file, specify a directory with a subdirectory for each label"
    extra_cells_hint = "join, if the texts are not quoted"
    boolean_cells: ClassVar[dict[bool, str]] = {True: "true", False: "false"}

    def match_labels(self, candidates: Collection[str]) -> tuple[list[str], list[str]]:
        return list(filter(_TEXT.fullmatch, candidates)), list(filter(_LABEL.fullmatch, candidates))


def read_labeled_table(path: Path, files: LabeledFilesConfig, prefix: str) -> FilePairs:
    """Return the texts of `path` as sources and the labels as targets.

    `files` has the reader's options, and `prefix` precedes their names in messages.
    """
    should_join = files.extra_cells == "join"
    overrides = {"extra_cells": "refuse", "quoted": False} if should_join else {}
    options = files.model_copy(update=overrides)
    context = _LabeledContext(path, options, ("text", "label"), prefix)
    table = read_table(context)
    layout = _detect_labeled_layout(table, context)
    if should_join:
        table = _join_extra_cells(table, layout)
    return extract_pairs(table, context, layout).read_all()


def _detect_labeled_layout(table: Table, context: ReaderContext) -> Layout:
    requested = context.options.columns or ()
    rows = [[cell.strip() for cell in row] for row in table.rows]
    filled = [index for index, row in enumerate(rows) if count_filled_cells(row) > 1]
    if not filled or any(isinstance(column, str) for column in requested):
        return detect_layout(table, context)
    has_header = context.options.header if table.has_header is None else table.has_header
    headers = [
        index for index in filled[:MAX_HEADER_ROWS] if all(context.match_labels(rows[index]))
    ]
    first = headers[0] if headers and has_header is not False else filled[0]
    body = [rows[index] for index in filled if index > first]
    columns = (
        detect_layout(table, context).columns if requested else _find_columns(rows[first], body)
    )
    if columns is None:
        if not body:
            raise context.make_error("no row below the first has both a text and a label.")
        raise context.make_error(
            "it is not clear which column has the texts and which their labels. "
            + describe_columns(table, context, first)
        )
    if first in headers or (requested and has_header is not None):
        return Layout(columns, None if has_header is False else first)
    text, label = columns
    if has_header is None:  # The first row is a header if no other row has its label.
        has_header = set(_get_column([rows[first]], label)).isdisjoint(_get_column(body, label))
    note = (
        f"took column {text + 1} as the text and column {label + 1} as the label, "
        f"{'under a' if has_header else 'with no'} header. "
        f"If that is wrong, set {context.get_option_name('columns')} or "
        f"{context.get_option_name('header')}."
    )
    return Layout(columns, first if has_header else None, [note])


def _find_columns(first_row: list[str], body: list[list[str]]) -> Columns | None:
    """Find each by its heading, or else as the only column of distinct texts or of categories."""
    width = max(len(first_row), get_modal_width(body))
    cells = {index: _get_column(body, index) for index in range(width)}
    cardinality = {index: len(set(column)) for index, column in cells.items() if column}
    distinct = [
        index for index, count in cardinality.items() if count > max(2, len(cells[index]) / 2)
    ]

    def find_headings(pattern: re.Pattern[str]) -> list[int]:
        return [i for i, cell in enumerate(first_row) if cells[i] and pattern.fullmatch(cell)]

    texts = find_headings(_TEXT) or [index for index in distinct if not are_codes(cells[index])]
    labels = find_headings(_LABEL) or [
        index for index, count in cardinality.items() if count > 1 and index not in distinct + texts
    ]
    return (texts[0], labels[0]) if len(texts) == len(labels) == 1 and texts != labels else None


def _get_column(rows: list[list[str]], index: int) -> list[str]:
    return [row[index] for row in rows if index < len(row) and row[index]]


def _join_extra_cells(table: Table, layout: Layout) -> Table:
    """Return `table` with each row's extra cells joined into its text."""
    text, header_index = layout.columns[0], layout.header_index
    width = max(layout.columns) + 1 if header_index is None else len(table.rows[header_index])

    def join_row(row: list[str]) -> list[str]:
        end = text + 1 + len(row) - width
        return [*row[:text], table.delimiter.join(row[text:end]), *row[end:]]

    return replace(table, rows=[join_row(row) if len(row) > width else row for row in table.rows])
