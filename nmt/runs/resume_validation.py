"""Validates that a recipe and its data are compatible with the run that they would resume."""

from collections.abc import Mapping
from typing import Any

from nmt.config.schema import Recipe
from nmt.errors import RunConflictError
from nmt.runs.locking import has_checkpoint
from nmt.runs.run import RESUME_DIRECTORY, Run

# The recipe key of each limit, with the corresponding key of `Run.read_progress`.
BUDGET_KEYS = {
    "training.max_steps": "step",
    "training.max_epochs": "epoch",
    "training.max_minutes": "minutes",
}
# These keys may change on resume. The data and files that they name are compared by fingerprint.
_MUTABLE_KEY_PREFIXES = (
    "data.",
    "decoding.",
    "tokenizer.model",
    "tokenizer.source_model",
    "tokenizer.target_model",
    "model.backbone",
    "model.word_vectors",
    "training.init_from",
    "training.device",
    "training.precision",
    "training.threads",
    "training.save_every",
    "training.micro_batches",
    "training.tensorboard",
)


def validate_resume(run: Run, recipe: Recipe, fingerprints: Mapping[str, str]) -> None:
    """Raise `RunConflictError` unless `recipe` and its data's `fingerprints` may resume `run`."""
    manifest, directory = run.manifest, run.directory
    if manifest.recipe.task != recipe.task:
        raise RunConflictError(directory, f"{directory} contains a {manifest.recipe.task} run.")
    old_values = manifest.recipe.to_flat_dict()
    changes = [
        f"{key}: {_format_value(old_values[key], is_default=key in manifest.defaulted_keys)} -> "
        f"{_format_value(value, is_default=False)}"
        for key, value in recipe.to_flat_dict().items()
        if not _is_change_allowed(run, key, old_values[key], value)
    ]
    changes += [
        f"{key}: its content differs from the run's fingerprint"
        for key in sorted({*fingerprints, *manifest.fingerprints})
        if fingerprints.get(key) != manifest.fingerprints.get(key)
    ]
    if changes and not has_checkpoint(run):
        changes.append(f"and without its {RESUME_DIRECTORY} directory it cannot be trained further")
    if changes:
        details = "".join(f"\n  {change}" for change in changes)
        raise RunConflictError(
            directory,
            f"{directory} contains weights trained with a different recipe or data:{details}",
        )


def _is_change_allowed(run: Run, key: str, old_value: Any, new_value: Any) -> bool:
    if key.startswith(_MUTABLE_KEY_PREFIXES) or new_value == old_value:
        return True
    if new_value is None and key in run.manifest.defaulted_keys:
        return True
    if key not in BUDGET_KEYS or not has_checkpoint(run):
        return False
    # A limit may be removed or increased. A new one must exceed the progress so far.
    if new_value is None:
        return True
    return bool(new_value > (old_value or run.read_progress()[BUDGET_KEYS[key]]))


def _format_value(value: Any, *, is_default: bool) -> str:
    return "not set" if value is None else f"{value} (chosen by nmt)" if is_default else str(value)
