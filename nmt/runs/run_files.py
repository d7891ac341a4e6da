"""Writes a run's manifest and immutable files, when training starts and whenever it resumes."""

from collections.abc import Callable, Mapping
from typing import Any

from nmt.config.schema import Recipe
from nmt.config.section import ConfigSection
from nmt.io.atomic import write_atomically
from nmt.io.checksums import compute_checksum
from nmt.runs.held_out import HELD_OUT_DIRECTORY
from nmt.runs.locking import has_weights, remove_immutable_files
from nmt.runs.resume_validation import validate_resume
from nmt.runs.run import Manifest, Run

FileContents = dict[str, bytes]  # by file name


class RunAlreadyFinished(Exception):
    """Aborts `build_task` on a finished run: after validating recipe and data, before any write."""


def load_or_build_files(
    run: Run,
    recipe: Recipe,
    fingerprints: Mapping[str, str],
    build_files: Callable[[], FileContents],
) -> FileContents:
    """Return the files derived from the training data, such as tokenizer models.

    A new run calls `build_files`. A resumed one reads them, after validating `recipe` and the
    data's `fingerprints` against `run`.
    """
    if not has_weights(run):
        remove_immutable_files(run)
        return build_files()
    validate_resume(run, recipe, fingerprints)
    files = {
        name: run.read_file(name)
        for name in run.manifest.checksums
        if not name.startswith(f"{HELD_OUT_DIRECTORY}/")
    }
    if run.is_finished:
        raise RunAlreadyFinished
    return files


def write_run_files(
    run: Run,
    recipe: Recipe,
    defaults: Mapping[str, Any],
    fingerprints: Mapping[str, str],
    files: FileContents,
    corpus_stats: ConfigSection,
) -> None:
    """Write `files` to `run`, and a manifest of `recipe`, `fingerprints` and `corpus_stats`.

    `defaults` has values, by dotted key, for the keys that `recipe` may leave unset.
    """
    if run.is_replica:
        return
    recipe_values = recipe.to_flat_dict()
    resolved = {key: value for key, value in defaults.items() if recipe_values[key] is None}
    if has_weights(run):  # a resumed run keeps its stored defaults, even if the current ones differ
        stored_values = run.recipe.to_flat_dict()
        resolved |= {key: stored_values[key] for key in resolved if stored_values[key] is not None}
    run.write_manifest(
        Manifest(  # the constructor takes the keys of run.yaml
            recipe=recipe.replace_values(resolved),
            chosen=list(resolved),
            fingerprints=dict(fingerprints),
            checksums={name: compute_checksum(content) for name, content in files.items()},
            corpus=corpus_stats.model_dump(mode="json", by_alias=True),
        )
    )
    for name, content in files.items():
        write_atomically(run.get_path(name), content)
