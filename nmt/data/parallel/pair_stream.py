"""Streamed input of `rescore` and `align`. No pair is dropped, so output lines match the input."""

import re
from collections import deque
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from nmt.data.pairs import SentencePairs
from nmt.data.readers.quoting import QUOTED_CELL, Quoting, detect_quoting, unquote_cell
from nmt.errors import NmtError, UsageError
from nmt.io.text_files import get_input_name, stream_input

_TRIPLE_BAR = re.compile(r"(?<!\S)\|\|\|(?!\S)")
_HISTORY_LINES = 200


def stream_pairs(first: Path | None, second: Path | None, encoding: str) -> Iterator[SentencePairs]:
    """Yield batches of pairs from the line-aligned files `first` and `second`, in `encoding`.

    If `second` is None, each line of `first` has both sides.
    """
    if second is None:
        return _stream_delimited(first, encoding)
    if str(first) == str(second) == "-":
        raise UsageError("Standard input can be used for only one file. Specify a path.")
    return _stream_aligned(first, second, encoding)


def _stream_delimited(path: Path | None, encoding: str) -> Iterator[SentencePairs]:
    line_number = 0
    # A pipe may deliver one line at a time, so quoting is detected with the preceding lines.
    history: deque[str] = deque(maxlen=_HISTORY_LINES)
    for lines in stream_input(path, encoding):
        rows = [line for line in lines if not _TRIPLE_BAR.search(line)]
        has_quoted_cell = any(map(QUOTED_CELL.search, rows))
        quoting = detect_quoting("\n".join([*history, *rows])) if has_quoted_cell else None
        history += rows
        if quoting is Quoting.AMBIGUOUS:
            raise NmtError(
                f"{get_input_name(path)}: its cells are in quotation marks, which could be text "
                "or a spreadsheet's quoting. Separate the sides with ' ||| ', or use two files."
            )
        sources: list[str] = []
        targets: list[str] = []
        for line in lines:
            line_number += 1
            sides = _split_sides(line, quoting is Quoting.QUOTED)
            if len(sides) != 2 and line.strip():
                yield SentencePairs(sources, targets)
                raise NmtError(
                    f"{get_input_name(path)}, line {line_number}: expected a source and a target "
                    "with one tab or ' ||| ' between them. Correct the line, or use two files."
                )
            sources.append(sides[0])
            targets.append(sides[-1])
        yield SentencePairs(sources, targets)


def _split_sides(line: str, is_quoted: bool) -> list[str]:
    if _TRIPLE_BAR.search(line):
        return _TRIPLE_BAR.split(line)
    cells = line.split("\t")
    cells = cells if any(map(str.strip, cells[2:])) else cells[:2]
    # A well-formed cell with doubled quotation marks is quoted, whatever the other cells are.
    return [unquote_cell(cell) if is_quoted or '""' in cell[1:-1] else cell for cell in cells]


def _stream_aligned(first: Path | None, second: Path, encoding: str) -> Iterator[SentencePairs]:
    target_lines = chain.from_iterable(stream_input(second, encoding))
    pair_count = 0
    for batch in chain(stream_input(first, encoding), [None]):
        if batch is None:  # After the last source, only a non-blank target matters.
            sources, targets = [], list(islice(filter(str.strip, target_lines), 1))
        else:
            sources, targets = batch, list(islice(target_lines, len(batch)))
        size = min(len(sources), len(targets))
        yield SentencePairs(sources[:size], targets[:size])
        pair_count += size
        if any(map(str.strip, sources[size:] + targets[size:])):
            shorter, longer = (first, second) if batch is None else (second, first)
            raise NmtError(
                f"{get_input_name(shorter)} ends after {pair_count:,} lines, but "
                f"{get_input_name(longer)} has more. The files must be line-aligned: look for a "
                "missing or extra line."
            )
