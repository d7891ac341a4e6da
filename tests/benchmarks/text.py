"""Text preservation by an English-source run: `python -m tests.benchmarks.text RUN`.

Every table uses variants of the validation sentences; no test set is read. A Multi30k
English-German run, which has no held-out validation set, also gets tables that need its nouns.
"""

import random
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import sacrebleu

import nmt
from nmt.inference.translator import Translator
from nmt.io.text_files import read_lines
from nmt.runs import held_out
from nmt.text.glossary import Glossary, find_missing_terms
from tests.benchmarks import corpus
from tests.benchmarks.robustness import (
    LINES_PER_ROW,
    Row,
    format_percentage,
    measure_casing,
    measure_variants,
)

NOUNS = {
    **{"man": "Mann", "woman": "Frau", "boy": "Junge", "girl": "Mädchen", "child": "Kind"},
    **{"dog": "Hund", "street": "Straße", "water": "Wasser", "beach": "Strand", "ball": "Ball"},
    **{"table": "Tisch", "shirt": "Hemd", "hat": "Hut", "building": "Gebäude", "snow": "Schnee"},
    **{"bench": "Bank", "guitar": "Gitarre", "jacket": "Jacke", "park": "Park", "tree": "Baum"},
}
PLACEHOLDERS = ["{name}", "{0}", "${x}", "{{x}}", "%s", "%1$s", "%(n)d"]
SUFFIXES = ["https://example.com/a?b=1", "ana@example.org", "🙂", "👩🏽\u200d🚀"]
NAMES = (
    "Kowalczyk Okonkwo Priya Siobhan Thaddeus Nakamura Ingrid Oluwaseun Fitzgerald Anneliese "
    "Rajesh Svetlana Guillermo Xiaoming Merkel Henderson Abernathy Fatima Lindqvist Beatrice"
)
CODE_TEMPLATES = ["XK-%d", "A%d", "v2.%d.1", "RTX%dB"]


class Example(NamedTuple):
    source: str
    reference: str
    baseline: str  # the translation of the unmodified source
    nouns: list[str]  # those that occur exactly once on each side, in source order


def build_word_pattern(word: str) -> str:
    return rf"(?<![\w-]){re.escape(word)}(?![\w'-])"


def build_example(source: str, reference: str, baseline: str) -> Example:
    def occurs_once(word: str, text: str) -> bool:
        return len(re.findall(build_word_pattern(word), text)) == 1

    nouns = [
        noun
        for noun in re.findall(r"[\w'-]+", source)
        if noun in NOUNS and occurs_once(noun, source) and occurs_once(NOUNS[noun], reference)
    ]
    return Example(source, reference, baseline, nouns)


def measure_glossary(
    translator: Translator, sources: list[str], references: list[str]
) -> Iterator[Row]:
    glossary = Glossary(NOUNS)
    pairs = [pair for pair in zip(sources, references, strict=True) if glossary.find_terms(pair[0])]
    sources, references = map(list, zip(*pairs, strict=True))
    yield "Glossary", "Lines", "Hold every term", "BLEU"
    for name, active_glossary in ("Without", None), ("With", glossary):
        outputs = translator.translate(sources, glossary=active_glossary)
        match_count = sum(
            not find_missing_terms(glossary.find_terms(source), output)
            for source, output in zip(sources, outputs, strict=True)
        )
        yield (
            name,
            len(outputs),
            f"{match_count / len(outputs):.1%}",
            format_bleu(outputs, references),
        )


def format_bleu(translations: Iterable[str], references: Iterable[str]) -> str:
    return f"{sacrebleu.corpus_bleu(list(translations), [list(references)]).score:.1f}"


def find_adjacent_words(text: str, span: str) -> set[str]:
    before, match, after = f"^ {text} $".partition(span)
    return {before.split()[-1] + "<", ">" + after.split()[0]} if match else set()


