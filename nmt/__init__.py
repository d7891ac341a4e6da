"""Sequence-to-sequence translation that trains in minutes on a CPU.

    run = nmt.train("recipe.yaml")
    lines = nmt.load(run).translate(["A dog runs."])
    nmt.score(lines, ["Ein Hund rennt."]).bleu
    nmt.evaluate(run)["test"].metrics

Each function imports what it needs when it is called, so `import nmt` is instant.
"""

import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nmt.errors import NmtError, UsageError

if TYPE_CHECKING:
    from nmt.inference.captioner import Captioner
    from nmt.inference.classifier import Classifier
    from nmt.inference.evaluation.base import EvaluationResult
    from nmt.inference.translator import Translator
    from nmt.pipeline import TrainingResult
    from nmt.scoring import score
    from nmt.search.sampling import Sampling
    from nmt.training.callbacks import TrainingCallback

__version__ = "0.2.0"
__all__ = ["NmtError", "Sampling", "evaluate", "load", "score", "train"]
MAX_PROCESSES = 256


def train(
    recipe: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    overrides: Mapping[str, object] | Sequence[str] = (),
    callback: "TrainingCallback | None" = None,
    *,
    processes: int = 1,
) -> "TrainingResult":
    """Train or resume `recipe` (a path or a built-in name) in `out`, by default `runs/<name>`.

    `overrides` sets keys by their dotted names: `{"training.max_minutes": 5}`. `callback` receives
    progress events. `processes` is the number of data-parallel processes, this one included.
    The result is path-like, and has the run directory `folder` and the best `validation` metrics.
    """
    start_time = time.monotonic()
    from nmt.arguments import require_type
    from nmt.config.loading import load_recipe
    from nmt.training.distributed.launcher import format_worker_arguments, launch_workers

    require_type("recipe", recipe, str | os.PathLike)
    require_type("out", out, str | os.PathLike | None)
    require_type("overrides", overrides, Mapping | Sequence)
    if isinstance(overrides, str) or not all(isinstance(key, str) for key in overrides):
        raise UsageError("Argument 'overrides' must be {'key': value, ...} or ['key=value', ...].")
    require_type("processes", processes, int)
    if not 1 <= processes <= MAX_PROCESSES:
        raise UsageError(f"Argument 'processes' must be 1 to {MAX_PROCESSES}, not {processes}.")
    callback = _validate_callback(callback)
    name, config = load_recipe(os.fspath(recipe), overrides)
    run_directory = Path(out or Path("runs", name))
    arguments = (
        format_worker_arguments(os.fspath(recipe), run_directory, overrides)
        if processes > 1
        else []
    )
    with launch_workers(processes - 1, arguments) as environment:
        from nmt.isolation import isolate_training  # Workers import torch at the same time.
        from nmt.pipeline import train_run

        with isolate_training():
            return train_run(config, run_directory, callback, start_time, environment)


def evaluate(
    run: str | os.PathLike[str],
    *others: str | os.PathLike[str],
    device: str = "auto",
    precision: str | None = None,
    callback: "TrainingCallback | None" = None,
    **options: Any,
) -> "dict[str, EvaluationResult]":
    """Return the scores of `run`, or of its ensemble with `others`, by test set name.

    `device` and `precision` are as for `load`, and `callback` as for `train`. `options` are those
    of `nmt score`: `beam` for translation and captioning; `raw`, `lang`, `ter`, `lowercase`,
    `tokenize`, `confidence` and `by_length` for translation.
    """
    from nmt.inference.evaluation.base import evaluate_runs

    callback = _validate_callback(callback)
    return evaluate_runs([run, *others], callback, options, device=device, precision=precision)


def load(
    run: str | os.PathLike[str],
    *others: str | os.PathLike[str],
    device: str = "auto",
    precision: str | None = None,
) -> "Translator | Captioner | Classifier":
    """Return the inference object for `run` on `device`. Translation runs in `others` join it
    in an ensemble. `precision="fp32"` disables every approximation.
    """
    from nmt.inference.loading import load

    return load(run, *others, device=device, precision=precision)


def _validate_callback(callback: "TrainingCallback | None") -> "TrainingCallback":
    from nmt.training.callbacks import TrainingCallback

    callback = TrainingCallback() if callback is None else callback
    if missing_methods := [
        name for name in vars(TrainingCallback) if name[0] != "_" and not hasattr(callback, name)
    ]:
        raise UsageError(
            f"Argument 'callback' lacks TrainingCallback's methods: {', '.join(missing_methods)}."
        )
    return callback


def __getattr__(name: str) -> Any:
    if name == "score":
        from nmt.scoring import score

        return score
    if name == "Sampling":
        from nmt.search.sampling import Sampling

        return Sampling
    raise AttributeError(f"module 'nmt' has no attribute {name!r}")
