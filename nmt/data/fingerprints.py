"""Content fingerprints, which detect a change of data when a run is resumed."""

import hashlib
from collections.abc import Iterable

from nmt.text.chunking import iter_chunks


def compute_fingerprint(columns: Iterable[Iterable[str]]) -> str:
    """Return the hexadecimal SHA-256 digest of `columns`, whose texts contain no LF or CR."""
    digest = hashlib.sha256()
    for texts in columns:
        for chunk in iter_chunks(texts):
            digest.update("\n".join(chunk).encode() + b"\n")
        digest.update(b"\r")
    return digest.hexdigest()
