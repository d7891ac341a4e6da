"""Launches the worker processes of a data-parallel training on this machine."""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

import yaml
from pydantic_core import to_jsonable_python

import nmt
from nmt.errors import ProcessGroupError, UsageError
from nmt.training import RENDEZVOUS_VARIABLE

# Set only in the workers that `launch_workers` starts.
_LAUNCH_DIRECTORY_VARIABLE = "NMT_LAUNCH_DIRECTORY"


def format_worker_arguments(
    recipe: str, output_directory: Path, overrides: Mapping[str, object] | Sequence[str]
) -> list[str]:
    """Return the `nmt` arguments that train `recipe` with `overrides` in `output_directory`."""
    if isinstance(overrides, Mapping):
        overrides = [f"{key}={_format_yaml(value)}" for key, value in overrides.items()]
    options = [f"--set={override}" for override in overrides]
    return ["train", *options, f"--out={output_directory}", "--", recipe]


def _format_yaml(value: object) -> str:
    json_value = to_jsonable_python(value, fallback=lambda scalar: scalar.item())  # NumPy's scalars
    return yaml.safe_dump(json_value, default_flow_style=True)


@contextmanager
def launch_workers(worker_count: int, arguments: list[str]) -> Iterator[Mapping[str, str]]:
    """Run `nmt` with `arguments` in `worker_count` more processes; this one has rank 0.

    Yields the environment of rank 0, without modifying `os.environ`. Workers receive signals
    through rank 0, and exit when it does, even by SIGKILL.
    """
    if launch_directory := os.environ.get(_LAUNCH_DIRECTORY_VARIABLE):
        threading.Thread(target=_exit_with_launcher, args=[launch_directory], daemon=True).start()
    if not worker_count:
        yield os.environ
        return
    if "LOCAL_RANK" in os.environ:
        raise UsageError("torchrun has already started the processes. Omit --processes.")
    if sys.platform == "win32":  # It has no named loopback interface to restrict gloo to.
        raise UsageError("--processes is not supported on Windows. Omit it: threads use all cores.")
    with (
        TemporaryDirectory(prefix="nmt-") as directory,
        TemporaryFile("a+", errors="replace") as worker_stderr,
        ExitStack() as stack,
    ):
        for rank in range(1, worker_count + 1):
            environment = _make_environment(worker_count + 1, rank, Path(directory))
            worker = subprocess.Popen(
                [sys.executable, "-P", "-m", "nmt", *arguments],
                env=os.environ | environment | {_LAUNCH_DIRECTORY_VARIABLE: directory},
                stdin=subprocess.PIPE,
                stderr=worker_stderr,
                start_new_session=True,
            )
            stack.enter_context(worker)
            stack.callback(worker.kill)
        try:
            yield _make_environment(worker_count + 1, 0, Path(directory))
        except ProcessGroupError as error:
            worker_stderr.seek(0)
            causes = dict.fromkeys(line for line in worker_stderr if str(error) not in line)
            raise ProcessGroupError(f"{error}\n{''.join(causes)}".strip()) from None


def _exit_with_launcher(launch_directory: str) -> None:
    """Standard input is a pipe from the launcher, which reaches end of file when that exits."""
    os.read(sys.stdin.fileno(), 1)
    with suppress(OSError):
        Path(launch_directory, "rendezvous").unlink(missing_ok=True)
        Path(launch_directory).rmdir()
    os._exit(1)


def _make_environment(world_size: int, rank: int, directory: Path) -> dict[str, str]:
    """The rendezvous is a file and gloo uses loopback, so nothing listens on the network."""
    search_path = str(Path(nmt.__file__).parent.parent), os.environ.get("PYTHONPATH")
    return {
        **dict.fromkeys(("WORLD_SIZE", "LOCAL_WORLD_SIZE"), str(world_size)),
        **dict.fromkeys(("RANK", "LOCAL_RANK"), str(rank)),
        RENDEZVOUS_VARIABLE: (directory / "rendezvous").as_uri(),
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
        "PYTHONPATH": os.pathsep.join(filter(None, search_path)),
    }
