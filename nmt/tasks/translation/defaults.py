"""Defaults for unset recipe keys, computed from the size of the corpus."""

import math
from typing import Any

import numpy as np

from nmt.config.translation import TranslationRecipe

# Values at these numbers of target tokens, interpolated linearly in the logarithm of the number.
_TOKEN_COUNTS = 30_000, 400_000, 2_000_000, 12_000_000
_EPOCH_COUNTS = 50, 20, 8, 3
_DROPOUT_RATES = 0.4, 0.3, 0.15, 0.1
_BATCH_TOKENS = 512, 2048, 2048, 4096


def resolve_defaults(
    recipe: TranslationRecipe, token_count: int, vocab_size: int
) -> dict[str, Any]:
    """Return the defaults of `recipe` by dotted key, for `token_count` target tokens."""

    def interpolate_by_size(values: tuple[float, ...]) -> float:
        return float(np.interp(math.log(token_count), np.log(_TOKEN_COUNTS), values))

    model, training = recipe.model, recipe.training
    defaults: dict[str, Any] = {
        "tokenizer.vocab_size": vocab_size,
        "model.encoder_size": model.encoder_hidden_size,
        "model.dropout": round(interpolate_by_size(_DROPOUT_RATES), 2),
        "training.batch_tokens": 128 * round(interpolate_by_size(_BATCH_TOKENS) / 128),
    }
    if model.attention != "none":
        defaults["model.score"] = "additive" if model.attention == "bahdanau" else "general"
    if not (training.max_steps or training.max_minutes):
        defaults["training.max_epochs"] = round(interpolate_by_size(_EPOCH_COUNTS))
    return defaults
