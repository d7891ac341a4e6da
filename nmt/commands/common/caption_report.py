"""The output of `nmt score` for a captioning run."""

import json
from collections.abc import Mapping, Sequence

from nmt.inference.evaluation.base import EvaluationResult


def format_results(
    results: Mapping[str, EvaluationResult], _ensemble: Sequence[str], *, as_json: bool
) -> str:
    """Return a captioner's `results`, which have one test set, as text or JSON."""
    ((name, result),) = results.items()
    bleu, brevity_penalty, signature = result.details
    if as_json:
        record = {"name": name, "photographs": result.example_count, **result.metrics}
        record |= {"brevity_penalty": brevity_penalty, "signatures": {"bleu": signature}}
        return json.dumps(record, indent=2)
    lines = [f"BLEU-{order}  {value:5.2f}" for order, value in enumerate(bleu, 1)]
    description = (
        f"{result.example_count:,} test images, in lower case and without punctuation. "
        f"Each score includes the brevity penalty, {brevity_penalty:.3f}."
    )
    return "\n".join([*lines, "", description, signature])
