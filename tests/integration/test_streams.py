"""Standard streams that are closed, full or a terminal."""

import os
import pty
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from nmt.demo import generate_pairs
from nmt.text.tokenizer import Tokenizer
from tests.helpers.cli import start_nmt
from tests.helpers.paths import CHECKOUT


@pytest.fixture(scope="module")
def working_directory(tmp_path_factory):
    working_directory = tmp_path_factory.mktemp("streams")
    tokenizer = Tokenizer.train([source for source, _ in generate_pairs(100, 1)], "bpe", 400)
    (working_directory / "tokenizer.model").write_bytes(tokenizer.model_bytes)
    return working_directory


def run_in_shell(arguments, working_directory):
    command = f"{shlex.join([sys.executable, str(CHECKOUT / 'cli.py')])} {arguments}"
    result = subprocess.run(
        ["/bin/sh", "-c", command],
        cwd=working_directory,
        capture_output=True,
        text=True,
        check=False,
    )
    return result.returncode, result.stdout, result.stderr


@pytest.mark.parametrize(
    ("target", "reason"), [("&-", "Bad file descriptor"), ("/dev/full", "No space left on device")]
)
def test_stdout_write_error_is_reported(working_directory, target, reason):
    if target.startswith("/") and not Path(target).exists():
        pytest.skip(f"no {target}")
    message = f"Error: Cannot write to standard output: {reason}. Redirect it elsewhere.\n"
    assert run_in_shell(f"recipes >{target}", working_directory) == (1, "", message)


def test_closed_stdin_is_reported(working_directory):
    message = "Error: Standard input is closed. Specify an input file.\n"
    assert run_in_shell("tokenizer encode <&-", working_directory) == (1, "", message)


def test_closed_stderr_does_not_leak_to_stdout(working_directory):
    assert run_in_shell("recipes unknown 2>&-", working_directory) == (2, "", "")


def test_control_characters_are_escaped_only_on_terminal(working_directory):
    (working_directory / "in.txt").write_text("a \x1b[2J b\n")
    run_in_shell("tokenizer encode in.txt > pieces.txt", working_directory)
    assert run_in_shell("tokenizer decode pieces.txt", working_directory) == (
        0,
        "a \x1b[2J b\n",
        "",
    )
    controller, terminal = pty.openpty()
    with start_nmt(
        "tokenizer", "decode", "pieces.txt", cwd=working_directory, stdout=terminal
    ) as process:
        assert process.wait(timeout=60) == 0
    assert os.read(controller, 100) == b"a \\x1b[2J b\r\n"
    os.close(controller)
    os.close(terminal)


def test_single_eof_ends_empty_terminal_input(working_directory):
    controller, terminal = pty.openpty()
    with start_nmt("tokenizer", "encode", cwd=working_directory, stdin=terminal) as process:
        os.write(controller, b"\x04")
        try:
            assert process.wait(timeout=20) == 0
        finally:
            os.close(controller)
            os.close(terminal)
