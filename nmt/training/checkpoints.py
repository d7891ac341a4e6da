"""Saves and restores checkpoints. The last two are kept, in case one file is damaged."""

from collections.abc import Callable, Mapping
from typing import Any

from numpy.typing import NDArray
from torch import Tensor

from nmt.errors import NmtError
from nmt.io.atomic import write_atomically
from nmt.runs import tensors
from nmt.runs.run import RESUME_DIRECTORY, WEIGHTS_FILE, Run
from nmt.runs.weights import Weights, to_arrays, to_tensors
from nmt.training.state import TrainerState, get_budget

TensorGroups = Mapping[str, Weights]

# The prefix of each group's tensor names in a checkpoint. These are part of the run format.
_GROUP_PREFIXES = {
    "weights": "weights",
    "exp_avg": "momenta",
    "exp_avg_sq": "squares",
    "ema": "average",
    "best": "best",
}


class CheckpointManager:
    """Reads and writes the checkpoints and the best weights of one run."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._last_path = run.get_path(f"{RESUME_DIRECTORY}/last.safetensors")
        self._previous_path = run.get_path(f"{RESUME_DIRECTORY}/previous.safetensors")
        self._is_last_valid = True

    def save(self, groups: TensorGroups, state: TrainerState) -> None:
        """Write `groups` and `state`, and keep the last valid checkpoint as the backup."""
        content = tensors.serialize(to_arrays(_flatten_groups(groups)), state.to_metadata())
        backup_path = self._previous_path if self._is_last_valid else None
        write_atomically(self._last_path, content, backup_path=backup_path)
        self._is_last_valid = True

    def restore(self, groups: TensorGroups, on_warning: Callable[[str], None]) -> TrainerState:
        """Copy the last valid checkpoint into `groups`, and return its state.

        A run without weights starts at step 0, and one whose checkpoints were deleted counts as
        finished. `on_warning` receives a message if a checkpoint is damaged.
        """
        errors = []
        for path in self._last_path, self._previous_path:
            if not path.exists():
                continue
            try:
                arrays, metadata = tensors.load(path)
            except tensors.DamagedFileError as error:
                errors.append(f"{error}.")
                self._is_last_valid = False
                continue
            _copy_arrays(arrays, _flatten_groups(groups))
            if errors:
                on_warning(f"{errors[0]} Falling back to step {metadata['step']}, from {path}.")
            return TrainerState.from_metadata(metadata)
        if self._run.get_path(WEIGHTS_FILE).exists():
            if errors:
                raise NmtError(
                    f"{' '.join(errors)} Without a valid checkpoint, {self._run.directory} cannot "
                    f"be trained further; its {WEIGHTS_FILE} is kept. Train into another directory "
                    "with --out."
                )
            step = tensors.load(self._run.get_path(WEIGHTS_FILE))[1]["step"]
            return TrainerState(step=step, finished_budget=get_budget(self._run.recipe.training))
        if errors:
            on_warning(f"{' '.join(errors)} Restarting from step 0.")
        return TrainerState()

    def save_best_weights(self, weights: Weights, state: TrainerState) -> None:
        """Write `weights` for inference, with the best step and metrics of `state`."""
        metadata = {"step": state.best_step, "validation": state.best_metrics}
        content = tensors.serialize(to_arrays(weights), metadata)
        write_atomically(self._run.get_path(WEIGHTS_FILE), content)

    def reconcile_best_weights(self, best_weights: Weights, state: TrainerState) -> None:
        """Overwrite the older of the weights file and the restored `best_weights` and `state`."""
        try:
            arrays, metadata = tensors.load(self._run.get_path(WEIGHTS_FILE))
        except (FileNotFoundError, tensors.DamagedFileError):
            arrays, metadata = {}, {"step": 0}
        if metadata["step"] < state.best_step:
            self.save_best_weights(best_weights, state)
        elif metadata["step"] > state.best_step:
            _copy_arrays(arrays, best_weights)
            state.best_step, state.best_metrics = metadata["step"], metadata["validation"]


def _copy_arrays(arrays: Mapping[str, NDArray[Any]], targets: Weights) -> None:
    for name, tensor in to_tensors(arrays).items():
        targets[name].data.copy_(tensor)


def _flatten_groups(groups: TensorGroups) -> dict[str, Tensor]:
    return {
        f"{_GROUP_PREFIXES[group_name]}/{name}": tensor
        for group_name, group in groups.items()
        for name, tensor in group.items()
    }
