"""CTranslate2 in int8, the baseline for the default model.

It runs only Transformers, so its model is Transformer-Tiny, whose published
quality matches the default model's. The weights are random, and output lengths are forced.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import sentencepiece

from tests.benchmarks import corpus
from tests.benchmarks.processes import CORE_COUNT, run_process
from tests.benchmarks.protocol import Metrics, time_validation_passes
from tests.benchmarks.workspace import get_or_build

REQUIREMENT = "ctranslate2==4.9.6"
BATCH_SIZES = 32, 128


def get_python() -> Path:
    def install_toolkit(output_directory: Path) -> None:
        run_process(sys.executable, "-m", "venv", output_directory)
        run_process(output_directory / "bin/python", "-m", "pip", "install", REQUIREMENT)

    return get_or_build("ctranslate2", install_toolkit) / "bin/python"


def get_model(vocab_size: int) -> Path:
    """Return a model directory whose tokens are the decimal ids below `vocab_size`."""

    def build_model(output_directory: Path) -> None:
        module = "tests.benchmarks.transformer_tiny"
        run_process(get_python(), "-m", module, str(vocab_size), output_directory)

    return get_or_build(f"ctranslate2-tiny-{vocab_size}", build_model)


def measure_translation(get_run: Callable[[], Path], beam_size: int, is_avx2_only: bool) -> Metrics:
    """Return the speed at the best of `BATCH_SIZES`, with the tokenizer of the run `get_run()`."""
    tokenizer = sentencepiece.SentencePieceProcessor(str(get_run() / "tokenizer.model"))

    def encode_lines(sources: list[str], references: list[str]) -> list[list]:
        pairs = zip(tokenizer.encode(sources), tokenizer.encode(references), strict=True)
        return [[[*map(str, source)], len(reference)] for source, reference in pairs]

    warm_up = [
        corpus.read_training_lines(side)[: corpus.WARM_UP_LINE_COUNT] for side in ("en", "de")
    ]
    inputs = encode_lines(*warm_up), encode_lines(*map(corpus.read_validation_lines, ("en", "de")))
    settings = {
        "model_directory": str(get_model(len(tokenizer))),
        "beam_size": beam_size,
        "thread_count": CORE_COUNT,
    }
    results = []
    for batch_size in BATCH_SIZES:
        speed, outputs = time_validation_passes(
            get_python(),
            "ctranslate2",
            settings | {"batch_size": batch_size},
            *inputs,
            is_avx2_only,
        )
        token_count = sum(len(output.split()) for output in outputs)  # it stops without EOS
        results.append({"sentences_per_second": speed, "output_tokens": token_count})
    return max(results, key=lambda metrics: metrics["sentences_per_second"])
