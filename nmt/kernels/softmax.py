"""The output layer in search: logits, and the top tokens without materializing the softmax."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from nmt.kernels import int8, int8_avx2, low_rank_output, matmul
from nmt.kernels.constants import VECTOR_WIDTH
from nmt.kernels.cpu import registry
from nmt.kernels.jit import launcher
from nmt.kernels.low_rank_output import LowRankLogits
from nmt.kernels.transfer import copy_to_device

_MIN_GROUPED_SCORES = 4_000_000  # below this, the extra kernel launches cost more than they save


class DenseLogits(NamedTuple):
    """`products * row_scales[:, None] * column_scales + bias`, evaluated lazily."""

    products: Tensor  # [R, V], possibly with padding rows
    bias: Tensor
    row_scales: Tensor | None = None
    column_scales: Tensor | None = None

    def compute_log_probs(self, row_count: int) -> Tensor:
        """Return the log-softmax of the first `row_count` rows."""
        logits = self.products[:row_count].float()
        if self.row_scales is not None and self.column_scales is not None:
            logits = logits.mul_(self.row_scales[:row_count, None]).mul_(self.column_scales)
        return (logits + self.bias).log_softmax(1)


Logits = DenseLogits | LowRankLogits


def make_output_layer(
    weight: Tensor, bias: Tensor, use_int8: bool, is_sorted: bool = False
) -> Callable[[Tensor], Logits]:
    """Return a function from features `[R, D]` to their logits under `weight` and `bias`.

    `is_sorted` means that the tokens are in descending order of frequency.
    """
    use_int8 = use_int8 and int8.is_supported(weight)
    if use_int8 and is_sorted and low_rank_output.is_supported(weight):
        return partial(LowRankLogits, low_rank_output.LowRankOutputLayer(weight, bias))
    if not use_int8 or int8_avx2.is_preferred():
        multiply = (int8_avx2 if use_int8 else matmul).make_linear(weight, None)
        return lambda x: DenseLogits(multiply(x), bias)
    multiply_by_weight, column_scales = int8.quantize_weight(weight)

    def compute_logits(x: Tensor) -> Logits:
        quantized, row_scales = int8.quantize_rows(x)
        return DenseLogits(multiply_by_weight(quantized), bias, row_scales, column_scales)

    return compute_logits


def select_top_tokens(
    logits: Logits,
    count: int,
    token_classes: Tensor,  # [V]: each token's class, as one bit
    allowed: Tensor,  # [R]: a bit mask of each row's allowed classes
    banned: Tensor,  # [R]: a banned token id per row, or -1
) -> tuple[Tensor, Tensor]:
    """Return each row's top `count` log-probabilities and ids on the CPU, padded with -inf."""
    if isinstance(logits, LowRankLogits):
        return logits.layer.select_top_tokens(
            logits.features, count, token_classes, allowed, banned
        )
    if launcher.is_supported(logits.products):
        row_count, scratch = (
            allowed.shape[0],
            torch.empty(launcher.get_max_partitions(), token_classes.shape[0]),
        )
        scores, ids = (
            torch.empty(row_count, count),
            torch.empty(row_count, count, dtype=torch.int64),
        )
        constraints = token_classes, allowed, banned
        launcher.launch(registry.TOP_TOKENS, row_count, *logits, *constraints, scratch, scores, ids)
        return scores, ids
    scores = compute_masked_log_probs(logits, token_classes, allowed, banned)
    count = min(count, len(token_classes))
    scores, ids = scores.topk(count) if scores.is_cpu else select_top_k(scores, count)
    return scores.cpu(), ids.cpu()


def select_top_k(scores: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Return `scores.topk(k)` for `scores` `[R, V]`, where torch's GPU kernel makes several passes.

    The top k values lie in the k groups of columns with the largest maxima, which take one pass.
    """
    group_count, remainder = divmod(scores.shape[1], VECTOR_WIDTH)
    if remainder or group_count < k or scores.numel() < _MIN_GROUPED_SCORES:
        return scores.topk(k)
    groups = scores.view(-1, VECTOR_WIDTH, group_count)  # column v is in group v % group_count
    top_groups = groups.amax(1).topk(k, sorted=False).indices
    candidates = groups.gather(2, top_groups[:, None].expand(-1, VECTOR_WIDTH, -1))
    top_scores, indices = candidates.flatten(1).topk(k)
    return top_scores, top_groups.gather(1, indices % k).add_(indices // k, alpha=group_count)


def compute_masked_log_probs(
    logits: Logits, token_classes: Tensor, allowed: Tensor, banned: Tensor
) -> Tensor:
    """Return the log-probabilities of `logits`, with -inf for disallowed tokens.

    `token_classes`, `allowed` and `banned` are on the host, which avoids a device sync.
    """
    scores = logits.compute_log_probs(len(allowed))
    masks, mask_indices = allowed.unique(return_inverse=True)  # most rows have the same mask
    banned_rows = torch.nonzero(banned >= 0)[:, 0]
    parts = [
        token_classes,
        masks,
        mask_indices,
        banned_rows * len(token_classes) + banned[banned_rows],
    ]
    uploaded = copy_to_device(torch.cat(parts), scores.device).split(list(map(len, parts)))
    token_classes, masks, mask_indices, banned_indices = uploaded
    scores += torch.where(token_classes & masks[:, None] == 0, -torch.inf, 0)[mask_indices]
    scores.view(-1).index_fill_(0, banned_indices, -torch.inf)
    return scores
