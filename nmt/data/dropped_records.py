"""Counts of dropped or skipped records, with example locations for reports."""

from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import islice

from nmt.data.pairs import FilePairs

_MAX_EXAMPLES = 3


@dataclass
class DroppedRecords:
    count: int = 0
    examples: list[str] = field(default_factory=list)  # locations such as "line 3"

    def add(self, file: FilePairs, numbers: Collection[int], include_filename: bool) -> None:
        """Count the records `numbers` of `file`. With `include_filename`, locations name it."""
        self.count += len(numbers)
        prefix = f"{file.paths[0].name} " if include_filename else ""
        self.examples += [
            f"{prefix}{file.unit} {number}" for number in islice(numbers, _MAX_EXAMPLES)
        ]
        del self.examples[_MAX_EXAMPLES:]

    def __str__(self) -> str:
        return ", ".join(self.examples) + (", ..." if self.count > len(self.examples) else "")
