"""The captioning model against the paper's equations, in double precision."""

from itertools import product

import numpy as np
import pytest
import torch

from nmt.models.attention import AdditiveScore
from nmt.models.decoders import DecoderConfig
from nmt.models.layers import Embedding, prepare_model
from nmt.models.region_encoder import RegionEncoder
from nmt.models.rnn import LstmCell
from nmt.models.seq2seq import Seq2Seq
from nmt.models.show_attend_tell import (
    EXPECTED_CONTEXT,
    HardSelector,
    ShowAttendTellDecoder,
    SoftSelector,
)
from nmt.text.special_tokens import EOS, PAD

REGION_COUNT = 3
SOURCE = np.random.default_rng(0).normal(size=(2, REGION_COUNT, 5)).astype(np.float16)
TARGET = np.array([[5, EOS, PAD], [7, 6, EOS]])


def create_model(selector, size=4, dtype=torch.float64):
    config = DecoderConfig(Embedding(16, size), LstmCell, size, size, 1, size, has_norm=True)
    decoder = ShowAttendTellDecoder(
        config, AdditiveScore(size, size, size, has_norm=False), selector
    )
    model = Seq2Seq(RegionEncoder(5, size), decoder, has_tied_embeddings=True).to(dtype)
    torch.manual_seed(1)
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter, std=size**-0.25)
    return model


def run_forward(model, source=SOURCE, target=TARGET):
    """Return the teacher-forcing output, its summed cross-entropy, and the selector's loss term."""
    dtype = model.output_bias.dtype
    prepare_model(model, dtype)
    output = model(source, target)
    token_losses = torch.empty(len(output.tokens), dtype=dtype)
    return (
        output,
        model.compute_loss(output, 0.0, token_losses),
        model.decoder.selector.compute_loss(output, token_losses),
    )


def compute_gradient(model, loss):
    model.zero_grad()
    loss.backward()
    return torch.cat([parameter.grad.flatten() for parameter in model.parameters()])


def test_first_step_matches_paper_equations():
    model = create_model(SoftSelector(0))
    output, _, _ = run_forward(model, SOURCE[1:], TARGET[1:])
    decoder, scorer = model.decoder, model.decoder.attention.scorer
    regions = model.encoder(SOURCE[1:]).values[0]
    mean = regions.mean(0, keepdim=True)
    h, c = decoder.bridge(mean).tanh(), decoder.memory_bridge(mean).tanh()
    alpha = ((scorer.key(regions) + scorer.state(h)).tanh() @ scorer.energy).softmax(0)
    z = (h @ decoder.gate + decoder.gate_bias).sigmoid() * (alpha @ regions)[None]
    embedded, projected = decoder.embed(torch.tensor([2]))
    gates = projected + decoder.context_input(z) + decoder.stack.cells[0].recurrent(h)
    i, f, g, o = gates.chunk(4, 1)
    h = o.sigmoid() * (f.sigmoid() * c + i.sigmoid() * g.tanh()).tanh()
    features = decoder.norm(decoder.combine(torch.cat([h, z, embedded], 1)).tanh())
    torch.testing.assert_close(output.get_attention_weights()[0, 0], alpha, atol=1e-6, rtol=0)
    torch.testing.assert_close(output.features[:1], features, atol=1e-6, rtol=0)


def test_doubly_stochastic_penalty_gradient_matches_paper():
    model = create_model(SoftSelector(0.7))
    _, loss, penalty = run_forward(model)
    actual = compute_gradient(model, loss + penalty)
    output, loss, _ = run_forward(model)
    paper_penalty = 0.7 * (1 - output.get_attention_weights().sum(1)).square().sum()
    torch.testing.assert_close(actual, compute_gradient(model, loss + paper_penalty))
    assert not torch.allclose(actual, compute_gradient(model, run_forward(model)[1]), atol=1e-3)


