"""Finding the previous version of a changed source string."""

from collections.abc import Iterator, Sequence

from rapidfuzz import fuzz, process

# msgmerge's threshold, on the same measure: the normalized insertion and deletion distance.
_MIN_SIMILARITY = 60


def find_similar_indices(text: str, candidates: Sequence[str]) -> Iterator[int]:
    """Yield the indices of the `candidates` that resemble `text`, most similar first."""
    matches = process.extract(text, candidates, scorer=fuzz.ratio, score_cutoff=_MIN_SIMILARITY)
    return (index for _, _, index in matches)
