"""User-facing errors. Each has one message that names the cause and the remedy."""

from pathlib import Path


class NmtError(Exception):
    """A failure that the user can fix. The command line prints it and exits with status 1."""


class UsageError(NmtError):
    """An invalid argument or option. The command line exits with status 2."""


class RunConflictError(NmtError):
    """A recipe cannot be trained in `directory`. The remedy is another output directory."""

    def __init__(self, directory: Path, message: str) -> None:
        super().__init__(message)
        self.directory = directory


class LineTooLongError(NmtError):
    """`line` is too long to process as one sequence. The caller adds its line number."""

    def __init__(self, line: str, message: str) -> None:
        super().__init__(message)
        self.line = line


class ProcessGroupError(NmtError):
    """Another process of a distributed training has exited or is unreachable."""


class TrainingInterrupted(KeyboardInterrupt):
    """Training has saved a checkpoint and stopped, because of the signal `signal_number`."""

    def __init__(self, signal_number: int) -> None:
        super().__init__()
        self.signal_number = signal_number


def make_missing_extra_error(feature: str, extra: str) -> NmtError:
    """Return the error for a `feature` whose optional dependencies, `extra`, are not installed."""
    return NmtError(
        f"{feature} needs the '{extra}' extra. "
        f'In nmt\'s source directory, run: pip install ".[{extra}]"'
    )
