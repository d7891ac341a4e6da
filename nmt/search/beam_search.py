"""Batched beam search. A beam size of 1 is greedy search.

Each finished hypothesis reduces its sentence's beam size by one, until all have finished. The rows
are the active hypotheses, sorted by batch index, with no padding rows.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from nmt.text.special_tokens import EOS

IntArray = NDArray[np.int64]
FloatArray = NDArray[np.float32]


class Stepper(Protocol):
    """The interface between search and a model. Initially it has one row per sentence."""

    def get_top_tokens(self, count: int) -> tuple[FloatArray, IntArray]:
        """Return the log-probabilities and ids `[R, count]` of the top next tokens, best first."""

    def advance(self, rows: IntArray, tokens: IntArray) -> None:
        """Keep the row indices `rows`, in that order, and append one of `tokens` to each."""


class Hypothesis(NamedTuple):
    tokens: list[int]  # without EOS
    score: float  # log-probability / length ** length_penalty
    # If traced: for each token, the stepper's row that predicted it, and its log-probability.
    row_indices: IntArray | None = None
    log_probs: FloatArray | None = None
    attention: FloatArray | None = None  # [T, S], set by the caller of `beam_search`


class _Candidates(NamedTuple):
    """The extensions that one time step selected."""

    parent_indices: IntArray
    tokens: IntArray
    batch_indices: IntArray
    scores: FloatArray  # cumulative log-probabilities


def beam_search(
    stepper: Stepper,
    batch_size: int,
    beam_size: int,
    length_penalty: float,
    n_best: int | IntArray,
    token_ids: IntArray,
    should_trace: Callable[[int, int], bool] | None = None,
) -> list[list[Hypothesis]]:
    """Return up to `n_best` hypotheses for each of `batch_size` sentences, best first.

    `stepper` must eventually emit EOS in every row, and `token_ids` maps its output indices to
    vocabulary ids. `n_best` may be per sentence. `should_trace(batch_index, token_count)` selects
    the hypotheses that get `row_indices` and `log_probs`.
    """
    batch_indices, scores = np.arange(batch_size), np.zeros(batch_size, np.float32)  # [R]
    beam_sizes, active_indices = np.full(batch_size, beam_size), batch_indices
    history: list[_Candidates] = []  # here, parent_indices index the previous step's candidates
    stepper_rows: list[IntArray] = []
    while len(batch_indices):
        log_probs, tokens = stepper.get_top_tokens(beam_size)  # [R, K]
        best = _select_candidates(scores[:, None] + log_probs, tokens, batch_indices, beam_sizes)
        rows = best.parent_indices
        history.append(
            best._replace(parent_indices=active_indices[rows], tokens=token_ids[best.tokens])
        )
        stepper_rows.append(rows)
        is_finished = history[-1].tokens == EOS
        beam_sizes -= np.bincount(best.batch_indices[is_finished], minlength=batch_size)
        active_indices = np.flatnonzero(~is_finished)
        batch_indices, scores = best.batch_indices[active_indices], best.scores[active_indices]
        if len(active_indices):
            stepper.advance(rows[active_indices], best.tokens[active_indices])
    return _backtrack_hypotheses(
        history, stepper_rows, np.broadcast_to(n_best, batch_size), length_penalty, should_trace
    )


def _compute_ranks(batch_indices: IntArray) -> IntArray:
    """Return each entry's index among the entries with its value in the sorted `batch_indices`."""
    return np.arange(len(batch_indices)) - np.searchsorted(batch_indices, batch_indices)


def _select_candidates(
    scores: FloatArray, tokens: IntArray, batch_indices: IntArray, beam_sizes: IntArray
) -> _Candidates:
    """Return each sentence b's top `beam_sizes[b]` extensions, by `scores` `[R, K]`."""
    if scores.shape[1] == 1:  # Each sentence has one row with one extension, so nothing is ranked.
        rows = np.flatnonzero(scores[:, 0] > -np.inf)
        return _Candidates(rows, tokens[rows, 0], batch_indices[rows], scores[rows, 0])
    ranks, column_count = _compute_ranks(batch_indices), scores.shape[1]
    first_rows = np.flatnonzero(ranks == 0)  # one per active sentence
    grid = np.full((len(first_rows), ranks.max() + 1, column_count), -np.inf, np.float32)
    grid[np.cumsum(ranks == 0) - 1, ranks] = scores  # [B, K, K]
    order = np.argsort(-grid.reshape(len(first_rows), -1), kind="stable")[:, : beam_sizes.max()]
    is_in_beam = np.arange(order.shape[1]) < beam_sizes[batch_indices[first_rows], None]
    groups, beam_indices = np.nonzero(is_in_beam)
    row_ranks, columns = np.divmod(order[groups, beam_indices], column_count)
    is_valid = grid[groups, row_ranks, columns] > -np.inf
    rows, columns = (first_rows[groups] + row_ranks)[is_valid], columns[is_valid]
    return _Candidates(rows, tokens[rows, columns], batch_indices[rows], scores[rows, columns])


def _backtrack_hypotheses(
    history: list[_Candidates],
    stepper_rows: list[IntArray],
    n_best: IntArray,
    length_penalty: float,
    should_trace: Callable[[int, int], bool] | None,
) -> list[list[Hypothesis]]:
    parent_indices, tokens, batch_indices, totals = map(np.concatenate, zip(*history, strict=True))
    step_sizes = [len(candidates.tokens) for candidates in history]
    steps = np.repeat(np.arange(len(history)), step_sizes)
    backpointers = parent_indices + (np.cumsum([0, 0, *step_sizes]))[steps]
    scores = totals / (steps + 1.0) ** length_penalty

    ends = np.flatnonzero(tokens == EOS)
    ends = ends[np.lexsort((-scores[ends], batch_indices[ends]))]
    ends = ends[_compute_ranks(batch_indices[ends]) < n_best[batch_indices[ends]]]
    # Follow the backpointers of all hypotheses at once, and fill one flat array from the right.
    lengths = steps[ends]
    stops = np.cumsum(lengths)
    flat_indices, indices = np.empty(lengths.sum(), np.int64), ends.copy()
    for distance in range(1, lengths.max(initial=0) + 1):
        active = np.flatnonzero(lengths >= distance)
        indices[active] = parents = backpointers[indices[active]]
        flat_indices[stops[active] - distance] = parents

    token_ids = tokens[flat_indices].tolist()
    flat_rows, flat_totals = np.concatenate(stepper_rows)[flat_indices], totals[flat_indices]
    results: list[list[Hypothesis]] = [[] for _ in n_best]
    columns = batch_indices[ends], stops - lengths, stops, scores[ends]
    for batch_index, start, stop, score in zip(*(c.tolist() for c in columns), strict=True):
        hypothesis = Hypothesis(token_ids[start:stop], score)
        if should_trace and should_trace(batch_index, stop - start):
            log_probs = np.diff(flat_totals[start:stop], prepend=np.float32(0))
            hypothesis = hypothesis._replace(row_indices=flat_rows[start:stop], log_probs=log_probs)
        results[batch_index].append(hypothesis)
    return results
