"""The top tokens of an int8 output layer in two passes, after Shim et al. 2017 (SVD-softmax).

The head, which is the most frequent quarter of the tokens, is computed in full. The tail is first
estimated in its principal subspace, and only its best few dozen tokens are then computed in full.
The other estimates count towards the softmax's denominator. Each row is independent of its batch.
"""

from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor

from nmt.kernels import int8_avx2
from nmt.kernels.constants import INT8_CHUNK_SIZE, INT8_TILE_COLUMN_COUNT
from nmt.kernels.cpu import registry
from nmt.kernels.jit import launcher
from nmt.kernels.onednn import MatmulFunction

_MIN_TOKEN_COUNT = 2048
# With fewer features nothing is saved, and with more the eigendecomposition delays start-up.
_FEATURE_SIZES = range(3 * INT8_CHUNK_SIZE, 8 * INT8_CHUNK_SIZE + 1)
_HEAD_DIVISOR = _RANK_DIVISOR = 4


def is_supported(weight: Tensor) -> bool:
    """Return whether two passes are available and faster than one, for `weight` `[V, D]`."""
    token_count, feature_size = weight.shape
    is_large = token_count >= _MIN_TOKEN_COUNT and feature_size in _FEATURE_SIZES
    return is_large and int8_avx2.is_preferred()


class LowRankOutputLayer:
    """The tokens of `weight` `[V, D]` and `bias` `[V]` are in descending order of frequency."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        token_count, feature_size = weight.shape
        head_size = token_count // _HEAD_DIVISOR // INT8_TILE_COLUMN_COUNT * INT8_TILE_COLUMN_COUNT
        rank = -(-feature_size // _RANK_DIVISOR // INT8_CHUNK_SIZE) * INT8_CHUNK_SIZE
        # The softmax is invariant to this centering, without which one component is the mean.
        self._weight, self._bias = weight - weight[head_size:].double().mean(0).float(), bias
        tail = self._weight[head_size:]
        basis = _compute_principal_components(tail, rank)  # [D, rank]
        self._project = int8_avx2.make_linear(basis.t().float(), None)
        self._head = int8_avx2.pack_weight(self._weight[:head_size], bias[:head_size])
        self._tail = int8_avx2.pack_weight((tail.double() @ basis).float(), bias[head_size:])
        self._tail_weight = tail.bfloat16()

    @cached_property
    def compute_logits(self) -> MatmulFunction:
        """A function from features `[R, D]` to all their logits, without estimates."""
        return int8_avx2.make_linear(self._weight, self._bias)

    def select_top_tokens(
        self, features: Tensor, count: int, token_classes: Tensor, allowed: Tensor, banned: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Compute `nmt.kernels.softmax.select_top_tokens` from `features` `[R, D]`."""
        row_count = features.shape[0]
        scores = torch.empty(row_count, count)
        ids = torch.empty(row_count, count, dtype=torch.int64)
        head = features.contiguous(), *self._head, self._head.allocate_blocks()
        tail = self._project(features), *self._tail, self._tail.allocate_blocks()
        logits = torch.empty(launcher.get_max_partitions(), token_classes.shape[0])
        inputs = *head, *tail, self._tail_weight, token_classes, allowed, banned
        launcher.launch(registry.LOW_RANK_TOP_TOKENS, row_count, *inputs, logits, scores, ids)
        return scores, ids


class LowRankLogits(NamedTuple):
    """The logits of `features` under `layer`, evaluated lazily."""

    layer: LowRankOutputLayer
    features: Tensor  # [R, D]

    def compute_log_probs(self, row_count: int) -> Tensor:
        """Return the log-softmax of the first `row_count` rows, without estimates."""
        return self.layer.compute_logits(self.features[:row_count]).log_softmax(1)


def _compute_principal_components(rows: Tensor, count: int) -> Tensor:
    """Return `[D, count]` in fp64, so that the thread count does not affect the quantized basis."""
    rows = rows.nan_to_num(0, 0, 0).double()  # Search reports a model that has diverged.
    eigenvectors: Tensor = torch.linalg.eigh(rows.t() @ rows).eigenvectors[:, -count:]
    return torch.where(eigenvectors.sum(0) < 0, -eigenvectors, eigenvectors)
