"""Data augmentation that trains a model to copy placeholder tokens and numbers to the target."""

import random
from collections.abc import Iterator
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np

from nmt.data.batches import IndexArray
from nmt.data.dataset import TokenizedDataset
from nmt.data.parallel.ibm_model1 import UNALIGNED, align_pieces
from nmt.text.scripts import is_spaced_letter
from nmt.text.special_tokens import PLACEHOLDER_IDS
from nmt.text.tokenizer import Tokenizer
from nmt.text.vocabulary import SPACE_MARK

_MAX_SENTENCE_LENGTH = 50  # in tokens; longer sentences are not aligned
# The alignment budget, in cells: a sentence pair costs S * T.
_CELLS_PER_PAIR, _MIN_CELLS, _MAX_CELLS = 20, 2_000_000, 6_000_000
_SCAN_CHUNK_SIZE = 1_000_000
_FUNCTION_WORD_COUNT = 12  # The most frequent pieces, which are not treated as content words.
_EDIT_TYPE_WEIGHTS = {"word": 40, "tags": 35, "gap": 5, "number": 20}
# Seven tag pairs and one edge placeholder fit in PLACEHOLDER_IDS.
_EDIT_COUNT_WEIGHTS = {1: 45, 2: 25, 3: 15, 5: 7, 7: 8}
_EDGE_PROBABILITY, _ID_OFFSET_PROBABILITY = 0.12, 0.25


class PhrasePair(NamedTuple):
    """Source and target token spans that are aligned only to each other."""

    source: range
    target: range


TokenizedPair = tuple[list[int], list[int]]
Edit = tuple[str, PhrasePair]  # the edit type, and the phrase that it applies to


class _SideEditor:
    """Word segmentation and phrase editing on the token ids of one language."""

    def __init__(self, tokenizer: Tokenizer, sentences: TokenizedDataset) -> None:
        self._tokenizer = tokenizer
        self._space_id = tokenizer.encode_line("\0")[0]
        pieces = tokenizer.pieces
        self._has_space_prefix = [piece.startswith(SPACE_MARK) for piece in pieces]
        self._is_continuation = [
            is_spaced_letter(piece[0]) or piece[:3] == "<0x" for piece in pieces
        ]
        self._is_text = [any(map(str.isalnum, piece)) for piece in pieces]
        counts = np.bincount(sentences.ids, minlength=len(pieces))
        self._function_word_ids = set(
            np.argsort(-counts, kind="stable")[:_FUNCTION_WORD_COUNT].tolist()
        )

    def split_words(self, ids: list[int]) -> list[range]:
        """Return the word spans of `ids`. Punctuation and unspaced-script pieces are words."""
        starts = [
            position
            for position, token_id in enumerate(ids)
            if position == 0
            or not (self._is_continuation[token_id] or ids[position - 1] == self._space_id)
        ]
        return [range(*ends) for ends in zip(starts, [*starts[1:], len(ids)], strict=True)]

    def is_text(self, ids: list[int]) -> bool:
        """Return whether `ids` contain a letter or a digit."""
        return any(self._is_text[token_id] for token_id in ids)

    def is_content(self, ids: list[int]) -> bool:
        """Return whether the word `ids` is text and not a function word."""
        return self.is_text(ids) and (len(ids) > 1 or ids[0] not in self._function_word_ids)

    def apply_edit(self, edit_type: str, ids: list[int], insertion: list[int] | str) -> list[int]:
        """Return the phrase `ids` after an edit of `edit_type` with `insertion`.

        "tags" encloses the phrase in placeholders, and "gap" prepends one. Other types replace the
        phrase with a placeholder or with digits.
        """
        if isinstance(insertion, str):
            insertion = self._tokenizer.encode_line(insertion)[1:]
        if edit_type in ("tags", "gap"):
            return [insertion[0], *ids, *insertion[1:]]
        needs_space = edit_type == "edge" or self._has_space_prefix[ids[0]]
        return [self._space_id] * needs_space + insertion


def generate_augmented_pairs(
    source: TokenizedDataset,
    target: TokenizedDataset,
    candidates: IndexArray,
    tokenizers: tuple[Tokenizer, Tokenizer],
    pair_count: int,
    seed: int,
) -> Iterator[TokenizedPair]:
    """Yield `pair_count` pairs with placeholders or numbers inserted at aligned phrases.

    They are derived from the sentences of `source` and `target` at the indices `candidates`,
    sampled with `seed`. `tokenizers` are the source's and the target's. Nothing is yielded if no
    candidate can be aligned.
    """
    rows = _sample_alignment_rows(source, target, candidates, seed) if pair_count else []
    if not rows:
        return
    source, target = (
        TokenizedDataset.from_lists([side[row].tolist() for row in rows])
        for side in (source, target)
    )
    alignment = align_pieces(source, target)
    editors = _SideEditor(tokenizers[0], source), _SideEditor(tokenizers[1], target)
    rng = random.Random(seed)
    phrases: list[list[PhrasePair]] = []  # cached by row, since a large corpus cycles many times
    for row in islice(cycle(range(len(rows))), pair_count):
        pair = source[row].tolist(), target[row].tolist()
        if row == len(phrases):
            phrases.append(list(_extract_phrase_pairs(pair, alignment[row].tolist(), editors)))
        yield _augment_pair(pair, phrases[row].copy(), editors, rng)


