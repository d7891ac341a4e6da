"""The version of the run format. Format 2 only adds to format 1, which needs no migration."""

from pathlib import Path

from nmt.errors import NmtError

FORMAT_VERSION = 2


def validate_format_version(version: object, run_directory: Path) -> None:
    """Raise `NmtError` if `version`, read from `run_directory`, is newer than `FORMAT_VERSION`."""
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise NmtError(
            f"{run_directory} has run format {version}, but this nmt supports formats up to "
            f"{FORMAT_VERSION}. Upgrade nmt."
        )
