"""nmt as a benchmarked toolkit, called only through its CLI and `nmt.load`."""

import json
import re
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import sentencepiece

from tests.benchmarks import corpus
from tests.benchmarks.processes import ProcessResult, run_process
from tests.benchmarks.protocol import (
    MODEL_STEPS,
    Metrics,
    Progress,
    compute_training_metrics,
    run_translation_worker,
    time_translation,
    time_validation_passes,
)
from tests.benchmarks.workspace import BENCHMARKS_DIRECTORY, get_or_build

PYTHON = Path(sys.executable)
NMT_COMMAND = (PYTHON, "-m", "nmt")
LATENCY_LINE_COUNT = 300
PROCESS_REPEAT_COUNT = 5


def train_model(
    model_name: str, output_directory: Path, step_count: int, is_avx2_only: bool = False
) -> ProcessResult:
    recipe_path = BENCHMARKS_DIRECTORY / f"model-{model_name}.yaml"
    options = ("--out", output_directory / "run", "--set", f"training.max_steps={step_count}")
    return run_process(*NMT_COMMAND, "train", recipe_path, *options, is_avx2_only=is_avx2_only)


def get_model(model_name: str) -> Path:
    """Return the run directory of model `model_name` ("a" or "b"), training it on first use."""

    def train_reference_model(output_directory: Path) -> None:
        train_model(model_name, output_directory, MODEL_STEPS[model_name])

    return get_or_build(f"nmt-{model_name}", train_reference_model) / "run"


def get_default_model() -> Path:
    """Return a run directory of the recipe multi30k-en-de, training it on first use."""

    def train_default_model(output_directory: Path) -> None:
        run_process(*NMT_COMMAND, "train", "multi30k-en-de", "--out", output_directory / "run")

    return get_or_build("nmt-default", train_default_model) / "run"


def measure_training(model_name: str, step_count: int, is_avx2_only: bool = False) -> Metrics:
    with tempfile.TemporaryDirectory() as directory:
        process = train_model(model_name, Path(directory), step_count, is_avx2_only)
        log = Path(directory, "run", "metrics.jsonl").read_text(encoding="utf-8")
    return compute_training_metrics(parse_progress(log), process)


def parse_progress(log: str) -> list[Progress]:
    """Parse the training records of `log`, the content of a metrics.jsonl file."""
    records = map(json.loads, log.strip().split("\n"))
    return [
        Progress(record["step"], record["tokens"], record["train_seconds"])
        for record in records
        if record["event"] == "train"
    ]


def measure_translation(
    get_run: Callable[[], Path],
    beam_size: int,
    precision: str = "auto",
    line_count: int = corpus.WORKLOAD_LINE_COUNT,
    is_avx2_only: bool = False,
) -> Metrics:
    settings = {"run_directory": str(get_run()), "precision": precision, "beam_size": beam_size}
    return time_translation(PYTHON, "nmt", settings, line_count, is_avx2_only)


def measure_validation_set(
    get_run: Callable[[], Path], beam_size: int, is_avx2_only: bool
) -> Metrics:
    """Return the speed of the run `get_run()` on the validation set, as for CTranslate2."""
    settings = {"run_directory": str(get_run()), "precision": "auto", "beam_size": beam_size}
    warm_up = corpus.read_training_lines("en")[: corpus.WARM_UP_LINE_COUNT]
    speed, outputs = time_validation_passes(
        PYTHON, "nmt", settings, warm_up, corpus.read_validation_lines("en"), is_avx2_only
    )
    tokenizer = sentencepiece.SentencePieceProcessor(str(get_run() / "tokenizer.model"))
    token_count = sum(len(ids) + 1 for ids in tokenizer.encode(outputs))
    return {"sentences_per_second": speed, "output_tokens": token_count}


def measure_latency(get_run: Callable[[], Path]) -> Metrics:
    settings = {"run_directory": str(get_run()), "precision": "auto", "beam_size": 5}
    batches = [[line] for line in list(corpus.load_workload())[:LATENCY_LINE_COUNT]]
    _, seconds, _ = run_translation_worker(PYTHON, "nmt", settings, batches)
    return {"milliseconds": 1000 * statistics.median(seconds)}


def measure_process_time(*command: str | Path, stdin_text: str = "") -> Metrics:
    run_process(*command, stdin_text=stdin_text)  # warms the page cache and the compilation caches
    seconds = [
        run_process(*command, stdin_text=stdin_text).seconds for _ in range(PROCESS_REPEAT_COUNT)
    ]
    return {"milliseconds": 1000 * statistics.median(seconds)}


def measure_single_line_command(get_run: Callable[[], Path]) -> Metrics:
    line = next(iter(corpus.load_workload()))
    return measure_process_time(*NMT_COMMAND, "translate", "-m", get_run(), stdin_text=f"{line}\n")


def count_torch_imports() -> Metrics:
    """Count how many of `nmt --help` and `nmt score --ref` import torch."""
    reference = corpus.get_directory() / "val.de.gz"
    logs = [
        run_process(PYTHON, "-X", "importtime", "-m", "nmt", *arguments).output
        for arguments in (["--help"], ["score", reference, "--ref", reference])
    ]
    return {"imports": sum(bool(re.search(r"\| +torch\b", log)) for log in logs)}
