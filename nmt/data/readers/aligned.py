"""Line-aligned files: line N of the target translates line N of the source."""

from collections.abc import Iterator
from itertools import zip_longest

from nmt.data.pairs import FilePairs, NumberedPair
from nmt.data.readers.context import ReaderContext
from nmt.errors import NmtError


def read_aligned(source: ReaderContext, target: ReaderContext) -> FilePairs:
    """Return the pairs of the files `source` and `target`, to be streamed."""
    pairs = FilePairs((source.path, target.path), unread=_stream_pairs(source, target))
    source_suffixes, target_suffixes = (side.path.name.split(".")[1:] for side in (source, target))
    is_swapped = source.match_labels(source_suffixes)[1] and source.match_labels(target_suffixes)[0]
    if is_swapped and not source.match_labels(source_suffixes)[0]:
        direction = " to ".join(source.languages)
        pairs.notes.append(f"the file names suggest that the sides are swapped for {direction}.")
    return pairs


def _stream_pairs(source: ReaderContext, target: ReaderContext) -> Iterator[NumberedPair]:
    sides = _stream_lines(source, "source_encoding"), _stream_lines(target, "target_encoding")
    source_count, target_count, has_unpaired_line = 0, 0, False
    for source_line, target_line in zip_longest(*sides):
        source_count += source_line is not None
        target_count += target_line is not None
        if source_line is not None and target_line is not None:
            yield source_count, source_line, target_line
        elif (source_line or target_line or "").strip():  # Trailing blank lines are harmless.
            has_unpaired_line = True
    if has_unpaired_line:
        raise NmtError(
            f"{source.path} has {source_count:,} lines but {target.path} has {target_count:,}. "
            "The files must be line-aligned: look for a missing or extra line."
        )


def _stream_lines(context: ReaderContext, encoding_key: str) -> Iterator[str]:
    for index, text in enumerate(context.stream_text(encoding_key)):
        if not index and "\n" not in text.rstrip() and text.count("\r") > 1:
            raise context.make_error(
                "its lines end in CR alone. Save it with LF or CRLF line ends."
            )
        yield from text.removesuffix("\n").split("\n")
