"""Each decoder against a NumPy reference implementation of its paper's equations."""

from itertools import product

import numpy as np
import pytest
import torch
from pydantic import ValidationError

from nmt.config.translation import TranslationModelConfig
from nmt.models.layers import initialize_weights, prepare_model, set_dropout
from nmt.models.packing import build_packing
from nmt.models.rnn import GruCell, LstmCell
from nmt.models.value_projection import ValueProjections, split_layer
from nmt.tasks.translation.model import build_model
from nmt.text.special_tokens import BOS

SOURCES = np.array([[5, 9, 3, 0, 0, 0], [7, 8, 6, 11, 12, 3], [3, 0, 0, 0, 0, 0]])
TARGETS = np.array([[6, 7, 8, 9, 10, 4, 3], [9, 3, 0, 0, 0, 0, 0], [12, 5, 4, 3, 0, 0, 0]])
HIDDEN_SIZE, WINDOW_RADIUS = 32, 2


def create_model(**settings):
    config = TranslationModelConfig(
        embedding_size=16, hidden_size=HIDDEN_SIZE, window_radius=WINDOW_RADIUS, **settings
    )
    torch.manual_seed(0)
    model = build_model(config, 16, None)
    initialize_weights(model)
    for parameter in model.parameters():  # a bias of 0 or a gain of 1 would hide errors
        parameter.data += 0.2 * torch.randn_like(parameter)
    return config, model


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


class NumpyReferenceModel:
    """Computes the loss of one sentence pair in fp64, from the weights of `model`."""

    def __init__(self, config, model):
        self.config = config
        self.weights = {name: p.double().numpy() for name, p in model.state_dict().items()}

    def apply_norm(self, name, x):
        if f"{name}.affine" not in self.weights:
            return x
        gain, bias = self.weights[f"{name}.affine"]
        return gain * (x - x.mean()) / np.sqrt(x.var() + 1e-5) + bias

    def apply_linear(self, name, x):
        y = self.weights[f"{name}.weight"] @ x + self.weights.get(f"{name}.bias", 0)
        return self.apply_norm(f"{name}.norm", y)

    def run_cell(self, name, x, state, extra=0):
        h, c = state
        x, u = (
            self.apply_linear(f"{name}.input", x) + extra,
            self.apply_linear(f"{name}.recurrent", h),
        )
        if self.config.cell == "lstm":
            i, f, g, o = np.split(x + u, 4)
            c = sigmoid(f) * c + sigmoid(i) * np.tanh(g)
            return sigmoid(o) * np.tanh(c), c
        (xr, xz, xn), (ur, uz, un) = np.split(x, 3), np.split(u, 3)
        r, z = sigmoid(xr + ur), sigmoid(xz + uz)
        return z * h + (1 - z) * np.tanh(xn + r * un), c

    def run_stack(self, name, x, states, extra=0):
        new_states = []
        for layer, state in enumerate(states):
            new_states.append(self.run_cell(f"{name}.layers.{layer}", x, state, extra))
            x, extra = new_states[-1][0], 0
        return new_states

    def embed_token(self, token):
        return 4 * self.weights["encoder.embedding.weight"][token]

    def encode_source(self, source):
        xs = embedded = [self.embed_token(token) for token in source]
        for layer in range(self.config.layers):
            outputs = []
            for direction, stride in enumerate([1, -1][: self.config.direction_count]):
                state, hs = (np.zeros(self.config.encoder_hidden_size), 0), []
                for x in xs[::stride]:
                    state = self.run_cell(f"encoder.layers.{layer}.{direction}", x, state)
                    hs.append(state[0])
                outputs.append(hs[::stride])
            xs = np.concatenate(outputs, 1)
        if self.config.encoder_shortcut:
            xs = xs + 0.5 * np.array([self.apply_linear("encoder.shortcut", e) for e in embedded])
        return np.array([self.apply_norm("encoder.norm", x) for x in xs])

    def compute_score(self, h, s):
        name = "decoder.attention.scorer"
        if self.config.score == "dot":
            return h @ s
        if self.config.score == "general":
            return h @ (self.weights[f"{name}.key.weight"] / np.sqrt(HIDDEN_SIZE)) @ s
        if self.config.score == "cosine":
            cosine = h @ s / np.linalg.norm(h) / np.linalg.norm(s)
            return np.exp(self.weights[f"{name}.log_sharpness"]) * cosine
        if self.config.score == "concat":
            matrix = np.hstack(
                [self.weights[f"{name}.state.weight"], self.weights[f"{name}.key.weight"]]
            )
            hidden = matrix @ np.concatenate([h, s]) + self.weights[f"{name}.key.bias"]
        else:
            hidden = self.apply_linear(f"{name}.state", h) + self.apply_linear(f"{name}.key", s)
        return self.weights[f"{name}.energy"] @ np.tanh(hidden)

    def compute_context(self, h, memory, t):
        a, positions = np.exp([self.compute_score(h, s) for s in memory]), np.arange(len(memory))
        center, name = min(t, len(memory) - 1), "decoder.attention.selector"
        if self.config.window == "local-p":
            hidden = np.tanh(self.apply_linear(f"{name}.hidden", h))
            center = len(memory) * sigmoid(self.weights[f"{name}.position"] @ hidden)
        if self.config.window != "global":
            a = a * (abs(positions - center) <= WINDOW_RADIUS)
        a = a / a.sum()
        if self.config.window == "local-p":
            a = a * np.exp(-((positions - center) ** 2) / (2 * (WINDOW_RADIUS / 2) ** 2))
        return a @ memory

    def compute_loss(self, source, target):
        memory, attention = self.encode_source(source), self.config.attention
        forward_size = self.config.encoder_hidden_size
        context = np.concatenate([memory[-1, :forward_size], memory[0, forward_size:]])
        initial_hidden = np.tanh(
            self.apply_linear("decoder.bridge", context if attention == "none" else memory.mean(0))
        )
        states = [(h, 0) for h in np.split(initial_hidden, self.config.layers)]
        input_feed, loss = 0, 0
        for t, (previous, token) in enumerate(zip([BOS, *target], target, strict=False)):
            y = self.embed_token(previous)
            if attention == "luong":
                states = self.run_stack("decoder.stack", y, states, input_feed)
                readout_inputs = [self.compute_context(states[-1][0], memory, t), states[-1][0]]
            elif attention == "conditional":
                intermediate = self.run_cell("decoder.stack.layers.0", y, states[0])
                context = self.compute_context(intermediate[0], memory, t)
                states = self.run_stack("decoder.upper", context, [intermediate, *states[1:]])
            else:
                if attention == "bahdanau":
                    context = self.compute_context(states[-1][0], memory, t)
                extra = self.apply_linear("decoder.context_input", context)
                states = self.run_stack("decoder.stack", y, states, extra)
            if attention != "luong":
                readout_inputs = [states[-1][0], context, y]
            features = np.tanh(self.apply_linear("decoder.combine", np.concatenate(readout_inputs)))
            if attention == "luong" and self.config.input_feeding:
                input_feed = self.apply_linear("decoder.feed_input", features)
            logits = self.weights["output_weight"] @ self.apply_norm("decoder.norm", features)
            logits = logits + self.weights["output_bias"]
            log_probs = logits - np.log(np.exp(logits).sum())
            loss -= 0.9 * log_probs[token] + 0.1 * log_probs.mean()
        return loss


