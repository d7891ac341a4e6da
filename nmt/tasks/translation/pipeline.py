"""From lines to their translations: normalize, segment, mask, encode, search, verify, restore."""

from collections.abc import Sequence
from functools import partial
from itertools import islice

from nmt.search.beam_search import Hypothesis
from nmt.tasks.translation.attention_checks import AttentionVerifier
from nmt.tasks.translation.repair import choose_result, revise_segment
from nmt.tasks.translation.results import LineResult, SegmentResult, restore_line, restore_raw_line
from nmt.tasks.translation.search import BatchSearcher, DecodingOptions
from nmt.text.glossary import Glossary
from nmt.text.postprocessor import ModelOutput, Postprocessor
from nmt.text.preprocessor import ModelInput, Preprocessor, refuse_overlong
from nmt.text.segmentation.segment import Segment
from nmt.text.verification import has_checked_content, verify_output

_MAX_REPAIR_COUNT = 4


class TranslationPipeline:
    def __init__(
        self,
        preprocessor: Preprocessor,
        postprocessor: Postprocessor,
        searcher: BatchSearcher,
        attention_verifier: AttentionVerifier | None = None,
    ) -> None:
        self._preprocessor, self._postprocessor = preprocessor, postprocessor
        self._searcher, self._attention_verifier = searcher, attention_verifier

    def translate_lines(
        self,
        lines: Sequence[str],
        options: DecodingOptions,
        glossary: Glossary | None = None,
        repair_count: int = _MAX_REPAIR_COUNT,
    ) -> list[LineResult]:
        """Return the result for each of `lines`. A segment that fails verification is revised
        and translated again, up to `repair_count` times."""
        preprocessor = self._preprocessor
        needs_attention = (
            self._attention_verifier.needs_attention if self._attention_verifier else None
        )

        def translate_segments(
            groups: Sequence[Sequence[Segment]], options: DecodingOptions, repair_count: int
        ) -> list[list[SegmentResult]]:
            masked = [preprocessor.mask(segment) for group in groups for segment in group]
            encoded = preprocessor.encode(masked)
            inputs = [model_input for parts in encoded for model_input in parts]
            beams = self._searcher.search(inputs, options, needs_attention=needs_attention)
            results = self._verify(inputs, beams, options)

            repaired = [[result] for result in results]
            if repair_count and (revisions := self._revise_failed_segments(results)):
                # Sampling again would shift the random draws of all later lines.
                options = options._replace(sampling=None)
                retries = translate_segments([*revisions.values()], options, repair_count - 1)
                for index, retry in zip(revisions, retries, strict=True):
                    repaired[index] = choose_result(results[index], retry)
            return _concatenate_groups(_concatenate_groups(repaired, encoded), groups)

        normalized = [preprocessor.normalize(line) for line in lines]
        segmented = [preprocessor.segment(line, glossary) for line in normalized]
        results = translate_segments([line.segments for line in segmented], options, repair_count)
        return [
            restore_line(line, line_results, self._postprocessor, options.n_best)
            for line, line_results in zip(segmented, results, strict=True)
        ]

    def translate_raw_lines(
        self, lines: Sequence[str], options: DecodingOptions
    ) -> list[LineResult]:
        """Return the model's own output for each of `lines`, which it reads whole and unchanged."""
        inputs = self._preprocessor.encode_raw(lines)
        refuse_overlong((line, len(i.token_ids)) for line, i in zip(lines, inputs, strict=True))
        beams = self._searcher.search(inputs, options, block_repetitions=False)
        return [
            restore_raw_line(line, beam, self._postprocessor, options.n_best)
            for line, beam in zip(lines, beams, strict=True)
        ]

    def _verify(
        self, inputs: list[ModelInput], beams: list[list[Hypothesis]], options: DecodingOptions
    ) -> list[SegmentResult]:
        texts = iter(self._postprocessor.decode([beam[0].tokens for beam in beams if beam]))
        results = [
            self._select_outputs(model_input, beam, next(texts), options.n_best > 1)
            if beam
            else SegmentResult(model_input, [], [])
            for model_input, beam in zip(inputs, beams, strict=True)
        ]
        if self._attention_verifier:
            for result in results:
                result.failures.extend(self._attention_verifier.verify(result))
        return results

    def _revise_failed_segments(self, results: list[SegmentResult]) -> dict[int, list[Segment]]:
        return {
            index: segments
            for index, result in enumerate(results)
            if result.failures
            and (segments := revise_segment(result, self._preprocessor.truecaser))
        }

    def _select_outputs(
        self, model_input: ModelInput, beam: list[Hypothesis], best_text: str, is_n_best: bool
    ) -> SegmentResult:
        """Keep the hypotheses of `beam` that have the fewest verification failures."""
        verify = partial(verify_output, model_input.masked, language=self._postprocessor.language)
        best = _make_output(beam[0], best_text)
        if not (failures := verify(best)) and not is_n_best:
            return SegmentResult(model_input, [best], failures)
        texts = self._postprocessor.decode([hypothesis.tokens for hypothesis in beam])
        outputs = list(map(_make_output, beam, texts))
        all_failures = list(map(verify, outputs))
        if has_checked_content(model_input.masked):
            failures = min(all_failures, key=len)
        outputs = [o for o, other in zip(outputs, all_failures, strict=True) if other == failures]
        return SegmentResult(model_input, outputs, failures)


def _make_output(hypothesis: Hypothesis, text: str) -> ModelOutput:
    tokens, score, _, log_probs, attention = hypothesis
    return ModelOutput(tokens, score, text, log_probs, attention)


def _concatenate_groups(
    items: list[list[SegmentResult]], groups: Sequence[Sequence[object]]
) -> list[list[SegmentResult]]:
    """Return, for each of `groups`, the concatenation of as many of `items` as it has members."""
    remaining = iter(items)
    return [
        next(remaining)
        if len(group) == 1
        else [result for item in islice(remaining, len(group)) for result in item]
        for group in groups
    ]
