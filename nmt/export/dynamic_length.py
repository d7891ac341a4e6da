"""Replacements for the two encoder components that tracing would specialize to one length."""

import torch
from torch import Tensor

from nmt.models.packing import Packing
from nmt.models.rnn import GruCell, RnnCell

# The index in torch's gate order of each of ONNX's gates.
_GRU_GATE_ORDER = 1, 0, 2
_LSTM_GATE_ORDER = 0, 3, 1, 2


class SingleSequencePacking(Packing):
    """The packing of a batch that consists of the one sequence `tokens` `[S]`."""

    def __init__(self, tokens: Tensor) -> None:
        self.batch_sizes, self.lengths = [], torch.full([1], tokens.shape[0])

    def unpack(self, packed: Tensor) -> Tensor:
        return packed[None]

    def reverse_sequences(self, packed: Tensor) -> Tensor:
        return packed.flip(0)


class OnnxCell:
    """Runs the time loop of `cell` as ONNX's GRU or LSTM operator."""

    def __init__(self, cell: RnnCell) -> None:
        self._cell = cell

    def run_packed(self, x: Tensor, batch_sizes: list[int]) -> Tensor:
        """Return the outputs `[S, D]` for the one sequence `x`. `batch_sizes` is ignored."""
        cell, is_gru = self._cell, isinstance(self._cell, GruCell)
        gate_order = _GRU_GATE_ORDER if is_gru else _LSTM_GATE_ORDER

        def reorder_gates(parameter: Tensor | None) -> Tensor:
            assert parameter is not None
            gates = parameter.split(cell.hidden_size)
            return torch.cat([gates[index] for index in gate_order])[None]

        bias = reorder_gates(cell.input.bias)
        weights = reorder_gates(cell.input.weight), reorder_gates(cell.recurrent.weight)
        outputs = torch.onnx.ops.symbolic(
            "GRU" if is_gru else "LSTM",
            (x[:, None], *weights, torch.cat([bias, torch.zeros_like(bias)], 1)),
            {"hidden_size": cell.hidden_size} | ({"linear_before_reset": 1} if is_gru else {}),
            dtype=x.dtype,
            shape=(x.shape[0], 1, 1, cell.hidden_size),
        )
        return outputs[:, 0, 0]
