"""Launches the kernels of `nmt.kernels.cpu` on CPU tensors.

Numba compiles a kernel once per signature. The machine code is cached on disk and linked with
llvmlite alone, because importing Numba takes longer than translating a line.
"""

import struct
from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor

from nmt.kernels.constants import VECTOR_WIDTH
from nmt.kernels.jit.loader import can_load_kernels, load_kernel
from nmt.kernels.jit.parallel import ENTRY_TYPE, run_parallel

_MIN_ROWS_PER_THREAD = 4
_UNSUPPORTED_DTYPES = torch.float64, torch.float16

Argument = Tensor | int | float | None


def is_supported(*tensors: Tensor) -> bool:
    """Return whether kernels load, and accept `tensors`: on a CPU, with rows of whole vectors."""
    for tensor in tensors:
        if (
            not tensor.is_cpu
            or tensor.shape[-1] % VECTOR_WIDTH
            or tensor.dtype in _UNSUPPORTED_DTYPES
        ):
            return False
    return not torch.compiler.is_exporting() and can_load_kernels()


def get_max_partitions() -> int:
    """Return the most partitions that `launch` makes. Reduction buffers need one row for each."""
    return torch.get_num_threads()


def launch(kernel_name: str, row_count: int, *arguments: Argument) -> None:
    """Run `kernel_name`, from `cpu.registry`, on partitions of `row_count` rows in parallel."""
    partition_count = 1
    if row_count >= 2 * _MIN_ROWS_PER_THREAD:
        partition_count = min(get_max_partitions(), row_count // _MIN_ROWS_PER_THREAD)
    values: list[float] = [0, partition_count, row_count]  # 0: the atomic partition counter
    signature: list[Any] = []
    for argument in arguments:
        if argument is not None and isinstance(argument, Tensor):
            if not argument.is_contiguous():
                raise ValueError(f"The kernel {kernel_name} requires contiguous tensors.")
            shape = argument.shape
            signature.append((argument.dtype, len(shape)))
            values.append(argument.data_ptr())
            values += shape
        else:
            signature.append(type(argument))
            values.append(argument or 0)
    entry, pack = _specialize_kernel(kernel_name, *signature)
    if partition_count > 1:
        run_parallel(entry, pack(*values), arguments)
    else:
        entry(pack(*values))


@cache
def _specialize_kernel(kernel_name: str, *signature: Any) -> tuple[Any, Callable[..., bytes]]:
    """Return the entry point for `signature`, and the function that packs its arguments."""
    type_names, layout = [], "qqq"
    for argument_type in signature:
        if isinstance(argument_type, tuple):
            dtype, dimension_count = argument_type
            type_names.append(f"{str(dtype).removeprefix('torch.')}:{dimension_count}")
            layout += "q" * (1 + dimension_count)
        else:
            type_names.append(argument_type.__name__)
            layout += "d" if argument_type is float else "q"
    return ENTRY_TYPE(load_kernel(kernel_name, type_names)), struct.Struct(layout).pack
