"""Hard constraints on each hypothesis's next token, which hold for any model scores."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nmt.search.beam_search import FloatArray, IntArray
from nmt.search.token_classes import (
    EOS_CLASS,
    LEAD_BYTE_CLASS,
    TEXT_CLASS,
    UTF8_ALLOWED_CLASSES,
    UTF8_NEXT_STATES,
    WHITESPACE_CLASS,
)
from nmt.text.special_tokens import EOS, PLACEHOLDER_IDS

_FORCED_PLACEHOLDER_PENALTY = np.float32(3)
_MAX_NGRAM_SIZE = 32
# For each n: how many consecutive tokens may equal the token n positions earlier. Thus no n-gram
# occurs three times consecutively, and no single token five times.
_MAX_REPEAT_COUNTS = np.maximum(2 * np.arange(1, _MAX_NGRAM_SIZE + 1) - 1, 3).astype(np.int16)


class SequenceConstraints(NamedTuple):
    """The constraints on one sentence's output."""

    max_length: int  # beyond it, only tokens that the other constraints require are allowed
    predecessor_masks: Sequence[int] = ()  # per placeholder: a bit mask of those that precede it


class DecodingConstraints:
    """Enforces valid UTF-8, non-blank text, each placeholder once and in order, no loop, and EOS.

    `token_classes` and `utf8_entry_states` are the results of `classify_tokens`.
    """

    def __init__(
        self,
        token_classes: IntArray,
        utf8_entry_states: IntArray,
        sequence_constraints: Sequence[SequenceConstraints],
        repetition_blocker: "RepetitionBlocker | None",
    ) -> None:
        self.token_classes, self._utf8_entry_states = token_classes, utf8_entry_states  # [V]
        self._repetition_blocker = repetition_blocker
        batch_size = len(sequence_constraints)
        self._max_lengths = np.array([item.max_length for item in sequence_constraints])  # [R]
        self._forced_placeholders: IntArray | None = None  # [R]: the one that replaced EOS, or -1
        counts = np.array([len(item.predecessor_masks) for item in sequence_constraints])
        self._predecessor_masks = np.zeros((batch_size, counts.max()), np.int64)
        for index in np.flatnonzero(counts).tolist():
            masks = sequence_constraints[index].predecessor_masks
            self._predecessor_masks[index, : counts[index]] = masks
        self._step = 0
        self._batch_indices = np.arange(batch_size)  # [R]
        self._pending_mask = (1 << counts) - 1 | TEXT_CLASS  # [R]: the classes still to be emitted
        self._utf8_states = np.zeros(batch_size, np.int64)  # [R]
        self._update_ready_placeholders()

    def get_allowed_classes(self) -> IntArray:
        """Return a bit mask `[R]` of the token classes that each row may emit."""
        required = np.where(self._pending_mask & TEXT_CLASS, TEXT_CLASS, EOS_CLASS)
        if len(self._placeholder_rows):
            bits = 1 << np.arange(self._is_ready.shape[1])
            required[self._placeholder_rows] |= self._is_ready @ bits
        is_below_limit = self._step < self._max_lengths
        optional = is_below_limit * (TEXT_CLASS | WHITESPACE_CLASS | LEAD_BYTE_CLASS)
        states = self._utf8_states
        return np.where(states == 0, required | optional, UTF8_ALLOWED_CLASSES[states])

    def replace_early_eos(
        self, scores: FloatArray, tokens: IntArray
    ) -> tuple[FloatArray, IntArray]:
        """Return `scores` and `tokens` `[R, K]`, with EOS replaced by any pending placeholder.

        The replacement is penalized. Masking EOS instead would make the model hallucinate text.
        """
        rows, self._forced_placeholders = self._placeholder_rows, None
        if not len(rows) or not (is_eos := tokens[rows] == EOS).any():
            return scores, tokens
        is_early = is_eos & self._is_ready.any(1, keepdims=True)
        placeholders = PLACEHOLDER_IDS.start + self._is_ready.argmax(1, keepdims=True)
        is_forced = is_early.any(1) & (tokens[rows] != placeholders).all(1)
        self._forced_placeholders = np.full(len(tokens), -1)
        self._forced_placeholders[rows[is_forced]] = placeholders[is_forced, 0]
        scores, tokens = scores.copy(), tokens.copy()
        scores[rows] -= is_early * _FORCED_PLACEHOLDER_PENALTY
        tokens[rows] = np.where(is_early, placeholders, tokens[rows])
        return scores, tokens

    def _update_ready_placeholders(self) -> None:
        """Find the rows with pending placeholders, and the placeholders that may come next."""
        rows = self._placeholder_rows = np.flatnonzero(self._pending_mask & EOS_CLASS - 1)
        if not len(rows):
            return
        pending_mask = self._pending_mask[rows, None]
        is_pending = pending_mask >> np.arange(self._predecessor_masks.shape[1]) & 1 == 1
        predecessor_masks = self._predecessor_masks[self._batch_indices[rows]]
        self._is_ready: NDArray[np.bool_] = is_pending & (predecessor_masks & pending_mask == 0)

    def get_banned_tokens(self) -> IntArray:
        """Return, for each row, the token that would continue a repetition loop, or -1."""
        if self._repetition_blocker is None:
            return np.full(len(self._batch_indices), -1)
        return np.where(self._utf8_states == 0, self._repetition_blocker.get_banned_tokens(), -1)

    def advance(self, rows: IntArray, tokens: IntArray) -> None:
        """Keep the row indices `rows`, in that order, and append one of `tokens` to each."""
        self._step += 1
        self._batch_indices, self._max_lengths = self._batch_indices[rows], self._max_lengths[rows]
        if self._forced_placeholders is not None:
            self._max_lengths[tokens == self._forced_placeholders[rows]] = 0
        self._pending_mask = self._pending_mask[rows] & ~self.token_classes[tokens]
        if len(self._placeholder_rows):
            self._update_ready_placeholders()
        next_states = UTF8_NEXT_STATES[self._utf8_states[rows]]
        self._utf8_states = next_states + self._utf8_entry_states[tokens]
        if self._repetition_blocker:
            self._repetition_blocker.advance(rows, tokens)


