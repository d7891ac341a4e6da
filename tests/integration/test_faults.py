"""Fault tolerance: signals, full disks, damaged files, divergence and untrusted runs."""

import errno
import os
import pty
import re
import shutil
import signal
import subprocess
import sys

import pytest
import torch

import nmt
from nmt.runs.run import Run
from nmt.tasks.translation.task import TranslationTask
from tests.helpers.cli import run_nmt, start_nmt
from tests.helpers.corpora import write_short_sentence_project
from tests.helpers.faults import MessageRecorder, flip_bit, truncate_file, wait_for_step

OVERRIDES = ["training.max_steps=100", "training.save_every=7", "training.validate_every=50"]
ARGUMENTS = [argument for override in OVERRIDES for argument in ("--set", override)]
KILL_DURING_SAVE_SCRIPT = """
import os, pathlib, sys, nmt
replace, remaining = pathlib.Path.replace, [int(sys.argv[1])]
def replace_or_kill(path, target):
    remaining[0] -= target.suffix == ".safetensors"
    return replace(path, target) if remaining[0] else os.kill(os.getpid(), 9)
pathlib.Path.replace = replace_or_kill
nmt.train(sys.argv[2], sys.argv[3], sys.argv[4:])
"""


@pytest.fixture(scope="module")
def reference_run(tmp_path_factory):
    """The directory of an uninterrupted run."""
    directory = tmp_path_factory.mktemp("reference")
    return nmt.train(write_short_sentence_project(directory), directory / "run", OVERRIDES).folder


@pytest.fixture
def run_copy(reference_run, tmp_path):
    return shutil.copytree(reference_run, tmp_path / "run")


def assert_same_training(run, reference_run):
    expected_weights = (reference_run / "model.safetensors").read_bytes()
    assert (run / "model.safetensors").read_bytes() == expected_weights
    actual, expected = (
        [(record["step"], record["loss"]) for record in Run(directory).read_metrics("train")]
        for directory in (run, reference_run)
    )
    assert actual == expected


def test_resume_after_signals_matches_uninterrupted_run(recipe, reference_run):
    run = recipe.with_name("run")
    for step, signal_number in (20, signal.SIGINT), (40, signal.SIGKILL), (60, signal.SIGTERM):
        with start_nmt("train", recipe, "--out", run, *ARGUMENTS) as process:
            wait_for_step(process, run, step)
            process.send_signal(signal_number)
            stderr = process.communicate()[1].decode()
        if signal_number != signal.SIGKILL:
            assert process.returncode == 128 + signal_number
            assert "Saved. The same command resumes." in stderr
    resumed = run_nmt("train", recipe, "--out", run, *ARGUMENTS)
    assert int(re.search(r"Resuming at step (\d+)", resumed.stderr)[1]) >= 60
    assert_same_training(run, reference_run)


def test_resume_after_sigkill_between_checkpoint_renames(recipe, reference_run):
    run = recipe.with_name("run")
    # Before the first weights file; without last.safetensors; between checkpoint and weights file.
    for rename_count in 2, 2, 6:
        command = [
            sys.executable,
            "-c",
            KILL_DURING_SAVE_SCRIPT,
            str(rename_count),
            recipe,
            run,
            *OVERRIDES,
        ]
        assert subprocess.run(command, check=False).returncode == -signal.SIGKILL
    nmt.train(recipe, run, OVERRIDES)
    assert_same_training(run, reference_run)


def test_locked_run_rejects_second_trainer_but_allows_inference(recipe):
    run, large_budget = recipe.with_name("run"), ["--set", "training.max_steps=100000"]
    with start_nmt("train", recipe, "--out", run, *ARGUMENTS, *large_budget) as process:
        try:
            wait_for_step(process, run, 20)
            with pytest.raises(nmt.NmtError, match="Another process is training"):
                nmt.train(recipe, run)
            for _ in range(5):
                assert nmt.load(run).search(["The dog sleeps."])[0].candidates[0].score > -10
        finally:
            process.kill()


@pytest.mark.parametrize("corrupt_file", [flip_bit, truncate_file])
def test_damaged_checkpoint_falls_back_to_previous(recipe, run_copy, reference_run, corrupt_file):
    corrupt_file(run_copy / "resume/last.safetensors")
    nmt.train(recipe, run_copy, OVERRIDES, messages := MessageRecorder())
    assert any(
        "last.safetensors is damaged" in message and "step 98" in message for message in messages
    )
    assert_same_training(run_copy, reference_run)


@pytest.mark.parametrize("corrupt_file", [flip_bit, truncate_file])
def test_damaged_weights_are_reported_and_restored(recipe, run_copy, reference_run, corrupt_file):
    corrupt_file(run_copy / "model.safetensors")
    with pytest.raises(nmt.NmtError, match=r"model\.safetensors is damaged"):
        nmt.load(run_copy)
    assert nmt.train(recipe, run_copy, OVERRIDES).was_finished
    assert_same_training(run_copy, reference_run)


