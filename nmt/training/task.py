"""The interfaces that a task implements for the trainer."""

from collections.abc import Sequence
from typing import Protocol

import torch
from torch import Tensor, nn

from nmt.data.batches import IndexArray
from nmt.runs.weights import Weights
from nmt.training.callbacks import ValidationResult


class Task(Protocol):
    """A model with its training batches, loss and validation."""

    unit: str  # the plural name of the loss terms, such as "tokens"

    @property
    def model(self) -> nn.Module: ...

    def get_batches(self, epoch: int) -> Sequence[IndexArray]:
        """Return the example indices of each batch of `epoch`, deterministically."""

    def compute_loss(
        self, indices: IndexArray, dtype: torch.dtype, epochs_done: float
    ) -> tuple[Tensor, int]:
        """Return the summed loss of the examples `indices` in `dtype`, and its term count.

        `epochs_done` is the fractional epoch, for schedules such as the dropout ramp.
        """

    def validate(self, weights: Weights) -> ValidationResult:
        """Return the metrics of `weights` on the validation set."""


class TaskBuilderProtocol(Protocol):
    """Holds a recipe's data after it has been read and validated."""

    def build_task(self, device: torch.device) -> Task:
        """Write the run's immutable files, and return the task with its model on `device`.

        The caller must hold the run's lock.
        """
