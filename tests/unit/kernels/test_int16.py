"""int16 products agree with fp64, and cannot overflow."""

import pytest
import torch

from nmt.hardware import select_training_dtype, use_thread_count
from nmt.kernels import int16, matmul
from nmt.kernels.backend import select_backend
from nmt.kernels.loss import LossTargets, compute_output_loss
from nmt.models.layers import Linear, prepare_model
from nmt.training.optimizer import orthogonalize


@pytest.fixture(autouse=True)
def seed_generator():
    torch.manual_seed(0)


def assert_quantized_close(actual, expected, tolerance=2e-3):
    """The lower bound fails if the product was computed in fp32."""
    assert 1e-6 < (actual - expected).norm() / expected.norm() < tolerance


@pytest.mark.parametrize("row_count", [1, 5, 6, 7, 333])
def test_linear_matches_fp64(row_count):
    x, weight, bias = torch.randn(row_count, 48), torch.randn(80, 48), torch.randn(80)
    assert_quantized_close(
        int16.make_linear(weight, bias)(x), x.double() @ weight.double().T + bias
    )
    assert_quantized_close(
        int16.make_matmul(weight.T.contiguous())(x), x.double() @ weight.double().T
    )


@pytest.mark.parametrize("length", [1, 2, 17, 4099])
@pytest.mark.parametrize("sizes", [(32, 80), (80, 32)])
def test_transposed_product_of_any_length_matches_fp64(length, sizes):
    a, b = (torch.randn(length, size) for size in sizes)
    torch.testing.assert_close(int16.matmul(a.T, b), a.T @ b, atol=1e-4 * length + 1e-4, rtol=1e-3)


@pytest.mark.parametrize("shape", [(400, 1024), (1024, 400)])
@pytest.mark.parametrize("is_transposed", [False, True])
def test_symmetric_product_equals_the_full_one(shape, is_transposed):
    x = torch.randn(shape[::-1]).T if is_transposed else torch.randn(shape)
    assert_quantized_close(int16.matmul(x, x.T, is_symmetric=True), x.double() @ x.double().T)


@pytest.mark.parametrize("length", [16, 32_000])
def test_parallel_vectors_do_not_overflow(length):
    x = torch.cat([torch.ones(8, length), -torch.eye(8, length)])
    torch.testing.assert_close(int16.make_linear(x, None)(x), x @ x.T, atol=0, rtol=1e-2)


def test_zero_rows_give_zeros_and_nan_propagates():
    x = torch.zeros(2, 16)
    x[1, 3] = torch.nan
    y = int16.make_matmul(torch.randn(16, 16))(x)
    assert (y[0] == 0).all()
    assert y[1].isnan().all()


def test_result_does_not_depend_on_the_batch_or_the_thread_count():
    x, multiply = torch.randn(100, 64), int16.make_matmul(torch.randn(64, 256))
    with use_thread_count(3):
        expected = multiply(x)
    with use_thread_count(1):
        assert torch.equal(multiply(x[41:42]), expected[41:42])


def test_layer_and_loss_gradients_match_fp32():
    layer, x = Linear(32, 48), torch.randn(37, 32, requires_grad=True)
    weight, bias = torch.randn(512, 48, requires_grad=True), torch.zeros(512, requires_grad=True)
    targets = LossTargets(torch.randint(512, [37]), 0.1)

    def compute_gradients(dtype):
        prepare_model(layer, dtype)
        loss = compute_output_loss(layer(x), weight, bias, targets, dtype)
        return torch.autograd.grad(loss, [x, layer.weight, layer.bias, weight, bias])

    for actual, expected in zip(*map(compute_gradients, [torch.int16, torch.float32]), strict=True):
        assert_quantized_close(actual, expected)


@pytest.mark.parametrize("shape", [(96, 32), (32, 96)])
def test_orthogonalization_matches_fp32(shape):
    x = torch.randn(shape) / 55
    assert_quantized_close(orthogonalize(x, torch.int16), orthogonalize(x), tolerance=5e-3)


def test_sizes_that_are_not_whole_vectors_use_fp32():
    assert select_backend(torch.int16, torch.empty(16, 20)) is matmul


@pytest.mark.parametrize(("name", "expected"), [("znver3", torch.int16), ("znver2", torch.float32)])
def test_auto_selects_int16_where_it_is_faster(name, expected, monkeypatch):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX2")
    monkeypatch.setattr("llvmlite.binding.get_host_cpu_name", lambda: name)
    monkeypatch.setattr("nmt.hardware.has_native_bf16", lambda: False)
    assert select_training_dtype("auto", torch.device("cpu")) is expected
