"""Results are unchanged when torch lacks any one private operator."""

import numpy as np
import pytest
import torch

from nmt.config.schema import TrainingConfig
from nmt.config.translation import TranslationModelConfig
from nmt.kernels import capabilities, int8, onednn
from nmt.kernels.gradients import KernelFunction
from nmt.models.layers import initialize_weights, prepare_model
from nmt.tasks.translation.model import build_model
from nmt.training.optimizer import Optimizer

TOKENS = np.array([[5, 9, 3, 0], [7, 8, 6, 3]])


def train_and_evaluate(dtype):
    torch.manual_seed(0)
    model = build_model(TranslationModelConfig(embedding_size=16, hidden_size=32), 16, None).to(
        dtype
    )
    initialize_weights(model)
    optimizer = Optimizer(model, TrainingConfig(optimizer="muon"), torch.float32)
    with torch.no_grad():
        prepare_model(model, torch.float32)
    model.compute_loss(model(TOKENS, TOKENS), 0.1).backward()
    gradients = [parameter.grad.clone() for parameter in model.parameters()]
    assert optimizer.update(7, 0.01, 0)
    with torch.no_grad():
        return gradients, model(TOKENS, TOKENS).features


def run_operations():
    class Negate(KernelFunction):
        forward = backward = staticmethod(lambda _, x: -x)

    results = [train_and_evaluate(dtype) for dtype in (torch.float32, torch.float64)]
    x = torch.randn(16, 32)
    quantized = (x * 8).to(torch.int8)
    return results, {
        "int_mm": onednn.int_mm(quantized, quantized.t()),
        "qlinear": onednn.make_qlinear(quantized)(quantized),
        "int8": int8.make_linear(x, None)(x),
        "norm": onednn.apply_foreach("norm", [x, 2 * x]),
        "apply": torch.autograd.grad(Negate.call(x.requires_grad_()).sum(), x),
        "library": hasattr(onednn.load_torch_library(), "malloc"),
    }


def test_installed_torch_has_every_operator():
    missing = {name for name, operator in onednn._OPERATORS.items() if operator is None}
    assert not missing or not torch.backends.mkldnn.is_available()
    assert onednn._resolve("ops.mkldnn.removed.default") is onednn._resolve("_removed") is None


@pytest.mark.parametrize("name", onednn._OPERATORS)
def test_fallback_matches_private_operator(monkeypatch, name):
    monkeypatch.setattr(capabilities, "has_vnni", lambda: False)
    expected = run_operations()
    monkeypatch.setitem(onednn._OPERATORS, name, None)
    torch.testing.assert_close(run_operations(), expected, atol=1e-3, rtol=1e-3)


def test_missing_operators_disable_reduced_precision(monkeypatch):
    monkeypatch.setattr(capabilities, "_has_avx512", lambda _: True)
    for name in "int_mm", "is_bf16_supported":
        monkeypatch.setitem(onednn._OPERATORS, name, None)
    assert not capabilities.has_vnni()
    assert not capabilities.has_native_bf16()
