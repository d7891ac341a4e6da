"""Batched label prediction, shared by validation and inference."""

import numpy as np
import torch
from numpy.typing import NDArray

from nmt.data.batches import IndexArray, build_sorted_batches
from nmt.data.dataset import TokenizedDataset
from nmt.hardware import run_in_threads
from nmt.models.classifier import SequenceClassifier
from nmt.models.layers import prepare_model
from nmt.models.packing import PaddedTokens
from nmt.text.special_tokens import EOS, PAD

_MAX_BATCH_SIZE, _MAX_BATCH_TOKENS = 512, 65_536


def get_batch_without_eos(texts: TokenizedDataset, indices: IndexArray) -> PaddedTokens:
    """Return the padded tokens of `texts` at `indices`.

    EOS is removed because its attention weight could not be attributed to any word.
    """
    tokens = texts.get_padded_batch(indices)[:, :-1]
    tokens[tokens == EOS] = PAD
    return tokens


class LabelPredictor:
    """Thread-safe."""

    def __init__(self, model: SequenceClassifier, dtype: torch.dtype) -> None:
        self._model = model.eval()
        with torch.no_grad():
            prepare_model(model, dtype)

    def predict(self, texts: TokenizedDataset) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Return the probabilities `[texts, labels]`, and the attention on each of `texts.ids`.

        The probabilities of a text without tokens are zero.
        """
        model = self._model
        probabilities = np.zeros((len(texts), len(model.output_bias)), np.float32)
        attention = np.zeros(len(texts.ids), np.float32)

        @torch.no_grad()
        def predict_batch(indices: IndexArray) -> None:
            logits, weights = model(*model.encoder.embed(get_batch_without_eos(texts, indices)))
            probabilities[indices] = logits.softmax(1).numpy(force=True)
            if weights is not None:
                for index, text_weights in zip(indices, weights.numpy(force=True), strict=True):
                    start, end = texts.offsets[index : index + 2]
                    attention[start:end] = text_weights[: end - start]

        nonempty = np.flatnonzero(texts.lengths)
        batches = build_sorted_batches(texts.lengths[nonempty], _MAX_BATCH_SIZE, _MAX_BATCH_TOKENS)
        device = model.output_bias.device
        run_in_threads(predict_batch, [nonempty[batch] for batch in batches], device)
        return probabilities, attention
