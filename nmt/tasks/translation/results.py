"""The results for segments, and their combination into a line's candidates, notes and origin."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from nmt.search.beam_search import Hypothesis
from nmt.text.placeholders.masking import MASK
from nmt.text.placeholders.spans import find_spans, make_view
from nmt.text.postprocessor import ModelOutput, Postprocessor
from nmt.text.preprocessor import LETTER_PATTERN, LONG_WORD_NOTE, ModelInput, SegmentedLine
from nmt.text.verification import FailureKind, VerificationFailure, remove_unpaired_marks

COPY_NOTE = "the source was copied without translation"
_MIN_COPIED_WORD_COUNT = 3  # In a sentence that is reported although its line was translated.

Origin = Literal["model", "copied"]


class Candidate(NamedTuple):
    text: str
    score: float  # Length-normalized log-probability; for a split line, the sum over its parts.


class SegmentResult(NamedTuple):
    input: ModelInput
    outputs: list[ModelOutput]  # Best first. Empty for a segment that bypassed the model.
    failures: list[VerificationFailure]  # Of the best output.

    def has_failure(self, kind: FailureKind) -> bool:
        return any(failure.kind is kind for failure in self.failures)


class LineResult(NamedTuple):
    candidates: list[Candidate]  # Best first.
    notes: tuple[str, ...]
    origin: Origin
    segments: Sequence[SegmentResult] = ()


def restore_line(
    line: SegmentedLine, results: list[SegmentResult], postprocessor: Postprocessor, n_best: int
) -> LineResult:
    """Return up to `n_best` distinct translations of `line` from its segments' `results`."""
    if len(results) == n_best == 1:  # Fast path: one translated sentence, and nothing to report.
        model_input, outputs, failures = result = results[0]
        if outputs and not failures and not _is_copy(result):
            text = postprocessor.restore(line.line, [(model_input.masked, outputs[0])])
            return LineResult([Candidate(text, outputs[0].score)], line.notes, "model", results)
    results = [_remove_added_marks(result) if result.failures else result for result in results]
    segments = [result.input.masked for result in results]
    candidates = (
        Candidate(postprocessor.restore(line.line, [*zip(segments, choice, strict=True)]), score)
        for score, choice in _find_best_combinations(results, n_best)
    )
    copies = [result for result in results if _is_copy(result)]
    is_copied = len(copies) == len(results)
    notes = [*line.notes, *(f.message for result in results for f in result.failures if f.message)]
    notes += (
        note
        for result in copies
        if not line.notes and (note := _format_copy_note(result, is_copied))
    )
    origin: Origin = "copied" if is_copied else "model"
    return LineResult(_take_distinct(candidates, n_best), (*dict.fromkeys(notes),), origin, results)


def restore_raw_line(
    line: str, beam: list[Hypothesis], postprocessor: Postprocessor, n_best: int
) -> LineResult:
    """Return up to `n_best` distinct hypotheses of `beam`, inside the white space of `line`."""
    beam, source = beam if n_best > 1 else beam[:1], line.strip()
    texts = postprocessor.decode([hypothesis.tokens for hypothesis in beam])
    candidates = [
        Candidate(line.replace(source, text.strip() or source), hypothesis.score)
        for hypothesis, text in zip(beam, texts, strict=True)
    ] or [Candidate(line, 0)]
    origin: Origin = "copied" if candidates[0].text == line else "model"
    return LineResult(_take_distinct(candidates, n_best), (), origin)


def _remove_added_marks(result: SegmentResult) -> SegmentResult:
    """Last resort for unpaired marks that correspond to nothing in the source."""
    failures = [f for f in result.failures if f.spans or f.kind is not FailureKind.MARKS]
    if len(failures) == len(result.failures):
        return result
    outputs = [
        output._replace(text=remove_unpaired_marks(output.text)) for output in result.outputs
    ]
    return SegmentResult(result.input, outputs, failures)


def _is_copy(result: SegmentResult) -> bool:
    masked = result.input.masked
    if not result.outputs:
        return not any(span in masked.segment.terms for span in masked.segment.spans)
    source, output = masked.text.strip(" .\0"), result.outputs[0].text.strip(" .\0")
    return len(source) == len(output) and source.casefold() == output.casefold()


def _format_copy_note(copy: SegmentResult, is_whole_line: bool) -> str | None:
    """Return the note for a copied segment, or None if it has no words to translate."""
    masked = copy.input.masked
    if masked.text and not copy.outputs:
        return LONG_WORD_NOTE
    text = masked.segment.text
    if not LETTER_PATTERN.search(make_view(text, find_spans(text))):
        return None
    if is_whole_line:
        return COPY_NOTE
    word_count = len(masked.text.replace(MASK, "").split())
    is_sentence = not copy.outputs or word_count >= _MIN_COPIED_WORD_COUNT
    return f"the sentence {text[:60]!r} was copied without translation" if is_sentence else None


def _find_best_combinations(
    results: list[SegmentResult], n_best: int
) -> Iterator[tuple[float, list[ModelOutput | None]]]:
    """Yield the best choices of one output for each of `results`, with their summed scores."""
    best_outputs = [result.outputs[0] if result.outputs else None for result in results]
    best_score = sum(output.score for output in best_outputs if output)
    yield best_score, best_outputs
    # Several hypotheses can have the same text, so more than `n_best` are considered.
    count = max(n_best, *(len(result.outputs) for result in results), 1)
    # A combination records only where it differs from the best, which keeps a long line cheap.
    combinations: list[tuple[float, dict[int, ModelOutput]]] = [(best_score, {})]
    for index, (_, outputs, _) in enumerate(results):
        alternatives = [
            (score + output.score - outputs[0].score, changes | {index: output})
            for score, changes in combinations
            for output in outputs[1:]
        ]
        combinations = heapq.nlargest(count, combinations + alternatives, key=lambda item: item[0])
    for score, changes in combinations[1:]:
        yield score, [changes.get(index, best) for index, best in enumerate(best_outputs)]


def _take_distinct(candidates: Iterable[Candidate], count: int) -> list[Candidate]:
    distinct: dict[str, Candidate] = {}
    for candidate in candidates:
        distinct.setdefault(candidate.text, candidate)
        if len(distinct) == count:
            break
    return list(distinct.values())
