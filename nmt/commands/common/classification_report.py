"""The output of `nmt score` for a classification run."""

from collections.abc import Mapping, Sequence
from typing import Any

from nmt.commands.common.console import escape_control_characters
from nmt.commands.common.score_report import align_columns, format_test_sets_json
from nmt.inference.evaluation.base import EvaluationResult
from nmt.scoring.labels import LABEL_METRICS, ConfusionMatrix
from nmt.scoring.titles import METRIC_TITLES

_LEGEND = "Overall precision, recall and F1 are macro averages over the labels."


def format_results(
    results: Mapping[str, EvaluationResult], _ensemble: Sequence[str], *, as_json: bool
) -> str:
    """Return a classifier's `results` as tables or JSON."""
    matrices = [(name, result.details) for name, result in results.items()]
    if as_json:
        return format_test_sets_json(
            [_build_record(name, confusion) for name, confusion in matrices]
        )
    tables = [_format_tables(name, confusion) for name, confusion in matrices]
    return "\n\n".join([*tables, _LEGEND])


def _build_record(name: str, confusion: ConfusionMatrix) -> dict[str, Any]:
    return {
        "name": name,
        "texts": int(confusion.counts.sum()),
        **confusion.compute_overall_metrics(),
        "intervals": confusion.compute_confidence_intervals(),
        "by_label": confusion.compute_label_metrics(),
        "labels": confusion.labels,
        "confusion": confusion.counts.tolist(),
    }


def _format_tables(name: str, confusion: ConfusionMatrix) -> str:
    labels = list(map(escape_control_characters, confusion.labels))
    scores = confusion.compute_overall_metrics()
    header = [escape_control_characters(name), f"{confusion.counts.sum():,} texts", "95% interval"]
    overall_rows = [header] + [
        [METRIC_TITLES[metric], f"{scores[metric]:.2f}", f"{low:.2f} to {high:.2f}"]
        for metric, (low, high) in confusion.compute_confidence_intervals().items()
    ]
    label_rows = [["Label", *(METRIC_TITLES[metric] for metric in LABEL_METRICS)]] + [
        [label, *(f"{row[metric]:.2f}" for metric in LABEL_METRICS)]
        for label, row in zip(labels, confusion.compute_label_metrics().values(), strict=True)
    ]
    matrix_rows = [["True \\ predicted", *labels]] + [
        [label, *(f"{count:,}" for count in row)]
        for label, row in zip(labels, confusion.counts, strict=True)
    ]
    tables = overall_rows, label_rows, matrix_rows
    return "\n\n".join("\n".join(align_columns(rows)) for rows in tables)
