"""The lifetime of the workers of `nmt train --processes N`."""

import signal
import time

import psutil
import pytest

from tests.helpers.cli import run_nmt, start_nmt


def wait_until(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


def has_exited(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_training_with_special_characters_in_tmpdir(recipe, tmp_path):
    (temporary_directory := tmp_path / "my temp #1? 100% é").mkdir()
    command = "train", recipe, "--processes", 2, "--set", "training.max_steps=2"
    options = {"cwd": tmp_path, "env": {"TMPDIR": str(temporary_directory)}}
    for expected in "in each of 2 processes", "already finished":
        result = run_nmt(*command, **options)
        assert (result.returncode, expected in result.stderr) == (0, True), result.stderr
    assert list(temporary_directory.glob("nmt-*")) == []


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGKILL])
def test_worker_exits_with_its_launcher_before_the_rendezvous(recipe, tmp_path, signal_number):
    environment = {"TMPDIR": str(tmp_path)}
    with start_nmt("train", recipe, "--processes", 2, cwd=tmp_path, env=environment) as launcher:
        (worker,) = wait_until(psutil.Process(launcher.pid).children)
        launcher.send_signal(signal_number)
    try:
        wait_until(lambda: has_exited(worker), timeout=30)
    finally:
        if not has_exited(worker):
            worker.kill()
    assert list(tmp_path.glob("nmt-*")) == []
