"""The unit of translation."""

from typing import NamedTuple

from nmt.text.normalization import NormalizedLine
from nmt.text.placeholders.spans import Span

COMMON_TERMINATORS = (".", "!", "?", "\u3002", "\uff01", "\uff1f")


class Segment(NamedTuple):
    """A range of a line that is translated at once. Text between segments is copied."""

    line: NormalizedLine
    start: int
    end: int
    view: str  # `line.text[start:end]`, with `spans` replaced by fill characters.
    spans: tuple[Span, ...] = ()
    terms: tuple[Span, ...] = ()  # Glossary terms, which are in `spans` only once masked.
    mark_pairs: tuple[tuple[Span, Span], ...] = ()  # Quotation marks and brackets in `view`.
    is_unfinished: bool = False  # The sentence continues, or ends, after the segment.
    is_continuation: bool = False  # The sentence starts in an earlier segment.
    terminator: str = ""  # Follows the closing marks outside the segment; the model reads it.

    @property
    def text(self) -> str:
        return self.line.text[self.start : self.end]

    @property
    def is_terminated(self) -> bool:
        return bool(self.terminator) or self.view.endswith(COMMON_TERMINATORS)
