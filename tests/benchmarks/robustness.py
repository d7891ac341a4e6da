"""Robustness to casing and formatting: variants of validation sentences against the originals."""

import random
import re
from collections.abc import Iterator

import sacrebleu

from nmt.inference.translator import Translator
from nmt.text.placeholders.spans import find_spans
from tests.helpers import text_variants as variants

Row = tuple[object, ...]
LINES_PER_ROW = 200


def format_percentage(outcomes: list[bool]) -> str:
    return f"{100 * sum(outcomes) / len(outcomes):.1f}%"


def measure_casing(
    translator: Translator, sources: list[str], references: list[str]
) -> Iterator[Row]:
    # Changing the case of a directive or a tag would change the text itself.
    pairs = [pair for pair in zip(sources, references, strict=True) if not find_spans(pair[0])]
    sources, references = map(list, zip(*pairs, strict=True))
    references = [reference.casefold() for reference in references]
    conversions = {
        "As written": str,
        "Capitals": str.upper,
        "Title Case": variants.to_title_case,
        "Lowercase": str.lower,
    }
    yield "Casing", "Lines", "Caseless BLEU", "Of the plain line's"
    baseline_score = None
    for name, convert in conversions.items():
        outputs = [text.casefold() for text in translator.translate(map(convert, sources))]
        score = sacrebleu.corpus_bleu(outputs, [references]).score
        baseline_score = baseline_score or score
        yield name, len(sources), f"{score:.1f}", f"{score / baseline_score:.1%}"


def measure_variants(translator: Translator, sources: list[str]) -> Iterator[Row]:
    rng = random.Random(0)
    pattern = re.compile(r"[A-Z][A-Za-z ,'-]{10,}[a-z]{3}[.!?]")
    sources = list(filter(pattern.fullmatch, sources))[:LINES_PER_ROW]
    baselines = translator.translate(sources)
    yield "Variant", "Lines", "Nothing lost"

    def compare_outputs(name: str, lines: list[str], expected: list[str]) -> Row:
        outputs = map(variants.remove_invisible_characters, translator.translate(lines))
        expected = list(map(variants.remove_invisible_characters, expected))
        return name, len(lines), format_percentage([*map(str.__eq__, outputs, expected)])

    for name, choices in ("Enclosed", variants.WRAPPERS), ("List marker", variants.LIST_MARKERS):
        templates = rng.choices(choices, k=len(sources))
        yield compare_outputs(
            name, *([*map(str.format, templates, side)] for side in (sources, baselines))
        )
    lines = [variants.insert_invisible_characters(source, rng) for source in sources]
    yield compare_outputs("Invisible characters", lines, baselines)
    templates = [
        rng.choice(variants.WRAPPERS).format(separator.join(["{}"] * 3))
        for separator in rng.choices(variants.SENTENCE_SEPARATORS, k=len(sources) // 3)
    ]
    sides = (
        [template.format(*side[3 * index :]) for index, template in enumerate(templates)]
        for side in (sources, baselines)
    )
    yield compare_outputs("Enclosed paragraph", *sides)

    numbers = rng.choices(variants.NUMBERS, k=len(sources))
    outputs = translator.translate(map(variants.insert_number, sources, numbers))
    yield (
        "Number",
        len(sources),
        format_percentage([*map(variants.contains_number, outputs, numbers)]),
    )
    losses = [variants.find_composition_losses(translator, sources, rng) for _ in sources]
    yield (
        "All composed, in any casing",
        len(losses),
        format_percentage([not loss for loss in losses]),
    )
