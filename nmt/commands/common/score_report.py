"""The output of `nmt score` for translations, as a table or as JSON."""

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from rich.cells import cell_len

from nmt.commands.common.console import escape_control_characters
from nmt.scoring import Scores
from nmt.scoring.systems import SystemScores
from nmt.scoring.titles import METRIC_TITLES

if TYPE_CHECKING:
    from nmt.inference.evaluation.base import EvaluationResult

_SIGNIFICANCE_LEVEL = 0.05


def format_systems_json(systems: Sequence[SystemScores]) -> str:
    """Return `systems` as JSON: an object for one system, and a list of objects for several."""
    records = [_build_system_record(system) for system in systems]
    return json.dumps(records if len(records) > 1 else records[0], indent=2)


def format_test_sets_json(records: Sequence[Mapping[str, object]]) -> str:
    """Return the first of `records`, one per test set, with all of them under "test_sets"."""
    return json.dumps({**records[0], "test_sets": records}, indent=2)


def format_results(
    results: Mapping[str, "EvaluationResult"], ensemble: Sequence[str], *, as_json: bool
) -> str:
    """Return a translator's `results` as a table or JSON. `ensemble` is empty for a single run."""
    rows: list[SystemScores] = [result.details for result in results.values()]
    if as_json:
        extra_fields = {"ensemble": ensemble} if ensemble else {}
        return format_test_sets_json([_build_system_record(row) | extra_fields for row in rows])
    if not ensemble:
        return format_score_table(rows, "Test set")
    labeled_rows = [row._replace(name=f"{row.name} (ensemble of {len(ensemble)})") for row in rows]
    members = escape_control_characters(" + ".join(ensemble))
    return (
        f"{format_score_table(labeled_rows, 'Test set')}\n\nThe ensemble is {members}. "
        "To compare runs, score each with its own -m."
    )


def format_score_table(systems: Sequence[SystemScores], heading: str) -> str:
    """Return a table of `systems` with its legend and signatures; `heading` titles the names."""
    metrics = list(systems[0].scores.signatures)
    rows = [[heading, *(METRIC_TITLES[metric] for metric in metrics)]]
    for system in systems:
        labeled_scores = [(escape_control_characters(system.name), system.scores)] + [
            (f"  {group.min_length} to {group.max_length} long ({len(group.indices):,})", scores)
            for group, scores in system.by_length
        ]
        rows += [
            [label, *(_format_score(scores, metric) for metric in metrics)]
            for label, scores in labeled_scores
        ]
    footer = [*_format_legend(systems), *_format_signatures(systems)]
    return "\n".join([*align_columns(rows), "", *footer])


def align_columns(rows: Sequence[Sequence[str]]) -> list[str]:
    """Return a line for each of `rows`, with its cells padded to their column's display width."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    return [
        "   ".join(
            cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)
        ).rstrip()
        for row in rows
    ]


def _build_system_record(system: SystemScores) -> dict[str, object]:
    groups = [
        {"shortest": group.min_length, "longest": group.max_length, "sentences": len(group.indices)}
        | _build_scores_record(scores)
        for group, scores in system.by_length
    ]
    record = {"name": system.name, **_build_scores_record(system.scores)}
    return record | {"by_length": groups} if groups else record


def _build_scores_record(scores: Scores) -> dict[str, object]:
    """Return the fields of `scores` that were computed, under their JSON keys."""
    record = {
        "bleu": scores.bleu,
        "chrf": scores.chrf,
        "ter": scores.ter,
        "signatures": scores.signatures,
        "confidence": scores.confidence,
        "p_values": scores.p_values,
    }
    return {key: value for key, value in record.items() if value not in (None, {})}


def _format_score(scores: Scores, metric: str) -> str:
    text = f"{getattr(scores, metric):.2f}"
    if metric in scores.confidence:
        text += f" ± {scores.confidence[metric]:.2f}"
    if metric in scores.p_values:
        p_value = scores.p_values[metric]
        text += f" (p = {p_value:.4f}){'*' if p_value < _SIGNIFICANCE_LEVEL else ''}"
    return text


def _format_legend(systems: Sequence[SystemScores]) -> list[str]:
    last_scores = systems[-1].scores
    legend = ["± is the 95% confidence interval."] if last_scores.confidence else []
    if last_scores.p_values:
        legend.append(
            f"p is against the first system; * marks a difference at p < {_SIGNIFICANCE_LEVEL}."
        )
    return legend


def _format_signatures(systems: Sequence[SystemScores]) -> list[str]:
    """Return each metric's signature once, or once for each system if the signatures differ."""
    is_shared = all(scores.signatures == systems[0].scores.signatures for _, scores, _ in systems)
    return [
        f"{METRIC_TITLES[metric]:4}  {signature}"
        + ("" if is_shared else f"  ({escape_control_characters(name)})")
        for name, scores, _ in (systems[:1] if is_shared else systems)
        for metric, signature in scores.signatures.items()
    ]
