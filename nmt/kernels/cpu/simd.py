"""A vector of VECTOR_WIDTH floats for Numba, read from and written to fp32, bf16 or integer rows.

Explicit vectors fix the order of every sum, which automatic vectorization does not.
"""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from nmt.kernels.constants import VECTOR_WIDTH

Array = Any
Vector = Any
NUMBA_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}


class Partition(NamedTuple):
    id: int
    start: int
    stop: int


def jit_inline(function: Callable[..., Any]) -> Any:
    wrappers = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return numba.njit(function, forceinline=True, **wrappers, **NUMBA_OPTIONS)


FLOAT_VECTOR = ir.VectorType(ir.FloatType(), VECTOR_WIDTH)
INT_VECTOR = ir.VectorType(ir.IntType(32), VECTOR_WIDTH)


_VectorType = type("VectorType", (types.Type,), {})
VECTOR = _VectorType("vector")
register_model(_VectorType)(
    lambda manager, value_type: models.PrimitiveModel(manager, value_type, FLOAT_VECTOR)
)


def make_int_vector(value: int) -> Any:
    return INT_VECTOR([value] * VECTOR_WIDTH)


def emit_broadcast(builder: Any, scalar: Any) -> Any:
    empty = ir.VectorType(scalar.type, VECTOR_WIDTH)(ir.Undefined)
    single = builder.insert_element(empty, scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(single, empty, make_int_vector(0))


def _as_vectors(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    return [
        value
        if value_type == VECTOR
        else emit_broadcast(builder, context.cast(builder, value, value_type, types.float32))
        for value_type, value in zip(signature.args, values, strict=True)
    ]


def _register_binary(function: Any, emit: Callable[..., Any], result: Any = VECTOR) -> Any:
    """Register `function` of two vectors with Numba. Either operand may be a scalar."""
    type_callable(function)(lambda _: lambda a, b: result if VECTOR in (a, b) else None)
    for operands in (VECTOR, VECTOR), (VECTOR, types.Number), (types.Number, VECTOR):
        lower_builtin(function, *operands)(
            lambda context, builder, *call: emit(builder, *_as_vectors(context, builder, *call))
        )
    return function


def _make_unary(emit: Callable[..., Any], result: Any = VECTOR) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *_as_vectors(context, builder, signature, values))

    return intrinsic(lambda _, x: (result(x), generate))


def _make_arithmetic(instruction: str) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"])


for _name, _instruction in ("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv"):
    _register_binary(getattr(operator, _name), _make_arithmetic(_instruction))
    _register_binary(getattr(operator, f"i{_name}"), _make_arithmetic(_instruction))


def _make_select(comparison: str) -> Callable[..., Any]:
    # A NaN in the first operand propagates, so that divergence is detected.
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), b, a)


def _make_reduction(combine: Callable[..., Any]) -> Callable[..., Any]:
    def emit(builder: Any, vector: Any) -> Any:
        width = VECTOR_WIDTH
        while width := width // 2:
            partner = INT_VECTOR([lane ^ width for lane in range(VECTOR_WIDTH)])
            vector = combine(builder, vector, builder.shuffle_vector(vector, vector, partner))
        return builder.extract_element(vector, ir.IntType(32)(0))

    return emit


def _emit_any_greater(builder: Any, a: Any, b: Any) -> Any:
    lanes = builder.bitcast(builder.fcmp_ordered(">", a, b), ir.IntType(VECTOR_WIDTH))
    return builder.icmp_unsigned("!=", lanes, lanes.type(0))


def _emit_power_of_two(builder: Any, x: Any) -> Any:
    return builder.bitcast(
        builder.shl(builder.bitcast(x, INT_VECTOR), make_int_vector(23)), FLOAT_VECTOR
    )


def _emit_llvm_call(name: str, builder: Any, x: Any) -> Any:
    value_type, full_name = (
        ir.FunctionType(FLOAT_VECTOR, [FLOAT_VECTOR]),
        f"llvm.{name}.v{VECTOR_WIDTH}f32",
    )
    return builder.call(cgutils.get_or_insert_function(builder.module, value_type, full_name), [x])


def _emit_greater(builder: Any, a: Any, b: Any) -> Any:
    return builder.uitofp(builder.fcmp_ordered(">", a, b), FLOAT_VECTOR)


