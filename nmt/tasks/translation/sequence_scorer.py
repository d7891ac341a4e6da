"""Teacher forcing on given sentence pairs: their log-probabilities and attention weights."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from nmt.data.batches import IndexArray, build_sorted_batches
from nmt.data.dataset import TokenizedDataset
from nmt.hardware import run_in_threads
from nmt.kernels.softmax import Logits
from nmt.models.seq2seq import Seq2Seq, TeacherForcingOutput
from nmt.search.beam_search import FloatArray
from nmt.search.generator import build_ensemble_output_layer

Result = TypeVar("Result")
_MAX_BATCH_SIZE, _MAX_BATCH_TOKENS = 512, 8192
_LOGITS_CHUNK_SIZE = 128  # In tokens. The logits of a chunk fit in the CPU cache.


class SequenceScorer:
    def __init__(self, models: Sequence[Seq2Seq], dtype: torch.dtype) -> None:
        """`prepare_model` must have been called on each of `models` with `dtype`."""
        self._models, self._dtype = models, dtype

    def compute_log_probs(
        self, sources: TokenizedDataset, targets: TokenizedDataset
    ) -> list[float]:
        """Return the log-probability of each of `targets`, EOS included, given `sources`."""

        def sum_log_probs(outputs: list[TeacherForcingOutput], indices: IndexArray) -> list[float]:
            tensors = [output.features for output in outputs] + [outputs[0].tokens[:, None]]
            chunks = zip(*(tensor.split(_LOGITS_CHUNK_SIZE) for tensor in tensors), strict=True)
            log_probs = [
                self._output_layer(features).compute_log_probs(len(tokens)).gather(1, tokens)
                for *features, tokens in chunks
            ]
            by_example = outputs[0].unpack_by_example(torch.cat(log_probs))
            return by_example.cpu().double().sum((1, 2)).tolist()

        return self._map_batches(sources, targets, sum_log_probs)

    def compute_attention(
        self, sources: TokenizedDataset, targets: TokenizedDataset
    ) -> list[FloatArray]:
        """Return the weights `[T, S]` of each pair of `sources` and `targets`, without either EOS.

        The weights of an ensemble are the mean over its models.
        """

        def average_attention(
            outputs: list[TeacherForcingOutput], indices: IndexArray
        ) -> list[FloatArray]:
            by_model = torch.stack([output.get_attention_weights() for output in outputs])
            weights = by_model.mean(0).cpu().numpy()
            examples = zip(weights, targets.lengths[indices], sources.lengths[indices], strict=True)
            return [matrix[:height, :width] for matrix, height, width in examples]

        return self._map_batches(sources, targets, average_attention)

    def compute_embedding_similarity(
        self, source_ids: NDArray[np.int32], target_ids: NDArray[np.int32]
    ) -> FloatArray:
        """Return the cosine similarities `[T, S]` of `target_ids` and `source_ids`.

        They are averaged over the models with a shared embedding, in which training moves a piece
        close to its translations. Without such a model they are zero.
        """
        mean = np.zeros((len(target_ids), len(source_ids)), np.float32)
        for vectors in self._shared_embeddings:
            mean += vectors[target_ids] @ vectors[source_ids].T / len(self._shared_embeddings)
        return mean

    @cached_property
    def _shared_embeddings(self) -> list[FloatArray]:
        return [
            functional.normalize(model.decoder.embedding.weight.float()).numpy(force=True)
            for model in self._models
            if model.encoder.embedding is model.decoder.embedding
        ]

    @cached_property
    def _output_layer(self) -> Callable[[Sequence[Tensor]], Logits]:
        """The output layer without a shortlist, since a given target may contain any token."""
        all_token_ids = np.arange(len(self._models[0].output_bias))
        return build_ensemble_output_layer(self._models, all_token_ids, self._dtype)

    def _map_batches(
        self,
        sources: TokenizedDataset,
        targets: TokenizedDataset,
        compute_results: Callable[[list[TeacherForcingOutput], IndexArray], list[Result]],
    ) -> list[Result]:
        results: dict[int, Result] = {}

        @torch.inference_mode()
        def run_batch(indices: IndexArray) -> None:
            source, target = sources.get_padded_batch(indices), targets.get_padded_batch(indices)
            outputs = [model(source, target) for model in self._models]
            results.update(zip(indices.tolist(), compute_results(outputs, indices), strict=True))

        lengths = np.maximum(sources.lengths, targets.lengths) + 1
        batches = build_sorted_batches(lengths, _MAX_BATCH_SIZE, _MAX_BATCH_TOKENS)
        run_in_threads(run_batch, batches, self._models[0].output_bias.device)
        return [results[index] for index in range(len(sources))]
