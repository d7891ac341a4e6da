"""Each CPU kernel against the torch reference path, which fp64 selects, with gradients."""

import sys
from contextlib import contextmanager
from unittest import mock

import numpy as np
import pytest
import torch
from torch.nn import functional

from nmt.kernels import capabilities, gates, int8, int8_avx2, linear, onednn
from nmt.kernels.adamw import ParameterState, StepOptions, apply_adamw
from nmt.kernels.attention import compute_attention_weights, compute_context
from nmt.kernels.cpu import registry
from nmt.kernels.dropout import dropout
from nmt.kernels.gradients import GradientAccumulator
from nmt.kernels.jit import launcher
from nmt.kernels.loss import LossTargets, compute_output_loss
from nmt.kernels.norm import layer_norm
from nmt.kernels.softmax import make_output_layer, select_top_tokens
from tests.benchmarks.processes import run_process

ROW_COUNT = 13
LENGTHS = torch.tensor([7, 1, 3, 7, 5, 2, 6, 4, 7, 1, 2, 3, 5, 6])
TOLERANCE = {torch.float32: 2e-5, torch.bfloat16: 3e-2}
parametrize_dtypes = pytest.mark.parametrize("dtype", TOLERANCE, ids=["fp32", "bf16"])
INT8_KERNELS = registry.COMPUTE_SCALES, registry.QUANTIZE, registry.DEQUANTIZE
requires_avx2 = pytest.mark.skipif(not capabilities.has_avx2(), reason="requires AVX2")


@pytest.fixture
def exact_int_mm(monkeypatch):
    """Without VNNI, the VNNI code paths run on the exact fallback of `int_mm`."""
    if not capabilities.has_vnni():
        monkeypatch.setitem(onednn._OPERATORS, "int_mm", None)


@pytest.fixture(
    params=["vnni", *(pytest.param(name, marks=requires_avx2) for name in ("avx_vnni", "avx2"))]
)
def int8_backend(request, monkeypatch, exact_int_mm):
    monkeypatch.setattr(capabilities, "has_vnni", lambda: request.param == "vnni")
    monkeypatch.setattr(capabilities, "has_avx_vnni", lambda: request.param == "avx_vnni")


@contextmanager
def assert_launches(*expected_kernels):
    """Fail unless the block launches exactly the set `expected_kernels`."""
    with mock.patch.object(launcher, "launch", wraps=launcher.launch) as launch:
        yield
    assert {call.args[0] for call in launch.call_args_list} == set(expected_kernels)


def test_parity_check_fails_if_the_reference_path_runs(monkeypatch):
    monkeypatch.setattr(launcher, "is_supported", lambda *_: False)
    with pytest.raises(AssertionError, match="tanh_forward"):
        test_tanh(torch.float32)


def assert_parity(operation, kernels, dtype, activations, parameters=()):
    """Compare `operation`, which must launch `kernels`, with fp64. Parameters stay fp32."""
    torch.manual_seed(0)
    values = [torch.randn(shape).to(dtype) for shape in activations]
    values += [torch.randn(shape).to(dtype).float() for shape in parameters]

    def compute_results(inputs):
        inputs = [value.clone().requires_grad_() for value in inputs]
        output = operation(*inputs).double()
        (output * torch.arange(output.numel()).view(output.shape).cos()).sum().backward()
        return [output, *(value.grad.double() for value in inputs)]

    with assert_launches(*kernels):
        native = compute_results(values)
    with assert_launches():
        reference = compute_results([value.double() for value in values])
    for actual, expected in zip(native, reference, strict=True):
        assert (actual - expected).abs().max() <= TOLERANCE[dtype] * expected.abs().max()


@parametrize_dtypes
def test_gru(dtype):
    kernels = registry.GRU_FORWARD, registry.GRU_BACKWARD
    assert_parity(
        gates.gru_cell, kernels, dtype, [(ROW_COUNT, 96), (ROW_COUNT, 96), (ROW_COUNT, 32)]
    )


@parametrize_dtypes
def test_tanh(dtype):
    assert_parity(gates.tanh, [registry.TANH_FORWARD], dtype, [(ROW_COUNT, 32)])


@parametrize_dtypes
def test_lstm(dtype):
    def run_step(x, u, c):
        return torch.cat(gates.lstm_cell(x, u, c), 1)

    kernels = registry.LSTM_FORWARD, registry.LSTM_BACKWARD
    assert_parity(run_step, kernels, dtype, [(ROW_COUNT, 128), (ROW_COUNT, 128)], [(ROW_COUNT, 32)])


@parametrize_dtypes
def test_layer_norm_shared_by_two_steps(dtype):
    def normalize_twice(x, affine):
        shared = GradientAccumulator(affine, per_thread=True)
        return layer_norm(layer_norm(x, shared), shared)

    kernels = registry.LAYER_NORM_FORWARD, registry.LAYER_NORM_BACKWARD
    assert_parity(normalize_twice, kernels, dtype, [(ROW_COUNT, 48)], [(2, 48)])


