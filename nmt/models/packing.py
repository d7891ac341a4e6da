"""Packed sequences: a time-major layout of a batch, so that no computation is spent on padding."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from nmt.kernels.gradients import KernelFunction
from nmt.kernels.transfer import copy_to_device
from nmt.text.special_tokens import PAD

PaddedTokens = NDArray[np.int64]  # [B, S] or [B, T]: each row ends in EOS, then PAD


class Packing:
    """The layout of torch's `PackedSequence`, for sequences of the given `lengths`.

    Time step t holds token t of each sequence that has one, the longest sequence first.
    """

    def __init__(self, lengths: NDArray[np.int64], device: torch.device) -> None:
        order = np.argsort(-lengths, kind="stable")
        steps, ranks = np.nonzero(np.arange(lengths.max())[:, None] < lengths[order])
        batch_sizes = np.bincount(steps)
        batch_indices, step_offsets = order[ranks], np.cumsum(batch_sizes) - batch_sizes
        self.batch_sizes: list[int] = batch_sizes.tolist()  # the row count of each time step
        self.shape = len(lengths), len(batch_sizes)
        self.lengths = copy_to_device(lengths, device)
        self._padded_indices = copy_to_device(batch_indices * len(batch_sizes) + steps, device)
        reversed_indices = step_offsets[lengths[batch_indices] - 1 - steps] + ranks
        self._reversed_indices = copy_to_device(reversed_indices, device)

    def pack(self, padded: Tensor) -> Tensor:
        """Return the elements `[N]` of `padded` `[B, S]` that are not padding."""
        return padded.reshape(-1)[self._padded_indices]

    def unpack(self, packed: Tensor) -> Tensor:
        """Return `packed` `[N, D]` as a zero-padded tensor `[B, S, D]`."""
        padded = packed.new_zeros(self.shape[0] * self.shape[1], packed.shape[1])
        return padded.index_copy_(0, self._padded_indices, packed).view(*self.shape, -1)

    def reverse_sequences(self, packed: Tensor) -> Tensor:
        """Return `packed` `[N, D]` with each sequence reversed in time."""
        reversed_packed: Tensor = _ReverseFunction.call(packed, self._reversed_indices)
        return reversed_packed


class WindowPacking(Packing):
    """Packs every `window_size` tokens of a text as a separate sequence, and unpacks whole texts.

    The RNN then runs fewer time steps with more rows (Johnson and Zhang 2016, "chopping").
    """

    def __init__(self, lengths: NDArray[np.int64], window_size: int, device: torch.device) -> None:
        max_length = int(lengths.max())
        has_window = np.arange(0, max_length, window_size) < lengths[:, None]
        batch_indices, window_indices = np.nonzero(has_window)
        starts = window_indices * window_size
        super().__init__(np.minimum(lengths[batch_indices] - starts, window_size), device)
        offsets = copy_to_device(batch_indices * max_length + starts, device)
        indices, step_count = self._padded_indices, self.shape[1]
        self._padded_indices = offsets[indices // step_count] + indices % step_count
        self.shape = len(lengths), max_length
        self.lengths = copy_to_device(lengths, device)


def build_packing(tokens: PaddedTokens, device: torch.device) -> tuple[Tensor, Packing]:
    """Return `tokens` on `device`, trimmed to the longest sequence, and their packing."""
    lengths = (tokens != PAD).sum(1)
    return copy_to_device(tokens[:, : lengths.max()], device), Packing(lengths, device)


class _ReverseFunction(KernelFunction):
    """A permutation that is its own inverse, so the backward pass needs no scatter-add."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, indices: Tensor) -> Tensor:
        ctx.save_for_backward(indices)
        return x.index_select(0, indices)

    @staticmethod
    def backward(ctx: Any, *d_outputs: Tensor) -> tuple[Tensor, None]:
        return d_outputs[0].index_select(0, *ctx.saved_tensors), None
