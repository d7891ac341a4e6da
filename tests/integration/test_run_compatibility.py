"""Stored format-2 runs pin every tensor name, and the keys of the resume state.

Version 0.2.0 wrote the runs and computed the expected values.
"""

import shutil

import numpy as np
import pytest
import yaml
from PIL import Image

import nmt
from nmt.runs import tensors
from nmt.runs.run import Run
from tests.helpers.corpora import write_project
from tests.helpers.paths import STORED_RUNS


def load_architecture(name):
    return nmt.load(STORED_RUNS / "architectures" / name, device="cpu", precision="fp32")


def compute_log_probability(translator):
    return translator.rescore(["The dog sleeps."], ["Der Hund schläft."])[0].log_probability


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("luong", -62.61730),
        ("bahdanau", -61.47002),
        ("conditional", -64.83027),
        ("no-attention", -64.47651),
    ],
)
def test_translation_architecture(name, expected):
    assert compute_log_probability(load_architecture(name)) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("name", "expected"), [("self-attention", 0.49638), ("last-state", 0.50369)]
)
def test_classification_architecture(name, expected):
    (prediction,) = load_architecture(name).classify(["The film was superb"])
    assert prediction.probabilities["good"] == pytest.approx(expected, abs=2e-5)


def test_hard_attention_captioner(tmp_path):
    Image.new("RGB", (32, 32), "red").save(path := tmp_path / "red.png")
    (caption,) = load_architecture("hard-attention").describe([path])
    assert caption.score == pytest.approx(-1.40056, abs=1e-3)


def test_interrupted_run_resumes(tmp_path):
    """The run was stopped at step 10 of 20."""
    run = shutil.copytree(STORED_RUNS / "format-2-resumable", tmp_path / "run")
    recipe = write_project(tmp_path, 300)
    recipe.write_text(yaml.safe_dump(yaml.safe_load((run / "run.yaml").read_text())["recipe"]))
    stored_tensors, stored_state = tensors.load(run / "resume/last.safetensors")

    result = nmt.train(recipe, run)

    assert (result.was_finished, result.step_count, Run(run).read_progress()["step"]) == (
        False,
        20,
        20,
    )
    new_tensors, new_state = tensors.load(run / "resume/last.safetensors")
    assert (new_tensors.keys(), new_state.keys()) == (stored_tensors.keys(), stored_state.keys())
    assert not np.array_equal(
        new_tensors["weights/output_bias"], stored_tensors["weights/output_bias"]
    )
    resumed = nmt.load(run, device="cpu", precision="fp32")
    assert compute_log_probability(resumed) == pytest.approx(-63.58686, abs=0.05)
