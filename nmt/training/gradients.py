"""Gradient accumulation over the micro-batches of a batch, in one or several processes."""

from contextlib import nullcontext

import torch
from torch import Tensor, nn

from nmt.data.batches import IndexArray
from nmt.errors import NmtError
from nmt.training.distributed.context import DistributedContext, convert_distributed_errors
from nmt.training.task import Task

_SEED_STRIDE = 2_654_435_761  # Knuth's multiplicative hash: torch uses only 32 bits of a seed


class _LossModule(nn.Module):
    """DistributedDataParallel requires the loss to be the output of a module's `forward`."""

    def __init__(self, task: Task, dtype: torch.dtype) -> None:
        super().__init__()
        self.model, self._compute_loss, self._dtype = task.model, task.compute_loss, dtype

    def forward(self, indices: IndexArray, epochs_done: float) -> tuple[Tensor, int]:
        return self._compute_loss(indices, self._dtype, epochs_done)


class GradientComputer:
    """Runs the forward and backward passes of a batch.

    Each micro-batch has a global index across all ranks, which seeds its dropout. Two processes
    therefore compute the same gradients as one process with two micro-batches.
    """

    def __init__(
        self, task: Task, dtype: torch.dtype, context: DistributedContext, micro_batch_count: int
    ) -> None:
        self._loss_module = context.wrap_module(_LossModule(task, dtype))
        self._context, self._micro_batch_count = context, micro_batch_count

    def compute_gradients(
        self, indices: IndexArray, seed: int, epochs_done: float
    ) -> tuple[float, int]:
        """Return the summed loss of the examples `indices` over all ranks, and its term count.

        Each parameter's `grad` becomes the gradient of that sum, divided by the world size.
        `seed` seeds dropout, and `epochs_done` is passed to the task.
        """
        micro_batch_count = self._micro_batch_count
        while True:
            self._loss_module.zero_grad()
            try:
                local_sums = self._accumulate_local(indices, micro_batch_count, seed, epochs_done)
                loss, loss_count = self._context.all_reduce_sum(*local_sums)
                return loss, int(loss_count)
            except torch.OutOfMemoryError:
                # Several ranks cannot retry in sync.
                if self._context.world_size > 1 or micro_batch_count >= len(indices):
                    raise NmtError(
                        "A batch does not fit into the GPU's memory with training.micro_batches="
                        f"{self._micro_batch_count}. Increase training.micro_batches, decrease "
                        "data.max_length or the model's sizes, or set training.device: cpu."
                    ) from None
                micro_batch_count *= 2

    def _accumulate_local(
        self, indices: IndexArray, micro_batch_count: int, seed: int, epochs_done: float
    ) -> tuple[float, int]:
        """Backpropagate this rank's micro-batches, and return their summed loss and term count."""
        rank, world_size = self._context.rank, self._context.world_size
        global_count = micro_batch_count * world_size
        micro_batch_ids = range(rank, min(global_count, len(indices)), world_size)
        no_sync = getattr(self._loss_module, "no_sync", nullcontext)
        losses, total_loss_count = [], 0
        # A rank without examples must still take part in the all-reduce, with zero gradients.
        for micro_batch_id in micro_batch_ids or [0]:
            torch.manual_seed(seed + micro_batch_id * _SEED_STRIDE)
            is_last = not micro_batch_ids or micro_batch_id == micro_batch_ids[-1]
            with convert_distributed_errors(), nullcontext() if is_last else no_sync():
                micro_batch = indices[micro_batch_id::global_count].copy()
                loss, loss_count = self._loss_module(micro_batch, epochs_done)
                (loss if micro_batch_ids else 0 * loss).backward()
            losses.append(loss.detach())  # read after the last micro-batch: reading synchronizes
            total_loss_count += loss_count
        if not micro_batch_ids:
            return 0.0, 0
        return sum(torch.stack(losses).tolist()), total_loss_count
