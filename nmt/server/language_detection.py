"""Language identification among the served languages.

py3langid's probabilities are combined with the fraction of a text's words that a run saw in
training. That fraction improves accuracy on short texts, and covers languages that py3langid lacks.
"""

import html
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from py3langid.langid import MODEL_FILE, LanguageIdentifier

from nmt.errors import NmtError
from nmt.text.languages import get_base_language, is_same_language
from nmt.text.placeholders.word_prefixes import PREFIXED_WORD, WordPrefixes

_MAX_SAMPLE_LENGTH = 1_000
# A language is accepted if its odds against py3langid's top prediction are at least this.
_MIN_ODDS = 0.1
_KNOWN_WORDS_FACTOR = 30  # multiplies the odds if every word is known
_SINGLE_WORD_FACTOR = 3  # a single word is often a name or a loanword
_CONTEXT_FACTOR = 30  # for the language of the whole list that a text is part of
_MIN_COVERAGE = 1 / 3  # the fraction of known words, for a language that py3langid lacks
_NON_LINGUISTIC = re.compile(
    r"<(script|style|code|pre)\b.*?(?:</\1>|\Z)|<!--.*?(?:-->|\Z)|</?[a-z][^<>]*>"  # HTML
    r"|\{[^{}]*\}|%\(\w+\)\w|`[^`]*`"  # placeholders and inline code
    r"|(?<!\S)[!-~]*?(?:://|[@\\_])[!-~]*",  # URLs, addresses, paths and identifiers
    re.IGNORECASE | re.DOTALL,
)


class Detection(NamedTuple):
    language: str
    confidence: float  # from 0 to 100


class LanguageDetector:
    """Detects the languages that were registered with `add_language`."""

    def __init__(self) -> None:
        self._labels: dict[str, str | None] = {}
        self._vocabularies: defaultdict[str, list[WordPrefixes]] = defaultdict(list)

    def add_language(self, language: str, word_prefixes: Sequence[str] = ()) -> None:
        """Register `language`, with the `word_prefixes` of a run that has it as its source."""
        self._labels[language] = _find_label(language, _load_identifier().labels)
        if word_prefixes:
            self._vocabularies[language].append(WordPrefixes(word_prefixes, language))

    def detect_each(self, texts: list[str], languages: list[str]) -> list[Detection]:
        """Return the most likely of `languages` for each of `texts`, or raise `NmtError`."""
        list_detections = self.detect("\n".join(texts), languages) if len(texts) > 1 else []
        context = list_detections[0].language if list_detections else None
        detections = []
        for index, text in enumerate(texts):
            if not (candidates := self.detect(text, languages, context)):
                field = f"q[{index}]" if len(texts) > 1 else "q"
                raise NmtError(
                    f"The language of {field} was not detected as {' or '.join(languages)}. "
                    "Set source to translate it without detection."
                )
            detections.append(candidates[0])
        return detections

    def detect(
        self, text: str, languages: list[str], context: str | None = None
    ) -> list[Detection]:
        """Return those of `languages` that `text` may be in, the most likely first.

        `context` is the language of the surrounding texts, if it is known.
        """
        sample = html.unescape(_NON_LINGUISTIC.sub(" ", text).strip()[:_MAX_SAMPLE_LENGTH])
        if not any(map(str.isalpha, sample)):
            ordered = sorted(languages, key=lambda language: language != context)
            return [Detection(language, 0.0) for language in ordered]
        probabilities = dict(_load_identifier().rank(sample))
        words = PREFIXED_WORD.findall(sample)
        candidates = []
        for language in languages:
            odds, probability = self._score_language(language, words, probabilities)
            odds *= _SINGLE_WORD_FACTOR if len(sample.split()) == 1 else 1
            odds *= _CONTEXT_FACTOR if language == context else 1
            if odds >= _MIN_ODDS:
                candidates.append((odds, Detection(language, round(100 * probability, 1))))
        return [detection for _, detection in sorted(candidates, key=lambda pair: -pair[0])]

    def _score_language(
        self, language: str, words: list[str], probabilities: dict[str, float]
    ) -> tuple[float, float]:
        """Return the odds of `language`, and its probability."""
        vocabularies, label = self._vocabularies.get(language, []), self._labels.get(language)
        known_count = sum(
            any(prefixes.is_known(word) for prefixes in vocabularies) for word in words
        )
        coverage = known_count / max(1, len(words))
        max_probability = max(probabilities.values())
        if label:
            probability = probabilities[label]
            # The second factor lowers the odds against a confident prediction.
            odds = probability / max_probability * (1 - max_probability + probability)
            # The exponent discounts cognates, which can cover up to half of a text.
            return odds * _KNOWN_WORDS_FACTOR ** (coverage**4), probability
        if not vocabularies:
            return 0.0, 0.0
        odds = _MIN_ODDS * 10 ** (2 * (coverage - _MIN_COVERAGE))
        is_identified = max_probability > 0.5 and len(words) >= 3
        return odds if is_identified else max(odds, _MIN_ODDS), coverage


def _find_label(language: str, labels: list[str]) -> str | None:
    """Return py3langid's label for `language`. Its `zh` and `sr` each cover two scripts."""
    base_language = get_base_language(language)
    code = base_language if base_language in ("zh", "sr") else language
    return next((label for label in labels if is_same_language(label, code)), None)


@cache
def _load_identifier() -> LanguageIdentifier:
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
