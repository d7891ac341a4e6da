"""The text classifier: an encoder, a pooling layer and an output layer."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from nmt.models.encoders import RnnEncoder
from nmt.models.layers import Dropout
from nmt.models.packing import Packing


class ClassifierOutput(NamedTuple):
    logits: Tensor  # [B, label_count], in fp32 or fp64
    weights: Tensor | None  # [B, S]: the pooling layer's attention weights


class SequenceClassifier(nn.Module):
    """`self_attention` maps a `Memory` to a `Memory`, and `pooling` that to a `PoolingOutput`."""

    def __init__(
        self, encoder: RnnEncoder, self_attention: nn.Module, pooling: nn.Module, label_count: int
    ) -> None:
        super().__init__()
        self.encoder = encoder
        self.relating = self_attention  # the attribute's name is part of the stored tensor names
        self.pooling = pooling
        self.dropout = Dropout()
        self.output_weight = nn.Parameter(torch.zeros(label_count, encoder.output_size))
        self.output_bias = nn.Parameter(torch.zeros(label_count))

    def forward(self, embedded: Tensor, packing: Packing) -> ClassifierOutput:
        """Return the logits for `embedded` `[N, D]` and `packing`, the results of `encoder.embed`.

        The input is embeddings, not token ids, so that adversarial training can perturb it.
        """
        vectors, weights = self.pooling(self.relating(self.encoder((embedded, packing))))
        features = self.dropout(vectors).to(self.output_weight.dtype)
        logits = functional.linear(features, self.output_weight, self.output_bias)
        return ClassifierOutput(logits, weights)
