"""Logs training metrics to `metrics.jsonl`, and optionally to TensorBoard."""

import json
from collections.abc import Mapping
from typing import Any

from nmt.errors import make_missing_extra_error
from nmt.io.atomic import report_write_errors
from nmt.runs.run import METRICS_FILE, TENSORBOARD_DIRECTORY, Run
from nmt.training.state import TrainerState

_COMMON_KEYS = "event", "step", "epoch", "seconds"  # in every record; they are not metrics


class MetricsLogger:
    """Appends records to a run's metrics log. Their keys are part of the run format."""

    def __init__(self, run: Run, state: TrainerState) -> None:
        """Truncate the log of `run` to its size at `state`, because later steps are repeated."""
        self._path, self._state = run.get_path(METRICS_FILE), state
        with report_write_errors(self._path), self._path.open("a+b") as file:
            file.seek(0)
            file.truncate(file.read(state.log_byte_count).rfind(b"\n") + 1)
        self._tensorboard = _TensorBoardLogger(run) if run.recipe.training.tensorboard else None

    def log_training(self, loss: float, lr_factor: float) -> None:
        """Append a "train" record with the mean `loss` and the schedule's `lr_factor`."""
        metrics = {
            "loss": loss,
            "rate_factor": lr_factor,
            "tokens": self._state.token_count,
            "train_seconds": self._state.train_seconds,
        }
        self._write_record("train", metrics)

    def log_validation(self, metrics: Mapping[str, float]) -> None:
        """Append a "validation" record with `metrics`."""
        self._write_record("validation", metrics)

    def close(self) -> None:
        """Flush and close the TensorBoard writer, if there is one."""
        if self._tensorboard:
            self._tensorboard.writer.close()

    def _write_record(self, event: str, metrics: Mapping[str, float]) -> None:
        state = self._state
        values = {"step": state.step, "epoch": state.epochs_done, "seconds": state.elapsed_seconds}
        values.update(metrics)
        record = {"event": event} | {key: round(value, 4) for key, value in values.items()}
        with report_write_errors(self._path), self._path.open("ab") as file:
            file.write(json.dumps(record).encode() + b"\n")
            state.log_byte_count = file.tell()
        if self._tensorboard:
            self._tensorboard.write_record(record)


class _TensorBoardLogger:
    """Rewrites the event files from the metrics log, so that a resumed run has each step once."""

    def __init__(self, run: Run) -> None:
        try:
            from torch.utils.tensorboard import SummaryWriter
        except ImportError:
            raise make_missing_extra_error("training.tensorboard", "tensorboard") from None
        with report_write_errors(directory := run.get_path(TENSORBOARD_DIRECTORY)):
            for event_file in directory.glob("events.out.tfevents.*"):
                event_file.unlink()
            self.writer = SummaryWriter(str(directory), purge_step=0, flush_secs=10)
        for record in run.read_metrics("train") + run.read_metrics("validation"):
            self.write_record(record)

    def write_record(self, record: dict[str, Any]) -> None:
        for name, value in record.items():
            if name not in _COMMON_KEYS:
                self.writer.add_scalar(f"{record['event']}/{name}", value, record["step"])
