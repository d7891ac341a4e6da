"""Initializes embeddings from pretrained word vectors."""

from collections.abc import Sequence
from pathlib import Path

import torch

from nmt.data.readers.word_vectors import WordVector, read_word_vectors
from nmt.errors import NmtError
from nmt.models.layers import Embedding
from nmt.text.scripts import is_unspaced
from nmt.text.tokenizer import Tokenizer
from nmt.text.vocabulary import SPACE_MARK


def initialize_from_word_vectors(
    embeddings: Sequence[tuple[Embedding, Tokenizer]], *paths: Path
) -> str:
    """Set the rows of `embeddings` whose pieces are words in the vector files at `paths`.

    Returns a message for the user. Raises `NmtError` if no row is set.
    """
    pieces = [piece for _, tokenizer in embeddings for piece in tokenizer.pieces]
    words = {word for piece in pieces for word in _get_candidate_words(piece)}
    tables = [read_word_vectors(path, words) for path in paths]
    row_count = sum(_initialize_embedding(*pair, tables) for pair in embeddings)
    if not row_count:
        names = ", ".join(map(str, paths))
        raise NmtError(
            f"{names}: none of the words occurs in the corpus. Check the language of "
            "model.word_vectors."
        )
    return f"Word vectors: {row_count:,} of {len(pieces):,} pieces initialized."


def _initialize_embedding(
    embedding: Embedding, tokenizer: Tokenizer, tables: list[dict[str, WordVector]]
) -> int:
    """Return the number of rows of `embedding` that were set from `tables`.

    Vector files are sorted by frequency, so a word that occurs in several tables is taken from
    the one where its rank is lowest: that of its own language.
    """
    matches: list[dict[int, WordVector]] = [{} for _ in tables]  # By table, then by token id.
    for token_id, piece in enumerate(tokenizer.pieces):
        for word in _get_candidate_words(piece):
            if ranks := [(table[word].rank, i) for i, table in enumerate(tables) if word in table]:
                _, table_index = min(ranks)
                matches[table_index][token_id] = tables[table_index][word]
                break
    usable = [by_id for by_id in matches if len(by_id) > 1]  # One vector cannot be centered.
    for by_id in usable:
        vectors = torch.tensor([vector.values for vector in by_id.values()])
        _assign_vectors(embedding.weight.data, list(by_id), vectors)
    return sum(map(len, usable))


def _get_candidate_words(piece: str) -> tuple[str, ...]:
    """Return the words that `piece` may represent, in order of preference."""
    word = piece.removeprefix(SPACE_MARK)
    is_word = word != piece or (bool(word) and is_unspaced(word[0]))
    return (word, word.lower()) if is_word and word else ()


def _assign_vectors(weight: torch.Tensor, token_ids: list[int], vectors: torch.Tensor) -> None:
    """Wider `vectors` are reduced by PCA; narrower ones leave the other columns random."""
    vectors = vectors - vectors.mean(0)
    if vectors.shape[1] > weight.shape[1]:
        vectors = vectors @ torch.linalg.eigh(vectors.T @ vectors)[1][:, -weight.shape[1] :]
    vector_size = vectors.shape[1]
    unit_vectors = torch.nn.functional.normalize(vectors).to(weight.device)
    weight[token_ids, :vector_size] = unit_vectors * weight.std() * vector_size**0.5
