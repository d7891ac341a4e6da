"""Atomic writes: the destination is either unchanged or complete.

That holds with concurrent writers, after any signal and on a full disk.
"""

import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from nmt.errors import NmtError
from nmt.io.temporary import create_temporary, is_temporary, lock_path


@contextmanager
def report_write_errors(path: Path) -> Iterator[None]:
    """Convert an `OSError` in the block to an `NmtError` that names `path`."""
    try:
        yield
    except OSError as error:
        raise NmtError(
            f"Cannot write {path}: {error.strerror or error}. Previously saved files are intact; "
            "fix the cause and run the same command again."
        ) from error


@contextmanager
def open_atomically(
    path: Path, *, overwrite: bool = True, backup_path: Path | None = None, mode: int | None = None
) -> Iterator[BinaryIO]:
    """Yield a binary file that becomes `path` if the block raises no exception.

    With `overwrite`, a symbolic link is followed, and an existing file is first renamed to
    `backup_path`, if given. Without it, an existing `path` is an `NmtError`. The permissions are
    `mode`; by default, those of the replaced file or else of any new file.
    """
    with report_write_errors(path):
        destination = Path(os.path.realpath(path)) if overwrite else path
        if mode is None and destination.is_file():
            mode = stat.S_IMODE(destination.stat().st_mode)
        initial_mode = 0o666 if mode is None else 0o600
        with create_temporary(destination.parent, mode=initial_mode) as temporary:
            with temporary.open("wb") as file:
                if mode is not None:
                    with suppress(PermissionError):  # FAT and some network shares have no modes
                        temporary.chmod(mode)
                yield file
                file.flush()
                os.fsync(file.fileno())
            if not overwrite:
                _rename_exclusively(temporary, destination)
                return
            if backup_path and destination.exists():
                destination.replace(backup_path)
            temporary.replace(destination)


def write_atomically(
    path: Path,
    content: bytes,
    *,
    overwrite: bool = True,
    backup_path: Path | None = None,
    mode: int | None = None,
) -> None:
    """Write `content` to `path`. The options are those of `open_atomically`."""
    with open_atomically(path, overwrite=overwrite, backup_path=backup_path, mode=mode) as file:
        file.write(content)


def require_empty_directory(directory: Path) -> None:
    """Raise `NmtError` unless `directory` is missing or holds only temporary entries."""
    if directory.exists() and not (
        directory.is_dir() and all(map(is_temporary, directory.iterdir()))
    ):
        raise NmtError(f"{directory} already exists. Specify a new or empty directory.")


def write_directory(directory: Path, files: Mapping[str, bytes], marker_name: str = "") -> None:
    """Fill the new or empty `directory` with `files`, a mapping from relative path to content.

    A new directory appears in one rename. An existing one may be a mount point or a working
    directory, so its entries are moved in one by one, and `marker_name` last.
    """
    with report_write_errors(directory):
        destination = Path(os.path.realpath(directory))
        parent = destination if destination.is_dir() else destination.parent
        with create_temporary(parent, is_directory=True) as staging:
            for name, content in files.items():
                (staging / name).parent.mkdir(parents=True, exist_ok=True)
                with (staging / name).open("xb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
            with lock_path(parent):
                require_empty_directory(directory)
                if parent == destination:
                    _move_entries(staging, destination, marker_name)
                else:
                    staging.rename(destination)


def _move_entries(source: Path, destination: Path, last_name: str) -> None:
    with ExitStack() as rollback:
        for path in sorted(source.iterdir(), key=lambda path: path.name == last_name):
            rollback.callback(path.rename(destination / path.name).rename, path)
        rollback.pop_all()


def _rename_exclusively(source: Path, destination: Path) -> None:
    with lock_path(destination.parent):
        if os.path.lexists(destination):
            raise NmtError(f"{destination} already exists. Remove it, or specify another path.")
        source.rename(destination)
