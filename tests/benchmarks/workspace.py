"""The `.bench` directory, a cache of slow-to-build files. Delete an entry to rebuild it."""

import shutil
import sys
from collections.abc import Callable
from pathlib import Path

BENCHMARKS_DIRECTORY = Path(__file__).resolve().parent
CHECKOUT = BENCHMARKS_DIRECTORY.parents[1]
WORKSPACE = CHECKOUT / ".bench"


def get_or_build(name: str, build: Callable[[Path], object]) -> Path:
    """Return the cache directory `name`, calling `build` on it unless an earlier call completed."""
    directory = WORKSPACE / name
    marker_path = directory / ".finished"
    if not marker_path.exists():
        print(f"Building {directory.relative_to(CHECKOUT)} (first use only)", file=sys.stderr)
        shutil.rmtree(directory, ignore_errors=True)
        directory.mkdir(parents=True)
        build(directory)
        marker_path.touch()
    return directory