BASE_SETTINGS = {"layer_norm": False, "cell_norm": False, "encoder_shortcut": False}
DECODER_SETTINGS = [{"attention": "none"}, {"attention": "bahdanau", "score": "additive"}] + [
    {"attention": attention, "score": score, "window": window}
    for attention, score, window in product(
        ["luong", "conditional"],
        ["dot", "general", "concat", "cosine"],
        ["global", "local-m", "local-p"],
    )
]
VARIANTS = [
    {"layers": 2, "cell_norm": True, "layer_norm": True, "encoder_shortcut": True},
    {"bidirectional": False, "tied_embeddings": False, "encoder_size": 21},
]
MODEL_SETTINGS = [
    *(
        BASE_SETTINGS | decoder | {"cell": cell}
        for decoder in DECODER_SETTINGS
        for cell in ("gru", "lstm")
    ),
    *(
        BASE_SETTINGS
        | variant
        | {"attention": attention, "score": None if attention == "none" else "additive"}
        for attention in ("none", "bahdanau", "luong", "conditional")
        for variant in VARIANTS
    ),
    BASE_SETTINGS | {"attention": "luong", "score": "general", "input_feeding": False},
]
parametrize_models = pytest.mark.parametrize(
    "settings",
    MODEL_SETTINGS,
    ids=["-".join(str(v) for v in m.values() if v) for m in MODEL_SETTINGS],
)


@parametrize_models
def test_loss_matches_numpy_reference(settings):
    config, model = create_model(**settings)
    reference, pairs = NumpyReferenceModel(config, model), zip(SOURCES, TARGETS, strict=True)
    expected = sum(
        reference.compute_loss(source[source > 0], target[target > 0]) for source, target in pairs
    )
    prepare_model(model, torch.float32)
    assert model.compute_loss(model(SOURCES, TARGETS), 0.1).item() == pytest.approx(
        expected, rel=2e-5
    )


