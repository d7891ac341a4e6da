"""The on-disk cache of compiled CPU kernels.

Entries are executed, so only a directory and files that this user owns and that no other user
can write are used. Windows has no such mode bits; there, both the cache directory and the
temporary directory are in the user's private profile.
"""

import hashlib
import os
import platform
import stat
import sys
import tempfile
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

import platformdirs

from nmt.errors import NmtError
from nmt.io.atomic import write_atomically

_DIGEST_SIZE = hashlib.sha256().digest_size
_OPEN_FLAGS = os.O_RDONLY | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)


def compute_source_digest() -> str:
    """Return a digest of all of `nmt.kernels`, which covers every module that a kernel imports."""
    package = Path(__file__).parents[1]
    sources = [(p.relative_to(package), p.read_bytes()) for p in sorted(package.rglob("*.py"))]
    return hashlib.sha256(repr(sources).encode()).hexdigest()


_IMPORTED_SOURCE_DIGEST = compute_source_digest()


def make_entry_name(kernel_name: str, specialization: object) -> str:
    """Return the cache entry's name for `kernel_name`.

    The `repr` of `specialization` must identify the argument types and the target machine.
    """
    key = repr((specialization, _IMPORTED_SOURCE_DIGEST, _describe_toolchain()))
    return f"{kernel_name}-{hashlib.sha256(key.encode()).hexdigest()[:24]}"


def read_entry(name: str) -> bytes | None:
    """Return the object code stored as `name`, or None if it is missing, damaged or untrusted."""
    if directory := find_cache_directory():
        with suppress(OSError), os.fdopen(os.open(directory / name, _OPEN_FLAGS), "rb") as file:
            if _is_private(os.fstat(file.fileno())):
                digest, code = file.read(_DIGEST_SIZE), file.read()
                if digest == _compute_entry_digest(name, code):
                    return code
    return None


def write_entry(name: str, code: bytes) -> None:
    """Store the object code `code` as `name`. A failure only costs another compilation."""
    # If a source file changed after import, `code` may mix the old and the new version.
    if compute_source_digest() == _IMPORTED_SOURCE_DIGEST and (directory := find_cache_directory()):
        with suppress(OSError, NmtError):
            (directory / name).unlink(missing_ok=True)  # a symbolic link must not be followed
            write_atomically(directory / name, _compute_entry_digest(name, code) + code, mode=0o600)


def find_cache_directory() -> Path | None:
    """Return the first private, writable directory: in the user's cache, else a temporary one."""
    user_cache = os.environ.get("NMT_CACHE") or platformdirs.user_cache_dir("nmt")
    if _make_private_directory(directory := Path(user_cache, "kernels")):
        return directory
    with suppress(OSError):  # there is no writable temporary directory
        directory = Path(tempfile.gettempdir(), f"nmt-kernels-{_get_user_id()}")
        if _make_private_directory(directory):
            return directory
    return None


def _make_private_directory(directory: Path) -> bool:
    try:
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        is_owned = directory.lstat().st_uid == _get_user_id()  # the link, if it is one
        return is_owned and _is_private(directory.stat()) and os.access(directory, os.W_OK)
    except OSError:
        return False


def _is_private(status: os.stat_result) -> bool:
    is_shared = sys.platform != "win32" and status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    return status.st_uid == _get_user_id() and not is_shared


def _get_user_id() -> int:
    """On Windows, `st_uid` is 0 for every file."""
    return os.geteuid() if hasattr(os, "geteuid") else 0


def _compute_entry_digest(name: str, code: bytes) -> bytes:
    return hashlib.sha256(name.encode() + code).digest()


@cache
def _describe_toolchain() -> object:
    """Versions come from package metadata, because importing Numba is slow."""
    numba_options = sorted(item for item in os.environ.items() if item[0].startswith("NUMBA_"))
    system = platform.system(), platform.machine(), platform.libc_ver()
    return version("numba"), version("llvmlite"), version("numpy"), numba_options, system
