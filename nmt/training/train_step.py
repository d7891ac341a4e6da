"""The step loop that every rank runs: fetch a batch, compute gradients, update the weights."""

import math
import time
from collections.abc import Iterator

import torch

from nmt.config.schema import TrainingConfig
from nmt.data.batches import IndexArray
from nmt.errors import TrainingInterrupted
from nmt.runs.weights import Weights, get_weights
from nmt.training.distributed.context import DistributedContext
from nmt.training.gradients import GradientComputer
from nmt.training.interrupts import defer_signals
from nmt.training.lr_schedule import compute_lr_factor
from nmt.training.optimizer import Optimizer
from nmt.training.state import TrainerState
from nmt.training.task import Task


class StepRunner:
    """Runs training steps. Their randomness depends only on seed and step, so resuming is exact."""

    def __init__(
        self, task: Task, config: TrainingConfig, dtype: torch.dtype, context: DistributedContext
    ) -> None:
        self.task, self._config, self._dtype, self.context = task, config, dtype, context
        self._optimizer = optimizer = Optimizer(task.model, config, dtype)
        self.tensor_groups: dict[str, Weights] = {
            "weights": get_weights(task.model),
            "exp_avg": optimizer.exp_avg,
            "exp_avg_sq": optimizer.exp_avg_sq,
            "ema": optimizer.ema,
        }
        self.signal_number = 0  # of the stop signal that any rank has received, or 0

    def run_steps(self, state: TrainerState, received_signals: list[int]) -> Iterator[bool]:
        """Advance `state` step by step, and yield whether each loss and gradient was finite.

        Rank 0 updates `state.progress` between steps. Iteration stops when it sets
        `state.finished_budget`, or when `received_signals` is not empty on any rank.
        """
        self.context.broadcast_tensors(
            [tensor for group in self.tensor_groups.values() for tensor in group.values()]
        )
        computer = GradientComputer(
            self.task, self._dtype, self.context, self._config.micro_batches
        )
        for indices in self._iter_batches(state):
            yield self._run_step(computer, indices, state)
            state.progress, is_finished, signal_number = self.context.all_reduce_max(
                state.progress, bool(state.finished_budget), max(received_signals, default=0)
            )
            self.signal_number = 0 if is_finished else int(signal_number)
            if is_finished or signal_number:
                return

    def run_worker(self) -> None:
        """Run the same steps as rank 0, on any other rank."""
        if state := self.context.broadcast_object(TrainerState()):
            with defer_signals() as received_signals:
                for _ in self.run_steps(state, received_signals):
                    pass
                if self.signal_number:
                    self.context.barrier()  # until rank 0 has saved its checkpoint
                    raise TrainingInterrupted(self.signal_number)

    def _iter_batches(self, state: TrainerState) -> Iterator[IndexArray]:
        while True:
            batches = self.task.get_batches(state.epoch)
            for indices in batches[state.batch_index :]:
                state.batch_index += 1
                state.epochs_done = state.epoch + state.batch_index / len(batches)
                yield indices
            state.epoch, state.batch_index = state.epoch + 1, 0

    def _run_step(
        self, computer: GradientComputer, indices: IndexArray, state: TrainerState
    ) -> bool:
        start_time, seed = time.monotonic(), self._config.seed * 1_000_003 + state.step + 1
        loss, loss_count = computer.compute_gradients(indices, seed, state.epochs_done)
        lr_factor = compute_lr_factor(self._config, state)
        state.step += 1
        is_finite = math.isfinite(loss) and self._optimizer.update(
            loss_count / self.context.world_size, lr_factor, state.update_count
        )
        if is_finite:
            state.update_count += 1
            state.token_count += loss_count
            state.loss_sum += loss
            state.loss_count += loss_count
        state.train_seconds += time.monotonic() - start_time
        return is_finite
