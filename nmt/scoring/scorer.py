"""BLEU, chrF and TER against one set of references."""

import unicodedata
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from typing import cast

from sacrebleu.metrics.base import Metric
from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF
from sacrebleu.metrics.ter import TER
from sacrebleu.significance import PairedTest, Result

from nmt.arguments import check_argument_types
from nmt.errors import NmtError, make_missing_extra_error
from nmt.scoring.checks import find_text_warnings, validate_line_counts, validate_sentences
from nmt.scoring.tokenizers import TOKENIZER_EXTRAS, choose_tokenizer

# TER's shift search takes quadratic time and memory: over ten seconds for a line of 500 words.
MAX_TER_WORDS = 1_000

NamedLines = tuple[str, Sequence[str]]  # (name for messages, lines), such as a system's output


@dataclass(frozen=True)
class Scores:
    """One system's scores. The dictionaries' keys are "bleu", "chrf" and "ter"."""

    bleu: float
    chrf: float
    ter: float | None = None
    signatures: dict[str, str] = field(default_factory=dict)
    # Half the width of the 95% confidence interval.
    confidence: dict[str, float] = field(default_factory=dict)
    # Of the paired bootstrap test against the first system.
    p_values: dict[str, float] = field(default_factory=dict)


class Scorer:
    """Scores any number of systems against `references`: one or more strings per sentence.

    `lang` selects the BLEU tokenizer, unless `tokenize` names one. `ter` adds TER, and `lowercase`
    makes BLEU and chrF case-insensitive.
    """

    @check_argument_types
    def __init__(
        self,
        references: Iterable[Sequence[str]],
        lang: str | None = None,
        *,
        ter: bool = False,
        lowercase: bool = False,
        tokenize: str | None = None,
    ) -> None:
        self._references = [
            validate_sentences(texts, "A sentence's references") for texts in references
        ]
        reference_sets = _transpose_references(self._references)
        self.tokenizer, self._tokenizer_warning = choose_tokenizer(
            reference_sets[0], lang, tokenize
        )
        self._metrics: dict[str, Metric] = {}
        self._missing_extra_error: NmtError | None = None
        try:
            # force=True disables sacreBLEU's tokenized-text check, which `get_warnings` replaces.
            self._metrics["bleu"] = BLEU(
                lowercase=lowercase, force=True, tokenize=self.tokenizer, references=reference_sets
            )
        except RuntimeError:
            purpose = f"BLEU with the '{self.tokenizer}' tokenizer"
            self._missing_extra_error = make_missing_extra_error(
                purpose, TOKENIZER_EXTRAS[self.tokenizer]
            )
        self._metrics["chrf"] = CHRF(lowercase=lowercase, references=reference_sets)
        if ter:
            is_unspaced = self.tokenizer in ("zh", "ja-mecab")
            self._metrics["ter"] = TER(
                normalized=is_unspaced, asian_support=is_unspaced, references=reference_sets
            )
            for lines in reference_sets:
                self._validate_ter_lengths("the references", lines)

    @property
    def missing_bleu_warning(self) -> str | None:
        """The reason that `compute_metrics` omits BLEU, or None if BLEU is available."""
        error = self._missing_extra_error
        return f"Validating on chrF alone. {error}" if error else None

    def compute_metrics(self, hypotheses: Sequence[str]) -> dict[str, float]:
        """Return the value of each available metric for `hypotheses`, without signatures."""
        return self._compute_values(("the hypotheses", hypotheses))

    def score(self, systems: Sequence[NamedLines], confidence: bool = False) -> list[Scores]:
        """Return the scores of each of `systems`, with 95% intervals if `confidence` is set.

        Multiple systems always get intervals, and p-values against the first system.
        """
        if self._missing_extra_error:
            raise NmtError(
                f"{self._missing_extra_error}\nOr use character-level BLEU: --tokenize char."
            )
        if confidence or len(systems) > 1:
            return self._run_paired_bootstrap(systems)
        values = self._compute_values(systems[0])
        signatures = {key: str(metric.get_signature()) for key, metric in self._metrics.items()}
        return [Scores(values["bleu"], values["chrf"], values.get("ter"), signatures)]

    def get_warnings(self, systems: Sequence[NamedLines]) -> list[str]:
        """Return warnings about conditions that make the scores of `systems` unreliable."""
        messages = [self._tokenizer_warning] if self._tokenizer_warning else []
        texts = [*systems, ("The references", [" ".join(texts) for texts in self._references])]
        for name, lines in texts:
            messages += find_text_warnings(lines, name, expect_tokenized=self.tokenizer == "none")
        if "ter" in self._metrics and self.tokenizer == "char":
            messages.append("TER splits words on whitespace, regardless of the BLEU tokenizer.")
        return messages

    def _compute_values(self, system: NamedLines) -> dict[str, float]:
        lines = self._prepare_hypotheses(system)
        return {
            key: float(metric.corpus_score(lines, None).score)
            for key, metric in self._metrics.items()
        }

    def _prepare_hypotheses(self, system: NamedLines) -> list[str]:
        name, hypotheses = system
        lines = validate_sentences(hypotheses, name)
        validate_line_counts([(name, lines), ("the references", [r[0] for r in self._references])])
        self._validate_ter_lengths(name, lines)
        return _normalize_nfc(lines)

    def _validate_ter_lengths(self, name: str, lines: Sequence[str | None]) -> None:
        if not isinstance(ter := self._metrics.get("ter"), TER):
            return
        for line_number, line in enumerate(lines, 1):
            if (word_count := len(ter.tokenizer(line or "").split())) > MAX_TER_WORDS:
                raise NmtError(
                    f"Line {line_number:,} of {name} has {word_count:,} words, and TER is limited "
                    f"to {MAX_TER_WORDS:,} per line. Split it into sentences, or disable TER."
                )

    def _run_paired_bootstrap(self, systems: Sequence[NamedLines]) -> list[Scores]:
        """Paired bootstrap resampling (Koehn 2004), with sacreBLEU's 1,000 samples and seed."""
        prepared_systems: list[NamedLines] = [
            (system[0], self._prepare_hypotheses(system)) for system in systems
        ]
        signatures, columns = PairedTest(prepared_systems, self._metrics, None, test_type="bs")()
        metric_signatures = dict(zip(self._metrics, map(str, signatures.values()), strict=True))
        rows = zip(*(cast(list[Result], columns[name]) for name in signatures), strict=True)
        results = [dict(zip(self._metrics, row, strict=True)) for row in rows]
        return [_build_scores(result, results[0], metric_signatures) for result in results]


