"""Host-to-device copies."""

from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor


def copy_to_device(values: NDArray[Any] | Tensor, device: torch.device) -> Tensor:
    """Return the host array `values` as a tensor on `device`, sharing its memory on a CPU.

    CUDA stages pageable memory before the call returns, so its copy needs no stream
    synchronization. MPS would read `values` later, so its copy blocks.
    """
    tensor = values if isinstance(values, Tensor) else torch.from_numpy(values)
    return tensor.to(device, non_blocking=device.type == "cuda")
