"""Accuracy, precision, recall and F1 of predicted labels, in percent."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt

import numpy as np
from numpy.typing import NDArray

Interval = tuple[float, float]
LABEL_METRICS = "precision", "recall", "f1"
_Z_95 = 1.959964  # the standard normal quantile of a two-sided 95% interval
_RESAMPLE_COUNT, _SEED = 1000, 12345


@dataclass(frozen=True)
class ConfusionMatrix:
    labels: list[str]
    counts: NDArray[np.int64]  # [true label, predicted label]

    @classmethod
    def from_predictions(
        cls, true_labels: Sequence[str], predictions: Sequence[str]
    ) -> "ConfusionMatrix":
        """Return the matrix of the aligned `true_labels` and `predictions`, with sorted labels."""
        labels = sorted({*true_labels, *predictions})
        label_indices = {label: index for index, label in enumerate(labels)}
        counts = np.zeros((len(labels), len(labels)), np.int64)
        for true_label, prediction in zip(true_labels, predictions, strict=True):
            counts[label_indices[true_label], label_indices[prediction]] += 1
        return cls(labels, counts)

    def compute_overall_metrics(self) -> dict[str, float]:
        """Return the accuracy and the macro-averaged precision, recall and F1."""
        means = _compute_precision_recall_f1(self.counts).mean(0).tolist()
        accuracy = 100 * int(self.counts.trace()) / int(self.counts.sum())
        return {"accuracy": accuracy, **dict(zip(LABEL_METRICS, means, strict=True))}

    def compute_label_metrics(self) -> dict[str, dict[str, float]]:
        """Return the precision, recall and F1 of each label."""
        rows = zip(self.labels, _compute_precision_recall_f1(self.counts).tolist(), strict=True)
        return {label: dict(zip(LABEL_METRICS, row, strict=True)) for label, row in rows}

    def compute_confidence_intervals(self) -> dict[str, Interval]:
        """Return the overall metrics' 95% intervals: Wilson for accuracy, otherwise bootstrap."""
        total_count, cells = int(self.counts.sum()), self.counts.nonzero()
        # Resampling examples with replacement is a multinomial draw over the matrix cells.
        samples = np.random.default_rng(_SEED).multinomial(
            total_count, self.counts[cells] / total_count, _RESAMPLE_COUNT
        )
        resampled, means = np.zeros_like(self.counts), []
        for sample in samples:
            resampled[cells] = sample
            means.append(_compute_precision_recall_f1(resampled).mean(0))
        bounds = map(tuple, np.percentile(means, [2.5, 97.5], axis=0).T.tolist())
        accuracy = _compute_wilson_interval(int(self.counts.trace()), total_count)
        return {"accuracy": accuracy, **dict(zip(LABEL_METRICS, bounds, strict=True))}


def _compute_precision_recall_f1(counts: NDArray[np.int64]) -> NDArray[np.float64]:
    """Return `[labels, LABEL_METRICS]`. 0/0, as for a label that is never predicted, is 0."""
    predicted_counts, true_counts = counts.sum(0), counts.sum(1)
    denominators = np.stack(
        [predicted_counts, true_counts, (predicted_counts + true_counts) / 2], 1
    )
    percentages: NDArray[np.float64] = (
        100 * counts.diagonal()[:, None] / np.maximum(denominators, 0.5)
    )
    return percentages


def _compute_wilson_interval(correct_count: int, total_count: int) -> Interval:
    """Wilson 1927. Unlike a bootstrap interval, it has nonzero width at 100% accuracy."""
    center = correct_count + _Z_95**2 / 2
    radius = _Z_95 * sqrt(
        correct_count * (total_count - correct_count) / total_count + _Z_95**2 / 4
    )
    denominator = total_count + _Z_95**2
    return 100 * (center - radius) / denominator, 100 * (center + radius) / denominator
