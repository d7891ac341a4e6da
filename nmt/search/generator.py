"""Runs beam search or sampling on trained models, for every task that generates text."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from nmt.errors import NmtError
from nmt.kernels.constants import VECTOR_WIDTH
from nmt.kernels.softmax import Logits, make_output_layer
from nmt.kernels.transfer import copy_to_device
from nmt.models.decoders import DecoderState
from nmt.models.layers import prepare_model
from nmt.models.seq2seq import Seq2Seq, SourceBatch
from nmt.models.value_projection import ValueProjections, split_layer
from nmt.search.beam_search import Hypothesis, IntArray, Stepper, beam_search
from nmt.search.constraints import DecodingConstraints, RepetitionBlocker, SequenceConstraints
from nmt.search.stepper import ConstrainedStepper, IncrementalDecoder
from nmt.search.token_classes import CONTINUATION_CLASSES, classify_tokens
from nmt.text.special_tokens import BOS, RESERVED_ID_COUNT
from nmt.text.tokenizer import Tokenizer

StepperFactory = Callable[[IncrementalDecoder, DecodingConstraints], Stepper]


class SequenceGenerator:
    """Decodes with one model, or with an ensemble of models that share their tokenizers.

    An ensemble averages log-probabilities, as one output layer over the concatenated features.
    `dtype` was selected for the `precision` setting. On a CPU, "auto" and "int8" use a shortlist.
    """

    def __init__(
        self,
        models: Sequence[Seq2Seq],
        target_tokenizer: Tokenizer,
        dtype: torch.dtype,
        precision: str,
    ) -> None:
        self.models = [model.eval() for model in models]
        self.device = models[0].output_bias.device
        self._split_layer = cache(split_layer)
        token_classes, utf8_entry_states = classify_tokens(
            len(models[0].output_bias),
            len(target_tokenizer),
            target_tokenizer.byte_ids,
            target_tokenizer.blank_ids,
            target_tokenizer.control_ids,
        )
        # During search, a token is identified by its index in this array.
        self.output_token_ids = np.arange(len(token_classes))
        has_shortlist = precision in ("auto", "int8") and self.device.type == "cpu"
        if has_shortlist:
            is_required = token_classes & CONTINUATION_CLASSES != 0
            self.output_token_ids = build_shortlist(models, is_required)
        self._token_classes = token_classes[self.output_token_ids]
        self._utf8_entry_states = utf8_entry_states[self.output_token_ids]
        with torch.inference_mode():
            for model in models:
                prepare_model(model, dtype)
            self.output_layer = build_ensemble_output_layer(
                models, self.output_token_ids, dtype, is_sorted=has_shortlist
            )

    @torch.inference_mode()
    def generate(
        self,
        source: SourceBatch,
        sequence_constraints: Sequence[SequenceConstraints],
        repetition_blocker: RepetitionBlocker | None,
        beam_size: int,
        length_penalty: float,
        n_best: int | IntArray = 1,
        make_stepper: StepperFactory = ConstrainedStepper,
        should_trace: Callable[[int, int], bool] | None = None,
        projects_values: bool = False,
    ) -> list[list[Hypothesis]]:
        """Return up to `n_best` hypotheses per item of `source`, under its `sequence_constraints`.

        `make_stepper` can replace top-k selection with sampling.
        `should_trace(batch_index, token_count)` selects the hypotheses that get attention weights.
        `projects_values` enables `nmt.models.value_projection`.
        """
        constraints = DecodingConstraints(
            self._token_classes, self._utf8_entry_states, sequence_constraints, repetition_blocker
        )
        states = [model.initialize_state(source) for model in self.models]
        if projects_values:
            projections = ValueProjections(self._split_layer)
            states = [state._replace(value_projections=projections) for state in states]
        decoder = _EnsembleDecoder(self, states, beam_size, is_tracing=should_trace is not None)
        stepper, token_ids = make_stepper(decoder, constraints), self.output_token_ids
        beams = beam_search(
            stepper, len(source), beam_size, length_penalty, n_best, token_ids, should_trace
        )
        if not all(beams):
            raise NmtError(
                "The model's output is not finite: its training diverged. Train again with a lower "
                "training.learning_rate and training.muon_learning_rate."
            )
        return decoder.add_attention(beams) if should_trace else beams


def build_shortlist(models: Sequence[Seq2Seq], is_required: NDArray[np.bool_]) -> IntArray:
    """Return the ids of the tokens that are reserved, `is_required`, or a target of `models`.

    Other ids pad the list to a multiple of `VECTOR_WIDTH`. The reserved ids keep their indices, and
    the rest are in descending order of frequency.
    """
    counts = np.sum([model.target_counts.numpy(force=True) for model in models], axis=0)
    is_listed = counts > 0
    is_listed[:RESERVED_ID_COUNT] = is_listed[is_required] = True
    is_listed[np.flatnonzero(~is_listed)[: -is_listed.sum() % VECTOR_WIDTH]] = True
    counts[:RESERVED_ID_COUNT] = counts.max()
    token_ids = np.flatnonzero(is_listed)
    return token_ids[np.argsort(-counts[token_ids], kind="stable")]


def build_ensemble_output_layer(
    models: Sequence[Seq2Seq], token_ids: IntArray, dtype: torch.dtype, is_sorted: bool = False
) -> Callable[[Sequence[Tensor]], Logits]:
    """Return a function from the features of `models` to their mean logits for `token_ids`.

    `is_sorted` means that `token_ids` is in descending order of frequency.
    """
    weight = torch.cat([model.output_weight[token_ids] for model in models], 1) / len(models)
    bias = torch.stack([model.output_bias[token_ids] for model in models]).mean(0)
    layer = make_output_layer(weight, bias, dtype is torch.int8, is_sorted)
    return lambda features: layer(torch.cat([*features], 1) if features[1:] else features[0])


class _EnsembleDecoder:
    """Launches each step in `advance`, so that a GPU runs it while the host updates constraints."""

    def __init__(
        self,
        generator: SequenceGenerator,
        states: list[DecoderState],
        beam_size: int,
        is_tracing: bool,
    ) -> None:
        self._generator = generator
        self._attention_by_step: list[Tensor] | None = [] if is_tracing else None  # [R, S]
        # The CPU's attention kernels index the memory directly, and need no `BeamGrid`.
        self._grid_beam_size = None if generator.device.type == "cpu" else beam_size
        self._states = states
        batch_size = states[0].top_output.shape[0]
        self._features = self._run_decoders(torch.full([batch_size], BOS, device=generator.device))

    def compute_logits(self) -> Logits:
        return self._generator.output_layer(self._features)

    def advance(self, rows: IntArray, tokens: IntArray) -> None:
        indices = np.stack([rows, self._generator.output_token_ids[tokens]])
        row_indices, token_ids = copy_to_device(indices, self._generator.device).unbind()
        beam_size = self._grid_beam_size
        self._states = [state.select_rows(row_indices, beam_size) for state in self._states]
        self._features = self._run_decoders(token_ids)

    def add_attention(self, beams: list[list[Hypothesis]]) -> list[list[Hypothesis]]:
        """Return `beams` with the first model's attention for each traced hypothesis."""
        steps = self._attention_by_step
        paths = [h.row_indices for beam in beams for h in beam if h.row_indices is not None]
        if not steps or not paths:
            return beams
        offsets = np.cumsum([0, *map(len, steps)])
        indices = np.concatenate([offsets[: len(rows)] + rows for rows in paths])
        weights = torch.cat(steps)[copy_to_device(indices, steps[0].device)].float().cpu().numpy()
        matrices = iter(np.split(weights, np.cumsum([*map(len, paths)])))
        return [
            [h if h.row_indices is None else h._replace(attention=next(matrices)) for h in beam]
            for beam in beams
        ]

    def _run_decoders(self, token_ids: Tensor) -> list[Tensor]:
        features = []
        for index, model in enumerate(self._generator.models):
            embedded, projected = model.decoder.embed(token_ids)
            self._states[index], outputs, weights = model.decoder(projected, self._states[index])
            if self._attention_by_step is not None and weights is not None and index == 0:
                self._attention_by_step.append(weights)
            features.append(model.decoder.readout(embedded, *outputs))
        return features
