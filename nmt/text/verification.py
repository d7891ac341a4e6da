"""Comparison of a model's output with its source: numbers, paired marks and glossary terms."""

import re
from collections import Counter
from enum import Enum, auto
from itertools import pairwise
from typing import NamedTuple

from nmt.text.glossary import find_missing_terms
from nmt.text.numbers import DIGIT, find_changed_numbers, find_lost_units
from nmt.text.placeholders.masking import MASK
from nmt.text.placeholders.spans import WORD_FILL, Role, Span
from nmt.text.postprocessor import ModelOutput
from nmt.text.preprocessor import LETTER_PATTERN, MaskedSegment
from nmt.text.scripts import is_spaced_letter
from nmt.text.segmentation.paired_marks import MARK, find_paired_marks
from nmt.text.segmentation.segment import Segment
from nmt.text.special_tokens import PLACEHOLDER_IDS


class FailureKind(Enum):
    NUMBER = auto()
    MARKS = auto()
    TERM = auto()
    NAME = auto()
    OMISSION = auto()  # Source words got no attention.
    OVERGENERATION = auto()  # The model invented text in search of a placeholder's position.
    TRUNCATION = auto()  # The output is far too short.


class VerificationFailure(NamedTuple):
    kind: FailureKind
    message: str  # Empty if the evidence justifies a repair but no report.
    spans: tuple[Span, ...] = ()  # The source spans that masking would preserve.


def has_checked_content(masked: MaskedSegment) -> bool:
    """Return whether `masked` has numbers, marks or terms that some hypothesis may preserve."""
    segment = masked.segment
    return bool(
        segment.mark_pairs or segment.terms or masked.placeholders or DIGIT.search(segment.view)
    )


def verify_output(
    masked: MaskedSegment, model_output: ModelOutput, language: str
) -> list[VerificationFailure]:
    """Return the failures of `model_output`, the translation of `masked` into `language`."""
    segment, output, failures = masked.segment, model_output.text, []
    if DIGIT.search(segment.view) or DIGIT.search(output):
        failures += _verify_numbers(segment, output, language)
    if segment.mark_pairs or MARK.search(output):
        failures += _verify_marks(segment, output)
    if not LETTER_PATTERN.search(output) and not any(p.is_word for p in masked.placeholders):
        whole = Span(segment.start, segment.end, segment.text, Role.WORD)
        failures.append(
            VerificationFailure(FailureKind.OMISSION, "the translation has no words", (whole,))
        )
    if ": " in segment.view and _is_label_lost(segment.view, output):
        message = f"the translation omits {segment.text.partition(': ')[0][:60]!r}"
        failures.append(VerificationFailure(FailureKind.OMISSION, message))
    if len(masked.placeholders) > 1:
        failures += _find_empty_elements(masked, model_output)
    if segment.terms:
        unmasked_terms = [term for term in segment.terms if term not in segment.spans]
        failures += [
            VerificationFailure(FailureKind.TERM, f"the term {term.text!r} is missing", (term,))
            for term in find_missing_terms(unmasked_terms, output)
        ]
    return failures


def remove_unpaired_marks(output: str) -> str:
    """Return `output` without its unpaired quotation marks and brackets."""
    for mark in sorted(find_paired_marks(output.replace(MASK, WORD_FILL)).unpaired, reverse=True):
        output = output[: mark.end - 1] + output[mark.end :]
    return re.sub("  +", " ", output)


def _verify_numbers(segment: Segment, output: str, language: str) -> list[VerificationFailure]:
    missing, added = find_changed_numbers(segment.view, output, language)
    missing += find_lost_units(segment.view, output)
    failures = []
    for match in missing:
        start, end = match.span()
        while is_spaced_letter(segment.view[end : end + 1]):  # A suffix: 21st, 5km.
            end += 1
        span = Span(segment.start + start, segment.start + end, segment.view[start:end], Role.WORD)
        message = f"the translation changes the number {match[0]}"
        failures.append(VerificationFailure(FailureKind.NUMBER, message, (span,)))
    if not missing:
        added += _find_digits_at_masked_numbers(segment, output)
        messages = (f"the translation adds the number {number}" for number in added)
        failures += (VerificationFailure(FailureKind.NUMBER, message) for message in messages)
    return failures


def _find_digits_at_masked_numbers(segment: Segment, output: str) -> list[str]:
    """Return the digits that `output` attaches to a placeholder, which would change its value."""
    attached = r"\d+(?=[.,]?{0})|(?<={0})[.,]?\d+"
    has_masked_number = any(DIGIT.search(span.text) for span in segment.spans)
    if not has_masked_number or re.search(attached.format(WORD_FILL), segment.view):
        return []
    return re.findall(attached.format(MASK), output)


def _is_label_lost(view: str, output: str) -> bool:
    """Return whether `view` has words before its colon ("Warning:") and `output` has none."""
    label, colon, _ = output.partition(":")
    has_label = any(map(str.isalpha, view.partition(": ")[0]))
    return has_label and bool(colon) and not any(map(str.isalpha, label))


def _find_empty_elements(masked: MaskedSegment, output: ModelOutput) -> list[VerificationFailure]:
    """Return a failure for each pair of masked tags or marks that has lost the text inside it."""
    indices = [
        token - PLACEHOLDER_IDS.start for token in output.token_ids if token in PLACEHOLDER_IDS
    ]
    failures = []
    for (first, second), text in zip(pairwise(indices), output.text.split(MASK)[1:], strict=False):
        opening, closing = masked.placeholders[first], masked.placeholders[second]
        roles = opening.spans[-1].role, closing.spans[0].role
        is_element = second == first + 1 and roles == (Role.OPEN, Role.CLOSE)
        content = masked.segment.line.text[opening.end : closing.start]
        if is_element and not any(map(str.isalnum, text)) and any(map(str.isalnum, content)):
            message = f"the translation has no text between the marks around {content[:60]!r}"
            failures.append(VerificationFailure(FailureKind.OMISSION, message))
    return failures


def _verify_marks(segment: Segment, output: str) -> list[VerificationFailure]:
    pairs, unpaired = find_paired_marks(output.replace(MASK, WORD_FILL))
    expected_counts = Counter(map(_is_quotation, segment.mark_pairs))
    missing_kinds = expected_counts - Counter(map(_is_quotation, pairs))
    if not missing_kinds and not unpaired:
        return []
    missing_pairs = (pair for pair in segment.mark_pairs if _is_quotation(pair) in missing_kinds)
    spans = tuple(mark for pair in missing_pairs for mark in pair)
    message = "the translation has missing or unpaired quotation marks or brackets"
    return [VerificationFailure(FailureKind.MARKS, message, spans)]


def _is_quotation(pair: tuple[Span, Span]) -> bool:
    return pair[0].text not in "([{\uff08\uff3b\u3010\u3014"
