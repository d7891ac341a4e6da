"""Progress on standard error: a live display on a terminal, and plain lines elsewhere."""

import sys
import time
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import timedelta

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from nmt.commands.common.console import escape_control_characters, write_stderr
from nmt.scoring.titles import METRIC_TITLES
from nmt.training.callbacks import TrainingCallback, TrainingStatus, ValidationResult

_LOG_INTERVAL_SECONDS = 15
_ETA_WINDOW_STEPS = 300


def format_metrics(metrics: Mapping[str, float]) -> str:
    """Return `metrics` as one line of titles and values."""
    return ", ".join(f"{METRIC_TITLES[name]} {value:.2f}" for name, value in metrics.items())


@contextmanager
def open_progress_display() -> Iterator[TrainingCallback]:
    """Yield the progress callback for standard error, which is live only on a terminal."""
    if not sys.stderr.isatty():
        yield PlainProgressCallback()
        return
    live = Live(console=Console(stderr=True), auto_refresh=False, transient=True)
    live.start()
    try:
        yield LiveProgressCallback(live)
    finally:
        with suppress(OSError):
            live.stop()


class PlainProgressCallback(TrainingCallback):
    """Prints every message, and a progress line at most once in `interval_seconds`."""

    interval_seconds: float = _LOG_INTERVAL_SECONDS

    def __init__(self) -> None:
        self._last_render_time = -self.interval_seconds
        # The time and the completed fraction at each recent step.
        self._progress_history: deque[tuple[float, float]] = deque(maxlen=_ETA_WINDOW_STEPS)

    def on_message(self, message: str) -> None:
        write_stderr(message)

    def on_download_progress(self, name: str, completed: int, total: int) -> None:
        if completed == total or self._should_render():
            size = f"{completed / 1e6:.1f}" + (f" of {total / 1e6:.1f}" if total else "")
            self._render(f"Downloading {name}: {size} MB", completed / total if total else 0)

    def on_preprocessing_progress(self, stage: str, completed: int, total: int) -> None:
        if completed == total or self._should_render():
            self._render(f"{stage}: {completed:,} of {total:,}", completed / max(total, 1))

    def on_step_end(self, status: TrainingStatus) -> None:
        self._progress_history.append((time.monotonic(), status.progress))
        if self._should_render():
            self._render(
                f"{status.progress:4.0%}  step {status.step:,}  epoch {status.epoch}  "
                f"loss {status.loss:.2f}  {status.throughput:,.0f} {status.unit}/s"
                f"{self._format_eta()}",
                status.progress,
            )

    def on_validation_end(self, step: int, result: ValidationResult, *, is_best: bool) -> None:
        self.on_message(
            f"Validation at step {step:,}: {format_metrics(result.metrics)}{' (best)' * is_best}"
        )

    def _render(self, line: str, progress: float) -> None:
        write_stderr(line)

    def _should_render(self) -> bool:
        if is_due := time.monotonic() - self._last_render_time >= self.interval_seconds:
            self._last_render_time = time.monotonic()
        return is_due

    def _format_eta(self) -> str:
        start_time, start_progress = self._progress_history[0]
        end_time, progress = self._progress_history[-1]
        if progress <= start_progress:
            return ""
        seconds = (1 - progress) * (end_time - start_time) / (progress - start_progress)
        return f"  {timedelta(seconds=round(seconds))} left"


class LiveProgressCallback(PlainProgressCallback):
    """Draws a progress bar and the latest validation sample on `live`.

    Write errors are ignored: if the terminal closes, the checkpoint must still be saved.
    """

    interval_seconds = 0.5

    def __init__(self, live: Live) -> None:
        super().__init__()
        self._live = live
        self._sample: RenderableType = Group()

    def on_message(self, message: str) -> None:
        with suppress(OSError):
            self._live.console.print(Text(escape_control_characters(message)), soft_wrap=True)

    def on_validation_end(self, step: int, result: ValidationResult, *, is_best: bool) -> None:
        super().on_validation_end(step, result, is_best=is_best)
        self._sample = table = Table.grid(padding=(0, 2))
        for label, text in result.sample.items():
            table.add_row(
                Text(label.capitalize(), "dim"), Text(escape_control_characters(text[:300]))
            )

    def _render(self, line: str, progress: float) -> None:
        bar = ProgressBar(total=1, completed=progress, width=72)
        status = Text(escape_control_characters(line))
        with suppress(OSError):
            self._live.update(Group(self._sample, bar, Text(), status), refresh=True)
