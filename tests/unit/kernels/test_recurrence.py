"""The fused time loop against the cell's own loop, which fp64 selects."""

from unittest import mock

import numpy as np
import pytest
import torch

from nmt.hardware import use_thread_count
from nmt.kernels import recurrence
from nmt.models.packing import Packing
from nmt.models.rnn import GruCell, LstmCell

LENGTHS = np.array([40, 1, 3, 300, 5, 2, 6, 4, 40, 1, 17])
PACKING = Packing(LENGTHS, torch.device("cpu"))


def run_cell(cell, x):
    """Return the outputs of `cell` for `x`, and the call count of the fused loop."""
    with mock.patch.object(recurrence, "run_sequences", wraps=recurrence.run_sequences) as fused:
        return cell.run_packed(x, PACKING.batch_sizes), fused.call_count


@pytest.mark.parametrize("cell_type", [GruCell, LstmCell])
@pytest.mark.parametrize("hidden_size", [16, 48])
@torch.no_grad()
def test_fused_loop_matches_stepwise_loop(cell_type, hidden_size):
    cell, x = cell_type(32, hidden_size), 3 * torch.randn(LENGTHS.sum(), 32)
    actual, fused_count = run_cell(cell, x)
    expected, reference_count = run_cell(cell.double(), x.double())
    assert (fused_count, reference_count) == (1, 0)
    torch.testing.assert_close(actual.double(), expected, atol=2e-5, rtol=0)


@pytest.mark.parametrize("gate_count", [3, 4])
@pytest.mark.parametrize("thread_count", [1, 2])
def test_result_is_bitwise_independent_of_batch(gate_count, thread_count):
    projected = torch.randn(LENGTHS.sum(), gate_count * 48)
    weight = torch.randn(gate_count * 48, 48) / 7
    with use_thread_count(thread_count):
        batched = PACKING.unpack(recurrence.run_sequences(projected, weight, PACKING.batch_sizes))
    for length, inputs, outputs in zip(LENGTHS, PACKING.unpack(projected), batched, strict=True):
        alone = recurrence.run_sequences(inputs[:length], weight, [1] * length)
        assert torch.equal(alone, outputs[:length])


@pytest.mark.parametrize(
    ("hidden_size", "has_norm", "needs_gradients"),
    [(48, False, True), (48, True, False), (24, False, False), (128, False, False)],
)
def test_unsupported_cell_uses_stepwise_loop(hidden_size, has_norm, needs_gradients):
    cell = LstmCell(16, hidden_size, has_norm=has_norm)
    with torch.set_grad_enabled(needs_gradients):
        outputs, fused_count = run_cell(cell, torch.randn(LENGTHS.sum(), 16))
    assert (fused_count, outputs.requires_grad) == (0, needs_gradients)
