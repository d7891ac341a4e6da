"""Formats the benchmark results as a Markdown table."""

from statistics import median

from tests.benchmarks.protocol import Metrics
from tests.benchmarks.rows import Job, ReportRow

RoundResults = dict[str, Metrics]  # by job name

HEADER = ("Row", "Unit", "nmt", "Against", "Ratio", "Target")
UNITS = {
    "tokens_per_second": "target tokens/s",
    "sentences_per_second": "sentences/s",
    "peak_megabytes": "peak MB",
    "milliseconds": "ms",
    "imports": "import torch",
}
# Control metrics, which must be similar for both toolkits for their speeds to be comparable.
CONTROL_FORMATS = {
    "tokens_per_second": {"batch_tokens": "{:,.0f} a batch"},
    "sentences_per_second": {"bleu": "BLEU {:.1f}", "output_tokens": "{:,.0f} tokens"},
}


def format_table(rows: list[ReportRow], rounds: list[RoundResults]) -> str:
    """Return a Markdown table of `rows`, with the medians over `rounds`."""
    lines = [HEADER, *(format_cells(row, rounds) for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, tuple("-" * width for width in widths))
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def format_cells(row: ReportRow, rounds: list[RoundResults]) -> tuple[str, ...]:
    values = [results[row.nmt_job.name][row.metric] for results in rounds]
    baseline_cell = ratio_cell = ""
    if baseline := row.baseline_job:
        # The machine's speed drifts, so each ratio is computed within one round.
        baseline_values = [results[baseline.name][row.metric] for results in rounds]
        values = [value / other for value, other in zip(values, baseline_values, strict=True)]
        baseline_cell = f"{baseline.name}: {format_median(baseline, row.metric, rounds)}"
        ratio_range = f" ({min(values):.2f} to {max(values):.2f})" if len(rounds) > 1 else ""
        ratio_cell = f"{median(values):.2f}x{ratio_range}"
    nmt_cell = format_median(row.nmt_job, row.metric, rounds)
    target_cell = format_target_status(row, median(values))
    return row.name, UNITS[row.metric], nmt_cell, baseline_cell, ratio_cell, target_cell


def format_median(job: Job, metric: str, rounds: list[RoundResults]) -> str:
    names = rounds[0][job.name]
    medians = {name: median(results[job.name][name] for results in rounds) for name in names}
    value = medians[metric]
    text = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    templates = CONTROL_FORMATS.get(metric, {})
    controls = [templates[name].format(medians[name]) for name in templates if name in medians]
    return f"{text} ({', '.join(controls)})" if controls else text


def format_target_status(row: ReportRow, value: float) -> str:
    if row.min_value is not None:
        target, is_met = f"at least {row.min_value}", value >= row.min_value
    elif row.max_value is not None:
        target, is_met = f"at most {row.max_value}", value <= row.max_value
    else:
        return ""
    return f"{target}{'x' if row.baseline_job else ''}: {'met' if is_met else 'MISSED'}"
