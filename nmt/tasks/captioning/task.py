"""The loss and validation of captioning. An example is one caption, with its image."""

import torch
from torch import Tensor

from nmt.data.batches import IndexArray
from nmt.data.captions.corpus import CaptionSplits
from nmt.data.captions.feature_cache import FeatureCache
from nmt.data.dataset import TokenizedDataset
from nmt.hardware import select_decoding_dtype
from nmt.models.seq2seq import Seq2Seq
from nmt.models.show_attend_tell import ShowAttendTellDecoder
from nmt.scoring.captions import CaptionScorer
from nmt.tasks.base import BaseTask
from nmt.tasks.captioning.assets import CaptioningAssets
from nmt.tasks.captioning.search import CaptionSearcher
from nmt.training.callbacks import ValidationResult

_VALIDATION_BATCH_SIZE = 256


class CaptioningTask(BaseTask[Seq2Seq]):
    unit = "tokens"

    def __init__(
        self,
        assets: CaptioningAssets,
        splits: CaptionSplits,
        targets: TokenizedDataset,
        cache: FeatureCache,
        device: torch.device,
    ) -> None:
        """`targets` are the captions of `splits.train`, in the same order."""
        self._assets, self._valid, self._targets, self._cache = assets, splits.valid, targets, cache
        self._config = assets.recipe.training
        self._digests = [digest for digest, image in splits.train.items() for _ in image.captions]
        self._scorer = CaptionScorer([image.captions for image in splits.valid.values()])
        super().__init__(assets.build_model, self._config, targets.lengths + 1, device)
        self._decoding_dtype = select_decoding_dtype("auto", device)

    def _initialize_model(self) -> None:
        super()._initialize_model()
        self.model.initialize_output_bias(self._targets.ids, len(self._targets))

    def compute_loss(
        self, indices: IndexArray, dtype: torch.dtype, epochs_done: float
    ) -> tuple[Tensor, int]:
        model_config = self._assets.recipe.model
        self._prepare_step(dtype, epochs_done, model_config.dropout, model_config.word_dropout)
        features = self._cache.read_features([self._digests[index] for index in indices])
        output = self.model(features, self._targets.get_padded_batch(indices))
        token_losses = torch.empty_like(output.tokens, dtype=torch.float32)
        loss = self.model.compute_loss(output, self._config.label_smoothing, token_losses)
        assert isinstance(self.model.decoder, ShowAttendTellDecoder)
        attention_loss = self.model.decoder.selector.compute_loss(output, token_losses)
        return loss + attention_loss, len(token_losses)

    def _validate_model(self, model: Seq2Seq) -> ValidationResult:
        """Return BLEU-4 with greedy search."""
        searcher = CaptionSearcher(model, self._assets, self._decoding_dtype)
        digests, hypotheses = list(self._valid), []
        for start in range(0, len(digests), _VALIDATION_BATCH_SIZE):
            features = self._cache.read_features(digests[start : start + _VALIDATION_BATCH_SIZE])
            hypotheses += searcher.search(features, beam_size=1, length_penalty=0)
        texts = self._assets.tokenizer.decode([hypothesis.tokens for hypothesis in hypotheses])
        path, references = self._valid[digests[0]]
        sample = {"photograph": path.name, "reference": references[0], "caption": texts[0]}
        return ValidationResult({"bleu": self._scorer.score(texts).bleu[-1]}, sample)
