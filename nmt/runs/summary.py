"""Summary statistics of a run, read without importing torch."""

from typing import Any

from nmt.runs import tensors
from nmt.runs.run import WEIGHTS_FILE, Run
from nmt.text.tokenizer import Tokenizer


def summarize_run(run: Run) -> dict[str, Any]:
    """Return the progress, weights, corpus statistics and recipe of `run`, as JSON values."""
    manifest = run.manifest
    progress = run.read_progress()
    weights_summary = None
    if run.get_path(WEIGHTS_FILE).exists():
        arrays, metadata = tensors.load(run.get_path(WEIGHTS_FILE))
        sizes = (array.size for array in arrays.values() if array.dtype.kind == "f")
        weights_summary = {"parameters": sum(sizes), **metadata}
    return {
        "run": str(run.directory),
        "exported": manifest.is_exported,
        "format": manifest.format,
        "steps": progress["step"],
        "epochs": progress["epoch"],
        "minutes": round(progress["minutes"], 2),
        "weights": weights_summary,
        "pieces": read_vocab_size(run),
        "corpus": manifest.corpus_stats,
        "recipe": manifest.recipe.model_dump(mode="json", by_alias=True),
    }


def read_vocab_size(run: Run) -> int:
    """Return the size of the largest tokenizer of `run`. The recipe's is only an upper bound."""
    names = (name for name in run.manifest.checksums if name.endswith(".model"))
    return max(len(Tokenizer(run.read_file(name))) for name in names)
