"""Word-level attention maps, their heat maps, and word alignment."""

import json
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import font_manager

import nmt
from nmt.errors import NmtError
from nmt.inference.alignment import compute_alignment
from nmt.inference.attention import AttentionMap
from nmt.plots import heat_map
from nmt.text.piece_mapping import (
    get_piece_texts,
    get_whitespace_word_indices,
    group_pieces_into_words,
    split_like_pieces,
)
from nmt.text.tokenizer import Tokenizer
from tests.helpers.cli import run_nmt

TOKENIZER = Tokenizer.train(["the cat sees the small dog"] * 20, "bpe", 330)
MARKUP_ATTENTION = AttentionMap(
    ["<script>", "$a^$", "猫"], ["a&b", "]]>"], np.full((2, 3), 0.3, np.float32)
)


@pytest.fixture(scope="module")
def translator(trained_run):
    return nmt.load(trained_run)


@given(st.text())
def test_pieces_concatenate_to_decoded_text(text):
    ids = TOKENIZER.encode_line(text)
    pieces = get_piece_texts(TOKENIZER, ids)
    assert (
        "".join(pieces) == "".join(group_pieces_into_words(pieces)[0]) == TOKENIZER.decode([ids])[0]
    )
    assert max(get_whitespace_word_indices(pieces), default=0) < max(
        1, len("".join(pieces).split())
    )


@given(st.text(), st.lists(st.text(max_size=3), min_size=1))
def test_split_like_pieces_preserves_any_text(text, pieces):
    parts = split_like_pieces(text, pieces)
    assert ("".join(parts), len(parts)) == (text, len(pieces))


def test_pieces_are_grouped_into_words():
    pieces = ["Do", "n't", " ", "é", "", "t", ",", " 你", "好"]
    assert group_pieces_into_words(pieces) == (
        ["Don't", " ét", ",", " 你", "好"],
        [0, 0, 1, 1, 1, 1, 2, 3, 4],
    )
    assert get_whitespace_word_indices(pieces) == [0, 0, 1, 1, 1, 1, 1, 2, 2]
    assert split_like_pieces("Hi {name}. Go.", ["Hi", " ", "\0", ".", "Go", "."]) == [
        *("Hi", " ", "{name}", ".", " Go", ".")
    ]


def test_merge_subwords_sums_sources_and_averages_targets():
    weights = np.array([[0.1, 0.2, 0.7], [0.3, 0.3, 0.3], [0.5, 0.3, 0.2]], np.float32)
    attention = AttentionMap(["a", "b", " c"], ["x", " y", "z"], weights)
    assert np.allclose(attention.merge_subwords().weights, [[0.3, 0.7], [0.7, 0.25]])
    assert compute_alignment(attention, np.zeros_like(weights)) == [(0, 1), (1, 0)]


def test_alignment_normalizes_concentrated_attention_and_uses_similarity():
    words, zero_similarity = (["a", " b"], ["x", " y"]), np.zeros((2, 2), np.float32)
    concentrated = AttentionMap(*words, np.array([[0.9, 0.1], [0.6, 0.4]], np.float32))
    assert compute_alignment(concentrated, zero_similarity) == [(0, 0), (1, 1)]
    assert compute_alignment(concentrated, 0.3 - 0.3 * np.eye(2, dtype=np.float32)) == [
        (0, 1),
        (1, 0),
    ]


@pytest.mark.parametrize("by", ["words", "subwords"])
def test_paragraph_attention_covers_text_and_is_block_diagonal(by, translator):
    lines = ["<b>The woman sees {name}.</b>  The man sees a cat.", "", "12"]
    maps = translator.attention(lines, by=by)
    assert "".join(maps[0].source) == lines[0]
    assert "".join(maps[0].target) == translator.translate(lines)[0]
    assert maps[0].weights.shape == (len(maps[0].target), len(maps[0].source))
    assert maps[0].weights[0, -2] == 0 < maps[0].weights[0, 0]
    assert [attention.weights.size for attention in maps[1:]] == [0, 1]


def test_align_command_links_corresponding_words(trained_run):
    pairs = "The woman sees a cat. ||| Die Frau sieht eine Katze.\n\n"
    alignment, blank = run_nmt("align", "-m", trained_run, stdin=pairs).stdout.split("\n")[:-1]
    assert {"1-1", "2-2", "4-4"} <= set(alignment.split())
    assert blank == ""


def test_attention_command_renders_given_translation(trained_run, tmp_path):
    arguments = "attention", "The cat sleeps.", "-t", "Die Katze\x1b[2J schläft.", "-m", trained_run
    record = json.loads(run_nmt(*arguments, "--json").stdout)
    assert record["source"] == ["The", " cat", " sleeps", "."]
    output = run_nmt(*arguments).stdout
    assert output.split("\n")[0].split() == ["The", "cat", "sleeps", "."]
    assert "\x1b" not in output
    run_nmt(*arguments, "-o", tmp_path / "map.png")
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")


def test_wide_heat_map_wraps_to_terminal_width():
    wide = AttentionMap([f"word{n}" for n in range(30)], ["x"], np.eye(1, 30, 29, np.float32))
    text = heat_map.format_heat_map(wide, 40)
    assert max(map(len, text.split("\n"))) <= 40
    assert text.count("word") == 30
    assert text.endswith(" ██████")


def test_svg_and_html_heat_maps_escape_markup(tmp_path):
    for name in "map.svg", "map.html":
        heat_map.save_heat_map(MARKUP_ATTENTION, tmp_path / name, 'en"><i>', "de")
    svg_texts = {
        "".join(node.itertext()) for node in ElementTree.parse(tmp_path / "map.svg").iter()
    }
    html_texts, parser = set(), HTMLParser()
    parser.handle_data = html_texts.add
    parser.feed((tmp_path / "map.html").read_text(encoding="utf-8"))
    assert {*MARKUP_ATTENTION.source, *MARKUP_ATTENTION.target} <= svg_texts & html_texts


def test_missing_font_error_names_package(tmp_path, monkeypatch):
    monkeypatch.setattr(font_manager, "findSystemFonts", list)
    with pytest.raises(NmtError, match=r"猫.*fonts-noto-cjk"):
        heat_map.save_heat_map(MARKUP_ATTENTION, tmp_path / "map.png", "zh", "en")
    assert list(tmp_path.iterdir()) == []


def test_align_rejects_model_without_attention(recipe):
    overrides = {"model.attention": "none", "training.max_steps": 1}
    with pytest.raises(NmtError, match="no attention"):
        nmt.load(nmt.train(recipe, recipe.parent / "run", overrides)).align(["a"], ["b"])
