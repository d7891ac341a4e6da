"""BLEU-1 to BLEU-4 as reported in captioning papers: lowercased, with punctuation removed."""

import unicodedata
from collections.abc import Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

import regex
from sacrebleu.metrics.bleu import BLEU

from nmt.scoring.checks import validate_line_counts
from nmt.scoring.tokenizers import DEFAULT_TOKENIZER, choose_tokenizer

_PUNCTUATION = regex.compile(r"\p{P}")


class CaptionScores(NamedTuple):
    bleu: list[float]  # BLEU-1 to BLEU-4
    brevity_penalty: float  # already applied to each value of `bleu`
    signature: str


class CaptionScorer:
    def __init__(self, references: Sequence[Sequence[str]]) -> None:
        """`references` contains one or more reference captions per image."""
        script_tokenizer, _ = choose_tokenizer(chain.from_iterable(references), None)
        tokenizer = {DEFAULT_TOKENIZER: "none", "zh": "zh"}.get(script_tokenizer, "char")
        self._reference_sets = list(
            zip_longest(*(map(_strip_punctuation, texts) for texts in references))
        )
        self._metric = BLEU(lowercase=True, tokenize=tokenizer, references=self._reference_sets)

    def score(self, captions: Sequence[str]) -> CaptionScores:
        """Return the corpus-level scores of `captions`, which has one caption per image."""
        validate_line_counts(
            [("the captions", captions), ("the references", self._reference_sets[0])]
        )
        bleu4 = self._metric.corpus_score(list(map(_strip_punctuation, captions)), None)
        statistics = bleu4.counts, bleu4.totals, bleu4.sys_len, bleu4.ref_len
        bleu = [
            BLEU.compute_bleu(*statistics, "exp", max_ngram_order=n).score for n in (1, 2, 3, 4)
        ]
        return CaptionScores(bleu, bleu4.bp, f"{self._metric.get_signature()}|punct:no")


def _strip_punctuation(text: str) -> str:
    return _PUNCTUATION.sub("", unicodedata.normalize("NFC", text))
