"""The destination of a result: standard output, or a file that is replaced atomically."""

import os
import stat
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO, TextIO

from nmt.commands.common.console import write_stdout
from nmt.errors import UsageError
from nmt.io.atomic import open_atomically, report_write_errors

WriteFunction = Callable[[bytes], object]


@contextmanager
def open_output(path: Path | None, inputs: Sequence[Path | None]) -> Iterator[WriteFunction]:
    """Yield a function that writes to `path`, which must not be one of `inputs`.

    None and `-` are the standard streams, in `path` and in `inputs`.
    """
    if path is None or str(path) == "-":
        check_redirection(inputs)
        yield _write_bytes_to_stdout
    elif path.exists() and not path.is_file():  # A pipe or a device must not be replaced.
        with report_write_errors(path), path.open("wb") as file:
            yield partial(_write_and_flush, file)
    elif any(_is_input(path, other) for other in inputs):
        raise UsageError(f"{path} is also an input, and would be lost. Write to another file.")
    elif _is_stdout(path):
        yield _write_bytes_to_stdout
    else:
        with open_atomically(path) as file:
            yield file.write


def check_redirection(inputs: Sequence[Path | None]) -> None:
    """Raise `UsageError` if standard output is redirected to one of `inputs`."""
    stdout_status = _get_file_status(None, sys.stdout)
    for path in inputs:
        if stdout_status and _is_same_file(stdout_status, _get_file_status(path, sys.stdin)):
            name = "the input file" if path is None or str(path) == "-" else path
            if stdout_status.st_size:
                raise UsageError(f"Standard output is redirected to {name}, which is an input.")
            raise UsageError(
                f"Standard output is redirected to {name}, so the shell emptied it before nmt "
                "started. Restore it from version control or a backup, and use -o instead of >."
            )


def is_replaced_file(path: Path) -> bool:
    """Return whether `open_output` would replace an existing file at `path`."""
    return str(path) != "-" and path.is_file() and not _is_stdout(path)


def _write_bytes_to_stdout(content: bytes) -> None:
    write_stdout(content.decode(errors="surrogateescape"), end="")


def _write_and_flush(file: BinaryIO, content: bytes) -> None:
    file.write(content)
    file.flush()


def _is_input(path: Path, input_path: Path | None) -> bool:
    return _is_same_file(_get_file_status(path, sys.stdin), _get_file_status(input_path, sys.stdin))


def _is_stdout(path: Path) -> bool:
    """Return whether `path` is the file that standard output is redirected to (/dev/stdout)."""
    return _is_same_file(_get_file_status(path, sys.stdout), _get_file_status(None, sys.stdout))


def _is_same_file(first: os.stat_result | None, second: os.stat_result | None) -> bool:
    return bool(
        first and second and stat.S_ISREG(first.st_mode) and os.path.samestat(first, second)
    )


def _get_file_status(path: Path | None, stream: TextIO) -> os.stat_result | None:
    with suppress(OSError, ValueError, AttributeError):  # a missing file, or a closed stream
        return os.fstat(stream.fileno()) if path is None or str(path) == "-" else path.stat()
    return None
