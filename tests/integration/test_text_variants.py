"""Wrappers, casing, list markers, numbers and invisible characters, composed, lose nothing."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nmt
from nmt.demo import generate_pairs
from tests.helpers import text_variants as variants

SOURCES = [source for source, _ in generate_pairs(200, 31)]


@pytest.fixture(scope="module")
def translator(trained_run):
    return nmt.load(trained_run)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.randoms(use_true_random=True))
def test_composed_variant_translates_as_its_plain_sentences(translator, generator):
    assert variants.find_composition_losses(translator, SOURCES, generator) == []


@pytest.mark.parametrize("casing", variants.CASINGS[1:])
def test_casing_does_not_change_the_words(translator, casing):
    expected = [text.casefold() for text in translator.translate(SOURCES)]
    assert [text.casefold() for text in translator.translate(map(casing, SOURCES))] == expected


def test_line_over_the_length_limit_is_refused(translator):
    with pytest.raises(nmt.NmtError, match=r"Line 2 has 1,000,001 characters.*limit of 1,000,000"):
        translator.translate(["A dog.", "a" * 1_000_001])
