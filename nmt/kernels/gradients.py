"""Deferred gradients: a tensor that every time step reads gets one gradient per backward pass."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Generic, TypeVar

import torch
from torch import Tensor
from torch.autograd import Function

from nmt.kernels import onednn
from nmt.kernels.jit import launcher

GradientCollector = Callable[[], Sequence[Tensor | None]]
Value = TypeVar("Value")


class KernelFunction(Function):
    """An autograd function with low call overhead. Invoke it with `call`."""

    _fast_apply: ClassVar[Callable[..., Any]]

    def __init_subclass__(cls) -> None:
        cls._fast_apply = onednn.get_fast_apply(cls)

    @classmethod
    def call(cls, *arguments: Any) -> Any:
        """Return the result of `forward` on `arguments`, recorded if gradients are enabled."""
        if torch.is_grad_enabled():
            return cls._fast_apply(*arguments)
        return cls.forward(_NoGradContext(), *arguments)


class _NoGradContext:
    def save_for_backward(self, *tensors: Tensor | None) -> None:
        pass


class _DeferredGradients(KernelFunction):
    @staticmethod
    def forward(ctx: Any, collect: GradientCollector, *tensors: Tensor | None) -> Tensor:
        ctx.collect = collect
        ctx.save_for_backward(*tensors)
        return torch.empty(0)

    @staticmethod
    def backward(ctx: Any, *_: Tensor) -> Any:
        _ = ctx.saved_tensors  # raises if one was modified in place since the forward pass
        return None, *ctx.collect()


def defer_gradients(collect: GradientCollector, *tensors: Tensor | None) -> Tensor:
    """Return an empty autograd dependency, which functions take as an input instead of `tensors`.

    After the backward of all those functions, `collect` returns the gradients of `tensors`.
    """
    autograd_dependency: Tensor = _DeferredGradients.call(collect, *tensors)
    return autograd_dependency


class BackwardLocal(Generic[Value]):
    """A value that `create` makes anew for each backward pass.

    A pass that stops short of the deferred tensors thus leaves nothing behind for the next one.
    """

    def __init__(self, create: Callable[[], Value]) -> None:
        self._create = create
        self._values: dict[int, Value] = {}

    def get(self) -> Value:
        """Return the running backward pass's value."""
        pass_id = onednn.get_backward_pass_id()
        if pass_id not in self._values:
            if torch.is_grad_enabled():
                raise NotImplementedError("nmt's layers do not support create_graph=True.")
            self._values = {pass_id: self._create()}
        return self._values[pass_id]

    def pop(self) -> Value:
        """Return the running backward pass's value, and release it."""
        value = self.get()
        self._values = {}
        return value


class GradientAccumulator:
    """The tensor `value`, and an fp32 gradient buffer into which CPU kernels add in place.

    With `per_thread`, the buffer has a leading dimension with one entry per partition.
    """

    gradient: BackwardLocal[Tensor]

    def __init__(self, value: Tensor, *, per_thread: bool = False) -> None:
        self.value = value.contiguous()
        self.autograd_dependency: Tensor | None = None
        self.is_native = launcher.is_supported(value)
        if torch.is_grad_enabled():
            self.is_native &= onednn.has_backward_pass_id()
            if self.is_native:
                self._defer_gradient(value, per_thread)

    def _defer_gradient(self, value: Tensor, per_thread: bool) -> None:
        # The closures must not refer to `self`, which would be a cycle through the graph.
        shape = value.shape
        self.gradient = gradient = BackwardLocal(
            lambda: torch.zeros((launcher.get_max_partitions(), *shape) if per_thread else shape)
        )
        self.autograd_dependency = defer_gradients(
            lambda: [gradient.pop().sum(0) if per_thread else gradient.pop()], value
        )
