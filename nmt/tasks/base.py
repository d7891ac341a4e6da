"""The base classes of a task's builder and of its training logic."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from nmt.config.schema import Recipe, TrainingConfig
from nmt.config.section import ConfigSection
from nmt.data.batches import IndexArray, build_training_batches
from nmt.models.layers import initialize_weights, prepare_model, set_dropout
from nmt.runs import held_out
from nmt.runs.locking import has_weights
from nmt.runs.run import Run
from nmt.runs.run_files import FileContents, write_run_files
from nmt.runs.weights import Weights, assign_weights
from nmt.training.callbacks import TrainingCallback, ValidationResult
from nmt.training.task import Task

RecipeType = TypeVar("RecipeType", bound=Recipe)
ModelType = TypeVar("ModelType", bound=nn.Module)


class TaskBuilder(ABC, Generic[RecipeType]):
    """Reads and validates a recipe's data in its constructor, which must not write to the run."""

    def __init__(self, run: Run, recipe: RecipeType, callback: TrainingCallback) -> None:
        self._run, self._recipe, self._callback = run, recipe, callback
        # A resumed run keeps its split, even if the recipe has since gained a test set.
        # For a new run, None means that the recipe determines the split.
        self._hold_out_test = held_out.has_set(run, "test") if has_weights(run) else None

    @abstractmethod
    def build_task(self, device: torch.device) -> Task:
        """Write the run's immutable files, and return the task with its model on `device`.

        The caller must hold the run's lock.
        """

    def _write_run(
        self,
        defaults: Mapping[str, Any],
        fingerprints: Mapping[str, str],
        files: FileContents,
        held_out_sets: Mapping[str, Iterable[held_out.Example]],
        corpus_stats: ConfigSection,
    ) -> None:
        files = files | held_out.serialize_sets(held_out_sets)
        write_run_files(self._run, self._recipe, defaults, fingerprints, files, corpus_stats)


class BaseTask(ABC, Generic[ModelType]):
    """Implements the trainer's `Task`, except for the loss and the validation metrics."""

    unit: str

    def __init__(
        self,
        build_model: Callable[[], ModelType],
        config: TrainingConfig,
        token_counts: NDArray[np.int64],
        device: torch.device,
    ) -> None:
        """`token_counts` has each example's size, as counted towards `config.batch_tokens`."""
        self._base_config, self._token_counts = config, token_counts
        torch.manual_seed(config.seed)
        self.model = build_model()
        self._initialize_model()
        self.model.to(device)
        self._validation_model = build_model().to(device)

    def get_batches(self, epoch: int) -> Sequence[IndexArray]:
        """Return the example indices of each batch of `epoch`, deterministically."""
        assert self._base_config.batch_tokens
        rng = np.random.default_rng([self._base_config.seed, epoch])
        indices = self._sample_epoch(epoch)
        token_counts = self._token_counts[indices]
        batches = build_training_batches(token_counts, self._base_config.batch_tokens, rng)
        return [indices[batch] for batch in batches]

    @abstractmethod
    def compute_loss(
        self, indices: IndexArray, dtype: torch.dtype, epochs_done: float
    ) -> tuple[Tensor, int]:
        """Return the summed loss of the examples at `indices`, and its number of units.

        `dtype` is the compute precision, and `epochs_done` determines the dropout scale.
        """

    def validate(self, weights: Weights) -> ValidationResult:
        """Return the validation metrics of `weights`. The training model is not modified."""
        assign_weights(self._validation_model, weights)
        return self._validate_model(self._validation_model)

    @abstractmethod
    def _validate_model(self, model: ModelType) -> ValidationResult: ...

    def _initialize_model(self) -> None:
        initialize_weights(self.model)

    def _sample_epoch(self, epoch: int) -> IndexArray:
        return np.arange(len(self._token_counts))

    def _prepare_step(
        self, dtype: torch.dtype, epochs_done: float, dropout: float, word_dropout: float
    ) -> None:
        scale = self._base_config.compute_dropout_scale(epochs_done)
        set_dropout(self.model, scale * dropout, scale * word_dropout)
        prepare_model(self.model, dtype)
