"""Word vectors in the text format of word2vec, fastText and GloVe."""

import math
import unicodedata
from collections.abc import Container, Iterator
from pathlib import Path
from typing import NamedTuple

from nmt.errors import NmtError
from nmt.io.text_files import stream_input

_FORMAT_HINT = "Each line is a word and its numbers, as in fastText's .vec files."


class WordVector(NamedTuple):
    rank: int  # its line number
    values: list[float]


def read_word_vectors(path: Path, vocabulary: Container[str]) -> dict[str, WordVector]:
    """Return the vectors in `path` of the words in `vocabulary`. Other lines are not parsed."""
    vectors: dict[str, WordVector] = {}
    dimension = 0
    for line_number, line in enumerate(_stream_lines(path), 1):
        word, _, rest = line.replace("\t", " ").partition(" ")
        if not dimension and line.strip():
            is_header = word.isdecimal() and rest.strip().isdecimal()
            dimension = int(rest) if is_header else len(rest.split())
            if dimension < 2 or "\r" in rest.strip():
                raise NmtError(f"{path}, line {line_number}: invalid word vector. {_FORMAT_HINT}")
            if is_header:
                continue
        word = unicodedata.normalize("NFC", word)
        if word in vocabulary and word not in vectors and not _is_phrase(rest, dimension):
            values = _parse_values(rest, dimension, f"{path}, line {line_number}")
            vectors[word] = WordVector(line_number, values)
    return vectors


def _stream_lines(path: Path) -> Iterator[str]:
    if ".bin" in path.suffixes:
        raise NmtError(f"{path} is binary. Use these vectors' text format. {_FORMAT_HINT}")
    # word2vec truncates long words in mid-character. Such a word matches no piece, and is skipped.
    for lines in stream_input(path, option="", errors="surrogateescape"):
        yield from lines


def _is_phrase(rest: str, dimension: int) -> bool:
    """GloVe's files have entries of several words, such as "at home"."""
    return rest[:1].isalpha() and len(rest.split()) > dimension


def _parse_values(text: str, dimension: int, location: str) -> list[float]:
    try:
        values = list(map(float, text.split()))
    except ValueError:
        values = []
    if len(values) != dimension or not all(map(math.isfinite, values)):
        raise NmtError(
            f"{location}: the word is not followed by {dimension} numbers. {_FORMAT_HINT}"
        )
    return values
