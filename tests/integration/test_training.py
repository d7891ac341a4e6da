"""Training budgets, resuming, and the recipe changes that a resumed run accepts."""

import os
import time
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch

import nmt
from nmt import hardware
from nmt.config.schema import TrainingConfig
from nmt.data.batches import build_sorted_batches, build_training_batches
from nmt.models.layers import Linear
from nmt.runs import tensors
from nmt.runs.run import Run
from nmt.tasks.translation.task import TranslationTask
from nmt.training.callbacks import ValidationResult
from nmt.training.lr_schedule import compute_lr_factor
from nmt.training.optimizer import Optimizer, orthogonalize
from nmt.training.state import TrainerState
from tests.helpers.corpora import write_short_sentence_project


@pytest.fixture
def train(recipe):
    """A function that trains `recipe`. Keywords without a dot are keys of `training`."""

    def train_recipe(out="run", **values):
        overrides = {key if "." in key else f"training.{key}": v for key, v in values.items()}
        return nmt.train(recipe, recipe.parent / out, overrides)

    return train_recipe


def read_weights_file(run):
    return (run.folder / "model.safetensors").read_bytes()


def mock_validation_scores(monkeypatch, scores):
    remaining = iter(scores)
    monkeypatch.setattr(
        TranslationTask, "validate", lambda *_: ValidationResult({"bleu": next(remaining)})
    )


def test_training_converges_and_writes_all_run_files(tmp_path):
    overrides = {"training.max_steps": 250, "training.validate_every": 125, "model.dropout": 0}
    overrides |= {"training.warmup_steps": 10, "model.word_dropout": 0}
    run_directory = Path(
        nmt.train(write_short_sentence_project(tmp_path), tmp_path / "run", overrides)
    )
    names = {path.name for path in run_directory.iterdir()}
    assert names >= {"run.yaml", "model.safetensors", "tokenizer.model", "metrics.jsonl"}
    assert (run_directory / "curve.png").read_bytes().startswith(b"\x89PNG")
    run = Run(run_directory)
    assert [record["step"] for record in run.read_metrics("validation")] == [125, 250]
    assert run.read_metrics("train")[-1]["loss"] < run.read_metrics("train")[0]["loss"] / 2
    assert run.read_metrics("validation")[-1]["bleu"] > 30  # an untrained model scores under 1
    assert None not in (run.recipe.model.score, run.recipe.model.dropout)


@pytest.mark.parametrize(
    "overrides",
    [
        {"precision": "fp32", "optimizer": "adamw", "model.cell": "lstm", "model.layers": 2},
        {"tokenizer.joint": False, "tokenizer.type": "unigram", "model.attention": "luong"},
        {"tokenizer.type": "char", "model.attention": "none", "model.hidden_size": 30},
    ],
)
def test_non_default_configs_train_and_translate(train, recipe, overrides):
    run = train(max_steps=120, warmup_steps=5, validate_every=120, **overrides)
    first, *_, last = Run(run).read_metrics("train")
    assert last["loss"] < first["loss"] - 0.2
    sources, targets = (
        recipe.with_name(f"train.{language}").read_text(encoding="utf-8").splitlines()[:40]
        for language in ("en", "de")
    )
    translator = nmt.load(run, precision="fp32")
    # Output is never empty, so only its quality shows that the trained weights were loaded.
    baseline = nmt.load(train("baseline", max_steps=1, **overrides), precision="fp32")
    trained_chrf, baseline_chrf = (
        nmt.score(model.translate(sources, beam=2), targets).chrf
        for model in (translator, baseline)
    )
    assert trained_chrf > baseline_chrf + 2


def test_weights_are_determined_by_seed(train):
    train = partial(train, max_steps=5)
    assert (
        read_weights_file(train("a"))
        == read_weights_file(train("b"))
        != read_weights_file(train("c", seed=2))
    )


def test_finished_run_resumes_only_with_increased_budget(train):
    first = train()
    original_weights = read_weights_file(first)
    assert (first.was_finished, train().was_finished) == (False, True)
    assert read_weights_file(first) == original_weights
    resumed = train(max_steps=60)
    assert (resumed.was_finished, resumed.step_count) == (False, 60)
    assert [record["step"] for record in Run(resumed).read_metrics("train")] == [20, 30, 40, 60]


