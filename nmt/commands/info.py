"""`nmt info`: a summary of a run and its training."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from nmt.commands.common.console import escape_control_characters, write_stdout
from nmt.commands.common.options import RunOption, resolve_run

RunArgument = Annotated[Path | None, Argument(metavar="RUN", help="The run directory, as with -m.")]
JsonOption = Annotated[bool, Option("--json", help="Print JSON, including the resolved recipe.")]


def run_info(
    run_directory: RunArgument = None,
    run_directories: RunOption = None,
    as_json: JsonOption = False,
) -> None:
    """Describe a run: its languages, model, data, training and best scores.

    \b
    Examples:
      nmt info
      nmt info runs/recipe --json
    """
    from nmt.runs.run import Run
    from nmt.runs.summary import summarize_run

    summary = summarize_run(Run(resolve_run([run_directory] if run_directory else run_directories)))
    if as_json:
        write_stdout(json.dumps(summary, indent=2))
        return
    for label, text in _build_table_rows(summary).items():
        write_stdout(f"{label:<12}{escape_control_characters(text)}")


def _build_table_rows(summary: dict[str, Any]) -> dict[str, str]:
    from nmt.commands.common.progress import format_metrics
    from nmt.config.task_registry import TASKS

    recipe, tokenizer = summary["recipe"], summary["recipe"]["tokenizer"]
    summarize_task = TASKS[recipe["task"]].summary.load()
    sharing = {True: ", joint", False: ", one for each side", None: ""}[tokenizer.get("joint")]
    rows = {
        "Run": f"{summary['run']} (format {summary['format']})",
        **summarize_task(recipe, summary["corpus"]),
        "Tokenizer": f"{tokenizer['type']}, {summary['pieces']:,} pieces{sharing}",
        "Trained": f"{summary['steps']:,} steps, {summary['epochs']:.1f} epochs, "
        f"{summary['minutes']:.1f} minutes",
        "Weights": "none yet",
    }
    if summary["exported"]:
        del rows["Trained"]
    if weights := summary["weights"]:
        rows["Weights"] = f"{weights['parameters']:,} parameters, from step {weights['step']:,}"
        rows["Validation"] = format_metrics(weights["validation"]) or "none yet"
    return rows
