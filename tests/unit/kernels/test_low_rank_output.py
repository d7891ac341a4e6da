"""The two-pass output layer, against the dense one in fp32."""

import pytest
import torch

from nmt.hardware import use_thread_count
from nmt.kernels import capabilities, int8_avx2
from nmt.kernels.low_rank_output import LowRankLogits
from nmt.kernels.softmax import make_output_layer, select_top_tokens

pytestmark = pytest.mark.skipif(not capabilities.has_avx2(), reason="requires AVX2")
TOKEN_COUNT, FEATURE_SIZE, ROW_COUNT = 2064, 256, 80


@pytest.fixture(autouse=True)
def prefer_avx2(monkeypatch):
    monkeypatch.setattr(int8_avx2, "is_preferred", lambda: True)


@pytest.fixture
def operands():
    """As in trained models, a quarter of the dimensions has about half of the weights' variance."""
    torch.manual_seed(0)
    rotation = torch.linalg.qr(torch.randn(FEATURE_SIZE, FEATURE_SIZE)).Q
    weight = (
        torch.randn(TOKEN_COUNT, FEATURE_SIZE) * torch.logspace(0, -0.5, FEATURE_SIZE) @ rotation
    )
    weight /= weight.norm(dim=1, keepdim=True)
    x = weight[torch.randint(TOKEN_COUNT, [ROW_COUNT, 3])].mT @ torch.tensor([10.0, 9, 8])
    return x, weight + 0.05, torch.linspace(1, -1, TOKEN_COUNT)


def select_tokens(x, weight, bias, count, use_int8=True, allowed=3, banned=-1):
    """The last three tokens are in class 2, and the others in class 1."""
    logits = make_output_layer(weight, bias, use_int8, is_sorted=True)(x)
    assert isinstance(logits, LowRankLogits) == use_int8
    token_classes = 1 + (torch.arange(TOKEN_COUNT) >= TOKEN_COUNT - 3)
    masks = (torch.as_tensor(value).expand(len(x)).contiguous() for value in (allowed, banned))
    return select_top_tokens(logits, count, token_classes, *masks)


def test_top_tokens_match_fp32(operands):
    scores, ids = select_tokens(*operands, 2)
    expected_scores, expected_ids = select_tokens(*operands, 2, use_int8=False)
    assert (ids == expected_ids).float().mean() > 0.95
    assert (ids >= TOKEN_COUNT // 4).float().mean() > 0.5
    assert (scores - expected_scores).abs().mean() < 0.1


def test_result_is_independent_of_batch_count_and_threads(operands):
    x, weight, bias = operands
    scores, ids = select_tokens(x, weight, bias, 20)
    with use_thread_count(3):
        part_scores, part_ids = select_tokens(x[31:50], weight, bias, 1)
    assert torch.equal(part_ids, ids[31:50, :1])
    assert torch.equal(part_scores, scores[31:50, :1])
    assert (scores.diff() <= 0).all()


def test_constraints_hold_for_tokens_that_were_not_rescored(operands):
    scores, ids = select_tokens(*operands, 3, allowed=2, banned=TOKEN_COUNT - 2)
    assert ids[:, :2].sort().values.tolist() == [[TOKEN_COUNT - 3, TOKEN_COUNT - 1]] * ROW_COUNT
    assert scores.isfinite().tolist() == [[True, True, False]] * ROW_COUNT


def test_log_probs_have_no_estimates(operands):
    x, weight, bias = operands
    actual = make_output_layer(weight, bias, True, is_sorted=True)(x).compute_log_probs(ROW_COUNT)
    torch.testing.assert_close(actual, (x @ weight.T + bias).log_softmax(1), atol=0.2, rtol=0)


@pytest.mark.parametrize("operand_index", [0, 1])
def test_nan_gives_no_candidates(operands, operand_index):
    operands[operand_index][:, 5] = torch.nan
    assert not (select_tokens(*operands, 2)[0] > -torch.inf).any()
