"""Filtering of training pairs. Both sides are always dropped, within `data.max_dropped`."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from nmt.config.data import ParallelDataConfig, TrainFilesConfig
from nmt.data.dropped_records import DroppedRecords
from nmt.data.pairs import FilePairs, TestSet, hash_texts
from nmt.data.parallel.filters import LengthArray, compute_lengths, find_ratio_outliers, find_shift
from nmt.data.parallel.report import CorpusReport
from nmt.data.parallel.sampling import CorpusSlice
from nmt.data.parallel.spool import SpooledPairs
from nmt.errors import NmtError

BoolArray = NDArray[np.bool_]

_REMEDIES = {
    "empty": "Check that both sides have text, and that the correct columns are read",
    "too long": "Increase data.max_length, or split the text into sentences",
    "with an odd length ratio": "Check that the sides are aligned, or increase data.max_ratio",
}


class TooManyDroppedError(NmtError):
    """The files are readable, but filtering would drop more than `data.max_dropped`."""


class CorpusFilter:
    """Tracks which training pairs are kept, and records the dropped ones in `report`."""

    def __init__(
        self,
        pairs: SpooledPairs,
        corpora: Sequence[tuple[TrainFilesConfig, list[FilePairs]]],
        data: ParallelDataConfig,
    ) -> None:
        """`corpora` lists the entries and files of `pairs`, in order; `data` has the limits."""
        self._pairs, self._corpora, self._data = pairs, corpora, data
        self._files = files = [file for _, corpus_files in corpora for file in corpus_files]
        self._file_offsets = np.cumsum([0, *(len(file.numbers) for file in files)])
        self._corpus_sizes = [
            sum(len(file.numbers) for file in corpus_files) for _, corpus_files in corpora
        ]
        self._is_tagged = np.repeat([bool(entry.tag) for entry, _ in corpora], self._corpus_sizes)
        self._lengths = compute_lengths(pairs)
        self._hashes = [hash_texts(side) for side in pairs.sides]
        self._is_kept = np.ones(len(pairs), bool)
        # The pairs that count toward data.max_dropped: blank lines and duplicates do not.
        self._is_counted = self._lengths.max(axis=0) > 0
        self._dropped_counts: dict[str, int] = {}
        self.report = CorpusReport([file.name for file in files], len(pairs))
        for file, lengths in zip(
            files, np.hsplit(self._lengths, self._file_offsets[1:-1]), strict=True
        ):
            report_file_diagnostics(file, lengths, self.report)
            for reason, numbers in file.skipped.items():
                self.report.skipped.setdefault(reason, DroppedRecords()).add(
                    file, numbers, len(files) > 1
                )
        if not self._lengths.min(axis=0).any():
            skipped = "".join(
                f", {records.count:,} {reason}" for reason, records in self.report.skipped.items()
            )
            raise NmtError(f"{', '.join(self.report.files)}: no pairs to train on{skipped}.")

    def get_remaining_pairs(self) -> SpooledPairs:
        """Return the pairs that have not been dropped or held out."""
        return self._pairs.select(np.flatnonzero(self._is_kept))

    def get_untagged_pairs(self) -> SpooledPairs:
        """Return the remaining pairs without a tag, which are the candidates for holding out."""
        return self._pairs.select(np.flatnonzero(self._is_kept & ~self._is_tagged))

    def get_corpus_slices(self) -> list[tuple[list[str], CorpusSlice]]:
        """Return each corpus's file names, and the slice of its remaining pairs."""
        submasks = np.split(self._is_kept, np.cumsum(self._corpus_sizes)[:-1])
        return [
            (
                [file.name for file in files],
                CorpusSlice(int(submask.sum()), entry.weight, entry.tag),
            )
            for (entry, files), submask in zip(self._corpora, submasks, strict=True)
        ]

    def remove_held_out(self, untagged_indices: list[int]) -> None:
        """Remove the pairs at `untagged_indices`, which index `get_untagged_pairs()`.

        Tagged pairs that share a sentence with them are dropped, to prevent leakage.
        """
        indices = np.flatnonzero(self._is_kept & ~self._is_tagged)[untagged_indices]
        self._is_kept[indices] = False
        held_out_hashes = np.concatenate([side[indices] for side in self._hashes])
        is_leaked = self._is_tagged.copy()
        is_leaked[self._is_tagged] = np.any(
            [np.isin(side[is_leaked], held_out_hashes) for side in self._hashes], axis=0
        )
        self._is_counted &= ~(is_leaked & self._is_kept)
        self._drop(is_leaked, "tagged, with a held-out sentence")

    def count_overlap(self, test: TestSet) -> int:
        """Return how many sentences of `test` occur as a training source or a tagged target.

        Tagged targets count because back-translation leaks a reference under a synthetic source.
        """
        sources, targets = self._hashes
        is_overlapping = np.isin(hash_texts(test.sources), sources[self._is_kept])
        references = hash_texts([text for texts in test.references for text in texts])
        sentence_indices = np.repeat(np.arange(len(test)), list(map(len, test.references)))
        is_overlapping[
            sentence_indices[np.isin(references, targets[self._is_kept & self._is_tagged])]
        ] = True
        return int(is_overlapping.sum())

    def drop_invalid_pairs(self) -> None:
        """Drop duplicate, empty and overlong pairs."""
        is_empty = self._lengths.min(axis=0) == 0
        if not self._data.keep_duplicates:
            is_duplicate = self._find_duplicates() & ~is_empty
            self._is_counted &= ~is_duplicate
            self._drop(is_duplicate, "duplicate")
        self._drop(is_empty, "empty")
        self._drop(self._lengths.max(axis=0) > self._data.max_length, "too long")

    def drop_ratio_outliers(self) -> None:
        """Drop the pairs whose length ratio is an outlier among the remaining pairs."""
        is_outlier = np.zeros_like(self._is_kept)
        if self._is_kept.any():
            is_outlier[self._is_kept] = find_ratio_outliers(
                self._lengths[:, self._is_kept], self._data.max_ratio
            )
        self._drop(is_outlier, "with an odd length ratio")

    def _find_duplicates(self) -> BoolArray:
        """Mark all but one copy of a pair. Prefer untagged, then highest weight, then first."""
        weights = np.repeat([entry.weight for entry, _ in self._corpora], self._corpus_sizes)
        order = np.lexsort([-weights, self._is_tagged, *self._hashes])
        is_duplicate = np.zeros(len(order), bool)
        is_duplicate[order[1:]] = np.all(
            [np.diff(side[order]) == 0 for side in self._hashes], axis=0
        )
        return is_duplicate

    def _drop(self, mask: BoolArray, reason: str) -> None:
        mask = mask & self._is_kept
        if not mask.any():
            return
        self._is_kept &= ~mask
        dropped = self.report.dropped[reason] = DroppedRecords()
        for file, submask in zip(
            self._files, np.split(mask, self._file_offsets[1:-1]), strict=True
        ):
            dropped.add(file, np.asarray(file.numbers)[submask], len(self._files) > 1)
        self._dropped_counts[reason] = int((mask & self._is_counted).sum())
        self._validate_dropped_fraction()

    def _validate_dropped_fraction(self) -> None:
        dropped_count, total_count = sum(self._dropped_counts.values()), int(self._is_counted.sum())
        if dropped_count <= self._data.max_dropped * total_count:
            return
        reason = max(self._dropped_counts, key=self._dropped_counts.__getitem__)
        message = (
            f"{', '.join(self.report.files[:3])}: {dropped_count:,} of {total_count:,} pairs "
            "would be dropped, "
            f"{self._dropped_counts[reason]:,} of them {reason} ({self.report.dropped[reason]}). "
            f"{_REMEDIES[reason]}. To continue without them, increase data.max_dropped "
            f"(now {self._data.max_dropped:g})."
        )
        raise TooManyDroppedError("\n".join([message, *self.report.warnings]))


def report_file_diagnostics(file: FilePairs, lengths: LengthArray, report: CorpusReport) -> None:
    """Add the reader's notes on `file` to `report`, and a warning if `lengths` show a shift."""
    report.notes += [f"{file.name}: {note}" for note in file.notes]
    if shift := find_shift(lengths):
        index, offset = shift
        report.warnings.append(
            f"{file.name}: the two sides look shifted from about {file.unit} "
            f"{file.numbers[index]}: each source fits the target {abs(offset)} "
            f"{'below' if offset > 0 else 'above'} it. Look for a missing or extra line there."
        )
