"""The commands, in a process that lacks what other platforms lack."""

import os
import subprocess
import sys

import pytest

import nmt
from tests.helpers.cli import TIMEOUT_SECONDS
from tests.helpers.paths import CHECKOUT, DEMO_RUN, STORED_RUNS

# The dependencies are imported first, because they select their own code by `sys.platform`.
WITHOUT_POSIX = """
import os, signal, sys
import filelock, platformdirs, sacrebleu, torch

filelock.FileLock = filelock.SoftFileLock
for name in "fcntl", "grp", "pwd", "termios":
    sys.modules[name] = None
for name in "O_NOFOLLOW", "O_NONBLOCK", "fork", "geteuid", "sched_getaffinity":
    vars(os).pop(name, None)
for name in "SIGHUP", "SIGKILL", "SIGPIPE":
    delattr(signal, name)

from nmt.kernels.jit import parallel
parallel._gomp_parallel, parallel._MIN_POOL_ELEMENTS = None, 0
"""
WITHOUT_NUMBA = """
import sys
from nmt.kernels.jit import code_cache

sys.modules["numba"] = None
code_cache.read_entry = lambda _: None
"""
NOTICE = "Cannot compile the CPU kernels"


def run_command(prelude, *arguments, stdin="", env=None):
    """Run the Python source `prelude`, then `nmt` with `arguments`, and require success."""
    script = f"{prelude}\nfrom nmt.commands.app import main\nmain()"
    result = subprocess.run(
        [sys.executable, "-c", script, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        cwd=CHECKOUT,
        env=os.environ | (env or {}),
        timeout=TIMEOUT_SECONDS,
    )
    assert result.returncode == 0, result.stderr
    return result


@pytest.mark.parametrize(
    ("prelude", "notice_count"), [(WITHOUT_POSIX, 0), (WITHOUT_NUMBA, 1)], ids=["posix", "numba"]
)
def test_training_and_translation_work(recipe, tmp_path, prelude, notice_count):
    run, output_path = tmp_path / "run", tmp_path / "output.txt"
    options = "--set=training.max_steps=2", "--set=training.threads=2", f"--out={run}"
    training = run_command(prelude, "train", recipe, *options)
    assert (run / "model.safetensors").exists()
    translation = run_command(
        prelude, "translate", "-m", DEMO_RUN, "-o", output_path, stdin="The dog sleeps.\n"
    )
    (expected,) = nmt.load(DEMO_RUN).translate(["The dog sleeps."])
    assert output_path.read_text(encoding="utf-8") == f"{expected}\n"
    assert training.stderr.count(NOTICE) == translation.stderr.count(NOTICE) == notice_count


def test_disabling_numba_selects_the_torch_paths():
    arguments = "classify", "-m", STORED_RUNS / "format-2-classification"
    result = run_command(
        "", *arguments, stdin="The film was superb", env={"NUMBA_DISABLE_JIT": "1"}
    )
    assert (result.stdout.split()[0], result.stderr.count(NOTICE)) == ("good", 1)
