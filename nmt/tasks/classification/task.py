"""The loss and validation of classification."""

import torch
from torch import Tensor
from torch.nn import functional

from nmt.data.batches import IndexArray
from nmt.data.dataset import TokenizedDataset
from nmt.data.labels.examples import LabeledDataset
from nmt.kernels.transfer import copy_to_device
from nmt.models.classifier import SequenceClassifier
from nmt.models.layers import prepare_model
from nmt.models.packing import Packing, WindowPacking
from nmt.scoring.labels import ConfusionMatrix
from nmt.tasks.base import BaseTask
from nmt.tasks.classification.assets import ClassificationAssets
from nmt.tasks.classification.prediction import LabelPredictor, get_batch_without_eos
from nmt.training.callbacks import ValidationResult


class ClassificationTask(BaseTask[SequenceClassifier]):
    unit = "texts"

    def __init__(
        self,
        assets: ClassificationAssets,
        texts: TokenizedDataset,
        labels: list[str],
        valid: LabeledDataset,
        device: torch.device,
    ) -> None:
        self._assets, self._texts, self._valid = assets, texts, valid
        self._config = assets.recipe.training
        label_ids = {label: index for index, label in enumerate(assets.labels)}
        self._targets = torch.tensor([label_ids[label] for label in labels], device=device)
        # Every text has the same weight in the loss, so a batch of long texts must not have far
        # fewer of them: lengths are shrunk towards the mean.
        token_counts = (texts.lengths + 3 * round(texts.lengths.mean())) // 4
        self._valid_texts = assets.encode(valid.texts)
        super().__init__(assets.build_model, self._config, token_counts, device)

    def compute_loss(
        self, indices: IndexArray, dtype: torch.dtype, epochs_done: float
    ) -> tuple[Tensor, int]:
        model_config = self._assets.recipe.model
        self._prepare_step(dtype, epochs_done, model_config.dropout, model_config.word_dropout or 0)
        embedded, packing = self._embed_batch(indices)
        if epsilon := self._config.adversarial:
            embedded = embedded + epsilon * self._compute_perturbation(embedded, packing, indices)
            prepare_model(self.model, dtype)
        return self._compute_cross_entropy(embedded, packing, indices), len(indices)

    def _embed_batch(self, indices: IndexArray) -> tuple[Tensor, Packing]:
        encoder, tokens = self.model.encoder, get_batch_without_eos(self._texts, indices)
        if self._assets.recipe.model.pooling == "last":  # The final state must cover the text.
            return encoder.embed(tokens)
        device = self._targets.device
        packing = WindowPacking(self._texts.lengths[indices], self._config.window, device)
        return encoder.embedding(packing.pack(copy_to_device(tokens, device))), packing

    def _compute_cross_entropy(
        self, embedded: Tensor, packing: Packing, indices: IndexArray
    ) -> Tensor:
        logits, smoothing = self.model(embedded, packing).logits, self._config.label_smoothing
        targets = self._targets[copy_to_device(indices, logits.device)]
        return functional.cross_entropy(logits, targets, reduction="sum", label_smoothing=smoothing)

    def _compute_perturbation(
        self, embedded: Tensor, packing: Packing, indices: IndexArray
    ) -> Tensor:
        """Return the adversarial perturbation of `embedded` (Miyato et al. 2017, equation 5).

        It is the loss gradient, scaled for each text to the RMS norm of that text's embeddings.
        The norm is relative, so the model cannot reduce its effect by scaling the embeddings up.
        """
        leaf = embedded.detach().requires_grad_()
        (gradient,) = torch.autograd.grad(self._compute_cross_entropy(leaf, packing, indices), leaf)
        batch_indices = torch.arange(len(indices), device=leaf.device)
        batch_indices = packing.pack(batch_indices[:, None].expand(packing.shape))  # [N]

        def compute_text_norms(vectors: Tensor) -> Tensor:  # [N, D] -> [B]
            squares = vectors.float().square().sum(1)
            return squares.new_zeros(len(indices)).index_add_(0, batch_indices, squares).sqrt()

        embedding_norms = compute_text_norms(leaf.detach()) / packing.lengths.sqrt()
        scales = embedding_norms / (compute_text_norms(gradient) + 1e-20)
        return gradient * scales[batch_indices, None].to(gradient.dtype)

    def _validate_model(self, model: SequenceClassifier) -> ValidationResult:
        probabilities, _ = LabelPredictor(model, torch.float32).predict(self._valid_texts)
        predictions = [self._assets.labels[label_id] for label_id in probabilities.argmax(1)]
        confusion = ConfusionMatrix.from_predictions(self._valid.labels, predictions)
        metrics = confusion.compute_overall_metrics()
        sample_index = len(predictions) // 2
        sample = {
            "text": self._valid.texts[sample_index],
            "label": self._valid.labels[sample_index],
            "prediction": predictions[sample_index],
        }
        return ValidationResult({name: metrics[name] for name in ("accuracy", "f1")}, sample)
