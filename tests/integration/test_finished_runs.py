"""`nmt train` on a finished run writes nothing."""

import shutil

import pytest
import yaml

import nmt
from nmt.runs.run import Run
from tests.helpers.corpora import write_project
from tests.helpers.paths import STORED_RUNS


def snapshot_tree(directory):
    return {
        path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes())
        for path in directory.rglob("*")
    }


@pytest.fixture
def format_1_run(tmp_path):
    """The stored run, and its recipe beside a copy of its corpus."""
    run = shutil.copytree(STORED_RUNS / "format-1", tmp_path / "run")
    recipe = write_project(tmp_path, 1500)
    recipe.write_text(yaml.safe_dump(yaml.safe_load((run / "run.yaml").read_text())["recipe"]))
    return recipe, run


def test_finished_format_1_run_is_unmodified(format_1_run):
    recipe, run = format_1_run
    before = snapshot_tree(run)
    result = nmt.train(recipe, run)
    assert (result.was_finished, result.best_step) == (True, 500)
    assert snapshot_tree(run) == before


def test_finished_run_rejects_changed_recipe_or_corpus(format_1_run):
    recipe, run = format_1_run
    with pytest.raises(nmt.NmtError, match=r"model\.cell: gru -> lstm"):
        nmt.train(recipe, run, ["model.cell=lstm"])
    source = recipe.with_name("train.en")
    source.write_text(source.read_text().replace("dog", "wolf"))
    with pytest.raises(nmt.NmtError, match=r"data\.train: its content"):
        nmt.train(recipe, run)


def test_finished_run_with_checkpoint_is_modified_only_by_decoding_change(recipe, tmp_path):
    first = nmt.train(recipe, tmp_path / "run", ["training.max_steps=2"])
    before = snapshot_tree(first.folder)
    second = nmt.train(recipe, first.folder, ["training.max_steps=2"])
    assert second == first._replace(was_finished=True)
    assert snapshot_tree(first.folder) == before
    nmt.train(recipe, first.folder, ["training.max_steps=2", "decoding.beam=3"])
    assert Run(first.folder).recipe.decoding.beam == 3
