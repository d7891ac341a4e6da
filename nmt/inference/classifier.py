"""Inference with a classification run."""

import os
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nmt import hardware
from nmt.config.schema import DecodingConfig
from nmt.inference.base import load_model
from nmt.inference.config_overrides import apply_overrides
from nmt.inference.input_validation import iter_validated_chunks
from nmt.isolation import public_api
from nmt.runs.run import Run
from nmt.tasks.classification.assets import ClassificationAssets
from nmt.tasks.classification.prediction import LabelPredictor
from nmt.text.case_folding import restore_original_words
from nmt.text.piece_mapping import get_piece_texts, group_pieces_into_words


class Prediction(NamedTuple):
    label: str  # Empty for a blank text, whose probabilities are all 0.
    probability: float
    probabilities: dict[str, float]
    words: list[str]  # With their leading spaces, so that they concatenate to the text.
    weights: list[float]  # The attention weight of each word.


@public_api
class Classifier:
    """Predicts the labels of texts. Thread-safe."""

    def __init__(
        self, run: str | os.PathLike[str], *, device: str = "auto", precision: str | None = None
    ) -> None:
        self.run = Run(run)
        self._assets = ClassificationAssets.read(self.run)
        self.recipe, self.labels = self._assets.recipe, self._assets.labels
        self.has_attention = self.recipe.model.pooling == "attention"
        config = apply_overrides(DecodingConfig(), precision=precision)
        model = load_model(self.run, self._assets.build_model)
        torch_device, self.precision = hardware.configure_decoding(device, config.precision)
        self._predictor = LabelPredictor(model.to(torch_device), self.precision)

    def classify(self, texts: Iterable[str], *, explain: bool = False) -> list[Prediction]:
        """Return the prediction for each of `texts`, which are never truncated.

        `explain` fills in `words` and `weights`, if the model has attention pooling.
        """
        explain = explain and self.has_attention
        predictions = []
        for chunk in iter_validated_chunks(texts):
            tokenized = self._assets.encode(chunk)
            probabilities, attention = self._predictor.predict(tokenized)
            token_weights = np.split(attention, tokenized.offsets[1:-1])
            for index, (text, row) in enumerate(zip(chunk, probabilities.tolist(), strict=True)):
                max_probability = max(row)
                label = self.labels[row.index(max_probability)] if max_probability else ""
                by_label = dict(zip(self.labels, row, strict=True))
                words, weights = (
                    self._compute_word_weights(text, tokenized[index], token_weights[index])
                    if explain
                    else ([], [])
                )
                predictions.append(Prediction(label, max_probability, by_label, words, weights))
        return predictions

    def _compute_word_weights(
        self, text: str, token_ids: NDArray[np.int32], token_weights: NDArray[np.float32]
    ) -> tuple[list[str], list[float]]:
        if not len(token_ids):
            return ([text], [0.0]) if text else ([], [])
        pieces = get_piece_texts(self._assets.tokenizer, token_ids.tolist())
        folded_words, word_indices = group_pieces_into_words(pieces)
        words = restore_original_words(folded_words, text, self.recipe.tokenizer.lowercase)
        # The weight of an empty word is added to the preceding word.
        starts = np.flatnonzero([bool(word) for word in words])
        weights = np.add.reduceat(np.bincount(word_indices, token_weights), starts)
        return list(filter(None, words)), weights.tolist()
