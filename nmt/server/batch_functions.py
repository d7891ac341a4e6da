"""Functions that a `BatchQueue` runs: each maps the items of several requests to their results."""

from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from nmt.documents.html import HtmlFragment
from nmt.server.plain_text import PlainText
from nmt.server.schemas import AttentionResponse, CaptionResponse, ClassificationResponse

if TYPE_CHECKING:
    from nmt.inference.captioner import Captioner
    from nmt.inference.classifier import Classifier
    from nmt.inference.translator import Translation, Translator


class NBestList(NamedTuple):
    texts: list[str]  # best first
    notes: list[str]


def translate_batch(
    texts: list[str], translator: "Translator", is_html: bool, n_best: int
) -> list[NBestList]:
    """Return up to `n_best` translations of each of `texts`, parsed as HTML if `is_html`."""
    fragments = [HtmlFragment(text) if is_html else PlainText(text) for text in texts]
    segments = [segment for fragment in fragments for segment in fragment.segments]
    translations = iter(translator.search(segments, n_best=n_best))
    return [
        _build_n_best_list(fragment, list(islice(translations, len(fragment.segments))))
        for fragment in fragments
    ]


def compute_attention_batch(
    pairs: list[tuple[str, str]], translator: "Translator", has_targets: bool
) -> list[AttentionResponse]:
    """Return the attention weights for each (source, target) of `pairs`.

    Unless `has_targets`, the targets are ignored and `translator` decodes its own.
    """
    sources = [source for source, _ in pairs]
    targets = [target for _, target in pairs] if has_targets else None
    return [
        AttentionResponse(
            source=result.source, target=result.target, weights=_round_weights(result.weights)
        )
        for result in translator.attention(sources, targets)
    ]


def caption_batch(
    images: list[bytes], captioner: "Captioner", include_attention: bool
) -> list[CaptionResponse]:
    """Return a caption for each of `images`, with its weights if `include_attention`."""
    return [
        CaptionResponse(
            caption=result.text,
            score=result.score,
            **_build_attention_fields(result.words, result.weights),
        )
        for result in captioner.describe(images, attention=include_attention)
    ]


def classify_batch(
    texts: list[str], classifier: "Classifier", include_attention: bool
) -> list[ClassificationResponse]:
    """Return a prediction for each of `texts`, with its word weights if `include_attention`."""
    return [
        ClassificationResponse(
            label=result.label,
            probability=result.probability,
            probabilities=result.probabilities,
            **_build_attention_fields(result.words, result.weights or None),
        )
        for result in classifier.classify(texts, explain=include_attention)
    ]


def _build_n_best_list(fragment: HtmlFragment | PlainText, lines: list["Translation"]) -> NBestList:
    """Entry n joins candidate n of each line, or the best candidate of a line that has fewer."""
    texts = [
        fragment.join([(line.candidates[rank:] or line.candidates)[0].text for line in lines])
        for rank in range(max((len(line.candidates) for line in lines), default=1))
    ]
    return NBestList(texts, sorted({note for line in lines for note in line.notes}))


def _build_attention_fields(words: list[str], weights: ArrayLike | None) -> dict[str, Any]:
    return {} if weights is None else {"words": words, "weights": _round_weights(weights)}


def _round_weights(weights: ArrayLike) -> Any:
    return np.asarray(weights, dtype=float).round(4).tolist()