maximum = _register_binary(lambda a, b: None, _make_select("<"))
minimum = _register_binary(lambda a, b: None, _make_select(">"))
is_greater = _register_binary(lambda a, b: None, _emit_greater)  # 1.0 or 0.0
is_any_greater = _register_binary(lambda a, b: None, _emit_any_greater, types.boolean)
broadcast = _make_unary(lambda builder, x: x)
sqrt = _make_unary(partial(_emit_llvm_call, "sqrt"))
reduce_sum = _make_unary(_make_reduction(_make_arithmetic("fadd")), types.float32)
reduce_max = _make_unary(_make_reduction(_make_select("<")), types.float32)
_power_of_two = _make_unary(_emit_power_of_two)


def emit_vector_pointer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    row = context.make_array(signature.args[0])(context, builder, values[0])
    element = context.get_data_type(signature.args[0].dtype)
    address = builder.gep(row.data, [values[1]])
    return builder.bitcast(address, ir.VectorType(element, VECTOR_WIDTH).as_pointer())


def _emit_load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    stored = builder.load(emit_vector_pointer(context, builder, signature, values), align=1)
    element = signature.args[0].dtype
    if element == types.uint16:  # bf16 is the upper half of fp32
        return builder.bitcast(
            builder.shl(builder.zext(stored, INT_VECTOR), make_int_vector(16)), FLOAT_VECTOR
        )
    return stored if element == types.float32 else builder.sitofp(stored, FLOAT_VECTOR)


def _emit_store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    element, vector = signature.args[0].dtype, values[2]
    stored_type = ir.VectorType(context.get_data_type(element), VECTOR_WIDTH)
    if element == types.uint16:
        rounded = builder.add(builder.bitcast(vector, INT_VECTOR), make_int_vector(0x8000))
        vector = builder.trunc(builder.lshr(rounded, make_int_vector(16)), stored_type)
    elif element == types.int8:
        vector = builder.trunc(
            builder.fptosi(_emit_llvm_call("rint", builder, vector), INT_VECTOR), stored_type
        )
    builder.store(vector, emit_vector_pointer(context, builder, signature, values), align=1)
    return context.get_dummy_value()


def _emit_prefetch(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    address, word = emit_vector_pointer(context, builder, signature, values), ir.IntType(32)
    value_type = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
    function = cgutils.get_or_insert_function(builder.module, value_type, "llvm.prefetch.p0")
    builder.call(function, [address, word(0), word(2), word(1)])  # to read, into L2, data
    return context.get_dummy_value()


def _emit_uniform(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    seed, position = (emit_broadcast(builder, builder.trunc(v, ir.IntType(32))) for v in values)
    bits = builder.xor(builder.add(position, INT_VECTOR(list(range(VECTOR_WIDTH)))), seed)
    for multiplier in 0x9E3779B1, 0x85EBCA6B, 0xC2B2AE35:
        bits = builder.mul(bits, make_int_vector(multiplier))
        bits = builder.xor(bits, builder.lshr(bits, make_int_vector(15)))
    top_bits = builder.sitofp(builder.lshr(bits, make_int_vector(8)), FLOAT_VECTOR)
    return builder.fmul(top_bits, FLOAT_VECTOR([2.0**-24] * VECTOR_WIDTH))


load: Any = intrinsic(lambda _, row, offset: (VECTOR(row, types.intp), _emit_load))
store: Any = intrinsic(lambda _, row, offset, x: (types.none(row, types.intp, x), _emit_store))
# An out-of-bounds prefetch does not fault.
prefetch: Any = intrinsic(lambda _, row, offset: (types.none(row, types.intp), _emit_prefetch))
# Uniform numbers in [0, 1): a hash of the seed and the position.
uniform: Any = intrinsic(lambda _, seed, offset: (VECTOR(types.int64, types.int64), _emit_uniform))

_LN2 = math.log(2)
# Adding this rounds to an integer, and leaves that integer's biased exponent in the low bits.
_ROUNDING_BIAS = 1.5 * 2**23 + 127


@jit_inline
def accumulate(row: Array, offset: int, x: Vector) -> None:
    store(row, offset, load(row, offset) + x)


@jit_inline
def exp(x: Vector) -> Vector:
    """Return exp(`x`) to fp32 precision, as 2 ** n times a Taylor series of the remainder."""
    x = minimum(maximum(x, -60.0), 60.0)  # far from denormal numbers, which are slow
    rounded = x * (1 / _LN2) + _ROUNDING_BIAS
    r = x - (rounded - _ROUNDING_BIAS) * _LN2
    series = ((((r * (1 / 720) + 1 / 120) * r + 1 / 24) * r + 1 / 6) * r + 0.5) * r + 1
    return (series * r + 1) * _power_of_two(rounded)


@jit_inline
def sigmoid(x: Vector) -> Vector:
    return 1 / (1 + exp(0 - x))


@jit_inline
def tanh(x: Vector) -> Vector:
    return 1 - 2 / (1 + exp(x + x))
