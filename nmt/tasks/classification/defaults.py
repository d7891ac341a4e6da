"""Defaults for unset recipe keys, computed from the size of the corpus."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from nmt.config.classification import ClassificationRecipe
from nmt.tasks.classification.assets import ClassificationCorpusStats

# Values at these numbers of texts, interpolated linearly in the logarithm of the number.
_TEXT_COUNTS = 100, 1000, 10_000, 25_000, 500_000
_EPOCH_COUNTS = 30, 12, 6, 4, 2
_BATCH_SIZES = 8, 24, 80, 80, 256
_MAX_BATCH_TOKENS = 65_536
# Values at these mean text lengths, in tokens. A long text is redundant, so it tolerates more word
# dropout, and it has many weak features, which adversarial training would suppress.
_MEAN_LENGTHS = 60, 200
_WORD_DROPOUT_RATES = 0.25, 0.5
_PERTURBATION_NORMS = 0.3, 0.0


def choose_vocab_size(texts: Sequence[str]) -> int:
    """Return the default vocabulary size for `texts`.

    It is far larger than for translation: there is no softmax over the vocabulary, and whole
    words predict sentiment better than subwords.
    """
    return int(np.clip(round(12 * math.sqrt(sum(map(len, texts))), -2), 600, 30_000))


def resolve_defaults(
    recipe: ClassificationRecipe, stats: ClassificationCorpusStats, vocab_size: int
) -> dict[str, Any]:
    """Return the defaults of `recipe` by dotted key, for a corpus with `stats`."""
    mean_length = stats.token_count / stats.text_count

    def interpolate_by_size(values: tuple[int, ...]) -> float:
        return float(np.interp(math.log(stats.text_count), np.log(_TEXT_COUNTS), values))

    def interpolate_by_length(values: tuple[float, ...]) -> float:
        return float(np.interp(mean_length, _MEAN_LENGTHS, values))

    batch_tokens = round(interpolate_by_size(_BATCH_SIZES) * mean_length)
    defaults = {
        "tokenizer.vocab_size": vocab_size,
        "model.word_dropout": round(interpolate_by_length(_WORD_DROPOUT_RATES), 2),
        "training.adversarial": round(interpolate_by_length(_PERTURBATION_NORMS), 2),
        "training.batch_tokens": min(batch_tokens, _MAX_BATCH_TOKENS),
    }
    if not (recipe.training.max_steps or recipe.training.max_minutes):
        defaults["training.max_epochs"] = round(interpolate_by_size(_EPOCH_COUNTS))
    return defaults
