"""The client of `fork_server`."""

import atexit
import json
import os
import select
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

from tests.helpers.paths import CHECKOUT


class ForkedProcess:
    """An `nmt` command from the fork server, with the part of `Popen`'s interface that tests use.

    Each of `stdin`, `stdout` and `stderr` is `subprocess.PIPE` or an open file.
    """

    def __init__(self, arguments, env, cwd, stdin, stdout, stderr):
        self.args, self.returncode = arguments, None
        request = json.dumps([arguments, env, str(Path(cwd).absolute())]).encode()
        connection = _start_server()
        with ExitStack() as child_ends:
            self.stdin, child_stdin = _open_stream(stdin, "wb", child_ends)
            self.stdout, child_stdout = _open_stream(stdout, "rb", child_ends)
            self.stderr, child_stderr = _open_stream(stderr, "rb", child_ends)
            status_pipe, child_status = _open_stream(subprocess.PIPE, "rb", child_ends)
            descriptors = [child_stdin, child_stdout, child_stderr, child_status]
            socket.send_fds(connection, [request], descriptors)
        self._status_pipe = status_pipe.detach()  # unbuffered, for `select`
        self.pid = self._read_integer()

    def __enter__(self):
        return self

    def __exit__(self, exception_type, *_):
        if exception_type:
            self.kill()
        for pipe in filter(None, [self.stdout, self.stderr, self.stdin]):
            with suppress(BrokenPipeError):
                pipe.close()
        self.wait()

    def poll(self):
        with suppress(subprocess.TimeoutExpired):
            self.wait(0)
        return self.returncode

    def wait(self, timeout=None):
        if self.returncode is None:
            if not select.select([self._status_pipe], [], [], timeout)[0]:
                raise subprocess.TimeoutExpired(self.args, timeout)
            self.returncode = self._read_integer()
            self._status_pipe.close()
        return self.returncode

    def communicate(self, input_bytes=b"", timeout=None):
        with ThreadPoolExecutor(3) as pool:
            pool.submit(self._write_input, input_bytes)
            outputs = pool.map(_read_all, [self.stdout, self.stderr])
            try:
                self.wait(timeout)
            finally:
                self.kill()  # after a timeout, this unblocks the threads
            return tuple(outputs)

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def _write_input(self, input_bytes):
        if self.stdin:
            with suppress(BrokenPipeError), self.stdin:
                self.stdin.write(input_bytes)

    def _read_integer(self):
        line = self._status_pipe.readline()
        assert line, "The fork server has exited. Its traceback is in the captured stderr."
        return int(line)


@cache
def _start_server():
    connection, server_end = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with server_end:
        command = [sys.executable, "-m", "tests.helpers.fork_server"]
        server = subprocess.Popen(command, cwd=CHECKOUT, stdin=server_end)
    atexit.register(server.wait)
    atexit.register(connection.close)  # runs first, and the server exits at end of file
    return connection


def _open_stream(target, mode, child_ends):
    """Return this process's end of `target` (None for a file) and the child's descriptor."""
    if target != subprocess.PIPE:
        return None, target.fileno()
    own_end, child_end = os.pipe() if mode == "rb" else reversed(os.pipe())
    child_ends.callback(os.close, child_end)
    return os.fdopen(own_end, mode), child_end


def _read_all(pipe):
    if pipe is None:
        return None
    with pipe:
        return pipe.read()
