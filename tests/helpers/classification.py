"""A classification corpus of generated reviews in two scripts."""

import random

KEYWORDS_BY_LABEL = {
    "good": ["superb", "好"],
    "bad": ["awful", "差"],
    "so <so>": ["passable", "中"],
}
NEUTRAL_WORDS = ["the", "film", "plot", "was", "and", "a", "cast", "we", "saw", "电影", "的"]
RECIPE = """\
task: classification
data: {train: reviews.csv}
model: {embedding_size: 16, hidden_size: 16, dropout: 0.1, word_dropout: 0}
training: {max_steps: 100, batch_tokens: 300, warmup_steps: 5, learning_rate: 0.004,
  adversarial: 0.3, device: cpu, threads: 1}
"""


def write_classification_project(directory):
    rng, rows = random.Random(1), ["text,label"]
    for label in [*KEYWORDS_BY_LABEL] * 130:
        words = [
            *rng.choices(NEUTRAL_WORDS, k=rng.randint(3, 10)),
            rng.choice(KEYWORDS_BY_LABEL[label]),
        ]
        rows.append(f"{' '.join(rng.sample(words, len(words)))},{label}")
    (directory / "reviews.csv").write_text("\n".join(rows), encoding="utf-8")
    (directory / "recipe.yaml").write_text(RECIPE)
    return directory / "recipe.yaml"
