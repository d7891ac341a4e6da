"""Selection of the matrix multiplication for floating-point operands."""

from typing import Protocol

import torch
from torch import Tensor

from nmt.kernels import int16, matmul
from nmt.kernels.jit import launcher
from nmt.kernels.onednn import MatmulFunction


class MatmulBackend(Protocol):
    """The interface of the modules `matmul` and `int16`."""

    def make_linear(self, weight: Tensor, bias: Tensor | None) -> MatmulFunction: ...

    def make_matmul(self, matrix: Tensor) -> MatmulFunction: ...

    def matmul(self, a: Tensor, b: Tensor, is_symmetric: bool = False) -> Tensor: ...


def select_backend(compute_dtype: torch.dtype, weight: Tensor) -> MatmulBackend:
    """Return the backend for the products that involve `weight`, in `compute_dtype`."""
    if compute_dtype is torch.int16 and launcher.is_supported(weight, weight.t()):
        return int16
    return matmul
