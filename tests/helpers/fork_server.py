"""A server process that imports nmt once, and forks for each `nmt` command of the tests.

A command is a real process with its own standard streams, environment, signals and exit status.
It only skips the interpreter's startup and the imports, which cost several seconds.

Standard input is a socket. A request is a JSON list of arguments, environment and working
directory, with four descriptors: the standard streams, and a pipe that receives the command's
process ID and then its exit status, one per line.
"""

import gc
import importlib
import json
import os
import pkgutil
import signal
import socket
import sys
import tempfile

PRELOADED_PACKAGES = "commands", "inference", "tasks", "training", "plots", "scoring"
MAX_REQUEST_BYTES = 1 << 20


def preload_modules():
    """Only import: the thread pools that a computation starts would not survive a fork."""
    gc.disable()
    for name in PRELOADED_PACKAGES:
        package = importlib.import_module(f"nmt.{name}")
        for module in pkgutil.walk_packages(package.__path__, f"nmt.{name}."):
            importlib.import_module(module.name)
    gc.freeze()
    gc.enable()


def serve_requests():
    """Fork for each request, and return its descriptors and content in the child."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # the kernel reaps the children
    with socket.socket(fileno=os.dup(0)) as connection:
        while True:
            request, descriptors, *_ = socket.recv_fds(connection, MAX_REQUEST_BYTES, 4)
            if not request:
                os._exit(0)
            if not os.fork():
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                return descriptors, json.loads(request)
            for descriptor in descriptors:
                os.close(descriptor)


def fork_monitored(stream_descriptors, status_descriptor):
    """Return in a new child. The parent reports its ID and exit status, and exits."""
    if not (pid := os.fork()):
        os.close(status_descriptor)
        return
    try:
        for descriptor in stream_descriptors:
            os.close(descriptor)
        os.write(status_descriptor, b"%d\n" % pid)
        os.write(status_descriptor, b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
    finally:
        os._exit(0)


def run_command(stream_descriptors, arguments, environment, cwd):
    """Run the `nmt` command with `arguments` in this process. Never returns."""
    from nmt.commands.app import main

    for number, (name, mode) in enumerate([("stdin", "r"), ("stdout", "w"), ("stderr", "w")]):
        os.dup2(stream_descriptors[number], number)
        os.close(stream_descriptors[number])
        buffering = 1 if name == "stderr" else -1  # as at startup
        setattr(sys, name, os.fdopen(number, mode, buffering, closefd=False))
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(cwd)
    tempfile.tempdir = None  # cached from the server's environment
    sys.argv[1:] = arguments
    main()


if __name__ == "__main__":
    preload_modules()
    (*streams, status_pipe), command = serve_requests()
    fork_monitored(streams, status_pipe)
    run_command(streams, *command)
