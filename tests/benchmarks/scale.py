"""Preprocessing cost of a large corpus: `python -m tests.benchmarks.scale TABLE PAIRS...`.

TABLE is a TSV of Japanese and English. Its short pairs are concatenated two at a time to build
PAIRS distinct pairs. Memory is read from /proc, so this needs Linux.
"""

import multiprocessing
import random
import re
import sys
import tempfile
import time
from pathlib import Path

import nmt
from nmt.io.text_files import read_lines
from nmt.runs.run import Run
from nmt.training.callbacks import TrainingCallback, TrainingStatus
from tests.benchmarks.workspace import WORKSPACE

RECIPE = """\
source_lang: ja
target_lang: en
data:
  train: {source: train.ja, target: train.en}
training: {device: cpu, threads: 1}
"""
MAX_SENTENCE_LENGTH = 80  # English characters in each half
EXTRA_PAIR_COUNT = 3100  # for the held-out sets
EXTRA_PAIR_FRACTION = 0.005  # for the pairs that the filters drop


def write_corpus(table_path: Path, pair_count: int, directory: Path) -> None:
    rows = dict.fromkeys(tuple(line.split("\t")[:2]) for line in read_lines(table_path))
    short_rows = [row for row in rows if all(row) and len(row[1]) <= MAX_SENTENCE_LENGTH]
    total_count = round(pair_count * (1 + EXTRA_PAIR_FRACTION)) + EXTRA_PAIR_COUNT
    indices = random.Random(0).sample(range(len(short_rows) ** 2), total_count)
    for side, (name, separator) in enumerate({"train.ja": "", "train.en": " "}.items()):
        with (directory / name).open("w", encoding="utf-8") as file:
            for first, second in (divmod(index, len(short_rows)) for index in indices):
                file.write(f"{short_rows[first][side]}{separator}{short_rows[second][side]}\n")
    (directory / "recipe.yaml").write_text(RECIPE)


class FirstStepTimer(TrainingCallback):
    """Records the process's CPU time at the end of the first training step."""

    cpu_seconds: float | None = None

    def on_step_end(self, status: TrainingStatus) -> None:
        self.cpu_seconds = self.cpu_seconds or time.process_time()


def train_and_time(directory: Path, step_count: int, seconds) -> None:
    """Store in `seconds.value` the CPU time at the end of the first step, or else on return."""
    timer = FirstStepTimer()
    nmt.train(
        directory / "recipe.yaml", directory / "run", {"training.max_steps": step_count}, timer
    )
    seconds.value = timer.cpu_seconds or time.process_time()


def measure_startup(directory: Path, step_count: int) -> str:
    context = multiprocessing.get_context("spawn")
    seconds, peak_kibibytes = context.Value("d"), 0
    process = context.Process(target=train_and_time, args=(directory, step_count, seconds))
    process.start()
    while process.is_alive():
        status = Path(f"/proc/{process.pid}/status").read_text()
        peak_kibibytes = max(
            peak_kibibytes, sum(map(int, re.findall(r"(?:RssAnon|VmSwap):\s*(\d+)", status)))
        )
        process.join(0.05)
    if process.exitcode:
        sys.exit(process.exitcode)
    return f"{seconds.value:.1f} s, {peak_kibibytes * 1024 / 1e9:.2f} GB"


def format_total_size(paths) -> str:
    return f"{sum(path.stat().st_size for path in paths if path.is_file()) / 1e6:,.0f} MB"


def main(table_path: str, *sizes: str) -> None:
    WORKSPACE.mkdir(exist_ok=True)
    print("| Pairs | Text | Cache | First start | Second start | Finished run |")
    print("|---|---|---|---|---|---|")
    for size in sizes:
        with tempfile.TemporaryDirectory(dir=WORKSPACE) as name:
            write_corpus(Path(table_path), int(size), directory := Path(name))
            startup_costs = [measure_startup(directory, step_count) for step_count in (1, 2, 2)]
            pair_count = Run(directory / "run").manifest.corpus_stats["pairs"]
            files = directory.glob("train.*"), (directory / "run/resume/cache").rglob("*")
            cells = [f"{pair_count:,}", *map(format_total_size, files), *startup_costs]
            print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
