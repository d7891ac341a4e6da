"""Detects a finished run, so that training it again writes nothing."""

from typing import NamedTuple

from nmt.config.schema import Recipe
from nmt.errors import NmtError
from nmt.runs import tensors
from nmt.runs.locking import has_checkpoint
from nmt.runs.resume_validation import BUDGET_KEYS
from nmt.runs.run import MANIFEST_FILE, RESUME_DIRECTORY, WEIGHTS_FILE, Run

_CONTENT_ADDRESSED_KEYS = "data.train", "data.valid"  # compared by fingerprint instead


class FinalState(NamedTuple):
    """The outcome of a finished training."""

    step: int
    best_step: int
    best_metrics: dict[str, float]


def read_final_state(run: Run, recipe: Recipe) -> FinalState | None:
    """Return the final state of `run`, if training it with `recipe` would change nothing.

    The result is None if there are steps to run, weights to restore or recipe changes to store.
    """
    if not (run.get_path(MANIFEST_FILE).is_file() and run.get_path(WEIGHTS_FILE).is_file()):
        return None
    if run.manifest.is_exported or _has_changes_to_store(run, recipe):
        return None
    try:
        metadata = tensors.load(run.get_path(WEIGHTS_FILE))[1]
        best_step, best_metrics = metadata["step"], metadata["validation"]
        if not has_checkpoint(run):
            return FinalState(best_step, best_step, best_metrics)
        checkpoint = tensors.load(run.get_path(f"{RESUME_DIRECTORY}/last.safetensors"))[1]
    except (NmtError, OSError):
        return None
    budget = [run.recipe.to_flat_dict()[key] for key in BUDGET_KEYS]
    # "ended_under" is the checkpoint key of `TrainerState.finished_budget`.
    is_finished = checkpoint["ended_under"] == budget and checkpoint["best_step"] == best_step
    return FinalState(checkpoint["step"], best_step, best_metrics) if is_finished else None


def _has_changes_to_store(run: Run, recipe: Recipe) -> bool:
    """Return whether `recipe` changes the budget, or a key that inference or scoring reads."""
    stored_values = run.recipe.to_flat_dict()
    return any(
        value != stored_values.get(key)
        and not (value is None and key in run.manifest.defaulted_keys)
        for key, value in recipe.to_flat_dict().items()
        if key.startswith(("data.", "decoding.", *BUDGET_KEYS))
        and key not in _CONTENT_ADDRESSED_KEYS
    )
