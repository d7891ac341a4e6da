"""`nmt train`: train a run from a recipe, or resume it."""

import shlex
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

import nmt
from nmt.commands.common.console import write_stderr
from nmt.errors import NmtError, RunConflictError, TrainingInterrupted

if TYPE_CHECKING:
    from nmt.pipeline import TrainingResult


def _list_recipe_names() -> list[str]:
    from nmt.config.builtin_recipes import find_builtin_recipes

    return [*find_builtin_recipes(), *map(str, Path().glob("*.y*ml"))]


RecipeArgument = Annotated[
    str,
    Argument(
        metavar="RECIPE",
        help="A YAML file, or a name from `nmt recipes`.",
        autocompletion=_list_recipe_names,
    ),
]
OutputOption = Annotated[
    Path | None,
    Option("--out", metavar="RUN", help="The run directory. Default: runs/<recipe name>."),
]
OverridesOption = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Override a recipe key.")
]
ProcessCountOption = Annotated[
    int,
    Option(
        "--processes",
        min=1,
        max=nmt.MAX_PROCESSES,
        help="The number of data-parallel processes or GPUs, which split each batch.",
    ),
]


def run_train(
    recipe: RecipeArgument,
    output_directory: OutputOption = None,
    overrides: OverridesOption = None,
    process_count: ProcessCountOption = 1,
) -> None:
    """Train a tokenizer and a model. Ctrl-C saves a checkpoint, and the same command resumes.

    \b
    Examples:
      nmt train recipe.yaml
      nmt train multi30k-en-de --set training.max_minutes=3
      nmt train recipe.yaml --out runs/lstm --set model.cell=lstm
    """
    from nmt.commands.common.progress import open_progress_display

    set_arguments = [part for override in overrides or () for part in ("--set", override)]
    try:
        with open_progress_display() as callback:
            result = nmt.train(
                recipe, output_directory, overrides or (), callback, processes=process_count
            )
    except TrainingInterrupted as interrupt:
        write_stderr("Saved. The same command resumes.")
        raise Exit(128 + interrupt.signal_number) from None
    except RunConflictError as error:
        new_directory = _find_unused_directory(error.directory)
        command = ["nmt", "train", recipe, "--out", str(new_directory), *set_arguments]
        raise NmtError(f"{error}\nTo train into a new directory: {shlex.join(command)}") from None
    if result.is_main_process:
        _print_result(result)


def _print_result(result: "TrainingResult") -> None:
    from nmt.commands.common.progress import format_metrics
    from nmt.config.task_registry import TASKS
    from nmt.runs.run import Run

    metrics = format_metrics(result.validation)
    best_weights = f"the weights of step {result.best_step:,} of {result.step_count:,} ({metrics})"
    if result.was_finished:
        write_stderr(f"{result.folder} is already finished, with {best_weights}.")
        write_stderr(
            "To continue, increase training.max_steps, training.max_epochs or training.max_minutes."
        )
    else:
        write_stderr(f"Finished: {result.folder} has {best_weights}.")
        spec = TASKS[Run(result).recipe.task]
        run_argument = shlex.quote(str(result.folder))
        write_stderr(f"Next: nmt {spec.command} -m {run_argument} {spec.example_input}")


def _find_unused_directory(existing_directory: Path) -> Path:
    base = existing_directory if existing_directory.name else Path("runs", "run")
    candidates = (base.with_name(f"{base.name}-{number}") for number in count(2))
    return next(candidate for candidate in candidates if not candidate.exists())