def _sample_alignment_rows(
    source: TokenizedDataset, target: TokenizedDataset, candidates: IndexArray, seed: int
) -> list[int]:
    """Return a random sample of the short `candidates` that contain no placeholder tokens."""
    is_eligible = np.ones(len(source), bool)
    for side in (source, target):
        is_eligible &= (side.lengths > 0) & (side.lengths <= _MAX_SENTENCE_LENGTH)
    for start in range(0, len(source.ids), _SCAN_CHUNK_SIZE):
        ids = source.ids[start : start + _SCAN_CHUNK_SIZE]
        placeholder_positions = start + np.flatnonzero(
            (ids >= PLACEHOLDER_IDS.start) & (ids < PLACEHOLDER_IDS.stop)
        )
        is_eligible[np.searchsorted(source.offsets, placeholder_positions, "right") - 1] = False
    rows = np.random.default_rng(seed).permutation(candidates[is_eligible[candidates]])
    budget = min(max(_CELLS_PER_PAIR * len(candidates), _MIN_CELLS), _MAX_CELLS)
    selected: list[int] = rows[
        np.cumsum(source.lengths[rows] * target.lengths[rows]) <= budget
    ].tolist()
    return selected


def _extract_phrase_pairs(
    pair: TokenizedPair, alignment: list[int], editors: tuple[_SideEditor, _SideEditor]
) -> Iterator[PhrasePair]:
    """Yield the consistent phrase pairs of up to three source words that end in a content word."""
    source, target = pair
    words = editors[0].split_words(source)
    word_by_position = [word for word in editors[1].split_words(target) for _ in word]
    for last, word in enumerate(words):
        if not editors[0].is_content(source[word.start : word.stop]):
            continue
        for first in reversed(words[max(last - 2, 0) : last + 1]):
            is_aligned = any(alignment[position] != UNALIGNED for position in first)
            if not is_aligned or not editors[0].is_text(source[first.start : first.stop]):
                break
            source_span = range(first.start, word.stop)
            target_positions = [
                alignment[position] for position in source_span if alignment[position] != UNALIGNED
            ]
            target_span = range(
                word_by_position[min(target_positions)].start,
                word_by_position[max(target_positions)].stop,
            )
            is_consistent = sum(link in target_span for link in alignment) == len(target_positions)
            if is_consistent and len(target_span) <= 2 * len(source_span) + 2:
                yield PhrasePair(source_span, target_span)


def _sample_edits(phrases: list[PhrasePair], source_length: int, rng: random.Random) -> list[Edit]:
    """Return disjoint edits in source order, which replace at most half of the source tokens."""
    (edit_count,) = rng.choices(list(_EDIT_COUNT_WEIGHTS), list(_EDIT_COUNT_WEIGHTS.values()))
    rng.shuffle(phrases)
    if edit_count > 3:
        phrases.sort(key=lambda phrase: len(phrase.source))
    edits: list[Edit] = []
    replaced_count = 0
    for phrase in phrases:
        if len(edits) < edit_count and all(_are_disjoint(phrase, other) for _, other in edits):
            (edit_type,) = rng.choices(list(_EDIT_TYPE_WEIGHTS), list(_EDIT_TYPE_WEIGHTS.values()))
            replaced_count += len(phrase.source) * (edit_type in ("word", "number"))
            edits.append((edit_type if 2 * replaced_count <= source_length else "tags", phrase))
    return sorted(edits, key=lambda edit: edit[1].source.start)


def _are_disjoint(first: PhrasePair, second: PhrasePair) -> bool:
    return all(a.stop <= b.start or b.stop <= a.start for a, b in zip(first, second, strict=True))


def _augment_pair(
    pair: TokenizedPair,
    phrases: list[PhrasePair],
    editors: tuple[_SideEditor, _SideEditor],
    rng: random.Random,
) -> TokenizedPair:
    edits = _sample_edits(phrases, len(pair[0]), rng)
    if not edits or rng.random() < _EDGE_PROBABILITY:
        edits = _add_edge_edit(edits, pair, editors, rng)
    placeholder_counts = [{"tags": 2, "number": 0}.get(edit_type, 1) for edit_type, _ in edits]
    # Few sentences have many placeholders, so a random offset trains the higher placeholder ids.
    id_offset = 0
    if rng.random() < _ID_OFFSET_PROBABILITY:
        id_offset = rng.randint(0, len(PLACEHOLDER_IDS) - sum(placeholder_counts))
    unused_ids = iter(PLACEHOLDER_IDS[id_offset:])
    insertions = [
        [next(unused_ids) for _ in range(count)] or _sample_number(rng)
        for count in placeholder_counts
    ]
    for side_index, (ids, editor) in enumerate(zip(pair, editors, strict=True)):
        # Edits are applied from right to left, so that the remaining spans stay valid.
        side_edits = [
            (edit_type, phrase[side_index], insertion)
            for (edit_type, phrase), insertion in zip(edits, insertions, strict=True)
        ]
        side_edits.sort(key=lambda edit: (-edit[1].start, -edit[1].stop))
        for edit_type, span, insertion in side_edits:
            ids[span.start : span.stop] = editor.apply_edit(
                edit_type, ids[span.start : span.stop], insertion
            )
    return pair


def _add_edge_edit(
    edits: list[Edit],
    pair: TokenizedPair,
    editors: tuple[_SideEditor, _SideEditor],
    rng: random.Random,
) -> list[Edit]:
    """Add a placeholder at the start or before the final punctuation, as for an emoji or URL."""
    if rng.random() < 0.4:
        return [("edge", PhrasePair(range(0), range(0))), *edits]
    ends = (
        len(ids) - (not editor.is_text(ids[-1:])) for ids, editor in zip(pair, editors, strict=True)
    )
    edge = PhrasePair(*(range(end, end) for end in ends))
    return [*(edit for edit in edits if _are_disjoint(edit[1], edge)), ("edge", edge)]


def _sample_number(rng: random.Random) -> str:
    return str(rng.randrange(10 ** rng.choice([2, 2, 3, 3, 4, 4, 4, 5, 6])))
