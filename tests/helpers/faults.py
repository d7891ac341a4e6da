"""Monitor a training, and corrupt its files."""

import os
import time

from nmt.runs.run import Run
from nmt.training.callbacks import TrainingCallback


class MessageRecorder(TrainingCallback, list):
    """A callback that is also the list of the messages it has received."""

    on_message = list.append


def wait_for_step(process, run_directory, step):
    """Block until `process` has logged `step` in `run_directory`. Fail if it exits first."""
    while not any(record["step"] >= step for record in Run(run_directory).read_metrics("train")):
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.002)


def flip_bit(path):
    """Invert one bit near the end of the file at `path`."""
    content = bytearray(path.read_bytes())
    content[-50] ^= 1
    path.write_bytes(content)


def truncate_file(path):
    """Truncate the file at `path` to half its size."""
    os.truncate(path, path.stat().st_size // 2)
