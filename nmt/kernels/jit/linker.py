"""Loads a kernel's object code from the cache, or compiles it, and links it into the process."""

import sys
import threading
from functools import cache
from typing import Any

import llvmlite.binding as llvm
import torch

from nmt.kernels.jit import code_cache

ENTRY_SYMBOL = "nmt_kernel"
_lock = threading.Lock()
_libraries: list[Any] = []  # code is unloaded when its library is garbage-collected


def link_kernel(kernel_name: str, type_names: list[str]) -> int:
    """Return the address of `kernel_name` ("module.function"), compiled for `type_names`."""
    target = _get_target_triple(), _get_target_cpu()
    name = code_cache.make_entry_name(kernel_name, (type_names, target))
    with _lock:
        code = code_cache.read_entry(name)
        if code is None:
            from nmt.kernels.jit.compiler import compile_kernel

            code = compile_kernel(kernel_name, type_names, _create_target_machine(), ENTRY_SYMBOL)
            code_cache.write_entry(name, code)
        builder = llvm.JITLibraryBuilder().add_object_img(code).add_current_process()
        library = builder.export_symbol(ENTRY_SYMBOL).link(_get_jit(), f"{name}-{len(_libraries)}")
        _libraries.append(library)
        return int(library[ENTRY_SYMBOL])


def _get_target_triple() -> str:
    """On Windows the objects are ELF too, because LLVM's JIT can abort on COFF relocations."""
    return str(llvm.get_process_triple()) + ("-elf" if sys.platform == "win32" else "")


@cache
def _get_target_cpu() -> tuple[str, str]:
    """The CPU's name and features. If torch is limited to AVX2, so are the kernels."""
    if torch.backends.cpu.get_cpu_capability() == "AVX2":
        return "x86-64-v3", ""
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def _create_target_machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    name, features = _get_target_cpu()
    target = llvm.Target.from_triple(_get_target_triple())
    return target.create_target_machine(name, features, opt=3, reloc="pic", codemodel="small")


@cache
def _get_jit() -> Any:
    """Unlike the default linker, JITLink keeps sections within the range of their relocations."""
    return llvm.create_lljit_compiler(
        _create_target_machine(), use_jit_link=sys.platform != "win32", suppress_errors=True
    )
