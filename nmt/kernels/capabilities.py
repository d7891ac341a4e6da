"""The instruction sets that torch can use on this CPU."""

import os
from functools import cache

import torch

from nmt.kernels import onednn
from nmt.kernels.jit import loader

_ISAS_WITHOUT_AVX512_VNNI = {"SSE41", "AVX", "AVX2", "AVX2_VNNI", "AVX2_VNNI_2", "AVX512_CORE"}
_CPUS_WITH_ONE_INT16_MULTIPLIER = {"haswell", "broadwell", "bdver4", "znver1", "znver2"}


def has_vnni() -> bool:
    """Return whether `onednn.int_mm` uses AVX512-VNNI, and so is both fast and exact.

    torch selects oneDNN from the CPU's features alone. If the environment limits oneDNN to an
    older instruction set, its 16-bit intermediate sums saturate.
    """
    is_allowed = _get_max_isa() not in _ISAS_WITHOUT_AVX512_VNNI and onednn.has_int_mm()
    return is_allowed and _has_avx512("avx512_vnni") and _is_int_mm_exact()


def has_avx_vnni() -> bool:
    """Return whether oneDNN can use the 256-bit VNNI instructions of CPUs without AVX-512."""
    return _get_max_isa() not in ("SSE41", "AVX", "AVX2") and _has_feature("avx_vnni")


def _get_max_isa() -> str:
    return (os.environ.get("ONEDNN_MAX_CPU_ISA") or os.environ.get("DNNL_MAX_CPU_ISA", "")).upper()


@cache
def _is_int_mm_exact() -> bool:
    """oneDNN reads its limit once, so the environment may no longer show it."""
    size = 64
    matrix = torch.full((size, size), 127, dtype=torch.int8, device="cpu")
    return bool((onednn.int_mm(matrix, matrix) == size * 127**2).all())


def has_avx2() -> bool:
    """Return whether torch uses AVX2 or later, and has oneDNN."""
    is_used = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    return is_used and bool(torch.backends.mkldnn.is_available())


def has_fast_int16() -> bool:
    """Return whether torch uses AVX2 only, on a CPU that issues two int16 multiplies per cycle."""
    if torch.backends.cpu.get_cpu_capability() != "AVX2" or not loader.can_load_kernels():
        return False
    import llvmlite.binding as llvm  # Only now known to be loadable.

    return llvm.get_host_cpu_name() not in _CPUS_WITH_ONE_INT16_MULTIPLIER


def has_native_bf16() -> bool:
    """Return whether the CPU has bf16 instructions. Emulated bf16 is slower than fp32."""
    return onednn.is_bf16_supported() and (_has_avx512("avx512_bf16") or _has_feature("bf16"))


def _has_avx512(feature: str) -> bool:
    return torch.backends.cpu.get_cpu_capability() == "AVX512" and _has_feature(feature)


def _has_feature(feature: str) -> bool:
    return bool(torch.cpu.get_capabilities().get(feature))
