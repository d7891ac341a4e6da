"""Verification that reads the model's attention: omitted source text and changed names."""

import math
from collections.abc import Iterator

import numpy as np

from nmt.search.beam_search import FloatArray
from nmt.tasks.translation.assets import TranslationAssets
from nmt.tasks.translation.results import SegmentResult
from nmt.text.casing import Casing
from nmt.text.names import (
    NameEvidence,
    find_name_candidates,
    is_name_copied,
    is_same_script,
)
from nmt.text.piece_mapping import get_piece_texts, group_pieces_into_words
from nmt.text.placeholders.masking import MASK
from nmt.text.preprocessor import ModelInput
from nmt.text.segmentation.sentences import has_inner_terminator
from nmt.text.verification import FailureKind, VerificationFailure

# An output is short if it has at most this fraction of the tokens that the corpus's length ratio
# predicts, and lacks at least this many.
_SUSPECT_LENGTH, _SUSPECT_SHORT_LENGTH = (0.8, 6), (0.55, 3)
_TRUNCATED_LENGTH = 0.4, 8
# Source words are omitted if this many in a row get less attention each, summed over the output.
_WINDOW_WORD_COUNT, _MIN_WORD_COVERAGE = 4, 0.45
_MAX_LENGTH_FACTOR, _MAX_LENGTH_EXCESS = 1.4, 6
_MIN_NAME_ATTENTION = 0.3  # Of an output token, summed over a name.
# A name counts as translated if no token that attends to it has a lower log-probability.
_MIN_LOG_PROBS = {
    NameEvidence.CAPITAL: -1.5,
    NameEvidence.CONTEXT: -0.45,
    NameEvidence.HONORIFIC: 0,
}


class AttentionVerifier:
    def __init__(self, assets: TranslationAssets) -> None:
        self._tokenizer, self._length_ratio = assets.source_tokenizer, assets.length_ratio
        self._truecaser = assets.preprocessor.truecaser
        self._language = assets.preprocessor.language

    def needs_attention(self, model_input: ModelInput, token_count: int) -> bool:
        """Return whether `verify` reads the attention of an output with `token_count` tokens."""
        return self._may_omit(model_input, token_count) or _may_have_names(model_input)

    def verify(self, result: SegmentResult) -> Iterator[VerificationFailure]:
        """Yield the omissions and changed names of the best output of `result`.

        A model without attention is judged by its output's length alone.
        """
        if not result.outputs:
            return
        model_input, output = result.input, result.outputs[0]
        if model_input.predecessor_masks and self._is_long(model_input, len(output.token_ids)):
            yield VerificationFailure(FailureKind.OVERGENERATION, "")
        if self._is_short(model_input, len(output.token_ids), *_TRUNCATED_LENGTH):
            message = "the translation is much shorter than its source"
            yield VerificationFailure(FailureKind.TRUNCATION, message)
        if output.attention is None or output.log_probs is None:
            return
        weights = output.attention[:, : len(model_input.token_ids)]
        if self._may_omit(model_input, len(output.token_ids)):
            yield from self._find_omissions(model_input, weights)
        if _may_have_names(model_input):
            yield from self._find_changed_names(model_input, output.text, output.log_probs, weights)

    def _may_omit(self, model_input: ModelInput, token_count: int) -> bool:
        view = model_input.masked.segment.view
        return (
            self._is_short(model_input, token_count, *_SUSPECT_LENGTH)
            or self._is_short(model_input, token_count, *_SUSPECT_SHORT_LENGTH)
            or (". " in view and has_inner_terminator(view))
        )

    def _is_long(self, model_input: ModelInput, token_count: int) -> bool:
        expected = self._length_ratio * len(model_input.token_ids)
        return token_count > _MAX_LENGTH_FACTOR * expected + _MAX_LENGTH_EXCESS

    def _is_short(
        self, model_input: ModelInput, token_count: int, fraction: float, min_deficit: int
    ) -> bool:
        expected = self._length_ratio * len(model_input.token_ids)
        return token_count <= fraction * expected and token_count <= expected - min_deficit

    def _find_omissions(
        self, model_input: ModelInput, weights: FloatArray
    ) -> Iterator[VerificationFailure]:
        pieces = get_piece_texts(self._tokenizer, model_input.token_ids)
        if omitted := _find_unattended_text(pieces, weights):
            # Correct translations also ignore function words: "in front of the" becomes "vor".
            is_frequent = self._truecaser.is_frequent
            is_certain = sum(w.isalpha() and not is_frequent(w) for w in omitted.split()) > 1
            message = f"the translation may omit {omitted[:60]!r}" if is_certain else ""
            yield VerificationFailure(FailureKind.OMISSION, message)

    def _find_changed_names(
        self, model_input: ModelInput, output: str, log_probs: FloatArray, weights: FloatArray
    ) -> Iterator[VerificationFailure]:
        segment = model_input.masked.segment
        for span, evidence in find_name_candidates(segment, self._truecaser, self._language):
            if is_name_copied(span.text, output):
                continue
            # A name in another script has to be transliterated, and so is never an exact copy.
            evidence = evidence if is_same_script(span.text, output) else NameEvidence.CAPITAL
            pieces = get_piece_texts(self._tokenizer, model_input.token_ids)
            if _get_min_log_prob(span.text, pieces, log_probs, weights) < _MIN_LOG_PROBS[evidence]:
                message = f"the translation changes the name {span.text!r}"
                yield VerificationFailure(FailureKind.NAME, message, (span,))


def _may_have_names(model_input: ModelInput) -> bool:
    inner_text = model_input.masked.segment.view[1:]
    return model_input.masked.casing is Casing.NATURAL and inner_text != inner_text.lower()


def _get_min_log_prob(
    name: str, pieces: list[str], log_probs: FloatArray, weights: FloatArray
) -> float:
    """Return the lowest of the `log_probs` of the output tokens that attend to `name`."""
    start = "".join(pieces).find(name)
    if start < 0:  # The model read it in another case, as an emphasized word.
        return 0.0
    offsets = np.cumsum([0, *map(len, pieces)])
    is_name = (offsets[1:] > start) & (offsets[:-1] < start + len(name))
    is_aligned = weights[:, is_name].sum(1) >= _MIN_NAME_ATTENTION
    return float(log_probs[is_aligned].min()) if is_aligned.any() else -math.inf


def _find_unattended_text(pieces: list[str], weights: FloatArray) -> str:
    """Return the window of source words with the least attention, if that is too little.

    In a script without spaces, each piece counts as a word.
    """
    words, word_indices = group_pieces_into_words(pieces)
    coverage = np.bincount(word_indices, weights.sum(0))
    size = min(_WINDOW_WORD_COUNT, max(len(words) // 2 - 1, 2))
    if len(words) <= size:
        return ""
    means = np.convolve(coverage, np.ones(size) / size, "valid")
    start = int(means.argmin())
    text = "".join(words[start : start + size]).replace(MASK, "\u2026").strip()
    return text if means[start] < _MIN_WORD_COVERAGE else ""
