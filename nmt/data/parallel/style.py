"""Detection of preprocessing, such as tokenization, that only one split of a corpus has had."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import regex

from nmt.data.pairs import SentencePairs, TestSet

_SAMPLE_SIZE = 1000
_MAX_LENGTH = 300  # characters of a sentence that are examined
_MIN_SENTENCES = 10
_MIN_DIFFERENCE = 0.4
_UNPUNCTUATED = "have no punctuation"


class _Feature(NamedTuple):
    description: str
    applicable: regex.Pattern[str]  # matches the sentences that could have the feature
    present: regex.Pattern[str]


_FEATURES = [
    _Feature(description, regex.compile(applicable), regex.compile(present))
    # Only the full stop and comma count as tokenized: French spaces its other marks.
    for description, applicable, present in [
        ("have a space before punctuation", r"\w ?[.,](?![\w.])", r"\w [.,](?![\w.])"),
        ("are all lower case", r"\p{Lowercase}|\p{Uppercase}", r"^\P{Uppercase}*$"),
        ("are all upper case", r"\p{Lowercase}|\p{Uppercase}", r"^\P{Lowercase}*$"),
        (_UNPUNCTUATED, r"\w\W++\w++\W++\w", r"^\P{P}*$"),
        ("have spaces between Chinese or Japanese words", r"\p{Han}", r"(\p{Han} \p{Han}.*?){2}"),
        ("have subword markers", r"\w", r"\w@@ |▁\w"),
        ("have XML entities", r"['\"&]", r"&(apos|quot|amp|#\d+);"),
    ]
]


def find_style_mismatches(
    train: SentencePairs, evaluation_sets: Mapping[str, TestSet]
) -> list[str]:
    """Return a warning for each side and feature in which `train` and an evaluation set differ.

    `evaluation_sets` maps each set's display name to it. Only the first that differs is reported.
    """
    warnings: dict[tuple[str, str], str] = {}
    train_rates = [_measure_features(side) for side in train.sides]
    for name, test in evaluation_sets.items():
        sides = {"sources": test.sources, "targets": [texts[0] for texts in test.references]}
        for (side, sentences), rates in zip(sides.items(), train_rates, strict=True):
            effect = (
                "Translations will follow the training data"
                if side == "targets"
                else "The model will translate such input less well"
            )
            for feature, rate in _measure_features(sentences).items():
                if abs(rates.get(feature, rate) - rate) >= _MIN_DIFFERENCE:
                    warning = (
                        f"{rates[feature]:.0%} of the training {side} {feature}, but {rate:.0%} "
                        f"in {name[0].lower()}{name[1:]}. {effect}: preprocess both sets in the "
                        "same way, preferably as natural text."
                    )
                    warnings.setdefault((side, feature), warning)
    return list(warnings.values())


def describe_preprocessing(train: SentencePairs) -> list[str]:
    """Return a note for each feature that most targets of `train` have, as outputs will too."""
    return [
        f"{rate:.0%} of the training targets {feature}, and translations will follow them."
        for feature, rate in _measure_features(train.targets).items()
        if rate > 0.5 and feature != _UNPUNCTUATED  # Titles and interface strings have none.
    ]


def _measure_features(sentences: Sequence[str]) -> dict[str, float]:
    """Return the fraction of applicable sentences that have each feature, in a sample."""
    sample = [text[:_MAX_LENGTH] for text in sentences[:: len(sentences) // _SAMPLE_SIZE + 1]]
    rates = {}
    for description, applicable, present in _FEATURES:
        texts = list(filter(applicable.search, sample))
        if len(texts) >= _MIN_SENTENCES:
            rates[description] = sum(bool(present.search(text)) for text in texts) / len(texts)
    return rates
