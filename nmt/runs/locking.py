"""Exclusive access to a run directory for training, without overwriting existing files."""

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from nmt.errors import RunConflictError
from nmt.io.atomic import report_write_errors
from nmt.io.temporary import is_temporary
from nmt.runs.run import MANIFEST_FILE, RESUME_DIRECTORY, WEIGHTS_FILE, Run


@contextmanager
def lock_run_directory(run: Run) -> Iterator[None]:
    """Create the directory of `run` if needed, and hold its lock against other trainers.

    Raises `RunConflictError` if it is locked, is an export, or contains unrelated files.
    """
    directory = run.directory
    with report_write_errors(directory):
        paths = directory.iterdir() if directory.exists() else ()
        names = {path.name for path in paths if not is_temporary(path)}
        if MANIFEST_FILE in names:
            if run.manifest.is_exported:
                raise RunConflictError(directory, f"{directory} is an export, for inference only.")
        elif names - {RESUME_DIRECTORY}:  # an interrupted first start leaves only this
            raise RunConflictError(
                directory, f"{directory} is not empty and is not a run directory."
            )
        run.get_path(RESUME_DIRECTORY).mkdir(parents=True, exist_ok=True)
        lock = FileLock(run.get_path(f"{RESUME_DIRECTORY}/lock"), blocking=False)
        try:
            lock.acquire()
        except Timeout:
            raise RunConflictError(directory, f"Another process is training {directory}.") from None
    try:
        yield
    finally:
        lock.release()


def has_weights(run: Run) -> bool:
    """Return whether `run` has saved weights. A replica always counts as having them."""
    return run.is_replica or run.get_path(WEIGHTS_FILE).exists() or has_checkpoint(run)


def has_checkpoint(run: Run) -> bool:
    """Return whether `run` has a checkpoint file, whether valid or not."""
    return any(run.get_path(RESUME_DIRECTORY).glob("*.safetensors"))


def remove_immutable_files(run: Run) -> None:
    """Remove the files in the manifest of `run`, left by a start that never saved weights."""
    if run.get_path(MANIFEST_FILE).exists():
        with report_write_errors(run.directory):
            for name in run.manifest.checksums:
                run.get_path(name).unlink(missing_ok=True)
