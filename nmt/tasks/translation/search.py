"""Search over model inputs, in batches."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from nmt.data.batches import IndexArray, build_sorted_batches
from nmt.data.dataset import TokenizedDataset
from nmt.hardware import run_in_threads
from nmt.kernels import int8_avx2
from nmt.models.seq2seq import Seq2Seq
from nmt.search.beam_search import Hypothesis
from nmt.search.constraints import RepetitionBlocker, SequenceConstraints
from nmt.search.generator import SequenceGenerator
from nmt.search.sampling import Sampling, SamplingStepper
from nmt.tasks.translation.assets import TranslationAssets
from nmt.text.preprocessor import ModelInput
from nmt.text.verification import has_checked_content

_MAX_ROWS_BY_DEVICE = {"cpu": 2048, "cuda": 8192, "mps": 2048}
_TOKENS_PER_SENTENCE = 24  # Batches of longer sentences have fewer rows.
# Projecting the attention values saves time only within these limits, and only without VNNI.
_MIN_PROJECTION_BEAM_SIZE, _MAX_PROJECTION_LENGTH = 4, 48

AttentionSelector = Callable[[ModelInput, int], bool]


class DecodingOptions(NamedTuple):
    beam_size: int
    length_penalty: float
    n_best: int = 1
    sampling: Sampling | None = None


class BatchSearcher:
    def __init__(
        self,
        models: Sequence[Seq2Seq],
        assets: TranslationAssets,
        dtype: torch.dtype,
        precision: str = "auto",
    ) -> None:
        self._length_ratio = assets.length_ratio
        self._can_project_values = dtype is torch.int8 and int8_avx2.is_preferred()
        self._generator = SequenceGenerator(models, assets.target_tokenizer, dtype, precision)

    def search(
        self,
        inputs: Sequence[ModelInput],
        options: DecodingOptions,
        block_repetitions: bool = True,
        needs_attention: AttentionSelector | None = None,
    ) -> list[list[Hypothesis]]:
        """Return the hypotheses for each of `inputs`, best first; none for one without tokens.

        `needs_attention(input, token_count)` selects the hypotheses that get attention weights.
        """
        results: list[list[Hypothesis]] = [[] for _ in inputs]
        indices = [index for index, model_input in enumerate(inputs) if model_input.token_ids]
        sources = TokenizedDataset.from_lists([inputs[index].token_ids for index in indices])
        beam_size, sampling = options.beam_size, options.sampling
        generators = sampling.spawn_generators(len(indices)) if sampling else []
        projects_values = (sources.lengths <= _MAX_PROJECTION_LENGTH) & (
            self._can_project_values and beam_size >= _MIN_PROJECTION_BEAM_SIZE
        )

        def search_batch(batch: IndexArray) -> None:
            source, rows = sources.get_padded_batch(batch), batch.tolist()
            batch_inputs = [inputs[indices[row]] for row in rows]
            # Several hypotheses can have the same text, so an n-best list needs the whole beam.
            needs_whole_beam = [
                options.n_best > 1 or has_checked_content(i.masked) for i in batch_inputs
            ]
            search = partial(
                self._generator.generate,
                source,
                list(map(self._get_constraints, batch_inputs)),
                RepetitionBlocker(source) if block_repetitions else None,
                beam_size,
                options.length_penalty,
                np.where(needs_whole_beam, beam_size, 1),
                should_trace=partial(_should_trace_row, batch_inputs, needs_attention)
                if needs_attention
                else None,
                projects_values=bool(projects_values[batch[0]]),
            )
            if sampling:
                batch_generators = [generators[row] for row in rows]
                beams = search(
                    partial(SamplingStepper, sampling=sampling, generators=batch_generators)
                )
            else:
                beams = search()
            for row, hypotheses in zip(rows, beams, strict=True):
                results[indices[row]] = hypotheses

        # No batch mixes the two kinds, so that a sentence's rounding does not depend on its batch.
        batches = [
            group[batch]
            for group in map(np.flatnonzero, (~projects_values, projects_values))
            for batch in self._build_batches(sources.lengths[group], beam_size)
        ]
        run_in_threads(search_batch, batches, self._generator.device)
        return results

    def _build_batches(self, lengths: IndexArray, beam_size: int) -> list[IndexArray]:
        max_row_count = _MAX_ROWS_BY_DEVICE[self._generator.device.type]
        batch_size = max(1, max_row_count // max(beam_size, 3))
        return build_sorted_batches(lengths, batch_size, batch_size * _TOKENS_PER_SENTENCE)

    def _get_constraints(self, model_input: ModelInput) -> SequenceConstraints:
        max_length = int(2.5 * self._length_ratio * len(model_input.token_ids)) + 12
        return SequenceConstraints(max_length, model_input.predecessor_masks)


def _should_trace_row(
    inputs: Sequence[ModelInput], selector: AttentionSelector, row: int, token_count: int
) -> bool:
    return selector(inputs[row], token_count)
