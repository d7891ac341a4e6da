"""Plots the learning curve of a run."""

import io

from matplotlib.figure import Figure

from nmt.io.atomic import write_atomically
from nmt.runs.run import CURVE_FILE, Run
from nmt.scoring.titles import METRIC_TITLES


def draw_learning_curve(run: Run) -> None:
    """Write a PNG of the training loss and validation metrics of `run` to its directory."""
    steps, validations = run.read_metrics("train"), run.read_metrics("validation")
    figure = Figure(figsize=(9, 3.4))
    figure.subplots_adjust(left=0.07, right=0.98, bottom=0.15, top=0.9)
    loss_axes, score_axes = figure.subplots(1, 2, sharex=True)
    marker = "o" if len(steps) == 1 else ""  # a single point is invisible without a marker
    loss_axes.plot(
        [record["step"] for record in steps],
        [record["loss"] for record in steps],
        f"{marker}-",
        c="dimgray",
    )
    loss_axes.set_title("Training loss")
    for key, label in METRIC_TITLES.items():
        if points := [(record["step"], record[key]) for record in validations if key in record]:
            score_axes.plot(*zip(*points, strict=True), marker="o", markersize=3, label=label)
            score_axes.legend(loc="best", frameon=False)
    score_axes.set_title("Validation")
    for axes in loss_axes, score_axes:
        axes.set_xlabel("Step")
        axes.set_xlim(left=0)
        axes.grid(alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=110)
    write_atomically(run.get_path(CURVE_FILE), buffer.getvalue())
