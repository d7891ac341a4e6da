"""Iteration over a long sequence in chunks of bounded size."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")


def iter_chunks(items: Iterable[Item], chunk_size: int = 20_000) -> Iterator[list[Item]]:
    """Yield consecutive lists of at most `chunk_size` of `items`."""
    iterator = iter(items)
    while chunk := list(islice(iterator, chunk_size)):
        yield chunk