class RepetitionBlocker:
    """Counts, per row and n-gram size n, the consecutive tokens that equal the token n earlier."""

    def __init__(self, sources: IntArray) -> None:  # [B, S], padded with 0
        # A repetition in the source raises its translation's limit by twice its length.
        source_repeat_lengths = _measure_longest_repeat(sources)[:, None].astype(np.int16)
        self._max_repeat_counts = _MAX_REPEAT_COUNTS + 2 * source_repeat_lengths
        self._repeat_counts = np.zeros_like(self._max_repeat_counts)
        self._recent_tokens = np.full(self._repeat_counts.shape, -1, np.int32)  # the latest first

    def get_banned_tokens(self) -> IntArray:
        """Return, for each row, the token that would exceed a repetition limit, or -1."""
        tokens = np.full(len(self._recent_tokens), -1)
        indices = np.flatnonzero(self._repeat_counts >= self._max_repeat_counts)
        if len(indices):
            tokens[indices // _MAX_NGRAM_SIZE] = self._recent_tokens.take(indices)
        return tokens

    def advance(self, rows: IntArray, tokens: IntArray) -> None:
        """Keep the row indices `rows`, in that order, and append one of `tokens` to each."""
        recent_tokens, column = self._recent_tokens.take(rows, 0), tokens.astype(np.int32)[:, None]
        self._max_repeat_counts = self._max_repeat_counts.take(rows, 0)
        self._repeat_counts = (self._repeat_counts.take(rows, 0) + 1) * (recent_tokens == column)
        self._recent_tokens = np.concatenate([column, recent_tokens[:, :-1]], 1)


def _measure_longest_repeat(sources: IntArray) -> IntArray:
    """Return each source's longest run of tokens that repeats the n-gram directly before it."""
    max_lengths = np.zeros(len(sources), np.int64)
    for n in range(1, min(_MAX_NGRAM_SIZE, sources.shape[1] // 2) + 1):
        is_repeat = (sources[:, n:] == sources[:, :-n]) & (sources[:, n:] != 0)
        rows = np.flatnonzero(np.count_nonzero(is_repeat, 1) >= n)
        counts = is_repeat[rows].cumsum(1)
        run_lengths = (counts - np.maximum.accumulate(counts * ~is_repeat[rows], 1)).max(1)
        max_lengths[rows] = np.maximum(max_lengths[rows], run_lengths * (run_lengths >= n))
    return max_lengths
