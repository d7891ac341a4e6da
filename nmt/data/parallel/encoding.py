"""Tokenization of the training corpus, with placeholder tokens for protected spans."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from nmt.data.dataset import TokenizedDataset
from nmt.data.pairs import SentencePairs
from nmt.data.parallel.placeholder_augmentation import generate_augmented_pairs
from nmt.data.parallel.sampling import WeightedCorpusSampler
from nmt.text.chunking import iter_chunks
from nmt.text.placeholders.masking import (
    Placeholder,
    encode_masked,
    group_spans,
    make_placeholder,
    mask_text,
)
from nmt.text.placeholders.spans import Role, find_spans
from nmt.text.special_tokens import PAD, PLACEHOLDER_IDS
from nmt.text.tokenizer import Tokenizer

_SIDES = "sources", "targets"
_AUGMENTATION_FRACTION = 0.04


def write_tokenized_corpus(
    pairs: SentencePairs,
    tokenizers: tuple[Tokenizer, Tokenizer],
    sampler: WeightedCorpusSampler,
    seed: int,
    directory: Path,
    on_progress: Callable[[int], None],
) -> None:
    """Write the token ids of `pairs` to `directory` in order, followed by augmented pairs.

    `tokenizers` are the source's and the target's. The augmented pairs are derived, using `seed`,
    from the untagged pairs of one epoch of `sampler`. `on_progress` receives the completed pair
    count.
    """
    completed_count = 0
    for sources, targets in zip(*map(iter_chunks, pairs.sides), strict=True):
        on_progress(completed_count)
        _append_sides(tokenize_pairs(sources, targets, *tokenizers), directory)
        completed_count += len(sources)
    indices = sampler.sample_epoch(seed, 0)
    indices = indices[sampler.get_tag_ids(indices) == PAD]
    augmented_count = round(_AUGMENTATION_FRACTION * len(indices))
    augmented_pairs = generate_augmented_pairs(
        *load_tokenized_corpus(directory), indices, tokenizers, augmented_count, seed
    )
    for chunk in iter_chunks(augmented_pairs):
        _append_sides(map(TokenizedDataset.from_lists, zip(*chunk, strict=True)), directory)


def load_tokenized_corpus(directory: Path) -> tuple[TokenizedDataset, TokenizedDataset]:
    """Return the sources and targets that `write_tokenized_corpus` wrote to `directory`."""
    sources, targets = (TokenizedDataset.load_memmap(directory / side) for side in _SIDES)
    return sources, targets


def _append_sides(sides: Iterable[TokenizedDataset], directory: Path) -> None:
    for dataset, side in zip(sides, _SIDES, strict=True):
        dataset.append_to(directory / side)


def tokenize_pairs(
    sources: Sequence[str],
    targets: Sequence[str],
    source_tokenizer: Tokenizer,
    target_tokenizer: Tokenizer,
) -> tuple[TokenizedDataset, TokenizedDataset]:
    """Return `sources` and `targets` as token ids of `source_tokenizer` and `target_tokenizer`.

    A protected span that occurs on both sides of a pair becomes a placeholder token.
    """
    source_ids, target_ids = source_tokenizer.encode(sources), target_tokenizer.encode(targets)
    for index, (source, target) in enumerate(zip(sources, targets, strict=True)):
        if placeholders := _find_shared_placeholders(source, target):
            source_placeholders, target_placeholders = placeholders
            source_ids[index] = _encode_with_placeholders(
                source_tokenizer, source, source_placeholders, source_placeholders
            )
            target_ids[index] = _encode_with_placeholders(
                target_tokenizer, target, target_placeholders, source_placeholders
            )
    return TokenizedDataset.from_lists(source_ids), TokenizedDataset.from_lists(target_ids)


def _find_shared_placeholders(
    source: str, target: str
) -> tuple[list[Placeholder], list[Placeholder]] | None:
    """Return each side's placeholders for the spans that occur equally often on both sides."""
    all_source_spans = find_spans(source)
    if not all_source_spans or "\0" in source + target:
        return None
    source_spans, target_spans = (
        [span for span in spans if span.role is not Role.BREAK]
        for spans in (all_source_spans, find_spans(target))
    )
    source_counts = Counter(span.text for span in source_spans)
    target_counts = Counter(span.text for span in target_spans)
    shared_texts = {text for text, count in source_counts.items() if count == target_counts[text]}
    source_spans = [span for span in source_spans if span.text in shared_texts]
    target_spans = [span for span in target_spans if span.text in shared_texts]
    placeholders = group_spans(source, source_spans), group_spans(target, target_spans)
    source_keys, target_keys = (sorted(map(_get_placeholder_key, side)) for side in placeholders)
    if source_keys != target_keys:
        # Spans that are adjacent on only one side cannot share a placeholder.
        placeholders = (
            [make_placeholder(source, [span]) for span in source_spans],
            [make_placeholder(target, [span]) for span in target_spans],
        )
    return placeholders if 0 < len(placeholders[0]) <= len(PLACEHOLDER_IDS) else None


def _encode_with_placeholders(
    tokenizer: Tokenizer,
    line: str,
    placeholders: list[Placeholder],
    source_placeholders: list[Placeholder],
) -> list[int]:
    """Encode `line`. A placeholder gets the id of the first unused equal source placeholder."""
    unused_ids: dict[str, list[int]] = {}
    for token_id, placeholder in zip(PLACEHOLDER_IDS, source_placeholders, strict=False):
        unused_ids.setdefault(_get_placeholder_key(placeholder), []).append(token_id)
    ids = [unused_ids[_get_placeholder_key(placeholder)].pop(0) for placeholder in placeholders]
    return encode_masked(tokenizer, mask_text(line, 0, len(line), placeholders), ids)


def _get_placeholder_key(placeholder: Placeholder) -> str:
    return placeholder.text.replace(" ", "")
