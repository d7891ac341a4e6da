"""Random sampling of each token, with temperature and nucleus (top-p) truncation."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from nmt.arguments import check_argument_types
from nmt.errors import UsageError
from nmt.kernels.softmax import compute_masked_log_probs
from nmt.search.beam_search import FloatArray, IntArray
from nmt.search.constraints import DecodingConstraints
from nmt.search.stepper import ConstrainedStepper, IncrementalDecoder

_EPSILON = 1e-9  # much smaller values underflow in fp32


class Sampling:
    """Sampling with `temperature` and `top_p`. The random state starts at `seed`, and advances.

    Each sentence has its own random generator, so batching does not change its sample.
    """

    @check_argument_types
    def __init__(self, seed: int = 1, temperature: float = 1.0, top_p: float = 1.0) -> None:
        for name, value, min_value, max_value in (
            ("seed", seed, 0, math.inf),
            ("temperature", temperature, _EPSILON, 1 / _EPSILON),
            ("top-p", top_p, _EPSILON, 1),
        ):
            if not min_value <= value <= max_value:
                raise UsageError(
                    f"Sampling {name} must be between {min_value} and {max_value:g}, got {value}."
                )
        self.temperature, self.top_p = temperature, top_p
        self._root_generator = np.random.default_rng(seed)

    def spawn_generators(self, sentence_count: int) -> list[np.random.Generator]:
        """Return `sentence_count` new, independent random generators."""
        return self._root_generator.spawn(sentence_count)

    def sample_tokens(self, log_probs: Tensor, generators: Sequence[np.random.Generator]) -> Tensor:
        """Return a token from the nucleus of each row of `log_probs`, using that row's generator.

        Holtzman et al. 2020. Sorting each row would cost ten times as much as the model, so a
        sample outside the nucleus is rejected, and resampled from the more probable tokens.
        """
        probs = ((log_probs - log_probs.amax(1, keepdim=True)) / self.temperature).softmax(1)
        tokens, rows = torch.empty(len(probs), dtype=torch.int64), torch.arange(len(probs))
        while len(rows):
            cumulative_probs = probs.cumsum(1)  # [R, V]
            uniform = torch.tensor([[1 - generators[row].random()] for row in rows.tolist()])
            samples = torch.searchsorted(cumulative_probs, uniform * cumulative_probs[:, -1:])
            samples.clamp_(max=probs.shape[1] - 1)  # [R, 1]
            tokens[rows] = samples[:, 0]
            if self.top_p == 1:
                break
            probs = probs * (probs > probs.gather(1, samples))
            is_rejected = probs.sum(1) >= self.top_p
            probs, rows = probs[is_rejected], rows[is_rejected]
        return tokens


class SamplingStepper(ConstrainedStepper):
    """A stepper that returns one token per row, sampled from those that `constraints` allows."""

    def __init__(
        self,
        decoder: IncrementalDecoder,
        constraints: DecodingConstraints,
        sampling: Sampling,
        generators: Sequence[np.random.Generator],
    ) -> None:
        super().__init__(decoder, constraints)
        self._sampling, self._generators = sampling, generators

    def get_top_tokens(self, count: int) -> tuple[FloatArray, IntArray]:
        logits = self._decoder.compute_logits()
        log_probs = compute_masked_log_probs(logits, *self._get_constraint_tensors()).cpu()
        tokens = self._sampling.sample_tokens(log_probs, self._generators)[:, None]
        scores = log_probs.gather(1, tokens)  # [R, 1]
        return self._constraints.replace_early_eos(scores.numpy(), tokens.numpy())

    def advance(self, rows: IntArray, tokens: IntArray) -> None:
        super().advance(rows, tokens)
        self._generators = [self._generators[row] for row in rows.tolist()]
