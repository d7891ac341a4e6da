"""The process group and its collectives. A single process runs the same code, without a group."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, Self, TypeVar
from urllib.parse import unquote

import torch
from torch import Tensor, distributed, nn

from nmt.errors import NmtError, ProcessGroupError, UsageError
from nmt.process import is_command_line
from nmt.training import RENDEZVOUS_VARIABLE

Value = TypeVar("Value")
_STEP_TIMEOUT = timedelta(minutes=5)
_CONTROL_TIMEOUT = timedelta(days=1)  # workers wait while rank 0 reads the corpus or validates


class DistributedContext:
    """This process's rank and group. Only rank 0 validates, writes files and reports progress."""

    def __init__(self, device: torch.device, environment: Mapping[str, str] = os.environ) -> None:
        self.rank, self.world_size, self.local_world_size = 0, 1, 1
        # Schedulers set some of these for single jobs too; only a launcher sets them all.
        names = "RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE", "LOCAL_RANK"
        if all(name in environment for name in names):
            values = (int(environment[name]) for name in names)
            self.rank, self.world_size, self.local_world_size, local_rank = values
        if self.world_size > 1:
            with _use_process_group_settings(environment):
                self._initialize_process_group(
                    device, local_rank, environment.get(RENDEZVOUS_VARIABLE, "")
                )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        # After an error the command line exits at once, whereas a host program may train again.
        if self.world_size > 1 and not (error_type and is_command_line()):
            distributed.destroy_process_group()

    @property
    def is_main_process(self) -> bool:
        """Whether this process has rank 0."""
        return self.rank == 0

    def wrap_module(self, module: nn.Module) -> nn.Module:
        """Return `module`, wrapped so that backward passes average gradients over all ranks."""
        if self.world_size == 1:
            return module
        with convert_distributed_errors():
            return nn.parallel.DistributedDataParallel(module, gradient_as_bucket_view=True)

    def all_reduce_sum(self, *values: float) -> list[float]:
        """Return the sum of each of `values` over all ranks."""
        return self._all_reduce(values, distributed.ReduceOp.SUM)

    def all_reduce_max(self, *values: float) -> list[float]:
        """Return the maximum of each of `values` over all ranks."""
        return self._all_reduce(values, distributed.ReduceOp.MAX)

    def barrier(self) -> None:
        """Block until every rank has called this method."""
        self.all_reduce_sum(0)

    def broadcast_object(self, value: Value) -> Value:
        """Return the `value` of rank 0, on every rank."""
        objects: list[Any] = [value]
        if self.world_size > 1:
            with convert_distributed_errors():
                distributed.broadcast_object_list(objects, 0, self._control_group)
        result: Value = objects[0]
        return result

    def broadcast_tensors(self, tensors: Sequence[Tensor]) -> None:
        """Overwrite `tensors` with their values on rank 0."""
        with convert_distributed_errors():
            for tensor in tensors if self.world_size > 1 else ():
                distributed.broadcast(tensor.data, 0)

    def _initialize_process_group(
        self, device: torch.device, local_rank: int, rendezvous_uri: str
    ) -> None:
        if distributed.is_initialized():
            raise UsageError("torch.distributed is already initialized in this process.")
        if device.type == "cuda":
            if self.local_world_size > torch.cuda.device_count():
                raise NmtError(
                    f"{self.local_world_size} processes need one GPU each, but this machine has "
                    f"{torch.cuda.device_count()}. Start fewer processes, or set "
                    "training.device: cpu."
                )
            torch.cuda.set_device(local_rank)
        backend = "nccl" if device.type == "cuda" else "gloo"
        # torch does not percent-decode a file:// URI.
        store_path = unquote(rendezvous_uri.removeprefix("file://"))
        with convert_distributed_errors():
            store = None
            if store_path:
                store = distributed.FileStore(  # type: ignore[attr-defined]
                    store_path, self.world_size
                )
            distributed.init_process_group(
                backend,
                timeout=_STEP_TIMEOUT,
                world_size=self.world_size,
                rank=self.rank,
                store=store,
            )
            self._control_group = distributed.new_group(backend="gloo", timeout=_CONTROL_TIMEOUT)

    def _all_reduce(self, values: Sequence[float], operation: Any) -> list[float]:
        if self.world_size <= 1:
            return [*values]
        tensor = torch.tensor(values, dtype=torch.float64)
        with convert_distributed_errors():
            distributed.all_reduce(tensor, operation, self._control_group)
        return tensor.tolist()


@contextmanager
def _use_process_group_settings(environment: Mapping[str, str]) -> Iterator[None]:
    """Export gloo's interface from `environment`; then restore it and `sys.excepthook`."""
    name = "GLOO_SOCKET_IFNAME"
    previous_interface, previous_hook = os.environ.get(name), sys.excepthook
    if name in environment:
        os.environ[name] = environment[name]
    try:
        yield
    finally:
        sys.excepthook = previous_hook  # init_process_group replaces it
        os.environ.pop(name, None)
        if previous_interface is not None:
            os.environ[name] = previous_interface


@contextmanager
def convert_distributed_errors() -> Iterator[None]:
    """Raise `ProcessGroupError` instead of a communication error of torch.distributed."""
    try:
        yield
    except RuntimeError as error:
        # gloo raises plain RuntimeErrors, which name its source file.
        if not isinstance(error, distributed.DistError) and "gloo" not in str(error):
            raise
        raise ProcessGroupError(
            "Another process of this training has exited or is unreachable. The last checkpoint "
            "is kept, and the same command resumes."
        ) from error
