"""Eole, the baseline toolkit for model A."""

import json
import re
import sys
import tempfile
from functools import partial
from importlib import metadata
from pathlib import Path

from tests.benchmarks import corpus
from tests.benchmarks.processes import ProcessResult, run_process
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

REQUIREMENT = "eole==0.6.4"
MODEL_CONFIG = {
    # "rnn" here would make the encoder unidirectional, regardless of encoder_type.
    "architecture": "custom",
    "layers": 1,
    "hidden_size": 512,
    "share_embeddings": True,
    "embeddings": {"word_vec_size": 256, "position_encoding_type": None},
    "encoder": {"encoder_type": "brnn", "rnn_type": "LSTM"},
    "decoder": {"decoder_type": "rnn", "rnn_type": "LSTM", "global_attention": "general"},
}
TRAINING_CONFIG = {
    # Eole counts the longer side with its padding: 2,370 gives about 2,048 target tokens.
    "batch_size": 2370,
    "batch_type": "tokens",
    "bucket_size": 29_000,
    "num_workers": 0,
    "normalization": "tokens",
    "dropout": [0.3],
    "label_smoothing": 0.1,
    "optim": "adam",
    "adam_beta2": 0.98,
    "learning_rate": 0.003,
    "decay_method": "cosine",
    "warmup_steps": 20,
    "max_grad_norm": 1,
    # Both make Eole faster, and pure bf16 instead of autocast also uses less memory.
    "log_attention_entropy": False,
    "use_amp": False,
}
# Sentences per batch, by beam size. Larger batches lengthen Eole's output and lower its BLEU.
BATCH_SIZES = {1: 128, 5: 64}
PROGRESS_PATTERN = re.compile(r"Step +(\d+)/.* bsz: *\d+/ *(\d+)/.*/ *(\d+) tok/s")


def get_python() -> Path:
    return get_or_build("eole", install_toolkit) / "bin/python"


def install_toolkit(output_directory: Path) -> None:
    """Install Eole with nmt's torch version, and without torchcodec (for audio models only)."""
    run_process(sys.executable, "-m", "venv", output_directory)
    pip = (output_directory / "bin/python", "-m", "pip", "install")
    run_process(*pip, f"torch=={metadata.version('torch').split('+')[0]}")
    run_process(*pip, "--no-deps", REQUIREMENT)
    [installed] = metadata.distributions(
        name="eole", path=[*map(str, output_directory.glob("lib/*/site-*"))]
    )
    requirements = [
        line for line in installed.requires if not re.search("extra ==|torchcodec", line)
    ]
    run_process(*pip, *requirements, "aiohttp")


def get_compute_dtype(is_avx2_only: bool) -> str:
    return "fp32" if is_avx2_only else "bf16"


def train_model(
    output_directory: Path, step_count: int, is_avx2_only: bool = False
) -> ProcessResult:
    data_directory = corpus.get_baseline_data_directory()
    config = {
        "data": {
            "train": {
                "path_src": data_directory / "train.en",
                "path_tgt": data_directory / "train.de",
            }
        },
        "src_vocab": data_directory / "eole.vocab",
        "share_vocab": True,
        "report_every": UNTIMED_STEPS,
        "seed": 1,
        "model": MODEL_CONFIG,
        "training": TRAINING_CONFIG
        | {
            "model_path": output_directory / "model",
            "train_steps": step_count,
            "compute_dtype": get_compute_dtype(is_avx2_only),
        },
    }
    path = output_directory / "config.json"
    path.write_text(json.dumps(config, default=str))
    process = run_process(
        get_python().with_name("eole"), "train", "-config", path, is_avx2_only=is_avx2_only
    )
    (output_directory / "train.log").write_text(process.output)
    return process


def get_model() -> Path:
    return get_or_build("eole-a", partial(train_model, step_count=MODEL_STEPS["a"])) / "model"


def measure_training(step_count: int, is_avx2_only: bool = False) -> Metrics:
    with tempfile.TemporaryDirectory() as directory:
        process = train_model(Path(directory), step_count, is_avx2_only)
    return compute_training_metrics(parse_progress(process.output), process)


def parse_progress(log: str) -> list[Progress]:
    """Parse `log`, whose entries give each interval's target tokens per batch and per second."""
    return accumulate_progress(
        (
            int(step),
            UNTIMED_STEPS * int(batch_tokens),
            UNTIMED_STEPS * int(batch_tokens) / int(rate),
        )
        for step, batch_tokens, rate in PROGRESS_PATTERN.findall(log)
    )


def measure_translation(
    beam_size: int, line_count: int = corpus.WORKLOAD_LINE_COUNT, is_avx2_only: bool = False
) -> Metrics:
    settings = {
        "model_path": str(get_model()),
        "beam_size": beam_size,
        "batch_size": BATCH_SIZES[beam_size],
        "compute_dtype": get_compute_dtype(is_avx2_only),
    }
    return time_translation(get_python(), "eole", settings, line_count, is_avx2_only)