def test_max_epochs_sets_trained_token_count(train):
    run = Run(train(max_steps=None, max_epochs=2))
    assert run.read_metrics("train")[-1]["tokens"] == 2 * run.manifest.corpus_stats["target_tokens"]


def test_lr_decays_to_zero_within_max_minutes(train, monkeypatch):
    timestamps = iter(np.arange(0, 1000, 0.1))
    monkeypatch.setattr(time, "monotonic", lambda: float(next(timestamps)))
    last = Run(train(max_steps=None, max_minutes=0.5, patience=99)).read_metrics("train")[-1]
    assert last["rate_factor"] == 0
    assert 20 < next(timestamps) <= 30


def test_resume_rejects_and_lists_incompatible_changes(train, recipe):
    original_weights = read_weights_file(run := train())
    with pytest.raises(nmt.NmtError, match=r"(?s)max_steps: 30 -> 10.*model.cell: gru -> lstm"):
        train(max_steps=10, **{"model.cell": "lstm"})
    target = recipe.with_name("train.de")
    target.write_text(target.read_text().replace("Der", "Dor"))
    with pytest.raises(nmt.NmtError, match=r"data\.train: its content"):
        train()
    assert read_weights_file(run) == original_weights


def test_resume_rejects_new_limit_below_current_progress(train):
    train(max_steps=None, max_epochs=2)
    with pytest.raises(nmt.NmtError, match="max_steps: not set -> 10"):
        train(max_steps=10, max_epochs=2)


def test_preprocessing_longer_than_max_minutes_raises(train):
    with pytest.raises(
        nmt.NmtError, match=r"Preprocessing took .* exceeds training\.max_minutes=0\.001"
    ):
        train(max_minutes=0.001)
    assert not train().was_finished


def test_resume_accepts_changed_decoding_and_data_paths(train, recipe):
    train()
    recipe.with_name("train.en").rename(recipe.with_name("moved.en"))
    recipe.write_text(recipe.read_text().replace("train.en", "moved.en"))
    run = train(**{"decoding.beam": 2})
    assert run.was_finished
    assert Run(run).recipe.decoding.beam == 2


def test_non_run_directory_is_rejected_and_unmodified(train, recipe):
    before = sorted(recipe.parent.iterdir())
    with pytest.raises(nmt.NmtError, match="is not empty and is not a run directory"):
        train(".")
    assert sorted(recipe.parent.iterdir()) == before


