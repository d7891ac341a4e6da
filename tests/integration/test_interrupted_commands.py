"""Commands that write files, on a full disk and under SIGTERM."""

import resource
import signal
import time

import pytest

from tests.helpers.cli import run_nmt, start_nmt
from tests.helpers.paths import STORED_RUNS

RUN_DIRECTORY = STORED_RUNS / "format-1"


def limit_file_size():
    resource.setrlimit(resource.RLIMIT_FSIZE, (8, 8))


@pytest.mark.parametrize(
    "command",
    [
        ["export", "out/export", "-m", RUN_DIRECTORY],
        ["init", "train.en", "train.de", "-o", "out/recipe.yaml"],
        ["tokenizer", "train", "train.en", "-o", "out/tokenizer.model"],
        ["translate", "input.txt", "-m", RUN_DIRECTORY, "-o", "out/output.txt"],
    ],
    ids=lambda command: command[0],
)
def test_full_disk_leaves_no_files_and_retry_succeeds(recipe, tmp_path, command):
    (tmp_path / "input.txt").write_text("The dog sleeps.\n" * 9)
    (tmp_path / "out").mkdir()
    failed = run_nmt(*command, cwd=tmp_path, preexec_fn=limit_file_size)
    assert (failed.returncode, "Error: Cannot write" in failed.stderr) == (1, True), failed.stderr
    assert list((tmp_path / "out").iterdir()) == []
    assert run_nmt(*command, cwd=tmp_path).returncode == 0


def test_sigterm_keeps_existing_output_and_removes_partial_file(tmp_path):
    (output := tmp_path / "output.txt").write_text("old\n")
    with start_nmt("translate", "-m", RUN_DIRECTORY, "-o", output) as process:
        process.stdin.write(b"The dog sleeps.\n")
        process.stdin.flush()
        while not list(tmp_path.glob(".*.partial")):
            assert process.poll() is None
            time.sleep(0.02)
        process.terminate()
        assert process.wait(60) == -signal.SIGTERM
    assert (list(tmp_path.iterdir()), output.read_text()) == ([output], "old\n")
