"""The image encoder, whose input is the grid of region features that a backbone extracted."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from nmt.kernels.linear import get_activation_dtype
from nmt.kernels.transfer import copy_to_device
from nmt.models.encoders import Memory
from nmt.models.layers import Dropout, Linear


class RegionEncoder(nn.Module):
    """Projects any backbone's features to `output_size`, and normalizes them."""

    def __init__(self, input_size: int, output_size: int) -> None:
        super().__init__()
        self.project = Linear(input_size, output_size, has_norm=True)
        self.dropout = Dropout()

    def forward(self, source: NDArray[np.float16]) -> Memory:
        """Return the memory of the region features `source` `[B, S, D]`."""
        device, (batch_size, region_count, _) = self.project.weight.device, source.shape
        dtype = get_activation_dtype(self.project.get_compute_dtype())
        x = copy_to_device(source, device).to(dtype).flatten(0, 1)
        values = self.dropout(self.project(x)).unflatten(0, (batch_size, region_count))
        return Memory(values, torch.full([batch_size], region_count, device=device))