def test_run_without_checkpoint_is_overwritten(train, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(TranslationTask, "compute_loss", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            train(**{"tokenizer.joint": False})
    run = train(**{"model.cell": "lstm"})
    assert [path.name for path in run.folder.glob("*.model")] == ["tokenizer.model"]


def test_early_stopping_keeps_best_weights(train, monkeypatch):
    mock_validation_scores(monkeypatch, [1, 5, 4, 3])
    run = train(validate_every=4, patience=2)
    assert (run.step_count, run.best_step) == (16, 8)
    assert tensors.load(run.folder / "model.safetensors")[1]["step"] == 8
    assert train(validate_every=4, patience=2).was_finished


def test_existing_tokenizer_model_is_reused(train, untrained_run):
    tokenizer_path = untrained_run / "tokenizer.model"
    run = train(
        max_steps=1, **{"tokenizer.model": str(tokenizer_path), "tokenizer.vocab_size": 400}
    )
    assert (run.folder / "tokenizer.model").read_bytes() == tokenizer_path.read_bytes()


def test_lr_schedule_has_warmup_constant_and_decay_phases():
    config = TrainingConfig(warmup_steps=4, decay_share=0.5)
    states = [TrainerState(step=step, progress=step / 10) for step in range(10)]
    factors = [compute_lr_factor(config, state) for state in states]
    assert factors == pytest.approx([0.25, 0.5, 0.75, 1, 1, 1, 0.8, 0.6, 0.4, 0.2])


@pytest.mark.parametrize("size", [6, 32], ids=["torch_fallback", "native_kernel"])
def test_adamw_clipping_and_ema_match_torch(size):
    layer, reference_layer = Linear(size, size), torch.nn.Linear(size, size)
    layer.load_state_dict(reference_layer.state_dict())
    config = TrainingConfig(optimizer="adamw", learning_rate=0.01, weight_decay=0.2)
    optimizer = Optimizer(layer, config, torch.float32)
    groups = [
        {"params": [reference_layer.weight]},
        {"params": [reference_layer.bias], "weight_decay": 0},
    ]
    reference_optimizer = torch.optim.AdamW(groups, lr=0.005, betas=(0.9, 0.98), weight_decay=0.2)
    expected_ema = 0
    for step, gradient_scale in enumerate([0.1, 30, 1, 50]):
        for parameter, reference_parameter in zip(
            layer.parameters(), reference_layer.parameters(), strict=True
        ):
            parameter.grad = gradient_scale * torch.randn_like(parameter)
            reference_parameter.grad = parameter.grad / 7
        optimizer.update(7, 0.5, step)
        torch.nn.utils.clip_grad_norm_(reference_layer.parameters(), 1)
        reference_optimizer.step()
        expected_ema += (reference_layer.weight - expected_ema) * 9 / (step + 9)
    torch.testing.assert_close(
        dict(layer.named_parameters()), dict(reference_layer.named_parameters())
    )
    torch.testing.assert_close(optimizer.ema["weight"], expected_ema)


@pytest.mark.parametrize("shape", [(48, 16), (16, 48)])
def test_orthogonalize_normalizes_singular_values_and_preserves_singular_vectors(shape):
    torch.manual_seed(0)
    left, _, right = torch.linalg.svd(torch.randn(shape), full_matrices=False)
    result = orthogonalize(left * torch.logspace(1, 2, 16) @ right)
    projected = left.T @ result @ right.T
    torch.testing.assert_close(projected, projected.diag().diag(), atol=1e-3, rtol=0)
    assert 0.6 < projected.diag().min() < projected.diag().max() < 1.25


def test_batches_partition_examples_within_token_limit():
    rng = np.random.default_rng(0)
    token_counts = rng.integers(1, 60, 5000)
    batches = build_training_batches(token_counts, 1000, rng)
    assert sorted(np.concatenate(batches)) == list(range(5000))
    sizes = sorted(token_counts[batch].sum() for batch in batches)
    assert 850 < sizes[1] < sizes[-1] < 1200  # sizes[0] is the remainder batch
    batches = build_sorted_batches(token_counts, 50, 1000)
    assert sorted(np.concatenate(batches)) == list(range(5000))
    assert all(
        len(batch) <= 50 and len(batch) * token_counts[batch].max() <= 1000 for batch in batches
    )


@pytest.mark.parametrize(
    ("files", "core_count"),
    [
        ({"cpu.max": "250000 100000\n"}, 2),
        ({"cpu.max": "50000 100000\n"}, 1),
        ({"cpu.max": "max 100000\n"}, None),
        ({"cpu/cpu.cfs_quota_us": "400000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 4),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, None),
    ],
)
def test_read_cpu_quota_parses_cgroup_files(tmp_path, files, core_count):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert hardware.read_cpu_quota(tmp_path) == core_count


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("attention", ["conditional", "luong"])
def test_gpu_trained_run_translations_match_on_cpu(train, recipe, attention):
    run = train(device="cuda", max_steps=300, **{"model.attention": attention})
    assert run.validation["bleu"] > 10
    lines = recipe.with_name("train.en").read_text().split(os.linesep)[:200]
    gpu_translator, cpu_translator = (
        nmt.load(run, device=device, precision="fp32") for device in ("cuda", "cpu")
    )
    assert (
        sum(map(str.__ne__, gpu_translator.translate(lines), cpu_translator.translate(lines))) <= 1
    )


def test_tensorboard_has_each_logged_step_once_after_resume(train):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    train(max_steps=20)
    train(max_steps=40, tensorboard=True)
    run = Run(train(max_steps=60, tensorboard=True))
    accumulator = EventAccumulator(str(run.get_path("tensorboard"))).Reload()
    for event, name in ("train", "loss"), ("validation", "bleu"):
        expected = [record[name] for record in run.read_metrics(event)]
        points = accumulator.Scalars(f"{event}/{name}")
        assert [point.step for point in points] == [20, 40, 60]
        assert [point.value for point in points] == pytest.approx(expected)
