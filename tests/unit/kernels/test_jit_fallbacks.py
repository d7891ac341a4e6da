"""Kernels without OpenMP, without the linker and without Numba."""

import sys
import threading

import pytest
import torch

from nmt.errors import NmtError
from nmt.hardware import use_thread_count
from nmt.kernels import gates
from nmt.kernels.dropout import dropout
from nmt.kernels.jit import launcher, linker, loader, parallel


@pytest.fixture
def without_openmp(monkeypatch):
    monkeypatch.setattr(parallel, "_gomp_parallel", None)
    with use_thread_count(3):
        yield


@pytest.fixture
def without_linker(monkeypatch):
    def fail_to_link(*_):
        raise RuntimeError("Symbols not found: [ memset ]\nsecond line")

    def clear_caches():
        launcher._specialize_kernel.cache_clear()
        loader.can_load_kernels.cache_clear()

    monkeypatch.setattr(linker, "link_kernel", fail_to_link)
    monkeypatch.setattr(loader, "_numba_entries", [])
    clear_caches()
    yield
    clear_caches()


def test_thread_pool_runs_the_entry_concurrently(without_openmp):
    barrier, thread_ids = threading.Barrier(3, timeout=30), set()

    def entry(_words):
        thread_ids.add(threading.get_ident())
        barrier.wait()

    parallel.run_parallel(entry, b"", (torch.empty(parallel._MIN_POOL_ELEMENTS),))
    assert len(thread_ids) == 3


def test_small_operands_stay_on_the_calling_thread(without_openmp):
    thread_ids = []
    parallel.run_parallel(lambda _: thread_ids.append(threading.get_ident()), b"", (torch.ones(9),))
    assert thread_ids == [threading.get_ident()]


@pytest.mark.parametrize("row_count", [12, 4001])
def test_thread_pool_computes_every_partition(without_openmp, row_count):
    for _ in range(20):
        x = torch.randn(row_count, 128)
        actual = gates.tanh(x).clone()
        torch.testing.assert_close(actual, x.tanh())


def test_failed_link_falls_back_to_numba_with_one_notice(without_linker, caplog):
    x = torch.randn(9, 32)
    torch.testing.assert_close(gates.tanh(x), x.tanh())
    assert set(dropout(torch.ones(9, 32), 0.5).unique().tolist()) == {0, 2}
    assert launcher.is_supported(x)
    assert caplog.messages == [
        "Cannot link the cached CPU kernels (RuntimeError: Symbols not found: [ memset ]). "
        "Compiling them at every start instead."
    ]


def test_failed_compilation_falls_back_to_torch_with_one_notice(
    without_linker, monkeypatch, caplog
):
    monkeypatch.setitem(sys.modules, "nmt.kernels.jit.compiler", None)
    x = torch.randn(9, 32)
    assert torch.equal(gates.tanh(x), x.tanh())
    assert not launcher.is_supported(x)
    (notice,) = caplog.messages
    assert "Using torch's operators" in notice


def test_failure_of_a_single_kernel_names_it_and_the_remedy(without_linker):
    with pytest.raises(NmtError, match=r"gates\.tanh_forward .*NUMBA_DISABLE_JIT=1"):
        loader.load_kernel("gates.tanh_forward", ["int"])
