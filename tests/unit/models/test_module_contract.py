"""The models follow the `nn.Module` contract: current weights, correct gradients, and hooks."""

import copy
import gc
import pickle
import weakref
from unittest import mock

import numpy as np
import pytest
import torch
from torch import nn

from nmt.config.translation import TranslationModelConfig
from nmt.kernels.adamw import ParameterState, StepOptions, apply_adamw
from nmt.models import layers
from nmt.models.attention import AdditiveScore
from nmt.models.classifier import SequenceClassifier
from nmt.models.decoders import DecoderConfig
from nmt.models.layers import Embedding, Linear, initialize_weights, prepare_model
from nmt.models.pooling import AttentionPooling, SelfAttention
from nmt.models.region_encoder import RegionEncoder
from nmt.models.rnn import LstmCell
from nmt.models.seq2seq import Seq2Seq
from nmt.models.show_attend_tell import ShowAttendTellDecoder, SoftSelector
from nmt.tasks.translation.model import build_model

TOKENS = np.array([[5, 9, 3, 0], [7, 8, 6, 3]])
INPUT = torch.linspace(-1, 1, 96).view(3, 32)
SETTINGS = [
    {"attention": "conditional", "score": "additive", "cell_norm": True},
    {"attention": "luong", "score": "general", "window": "local-p", "cell": "lstm", "layers": 2},
    {"attention": "conditional", "score": "cosine", "window": "local-m"},
    {"attention": "bahdanau", "score": "additive"},
    {"attention": "none"},
]


def create_model(settings=SETTINGS[0]):
    torch.manual_seed(0)
    model = build_model(
        TranslationModelConfig(embedding_size=16, hidden_size=32, **settings), 16, None
    )
    initialize_weights(model)
    return model


def compute_loss(model):
    return model.compute_loss(model(TOKENS, TOKENS), 0.1)


def get_gradients(model):
    return {name: p.grad.clone() for name, p in model.named_parameters() if p.grad is not None}


def compute_expected_gradients(factor=1):
    model = create_model()
    (factor * compute_loss(model)).backward()
    return get_gradients(model)


def step_sgd(layer):
    layer.weight.grad = torch.ones_like(layer.weight)
    torch.optim.SGD([layer.weight], lr=0.5).step()


def step_adamw(layer):
    apply_adamw([ParameterState(layer.weight, *torch.ones(4, 16, 32))], StepOptions(1, 1, 1, 0, 1))


UPDATES = {
    "load_state_dict": lambda layer: layer.load_state_dict(Linear(32, 16).state_dict()),
    "assign": lambda layer: layer.load_state_dict(Linear(32, 16).state_dict(), assign=True),
    "in_place_weight": lambda layer: layer.weight.mul_(2),
    "in_place_bias": lambda layer: layer.bias.add_(1),
    "replace_data": lambda layer: setattr(layer.weight, "data", -layer.weight),
    "sgd": step_sgd,
    "adamw": step_adamw,
    "to": lambda layer: layer.to(torch.float64),
}


@pytest.mark.parametrize("dtype", [torch.float32, torch.int8], ids=str)
@pytest.mark.parametrize("update", UPDATES.values(), ids=UPDATES)
@torch.no_grad()
def test_prepacked_weights_follow_updates(update, dtype):
    layer = Linear(32, 16)
    prepare_model(layer, dtype)
    layer(INPUT)
    update(layer)
    x, tolerance = INPUT.to(layer.weight.dtype), 0.1 if dtype is torch.int8 else 1e-5
    expected = x @ layer.weight.T + layer.bias
    torch.testing.assert_close(layer(x), expected, atol=tolerance, rtol=tolerance / 10)


def test_unprepared_layer_follows_writes_through_data():
    layer = Linear(32, 16)
    before = layer(INPUT)
    layer.weight.data.mul_(2)
    torch.testing.assert_close(layer(INPUT), 2 * before)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))])
@torch.no_grad()
def test_copy_has_its_own_weights(clone):
    model = create_model()
    prepare_model(model, torch.float32)
    expected, duplicate = compute_loss(model), clone(model)
    assert compute_loss(duplicate) == expected
    duplicate.decoder.combine.weight.neg_()
    assert compute_loss(duplicate) != expected == compute_loss(model)


def test_weights_are_packed_once_per_pass_or_once_for_inference():
    model = create_model()
    linear_count = sum(isinstance(module, Linear) for module in model.modules())
    with mock.patch.object(layers, "prepack_weights", wraps=layers.prepack_weights) as prepack:
        compute_loss(model)
        assert prepack.call_count == linear_count
        with torch.inference_mode():
            prepare_model(model, torch.float32)
            compute_loss(model), compute_loss(model)
        assert prepack.call_count == 2 * linear_count