@parametrize_models
def test_gradients_match_finite_differences(settings):
    _, model = create_model(**settings)
    prepare_model(model, torch.float32)
    model.compute_loss(model(SOURCES, TARGETS), 0.1).backward()
    directions = {p: torch.randn_like(p) for p in model.parameters()}
    slope = sum((p.grad * direction).sum().item() for p, direction in directions.items())

    @torch.no_grad()
    def compute_loss_after_step(step_size):
        for parameter, direction in directions.items():
            parameter += step_size * direction
        prepare_model(model, torch.float64)
        return model.compute_loss(model(SOURCES, TARGETS), 0.1).item()

    model.double()
    assert slope == pytest.approx(
        (compute_loss_after_step(1e-7) - compute_loss_after_step(-2e-7)) / 2e-7, rel=1e-3, abs=1e-3
    )


@parametrize_models
@pytest.mark.parametrize("projects_values", [False, True])
@torch.no_grad()
def test_incremental_decoding_with_reordered_rows_matches_forward(settings, projects_values):
    config, model = create_model(**settings)
    prepare_model(model, torch.float32)
    expected = model(SOURCES[1:2], TARGETS[:1]).features
    state = model.initialize_state(SOURCES).select_rows(torch.tensor([1, 2]))
    if projects_values:
        state = state._replace(value_projections=ValueProjections(split_layer))
    for position, token in enumerate([BOS, *TARGETS[0, :-1]]):
        embedded, projected = model.decoder.embed(torch.tensor([5, token]))
        state, outputs, _ = model.decoder(projected, state.select_rows(torch.tensor([1, 0])))
        features = model.decoder.readout(embedded, *outputs)
        torch.testing.assert_close(features[1], expected[position], atol=1e-4, rtol=1e-4)
        state = state.select_rows(torch.tensor([1, 0]))
    if projects_values:
        has_normalized_weights = config.attention != "none" and config.window != "local-p"
        assert bool(state.value_projections.values_by_layer) == has_normalized_weights


@pytest.mark.parametrize("rates", [(0.3, 0), (0, 0.3)])
def test_dropout_applies_only_in_training_mode(rates):
    _, model = create_model(score="additive")
    prepare_model(model, torch.float32)
    expected = model.compute_loss(model(SOURCES, TARGETS), 0.1)
    set_dropout(model, *rates)
    assert model.compute_loss(model(SOURCES, TARGETS), 0.1) != expected
    assert model.eval().compute_loss(model(SOURCES, TARGETS), 0.1) == expected


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"attention": "none", "score": "dot"}, "has no score"),
        ({"attention": "bahdanau", "score": "general"}, "is additive"),
        ({"attention": "bahdanau", "window": "local-p"}, "requires attention: luong"),
        (
            {"attention": "conditional", "input_feeding": False},
            "input_feeding: false requires attention: luong",
        ),
        ({"attention": "luong", "score": "dot", "encoder_size": 256}, "make them equal"),
    ],
)
def test_invalid_config_combinations_are_rejected(settings, message):
    with pytest.raises(ValidationError, match=message):
        TranslationModelConfig(**settings)


@pytest.mark.parametrize("cell_class", [GruCell, LstmCell])
def test_fused_rnn_matches_stepwise_loop(cell_class):
    """`run_packed_cudnn` is the GPU's code path, but also runs on a CPU."""
    cell, (_, packing) = cell_class(16, 32), build_packing(SOURCES, torch.device("cpu"))
    initialize_weights(cell)
    torch.nn.init.normal_(cell.input.bias)
    prepare_model(cell, torch.float32)
    x = torch.randn(sum(packing.batch_sizes), 16, requires_grad=True)
    outputs = cell.run_packed(x, packing.batch_sizes), cell.run_packed_cudnn(x, packing.batch_sizes)
    gradients = (torch.autograd.grad(y.square().sum(), [x, *cell.parameters()]) for y in outputs)
    torch.testing.assert_close(*outputs, atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("settings", DECODER_SETTINGS[:2] + DECODER_SETTINGS[-3:], ids=str)
def test_forward_backward_has_no_host_sync(settings):
    """Meta tensors have no values, so any operator that would synchronize with a GPU raises."""
    _, model = create_model(**settings)
    prepare_model(model.to("meta"), torch.bfloat16)
    model.compute_loss(model(SOURCES, TARGETS), 0.1).backward()
    assert all(weight.grad.is_meta for weight in model.parameters())
