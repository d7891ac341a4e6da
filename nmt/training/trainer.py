"""The training loop of rank 0: budget, validation, early stopping, checkpoints and logging."""

import time
from contextlib import closing

from nmt.errors import NmtError, TrainingInterrupted
from nmt.runs.run import Run
from nmt.training.callbacks import TrainingCallback, TrainingStatus
from nmt.training.checkpoints import CheckpointManager
from nmt.training.interrupts import defer_signals
from nmt.training.lr_schedule import compute_lr_factor
from nmt.training.metrics_log import MetricsLogger
from nmt.training.state import compute_progress, get_budget, is_validation_due
from nmt.training.train_step import StepRunner

_LOG_INTERVAL = 20  # in steps
_MAX_CONSECUTIVE_SKIPS = 5
_EXIT_OVERHEAD_SECONDS = 2.5  # the learning-curve plot, and the interpreter's startup and shutdown


class Trainer:
    """Drives a `StepRunner`, starting from the run's last checkpoint."""

    def __init__(
        self, runner: StepRunner, run: Run, callback: TrainingCallback, start_time: float
    ) -> None:
        """`start_time` is the `time.monotonic` value at the start of the command."""
        self._runner, self._run, self._callback = runner, run, callback
        self._config = run.recipe.training
        # The EMA covers only parameters, so the buffers come from the model.
        self._ema_weights = {**runner.tensor_groups["weights"], **runner.tensor_groups["ema"]}
        self._best_weights = {
            name: tensor.detach().clone() for name, tensor in self._ema_weights.items()
        }
        self._tensor_groups = runner.tensor_groups | {"best": self._best_weights}
        self._checkpoints = CheckpointManager(run)
        self.state = self._checkpoints.restore(self._tensor_groups, callback.on_message)
        self._time_origin = start_time - self.state.elapsed_seconds
        self._consecutive_skip_count = 0

    def train(self) -> bool:
        """Train to the end of the budget. Return False if the run was already finished."""
        state, context = self.state, self._runner.context
        self._checkpoints.reconcile_best_weights(self._best_weights, state)
        if not context.broadcast_object(state if self._apply_budget() else None):
            return False
        if state.step:
            self._callback.on_message(f"Resuming at step {state.step:,}.")
        self._logger = MetricsLogger(self._run, state)
        with closing(self._logger), defer_signals() as received_signals:
            for is_finite in self._runner.run_steps(state, received_signals):
                self._check_divergence(is_finite)
                self._finish_step()
            if self._runner.signal_number:
                self._save_checkpoint()
                context.barrier()
                raise TrainingInterrupted(self._runner.signal_number)
        return True

    def _apply_budget(self) -> bool:
        """Update the state for the recipe's current budget, and return whether any is left."""
        state = self.state
        if state.finished_budget == get_budget(self._config):
            return False
        if not state.step:
            state.elapsed_seconds = time.monotonic() - self._time_origin
        state.progress = compute_progress(self._config, state)
        if not state.step and state.progress >= 1:
            raise NmtError(
                f"Preprocessing took {state.elapsed_seconds:.0f} s, which with "
                f"{state.finalization_seconds:.0f} s reserved for the final validation exceeds "
                f"training.max_minutes={self._config.max_minutes}. Increase training.max_minutes."
            )
        if state.finished_budget:
            if state.progress >= 1:
                return False
            state.finished_budget, state.validations_without_improvement = None, 0
        state.last_validation_progress = min(state.last_validation_progress, state.progress)
        return True

    def _check_divergence(self, is_finite: bool) -> None:
        self._consecutive_skip_count = 0 if is_finite else self._consecutive_skip_count + 1
        if is_finite:
            return
        self._callback.on_message(f"Skipped step {self.state.step:,}: its gradient is not finite.")
        if self._consecutive_skip_count == _MAX_CONSECUTIVE_SKIPS:
            raise NmtError(
                f"Training diverged: the gradient was not finite in {_MAX_CONSECUTIVE_SKIPS} "
                f"consecutive steps. The saved files in {self._run.directory} are kept. Decrease "
                "training.learning_rate and training.muon_learning_rate, and train into another "
                "directory with --out."
            )

    def _finish_step(self) -> None:
        state, config = self.state, self._config
        state.elapsed_seconds = time.monotonic() - self._time_origin
        progress = compute_progress(config, state)
        state.progress = max(state.progress, progress)
        if state.loss_count:
            status = TrainingStatus(
                step=state.step,
                epoch=state.epoch + 1,
                progress=progress,
                loss=state.loss_sum / state.loss_count,
                throughput=state.token_count / state.train_seconds,
                unit=self._runner.task.unit,
            )
            self._callback.on_step_end(status)
        if state.step % _LOG_INTERVAL == 0:
            self._log_training_loss()
        if self._consecutive_skip_count and state.progress < 1:
            return  # the weights may have diverged, and must not overwrite a valid checkpoint
        if is_validation_due(config, state):
            start_time = time.monotonic()
            self._run_validation()
            self._save_checkpoint()
            duration = time.monotonic() - start_time
            state.finalization_seconds = _EXIT_OVERHEAD_SECONDS + 1.25 * duration
        elif state.step % config.save_every == 0:
            self._save_checkpoint()

    def _log_training_loss(self) -> None:
        state = self.state
        if state.loss_count:
            lr_factor = compute_lr_factor(self._config, state)
            self._logger.log_training(state.loss_sum / state.loss_count, lr_factor)
        state.loss_sum, state.loss_count = 0.0, 0

    def _run_validation(self) -> None:
        state = self.state
        result = self._runner.task.validate(self._ema_weights)
        self._logger.log_validation(result.metrics)
        state.last_validation_step, state.last_validation_progress = state.step, state.progress
        # Compare only the common metrics: an optional dependency may have been installed since.
        best_metrics = state.best_metrics
        improvement = sum(
            value - best_metrics[name]
            for name, value in result.metrics.items()
            if name in best_metrics
        )
        if best_metrics and improvement <= 0 and state.step > state.best_step:
            state.validations_without_improvement += 1
        else:
            state.validations_without_improvement = 0
        if is_best := improvement >= 0:
            state.best_metrics = result.metrics
            self._update_best_weights()
        self._callback.on_validation_end(state.step, result, is_best=is_best)
        if state.progress >= 1 or state.validations_without_improvement >= self._config.patience:
            self._log_training_loss()
            state.finished_budget = get_budget(self._config)
            if state.progress < 1:
                self._callback.on_message(
                    "Stopping early: no improvement in "
                    f"{state.validations_without_improvement} validations."
                )

    def _update_best_weights(self) -> None:
        self.state.best_step = self.state.step
        for name, tensor in self._ema_weights.items():
            self._best_weights[name].copy_(tensor)

    def _save_checkpoint(self) -> None:
        state = self.state
        if not state.best_metrics:  # so that inference works before the first validation
            self._update_best_weights()
        state.elapsed_seconds = time.monotonic() - self._time_origin
        self._checkpoints.save(self._tensor_groups, state)
        if state.best_step == state.step:
            self._checkpoints.save_best_weights(self._best_weights, state)
