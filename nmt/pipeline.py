"""From a recipe to a trained run, for both the command line and the Python API."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import torch

from nmt import hardware
from nmt.config.schema import Recipe
from nmt.config.task_registry import TASKS
from nmt.runs.completion import read_final_state
from nmt.runs.locking import lock_run_directory
from nmt.runs.replica import open_replica, read_immutable_files
from nmt.runs.run import CURVE_FILE, METRICS_FILE, Run
from nmt.runs.run_files import FileContents, RunAlreadyFinished
from nmt.runs.summary import read_vocab_size
from nmt.training.callbacks import TrainingCallback
from nmt.training.distributed.context import DistributedContext
from nmt.training.task import TaskBuilderProtocol
from nmt.training.train_step import StepRunner
from nmt.training.trainer import Trainer


class TrainingResult(NamedTuple):
    """A finished run. It is path-like, and represents the run directory."""

    folder: Path  # the run directory
    step_count: int
    best_step: int
    validation: dict[str, float]  # the metrics of the weights at `best_step`
    was_finished: bool  # before this call
    is_main_process: bool = True  # False on every rank but 0

    def __fspath__(self) -> str:
        return os.fspath(self.folder)


def train_run(
    recipe: Recipe,
    run_directory: Path,
    callback: TrainingCallback,
    start_time: float,
    environment: Mapping[str, str] = os.environ,
) -> TrainingResult:
    """Train or resume `recipe` in `run_directory`, and return the finished run.

    `callback` receives progress events. `start_time` is the `time.monotonic` value at which the
    time budget began. `environment` defines this process's rank and process group.
    """
    config = recipe.training
    device = hardware.select_device(config.device)
    dtype = hardware.select_training_dtype(config.precision, device)
    with DistributedContext(device, environment) as context:
        thread_count = config.threads or max(
            1, hardware.get_thread_limit() // context.local_world_size
        )
        result = None
        with hardware.use_thread_count(thread_count):
            if context.is_main_process:
                run = Run(run_directory)
                result = _run_main_process(
                    recipe, run, context, (device, dtype), callback, start_time
                )
            else:
                _run_worker_process(recipe, run_directory, context, device, dtype)
        # Workers wait for rank 0's last checkpoint, or torchrun might terminate it.
        result = context.broadcast_object(result)
    assert result
    return result._replace(is_main_process=context.is_main_process)


def _run_main_process(
    recipe: Recipe,
    run: Run,
    context: DistributedContext,
    device_and_dtype: tuple[torch.device, torch.dtype],
    callback: TrainingCallback,
    start_time: float,
) -> TrainingResult:
    device, dtype = device_and_dtype
    builder = _create_task_builder(run, recipe, callback)  # first: invalid data creates no files
    if final_state := read_final_state(run, recipe):
        run.is_finished = True
        with suppress(RunAlreadyFinished):
            builder.build_task(device)  # raises if the recipe or the data differs from the run's
        context.broadcast_object({})
        if run.get_path(METRICS_FILE).exists() and not run.get_path(CURVE_FILE).exists():
            _draw_curve(run)
        return TrainingResult(run.directory, *final_state, was_finished=True)
    with lock_run_directory(run):
        task = builder.build_task(device)
        context.broadcast_object(read_immutable_files(run))
        context.barrier()
        parameter_count = sum(parameter.numel() for parameter in task.model.parameters())
        callback.on_message(
            f"Model: {parameter_count / 1e6:.1f}M parameters, {read_vocab_size(run):,} pieces; "
            f"{hardware.format_hardware(device, dtype)}"
            + (f", in each of {context.world_size} processes." if context.world_size > 1 else ".")
        )
        runner = StepRunner(task, run.recipe.training, dtype, context)
        trainer = Trainer(runner, run, callback, start_time)
        has_trained = trainer.train()
        if has_trained or not run.get_path(CURVE_FILE).exists():
            _draw_curve(run)
    state = trainer.state
    return TrainingResult(
        run.directory, state.step, state.best_step, state.best_metrics, was_finished=not has_trained
    )


def _draw_curve(run: Run) -> None:
    from nmt.plots.curve import draw_learning_curve  # matplotlib is slow to import

    draw_learning_curve(run)


def _run_worker_process(
    recipe: Recipe,
    run_directory: Path,
    context: DistributedContext,
    device: torch.device,
    dtype: torch.dtype,
) -> None:
    files: FileContents = context.broadcast_object({})
    if not files:  # the run is already finished
        return
    with open_replica(run_directory, files) as run:
        task = _create_task_builder(run, recipe, TrainingCallback()).build_task(device)
        context.barrier()
        StepRunner(task, run.recipe.training, dtype, context).run_worker()


def _create_task_builder(
    run: Run, recipe: Recipe, callback: TrainingCallback
) -> TaskBuilderProtocol:
    """Return the builder for the task of `recipe`. Its constructor reads and validates the data."""
    builder: TaskBuilderProtocol = TASKS[recipe.task].builder.load()(run, recipe, callback)
    return builder
