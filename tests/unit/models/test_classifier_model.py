"""The classifier's layers against their equations, and its metrics against known values."""

import numpy as np
import pytest
import torch

from nmt.config.classification import ClassificationRecipe
from nmt.data.labels.examples import LabeledDataset
from nmt.models import pooling
from nmt.models.cooccurrence import initialize_from_cooccurrence
from nmt.models.encoders import Memory
from nmt.models.layers import Embedding, initialize_weights, prepare_model
from nmt.models.packing import WindowPacking
from nmt.scoring.labels import ConfusionMatrix
from nmt.tasks.classification.assets import ClassificationAssets
from nmt.tasks.classification.task import ClassificationTask
from nmt.text.tokenizer import Tokenizer

CPU = torch.device("cpu")
LENGTHS = [7, 2, 5]
TEXTS = ["a fine film with a fine cast", "dull", "a dull film", "what a cast, what a film"]
INDICES = np.arange(len(TEXTS))


def initialize_layer(layer):
    initialize_weights(layer)
    prepare_model(layer, torch.float32)
    return layer


@pytest.fixture(params=[16, 6], ids=["kernels", "torch"])
def memory(request):
    torch.manual_seed(1)
    lengths = torch.tensor(LENGTHS)
    is_token = torch.arange(7) < lengths[:, None]
    return Memory(torch.randn(3, 7, request.param) * is_token[:, :, None], lengths)


@torch.no_grad()
def test_attention_pooling_matches_equations(memory):
    layer = pooling.AttentionPooling(memory.values.shape[2])
    scorer = layer.attention.scorer
    scorer.key.bias.normal_()
    vectors, weights = initialize_layer(layer)(memory)
    for row, length in enumerate(LENGTHS):
        h = memory.values[row, :length]
        expected = (torch.tanh(h @ scorer.key.weight.T + scorer.key.bias) @ scorer.energy).softmax(
            0
        )
        torch.testing.assert_close(weights[row, :length], expected, atol=1e-4, rtol=0)
        torch.testing.assert_close(vectors[row], expected @ h, atol=1e-3, rtol=0)


@pytest.mark.parametrize("span", [3, 512])
@torch.no_grad()
def test_self_attention_matches_equations(memory, span, monkeypatch):
    monkeypatch.setattr(pooling, "SELF_ATTENTION_SPAN", span)
    size = memory.values.shape[2]
    layer = initialize_layer(pooling.SelfAttention(size, size))
    scorer, expected = layer.attention.scorer, torch.zeros_like(memory.values)
    for row, length in enumerate(LENGTHS):
        for start in range(0, length, span):
            h = memory.values[row, start : min(start + span, length)]
            sums = (h @ scorer.state.weight.T)[:, None] + h @ scorer.key.weight.T + scorer.key.bias
            expected[row, start : start + len(h)] = h + (sums.tanh() @ scorer.energy).softmax(1) @ h
    torch.testing.assert_close(layer(memory).values, expected, atol=1e-3, rtol=0)


def test_window_packing_splits_texts_and_unpacks_them_whole():
    packing = WindowPacking(np.array([5, 2]), 3, CPU)
    tokens = torch.tensor([[1, 2, 3, 4, 5], [6, 7, 0, 0, 0]])
    packed = packing.pack(tokens)[:, None]
    assert packing.batch_sizes == [3, 3, 1]
    assert packing.unpack(packed)[:, :, 0].tolist() == tokens.tolist()
    reversed_tokens = packing.unpack(packing.reverse_sequences(packed))[:, :, 0]
    assert reversed_tokens.tolist() == [[3, 2, 1, 5, 4], [7, 6, 0, 0, 0]]


def test_cooccurring_tokens_get_similar_embeddings():
    torch.manual_seed(1)
    rng, embedding = np.random.default_rng(1), Embedding(32, 3)
    # Runs of tokens from one cluster of 7. The rare cluster absorbs the dropped first component.
    clusters = rng.choice(4, 400, p=[0.3, 0.3, 0.3, 0.1]).repeat(20)
    initialize_from_cooccurrence(
        embedding, (7 * clusters + rng.integers(7, size=8000)).astype(np.int32)
    )
    vectors = 2 * embedding.weight.data
    assert (vectors[1:7] @ vectors[0]).min() > (vectors[7:21] @ vectors[0]).max()
    assert vectors[28:].abs().max() < 0.1


def make_task(adversarial, **model_settings):
    sizes = {"embedding_size": 16, "hidden_size": 16, "dropout": 0, "word_dropout": 0}
    recipe = ClassificationRecipe(
        task="classification",
        data={"corpus": "imdb"},
        model=sizes | model_settings,
        training={"adversarial": adversarial, "window": 4},
    )
    assets, labels = ClassificationAssets(recipe, Tokenizer.train(TEXTS), ["a", "b"]), list("abba")
    task = ClassificationTask(
        assets, assets.encode(TEXTS), labels, LabeledDataset(TEXTS, labels, ""), CPU
    )
    task.model.output_weight.data.normal_()
    return task


@pytest.mark.parametrize("model_settings", [{}, {"pooling": "last"}, {"self_attention": True}])
def test_split_batch_has_the_same_loss_and_gradient(model_settings):
    def accumulate_loss(chunk_count):
        task, total = make_task(0.1, **model_settings), 0
        for indices in np.array_split(INDICES, chunk_count):
            loss, example_count = task.compute_loss(indices, torch.float32, 0)
            loss.backward()
            total += np.array([loss.item(), example_count])
        return total, [weight.grad for weight in task.model.parameters()]

    torch.testing.assert_close(accumulate_loss(1), accumulate_loss(3), atol=1e-4, rtol=1e-3)


def test_adversarial_perturbation_increases_loss_linearly():
    clean_loss, small_loss, doubled_loss = (
        make_task(epsilon).compute_loss(INDICES, torch.float32, 0)[0].item()
        for epsilon in (0, 0.005, 0.01)
    )
    assert small_loss > clean_loss
    assert doubled_loss - clean_loss == pytest.approx(2 * (small_loss - clean_loss), rel=0.05)


def test_confusion_matrix_metrics_match_known_values():
    confusion = ConfusionMatrix.from_predictions("aaaabbc", "aaabbaa")
    assert confusion.counts.tolist() == [[3, 1, 0], [1, 1, 0], [1, 0, 0]]
    assert confusion.compute_label_metrics()["a"] == pytest.approx(
        {"precision": 60, "recall": 75, "f1": 200 / 3}
    )
    expected = {"accuracy": 400 / 7, "precision": 110 / 3, "recall": 125 / 3, "f1": 350 / 9}
    assert confusion.compute_overall_metrics() == pytest.approx(expected)


def test_confidence_intervals_match_known_values():
    intervals = ConfusionMatrix(
        ["a", "b"], np.array([[450, 50], [50, 450]])
    ).compute_confidence_intervals()
    assert intervals["accuracy"] == pytest.approx((87.98, 91.71), abs=0.01)
    assert intervals["f1"] == pytest.approx((90 - 1.86, 90 + 1.86), abs=0.25)  # 1.96 sigma
    assert ConfusionMatrix.from_predictions("ab" * 5, "ab" * 5).compute_confidence_intervals()[
        "accuracy"
    ] == pytest.approx((72.25, 100), abs=0.01)
