"""Repair of a segment that fails verification: how to revise it, and which attempt to keep."""

from nmt.tasks.translation.results import SegmentResult
from nmt.text.postprocessor import has_trailing_placeholder
from nmt.text.segmentation.clauses import find_clause_boundary, find_split_point
from nmt.text.segmentation.segment import Segment
from nmt.text.segmentation.segmenter import add_spans, get_opaque_view, split_segment
from nmt.text.truecaser import Truecaser
from nmt.text.verification import FailureKind

_MIN_PART_FRACTION = 0.2  # Of a segment's length.
# A retry is kept if the sum over its failures is no greater.
_SEVERITY = {
    FailureKind.NUMBER: 1000,
    FailureKind.TERM: 1000,
    FailureKind.NAME: 1000,
    FailureKind.OVERGENERATION: 200,
    FailureKind.MARKS: 100,
    FailureKind.TRUNCATION: 5,
    FailureKind.OMISSION: 1,
}


def revise_segment(result: SegmentResult, truecaser: Truecaser) -> list[Segment]:
    """Return the segments to translate instead of the one in `result`; none if nothing helps.

    An omission is repaired by splitting, and any other failure by masking its source spans.
    """
    segment = result.input.masked.segment
    if offset := _find_split_offset(result, truecaser):
        return split_segment(segment, [offset])
    spans = [span for failure in result.failures for span in failure.spans]
    revised = add_spans(segment, spans)
    return [revised] if revised.spans != segment.spans else []


def choose_result(original: SegmentResult, retry: list[SegmentResult]) -> list[SegmentResult]:
    """Return `retry`, the results for the revision of `original`, unless it is worse."""
    if _sum_severity(retry) > _sum_severity([original]):
        return [original]
    has_only_term_failures = all(failure.kind is FailureKind.TERM for failure in original.failures)
    if has_only_term_failures and _is_term_misplaced(original, retry):
        terms = sorted(span for failure in original.failures for span in failure.spans)
        gloss = ", ".join(term.replacement or "" for term in terms)
        return [SegmentResult(original.input, [original.outputs[0]._replace(gloss=gloss)], [])]
    return retry


def _find_split_offset(result: SegmentResult, truecaser: Truecaser) -> int | None:
    """A split inside a clause damages both parts, so only a truncated output justifies one."""
    is_truncated = result.has_failure(FailureKind.TRUNCATION)
    if not is_truncated and not result.has_failure(FailureKind.OMISSION):
        return None
    view = get_opaque_view(result.input.masked.segment)
    offset = find_clause_boundary(view, truecaser.starts_sentences)
    if offset is None and is_truncated:
        margin = int(_MIN_PART_FRACTION * len(view))
        offset = find_split_point(view, margin, len(view) // 2, len(view) - margin)
    return offset if offset != len(view) else None


def _sum_severity(results: list[SegmentResult]) -> int:
    return sum(_SEVERITY[failure.kind] for result in results for failure in result.failures)


def _is_term_misplaced(original: SegmentResult, retry: list[SegmentResult]) -> bool:
    """Return whether `retry` ends with a stray placeholder, or is much longer than `original`."""
    texts = [result.outputs[0].text for result in retry if result.outputs]
    original_text = original.outputs[0].text
    if any(map(has_trailing_placeholder, texts)) and not has_trailing_placeholder(original_text):
        return True
    return sum(map(len, texts)) > len(original_text) + min(len(original_text) // 4 + 8, 60)
