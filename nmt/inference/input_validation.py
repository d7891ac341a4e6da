"""Validates a caller's input lines, in chunks of bounded size."""

from collections.abc import Iterable, Iterator
from itertools import islice

from nmt.errors import NmtError, UsageError
from nmt.io.text_files import MAX_LINE_LENGTH

_CHUNK_SIZE = 10_000


def iter_validated_chunks(lines: Iterable[str]) -> Iterator[list[str]]:
    """Yield `lines` in chunks, after checking the type and length of each line in the chunk."""
    if isinstance(lines, str):
        raise UsageError("Expected a list of lines, such as [text], but got a single string.")
    numbered_lines = enumerate(lines, 1)
    while chunk := list(islice(numbered_lines, _CHUNK_SIZE)):
        for line_number, line in chunk:
            if not isinstance(line, str):
                raise UsageError(f"Line {line_number} is {line!r:.40}, but must be a string.")
            if len(line) > MAX_LINE_LENGTH:
                raise NmtError(
                    f"Line {line_number} has {len(line):,} characters, which exceeds the limit of "
                    f"{MAX_LINE_LENGTH:,}. Split it into shorter lines."
                )
        yield [line for _, line in chunk]
