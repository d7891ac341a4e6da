"""Fixtures that tests in several directories use."""

import os
import shutil

import pytest

import nmt
from nmt.process import tune_process
from tests.helpers.corpora import write_project, write_short_sentence_project
from tests.helpers.paths import DEMO_RUN

tune_process()  # for speed; tests of the API's isolation run in a process of their own
if "PYTEST_XDIST_WORKER" in os.environ:  # there is one worker per core
    os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture
def recipe(tmp_path, monkeypatch):
    """The path of a tiny translation recipe, in `tmp_path` with its corpus.

    In-process trainings write an empty curve.png: rasterizing it costs as much as ten steps.
    """
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)
    return write_short_sentence_project(tmp_path)


@pytest.fixture(scope="session")
def trained_run(tmp_path_factory):
    """A copy of the stored run that has learned the demo grammar. Tests must not modify it."""
    return shutil.copytree(DEMO_RUN, tmp_path_factory.mktemp("trained") / "runs/recipe")


@pytest.fixture(scope="session")
def untrained_run(tmp_path_factory):
    """A run with almost random weights: any constraint on its output is enforced by search."""
    directory = tmp_path_factory.mktemp("untrained")
    return nmt.train(write_project(directory), directory / "run", {"training.max_steps": 1}).folder


@pytest.fixture(scope="module")
def isolated_feature_cache(tmp_path_factory):
    """Redirect the image feature cache to a temporary directory."""
    with pytest.MonkeyPatch.context() as patch:
        directory = tmp_path_factory.mktemp("cache")
        patch.setattr("nmt.data.captions.feature_cache._get_cache_directory", lambda: directory)
        yield
