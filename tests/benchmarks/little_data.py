"""Compares low-resource training methods: `python -m tests.benchmarks.little_data PRETRAINED`.

The corpus is Multi30k's first 2,000 English-French pairs; its other sentences serve as monolingual
text. PRETRAINED is a run of `tatoeba-en-fr`. The word vectors need `pip install gensim`.
"""

import re
import sys
from pathlib import Path

import yaml

import nmt
from nmt.data.datasets import get_corpus_directory
from nmt.io.text_files import read_lines
from tests.benchmarks.corpus import write_lines
from tests.benchmarks.workspace import get_or_build

PAIR_COUNT, BACK_TRANSLATION_COUNT = 2000, 6000
TRAINING_BUDGET = {"max_steps": 800, "batch_tokens": 512, "validate_every": 800}
PARALLEL_FILES = {"source": "train.en", "target": "train.fr"}


def read_multi30k(name: str) -> list[str]:
    return read_lines(get_corpus_directory("multi30k") / f"{name}.gz")


def write_data_files(directory: Path) -> None:
    from gensim.models import Word2Vec

    for language in "en", "fr":
        lines = read_multi30k(f"train.{language}")
        write_lines(directory / f"train.{language}", lines[:PAIR_COUNT])
        words = [re.findall(r"\w+|\S", line) for line in lines]
        vectors = Word2Vec(words, vector_size=256, sg=1, min_count=2, epochs=10, workers=1).wv
        vectors.save_word2vec_format(directory / f"{language}.vec")
    write_lines(directory / "mono.fr", lines[PAIR_COUNT : PAIR_COUNT + BACK_TRANSLATION_COUNT])


def train_model(
    directory: Path,
    name: str,
    train_files=PARALLEL_FILES,
    languages=("en", "fr"),
    model=None,
    **training,
):
    recipe = dict(zip(("source_lang", "target_lang"), languages, strict=True)) | {
        "data": {"corpus": "multi30k", "train": train_files},
        "training": TRAINING_BUDGET | training,
        "model": model or {},
    }
    (recipe_path := directory / f"{name}.yaml").write_text(yaml.safe_dump(recipe))
    return nmt.train(recipe_path, directory / name)


def write_back_translations(directory: Path) -> dict[str, str]:
    """Back-translate mono.fr in `directory`, and return the `data.train` entry for the result."""
    reverse_files = {"source": "train.fr", "target": "train.en"}
    translator = nmt.load(train_model(directory, "reverse", reverse_files, ("fr", "en")))
    sampling = nmt.Sampling(temperature=0.7, top_p=0.9)
    sources = translator.translate(read_lines(directory / "mono.fr"), sampling=sampling)
    write_lines(directory / "mono.en", sources)
    return {"source": "mono.en", "target": "mono.fr", "tag": "synthetic"}


def print_scores(title: str, *runs) -> None:
    scores = nmt.score(nmt.load(*runs).translate(read_multi30k("val.en")), read_multi30k("val.fr"))
    print(f"| {title} | {scores.bleu:.1f} | {scores.chrf:.1f} |", flush=True)


def main(pretrained_run: str) -> None:
    directory = get_or_build("little-data", write_data_files)
    print("| Training | BLEU | chrF |\n|---|---|---|")
    print_scores("The 2,000 pairs alone", baseline_run := train_model(directory, "alone"))
    print_scores("The same with seed 2", second_run := train_model(directory, "second", seed=2))
    print_scores("Both as an ensemble", baseline_run, second_run)
    model = {"word_vectors": ["en.vec", "fr.vec"]}
    print_scores("From word vectors", train_model(directory, "vectors", model=model))
    weighted_files = [PARALLEL_FILES | {"weight": 2}, write_back_translations(directory)]
    print_scores("With 6,000 back-translations", train_model(directory, "back", weighted_files))
    print_scores("`tatoeba-en-fr` as it is", pretrained_run)
    fine_tuned_run = train_model(directory, "tuned", init_from=str(Path(pretrained_run).resolve()))
    print_scores("`tatoeba-en-fr`, fine-tuned", fine_tuned_run)


if __name__ == "__main__":
    main(*sys.argv[1:])
