"""Which precision settings approximate search, and that batching does not affect the result."""

import pytest
import torch

import nmt
from nmt import hardware
from nmt.kernels import capabilities, int8_avx2
from nmt.text.special_tokens import RESERVED_ID_COUNT


@pytest.mark.parametrize(("precision", "has_shortlist"), [("auto", True), ("fp32", False)])
def test_only_auto_uses_the_shortlist_on_a_cpu_without_int8(
    trained_run, monkeypatch, precision, has_shortlist
):
    monkeypatch.setattr(hardware, "has_avx2", lambda: False)
    translator = nmt.load(trained_run, device="cpu", precision=precision)
    assert translator.precision is torch.float32
    search = translator._pipeline._searcher._generator
    counts = search.models[0].target_counts
    assert (len(search.output_token_ids) < len(counts)) == has_shortlist
    assert set(counts.nonzero()[:, 0].tolist()) <= set(search.output_token_ids.tolist())
    assert search.output_token_ids[:RESERVED_ID_COUNT].tolist() == [*range(RESERVED_ID_COUNT)]
    assert translator.translate(["The cat sees the dog."])[0]


@pytest.mark.skipif(not capabilities.has_avx2(), reason="requires AVX2")
def test_value_projection_does_not_depend_on_other_lines(trained_run, monkeypatch):
    """Only the short lines have their values projected."""
    monkeypatch.setattr(int8_avx2, "is_preferred", lambda: True)
    translator = nmt.load(trained_run, precision="int8")
    lines = ["The cat sees the dog.", "the dog sees a cat " * 15, "A dog sleeps."]
    expected = [translator.search([line], beam=5, raw=True)[0] for line in lines]
    assert translator._pipeline._searcher._generator._split_layer.cache_info().currsize
    assert translator.search(lines, beam=5, raw=True) == expected
