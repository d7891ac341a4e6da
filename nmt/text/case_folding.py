"""A classifier's input: whitespace-separated words in NFC, optionally in lowercase."""

import unicodedata
from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate, chain

import regex

from nmt.text.tokenizer import Tokenizer

_ZERO_WIDTH_SPACE = regex.compile("[\u200b\ufeff]")  # str.split does not split at these.
_GRAPHEME_CLUSTER = regex.compile(r"\X")


def split_folded_words(text: str, lowercase: bool) -> list[str]:
    """Return the words of `text` in NFC, converted to lowercase if `lowercase` is true."""
    text = _ZERO_WIDTH_SPACE.sub("", text)
    return unicodedata.normalize("NFC", text.lower() if lowercase else text).split()


def is_blank(text: str) -> bool:
    """Return whether `text` has only white space and zero-width spaces."""
    return not _ZERO_WIDTH_SPACE.sub("", text).strip()


def encode_folded(texts: Sequence[str], tokenizer: Tokenizer, lowercase: bool) -> list[list[int]]:
    """Return the token ids of the folded words of each of `texts`.

    No piece contains a space, so each distinct word is encoded only once.
    """
    ids_by_word: dict[str, list[int]] = {}
    id_lists = []
    for text in texts:
        words = split_folded_words(text, lowercase)
        for word in set(words).difference(ids_by_word):
            ids_by_word[word] = tokenizer.encode_line(word)
        id_lists.append(list(chain.from_iterable(map(ids_by_word.__getitem__, words))))
    return id_lists


def restore_original_words(words: Sequence[str], text: str, lowercase: bool) -> list[str]:
    """Return the substring of `text` for each of its folded `words`, with its leading spaces.

    A word that only completes the previous word's last grapheme cluster gets an empty string.
    """
    clusters = _GRAPHEME_CLUSTER.findall(text)
    folded_lengths = {c: len("".join(split_folded_words(c, lowercase))) for c in set(clusters)}
    folded_offsets = [0, *accumulate(map(folded_lengths.__getitem__, clusters))]
    word_ends = accumulate(len("".join(word.split())) for word in words[:-1])
    boundaries = [bisect_left(folded_offsets, end) for end in word_ends]
    ranges = zip([0, *boundaries], [*boundaries, None], strict=True)
    return ["".join(clusters[start:end]) for start, end in ranges]