@parametrize_dtypes
@pytest.mark.parametrize("is_additive", [False, True])
@pytest.mark.parametrize("windows", [None, torch.tensor([[-2, 2], [0, 9], [1, 3]] * 5)[:ROW_COUNT]])
def test_attention(dtype, is_additive, windows):
    def apply_attention(query, keys, values, *energy):
        shared = GradientAccumulator(*energy, per_thread=True) if energy else None
        lengths = LENGTHS.clamp(min=2)
        weights = compute_attention_weights(
            query * 0.25, GradientAccumulator(keys), shared, lengths, windows=windows
        )
        return compute_context(weights, GradientAccumulator(values), lengths)

    shapes = [(ROW_COUNT, 32), (len(LENGTHS), 7, 32), (len(LENGTHS), 7, 48)]
    kernels = [registry.ATTENTION_WEIGHTS_FORWARD, registry.ATTENTION_WEIGHTS_BACKWARD]
    kernels += [registry.CONTEXT_FORWARD, registry.CONTEXT_BACKWARD]
    assert_parity(apply_attention, kernels, dtype, shapes, [(32,)] * is_additive)


@torch.no_grad()
@assert_launches(registry.ATTENTION_WEIGHTS_FORWARD, registry.CONTEXT_FORWARD)
def test_batch_indices_match_a_copied_memory():
    query, memory, batch_indices = (
        torch.randn(5, 16),
        torch.randn(3, 7, 16),
        torch.tensor([2, 2, 0, 1, 0]),
    )
    shared, copied = GradientAccumulator(memory), GradientAccumulator(memory[batch_indices])
    weights = compute_attention_weights(query, shared, None, LENGTHS, batch_indices)
    assert torch.equal(
        weights, compute_attention_weights(query, copied, None, LENGTHS[batch_indices])
    )
    assert torch.equal(
        compute_context(weights, shared, LENGTHS, batch_indices),
        compute_context(weights, copied, LENGTHS[batch_indices]),
    )


@parametrize_dtypes
@pytest.mark.parametrize(("row_count", "consistency_weight"), [(4601, 0), (4602, 0.6)])
def test_output_loss_in_several_blocks(dtype, row_count, consistency_weight, monkeypatch):
    monkeypatch.setattr("nmt.kernels.loss._MAX_BLOCK_LOGITS", 4288 * 80)  # not a bucket size
    targets = torch.arange(row_count) % 80

    def compute_loss(features, weight, bias):
        return 0.5 * compute_output_loss(
            features, weight * 0.25, bias, LossTargets(targets, 0.1, consistency_weight)
        )

    assert_parity(
        compute_loss, [registry.CROSS_ENTROPY], dtype, [(row_count, 16)], [(80, 16), (80,)]
    )


def test_int8_output_loss_is_accurate_and_unbiased(exact_int_mm):
    torch.manual_seed(0)
    targets = torch.arange(301) % 160
    inputs = [torch.randn(301, 32).bfloat16(), 0.3 * torch.randn(160, 32), torch.randn(160)]

    def compute_results(values, dtype):
        values = [value.clone().requires_grad_() for value in values]
        loss = compute_output_loss(*values, LossTargets(targets, 0.1), dtype)
        return [loss, *torch.autograd.grad(loss, values)]

    with assert_launches(registry.CROSS_ENTROPY, *INT8_KERNELS):
        samples = [compute_results(inputs, torch.int8) for _ in range(20)]
    for expected, *actual in zip(
        compute_results([v.double() for v in inputs], torch.float64), *samples, strict=True
    ):
        assert (actual[0] - expected).norm() < 0.05 * expected.norm()
        assert (torch.stack(actual).double().mean(0) - expected).norm() < 0.018 * expected.norm()


@pytest.mark.parametrize("dtype", [*TOLERANCE, torch.int8], ids=str)
def test_linear_accumulates_its_gradient_over_steps(dtype, exact_int_mm):
    def run_two_steps(x, weight, bias):
        if x.dtype is torch.float64:
            return functional.linear(functional.linear(x, weight, bias)[:9], weight, bias)
        apply_linear = linear.prepack_weights(weight, bias, dtype)
        return apply_linear(apply_linear(x)[:9])

    kernels, activation_dtype = (
        INT8_KERNELS * (dtype is torch.int8),
        linear.get_activation_dtype(dtype),
    )
    with mock.patch.object(onednn, "linear", wraps=onednn.linear) as onednn_linear:
        assert_parity(run_two_steps, kernels, activation_dtype, [(301, 32)], [(32, 32), (32,)])
    if dtype is torch.float32:
        assert onednn_linear.called == torch.backends.mkldnn.is_available()


