"""Loads a kernel's machine code, with fallbacks for a platform on which that fails.

The order is: cached object code, then Numba's own JIT, then the operations' torch paths.
"""

import logging
from functools import cache
from typing import Any

from nmt.errors import NmtError
from nmt.kernels.cpu import registry

_PROBE_KERNEL = registry.TANH_FORWARD, ["float32:2", "float32:2"]
_logger = logging.getLogger("nmt")
_numba_entries: list[Any] = []  # code is unloaded when its entry is garbage-collected


class KernelCompilationError(NmtError):
    """Numba cannot compile a kernel."""

    def __init__(self, kernel_name: str, cause: Exception) -> None:
        super().__init__(
            f"Cannot compile the CPU kernel {kernel_name} ({_describe_error(cause)}). "
            "Reinstall numba and llvmlite, or set NUMBA_DISABLE_JIT=1 to run without kernels."
        )
        self.cause = cause


@cache
def can_load_kernels() -> bool:
    """Return whether this process can load kernels. If not, log one notice."""
    try:
        load_kernel(*_PROBE_KERNEL)
    except KernelCompilationError as error:
        _logger.warning(
            "Cannot compile the CPU kernels (%s). Using torch's operators, which are slower.",
            _describe_error(error.cause),
        )
        return False
    return True


def load_kernel(kernel_name: str, type_names: list[str]) -> int:
    """Return the address of `kernel_name` for `type_names`, or raise `KernelCompilationError`."""
    try:
        from nmt.kernels.jit.linker import link_kernel

        return link_kernel(kernel_name, type_names)
    except Exception as error:  # llvmlite and Numba have no common exception class.
        link_error = error
    try:
        from nmt.kernels.jit.compiler import compile_entry

        entry = compile_entry(kernel_name, type_names)
    except Exception as error:
        raise KernelCompilationError(kernel_name, error) from error
    if not _numba_entries:
        _logger.warning(
            "Cannot link the cached CPU kernels (%s). Compiling them at every start instead.",
            _describe_error(link_error),
        )
    _numba_entries.append(entry)
    return int(entry.address)


def _describe_error(error: Exception) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line}"
