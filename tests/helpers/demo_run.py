"""Regenerate the stored run of the `trained_run` fixture: `make demo-run`."""

import shutil
import tempfile
from pathlib import Path

import nmt
from nmt.process import tune_process
from tests.helpers.corpora import write_project
from tests.helpers.paths import DEMO_RUN

PAIR_COUNT = 6000
OVERRIDES = {"training.max_steps": 800, "training.batch_tokens": 512, "model.dropout": 0}


def write_demo_run():
    """Train on the demo grammar and replace DEMO_RUN, without resume state or local paths."""
    with tempfile.TemporaryDirectory() as name:
        project = Path(name).resolve()
        run = Path(nmt.train(write_project(project, PAIR_COUNT), project / "run", OVERRIDES))
        manifest = run / "run.yaml"
        manifest.write_bytes(manifest.read_bytes().replace(bytes(project), b"/data"))
        shutil.rmtree(DEMO_RUN, ignore_errors=True)
        shutil.copytree(run, DEMO_RUN, ignore=shutil.ignore_patterns("resume", "curve.png", ".*"))


if __name__ == "__main__":
    tune_process()
    write_demo_run()
