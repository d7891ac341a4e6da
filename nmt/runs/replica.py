"""Replicates the run of rank 0 to the other ranks of a distributed training."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from nmt.io.atomic import write_atomically
from nmt.runs.run import MANIFEST_FILE, Run
from nmt.runs.run_files import FileContents


def read_immutable_files(run: Run) -> FileContents:
    """Return the manifest of `run` and every file that it lists."""
    files = {name: run.read_file(name) for name in run.manifest.checksums}
    return files | {MANIFEST_FILE: run.get_path(MANIFEST_FILE).read_bytes()}


@contextmanager
def open_replica(run_directory: Path, files: FileContents) -> Iterator[Run]:
    """Yield a run with the immutable `files` of rank 0.

    It is `run_directory` itself, with its caches, if this rank shares that directory with rank 0.
    Otherwise it is a temporary copy.
    """
    manifest_path = run_directory / MANIFEST_FILE
    if manifest_path.is_file() and manifest_path.read_bytes() == files[MANIFEST_FILE]:
        yield Run(run_directory, is_replica=True)
        return
    with TemporaryDirectory(prefix="nmt-") as temporary_directory:
        run = Run(temporary_directory, is_replica=True)
        for name, content in files.items():
            write_atomically(run.get_path(name), content)
        yield run
