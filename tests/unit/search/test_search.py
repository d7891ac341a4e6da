"""Beam search against exhaustive enumeration, and its constraints against adversarial models."""

from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from nmt.kernels.softmax import DenseLogits
from nmt.search.beam_search import Hypothesis, beam_search
from nmt.search.constraints import DecodingConstraints, RepetitionBlocker, SequenceConstraints
from nmt.search.stepper import ConstrainedStepper
from nmt.search.token_classes import classify_tokens
from nmt.tasks.translation.results import SegmentResult, _find_best_combinations
from nmt.text.special_tokens import EOS, PLACEHOLDER_IDS, RESERVED_ID_COUNT

TOKENS, MAX_LENGTH = [0, 1, 2, EOS], 4
BYTE_IDS = range(RESERVED_ID_COUNT, RESERVED_ID_COUNT + 256)
WORD_IDS = range(BYTE_IDS.stop, 304)
BLANK_ID, CONTROL_ID = WORD_IDS[-2:]


def compute_log_probs(sentence, prefix):
    logits = np.random.default_rng([sentence, len(prefix), *prefix]).normal(size=4) * 1.5
    if len(prefix) == MAX_LENGTH:
        logits[:EOS] = -np.inf
    return (logits - np.log(np.exp(logits).sum())).astype(np.float32)


class FakeStepper:
    """A stepper over `compute_log_probs`."""

    def __init__(self, sentences):
        self.rows = [(sentence, ()) for sentence in sentences]

    def get_top_tokens(self, count):
        scores = np.array([compute_log_probs(*row) for row in self.rows])
        ids = np.argsort(-scores)[:, :count]
        return np.take_along_axis(scores, ids, 1), ids

    def advance(self, rows, tokens):
        pairs = zip(rows, tokens.tolist(), strict=True)
        self.rows = [(self.rows[row][0], (*self.rows[row][1], token)) for row, token in pairs]


def run_search(sentences, beam_size, length_penalty=1.0, n_best=1):
    return beam_search(
        FakeStepper(sentences), len(sentences), beam_size, length_penalty, n_best, np.arange(4)
    )


def compute_score(sentence, tokens, length_penalty):
    path = [*tokens, EOS]
    total = sum(compute_log_probs(sentence, path[:step])[token] for step, token in enumerate(path))
    return total / len(path) ** length_penalty


@pytest.mark.parametrize("length_penalty", [0.0, 0.6, 1.0])
def test_unbounded_beam_matches_exhaustive_search(length_penalty):
    all_sequences = [
        list(path) for n in range(MAX_LENGTH + 1) for path in product(TOKENS[:-1], repeat=n)
    ]
    beams = run_search(range(4), len(all_sequences), length_penalty, len(all_sequences))
    for sentence, hypotheses in enumerate(beams):
        expected = sorted(
            all_sequences, key=lambda tokens: -compute_score(sentence, tokens, length_penalty)
        )
        assert [hypothesis.tokens for hypothesis in hypotheses] == expected
        scores = [compute_score(sentence, tokens, length_penalty) for tokens in expected]
        assert [hypothesis.score for hypothesis in hypotheses] == pytest.approx(scores, rel=1e-4)


def test_beam_size_one_matches_greedy_search():
    for sentence, (hypothesis,) in enumerate(run_search(range(20), 1)):
        path = []
        while (token := compute_log_probs(sentence, path).argmax()) != EOS:
            path.append(token)
        assert hypothesis.tokens == path


@pytest.mark.parametrize("beam_size", [2, 3, 5])
def test_results_are_independent_of_batching_and_n_best(beam_size):
    batched = run_search(range(30), beam_size, n_best=beam_size)
    assert batched == [
        run_search([sentence], beam_size, n_best=beam_size)[0] for sentence in range(30)
    ]
    assert [hypotheses[:1] for hypotheses in batched] == run_search(range(30), beam_size)
    assert all(len({tuple(h.tokens) for h in hypotheses}) == beam_size for hypotheses in batched)


class FixedPreferenceModel:
    """An `IncrementalDecoder` whose top logit cycles through `preferred_tokens`."""

    def __init__(self, preferred_tokens, seed=0):
        self.preferred_tokens, self.row_count, self.step = preferred_tokens, 1, 0
        self.generator = torch.Generator().manual_seed(seed)

    def compute_logits(self):
        logits = torch.randn(self.row_count, WORD_IDS.stop, generator=self.generator)
        logits[:, self.preferred_tokens[self.step % len(self.preferred_tokens)]] += 20
        logits[:, EOS] += 8
        return DenseLogits(logits, torch.zeros(WORD_IDS.stop))

    def advance(self, rows, tokens):
        self.row_count, self.step = len(rows), self.step + 1


