"""The int8 product with int16 sums."""

import pytest
import torch

from nmt.hardware import use_thread_count
from nmt.kernels import capabilities, int8_avx2
from nmt.kernels.constants import INT8_CHUNK_SIZE, INT8_ZERO_POINT
from nmt.kernels.cpu import int8_avx2 as kernel

pytestmark = pytest.mark.skipif(not capabilities.has_avx2(), reason="requires AVX2")


def multiply(x, weight):
    return int8_avx2.make_linear(weight, None)(x)


@pytest.mark.parametrize(
    ("row_count", "size", "column_count"), [(1, 16, 16), (7, 80, 48), (50, 256, 96), (13, 2064, 32)]
)
def test_product_is_accurate_unbiased_and_batch_invariant(row_count, size, column_count):
    torch.manual_seed(0)
    x = torch.randn(row_count, size) * torch.logspace(-2, 2, row_count)[:, None]
    weight = torch.randn(column_count, size) * torch.logspace(-2, 2, column_count)[:, None]
    actual = multiply(x, weight)
    errors = (actual - x @ weight.T) / x.norm(dim=1)[:, None] / weight.norm(dim=1) * size**0.5
    assert errors.square().mean().sqrt() < 0.025
    assert errors.mean().abs() < 0.1 / errors.numel() ** 0.5
    assert torch.equal(actual, torch.cat([multiply(row[None], weight) for row in x]))


@pytest.mark.parametrize("size", [64, 192, 1024])
def test_parallel_vectors_do_not_overflow(size):
    """They reach the Cauchy-Schwarz bound. Each number of nonzero values rounds differently."""
    x = torch.ones(64, 64).tril().repeat(1, size // 64)
    x = torch.cat([x, -x])
    torch.testing.assert_close(multiply(x, x), x @ x.T, rtol=0.05, atol=0.01)


def test_limits_exclude_overflow_after_rounding():
    rounding_norm = 0.5 * INT8_CHUNK_SIZE**0.5
    norms = kernel._MAX_ACTIVATION_NORM + rounding_norm, kernel._MAX_WEIGHT_NORM + rounding_norm
    assert norms[0] * norms[1] < 2**15
    assert 2 * (kernel._MAX_ACTIVATION + INT8_ZERO_POINT) * kernel._MAX_WEIGHT < 2**15


@pytest.mark.parametrize("thread_count", [1, 3])
def test_duplicate_rows_are_copied_across_blocks_and_partitions(thread_count):
    torch.manual_seed(0)
    x, weight, rows = torch.randn(100, 32), torch.randn(48, 32), torch.randint(100, [400])
    with use_thread_count(thread_count):
        actual = multiply(x[rows], weight)
    assert torch.equal(actual, multiply(x, weight)[rows])


def test_zero_rows_and_columns_give_zeros():
    x = torch.ones(16, 128).index_fill(0, torch.tensor(3), 0)
    y = multiply(x, x)
    assert not y[3].any()
    assert not y[:, 3].any()
