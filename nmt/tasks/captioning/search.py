"""Beam search for captions, over image features."""

import numpy as np
import torch
from numpy.typing import NDArray

from nmt.data.captions.feature_cache import FeatureArray
from nmt.data.dataset import TokenizedDataset
from nmt.models.seq2seq import Seq2Seq
from nmt.search.beam_search import Hypothesis
from nmt.search.constraints import RepetitionBlocker, SequenceConstraints
from nmt.search.generator import SequenceGenerator
from nmt.tasks.captioning.assets import CaptioningAssets


class CaptionSearcher:
    def __init__(
        self, model: Seq2Seq, assets: CaptioningAssets, dtype: torch.dtype, precision: str = "auto"
    ) -> None:
        self._model = model
        self._generator = SequenceGenerator([model], assets.tokenizer, dtype, precision)
        self._constraints = SequenceConstraints(assets.corpus_stats.max_caption_length)

    def search(
        self, features: FeatureArray, beam_size: int, length_penalty: float
    ) -> list[Hypothesis]:
        """Return the best hypothesis for each image in `features`."""
        # A repetition is allowed only where the source text has one, and an image has no text.
        blocker = RepetitionBlocker(np.zeros((len(features), 1), np.int64))
        constraints = [self._constraints] * len(features)
        beams = self._generator.generate(features, constraints, blocker, beam_size, length_penalty)
        return [hypotheses[0] for hypotheses in beams]

    @torch.inference_mode()
    def compute_attention(
        self, features: FeatureArray, hypotheses: list[Hypothesis]
    ) -> NDArray[np.float32]:
        """Return the weights `[B, T, S]` of the tokens of `hypotheses` over `features`' regions."""
        targets = TokenizedDataset.from_lists([hypothesis.tokens for hypothesis in hypotheses])
        output = self._model(features, targets.get_padded_batch(np.arange(len(hypotheses))))
        return output.get_attention_weights().numpy(force=True)