class SpanCase(NamedTuple):
    """An example with protected spans inserted. An empty string omits that span."""

    example: Example
    placeholder: str  # replaces the last noun
    tagged_noun: str  # is wrapped in <b> and </b>
    suffix: str

    def build_source(self) -> str:
        text = self.example.source
        if self.placeholder:
            text = re.sub(build_word_pattern(self.example.nouns[-1]), self.placeholder, text)
        if self.tagged_noun:
            text = re.sub(build_word_pattern(self.tagged_noun), f"<b>{self.tagged_noun}</b>", text)
        return f"{text} {self.suffix}".strip()

    def has_all_spans(self, output: str) -> bool:
        spans = [self.placeholder, self.suffix, *(["<b>", "</b>"] if self.tagged_noun else [])]
        return all(output.count(span) == 1 for span in spans if span)

    def has_correct_positions(self, output: str) -> bool:
        """A placeholder must share an adjacent word with its noun in the reference."""
        if self.placeholder:
            expected = find_adjacent_words(self.example.reference, NOUNS[self.example.nouns[-1]])
            if not expected & find_adjacent_words(output, self.placeholder):
                return False
        if self.tagged_noun and not re.search(
            rf"<b>{NOUNS[self.tagged_noun]}\w{{0,2}}</b>", output
        ):
            return False
        return output.endswith(self.suffix)

    def remove_spans(self, output: str) -> str:
        if self.placeholder:
            output = output.replace(self.placeholder, NOUNS[self.example.nouns[-1]])
        return re.sub("</?b>", "", output).replace(self.suffix, "")


def measure_spans(translator: Translator, examples: list[Example]) -> Iterator[Row]:
    choose = random.Random(0).choice
    with_noun = [example for example in examples if example.nouns]
    cases_by_name = {
        "Placeholder for a noun": [
            SpanCase(example, choose(PLACEHOLDERS), "", "") for example in with_noun
        ],
        "Tags round a noun": [
            SpanCase(example, "", example.nouns[-1], "") for example in with_noun
        ],
        "Address or emoji at the end": [
            SpanCase(example, "", "", choose(SUFFIXES)) for example in with_noun
        ],
        "All three": [
            SpanCase(example, choose(PLACEHOLDERS), example.nouns[0], choose(SUFFIXES))
            for example in examples
            if len(example.nouns) >= 2
        ],
    }
    yield "Put in", "Lines", "Exact", "Well placed", "BLEU of the rest", "BLEU without spans"
    for name, cases in cases_by_name.items():
        outputs = translator.translate([case.build_source() for case in cases])
        references = [case.example.reference for case in cases]
        yield (
            name,
            len(cases),
            format_percentage([*map(SpanCase.has_all_spans, cases, outputs)]),
            format_percentage([*map(SpanCase.has_correct_positions, cases, outputs)]),
            format_bleu(map(SpanCase.remove_spans, cases, outputs), references),
            format_bleu((case.example.baseline for case in cases), references),
        )


def measure_copy_accuracy(translator: Translator, examples: list[Example]) -> Iterator[Row]:
    rng = random.Random(0)
    randint, training_text = rng.randint, " ".join(corpus.read_training_lines("en"))
    unseen_names = [name for name in NAMES.split() if name not in training_text]
    subject, period = r"^An? (?:man|woman|boy|girl)\b", r"\.$"
    # By row name: the pattern to replace, the replacement's template, and a generator of values.
    insertions: dict[str, tuple[str, str, Callable[[], object]]] = {
        "Count, 13 to 99": (r"^(?:Two|Three|Four|Five|Several)\b", "{}", lambda: randint(13, 99)),
        "Year": (period, " in {}.", lambda: randint(1900, 2030)),
        "5 to 8 digits": (
            period,
            " with the number {}.",
            lambda: randint(10**4, 10 ** randint(5, 8)),
        ),
        "Amount, `1,250.75`": (
            period,
            " for {} dollars.",
            lambda: f"{randint(1, 10**6) / 100:,.2f}",
        ),
        "Time, `10:45`": (period, " at {}.", lambda: f"{randint(1, 12)}:{randint(10, 59)}"),
        "Code, `XK-420`": (
            period,
            " next to the {}.",
            lambda: rng.choice(CODE_TEMPLATES) % randint(1, 999),
        ),
        "Unseen name, first word": (subject, "{}", lambda: rng.choice(unseen_names)),
        "Unseen name, later": (period, " with {}.", lambda: rng.choice(unseen_names)),
    }
    yield "Put in", "Lines", "Survives", "With `--raw`"
    for name, (pattern, template, generate_value) in insertions.items():
        sources = [example.source for example in examples if re.search(pattern, example.source)]
        sources = sources[:LINES_PER_ROW]
        values = [str(generate_value()) for _ in sources]
        lines = [
            re.sub(pattern, template.format(value), source)
            for value, source in zip(values, sources, strict=True)
        ]
        outputs_by_mode = (translator.translate(lines, raw=is_raw) for is_raw in (False, True))
        accuracies = (
            format_percentage([*map(is_copied, values, outputs)]) for outputs in outputs_by_mode
        )
        yield name, len(lines), *accuracies


