"""SHA-256 checksums of bytes and of files."""

import hashlib
from pathlib import Path

from nmt.errors import NmtError


def compute_checksum(content: bytes) -> str:
    """Return the hexadecimal digest of `content`."""
    return hashlib.sha256(content).hexdigest()


def compute_file_checksum(path: Path) -> str:
    """Return the hexadecimal digest of the file at `path`."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise NmtError(f"Cannot read {path}: {error.strerror}.") from None
