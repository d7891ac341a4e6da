"""The task-independent part of evaluation."""

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from nmt.arguments import check_argument_types
from nmt.errors import NmtError, UsageError
from nmt.inference.loading import get_task_spec, load
from nmt.runs import held_out
from nmt.runs.run import Run
from nmt.training.callbacks import TrainingCallback

Dataset = TypeVar("Dataset")

MOVED_TEST_SET_HINT = (
    "If the test set has moved, repeat the run's `nmt train` command, which records the new path."
)


@dataclass(frozen=True)
class EvaluationResult:
    """The scores on one test set."""

    example_count: int
    metrics: dict[str, float]  # From 0 to 100, except that TER has no upper bound.
    details: Any  # By task: a SystemScores, a CaptionScores or a ConfusionMatrix.


def evaluate_runs(
    runs: Sequence[str | os.PathLike[str]],
    callback: TrainingCallback,
    options: Mapping[str, Any],
    **load_options: Any,
) -> dict[str, EvaluationResult]:
    """Return the results of the ensemble of `runs` on the first one's test sets, by name.

    `options` are keyword arguments of the task's evaluation function; None and False select the
    default. `load_options` are passed to `load`.
    """
    run = Run(runs[0])
    if run.manifest.is_exported:
        raise NmtError(
            f"{run.directory} is an export, and has no test sets. Score the original run."
        )
    evaluate = get_task_spec(*runs).evaluation.load()
    options = {k: value for k, value in options.items() if value is not None and value is not False}
    supported = inspect.getfullargspec(evaluate).kwonlyargs
    if unsupported := [name for name in options if name not in supported]:
        raise UsageError(
            f"{run.directory} is a {run.recipe.task} run. Leave out the options that do not apply "
            f"to it: {', '.join(unsupported)}."
        )
    model = load(*runs, **load_options)
    results: dict[str, EvaluationResult] = check_argument_types(evaluate)(
        model, callback, **options
    )
    return results


def add_held_out_set(
    run: Run, test_sets: Mapping[str, Dataset], convert: Callable[[held_out.HeldOutSet], Dataset]
) -> dict[str, Dataset]:
    """Return `test_sets` and the held-out test set of `run`, if any, as `convert` returns it.

    Raises `NmtError` if the result would be empty.
    """
    result = dict(test_sets)
    if held_out.has_set(run, "test"):
        result["held-out" if result else "test"] = convert(held_out.read_set(run, "test"))
    if not result:
        raise NmtError(
            f"{run.directory} has no test set. Add data.test to its recipe and train again."
        )
    return result
