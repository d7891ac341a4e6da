"""Options and arguments that several commands share, and the choice of the default run."""

import os
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from nmt.commands.common.console import write_stderr
from nmt.errors import NmtError, UsageError

DEFAULT_RUN_HELP = "Default: $NMT_MODEL, or else the most recently trained run under ./runs."

RunOption = Annotated[
    list[Path] | None,  # A list, so that a second -m is an error and does not replace the first.
    Option("--model", "-m", metavar="RUN", help=f"The run directory. {DEFAULT_RUN_HELP}"),
]
EnsembleOption = Annotated[
    list[Path] | None,
    Option(
        "--model",
        "-m",
        metavar="RUN",
        help=f"The run directory; repeat it for an ensemble. {DEFAULT_RUN_HELP}",
    ),
]
SourceFileArgument = Annotated[
    Path | None,
    Argument(
        metavar="SOURCE",
        help="Source sentences or, without TARGET, pairs separated by a tab or ' ||| '. Default: "
        "standard input.",
    ),
]
TargetFileArgument = Annotated[
    Path | None, Argument(metavar="TARGET", help="Target sentences, line-aligned with SOURCE.")
]
LengthPenaltyOption = Annotated[
    float | None,
    Option(
        "--length-penalty",
        min=0,
        max=4,
        help="The length normalization exponent: score = log-probability / length ** exponent.",
    ),
]
BeamSizeOption = Annotated[
    int | None,
    Option(
        "--beam",
        min=1,
        max=100,
        help="The beam size; 1 is greedy search. Default: the recipe's, normally 5.",
    ),
]
PrecisionOption = Annotated[
    Literal["auto", "fp32", "int8"] | None,
    Option(
        "--precision",
        help="The inference precision. fp32 is exact; auto is int8 where it is supported natively.",
    ),
]
DeviceOption = Annotated[
    Literal["auto", "cpu", "cuda", "mps"],
    Option("--device", help="The device. auto is CUDA if available, or else the CPU."),
]
EncodingOption = Annotated[
    str, Option("--encoding", help="The encoding of the input. The output is always UTF-8.")
]


def resolve_run(run_directories: list[Path] | None, task: str | None = None) -> Path:
    """Return the one run in `run_directories`, or else $NMT_MODEL or the latest run of `task`."""
    if run_directories:
        if len(run_directories) > 1:
            raise UsageError(
                f"This command takes one run, but -m was passed {len(run_directories)} times."
            )
        return run_directories[0]
    from nmt.runs.run import find_latest_run

    default_run = os.environ.get("NMT_MODEL") or find_latest_run(Path("runs"), task)
    if not default_run:
        raise NmtError(
            f"There is no trained {f'{task} ' if task else ''}run under ./runs. Train one with "
            "`nmt train RECIPE`, or pass one with -m RUN."
        )
    write_stderr(f"Using {default_run}")
    return Path(default_run)


def resolve_translation_runs(run_directories: list[Path] | None) -> list[Path]:
    """Return `run_directories`, or the default translation run if there are none."""
    return run_directories or [resolve_run(None, "translation")]
