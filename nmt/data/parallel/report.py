"""The report on a parallel corpus that is printed before training: pairs read, dropped and kept."""

from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field

from nmt.data.dropped_records import DroppedRecords
from nmt.data.parallel.sampling import CorpusSlice

_MAX_LISTED_FILES = 3


@dataclass
class CorpusReport:
    """The field names, or their aliases, are JSON keys in a run's corpus cache."""

    files: list[str]
    read_count: Annotated[int, Field(alias="read")]
    kept_count: Annotated[int, Field(alias="kept")] = 0
    dropped: dict[str, DroppedRecords] = field(default_factory=dict)  # filtered pairs, by reason
    skipped: dict[str, DroppedRecords] = field(default_factory=dict)  # records that yield no pair
    corpora: list[tuple[list[str], CorpusSlice]] = field(default_factory=list)  # with file names
    held_out: dict[str, int] = field(default_factory=dict)  # pair counts, by split
    # By evaluation set: its sentence count, and how many of those occur in the training data.
    sizes: dict[str, int] = field(default_factory=dict)
    overlap: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def format_lines(self) -> list[str]:
        """Return the report as lines of text."""
        return [
            f"Read {self.read_count:,} pairs from {_format_filenames(self.files)}; "
            f"training on {self.kept_count:,}.",
            *_format_records("skipped", self.skipped),
            *_format_records("dropped", self.dropped),
            *(f"  held out {count:,} as {split}" for split, count in self.held_out.items()),
            *self._format_epoch_composition(),
            *(
                f"{name}: {size:,} sentence{'s' * (size != 1)}, "
                f"{self.overlap[name] or 'none'} of them in training"
                for name, size in self.sizes.items()
            ),
            *(f"Note: {note}" for note in self.notes),
            *(f"Warning: {warning}" for warning in self.warnings),
        ]

    def _format_epoch_composition(self) -> list[str]:
        total = sum(corpus.epoch_pair_count for _, corpus in self.corpora)
        if len(self.corpora) <= 1 and total == self.kept_count:
            return []
        return [f"An epoch has {total:,} pairs:"] + [
            f"  {corpus.epoch_pair_count:,} ({corpus.epoch_pair_count / total:.0%}) "
            f"from {_format_filenames(files)}: {corpus.pair_count:,} at weight {corpus.weight:g}"
            f"{f', tag {corpus.tag}' if corpus.tag else ''}"
            for files, corpus in self.corpora
        ]


def _format_records(action: str, records_by_reason: dict[str, DroppedRecords]) -> list[str]:
    return [
        f"  {action} {records.count:,} {reason} ({records})"
        for reason, records in records_by_reason.items()
    ]


def _format_filenames(names: list[str]) -> str:
    omitted_count = len(names) - _MAX_LISTED_FILES
    suffix = f" and {omitted_count:,} more" if omitted_count > 0 else ""
    return ", ".join(names[:_MAX_LISTED_FILES]) + suffix
