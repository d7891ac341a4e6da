"""The `Stepper` that applies decoding constraints to a model's logits."""

from typing import Protocol

import torch

from nmt.kernels.softmax import Logits, select_top_tokens
from nmt.search.beam_search import FloatArray, IntArray
from nmt.search.constraints import DecodingConstraints


class IncrementalDecoder(Protocol):
    """A model with its decoding state for one batch."""

    def compute_logits(self) -> Logits:
        """Return the logits of each row's next token. It is called once per time step."""

    def advance(self, rows: IntArray, tokens: IntArray) -> None:
        """Keep the row indices `rows`, in that order, and append one of `tokens` to each."""


class ConstrainedStepper:
    """A stepper that returns the top tokens of `decoder` among those that `constraints` allows."""

    def __init__(self, decoder: IncrementalDecoder, constraints: DecodingConstraints) -> None:
        self._decoder, self._constraints = decoder, constraints

    def get_top_tokens(self, count: int) -> tuple[FloatArray, IntArray]:
        logits = self._decoder.compute_logits()
        scores, ids = select_top_tokens(logits, count, *self._get_constraint_tensors())
        return self._constraints.replace_early_eos(scores.numpy(), ids.numpy())

    def advance(self, rows: IntArray, tokens: IntArray) -> None:
        self._decoder.advance(rows, tokens)
        self._constraints.advance(rows, tokens)

    def _get_constraint_tensors(self) -> list[torch.Tensor]:
        constraints = self._constraints
        allowed, banned = constraints.get_allowed_classes(), constraints.get_banned_tokens()
        return list(map(torch.from_numpy, (constraints.token_classes, allowed, banned)))
