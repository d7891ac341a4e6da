"""The trainer's counters, and the budget progress and validation times that follow from them."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from nmt.config.schema import TrainingConfig

Budget = list[float | None]  # max_steps, max_epochs, max_minutes
_VALIDATIONS_PER_BUDGET = 8
_MIN_VALIDATION_INTERVAL = 100  # in steps; a shorter one triggers early stopping prematurely

# The key of each `TrainerState` field in a checkpoint. The keys are part of the run format.
_METADATA_KEYS = {
    "step": "step",
    "update_count": "updates",
    "epoch": "epoch",
    "batch_index": "batch",
    "epochs_done": "epochs_done",
    "progress": "progress",
    "token_count": "tokens",
    "elapsed_seconds": "seconds",
    "finalization_seconds": "closing_seconds",
    "train_seconds": "train_seconds",
    "loss_sum": "loss_sum",
    "loss_count": "loss_count",
    "log_byte_count": "log_bytes",
    "last_validation_step": "validated_step",
    "last_validation_progress": "validated_progress",
    "best_step": "best_step",
    "best_metrics": "best_metrics",
    "validations_without_improvement": "setbacks",
    "finished_budget": "ended_under",
}


@dataclass
class TrainerState:
    """Everything except tensors that is needed to resume a training."""

    step: int = 0
    update_count: int = 0  # steps that were not skipped
    epoch: int = 0
    batch_index: int = 0  # of the next batch in this epoch
    epochs_done: float = 0.0
    progress: float = 0.0  # the used fraction of the budget
    token_count: int = 0
    elapsed_seconds: float = 0.0  # wall-clock time, summed over resumed commands
    finalization_seconds: float = 5.0  # the estimate for the final validation and checkpoint
    train_seconds: float = 0.0  # in training steps only
    loss_sum: float = 0.0  # since the last "train" record of the metrics log
    loss_count: int = 0
    log_byte_count: int = 0  # the size of the metrics log
    last_validation_step: int = 0
    last_validation_progress: float = 0.0
    best_step: int = 0
    best_metrics: dict[str, float] = field(default_factory=dict)
    validations_without_improvement: int = 0
    finished_budget: Budget | None = None  # the budget with which training finished, if it has

    def to_metadata(self) -> dict[str, Any]:
        """Return the fields by their checkpoint keys."""
        return {_METADATA_KEYS[name]: value for name, value in asdict(self).items()}

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, Any]) -> Self:
        """Return the state that a checkpoint's `metadata` stores."""
        field_names = {key: name for name, key in _METADATA_KEYS.items()}
        return cls(**{field_names[key]: value for key, value in metadata.items()})


def get_budget(config: TrainingConfig) -> Budget:
    """Return the step, epoch and time limits of `config`."""
    return [config.max_steps, config.max_epochs, config.max_minutes]


def compute_progress(config: TrainingConfig, state: TrainerState) -> float:
    """Return the largest fraction that `state` has used of any limit in `config`, at most 1."""
    fractions = [0.0]
    if config.max_steps:
        fractions.append(state.step / config.max_steps)
    if config.max_epochs:
        fractions.append(state.epochs_done / config.max_epochs)
    if config.max_minutes:
        available_seconds = max(60 * config.max_minutes - state.finalization_seconds, 1e-9)
        fractions.append(state.elapsed_seconds / available_seconds)
    return min(1.0, max(fractions))


def is_validation_due(config: TrainingConfig, state: TrainerState) -> bool:
    """Return whether `config` schedules a validation after the last step of `state`."""
    if state.progress >= 1:
        return True
    interval_index = int(_VALIDATIONS_PER_BUDGET * state.progress)
    if config.max_minutes and interval_index and not state.last_validation_step:
        return True  # to measure `finalization_seconds`
    if config.validate_every:
        return state.step % config.validate_every == 0
    return (
        interval_index > int(_VALIDATIONS_PER_BUDGET * state.last_validation_progress)
        and state.step - state.last_validation_step >= _MIN_VALIDATION_INTERVAL
    )