@pytest.mark.parametrize(("expected_rate", "baseline"), [(0.0, 0.0), (0.5, 2.5)])
def test_reinforce_gradient_is_unbiased(expected_rate, baseline):
    """Enumerates every sampling outcome for two regions and two captions of unequal length."""
    hard, entropy_weight = HardSelector(1.0, 0.3, expected_rate), 0.3
    model = create_model(hard)

    def evaluate_paths(long_path, short_path):
        """A path is a caption's region per time step, or None for the expected context."""
        hard.baseline.fill_(baseline)
        hard.initialize_regions = lambda _: torch.tensor(
            [[0 if path else EXPECTED_CONTEXT] for path in (long_path, short_path)]
        )
        steps = iter(zip(long_path or (0, 0, 0), (*(short_path or (0, 0)), 0), strict=True))
        hard.sample_regions = lambda weights: torch.tensor(next(steps))[: len(weights), None]
        output, loss, selector_loss = run_forward(model, SOURCE[:, :2])
        weights, probability = output.get_attention_weights(), torch.ones((), dtype=torch.float64)
        for example, path in enumerate([short_path, long_path]):
            path_probability = weights[example, range(len(path)), path].prod() if path else 1
            probability = (
                probability * path_probability * (1 - expected_rate if path else expected_rate)
            )
        entropy = sum(-(step.weights * step.weights.log()).sum() for step in output.steps)
        return probability, loss - entropy_weight * entropy, loss + selector_loss

    exact = estimated = total_probability = 0
    for paths in product(*([None, *product(range(2), repeat=n)] for n in (3, 2))):
        if expected_rate or all(paths):
            probability, objective, _ = evaluate_paths(*paths)
            exact += compute_gradient(model, probability * objective)
            probability, objective, surrogate = evaluate_paths(*paths)
            assert surrogate.item() == pytest.approx(objective.item())
            estimated += probability.item() * compute_gradient(model, surrogate)
            total_probability += probability.item()
    assert total_probability == pytest.approx(1)
    torch.testing.assert_close(estimated, exact)


def test_returns_discount_later_costs():
    costs = torch.tensor([1.0, 2.0, 4.0]).view(1, 3, 1)
    assert HardSelector(1.0, 0.0, 0.0, 0.5)._compute_returns(costs).flatten().tolist() == [3, 4, 4]


def test_sampling_follows_attention_weights_and_expected_context_rate():
    model = create_model(HardSelector(1.0, 0.0, 0.5))
    output, _, _ = run_forward(model, SOURCE[[1] * 4000], TARGET[[1] * 4000])
    regions = torch.cat([step.state.extra for step in output.steps], 1)
    is_expected = regions == EXPECTED_CONTEXT
    assert torch.equal(is_expected.all(1), is_expected.any(1))
    assert is_expected.float().mean() == pytest.approx(0.5, abs=0.03)
    first_regions = regions[~is_expected[:, 0], 0]
    frequencies = first_regions.bincount(minlength=REGION_COUNT).double() / len(first_regions)
    torch.testing.assert_close(frequencies, output.steps[0].weights[0].detach(), atol=0.04, rtol=0)


def test_baseline_tracks_mean_token_cost_and_ignores_nan():
    hard = HardSelector(1.0, 0.0, 0.0)
    model = create_model(hard)
    output, loss, _ = run_forward(model)
    assert hard.baseline.item() == pytest.approx(0.1 * loss.item() / len(output.tokens))
    before = hard.baseline.item()
    run_forward(model, SOURCE * np.nan)
    assert hard.baseline.item() == before


def test_hard_attention_selects_argmax_region_in_eval_mode():
    hard, soft = (
        create_model(HardSelector(1.0, 0.0, 0.5)).eval(),
        create_model(SoftSelector(0)).eval(),
    )
    with torch.no_grad():
        for model in hard, soft:
            prepare_model(model, torch.float64)
        output, repeated_output, soft_output = (
            model(SOURCE, TARGET) for model in (hard, hard, soft)
        )
    assert torch.equal(output.features, repeated_output.features)
    expected = torch.nn.functional.one_hot(
        soft_output.get_attention_weights()[:, 0].argmax(1), REGION_COUNT
    )
    assert torch.equal(output.get_attention_weights()[:, 0], expected.double())


@pytest.mark.parametrize(
    "selector", [SoftSelector(0.5), HardSelector(1.0, 0.1, 0.0)], ids=["soft", "hard"]
)
def test_cpu_kernel_gradient_on_split_batch_matches_torch_reference(selector):
    selector.sample_regions = lambda weights: weights.argmin(1, keepdim=True)
    gradients = []
    for dtype, batches in (torch.float64, [[0, 1]]), (torch.float32, [[0], [1]]):
        model = create_model(selector, 16, torch.float32).to(dtype)
        gradients.append(0)
        for indices in batches:
            for buffer in selector.buffers():
                buffer.fill_(2)
            gradients[-1] += compute_gradient(
                model, sum(run_forward(model, SOURCE[indices], TARGET[indices])[1:])
            )
    torch.testing.assert_close(gradients[1].double(), gradients[0], atol=2e-3, rtol=2e-3)