def test_adamw():
    torch.manual_seed(0)
    native = torch.rand(5, 13, 32)
    reference, options = native.double(), StepOptions(3, 0.5, 0.1, 0.1, 0.3)
    with assert_launches(registry.ADAMW_UPDATE):
        apply_adamw([ParameterState(*native)], options)
    with assert_launches():
        apply_adamw([ParameterState(*reference)], options)
    outputs = [0, 2, 3, 4]  # the reference path overwrites the gradient
    torch.testing.assert_close(native[outputs], reference[outputs].float())


def test_int8_linear_is_accurate_and_batch_invariant(int8_backend):
    torch.manual_seed(0)
    weight, bias = torch.randn(48, 64), torch.randn(48)
    x = torch.randn(37, 64) * torch.logspace(-1, 2, 37)[:, None]
    x[1, :63] = x[0, :63]
    x = x[torch.arange(90) * 5 % 37]  # rows that repeat are multiplied once
    apply_linear, expected = int8.make_linear(weight, bias), functional.linear(x, weight, bias)
    kernels = registry.FIND_UNIQUE_ROWS, registry.COMPUTE_SCALES, registry.DEQUANTIZE
    with assert_launches(*([registry.INT8_AVX2_LINEAR] if int8_avx2.is_preferred() else kernels)):
        actual = apply_linear(x)
    tolerance = 0.02 if capabilities.has_vnni() else 0.03  # AVX2 has 7-bit weights
    assert ((actual - expected).norm(dim=1) / expected.norm(dim=1)).max() < tolerance
    assert torch.equal(apply_linear(x), torch.cat([apply_linear(row[None]) for row in x]))


@requires_avx2
def test_int8_sums_do_not_saturate_with_avx2_only():
    program = """if True:
        import torch
        from nmt.kernels import int8
        signs = torch.tensor([1.0, -1.0]).repeat(8)[:, None].expand(16, 512).contiguous()
        actual = int8.make_linear(signs, None)(signs)
        torch.testing.assert_close(actual, signs @ signs.T, rtol=0.02, atol=0)
    """
    run_process(sys.executable, "-c", program, is_avx2_only=True)


def test_int8_propagates_nan(int8_backend):
    x = torch.ones(2, 32)
    x[1, 5] = torch.nan
    assert int8.make_linear(torch.ones(16, 32), None)(x).isnan().all(1).tolist() == [False, True]


@pytest.mark.parametrize(("use_int8", "tolerance"), [(False, 1e-4), (True, 0.3)])
def test_select_top_tokens(use_int8, tolerance, int8_backend):
    torch.manual_seed(0)
    x, weight, bias = torch.randn(ROW_COUNT, 16), torch.randn(64, 16), torch.randn(64)
    token_classes = (1 << torch.arange(64) % 4).index_fill(0, torch.tensor(7), 16)
    constraints = (
        token_classes,
        torch.tensor([15, 1, 6, 16] * 4)[:ROW_COUNT],
        (x @ weight.T + bias).argmax(1),
    )
    logits = make_output_layer(weight, bias, use_int8)(x)
    assert (logits.row_scales is not None) == (use_int8 and not int8_avx2.is_preferred())
    with assert_launches(registry.TOP_TOKENS):
        scores, ids = select_top_tokens(logits, 3, *constraints)
    expected = make_output_layer(weight.double(), bias, False)(x.double())
    with assert_launches():
        expected_scores, expected_ids = select_top_tokens(expected, 3, *constraints)
    torch.testing.assert_close(scores, expected_scores, atol=tolerance, rtol=0)
    assert scores[3, 1] == -torch.inf
    assert (ids != expected_ids)[scores.isfinite()].sum() <= 4 * use_int8


@assert_launches(registry.DROPOUT)
def test_dropout_is_seeded_unbiased_and_reuses_its_mask_in_backward():
    x = torch.ones(400, 256, requires_grad=True)
    torch.manual_seed(3)
    first, second = dropout(x, 0.3), dropout(x, 0.3)
    torch.manual_seed(3)
    assert torch.equal(dropout(x, 0.3), first)
    first.sum().backward()
    assert torch.equal(x.grad, first)
    assert first.mean().item() == pytest.approx(1, abs=0.01)
    is_kept = first.detach() > 0
    assert is_kept.float().mean().item() == pytest.approx(0.7, abs=0.01)
    for other in second.detach() > 0, is_kept.roll(1, 0), is_kept.roll(1, 1):
        assert abs(np.corrcoef(is_kept.flatten(), other.flatten())[0, 1]) < 0.015


@assert_launches(registry.GRU_FORWARD)
def test_extreme_inputs_saturate_and_nan_propagates():
    x = torch.tensor([[1e30], [-1e30], [torch.nan]]).expand(3, 48).contiguous()
    new_h = gates.gru_cell(x, torch.zeros(3, 48), torch.full((3, 16), 0.5))
    assert new_h[:2, 0].tolist() == [0.5, -1]
    assert new_h[2].isnan().all()