@check_argument_types
def score(
    hypotheses: Iterable[str],
    references: Iterable[str] | Sequence[Sequence[str]],
    lang: str | None = None,
    *,
    ter: bool = False,
    confidence: bool = False,
    lowercase: bool = False,
    tokenize: str | None = None,
) -> Scores:
    """Return the scores of `hypotheses` against `references`: one list, or several such lists.

    Without `lang` or `tokenize`, the script of the references selects the BLEU tokenizer.
    `confidence` adds 95% intervals; `ter` and `lowercase` are as for `Scorer`.
    """
    system = ("hypotheses", validate_sentences(hypotheses, "hypotheses"))
    reference_sets = _parse_references(references)
    validate_line_counts(
        [system, *reference_sets], "Each reference list must have one item per hypothesis."
    )
    sentence_references = list(zip(*(lines for _, lines in reference_sets), strict=True))
    scorer = Scorer(sentence_references, lang, ter=ter, lowercase=lowercase, tokenize=tokenize)
    for message in scorer.get_warnings([system]):
        warnings.warn(message, stacklevel=2)
    return scorer.score([system], confidence)[0]


def _parse_references(references: Iterable[str] | Sequence[Sequence[str]]) -> list[NamedLines]:
    if not isinstance(references, list | tuple) or all(isinstance(r, str) for r in references[:1]):
        return [("references", validate_sentences(cast(Sequence[str], references), "references"))]
    names = (f"references[{index}]" for index in range(len(references)))
    return [
        (name, validate_sentences(lines, name))
        for name, lines in zip(names, references, strict=True)
    ]


def _transpose_references(sentence_references: Sequence[Sequence[str]]) -> list[Sequence[str]]:
    """Return sacreBLEU's layout: one list per reference set, padded with None."""
    if not any(text.strip() for text in chain.from_iterable(sentence_references)):
        raise NmtError("The references are empty, so there is nothing to score against.")
    if not all(sentence_references):
        raise NmtError("Every sentence needs at least one reference.")
    # A blank reference could be selected as the closest length, disabling the brevity penalty.
    non_blank = (_normalize_nfc(filter(str.strip, texts)) or [""] for texts in sentence_references)
    return list(zip_longest(*non_blank))


def _normalize_nfc(texts: Iterable[str]) -> list[str]:
    """Normalize to NFC, so that composed and decomposed accents match."""
    return [unicodedata.normalize("NFC", text) for text in texts]


def _build_scores(
    results: dict[str, Result], baseline: dict[str, Result], signatures: dict[str, str]
) -> Scores:
    values = {key: float(result.score) for key, result in results.items()}
    confidence = {key: float(result.ci or 0) for key, result in results.items()}
    p_values = {
        # sacreBLEU counts only strictly larger differences, so identical systems get p = 0.001.
        key: 1.0 if result.score == baseline[key].score else result.p_value
        for key, result in results.items()
        if result.p_value is not None
    }
    return Scores(
        values["bleu"], values["chrf"], values.get("ter"), signatures, confidence, p_values
    )
