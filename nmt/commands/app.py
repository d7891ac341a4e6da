"""The entry point: registers the commands, and maps exceptions to messages and exit codes."""

import gc
import io
import os
import re
import signal
import sys
from contextlib import suppress
from typing import Annotated, NoReturn

import typer

from nmt import __version__
from nmt.commands import (
    align,
    attention,
    caption,
    classify,
    export,
    info,
    init,
    recipes,
    rescore,
    score,
    serve,
    tokenizer,
    train,
    translate,
)
from nmt.commands.common.console import write_stderr, write_stdout
from nmt.errors import NmtError, UsageError
from nmt.process import Terminated, configure_command_line

app = typer.Typer(
    name="nmt",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("train")(train.run_train)
app.command("translate")(translate.run_translate)
app.command("score")(score.run_score)
app.command("init")(init.run_init)
app.command("recipes")(recipes.run_recipes)
app.command("info")(info.run_info)
app.command("rescore")(rescore.run_rescore)
app.command("attention")(attention.run_attention)
app.command("align")(align.run_align)
app.command("export")(export.run_export)
app.command("caption")(caption.run_caption)
app.command("serve")(serve.run_serve)
app.command("classify")(classify.run_classify)
app.add_typer(tokenizer.app, name="tokenizer")


def _print_version(is_requested: bool) -> None:
    if is_requested:
        write_stdout(f"nmt {__version__}")
        raise typer.Exit


VersionOption = Annotated[
    bool,
    typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version."),
]


@app.callback()
def _parse_global_options(version: VersionOption = False) -> None:
    """Train a translation model on your own parallel text, in minutes, on a CPU.

    \b
    Examples:
      nmt train recipe.yaml
      nmt translate < input.txt
      nmt score
    """


def main() -> NoReturn:
    """Run the command in `sys.argv`, and exit the process with its exit code."""
    configure_command_line()
    _replace_closed_streams()
    for stream, errors in (sys.stdout, "surrogateescape"), (sys.stderr, "backslashreplace"):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=errors, newline="\n")
    # At the default thresholds, garbage collection takes a quarter of torch's import time.
    gc.set_threshold(200_000, 20, 100)
    exit_code = _run_app()
    with suppress(OSError, AttributeError):
        sys.stderr.flush()
    os._exit(exit_code)  # The streams are flushed, and torch's teardown would take 0.2 s.


def _replace_closed_streams() -> None:
    """Replace closed streams, which Python sets to None.

    Otherwise `print` would discard results, and send messages to standard output.
    """
    if sys.stdout is None:  # The descriptor is read-only, so that a write fails with EBADF.
        sys.stdout = os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    if sys.stderr is None:
        sys.stderr = os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")


def _run_app() -> int:
    try:
        try:
            app(prog_name="nmt")
        finally:
            write_stdout("", end="")
    except (SystemExit, BrokenPipeError) as error:
        if isinstance(error, SystemExit) and not isinstance(error.__context__, BrokenPipeError):
            return int(error.code or 0)
        return 141  # 128 + SIGPIPE, as `cat` does after `| head`; Windows has no such signal
    except Terminated as termination:
        signal.signal(termination.signal_number, signal.SIG_DFL)
        signal.raise_signal(termination.signal_number)  # The parent process sees the signal.
        return 128 + termination.signal_number
    except (NmtError, OSError) as error:
        write_stderr(f"Error: {error}")
        return 2 if isinstance(error, UsageError) else 1
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and not re.search(
            "(out of|allocate) memory", str(error)
        ):
            raise
        write_stderr(
            "Error: out of memory. Reduce the model size, training.batch_tokens or --beam."
        )
        return 1
    return 0
