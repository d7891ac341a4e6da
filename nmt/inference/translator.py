"""Inference with a translation run, or with an ensemble of several."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from nmt import hardware
from nmt.errors import NmtError, UsageError
from nmt.inference.alignment import Alignment
from nmt.inference.attention import AttentionMap
from nmt.inference.config_overrides import apply_overrides
from nmt.inference.ensemble import load_ensemble
from nmt.inference.input_validation import iter_validated_chunks
from nmt.inference.pair_analysis import PairAnalyzer
from nmt.isolation import public_api
from nmt.runs.run import Run
from nmt.search.sampling import Sampling
from nmt.tasks.translation.attention_checks import AttentionVerifier
from nmt.tasks.translation.pipeline import TranslationPipeline
from nmt.tasks.translation.results import Candidate, Origin
from nmt.tasks.translation.search import BatchSearcher, DecodingOptions
from nmt.tasks.translation.sequence_scorer import SequenceScorer
from nmt.text.glossary import Glossary

RunPath = str | os.PathLike[str]
GlossarySource = Glossary | Mapping[str, str] | str | os.PathLike[str]


class Translation(NamedTuple):
    source: str
    candidates: list[Candidate]  # Best first.
    notes: tuple[str, ...]  # What was copied, and what failed verification.
    origin: Origin = "model"

    @property
    def text(self) -> str:
        return self.candidates[0].text


class RescoreResult(NamedTuple):
    score: float  # As in search: log_probability / tokens ** length_penalty.
    log_probability: float
    tokens: int  # The number of target tokens, EOS included.


@public_api
class Translator:
    """Translates text. Thread-safe. An ensemble uses the decoding config of its first run."""

    def __init__(
        self,
        run: RunPath | Sequence[RunPath],
        *,
        device: str = "auto",
        precision: str | None = None,
    ) -> None:
        runs = [Run(path) for path in ([run] if isinstance(run, str | os.PathLike) else run)]
        all_assets, models = load_ensemble(runs)
        self.run, self._assets, self.recipe = runs[0], all_assets[0], all_assets[0].recipe
        self.languages = self.recipe.source_lang, self.recipe.target_lang
        self.has_attention = all(assets.recipe.model.attention != "none" for assets in all_assets)
        self._decoding_config = apply_overrides(self.recipe.decoding, precision=precision)
        precision = self._decoding_config.precision
        torch_device, self.precision = hardware.configure_decoding(device, precision)
        models = [model.to(torch_device) for model in models]
        assets = self._assets
        self._pipeline = TranslationPipeline(
            assets.preprocessor,
            assets.postprocessor,
            BatchSearcher(models, assets, self.precision, precision),
            AttentionVerifier(assets),
        )
        self._analyzer = PairAnalyzer(SequenceScorer(models, self.precision), assets)

    def translate(
        self,
        lines: Iterable[str],
        *,
        beam: int | None = None,
        length_penalty: float | None = None,
        raw: bool = False,
        sampling: Sampling | None = None,
        glossary: GlossarySource | None = None,
    ) -> list[str]:
        """Return the translation of each of `lines`.

        `beam` and `length_penalty` override the run's decoding config, and `sampling` replaces
        beam search. `raw` disables sentence splitting, protected spans and repetition blocking.
        `glossary` is a table's path, a mapping of source terms to target terms, or a `Glossary`.
        """
        translations = self.search(
            lines,
            beam=beam,
            length_penalty=length_penalty,
            raw=raw,
            sampling=sampling,
            glossary=glossary,
        )
        return [translation.text for translation in translations]

    def search(
        self,
        lines: Iterable[str],
        *,
        n_best: int = 1,
        beam: int | None = None,
        length_penalty: float | None = None,
        raw: bool = False,
        sampling: Sampling | None = None,
        glossary: GlossarySource | None = None,
    ) -> list[Translation]:
        """Like `translate`, but return up to `n_best` distinct, scored candidates for each line."""
        options = self._build_options(n_best, beam, length_penalty, sampling)
        if raw and glossary is not None:
            raise UsageError(
                "A glossary needs protected spans, which raw disables. Remove glossary or raw."
            )
        terms = None if glossary is None else _load_glossary(glossary, self.languages)
        translations: list[Translation] = []
        for chunk in iter_validated_chunks(lines):
            if raw:
                results = self._pipeline.translate_raw_lines(chunk, options)
            else:
                results = self._pipeline.translate_lines(chunk, options, terms)
            translations += (
                Translation(line, result.candidates, result.notes, result.origin)
                for line, result in zip(chunk, results, strict=True)
            )
        return translations

    def rescore(
        self, sources: Sequence[str], targets: Sequence[str], *, length_penalty: float | None = None
    ) -> list[RescoreResult]:
        """Return the model's score for each of `targets`, given the corresponding one of `sources`.

        `length_penalty` overrides the run's value.
        """
        config = apply_overrides(self._decoding_config, length_penalty=length_penalty)
        return [
            RescoreResult(log_prob / token_count**config.length_penalty, log_prob, token_count)
            for log_prob, token_count in self._analyzer.compute_log_probs(sources, targets)
        ]

    def attention(
        self,
        sources: Sequence[str],
        targets: Sequence[str] | None = None,
        *,
        by: Literal["words", "subwords"] = "words",
    ) -> list[AttentionMap]:
        """Return the attention map of each pair of `sources` and `targets`, at the level of `by`.

        Without `targets`, the model's own translations are used.
        """
        if by not in ("words", "subwords"):
            raise UsageError(f"Argument 'by' must be 'words' or 'subwords', not {by!r}.")
        self._require_attention()
        if targets is None:
            translate = partial(self._pipeline.translate_lines, options=self._build_options())
            maps = self._analyzer.compute_translation_attention(sources, translate)
        else:
            maps = self._analyzer.compute_attention(sources, targets)
        return [attention.merge_subwords() if by == "words" else attention for attention in maps]

    def align(self, sources: Sequence[str], targets: Sequence[str]) -> list[Alignment]:
        """Return the word alignment of each pair of `sources` and `targets`.

        A link is a (source, target) pair of zero-based indices of whitespace-separated words.
        """
        self._require_attention()
        return list(self._analyzer.compute_alignments(sources, targets))

    def _require_attention(self) -> None:
        if not self.has_attention:
            raise NmtError(
                "This model has no attention: it was trained with model.attention: none."
            )

    def _build_options(
        self,
        n_best: int = 1,
        beam: int | None = None,
        length_penalty: float | None = None,
        sampling: Sampling | None = None,
    ) -> DecodingOptions:
        if sampling and (n_best > 1 or (beam or 1) > 1):
            raise UsageError(
                "Sampling generates one translation per line, so beam and n_best must be 1."
            )
        beam = 1 if sampling else beam
        config = apply_overrides(self._decoding_config, beam=beam, length_penalty=length_penalty)
        if not 1 <= n_best <= config.beam:
            raise UsageError(
                f"n_best={n_best} must be between 1 and beam={config.beam}. Increase beam."
            )
        return DecodingOptions(config.beam, config.length_penalty, n_best, sampling)


def _load_glossary(glossary: GlossarySource, languages: tuple[str, str]) -> Glossary:
    if isinstance(glossary, str | os.PathLike):
        from nmt.data.readers.glossary import read_terms  # Slow to import, and rarely needed.

        glossary = read_terms(Path(glossary), languages).targets
    return glossary if isinstance(glossary, Glossary) else Glossary(glossary)
