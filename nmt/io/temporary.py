"""Uniquely named temporary files and directories beside a write's destination.

The owner holds an exclusive `flock` on its entry. An unlocked entry therefore belongs to a process
that was killed, and the next write to the same directory removes it. Windows has no `flock`, so
such an entry remains there.
"""

import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

from nmt.process import raise_on_termination

_NAME_PATTERN = re.compile(r"\.nmt-[0-9a-f]{16}\.partial")
_HAS_FLOCK = find_spec("fcntl") is not None


def is_temporary(path: Path) -> bool:
    """Return whether `path` has the name of an entry from `create_temporary`."""
    return bool(_NAME_PATTERN.fullmatch(path.name))


@contextmanager
def create_temporary(
    parent: Path, *, is_directory: bool = False, mode: int = 0o666
) -> Iterator[Path]:
    """Yield a new empty file or directory in `parent`, and remove it unless it was renamed.

    `parent` is created if it is missing. A file gets `mode`, less the umask.
    """
    parent.mkdir(parents=True, exist_ok=True)
    remove_stale_temporaries(parent)
    with raise_on_termination(), ExitStack() as stack:
        while True:
            path = parent / f".nmt-{secrets.token_hex(8)}.partial"
            stack.callback(_remove, path)
            if is_directory:
                path.mkdir()
            else:
                path.touch(mode, exist_ok=False)
            # Until the lock is held, another process may remove the entry as stale.
            with suppress(FileNotFoundError):
                stack.enter_context(lock_path(path))
            if path.exists():
                break
        yield path


@contextmanager
def lock_path(path: Path, *, blocking: bool = True) -> Iterator[bool]:
    """Hold an exclusive advisory lock on the file or directory `path`.

    Yields False if the system has no such locks, or if `blocking` is false and the lock is held.
    """
    if not _HAS_FLOCK:  # Windows, which can neither open a directory nor rename an open file
        yield False
        return
    import fcntl

    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        is_locked = False
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if blocking else fcntl.LOCK_NB))
            is_locked = True
        yield is_locked
    finally:
        os.close(descriptor)


def remove_stale_temporaries(directory: Path) -> None:
    """Remove the temporary entries of `directory` that no running process owns."""
    for path in filter(is_temporary, directory.glob(".nmt-*")):
        with suppress(OSError), lock_path(path, blocking=False) as is_locked:
            if is_locked:
                _remove(path)


def _remove(path: Path) -> None:
    with suppress(OSError):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
