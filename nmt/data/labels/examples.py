"""A dataset of texts with one class label each."""

from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass
class LabeledDataset:
    texts: list[str]
    labels: list[str]
    origin: str
    # Optional, one per text, such as a review's movie. Texts with equal keys stay in one split.
    group_keys: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.texts)

    def select(self, indices: Iterable[int]) -> "LabeledDataset":
        """Return the subset at `indices`, in their order."""
        indices = list(indices)
        texts, labels, group_keys = (
            [column[i] for i in indices] if column else []
            for column in (self.texts, self.labels, self.group_keys)
        )
        return LabeledDataset(texts, labels, self.origin, group_keys)
