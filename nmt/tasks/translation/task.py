"""The loss and validation of translation."""

import numpy as np
import torch
from torch import Tensor

from nmt.data.batches import IndexArray
from nmt.data.dataset import TokenizedDataset
from nmt.data.pairs import TestSet
from nmt.data.parallel.sampling import WeightedCorpusSampler
from nmt.hardware import select_decoding_dtype
from nmt.models.seq2seq import Seq2Seq
from nmt.scoring import Scorer
from nmt.tasks.base import BaseTask
from nmt.tasks.translation.assets import TranslationAssets
from nmt.tasks.translation.pipeline import TranslationPipeline
from nmt.tasks.translation.search import BatchSearcher, DecodingOptions
from nmt.training.callbacks import ValidationResult


class TranslationTask(BaseTask[Seq2Seq]):
    unit = "tokens"

    def __init__(
        self,
        assets: TranslationAssets,
        sources: TokenizedDataset,
        targets: TokenizedDataset,
        sampler: WeightedCorpusSampler,
        valid: TestSet,
        device: torch.device,
    ) -> None:
        self._assets, self._sources, self._targets, self._valid = assets, sources, targets, valid
        self._sampler, self._config = sampler, assets.recipe.training
        # Batch sizes count target tokens, unless the source is more than twice as long.
        token_counts = np.maximum(targets.lengths, sources.lengths // 2) + 1
        self.scorer = Scorer(valid.references, assets.recipe.target_lang)
        super().__init__(assets.build_model, self._config, token_counts, device)
        self._decoding_dtype = select_decoding_dtype("auto", device)

    def _initialize_model(self) -> None:
        super()._initialize_model()
        self.model.initialize_output_bias(self._targets.ids, len(self._targets))

    def _sample_epoch(self, epoch: int) -> IndexArray:
        return self._sampler.sample_epoch(self._config.seed, epoch)

    def compute_loss(
        self, indices: IndexArray, dtype: torch.dtype, epochs_done: float
    ) -> tuple[Tensor, int]:
        config, model_config = self._config, self._assets.recipe.model
        self._prepare_step(dtype, epochs_done, model_config.dropout or 0, model_config.word_dropout)
        # R-Drop starts after the dropout warm-up, during which its two passes are too similar.
        is_warmed_up = config.compute_dropout_scale(epochs_done) == 1
        consistency_weight = config.consistency if is_warmed_up else 0.0
        pass_count = 2 if consistency_weight else 1
        indices = np.repeat(indices, pass_count)
        source = self._sampler.prepend_tags(self._sources.get_padded_batch(indices), indices)
        output = self.model(source, self._targets.get_padded_batch(indices))
        loss = self.model.compute_loss(
            output, config.label_smoothing, consistency_weight=consistency_weight
        )
        return loss / pass_count, len(output.tokens) // pass_count

    def _validate_model(self, model: Seq2Seq) -> ValidationResult:
        """Use greedy search, which ranks checkpoints like beam search at a fraction of the cost."""
        assets = self._assets
        searcher = BatchSearcher([model], assets, self._decoding_dtype)
        pipeline = TranslationPipeline(assets.preprocessor, assets.postprocessor, searcher)
        # Without repairs, which would retry most lines of an undertrained model.
        options = DecodingOptions(beam_size=1, length_penalty=0.0)
        results = pipeline.translate_lines(self._valid.sources, options, repair_count=0)
        texts = [result.candidates[0].text for result in results]
        metrics = self.scorer.compute_metrics(texts)
        sample_index = len(texts) // 2
        sample = {
            "source": self._valid.sources[sample_index],
            "reference": self._valid.references[sample_index][0],
            "translation": texts[sample_index],
        }
        return ValidationResult(metrics, sample)