def run_constrained_search(model, constraints, source=None, beam_size=1):
    token_tables = classify_tokens(WORD_IDS.stop, WORD_IDS.stop, BYTE_IDS, [BLANK_ID], [CONTROL_ID])
    decoding_constraints = DecodingConstraints(
        *token_tables, [constraints], source and RepetitionBlocker(np.array([source]))
    )
    stepper = ConstrainedStepper(model, decoding_constraints)
    (hypotheses,) = beam_search(stepper, 1, beam_size, 1.0, beam_size, np.arange(WORD_IDS.stop))
    return [hypothesis.tokens for hypothesis in hypotheses]


@settings(deadline=None, max_examples=150)
@given(
    st.lists(st.integers(0, WORD_IDS.stop - 1) | st.sampled_from([EOS, BLANK_ID]), min_size=1),
    st.lists(st.booleans(), max_size=len(PLACEHOLDER_IDS)),
    st.integers(0, 12),
    st.integers(1, 4),
)
def test_constraints_hold_for_any_model_preference(
    preferred_tokens, is_ordered, max_length, beam_size
):
    ordered = [index for index, flag in enumerate(is_ordered) if flag]
    predecessor_masks = [
        flag * sum(1 << j for j in ordered if j < i) for i, flag in enumerate(is_ordered)
    ]
    outputs = run_constrained_search(
        FixedPreferenceModel(preferred_tokens),
        SequenceConstraints(max_length, predecessor_masks),
        [50, 51],
        beam_size,
    )
    assert len(outputs) == beam_size
    for tokens in outputs:
        placeholders = [token - PLACEHOLDER_IDS[0] for token in tokens if token < RESERVED_ID_COUNT]
        assert sorted(placeholders) == list(range(len(predecessor_masks)))
        assert [index for index in placeholders if index in ordered] == ordered
        token_bytes = {BLANK_ID: b" ", CONTROL_ID: b"\n"} | {
            t: bytes([t - BYTE_IDS[0]]) for t in BYTE_IDS
        }
        text = b"".join(
            token_bytes.get(t, b"w" if t in WORD_IDS else b" ") for t in tokens
        ).decode()
        assert text.strip()
        assert not any(ord(c) < 0x20 or 0x7F <= ord(c) < 0xA0 for c in text)
        assert len(tokens) <= max_length + len(predecessor_masks) + 4


def test_early_eos_emits_pending_placeholders_and_no_further_text():
    preferred_tokens = [WORD_IDS[0], WORD_IDS[1], EOS, *WORD_IDS[2:9]]
    model, constraints = FixedPreferenceModel(preferred_tokens), SequenceConstraints(60, [0, 0])
    assert run_constrained_search(model, constraints) == [[*WORD_IDS[:2], *PLACEHOLDER_IDS[:2]]]


@pytest.mark.parametrize(("ngram_size", "expected_length"), [(1, 4), (2, 5), (5, 14)])
def test_repetition_blocker_truncates_loops(ngram_size, expected_length):
    ngram, constraints = list(WORD_IDS[:ngram_size]), SequenceConstraints(60)
    blocked = run_constrained_search(FixedPreferenceModel(ngram), constraints, [50, 51])
    assert blocked == [(ngram * 9)[:expected_length]]
    assert run_constrained_search(FixedPreferenceModel(ngram), constraints) == [(ngram * 60)[:60]]


def test_source_repetition_raises_the_repeat_limit():
    (tokens,) = run_constrained_search(
        FixedPreferenceModel([WORD_IDS[0]]), SequenceConstraints(60), [50] * 9
    )
    assert 9 <= len(tokens) < 30


def test_n_best_of_segmented_line_has_top_scoring_combinations():
    scores = -np.sort(np.random.default_rng(0).random((3, 4)))
    segments = [[Hypothesis([rank], score) for rank, score in enumerate(row)] for row in scores]
    expected = sorted(
        product(*segments), key=lambda combination: -sum(h.score for h in combination)
    )[:6]
    results = [SegmentResult(None, hypotheses, None) for hypotheses in segments]
    actual = list(_find_best_combinations(results, 6))
    assert [tuple(outputs) for _, outputs in actual] == expected
    assert [score for score, _ in actual] == pytest.approx(
        [sum(h.score for h in c) for c in expected]
    )
