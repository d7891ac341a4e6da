"""The time loop of a small GRU or LSTM in one kernel, for inference.

A step of a small cell takes less time than the Python calls that launch it, so a loop in Python is
slow for a few long texts. Each sum has a fixed order, so a result does not depend on its batch.
"""

from itertools import accumulate

import torch
from torch import Tensor

from nmt.kernels.cpu import registry
from nmt.kernels.jit import launcher

_MAX_HIDDEN_SIZE = 64  # Above it, the weight exceeds the L1 cache and batched products are faster.


def is_supported(projected: Tensor, weight: Tensor) -> bool:
    """Return whether `run_sequences` accepts `projected` and `weight`."""
    return (
        not torch.is_grad_enabled()
        and weight.shape[1] <= _MAX_HIDDEN_SIZE
        and projected.dtype is weight.dtype is torch.float32
        and launcher.is_supported(weight)
    )


def run_sequences(projected: Tensor, weight: Tensor, batch_sizes: list[int]) -> Tensor:
    """Return the hidden states `[N, D]` of the cell with the recurrent `weight` `[G * D, D]`.

    `projected` `[N, G * D]` holds the packed input projections, with `batch_sizes` rows per step.
    The cell is a GRU if it has three gates, else an LSTM. Its initial state is zero.
    """
    (gates_size, hidden_size), sequence_count = weight.shape, batch_sizes[0]
    offsets = torch.tensor(list(accumulate(batch_sizes, initial=0)))
    hidden = torch.zeros(sequence_count, hidden_size)
    cell = None if gates_size == 3 * hidden_size else torch.zeros_like(hidden)
    state = torch.empty(sequence_count, gates_size), hidden, cell
    outputs = torch.empty(len(projected), hidden_size)
    inputs = projected.contiguous(), weight.t().contiguous(), offsets
    launcher.launch(registry.RUN_SEQUENCES, sequence_count, *inputs, *state, outputs)
    return outputs