def test_weights_without_checkpoint_are_not_overwritten(recipe, run_copy, reference_run):
    shutil.rmtree(run_copy / "resume")
    lines = ["The dog sleeps."]
    assert nmt.load(run_copy).search(lines) == nmt.load(reference_run).search(lines)
    with pytest.raises(nmt.NmtError, match="cannot be trained further"):
        nmt.train(recipe, run_copy, [*OVERRIDES, "training.max_steps=200"])
    assert nmt.train(recipe, run_copy, OVERRIDES).was_finished
    assert_same_training(run_copy, reference_run)


def test_resume_from_last_checkpoint_after_full_disk(recipe, reference_run, monkeypatch):
    run, fsync, allowed_calls = recipe.with_name("run"), os.fsync, iter(range(20))

    def fsync_until_disk_full(descriptor):
        if next(allowed_calls, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")
        fsync(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync_until_disk_full)
        with pytest.raises(nmt.NmtError, match=r"Cannot write .*: No space left"):
            nmt.train(recipe, run, OVERRIDES)
    assert not list(run.rglob("*.partial"))
    nmt.train(recipe, run, OVERRIDES, messages := MessageRecorder())
    assert any(message.startswith("Resuming") for message in messages)
    assert_same_training(run, reference_run)


def inject_nan_gradient(monkeypatch, steps):
    compute_loss, call_numbers = TranslationTask.compute_loss, iter(range(1, 1000))

    def compute_faulty_loss(*arguments):
        loss, loss_count = compute_loss(*arguments)
        # The loss stays finite, but the derivative of sqrt at 0 makes its gradient NaN.
        return loss + (loss - loss).sqrt() if next(call_numbers) in steps else loss, loss_count

    monkeypatch.setattr(TranslationTask, "compute_loss", compute_faulty_loss)


def test_step_with_non_finite_gradient_is_skipped(recipe, monkeypatch):
    inject_nan_gradient(monkeypatch, {3, 4, 5, 6, 8})
    run = nmt.train(recipe, recipe.with_name("run"), callback=(messages := MessageRecorder()))
    assert sum(message.startswith("Skipped step") for message in messages) == 5
    assert nmt.load(run).search(["The dog sleeps."])[0].candidates[0].score > -10


def test_divergence_raises_and_keeps_last_valid_weights(recipe, monkeypatch):
    inject_nan_gradient(monkeypatch, range(10, 1000))
    with pytest.raises(nmt.NmtError, match="Training diverged"):
        nmt.train(recipe, recipe.with_name("run"), ["training.save_every=4"])
    assert nmt.load(recipe.with_name("run")).search(["A dog."])[0].candidates[0].score > -10


def test_out_of_memory_retries_with_more_micro_batches(recipe, monkeypatch):
    overrides = ["training.max_steps=3", "training.precision=fp32"]
    overrides += ["model.dropout=0", "model.word_dropout=0"]
    (expected,) = Run(nmt.train(recipe, recipe.with_name("a"), overrides)).read_metrics("train")
    compute_loss, batch_sizes = TranslationTask.compute_loss, []

    def compute_loss_with_memory_limit(task, indices, *arguments):
        batch_sizes.append(len(indices))
        if len(indices) > 8:
            raise torch.OutOfMemoryError
        return compute_loss(task, indices, *arguments)

    monkeypatch.setattr(TranslationTask, "compute_loss", compute_loss_with_memory_limit)
    (actual,) = Run(nmt.train(recipe, recipe.with_name("b"), overrides)).read_metrics("train")
    assert max(batch_sizes) > 8
    assert actual["tokens"] == expected["tokens"]
    assert actual["loss"] == pytest.approx(expected["loss"], abs=1e-3)


@pytest.mark.parametrize("name", ["run.yaml", "model.safetensors", "tokenizer.model"])
def test_symlink_outside_run_directory_is_rejected(run_copy, reference_run, name):
    (run_copy / name).unlink()
    (run_copy / name).symlink_to(reference_run / name)
    with pytest.raises(nmt.NmtError, match="links to outside its run"):
        nmt.load(run_copy)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format: 2", "format: 3", "Upgrade nmt"),
        ("format: 2", "format: !!python/object/apply:os.getpid []", "run.yaml"),
        ("hidden_size: 48", "hidden_size: 64", "is not the model that"),
    ],
)
def test_invalid_manifest_is_rejected(run_copy, old, new, message):
    manifest = run_copy / "run.yaml"
    manifest.write_text(manifest.read_text().replace(old, new))
    with pytest.raises(nmt.NmtError, match=message):
        nmt.load(run_copy)


def test_damaged_tokenizer_is_detected(run_copy):
    flip_bit(run_copy / "tokenizer.model")
    with pytest.raises(nmt.NmtError, match=r"tokenizer\.model is damaged"):
        nmt.load(run_copy)


def test_training_continues_after_terminal_closes(recipe):
    master_fd, slave_fd = pty.openpty()
    run = recipe.with_name("run")
    with start_nmt("train", recipe, "--out", run, *ARGUMENTS, stderr=slave_fd) as process:
        os.close(slave_fd)
        output = b""
        while b"tokens/s" not in output:
            output += os.read(master_fd, 1000)
        os.close(master_fd)
        process.wait(200)
    assert Run(run).read_progress()["step"] == 100
