"""Training in several processes, and in micro-batches."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import nmt
from nmt.runs import tensors
from nmt.runs.run import Run
from tests.helpers.cli import run_nmt, start_nmt
from tests.helpers.faults import wait_for_step
from tests.helpers.paths import CHECKOUT

FP32_OVERRIDES = ["training.precision=fp32", "training.max_steps=12", "training.dropout_ramp=0"]


def format_set_options(*overrides):
    return [argument for override in overrides for argument in ("--set", override)]


def compute_max_weight_difference(*runs):
    first, second = (tensors.load(Path(run, "model.safetensors"))[0] for run in runs)
    return max(np.abs(first[name] - second[name]).max() for name in first)


def test_gradient_accumulation_matches_full_batch(recipe):
    overrides = [*FP32_OVERRIDES, "model.dropout=0", "model.word_dropout=0"]
    runs = [
        nmt.train(
            recipe,
            recipe.with_name(f"run-{count}"),
            [*overrides, f"training.micro_batches={count}"],
        )
        for count in (1, 3)
    ]
    assert compute_max_weight_difference(*runs) < 1e-4


@pytest.mark.parametrize("batch_override", ["training.batch_tokens=384", "training.batch_tokens=1"])
def test_two_processes_match_two_micro_batches(recipe, batch_override):
    """With dropout enabled, and also if a batch has no example for rank 1."""
    single_process_run = nmt.train(
        recipe,
        recipe.with_name("one"),
        [*FP32_OVERRIDES, batch_override, "training.micro_batches=2"],
    )
    two_process_run = recipe.with_name("two")
    result = run_nmt(
        "train",
        recipe,
        "--out",
        two_process_run,
        "--processes",
        2,
        *format_set_options(*FP32_OVERRIDES, batch_override),
    )
    assert result.stderr.count("Finished") == 1, result.stderr
    assert compute_max_weight_difference(single_process_run, two_process_run) < 1e-4
    expected_token_count = Run(single_process_run).read_metrics("train")[0]["tokens"]
    assert Run(two_process_run).read_metrics("train")[0]["tokens"] == expected_token_count


def test_only_rank_0_writes_without_shared_directory(recipe, tmp_path):
    processes = []
    for rank in "01":
        (directory := tmp_path / f"host-{rank}").mkdir()
        environment = {"RANK": rank, "WORLD_SIZE": "2", "LOCAL_RANK": "0", "LOCAL_WORLD_SIZE": "1"}
        environment["NMT_RENDEZVOUS"] = (tmp_path / "rendezvous").as_uri()
        environment["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
        processes.append(start_nmt("train", recipe, env=environment, cwd=directory))
    main_stderr, worker_stderr = (process.communicate(timeout=200)[1] for process in processes)
    assert [process.returncode for process in processes] == [0, 0], main_stderr + worker_stderr
    assert (worker_stderr, list((tmp_path / "host-1").iterdir())) == (b"", [])
    assert Run(tmp_path / "host-0/runs/recipe").read_progress()["step"] == 30


@pytest.mark.skipif(sys.platform != "linux", reason="reads the worker's PID from /proc")
def test_killed_worker_stops_rank_0_and_run_resumes(recipe):
    run = recipe.with_name("run")
    options = format_set_options("training.max_steps=90", "training.save_every=10")
    command = "train", recipe, "--out", run, "--processes", 2, *options
    with start_nmt(*command) as launcher:
        wait_for_step(launcher, run, 20)
        worker_pid = Path(f"/proc/{launcher.pid}/task/{launcher.pid}/children").read_text()
        os.kill(int(worker_pid), signal.SIGKILL)
        stderr = launcher.communicate(timeout=60)[1].decode()
    assert (launcher.returncode, "Traceback" in stderr) == (1, False), stderr
    assert "the same command resumes" in stderr
    with start_nmt(*command) as launcher:
        wait_for_step(launcher, run, 40)
        launcher.send_signal(signal.SIGINT)
        assert b"Resuming at step" in launcher.communicate(timeout=60)[1]
    assert launcher.returncode == 130
    nmt.train(recipe, run, options[1::2])
    assert [record["step"] for record in Run(run).read_metrics("train")] == [*range(20, 90, 20), 90]


def test_training_under_torchrun(recipe):
    launcher = "torch.distributed.run --nproc-per-node 2 --rdzv-backend c10d"
    address = "--rdzv-endpoint 127.0.0.1:0 --local-addr 127.0.0.1"
    command = [
        sys.executable,
        "-m",
        *launcher.split(),
        *address.split(),
        "-m",
        "nmt",
        "train",
        recipe,
    ]
    environment = os.environ | {"PYTHONPATH": str(CHECKOUT)}
    result = subprocess.run(
        command, cwd=recipe.parent, env=environment, capture_output=True, text=True, check=False
    )
    assert (result.returncode, result.stderr.count("Finished")) == (0, 1), result.stderr
    assert "in each of 2 processes" in result.stderr
