"""An on-disk cache of preprocessed data, which is safe to delete.

An entry is a directory. Its index file is written last, is named after the entry's key, and holds
the checksums of the other files. So a stale, incomplete or corrupt entry is a cache miss.
"""

import json
import os
import shutil
from collections.abc import Callable
from pathlib import Path

from nmt import __version__
from nmt.errors import NmtError
from nmt.io.atomic import report_write_errors
from nmt.io.checksums import compute_checksum, compute_file_checksum

_INDEX_SUFFIX = ".seal"


class Cache:
    def __init__(self, resolve_path: Callable[[str], Path], on_note: Callable[[str], None]) -> None:
        """`resolve_path` maps a root-relative name to its path; `on_note` receives warnings."""
        self._resolve_path, self._on_note = resolve_path, on_note

    def get_scratch_directory(self) -> Path:
        """Return an existing directory on the cache's disk. The system's may be a RAM disk."""
        root = self._resolve_path("").absolute()
        return next(filter(os.path.isdir, [root, *root.parents]))

    def find(self, name: str, key: object) -> Path | None:
        """Return the directory of the entry `name` if it is intact and has the JSON value `key`."""
        directory = self._get_directory(name)
        try:
            if (directory / _get_index_name(key)).read_bytes() == _compute_index(directory):
                return directory
        except (OSError, NmtError):
            return None
        self._on_note(f"{directory} is damaged. Rebuilding it.")
        return None

    def get_or_create(self, name: str, key: object, populate: Callable[[Path], object]) -> Path:
        """Return the result of `find`, or on a miss that of `put`."""
        return self.find(name, key) or self.put(name, key, populate)

    def put(self, name: str, key: object, populate: Callable[[Path], object]) -> Path:
        """Replace the entry `name` by what `populate` writes, and return its directory.

        The caller must have exclusive access to the cache.
        """
        with report_write_errors(directory := self._get_directory(name)):
            shutil.rmtree(directory, ignore_errors=True)
            directory.mkdir(parents=True)
            try:
                populate(directory)
                (directory / _get_index_name(key)).write_bytes(_compute_index(directory))
            except BaseException:
                shutil.rmtree(directory, ignore_errors=True)
                raise
        return directory

    def _get_directory(self, name: str) -> Path:
        return self._resolve_path(f"cache/{name}")


def _get_index_name(key: object) -> str:
    return compute_checksum(json.dumps([__version__, key], default=str).encode()) + _INDEX_SUFFIX


def _compute_index(directory: Path) -> bytes:
    paths = sorted(path for path in directory.iterdir() if path.suffix != _INDEX_SUFFIX)
    return json.dumps({path.name: compute_file_checksum(path) for path in paths}).encode()
