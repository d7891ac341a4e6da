"""Attention ablation: `python -m tests.benchmarks.attention [table] [picture]`.

Runs are cached under `.bench`, so the command resumes where it was stopped.
"""

import json
import statistics
import sys
from pathlib import Path
from zlib import crc32

from matplotlib.figure import Figure

import nmt
from nmt.data.datasets import get_corpus_directory
from nmt.errors import NmtError
from nmt.io.text_files import read_lines
from tests.benchmarks.processes import run_process
from tests.benchmarks.workspace import CHECKOUT, WORKSPACE, get_or_build

SEEDS = 1, 2, 3
# Tatoeba's sentences have about eight pieces, so the default window would cover all of them.
LUONG_CONFIG = {"attention": "luong", "window_radius": 3}
MODEL_CONFIGS = {
    ("none", "GRU"): {"attention": "none"},
    ("Bahdanau", "GRU"): {"attention": "bahdanau"},
    ("Luong, global", "GRU"): LUONG_CONFIG,
    ("Luong, local-m", "GRU"): LUONG_CONFIG | {"window": "local-m"},
    ("Luong, local-p", "GRU"): LUONG_CONFIG | {"window": "local-p"},
    ("Luong, global", "LSTM"): LUONG_CONFIG | {"cell": "lstm"},
}
TATOEBA_OVERRIDES = {"training.max_steps": 1000, "training.batch_tokens": 1024}
KYOTO_OVERRIDES = {"training.max_steps": 2000, "training.batch_tokens": 2048}
KYOTO_ATTENTION_TYPES = {"one fixed vector": "none", "attention": "conditional"}
KYOTO_RECIPE = """\
source_lang: ja
target_lang: en
data:
  train: {source: train.ja, target: train.en}
  test: {source: test.ja, target: test.en}
tokenizer: {vocab_size: 8000, joint: false}
"""
HELD_OUT_ARTICLE_MODULUS = 100
PLOT_PATH = CHECKOUT / "docs/pictures/length.png"


def train_and_score(recipe, name, overrides):
    directory = WORKSPACE / "attention" / name
    scores_path = directory / "scores.json"
    if not scores_path.exists():
        print(f"Training {name}", file=sys.stderr)
        nmt.train(recipe, directory, overrides | {"training.validate_every": 10**6})
        options = "--raw", "--by-length", "--json"
        output = run_process(sys.executable, "-m", "nmt", "score", "-m", directory, *options).output
        scores_path.write_text(output[output.index("{\n") :])
    return json.loads(scores_path.read_text())


def print_table():
    print("| Attention | Cell | BLEU | chrF | BLEU by seed |\n|---|---|---|---|---|")
    for titles, model in MODEL_CONFIGS.items():
        overrides = TATOEBA_OVERRIDES | {f"model.{key}": value for key, value in model.items()}
        name = "-".join(map(str, model.values()))
        results = [
            train_and_score("tatoeba-zh-en", f"{name}-{seed}", overrides | {"training.seed": seed})
            for seed in SEEDS
        ]
        bleu, chrf = ([result[metric] for result in results] for metric in ("bleu", "chrf"))
        means = (
            f"{statistics.mean(values):.1f} ± {statistics.stdev(values):.1f}"
            for values in (bleu, chrf)
        )
        print("|", " | ".join([*titles, *means, ", ".join(f"{score:.1f}" for score in bleu)]), "|")


def write_kyoto_splits(directory: Path):
    """Split by article, because the sentences of an article share proper names."""
    splits = {"train": [], "test": []}
    for line in read_lines(get_corpus_directory("kyoto") / "kyoto.ja-en.tsv"):
        *pair, article = line.split("\t")
        is_held_out = crc32(article.encode()) % HELD_OUT_ARTICLE_MODULUS == 0
        splits["test" if is_held_out else "train"].append(pair)
    for split, pairs in splits.items():
        for language, lines in zip(("ja", "en"), zip(*pairs, strict=True), strict=True):
            (directory / f"{split}.{language}").write_text(
                "\n".join(lines) + "\n", encoding="utf-8"
            )
    (directory / "recipe.yaml").write_text(KYOTO_RECIPE)


def plot_bleu_by_length():
    recipe = get_or_build("kyoto", write_kyoto_splits) / "recipe.yaml"
    figure = Figure(figsize=(6, 3.4), layout="constrained")
    axes = figure.subplots()
    for title, attention in KYOTO_ATTENTION_TYPES.items():
        result = train_and_score(
            recipe, f"kyoto-{attention}", KYOTO_OVERRIDES | {"model.attention": attention}
        )
        labels = [
            f"{bucket['shortest']}\u2013{bucket['longest']}" for bucket in result["by_length"]
        ]
        bleu = [bucket["bleu"] for bucket in result["by_length"]]
        axes.plot(labels, bleu, marker="o", label=f"{title} (overall {result['bleu']:.1f})")
        print(title, dict(zip(labels, (round(value, 1) for value in bleu), strict=True)))
    axes.set(xlabel="Length of the Japanese source, in characters", ylabel="BLEU", ylim=(0, None))
    axes.legend(frameon=False)
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(PLOT_PATH, dpi=110)


if __name__ == "__main__":
    try:
        for command_name in sys.argv[1:] or ["table", "picture"]:
            {"table": print_table, "picture": plot_bleu_by_length}[command_name]()
    except NmtError as error:
        sys.exit(f"Error: {error}")
