"""Tiny stored runs of every released format load, and reproduce their original outputs."""

import pytest

import nmt
from tests.helpers.captioning import draw_square
from tests.helpers.cli import run_nmt
from tests.helpers.paths import STORED_RUNS


def load_stored_run(name):
    return nmt.load(STORED_RUNS / name, device="cpu", precision="fp32")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("format-1", {"Die Hund gläft.": -0.7468, "Die Frau sehen.": -0.6893}),
        ("format-2-translation", {"Der jungen Hunde.": -1.1137, "Derde Frau sehen.": -1.0629}),
    ],
)
def test_translation_run_reproduces_outputs(name, expected):
    translations = load_stored_run(name).search(["The dog sleeps.", "The woman sees a small cat."])
    actual = dict(translation.candidates[0] for translation in translations)
    assert actual == pytest.approx(expected, abs=1e-3)


def test_captioning_run_reproduces_output(tmp_path):
    draw_square("red", 1, 2).save(path := tmp_path / "red.png")
    (caption,) = load_stored_run("format-2-captioning").describe([path])
    assert caption[:2] == ("A small red square.", pytest.approx(-0.2562, abs=1e-3))


def test_classification_run_reproduces_output():
    (prediction,) = load_stored_run("format-2-classification").classify(["The film was superb"])
    assert prediction[:2] == ("good", pytest.approx(0.6797, abs=1e-3))


@pytest.mark.parametrize(
    ("name", "expected_text"),
    [
        ("format-1", "en to de"),
        ("format-2-captioning", "images"),
        ("format-2-classification", "bad, good, so <so>"),
    ],
)
def test_info_describes_each_task(name, expected_text):
    result = run_nmt("info", STORED_RUNS / name)
    assert (result.returncode, expected_text in result.stdout) == (0, True)
