"""GRU and LSTM gates, given the input projection `x` and the recurrent projection `u`."""

from typing import Any

import torch
from torch import Tensor

from nmt.kernels import onednn
from nmt.kernels.cpu import registry
from nmt.kernels.gradients import KernelFunction
from nmt.kernels.jit import launcher


def gru_cell(x: Tensor, u: Tensor, h: Tensor) -> Tensor:
    """Return the hidden state after `h` (Cho et al. 2014), with cuDNN's reset gate order."""
    if launcher.is_supported(h):
        new_h: Tensor = _GruFunction.call(x, u, h)
        return new_h
    (x_reset, x_update, x_candidate), (u_reset, u_update, u_candidate) = (
        x.chunk(3, -1),
        u.chunk(3, -1),
    )
    candidate = torch.tanh(x_candidate + torch.sigmoid(x_reset + u_reset) * u_candidate)
    return torch.lerp(candidate, h, torch.sigmoid(x_update + u_update))


def lstm_cell(x: Tensor, u: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
    """Return the new hidden and cell states. The cell state `c` stays in fp32 for accuracy."""
    if launcher.is_supported(c):
        state: tuple[Tensor, Tensor] = _LstmFunction.call(x, u, c)
        return state
    input_gate, forget_gate, candidate, output_gate = (x + u).chunk(4, -1)
    c = torch.sigmoid(forget_gate) * c + torch.sigmoid(input_gate) * torch.tanh(candidate)
    return torch.sigmoid(output_gate) * torch.tanh(c).to(x.dtype), c


def tanh(x: Tensor) -> Tensor:
    """Return the tanh of `x` `[R, D]`. `torch.tanh` is several times slower on a CPU."""
    y: Tensor = _TanhFunction.call(x) if launcher.is_supported(x) else torch.tanh(x)
    return y


class _TanhFunction(KernelFunction):
    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        y = torch.empty_like(x)
        launcher.launch(registry.TANH_FORWARD, x.shape[0], x, y)
        ctx.save_for_backward(y)
        return y

    @staticmethod
    def backward(ctx: Any, *d_outputs: Tensor) -> Any:
        return onednn.tanh_backward(*d_outputs, *ctx.saved_tensors)


class _GruFunction(KernelFunction):
    @staticmethod
    def forward(ctx: Any, x: Tensor, u: Tensor, h: Tensor) -> Tensor:
        ctx.save_for_backward(x, u, h)
        new_h = torch.empty_like(h)
        launcher.launch(registry.GRU_FORWARD, h.shape[0], x, u, h, new_h)
        return new_h

    @staticmethod
    def backward(ctx: Any, *d_outputs: Tensor) -> Any:
        inputs, d_out = ctx.saved_tensors, d_outputs[0].contiguous()
        gradients = tuple(map(torch.empty_like, inputs))
        launcher.launch(registry.GRU_BACKWARD, d_out.shape[0], *inputs, d_out, *gradients)
        return gradients


class _LstmFunction(KernelFunction):
    @staticmethod
    def forward(ctx: Any, x: Tensor, u: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
        ctx.save_for_backward(x, u, c)
        new_h, new_c = x.new_empty(c.shape), torch.empty_like(c)
        launcher.launch(registry.LSTM_FORWARD, c.shape[0], x, u, c, new_h, new_c)
        return new_h, new_c

    @staticmethod
    def backward(ctx: Any, *d_outputs: Tensor) -> Any:
        x, u, c = ctx.saved_tensors
        d_new_h, d_new_c = map(Tensor.contiguous, d_outputs)
        d_gates, d_c = torch.empty_like(x), torch.empty_like(c)
        launcher.launch(registry.LSTM_BACKWARD, c.shape[0], x, u, c, d_new_h, d_new_c, d_gates, d_c)
        return d_gates, d_gates, d_c