def is_copied(value: str, output: str) -> bool:
    """Return whether `output` contains `value`. German may swap the separators of a number."""
    pattern = re.sub(r"\\\.|[,:]", "[.,:]", re.escape(value))
    return bool(re.search(rf"(?<!\w){pattern}(?!\w)", output))


def join_as_clauses(sentences: Iterable[str], separator: str) -> str:
    first, *others = (sentence.rstrip(".") for sentence in sentences)
    return separator.join([first, *(text[0].lower() + text[1:] for text in others)]) + "."


def measure_long_lines(translator: Translator, examples: list[Example]) -> Iterator[Row]:
    examples = [example for example in examples if example.source.endswith(".")]
    yield "Line", "Lines", "BLEU", "Sentences one by one", "With `--raw`"
    for name, group_size, join, source_separator, target_separator in [
        ("Paragraph of 5 sentences", 5, lambda texts, separator: separator.join(texts), " ", " "),
        ("10 sentences run on with commas", 10, join_as_clauses, ", ", ", "),
        ('10 run on with "and"', 10, join_as_clauses, " and ", " und "),
    ]:
        groups = [examples[start : start + group_size] for start in range(0, 500, group_size)]
        lines = [join((item.source for item in group), source_separator) for group in groups]
        references = [
            join((item.reference for item in group), target_separator) for group in groups
        ]
        baselines = [join((item.baseline for item in group), target_separator) for group in groups]
        outputs, raw_outputs = (translator.translate(lines, raw=is_raw) for is_raw in (False, True))
        scores = (format_bleu(texts, references) for texts in (outputs, baselines, raw_outputs))
        yield name, len(lines), *scores


def measure_batch_invariance(run_directory: str, lines: list[str]) -> Iterator[Row]:
    yield f"Of {len(lines):,} lines, changed by", "Batches of 1", "Batches of 16", "Shuffling"
    batchings = [
        [lines[start : start + size] for start in range(0, len(lines), size)] for size in (1, 16)
    ]
    batchings.append([random.Random(0).sample(lines, len(lines))])
    for precision in ("int8", "fp32"):
        translate = nmt.load(run_directory, device="cpu", precision=precision).translate
        expected = dict(zip(lines, translate(lines), strict=True))
        mismatch_counts = [
            sum(
                expected[source] != output
                for batch in batches
                for source, output in zip(batch, translate(batch), strict=True)
            )
            for batches in batchings
        ]
        yield precision, *mismatch_counts


def print_table(rows: Iterable[Row]) -> None:
    for index, row in enumerate(rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)
        if index == 0:
            print("|---" * len(row) + "|")
    print()


def main(run_directory: str) -> None:
    translator = nmt.load(run_directory)
    is_multi30k = not held_out.has_set(translator.run, "valid")
    if is_multi30k:
        sources, references = (
            read_lines(corpus.get_directory() / f"val.{language}.gz") for language in ("en", "de")
        )
    else:
        valid_set = held_out.read_set(translator.run, "valid")
        sources, references = valid_set.sources, [first for first, *_ in valid_set.references]
    baselines = translator.translate(sources)
    raw_bleu = format_bleu(translator.translate(sources, raw=True), references)
    print(f"Validation BLEU {format_bleu(baselines, references)}; with --raw, {raw_bleu}\n")
    print_table(measure_casing(translator, sources, references))
    print_table(measure_variants(translator, sources))
    if not is_multi30k:
        return
    examples = list(map(build_example, sources, references, baselines))
    for measure in (measure_spans, measure_copy_accuracy, measure_long_lines):
        print_table(measure(translator, examples))
    print_table(measure_glossary(translator, sources, references))
    print_table(measure_batch_invariance(run_directory, sources[:1000]))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
