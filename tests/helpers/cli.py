"""Run the `nmt` command in a child process."""

import io
import os
import signal
import subprocess
import sys

from tests.helpers.forked_process import ForkedProcess
from tests.helpers.paths import CHECKOUT

TIMEOUT_SECONDS = 200
STREAM_NAMES = "stdin", "stdout", "stderr"
# Prefixes of the environment variables that nothing reads at startup or on import.
RUNTIME_VARIABLES = "NMT_", "TMPDIR", "RANK", "LOCAL_", "WORLD_SIZE", "GLOO_"


def start_nmt(*arguments, env=None, cwd=".", new_interpreter=False, **options):
    """Start `nmt` with `arguments` in `cwd`, and return a `Popen` or a `ForkedProcess`.

    `env` holds variables to add to the environment, and `options` are those of `Popen`. The
    process is forked unless `new_interpreter` is set, or `env` or `options` require a real start.
    """
    arguments, env = list(map(str, arguments)), env or {}
    options = dict.fromkeys(STREAM_NAMES, subprocess.PIPE) | options
    environment = {name: value for name, value in os.environ.items() if name != "NMT_MODEL"} | env
    # A shell's background job ignores SIGINT, and its children would inherit that.
    if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if not new_interpreter and _can_fork(env, options):
        return ForkedProcess(arguments, environment, cwd, **options)
    command = [sys.executable, CHECKOUT / "cli.py", *arguments]
    return subprocess.Popen(command, env=environment, cwd=cwd, **options)


def run_nmt(*arguments, stdin="", **options):
    """Run `start_nmt` to completion, and return a `CompletedProcess` with text output."""
    with start_nmt(*arguments, **options) as process:
        input_bytes = stdin if isinstance(stdin, bytes) else stdin.encode()
        stdout, stderr = process.communicate(input_bytes, timeout=TIMEOUT_SECONDS)
    status = process.returncode
    return subprocess.CompletedProcess(arguments, status, stdout.decode(), stderr.decode())


def _can_fork(env, options):
    return (
        sys.platform == "linux"  # macOS's system libraries do not support fork without exec
        and all(name.startswith(RUNTIME_VARIABLES) for name in env)
        and all(
            name in STREAM_NAMES and (value == subprocess.PIPE or isinstance(value, io.IOBase))
            for name, value in options.items()
        )
    )
