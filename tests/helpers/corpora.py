"""Generated parallel corpora, and a recipe for a tiny translation model."""

import random
from functools import cache

from nmt.demo import generate_pairs

TINY_RECIPE = """\
source_lang: en
target_lang: de
data:
  train: {source: train.en, target: train.de}
tokenizer: {vocab_size: 800}
model: {embedding_size: 48, hidden_size: 48}
training: {max_steps: 30, batch_tokens: 384, device: cpu, threads: 1}
"""


def write_project(directory, pair_count=600):
    """Write `pair_count` demo pairs and a recipe to `directory`. Return the recipe's path."""
    return _write_project_files(directory, generate_pairs(pair_count, 1))


def write_short_sentence_project(directory):
    """Like `write_project`, with 600 pairs of at most 7 words: step time is linear in length."""
    return _write_project_files(directory, _generate_short_pairs())


@cache
def _generate_short_pairs():
    pairs = generate_pairs(3000, 1)
    return [pair for pair in pairs if max(len(text.split()) for text in pair) <= 7][:600]


def _write_project_files(directory, pairs):
    directory.mkdir(exist_ok=True)
    for language, lines in zip(("en", "de"), zip(*pairs, strict=True), strict=True):
        (directory / f"train.{language}").write_text("\n".join(lines) + "\n", encoding="utf-8")
    (directory / "recipe.yaml").write_text(TINY_RECIPE)
    return directory / "recipe.yaml"


def make_numbered_pairs(count):
    """Return `count` distinct sentence pairs of varied length."""
    lengths = random.Random(0).choices(range(2, 25), k=count)
    return [
        (f"s{index} " + "word " * length + ".", f"t{index} " + "Wörter " * length + ".")
        for index, length in enumerate(lengths)
    ]
