"""JSON Lines and JSON arrays, as a table with a column for each key."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from nmt.data.readers.context import MAX_RECORD_LENGTH, ReaderContext
from nmt.data.readers.table import BUFFERED_ROWS, Table
from nmt.io.text_files import MAX_DOCUMENT_BYTES

MAX_KEYS = 1000
MAX_DEPTH = 64
_DEPTH_PROBLEM = f"nested deeper than the limit of {MAX_DEPTH} levels."
_MAX_COLUMN_DEPTH = 8  # Deeper values get no column.
_NON_SPACE = re.compile(r"\S")
_SURROGATE = re.compile("[\ud800-\udfff]")


def read_records(context: ReaderContext, file_format: str) -> Table:
    """Return the table, partly unread. `file_format` is "json" or "jsonl"."""
    max_length = MAX_DOCUMENT_BYTES if file_format == "json" else MAX_RECORD_LENGTH
    values, unit = _stream_values(context, max_length), "line"
    head = list(islice(values, 2))
    if len(head) == 1 and (array := _find_record_array(head[0][1])):
        head, unit = list(enumerate(array, 1)), "record"
    has_keys = bool(head) and isinstance(head[0][1], dict)
    records = _flatten_records(chain(head, values), dict if has_keys else list, unit, context)
    buffered = list(islice(records, BUFFERED_ROWS))
    keys = list(dict.fromkeys(key for _, record in buffered for key in record))
    if len(keys) > MAX_KEYS:
        raise context.make_error(
            f"more distinct keys than the limit of {MAX_KEYS:,}. Use one record per pair."
        )
    rows = ((n, [record.get(key, "") for key in keys]) for n, record in chain(buffered, records))
    table = Table([], [], unit, unread=rows)
    if has_keys:
        indices = {key: index for index, key in enumerate(keys)}
        table.rows, table.row_numbers = [[key.removeprefix("translation.") for key in keys]], [0]
        table.has_header = True
        table.key_orders = Counter(tuple(indices[key] for key in record) for _, record in buffered)
    return table.read_rows(BUFFERED_ROWS)


def _flatten_records(
    records: Iterable[tuple[int, Any]], record_type: type, unit: str, context: ReaderContext
) -> Iterator[tuple[int, dict[str, str]]]:
    for number, record in records:
        if not isinstance(record, record_type):
            example = json.dumps(dict.fromkeys(context.field_names, "..."), ensure_ascii=False)
            raise context.make_error(f"expected an object such as {example}.", f"{unit} {number}")
        try:
            cells = dict(_flatten(record, "", 0, context))
        except RecursionError:
            raise context.make_error(_DEPTH_PROBLEM, f"{unit} {number}") from None
        if any(map(_SURROGATE.search, cells.values())):
            raise context.make_error("a \\u escape is an unpaired surrogate.", f"{unit} {number}")
        yield number, cells


def _flatten(value: Any, key: str, depth: int, context: ReaderContext) -> Iterator[tuple[str, str]]:
    """Yield each scalar in `value` as a cell, with its dotted path from `key`."""
    if isinstance(value, dict | list):
        if depth >= MAX_DEPTH:
            raise RecursionError
        for name, child in value.items() if isinstance(value, dict) else enumerate(value, 1):
            yield from _flatten(child, f"{key}.{name}" if key else str(name), depth + 1, context)
    elif depth <= _MAX_COLUMN_DEPTH + 1:
        yield key, context.boolean_cells[value] if isinstance(value, bool) else _get_text(value)


def _get_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def _stream_values(context: ReaderContext, max_line_length: int) -> Iterator[tuple[int, Any]]:
    """Yield each top-level JSON value with its first line number. A value may span lines."""
    blocks = context.stream_text(max_line_length=max_line_length)
    decoder = json.JSONDecoder(strict=False, parse_int=str, parse_float=str)
    line_number, text, start, end = 1, "", 0, 0
    while True:
        match = _NON_SPACE.search(text, end)
        previous_start, start = start, match.start() if match else len(text)
        line_number += text.count("\n", previous_start, start)
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            is_truncated = error.pos == len(text) or error.msg.startswith("Unterminated")
            if is_truncated and (more := _read_more(blocks, len(text) - start, context)):
                text, start, end = text[start:] + more, 0, 0
                continue
            if not match:
                return
            line_number += text.count("\n", start, error.pos) if text[start] == "[" else 0
            raise context.make_error(
                f"not valid JSON ({error.msg}).", f"line {line_number}"
            ) from None
        except RecursionError:
            raise context.make_error(_DEPTH_PROBLEM, f"line {line_number}") from None
        yield line_number, value


def _read_more(blocks: Iterator[str], pending_length: int, context: ReaderContext) -> str:
    """Read `pending_length` more characters: doubling keeps the parse time of a value linear."""
    parts, length = [], 0
    for block in blocks:
        parts.append(block)
        length += len(block)
        if pending_length + length > MAX_DOCUMENT_BYTES:
            raise context.make_error(
                f"a JSON value exceeds the size limit of {MAX_DOCUMENT_BYTES >> 20} MB. "
                "Use JSON Lines, with one record per line."
            )
        if length >= pending_length:
            break
    return "".join(parts)


def _find_record_array(value: Any) -> list[Any] | None:
    """Return the records in `[...]` or in `{"data": [...]}`."""
    arrays = [
        child
        for child in (value.values() if isinstance(value, dict) else [value])
        if isinstance(child, list) and child and isinstance(child[0], dict | list)
    ]
    return arrays[0] if len(arrays) == 1 else None
