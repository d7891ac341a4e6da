"""Log-probabilities, attention maps and word alignments of sentence pairs given as text."""

import unicodedata
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from nmt.data.dataset import TokenizedDataset
from nmt.data.parallel.encoding import tokenize_pairs
from nmt.errors import UsageError
from nmt.inference.alignment import Alignment, compute_alignment
from nmt.inference.attention import AttentionMap, build_block_diagonal, split_into_subwords
from nmt.inference.input_validation import iter_validated_chunks
from nmt.tasks.translation.assets import TranslationAssets
from nmt.tasks.translation.results import LineResult
from nmt.tasks.translation.sequence_scorer import SequenceScorer
from nmt.text.preprocessor import refuse_overlong

TranslateFunction = Callable[[Sequence[str]], list[LineResult]]


class PairAnalyzer:
    def __init__(self, scorer: SequenceScorer, assets: TranslationAssets) -> None:
        self._scorer = scorer
        self._source_tokenizer = assets.source_tokenizer
        self._target_tokenizer = assets.target_tokenizer

    def compute_log_probs(
        self, sources: Sequence[str], targets: Sequence[str]
    ) -> Iterator[tuple[float, int]]:
        """Yield the log-probability and token count of each of `targets`, given `sources`."""
        for _, _, source_ids, target_ids in self._iter_tokenized_chunks(sources, targets):
            log_probs = self._scorer.compute_log_probs(source_ids, target_ids)
            yield from zip(log_probs, (target_ids.lengths + 1).tolist(), strict=True)

    def compute_attention(
        self, sources: Sequence[str], targets: Sequence[str]
    ) -> Iterator[AttentionMap]:
        """Yield the subword-level attention of each pair of `sources` and `targets`."""
        return (attention for attention, _, _ in self._iter_attention_with_ids(sources, targets))

    def compute_alignments(
        self, sources: Sequence[str], targets: Sequence[str]
    ) -> Iterator[Alignment]:
        """Yield the word alignment of each pair of `sources` and `targets`."""
        for attention, source_ids, target_ids in self._iter_attention_with_ids(sources, targets):
            similarity = self._scorer.compute_embedding_similarity(source_ids, target_ids)
            yield compute_alignment(attention, similarity)

    def compute_translation_attention(
        self, sources: Sequence[str], translate: TranslateFunction
    ) -> Iterator[AttentionMap]:
        """Yield the subword-level attention of each of `sources` and its result of `translate`."""
        for chunk in iter_validated_chunks(sources):
            results = translate(chunk)
            segments = [[s for s in result.segments if s.outputs] for result in results]
            inputs = [[segment.input.token_ids for segment in line] for line in segments]
            outputs = [[segment.outputs[0].token_ids for segment in line] for line in segments]
            datasets = (
                TokenizedDataset.from_lists([ids for line in side for ids in line])
                for side in (inputs, outputs)
            )
            blocks = iter(self._scorer.compute_attention(*datasets))
            texts = [result.candidates[0].text for result in results]
            for line, text, input_ids, output_ids in zip(
                chunk, texts, inputs, outputs, strict=True
            ):
                if line.strip() and not input_ids:  # The line was copied, bypassing the model.
                    yield AttentionMap([line], [text], np.zeros((1, 1), np.float32))
                    continue
                yield AttentionMap(
                    split_into_subwords(line, self._source_tokenizer, input_ids),
                    split_into_subwords(text, self._target_tokenizer, output_ids),
                    build_block_diagonal([next(blocks) for _ in input_ids]),
                )

    def _iter_attention_with_ids(
        self, sources: Sequence[str], targets: Sequence[str]
    ) -> Iterator[tuple[AttentionMap, NDArray[np.int32], NDArray[np.int32]]]:
        chunks = self._iter_tokenized_chunks(sources, targets)
        for source_texts, target_texts, source_ids, target_ids in chunks:
            for index, weights in enumerate(self._scorer.compute_attention(source_ids, target_ids)):
                source, target = source_ids[index], target_ids[index]
                attention = AttentionMap(
                    split_into_subwords(
                        source_texts[index], self._source_tokenizer, [source.tolist()]
                    ),
                    split_into_subwords(
                        target_texts[index], self._target_tokenizer, [target.tolist()]
                    ),
                    weights,
                )
                yield attention, source, target

    def _iter_tokenized_chunks(
        self, sources: Sequence[str], targets: Sequence[str]
    ) -> Iterator[tuple[list[str], list[str], TokenizedDataset, TokenizedDataset]]:
        if len(sources) != len(targets) and not isinstance(sources, str):
            raise UsageError(f"There are {len(sources):,} sources but {len(targets):,} targets.")
        tokenizers = self._source_tokenizer, self._target_tokenizer
        source_chunks, target_chunks = map(iter_validated_chunks, (sources, targets))
        for chunks in zip(source_chunks, target_chunks, strict=True):
            source_texts, target_texts = (list(map(_normalize_line, chunk)) for chunk in chunks)
            datasets = tokenize_pairs(source_texts, target_texts, *tokenizers)
            for lines, dataset in zip(chunks, datasets, strict=True):
                refuse_overlong(zip(lines, dataset.lengths.tolist(), strict=True))
            yield source_texts, target_texts, *datasets


def _normalize_line(line: str) -> str:
    """Apply the normalization of the training data to `line`."""
    return unicodedata.normalize("NFC", " ".join(line.split()))
