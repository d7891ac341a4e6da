"""Defaults for unset recipe keys, computed from the size of the corpus."""

from typing import Any

import numpy as np

from nmt.config.captioning import CaptioningRecipe


def resolve_defaults(recipe: CaptioningRecipe, token_count: int, vocab_size: int) -> dict[str, Any]:
    """Return the defaults of `recipe` by dotted key, for `token_count` target tokens.

    A small corpus gets smaller batches and more epochs, so that there are enough steps.
    """
    batch_tokens = int(np.clip(token_count // 200 // 128 * 128, 256, 2048))
    defaults = {"tokenizer.vocab_size": vocab_size, "training.batch_tokens": batch_tokens}
    if not (recipe.training.max_steps or recipe.training.max_minutes):
        defaults["training.max_epochs"] = max(8, min(100, 400 * batch_tokens // token_count))
    return defaults
