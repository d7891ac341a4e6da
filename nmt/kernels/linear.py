"""A linear layer's matrix multiplication in each precision, with a deferred weight gradient."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from nmt.kernels import int8, matmul, onednn
from nmt.kernels.backend import MatmulBackend, select_backend
from nmt.kernels.gradients import BackwardLocal, KernelFunction, defer_gradients
from nmt.kernels.onednn import MatmulFunction

_Record = tuple[Tensor, ...]  # one call's operands for the weight gradient


def get_activation_dtype(compute_dtype: torch.dtype) -> torch.dtype:
    """Return the activation dtype for `compute_dtype`. Integers use fp32; int8 training, bf16."""
    if compute_dtype.is_floating_point:
        return compute_dtype
    is_int8_training = compute_dtype is torch.int8 and torch.is_grad_enabled()
    return torch.bfloat16 if is_int8_training else torch.float32


def prepack_weights(
    weight: Tensor, bias: Tensor | None, compute_dtype: torch.dtype
) -> MatmulFunction:
    """Return a function that computes `x @ weight.T + bias` in `compute_dtype`.

    It holds packed weights. The weight gradient of all its calls is one large multiplication per
    backward pass.
    """
    needs_gradients = torch.is_grad_enabled()
    if needs_gradients and not onednn.has_backward_pass_id():
        return lambda x: functional.linear(
            x, weight.to(x.dtype), None if bias is None else bias.to(x.dtype)
        )
    use_int8 = compute_dtype is torch.int8 and int8.is_supported(weight)
    dtype = torch.float32 if use_int8 else get_activation_dtype(compute_dtype)
    operands = weight.detach().to(dtype), None if bias is None else bias.detach().to(dtype)
    backend = select_backend(compute_dtype, weight)
    if not needs_gradients:
        return int8.make_linear(*operands) if use_int8 else backend.make_linear(*operands)
    linear = _Int8Linear(*operands) if use_int8 else _FloatLinear(*operands, backend)
    linear.needs_weight_gradient = weight.requires_grad
    linear.needs_bias_gradient = bias is not None and bias.requires_grad
    autograd_dependency = defer_gradients(linear.collect_gradients, weight, bias)
    return lambda x: _LinearFunction.call(x, linear, autograd_dependency)


class _DeferredLinear:
    forward: MatmulFunction
    needs_weight_gradient: bool
    needs_bias_gradient: bool

    def __init__(self, weight: Tensor) -> None:
        size, device = len(weight), weight.device
        dtype = torch.promote_types(weight.dtype, torch.float32)
        self._d_bias = BackwardLocal(lambda: torch.zeros(size, dtype=dtype, device=device))
        self._records: BackwardLocal[list[_Record]] = BackwardLocal(list)

    def backward(self, x: Tensor, d_y: Tensor) -> Tensor:
        records = self._records.get()
        if self.needs_bias_gradient:
            self._d_bias.get().add_(d_y.sum(0))
        # A recorded `x` with its history would form a reference cycle.
        d_x, record = self._compute_input_gradient(x.detach(), d_y)
        if self.needs_weight_gradient:
            records.append(record)
        return d_x

    def collect_gradients(self) -> tuple[Tensor | None, Tensor | None]:
        operands = [matmul.stack_rows([*part]) for part in zip(*self._records.pop(), strict=True)]
        d_weight = self._compute_weight_gradient(*operands) if operands else None
        return d_weight, self._d_bias.pop() if self.needs_bias_gradient else None

    def _compute_input_gradient(self, x: Tensor, d_y: Tensor) -> tuple[Tensor, _Record]:
        raise NotImplementedError

    def _compute_weight_gradient(self, *operands: Tensor) -> Tensor:
        raise NotImplementedError


class _FloatLinear(_DeferredLinear):
    def __init__(self, weight: Tensor, bias: Tensor | None, backend: MatmulBackend) -> None:
        super().__init__(weight)
        self._backend = backend
        self.forward = backend.make_linear(weight, bias)
        self._multiply_by_weight = backend.make_matmul(weight)

    def _compute_input_gradient(self, x: Tensor, d_y: Tensor) -> tuple[Tensor, _Record]:
        return self._multiply_by_weight(d_y), (x, d_y)

    def _compute_weight_gradient(self, *operands: Tensor) -> Tensor:
        x, d_y = operands
        return self._backend.matmul(d_y.t(), x)


class _Int8Linear(_DeferredLinear):
    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__(weight)
        quantized, scale = int8.quantize_per_tensor(weight)
        multiply_by_transpose = int8.make_matmul(quantized.t())
        self._multiply_by_weight = int8.make_matmul(quantized)
        output_scales, self._input_scales = (torch.full([size], scale) for size in weight.shape)
        self.forward = lambda x: int8.multiply(
            int8.quantize_rows(x), multiply_by_transpose, output_scales, bias, x.dtype
        )

    def _compute_input_gradient(self, x: Tensor, d_y: Tensor) -> tuple[Tensor, _Record]:
        quantized, scales = rows = int8.quantize_rows(d_y)
        d_x = int8.multiply(rows, self._multiply_by_weight, self._input_scales, None, x.dtype)
        return d_x, (x, quantized[: len(scales)], scales)

    def _compute_weight_gradient(self, *operands: Tensor) -> Tensor:
        # The multiplication reduces over rows, so the row scales of `d_y` are folded into `x`.
        x, d_y, scales = operands
        x, scale = int8.quantize_per_tensor(x, scales)
        return int8.dequantize_in_place(onednn.int_mm(d_y.t(), x), scale)


class _LinearFunction(KernelFunction):
    @staticmethod
    def forward(ctx: Any, x: Tensor, linear: _DeferredLinear, dependency: Tensor) -> Tensor:
        ctx.save_for_backward(x)
        ctx.linear = linear
        return linear.forward(x)

    @staticmethod
    def backward(ctx: Any, *d_outputs: Tensor) -> Any:
        return ctx.linear.backward(*ctx.saved_tensors, *d_outputs), None, None
