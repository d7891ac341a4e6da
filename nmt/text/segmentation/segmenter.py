"""From a line and its spans to segments: sentences without list markers and enclosing marks."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise

import regex

from nmt.text.normalization import NormalizedLine
from nmt.text.placeholders.spans import MARKUP_FILL, WORD_FILL, Role, Span, make_view, merge_spans
from nmt.text.segmentation.paired_marks import MARK, SINGLE_QUOTATION_END, find_paired_marks
from nmt.text.segmentation.segment import Segment
from nmt.text.segmentation.sentences import TERMINATOR, SentenceSplitter

_LABEL = r"(?:\d{1,3}(?:\.\d{1,3}){0,5}|\p{Lu}|\p{Ll}|[ivx]{2,6}|[IVX]{2,6})"
_LIST_MARKERS = [
    rf"\(?{_LABEL}\.?\)(?![,;.])",
    rf"(?:{_LABEL}\.(?!\s*+\p{{L}}\.)|\[[\w ]\]|\d{{1,3}}(?:\.\d{{1,3}}){{2,5}})"
    r"(?![^\s<*_])",
    r"\d{1,2}\.\d{1,2}(?=\s++\p{Lu}\p{Ll}*+\s\p{Ll})",  # A section number: 2.1 The method
    r"\uff08\w{1,3}\uff09|\w{1,3}\uff09|[\d一二三四五六七八九十]{1,3}\u3001|\d{1,3}\uff0e(?!\d)",
    r"[\u2460-\u24ff\u2776-\u2793\u3251-\u325f]",  # Enclosed numbers and letters.
    r"(?:(?![\"'%\xa1\xbf\p{Sc}])[\p{S}\p{Po}\p{Pd}\u200d\ufe0f]){1,16}+"  # Bullets and emoji.
    r"(?=\s(?<![-+<>=~\xb1]\s(?=\d)))",
    r"[-*+>](?=\s)|[-\u2013\u2014\u2015\u2022\xb7\u30fb>\u2026]{1,3}+(?=[\p{L}\p{Pi}\"\xa1\xbf])",
]
_LIST_MARKER = regex.compile("|".join(_LIST_MARKERS))
_MARKUP_OR_SPACE = regex.compile(rf"(?r)[\s{MARKUP_FILL}]*+")
_OUTER_TERMINATOR = regex.compile(rf"(?r)(?<={MARKUP_FILL}){TERMINATOR}{{1,3}}")


def split_sentences(
    line: NormalizedLine, spans: Sequence[Span], terms: Sequence[Span], splitter: SentenceSplitter
) -> list[Segment]:
    """Return the segments of `line`. No boundary falls inside one of `spans` or `terms`."""
    # An unseen word stays readable, because it may be an abbreviation.
    opaque_spans = [span for span in spans if not span.text.isalpha()]
    view = make_view(line.text, merge_spans(opaque_spans, terms))
    has_single_quotes = bool(SINGLE_QUOTATION_END.search(view))
    segments = []
    for block in regex.finditer(r"[^\n]+", view):
        ends = (block.start() + end for end in splitter.find_ends(block[0]))
        for start, end in pairwise([block.start(), *ends, block.end()]):
            segments += _make_segment(line, start, end, spans, terms, has_single_quotes)
    return [part for segment in segments for part in _split_before_open_quotation(segment)]


def _split_before_open_quotation(segment: Segment) -> list[Segment]:
    """Split after 'He said,' if the quotation that follows ends in a later sentence."""
    for span in segment.spans:
        is_opening_mark = span.role is Role.OPEN and MARK.fullmatch(span.text)
        if is_opening_mark and segment.line.text.endswith((", ", ": "), segment.start, span.start):
            return split_segment(segment, [span.start - segment.start])
    return [segment]


def split_segment(segment: Segment, offsets: Sequence[int]) -> list[Segment]:
    """Return the parts of `segment` between `offsets`, which are relative to its start."""
    line, spans, terms = segment.line, segment.spans, segment.terms
    positions = [segment.start, *(segment.start + offset for offset in offsets), segment.end]
    parts = [
        part
        for start, end in pairwise(positions)
        for part in _make_segment(line, start, end, spans, terms, False)
    ]
    parts = [part._replace(is_unfinished=True, is_continuation=True) for part in parts]
    if parts:
        parts[0] = parts[0]._replace(is_continuation=segment.is_continuation)
        parts[-1] = parts[-1]._replace(
            is_unfinished=segment.is_unfinished, terminator=segment.terminator
        )
    return parts


def add_spans(segment: Segment, spans: Sequence[Span]) -> Segment:
    """Return `segment` with `spans` masked as well."""
    merged = merge_spans(segment.spans, spans)
    view = make_view(segment.line.text, merged, segment.start, segment.end)
    pairs = tuple(p for p in segment.mark_pairs if view[p[0].start - segment.start] == p[0].text)
    return segment._replace(view=view, spans=tuple(merged), mark_pairs=pairs)


def get_opaque_view(segment: Segment) -> str:
    """Return the view of `segment` with its terms replaced as well, so that none is split."""
    return add_spans(segment, segment.terms).view if segment.terms else segment.view


def _make_segment(
    line: NormalizedLine,
    start: int,
    end: int,
    spans: Sequence[Span],
    terms: Sequence[Span],
    has_single_quotes: bool,
) -> list[Segment]:
    """Return the segment for a range, or none if the range has only markup and white space.

    Marks and tags at its ends are excluded, unless their partner is inside the text.
    """
    spans, terms = _select_spans(spans, start, end), _select_spans(terms, start, end)
    opaque_spans = merge_spans(spans, terms)
    view = make_view(line.text, opaque_spans, start, end)
    pairs, unpaired = find_paired_marks(view, start, has_single_quotes)
    marks = [*unpaired, *(mark for pair in pairs for mark in pair)]
    bare_view = make_view(line.text, merge_spans(opaque_spans, marks), start, end)
    elements = [*pairs, *_pair_tags(spans)]

    first, last = (
        start + _skip_prefix(line.text[start:end], bare_view),
        start + _skip_suffix(bare_view),
    )
    if first >= last:
        return []
    terminator = _OUTER_TERMINATOR.match(bare_view, 0, last - start)
    if terminator and any(
        o.start < first and c.end == start + terminator.start() for o, c in pairs
    ):
        last = start + _skip_suffix(bare_view[: terminator.start()])
    else:
        terminator = None
    inner = [e for e in elements if first <= e[0].start < last or first <= e[1].start < last]
    first = min([first, *(opening.start for opening, _ in inner)])
    last = max([last, *(closing.end for _, closing in inner)])

    inner_pairs = [pair for pair in pairs if first <= pair[0].start and pair[1].end <= last]
    masked_marks = set(marks).difference(*inner_pairs)
    spans = _select_spans(merge_spans(spans, list(masked_marks)), first, last)
    segment = Segment(
        *(line, first, last, make_view(line.text, spans, first, last)),
        *(tuple(spans), tuple(terms), tuple(inner_pairs)),
        is_unfinished=bool(terminator),
        terminator=terminator[0] if terminator else "",
    )
    return [segment] if first < last else []


def _skip_prefix(text: str, bare_view: str) -> int:
    """Return the length of the markup, opening marks and list markers that start `text`.

    `bare_view` is `text` with its spans, quotation marks and brackets replaced.
    """
    offset = 0
    while offset < len(text):
        match = _LIST_MARKER.match(text, offset)
        ends_inside_span = match and bare_view[match.end() - 1 : match.end() + 1] == WORD_FILL * 2
        if match and not ends_inside_span:
            offset = match.end()
        elif bare_view[offset] == MARKUP_FILL or bare_view[offset].isspace():
            offset += 1
        else:
            break
    return offset


def _skip_suffix(bare_view: str) -> int:
    """Return the length of `bare_view` without its final markup, marks and white space."""
    match = _MARKUP_OR_SPACE.match(bare_view)
    assert match
    return match.start()


def _select_spans(spans: Sequence[Span], start: int, end: int) -> Sequence[Span]:
    return spans[bisect_left(spans, (start,)) : bisect_left(spans, (end,))]


def _pair_tags(spans: Sequence[Span]) -> Iterator[tuple[Span, Span]]:
    open_tags = []
    for span in spans:
        if span.role is Role.OPEN:
            open_tags.append(span)
        elif span.role is Role.CLOSE and open_tags:
            yield open_tags.pop(), span
