"""Marian, the baseline toolkit for model B."""

import re
import shlex
import sys
import tempfile
from functools import partial
from pathlib import Path

from tests.benchmarks import corpus
from tests.benchmarks.processes import CORE_COUNT, ProcessResult, run_process
from tests.benchmarks.protocol import (
    MODEL_STEPS,
    UNTIMED_STEPS,
    Metrics,
    Progress,
    accumulate_progress,
    compute_training_metrics,
    time_translation,
)
from tests.benchmarks.workspace import get_or_build

REQUIREMENT = "pymarian==1.12.42"
MODEL_FLAGS = "--type s2s --dim-emb 256 --dim-rnn 256 --tied-embeddings-all --dropout-rnn 0.2"
# Marian counts source tokens: 1,980 gives about 2,048 target tokens.
BATCH_FLAGS = "--mini-batch-words 1980 --mini-batch 1000 --maxi-batch 100 --workspace 2000"
OPTIMIZER_FLAGS = (
    "--learn-rate 0.005 --lr-warmup 20 --lr-decay-inv-sqrt 150 --optimizer-params 0.9 0.98 1e-9 "
    "--label-smoothing 0.1 --cost-type ce-mean-words --seed 1"
)
# packed8 is Marian's int8, faster than packed16 and fp32 at the same BLEU.
DECODING_FLAGS = (
    "--normalize 1 --mini-batch 8 --maxi-batch 1000 --maxi-batch-sort src "
    "--optimize --gemm-type packed8"
)
TRAIN_SCRIPT = "import sys, pymarian; pymarian.Trainer(sys.argv[1]).train()"
PROGRESS_PATTERN = re.compile(r"Up\. (\d+) .* Time ([\d.]+)s : ([\d.]+) words/s")


def get_python() -> Path:
    def install_toolkit(output_directory: Path) -> None:
        run_process(sys.executable, "-m", "venv", output_directory)
        run_process(output_directory / "bin/python", "-m", "pip", "install", REQUIREMENT)

    return get_or_build("marian", install_toolkit) / "bin/python"


def format_common_flags(model_directory: Path) -> str:
    vocabulary = corpus.get_baseline_data_directory() / "marian.vocab"
    files = shlex.join(
        map(str, [model_directory / "model.npz", "--vocabs", vocabulary, vocabulary])
    )
    return f"-m {files} --cpu-threads {CORE_COUNT}"


def train_model(output_directory: Path, step_count: int) -> ProcessResult:
    train_paths = shlex.join(
        str(corpus.get_baseline_data_directory() / f"train.{language}") for language in ("en", "de")
    )
    flags = (
        f"{format_common_flags(output_directory)} --train-sets {train_paths} "
        f"{MODEL_FLAGS} {BATCH_FLAGS} {OPTIMIZER_FLAGS} "
        f"--after {step_count}u --disp-freq {UNTIMED_STEPS}"
    )
    process = run_process(get_python(), "-c", TRAIN_SCRIPT, flags)
    (output_directory / "train.log").write_text(process.output)
    return process


def get_model() -> Path:
    return get_or_build("marian-b", partial(train_model, step_count=MODEL_STEPS["b"]))


def measure_training(step_count: int) -> Metrics:
    with tempfile.TemporaryDirectory() as directory:
        process = train_model(Path(directory), step_count)
    return compute_training_metrics(parse_progress(process.output), process)


def parse_progress(log: str) -> list[Progress]:
    """Parse `log`, whose entries each cover one interval; "words" are non-padding target tokens."""
    return accumulate_progress(
        (int(step), float(seconds) * float(rate), float(seconds))
        for step, seconds, rate in PROGRESS_PATTERN.findall(log)
    )


def measure_translation(beam_size: int, line_count: int = corpus.WORKLOAD_LINE_COUNT) -> Metrics:
    flags = f"{format_common_flags(get_model())} --beam-size {beam_size} {DECODING_FLAGS}"
    return time_translation(get_python(), "marian", {"flags": flags}, line_count)
