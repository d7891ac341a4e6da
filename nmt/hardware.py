"""Selects the device, the compute dtype and the thread count for the available hardware."""

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

import torch

from nmt.errors import NmtError
from nmt.kernels.capabilities import has_avx2, has_fast_int16, has_native_bf16, has_vnni
from nmt.kernels.onednn import load_torch_library
from nmt.process import is_command_line

Job = TypeVar("Job")
_DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "int16": torch.int16, "int8": torch.int8}
_MAX_WORKERS = 4  # more would only contend for the GIL
_TORCH_LIBRARY = load_torch_library()
_CGROUP_ROOT = Path("/sys/fs/cgroup")


def select_device(name: str) -> torch.device:
    """Return the device called `name`. "auto" selects CUDA if it is available, else the CPU."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    checks = {"cpu": lambda: True, "cuda": torch.cuda.is_available, "mps": torch.mps.is_available}
    if name not in checks or not checks[name]():
        raise NmtError(f"Device '{name}' is not available to torch. Set the device to auto or cpu.")
    return torch.device(name)


def select_training_dtype(precision: str, device: torch.device) -> torch.dtype:
    """Return the matmul dtype for `precision` on `device`. Weights and optimizer state are fp32."""
    has_int8 = device.type == "cpu" and has_vnni()
    if precision == "auto" and _has_bf16(device):
        precision = "int8" if has_int8 else "bf16"
    elif precision == "auto":
        precision = "int16" if device.type == "cpu" and has_fast_int16() else "fp32"
    if precision == "int16" and device.type != "cpu":
        raise NmtError("Training in int16 requires the CPU. Set the precision to auto.")
    return _parse_precision(precision, has_int8, "Training in int8 requires a CPU with AVX512-VNNI")


def select_decoding_dtype(precision: str, device: torch.device) -> torch.dtype:
    """Return the matmul dtype for `precision` on `device`. "auto" is int8 where supported."""
    has_int8 = device.type == "cpu" and has_avx2()
    if precision == "auto":
        precision = "int8" if has_int8 else "fp32"
    return _parse_precision(precision, has_int8, "Decoding in int8 requires a CPU with AVX2")


def configure_decoding(device_name: str, precision: str) -> tuple[torch.device, torch.dtype]:
    """Return the device and dtype for `device_name` and `precision`.

    On the command line, this also sets torch's thread count.
    """
    if is_command_line():
        torch.set_num_threads(get_thread_limit())  # also disables MKL's dynamic thread count
    # int8 is implemented only for the CPU.
    device = select_device("cpu" if device_name == "auto" and precision == "int8" else device_name)
    return device, select_decoding_dtype(precision, device)


def format_hardware(device: torch.device, dtype: torch.dtype) -> str:
    """Return a description of `device` and `dtype`, such as "bf16 on CUDA"."""
    precision = next(name for name, value in _DTYPES.items() if value is dtype)
    if device.type == "cpu":
        return f"{precision} on the CPU, threads: {torch.get_num_threads()}"
    return f"{precision} on {device.type.upper()}"


def _parse_precision(precision: str, has_int8: bool, int8_error: str) -> torch.dtype:
    if precision == "int8" and not has_int8:
        raise NmtError(f"{int8_error}. Set the precision to auto or fp32.")
    return _DTYPES[precision]


def _has_bf16(device: torch.device) -> bool:
    """Return whether `device` has native bf16. Emulated bf16 is slower than fp32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and has_native_bf16()


@contextmanager
def use_thread_count(thread_count: int) -> Iterator[None]:
    """Set torch's process-wide thread count to `thread_count` within the block."""
    previous_count = torch.get_num_threads()
    torch.set_num_threads(thread_count)
    try:
        yield
    finally:
        torch.set_num_threads(previous_count)


@contextmanager
def use_local_thread_count(thread_count: int) -> Iterator[None]:
    """Set the calling thread's intra-op thread count to `thread_count` within the block.

    `torch.set_num_threads` would also apply to every thread that the host starts meanwhile.
    """
    previous_count = torch.get_num_threads()  # also initializes a new thread, which would undo this
    with ExitStack() as stack:
        if thread_count != previous_count:
            set_count = getattr(_TORCH_LIBRARY, "omp_set_num_threads", torch.set_num_threads)
            set_count(thread_count)
            stack.callback(set_count, previous_count)
            if set_mkl_count := getattr(_TORCH_LIBRARY, "MKL_Set_Num_Threads_Local", None):
                stack.callback(set_mkl_count, set_mkl_count(thread_count))
        yield


def run_in_threads(
    function: Callable[[Job], None], jobs: Sequence[Job], device: torch.device
) -> None:
    """Call `function` on each of `jobs`, in threads that partition the cores of a CPU `device`.

    While one worker holds the GIL, which uses one core, the others run kernels.
    """
    thread_count = torch.get_num_threads()
    worker_count = min(thread_count, _MAX_WORKERS, len(jobs) // 2) if device.type == "cpu" else 1
    if worker_count <= 1:
        for job in jobs:
            function(job)
        return

    def run_job(job: Job) -> None:
        with use_local_thread_count(thread_count // worker_count):
            function(job)

    with ThreadPoolExecutor(worker_count) as pool:
        list(pool.map(run_job, jobs))


def get_thread_limit() -> int:
    """Return torch's thread count, capped at the container's CPU quota to avoid throttling."""
    return min(torch.get_num_threads(), read_cpu_quota() or sys.maxsize)


@cache
def read_cpu_quota(cgroup_root: Path = _CGROUP_ROOT) -> int | None:
    """Return the number of cores that the cgroup at `cgroup_root` may use, or None if unlimited."""
    for file_names in ["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]:
        with suppress(OSError, ValueError):  # the file is missing, or the quota is "max"
            content = " ".join((cgroup_root / name).read_text() for name in file_names)
            quota, period = map(int, content.split())
            if quota > 0:
                return max(1, math.floor(quota / period))
    return None
