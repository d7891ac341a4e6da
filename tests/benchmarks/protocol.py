"""The measurement protocol that all toolkits share, and the metrics computed from it."""

import json
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from tests.benchmarks import corpus
from tests.benchmarks.processes import ProcessResult, run_process

Metrics = dict[str, float]

# An epoch is 223 batches of 2,048 target tokens: three epochs for model A, two for model B.
MODEL_STEPS = {"a": 670, "b": 446}
UNTIMED_STEPS = 20
VALIDATION_PASS_COUNTS = {1: 12, 5: 4}  # by beam size: several seconds for the faster toolkit


@dataclass(frozen=True)
class Progress:
    """Totals since training began. Tokens are target tokens, without padding."""

    step: int
    tokens: float
    seconds: float


def accumulate_progress(intervals: Iterable[tuple[int, float, float]]) -> list[Progress]:
    """Return cumulative totals of `intervals`, which are (step, tokens, seconds) per log entry."""
    progress = [Progress(0, 0, 0)]
    for step, tokens, seconds in intervals:
        progress.append(
            Progress(step, progress[-1].tokens + tokens, progress[-1].seconds + seconds)
        )
    return progress


def compute_training_metrics(progress: list[Progress], process: ProcessResult) -> Metrics:
    """Return the throughput in `progress` after the warm-up, and the peak memory of `process`."""
    first, *_, last = (point for point in progress if point.step >= UNTIMED_STEPS)
    tokens = last.tokens - first.tokens
    return {
        "tokens_per_second": tokens / (last.seconds - first.seconds),
        "batch_tokens": tokens / (last.step - first.step),
        "peak_megabytes": process.peak_megabytes,
    }


def time_translation(
    python: Path, toolkit: str, settings: dict, line_count: int, is_avx2_only: bool = False
) -> Metrics:
    """Return the speed, BLEU and memory of `toolkit` on `line_count` lines of the workload."""
    lines = list(corpus.load_workload())[:line_count]
    translations, [seconds], process = run_translation_worker(
        python, toolkit, settings, [lines], is_avx2_only
    )
    return {
        "sentences_per_second": len(lines) / seconds,
        "bleu": corpus.compute_bleu(lines, translations),
        "output_tokens": corpus.count_tokens(translations),
        "peak_megabytes": process.peak_megabytes,
    }


def run_translation_worker(
    python: Path, toolkit: str, settings: dict, batches: list[list[str]], is_avx2_only: bool = False
) -> tuple[list[str], list[float], ProcessResult]:
    """Translate `batches` in a warmed-up worker process, and return the time of each batch too.

    The baselines read and write pieces, so only nmt's time includes tokenization.
    """
    encode, decode = (
        (list, list) if toolkit == "nmt" else (corpus.encode_pieces, corpus.decode_pieces)
    )
    inputs = encode(corpus.read_warm_up_lines()), [encode(lines) for lines in batches]
    translations, seconds, process = run_worker(python, toolkit, settings, *inputs, is_avx2_only)
    return decode(translations), seconds, process


def time_validation_passes(
    python: Path, toolkit: str, settings: dict, warm_up: list, lines: list, is_avx2_only: bool
) -> tuple[float, list[str]]:
    """Return the sentences per second of `toolkit` on `lines`, and the outputs of one pass.

    Each pass is a separate call, so that no batch has copies of a line.
    """
    passes = [lines] * VALIDATION_PASS_COUNTS[settings["beam_size"]]
    outputs, seconds, _ = run_worker(python, toolkit, settings, warm_up, passes, is_avx2_only)
    return len(outputs) / sum(seconds), outputs[: len(lines)]


def run_worker(
    python: Path, toolkit: str, settings: dict, warm_up: list, batches: list, is_avx2_only: bool
) -> tuple[list[str], list[float], ProcessResult]:
    """Return the worker's outputs for `batches`, the time of each batch, and the process."""
    job = {"toolkit": toolkit, "settings": settings, "warm_up": warm_up, "batches": batches}
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "job.json")
        path.write_text(json.dumps(job))
        process = run_process(
            python, "-m", "tests.benchmarks.worker", path, is_avx2_only=is_avx2_only
        )
        result = json.loads(path.read_text())
    return result["translations"], result["seconds"], process
