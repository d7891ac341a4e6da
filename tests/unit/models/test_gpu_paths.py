"""The code paths of a GPU against the CPU's. They also run on a CPU."""

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from nmt.config.translation import TranslationModelConfig
from nmt.kernels.adamw import ParameterState, StepOptions, apply_adamw
from nmt.kernels.softmax import compute_masked_log_probs, make_output_layer, select_top_k
from nmt.models.layers import initialize_weights, prepare_model
from nmt.tasks.translation.model import build_model
from nmt.text.special_tokens import BOS

SOURCES = np.array([[5, 9, 3, 0, 0, 0], [7, 8, 6, 11, 12, 3], [3, 0, 0, 0, 0, 0]])
MODEL_SETTINGS = [
    {"attention": "conditional", "score": "general"},
    {"attention": "conditional", "score": "cosine", "window": "local-m", "cell": "lstm"},
    {"attention": "luong", "score": "general", "cell": "lstm", "tied_embeddings": False},
    {"attention": "luong", "score": "concat", "window": "local-p", "bidirectional": False},
    {"attention": "bahdanau", "score": "additive", "layers": 2, "cell_norm": True},
    {"attention": "none"},
]
requires_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="requires CUDA")
parametrize_settings = pytest.mark.parametrize(
    "settings", MODEL_SETTINGS, ids=lambda settings: "-".join(map(str, settings.values()))
)
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=requires_cuda)])
def device(request):
    return torch.device(request.param)


def create_model(settings):
    torch.manual_seed(0)
    config = TranslationModelConfig(embedding_size=16, hidden_size=32, window_radius=2, **settings)
    model = build_model(config, 16, None)
    initialize_weights(model)
    for parameter in model.parameters():  # zero-initialized parameters would hide errors
        parameter.data += 0.2 * torch.randn_like(parameter)
    return model


@parametrize_settings
@torch.no_grad()
def test_beam_grid_matches_indexed_memory(device, settings):
    def run_decoder(model, beam_size):
        prepare_model(model, torch.float64)  # fp64 bypasses the CPU kernels
        state, features = model.initialize_state(SOURCES), []
        for rows in [0, 0, 0, 1, 2, 2], [1, 0, 5, 4, 4], [3]:
            indices = torch.tensor(rows, device=model.output_bias.device)
            embedded, projected = model.decoder.embed(BOS + torch.ones_like(indices).cumsum(0))
            state, outputs, _ = model.decoder(projected, state.select_rows(indices, beam_size))
            features.append(model.decoder.readout(embedded, *outputs))
        return torch.cat(features).cpu()

    expected = run_decoder(create_model(settings).double(), None)
    actual = run_decoder(create_model(settings).to(device, torch.float64), 3)
    torch.testing.assert_close(actual, expected, atol=1e-5, rtol=1e-5)


@pytest.mark.parametrize(("vocab_size", "k"), [(320, 1), (320, 5), (320, 21), (100, 5)])
def test_grouped_top_k_matches_torch(device, vocab_size, k, monkeypatch):
    monkeypatch.setattr("nmt.kernels.softmax._MIN_GROUPED_SCORES", 0)
    torch.manual_seed(0)
    scores = torch.randn(9, vocab_size, device=device)
    scores[0, ::20] += 10  # the top values are in one group
    scores[1, 2:] = -torch.inf
    values, indices = select_top_k(scores, k)
    assert torch.equal(values, scores.topk(k).values)
    assert torch.equal(scores.gather(1, indices), values)
    assert all(len(set(row)) == k for row in indices.tolist())


class OperatorRecorder(TorchDispatchMode):
    """Records each operator that is not a view, and the size of its largest output."""

    def __init__(self):
        super().__init__()
        self.output_sizes = []

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        output = operator(*args, **kwargs or {})
        if not operator.is_view:
            self.output_sizes.append(output.numel() if isinstance(output, torch.Tensor) else 0)
        return output


@parametrize_settings
@torch.no_grad()
def test_search_step_reads_no_device_value(settings):
    """Meta tensors have no values, so any operator that would wait for a GPU raises."""
    model = create_model(settings).to("meta")
    prepare_model(model, torch.float32)
    indices = torch.zeros(6, dtype=torch.int64, device="meta")
    embedded, projected = model.decoder.embed(indices)
    _, outputs, _ = model.decoder(
        projected, model.initialize_state(SOURCES).select_rows(indices, 2)
    )
    project = make_output_layer(model.output_weight, model.output_bias, False)
    logits = project(model.decoder.readout(embedded, *outputs))
    token_classes, allowed = 1 << torch.arange(16) % 2, torch.tensor([1, 2, 3] * 2)
    scores = compute_masked_log_probs(logits, token_classes, allowed, torch.tensor([-1, 4] * 3))
    assert select_top_k(scores, 2)[1].shape == (6, 2)


@torch.no_grad()
def test_beam_grid_allocates_no_memory_copy():
    model = create_model({"attention": "conditional", "score": "general"}).to("meta")
    prepare_model(model, torch.float32)
    state, indices = (
        model.initialize_state(np.full((3, 50), 5)),
        torch.zeros(15, device="meta").long(),
    )
    with OperatorRecorder() as recorder:
        model.decoder(model.decoder.embed(indices)[1], state.select_rows(indices, 5))
    assert max(recorder.output_sizes) < state.attention_cache.keys.value.numel()


def test_adamw_operator_count_is_independent_of_parameter_count():
    def count_operators(parameter_count):
        tensors = torch.empty(parameter_count, 5, 32, device="meta")
        states = [ParameterState(*state) for state in tensors]
        with OperatorRecorder() as recorder:
            apply_adamw(states, StepOptions(1, 1.0, 0.1, 0.1, 0.5))
        return len(recorder.output_sizes)

    assert count_operators(1) == count_operators(20) > 0
