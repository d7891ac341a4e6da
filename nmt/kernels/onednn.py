"""Every private torch operator and attribute that nmt uses, each with a public fallback.

They are oneDNN's matrix multiplications, the multi-tensor operators and some autograd internals.
"""

import ctypes
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any

import torch
from torch import Tensor

MatmulFunction = Callable[[Tensor], Tensor]  # multiplies rows by a fixed matrix

_FOREACH_OPERATIONS = "add_", "addcdiv_", "lerp_", "mul", "mul_", "norm", "sqrt_"
_PATHS = {
    "linear": "ops.mkldnn._linear_pointwise.default",
    "linear_prepack": "ops.mkldnn._reorder_linear_weight",
    "is_bf16_supported": "ops.mkldnn._is_mkldnn_bf16_supported",
    "qlinear": "ops.onednn.qlinear_pointwise.default",
    "qlinear_prepack": "ops.onednn.qlinear_prepack",
    "int_mm": "_int_mm",
    "tanh_backward": "ops.aten.tanh_backward",
    "backward_pass_id": "_C._current_graph_task_id",
    "function_base": "_C._FunctionBase",
    "library_path": "_C.__file__",
    "version": "Tensor._version.__get__",
} | {f"foreach_{name}": f"_foreach_{name}" for name in _FOREACH_OPERATIONS}
_TYPICAL_ROW_COUNT = 128
_HAS_ONEDNN = torch.backends.mkldnn.is_available()


def _resolve(path: str) -> Any:
    try:
        return attrgetter(path)(torch)
    except (AttributeError, RuntimeError):
        return None


_OPERATORS = {name: _resolve(path) for name, path in _PATHS.items()}  # None if torch lacks one


def is_bf16_supported() -> bool:
    """Return whether oneDNN can multiply bf16 matrices on this CPU."""
    query = _OPERATORS["is_bf16_supported"]
    return bool(_HAS_ONEDNN and query and query())


def is_linear_supported(weight: Tensor) -> bool:
    """Return whether `linear` and `prepack_linear` accept `weight`. If not, use torch's matmul."""
    is_available = _HAS_ONEDNN and _OPERATORS["linear"] and _OPERATORS["linear_prepack"]
    if not (is_available and weight.is_cpu) or torch.compiler.is_exporting():
        return False
    return is_bf16_supported() if weight.dtype is torch.bfloat16 else weight.dtype is torch.float32


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Return `x @ weight.T + bias`, without autograd. `weight` may be prepacked."""
    y: Tensor = _OPERATORS["linear"](x, weight, bias, "none", [], "")
    return y


def prepack_linear(weight: Tensor) -> Tensor:
    """Return `weight` in oneDNN's blocked layout, for `linear`."""
    packed: Tensor = _OPERATORS["linear_prepack"](weight, _TYPICAL_ROW_COUNT)
    return packed


def has_int_mm() -> bool:
    """Return whether `int_mm` is torch's operator rather than the slow fallback."""
    return _OPERATORS["int_mm"] is not None


def int_mm(a: Tensor, b: Tensor) -> Tensor:
    """Return `a @ b` in int32, for the int8 matrices `a` and `b`."""
    operator = _OPERATORS["int_mm"]
    sums: Tensor = operator(a, b) if operator else (a.double() @ b.double()).int()
    return sums


def make_qlinear(weight: Tensor) -> MatmulFunction:
    """Return a function of int8 rows `x` that computes `x @ weight.T` in fp32, without VNNI.

    AVX2 multiplies unsigned by signed bytes, so `x` is offset by 128 and a bias cancels that.
    """
    qlinear, prepack = _OPERATORS["qlinear"], _OPERATORS["qlinear_prepack"]
    if not (_HAS_ONEDNN and qlinear and prepack):
        matrix = weight.double().t()
        return lambda x: (x.double() @ matrix).float()
    packed, bias = prepack(weight, None), -128.0 * weight.sum(1)
    scale, zero_point = torch.ones(1), torch.zeros(1, dtype=torch.int64)
    arguments: Any = 1.0, 0, packed, scale, zero_point, bias, 1.0, 0, torch.float32, "none", [], ""
    return lambda x: qlinear(x.view(torch.uint8) ^ 128, *arguments)


def tanh_backward(d_y: Tensor, y: Tensor) -> Tensor:
    """Return the gradient of tanh's input, given its output `y` and that output's gradient."""
    operator = _OPERATORS["tanh_backward"]
    d_x: Tensor = operator(d_y, y) if operator else d_y * (1 - y * y)
    return d_x


def apply_foreach(method: str, tensors: Sequence[Tensor], *operands: Any, **options: Any) -> Any:
    """Call the `Tensor` method `method` on each of `tensors`: on CUDA, in one kernel launch.

    Each of `operands` is a scalar, or a sequence with one tensor per item of `tensors`. Returns the
    results, unless `method` works in place.
    """
    if operator := _OPERATORS[f"foreach_{method}"]:
        return operator(tensors, *operands, **options)
    columns = [x if isinstance(x, Sequence) else [x] * len(tensors) for x in operands]
    rows = zip(tensors, *columns, strict=True)
    return [getattr(tensor, method)(*arguments, **options) for tensor, *arguments in rows]


def has_backward_pass_id() -> bool:
    """Return whether `get_backward_pass_id` works. If not, leave gradients to autograd."""
    return _OPERATORS["backward_pass_id"] is not None


def get_backward_pass_id() -> int:
    """Return a number that identifies the running `backward` or `autograd.grad` call."""
    pass_id: int = _OPERATORS["backward_pass_id"]()
    return pass_id


def get_fast_apply(function: type[torch.autograd.Function]) -> Callable[..., Any]:
    """Return `function.apply` without its torch.func support, which outweighs a small kernel."""
    descriptor = vars(_OPERATORS["function_base"] or object).get("apply")
    apply: Callable[..., Any] = descriptor.__get__(None, function) if descriptor else function.apply
    return apply


def get_fingerprint(tensor: Tensor) -> object:
    """Return a value that changes when `tensor` is updated in place or gets other storage.

    If `tensor` has no version counter, the value is unequal to every earlier one.
    """
    try:
        return tensor.data_ptr(), _OPERATORS["version"](tensor)
    except (RuntimeError, TypeError):  # an inference tensor, or no such attribute
        return object()


def load_torch_library() -> ctypes.CDLL:
    """Return a handle that resolves the symbols of the OpenMP and MKL that torch loaded."""
    return ctypes.CDLL(_OPERATORS["library_path"])  # None opens the process's global symbols
