"""The progress events that a training reports to its caller."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class ValidationResult:
    """The metrics on the validation set, and the texts of one example for display."""

    metrics: dict[str, float]  # higher is better
    sample: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class TrainingStatus:
    """The progress of a training after one step."""

    step: int
    epoch: int  # 1-based
    progress: float  # the used fraction of the budget, from 0 to 1
    loss: float
    throughput: float  # units per second
    unit: str


class TrainingCallback:
    """Receives progress events. Every method does nothing unless a subclass overrides it."""

    def on_message(self, message: str) -> None:
        """Receive an informational or warning `message` for the user."""

    def on_download_progress(self, name: str, completed: int, total: int) -> None:
        """Report that `completed` of the `total` bytes of the file `name` are downloaded."""

    def on_preprocessing_progress(self, stage: str, completed: int, total: int) -> None:
        """Report that `completed` of the `total` items of `stage` are processed."""

    def on_step_end(self, status: TrainingStatus) -> None:
        """Receive the `status` after a training step."""

    def on_validation_end(self, step: int, result: ValidationResult, *, is_best: bool) -> None:
        """Receive the validation `result` at `step`. `is_best` means that its weights are kept."""
