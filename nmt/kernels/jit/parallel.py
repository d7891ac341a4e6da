"""Runs a kernel's entry point on several threads, which claim partitions from an atomic counter."""

import ctypes
import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import torch
from torch import Tensor

from nmt.kernels import onednn

ENTRY_TYPE = ctypes.CFUNCTYPE(None, ctypes.c_char_p)
_MIN_POOL_ELEMENTS = 100_000  # For smaller operands, waking a thread costs more than it saves.


def run_parallel(entry: Any, words: bytes, arguments: tuple[object, ...]) -> None:
    """Call `entry(words)` on torch's number of threads. `words` is the packed `arguments`."""
    if _gomp_parallel:
        _gomp_parallel(entry, words, torch.get_num_threads(), 0)
        return
    tensors = [argument for argument in arguments if isinstance(argument, Tensor)]
    if sum(map(Tensor.numel, tensors)) < _MIN_POOL_ELEMENTS:
        entry(words)
        return
    pool = _get_thread_pool(os.getpid())
    # Each job references `tensors`, so that they outlive it even if this thread is interrupted.
    job_count = torch.get_num_threads() - 1
    jobs = [pool.submit(lambda _: entry(words), tensors) for _ in range(job_count)]
    entry(words)
    for job in jobs:
        if not job.cancel():
            job.result()


@cache
def _get_thread_pool(process_id: int) -> ThreadPoolExecutor:
    """A forked process inherits no threads, so each `process_id` has its own pool."""
    return ThreadPoolExecutor(thread_name_prefix=f"nmt-kernels-{process_id}")


def _find_gomp_parallel() -> Any:
    """Prefer the OpenMP runtime that torch loaded, whose threads are already running."""
    function = getattr(onednn.load_torch_library(), "GOMP_parallel", None)
    if function:
        function.argtypes = [ENTRY_TYPE, ctypes.c_char_p, ctypes.c_uint, ctypes.c_uint]
        function.restype = None
    return function


_gomp_parallel = _find_gomp_parallel()
