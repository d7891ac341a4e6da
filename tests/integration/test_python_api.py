"""`nmt.evaluate`, and `nmt.train` with several processes."""

import os
import shutil
import sys
from pathlib import Path

import psutil
import pytest
import torch
from PIL import Image

import nmt
from nmt.config.loading import load_recipe
from nmt.errors import NmtError, UsageError
from nmt.io.checksums import compute_checksum
from nmt.runs import held_out
from nmt.runs.run import Run
from nmt.training.callbacks import TrainingCallback
from nmt.training.distributed.launcher import format_worker_arguments
from tests.helpers.paths import STORED_RUNS


def copy_run(task, directory, test_examples):
    run = Run(shutil.copytree(STORED_RUNS / f"format-2-{task}", directory / task))
    ((name, content),) = held_out.serialize_sets({"test": test_examples}).items()
    run.get_path(name).parent.mkdir()
    run.get_path(name).write_bytes(content)
    run.manifest.checksums[name] = compute_checksum(content)
    run.write_manifest(run.manifest)
    return run.directory


def test_evaluate_translation_run_and_ensemble(tmp_path, capfd):
    sources = ["The small dog sleeps in the garden.", "The cat sees the old man."]
    outputs = nmt.load(STORED_RUNS / "format-2-translation").translate(sources)
    references = [outputs[0], "Die Katze sieht nichts als Regen."]
    examples = [(source, [text]) for source, text in zip(sources, references, strict=True)]
    run = copy_run("translation", tmp_path, examples)
    expected = nmt.score(outputs, references)
    for runs in [run], [run, run]:
        result = nmt.evaluate(*runs, ter=True)["test"]
        assert (result.example_count, list(result.metrics)) == (2, ["bleu", "chrf", "ter"])
        assert 0 < result.metrics["chrf"] == expected.chrf < 100
    assert capfd.readouterr() == ("", "")


def test_evaluate_classification_run(tmp_path):
    examples = [("The film was superb", [label]) for label in ("good", "bad")]
    result = nmt.evaluate(copy_run("classification", tmp_path, examples))["test"]
    assert (result.example_count, result.metrics["accuracy"]) == (2, 50)


def test_evaluate_captioning_run_skips_missing_images(tmp_path):
    Image.new("RGB", (32, 32), "red").save(image := tmp_path / "red.png")
    captions = nmt.load(STORED_RUNS / "format-2-captioning").caption([image], beam=1)
    examples = [(str(tmp_path / "missing.png"), ["Nothing."]), (str(image), captions)]
    result = nmt.evaluate(copy_run("captioning", tmp_path, examples), beam=1)["test"]
    assert (result.example_count, result.metrics["bleu1"]) == (1, pytest.approx(100))


@pytest.mark.parametrize(
    ("task", "options", "error", "message"),
    [
        ("classification", {"beam": 2}, UsageError, "do not apply to it: beam"),
        ("captioning", {"ter": True}, UsageError, "do not apply to it: ter"),
        ("translation", {"beams": 2}, UsageError, "do not apply to it: beams"),
        ("translation", {"beam": "2"}, UsageError, "'beam' must be int"),
        ("translation", {}, NmtError, "test.jsonl is missing"),
    ],
)
def test_evaluate_rejects_invalid_calls(task, options, error, message):
    with pytest.raises(error, match=message):
        nmt.evaluate(STORED_RUNS / f"format-2-{task}", **options)


class FailingCallback(TrainingCallback):
    def on_step_end(self, status):
        raise ZeroDivisionError


def test_train_in_two_processes_restores_host_state_even_after_an_error(recipe, tmp_path):
    host_state = dict(os.environ), sys.excepthook, psutil.Process().children()
    overrides = {"training.max_steps": 2}
    with pytest.raises(ZeroDivisionError):
        nmt.train(recipe, tmp_path / "failed", overrides, FailingCallback(), processes=2)
    callback, messages = TrainingCallback(), []
    callback.on_message = messages.append
    assert nmt.train(recipe, tmp_path / "run", overrides, callback, processes=2).step_count == 2
    assert any("in each of 2 processes" in message for message in messages)
    assert not torch.distributed.is_initialized()
    assert (sys.excepthook, psutil.Process().children()) == host_state[1:]
    for name in "RANK", "WORLD_SIZE", "GLOO_SOCKET_IFNAME", "PYTHONPATH":
        assert os.environ.get(name) == host_state[0].get(name)


@pytest.mark.parametrize("processes", [0, 257, 1.5, True])
def test_train_rejects_invalid_process_count(recipe, processes):
    with pytest.raises(UsageError, match="'processes' must be"):
        nmt.train(recipe, processes=processes)


def test_workers_receive_equivalent_overrides(recipe):
    overrides = {
        "target_lang": "no",
        "training.learning_rate": 1e-5,
        "training.max_minutes": None,
        "data.train": {"path": Path("é: a, b.tsv"), "delimiter": "\t", "columns": ("1", 2)},
        "data.valid": "*.tsv",
    }
    arguments = format_worker_arguments(str(recipe), Path("run"), overrides)
    parsed = [option.removeprefix("--set=") for option in arguments if option.startswith("--set=")]
    assert load_recipe(recipe, parsed) == load_recipe(recipe, overrides)
