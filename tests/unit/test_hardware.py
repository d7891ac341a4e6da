"""Instruction-set detection and thread counts."""

import os
import subprocess
import sys
import threading

import pytest
import torch

from nmt import hardware
from nmt.errors import NmtError
from nmt.kernels import capabilities, onednn
from tests.helpers.paths import CHECKOUT

CPU = torch.device("cpu")
SATURATING_MATMUL_SCRIPT = """
import torch
from nmt.kernels import int8
y = int8.make_linear(torch.ones(64, 256), None)(torch.ones(8, 256))
print(float((y - 256).abs().max()))
"""


@pytest.fixture
def vnni_cpu(monkeypatch):
    monkeypatch.setattr(capabilities, "_has_avx512", lambda feature: True)
    monkeypatch.setattr(capabilities, "_is_int_mm_exact", capabilities._is_int_mm_exact.__wrapped__)
    monkeypatch.setattr(onednn, "int_mm", lambda a, b: a.int() @ b.int())
    monkeypatch.delenv("ONEDNN_MAX_CPU_ISA", raising=False)
    monkeypatch.delenv("DNNL_MAX_CPU_ISA", raising=False)
    assert capabilities.has_vnni()


@pytest.mark.parametrize("variable", ["ONEDNN_MAX_CPU_ISA", "DNNL_MAX_CPU_ISA"])
@pytest.mark.parametrize("max_isa", ["AVX2", "avx2", "AVX512_CORE"])
def test_onednn_isa_limit_disables_vnni(vnni_cpu, monkeypatch, variable, max_isa):
    monkeypatch.setenv(variable, max_isa)
    assert not capabilities.has_vnni()
    with pytest.raises(NmtError, match="AVX512-VNNI"):
        hardware.select_training_dtype("int8", CPU)


def test_saturating_product_disables_vnni(vnni_cpu, monkeypatch):
    monkeypatch.setattr(onednn, "int_mm", lambda a, b: (a.int() @ b.int()).clamp(max=2**15))
    assert not capabilities.has_vnni()


@pytest.mark.skipif(not capabilities.has_vnni(), reason="requires AVX512-VNNI")
def test_int8_product_is_exact_when_only_onednn_is_limited_to_avx2():
    environment = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    command = [sys.executable, "-c", SATURATING_MATMUL_SCRIPT]
    assert float(subprocess.check_output(command, cwd=CHECKOUT, env=environment)) < 1e-3


def test_workers_do_not_change_the_thread_count_of_other_threads():
    worker_thread_counts, new_thread_counts = [], []

    def record_counts(_):
        worker_thread_counts.append(torch.get_num_threads())
        thread = threading.Thread(target=lambda: new_thread_counts.append(torch.get_num_threads()))
        thread.start()
        thread.join()

    with hardware.use_thread_count(2):
        hardware.run_in_threads(record_counts, range(4), CPU)
        assert torch.get_num_threads() == 2
    assert (worker_thread_counts, new_thread_counts) == ([1] * 4, [2] * 4)
