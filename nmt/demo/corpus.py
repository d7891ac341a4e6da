"""Generates sentence pairs, and writes the demo's corpus files and recipe."""

from pathlib import Path
from random import Random

from nmt.demo.clauses import PERFECT, Clause, sample_clause
from nmt.demo.lexicon import CONJUNCTIONS, REPORTING_VERBS, TIMES, Pair
from nmt.demo.phrases import sample_subject
from nmt.errors import NmtError
from nmt.io.atomic import write_atomically

SPLIT_SIZES = {"test": 500, "valid": 200, "train": 20_000}
RECIPE_YAML = """\
source_lang: en
target_lang: de
data:
  train: {source: train.en, target: train.de}
  valid: {source: valid.en, target: valid.de}
  test: {source: test.en, target: test.de}
training:
  max_minutes: 1
"""


def generate_pairs(pair_count: int, seed: int = 1) -> list[tuple[str, str]]:
    """Return `pair_count` English-German pairs, determined by `seed`.

    The English sentences are unique, so splits of the result do not overlap.
    """
    rng = Random(seed)
    pairs: dict[str, str] = {}
    while len(pairs) < pair_count:
        english, german = (text[0].upper() + text[1:] for text in _sample_sentence(rng))
        pairs[english] = german
    return list(pairs.items())


def write_corpus(output_directory: Path) -> None:
    """Write the splits and their recipe to `output_directory`.

    If an existing file has different content, raise `NmtError` before writing anything.
    """
    pairs = iter(generate_pairs(sum(SPLIT_SIZES.values())))
    files = {output_directory / "recipe.yaml": RECIPE_YAML.encode()}
    for split, size in SPLIT_SIZES.items():
        sides = zip(*(next(pairs) for _ in range(size)), strict=True)
        for language, lines in zip(("en", "de"), sides, strict=True):
            files[output_directory / f"{split}.{language}"] = "".join(
                f"{line}\n" for line in lines
            ).encode()
    for path, content in files.items():
        if path.exists() and path.read_bytes() != content:
            raise NmtError(
                f"{path} exists and differs from the demo file. Move it, or use another directory."
            )
    for path, content in files.items():
        if not path.exists():
            write_atomically(path, content)


def _sample_sentence(rng: Random) -> Pair:
    main_clause, subordinate_clause = sample_clause(rng), sample_clause(rng)
    conjunction = rng.choice(CONJUNCTIONS)
    match rng.choice(["plain", "question", "time", "report", "after", "before"]):
        case "question":
            return _fill_templates("{}?", "{}?", main_clause.render_question())
        case "time" if main_clause.auxiliary is not PERFECT:
            return _fill_templates(
                "{} {}.", "{} {}.", rng.choice(TIMES), main_clause.render_inverted()
            )
        case "report":
            reporting_clause = Clause(sample_subject(rng), rng.choice(REPORTING_VERBS))
            return _fill_templates(
                "{} that {}.",
                "{}, dass {}.",
                reporting_clause.render_statement(),
                main_clause.render_subordinate(),
            )
        case "after":
            parts = (
                main_clause.render_statement(),
                conjunction,
                subordinate_clause.render_subordinate(),
            )
            return _fill_templates("{} {} {}.", "{}, {} {}.", *parts)
        case "before":
            parts = (
                conjunction,
                subordinate_clause.render_subordinate(),
                main_clause.render_inverted(),
            )
            return _fill_templates("{} {}, {}.", "{} {}, {}.", *parts)
        case _:
            return _fill_templates("{}.", "{}.", main_clause.render_statement())


def _fill_templates(english: str, german: str, *parts: Pair) -> Pair:
    return Pair(
        english.format(*(part.english for part in parts)),
        german.format(*(part.german for part in parts)),
    )
