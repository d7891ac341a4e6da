"""Compiles a kernel to object code that needs neither Numba nor Python to run."""

from importlib import import_module
from typing import Any

import llvmlite.binding as llvm
import numba
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from nmt.kernels.cpu.simd import NUMBA_OPTIONS, Partition

_SCALARS = {"int": types.int64, "float": types.float32, "NoneType": types.none}


def compile_kernel(kernel_name: str, type_names: list[str], machine: Any, entry_name: str) -> bytes:
    """Return an object file for `machine` with `kernel_name` specialized for `type_names`.

    Its one function, `entry_name`, is that of `compile_entry`.
    """
    compiled = compile_entry(kernel_name, type_names)
    module = llvm.parse_assembly(compiled.inspect_llvm())
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    for defined in module.functions:
        if defined.name == compiled.native_name:
            defined.name = entry_name
        elif not defined.is_declaration:
            defined.linkage = "internal"
    # With all else internal, the optimizer drops Numba's error paths, which call into Python.
    builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=2))
    builder.getModulePassManager().run(module, builder)
    return bytes(machine.emit_object(module))


def compile_entry(kernel_name: str, type_names: list[str]) -> Any:
    """Return a Numba `cfunc` that runs `kernel_name`, specialized for `type_names`.

    It takes the 64-bit words that `launcher.launch` packs.
    """
    module_name, function_name = kernel_name.split(".")
    function = getattr(import_module(f"nmt.kernels.cpu.{module_name}"), function_name)
    unpack = _make_unpacker([_parse_type(name) for name in type_names])

    def entry(words: Any) -> None:
        partition_count, row_count = words[1], words[2]
        index = _fetch_and_increment(words)
        while index < partition_count:
            partition = Partition(
                index,
                row_count * index // partition_count,
                row_count * (index + 1) // partition_count,
            )
            function(*unpack(partition, words))
            index = _fetch_and_increment(words)

    return numba.cfunc(types.void(types.CPointer(types.int64)), **NUMBA_OPTIONS)(entry)


def _parse_type(name: str) -> Any:
    if name in _SCALARS:
        return _SCALARS[name]
    element, dimensions = name.replace("bfloat16", "uint16").split(":")
    return types.Array(getattr(types, element), int(dimensions), "C")


def _type_fetch_and_increment(_: Any, words: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.atomic_rmw("add", values[0], ir.IntType(64)(1), "monotonic")

    return types.int64(words), generate


_fetch_and_increment: Any = intrinsic(_type_fetch_and_increment)


def _make_unpacker(argument_types: list[Any]) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        position = 2

        def read_word() -> Any:
            nonlocal position
            position += 1
            return builder.load(builder.gep(values[1], [ir.IntType(64)(position)]))

        arguments = [
            _unpack_argument(context, builder, numba_type, read_word)
            for numba_type in argument_types
        ]
        return context.make_tuple(builder, signature.return_type, [values[0], *arguments])

    return intrinsic(
        lambda _, partition, words: (
            types.Tuple([partition, *argument_types])(partition, words),
            generate,
        )
    )


def _unpack_argument(context: Any, builder: Any, numba_type: Any, read_word: Any) -> Any:
    first_word = read_word()
    if numba_type == types.none:
        return context.get_dummy_value()
    if numba_type == types.int64:
        return first_word
    if numba_type == types.float32:
        return builder.fptrunc(builder.bitcast(first_word, ir.DoubleType()), ir.FloatType())
    element = context.get_data_type(numba_type.dtype)
    item_size = ir.IntType(64)(context.get_abi_sizeof(element))
    shape = [read_word() for _ in range(numba_type.ndim)]
    strides = [item_size]
    for size in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], size))
    array = context.make_array(numba_type)(context, builder)
    address = builder.inttoptr(first_word, element.as_pointer())
    populate_array(array, address, shape, strides, item_size, meminfo=None)
    return array._getvalue()
