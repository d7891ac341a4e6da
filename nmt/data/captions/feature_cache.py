"""A memory-mapped cache of image features.

A cache is one append-only file of fixed-size records, so an interruption loses at most one batch. A
record is keyed by the digest of its image's content, independently of the file name.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from zlib import crc32

import numpy as np
import platformdirs
from filelock import FileLock
from numpy.typing import NDArray

from nmt.errors import NmtError

FeatureArray = NDArray[np.float16]
# Maps digests to the features of their images, omitting unreadable images.
FeatureExtractor = Callable[[Sequence[bytes]], Mapping[bytes, FeatureArray]]
_BATCH_SIZE = 32


class FeatureCache:
    def __init__(self, name: str, shape: tuple[int, ...]) -> None:
        """`name` must identify all inputs of the features except the image; `shape` is theirs."""
        self.path = _get_cache_directory() / name
        self._record_dtype = np.dtype(
            [("digest", "V32"), ("features", "<f2", shape), ("check", "<u4")]
        )
        self._records = np.empty(0, self._record_dtype)
        self._record_indices: dict[bytes, int] = {}

    def compute_missing(
        self,
        digests: Sequence[bytes],
        extract_features: FeatureExtractor,
        on_progress: Callable[[int, int], None],
    ) -> None:
        """Index `digests`, and call `extract_features` in batches for those that are not cached.

        `on_progress` receives the completed and total image counts.
        """
        requested = dict.fromkeys(digests)
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{self.path}.lock"):
                self._index_records(requested)
                missing = [digest for digest in requested if digest not in self]
                for start in range(0, len(missing), _BATCH_SIZE):
                    on_progress(len(requested) - len(missing) + start, len(requested))
                    self._append_records(extract_features(missing[start : start + _BATCH_SIZE]))
                if missing:
                    self._index_records(requested)
                    on_progress(len(requested), len(requested))
        except OSError as error:
            raise NmtError(
                f"Cannot cache features in {self.path.parent}: {error.strerror}. Fix the cause or "
                "set NMT_CACHE to another directory, and run the same command again."
            ) from None

    def __contains__(self, digest: bytes) -> bool:
        return digest in self._record_indices

    def read_features(self, digests: Sequence[bytes]) -> FeatureArray:
        """Return the stacked features of `digests`, which `compute_missing` has indexed."""
        features: FeatureArray = self._records["features"][
            [self._record_indices[digest] for digest in digests]
        ]
        return features

    def _append_records(self, features_by_digest: Mapping[bytes, FeatureArray]) -> None:
        records = [
            (digest, features, crc32(digest + features.tobytes()))
            for digest, features in features_by_digest.items()
        ]
        with self.path.open("ab") as file:
            file.write(np.array(records, self._record_dtype).tobytes())

    def _index_records(self, requested: Mapping[bytes, None]) -> None:
        """Index the `requested` records that are complete and have a valid CRC."""
        self.path.touch()
        record_count, partial_bytes = divmod(self.path.stat().st_size, self._record_dtype.itemsize)
        if partial_bytes:
            os.truncate(self.path, record_count * self._record_dtype.itemsize)
        if not record_count:
            return
        self._records = records = np.asarray(np.memmap(self.path, self._record_dtype, "r"))
        for index, digest in enumerate(records["digest"].tolist()):
            if digest in requested and digest not in self:
                _, features, checksum = records[index]
                if crc32(digest + features.tobytes()) == checksum:
                    self._record_indices[digest] = index


def _get_cache_directory() -> Path:
    return Path(os.environ.get("NMT_CACHE") or platformdirs.user_cache_dir("nmt"), "features")
