"""Buckets sentences by length, for reporting scores as a function of sentence length."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from nmt.text.scripts import is_unspaced

_BUCKET_WIDTHS = 2, 5, 10, 20, 50, 100, 200, 500
_MAX_BUCKET_COUNT = 7
_OUTLIER_FRACTION = 0.02  # this fraction of the longest sentences is merged into the last bucket


class LengthBucket(NamedTuple):
    min_length: int
    max_length: int  # inclusive
    indices: list[int]  # of the sentences in this bucket


def count_words(sentence: str) -> int:
    """Return the word count of `sentence`. In a script without spaces, a character is a word."""
    spaced = "".join(f" {c} " if is_unspaced(c) else c for c in sentence)
    return len(spaced.split())


def bucket_by_length(sentences: Sequence[str]) -> list[LengthBucket]:
    """Return the non-empty word-count buckets of `sentences`, in ascending order of length."""
    lengths = [max(1, count_words(sentence)) for sentence in sentences]
    cutoff = sorted(lengths)[int((1 - _OUTLIER_FRACTION) * len(lengths))]
    width = next(
        (width for width in _BUCKET_WIDTHS if width * _MAX_BUCKET_COUNT >= cutoff),
        _BUCKET_WIDTHS[-1],
    )

    def get_bucket_index(sentence_index: int) -> int:
        return (min(lengths[sentence_index], cutoff) - 1) // width

    buckets = []
    sorted_indices = sorted(range(len(lengths)), key=get_bucket_index)
    for bucket_index, members in groupby(sorted_indices, get_bucket_index):
        indices = list(members)
        max_length = max((bucket_index + 1) * width, *(lengths[index] for index in indices))
        buckets.append(LengthBucket(bucket_index * width + 1, max_length, indices))
    return buckets