def run_two_passes(model):
    compute_loss(model).backward()
    compute_loss(model).backward()


def run_interleaved_passes(model):
    for loss in [compute_loss(model), compute_loss(model)]:
        loss.backward()


def run_retained_graph(model):
    loss = compute_loss(model)
    loss.backward(retain_graph=True)
    loss.backward()


def run_partial_pass_first(model):
    loss = compute_loss(model)
    torch.autograd.grad(loss, model.encoder.embedding.weight, retain_graph=True)
    (2 * loss).backward()


@pytest.mark.parametrize(
    "run", [run_two_passes, run_interleaved_passes, run_retained_graph, run_partial_pass_first]
)
def test_gradients_accumulate(run):
    model = create_model()
    run(model)
    torch.testing.assert_close(get_gradients(model), compute_expected_gradients(2))


def test_autograd_grad_is_repeatable_and_leaves_grad_unset():
    model, expected = create_model(), compute_expected_gradients()
    loss, parameters = compute_loss(model), dict(model.named_parameters())
    results = [torch.autograd.grad(loss, [*parameters.values()], retain_graph=True) for _ in "12"]
    for gradients in results:
        torch.testing.assert_close(dict(zip(parameters, gradients, strict=True)), expected)
    assert not get_gradients(model)


@pytest.mark.parametrize("pattern", ["weight", "bias", "encoder", "affine", "energy", "coder"])
def test_frozen_parameters_get_no_gradient(pattern):
    model = create_model()
    for name, parameter in model.named_parameters():
        parameter.requires_grad_(pattern not in name)
    compute_loss(model).backward()
    expected = {name: g for name, g in compute_expected_gradients().items() if pattern not in name}
    torch.testing.assert_close(get_gradients(model), expected)


def test_invalid_backward_raises():
    layer = Linear(32, 16)
    with pytest.raises(NotImplementedError, match="create_graph"):
        torch.autograd.grad(layer(INPUT).sum(), layer.weight, create_graph=True)
    loss = layer(INPUT).sum()
    step_sgd(layer)
    with pytest.raises(RuntimeError, match="inplace"):
        loss.backward()


def test_graph_is_released_without_garbage_collection():
    model = create_model()
    gc.disable()
    try:
        output = model(TOKENS, TOKENS)
        keys = weakref.ref(output.steps[0].state.attention_cache.keys.value)
        model.compute_loss(output, 0.1).backward()
        del output
        assert keys() is None
    finally:
        gc.enable()


def assert_hooks_fire(model, run):
    modules = {n: m for n, m in model.named_modules() if not isinstance(m, nn.ModuleList)}
    started, finished = set(), set()
    for name, module in modules.items():
        module.register_forward_pre_hook(lambda *_, name=name: started.add(name))
        module.register_forward_hook(lambda *_, name=name: finished.add(name))
    assert run().isfinite().all()
    assert started == finished
    # A stack applies dropout only between layers, and Luong's decoder only with input feeding.
    assert {name for name in modules.keys() - finished if not name.endswith("dropout")} == set()


@pytest.mark.parametrize("settings", SETTINGS, ids=lambda settings: settings["attention"])
def test_hooks_fire_in_translation_models(settings):
    model = create_model(settings)
    assert_hooks_fire(model, lambda: compute_loss(model))


def test_hooks_fire_in_classifier():
    model = SequenceClassifier(encoder := create_model().encoder, nn.Identity(), nn.Identity(), 2)
    model.relating, model.pooling = (
        SelfAttention(encoder.output_size, 16),
        AttentionPooling(encoder.output_size),
    )
    assert_hooks_fire(model, lambda: model(*encoder.embed(TOKENS)).logits)


def test_hooks_fire_in_freshly_built_captioning_model():
    config = DecoderConfig(Embedding(16, 16), LstmCell, 32, 32, 1, 16, False)
    decoder = ShowAttendTellDecoder(
        config, AdditiveScore(32, 32, 16, has_norm=False), SoftSelector(1.0)
    )
    model = Seq2Seq(RegionEncoder(16, 32), decoder, has_tied_embeddings=True)
    assert all(0 < m.weight.std() < 1 for m in model.modules() if isinstance(m, Linear | Embedding))
    assert_hooks_fire(model, lambda: model(np.ones((2, 4, 16), np.float16), TOKENS).features)


def test_hooks_can_replace_inputs_and_outputs():
    layer = Linear(32, 16)
    expected = layer(2 * INPUT) + 1
    layer.register_forward_pre_hook(lambda _, inputs: 2 * inputs[0])
    layer.register_forward_hook(lambda *call: call[2] + 1)
    assert torch.equal(layer(INPUT), expected)
