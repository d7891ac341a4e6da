"""The length limit of TER, and the label of an ensemble's scores."""

import json
import shutil

import pytest
import yaml

import nmt
from tests.helpers.cli import run_nmt
from tests.helpers.paths import CHECKOUT

LONG_LINE = " ".join(f"w{index % 997}" for index in range(10_000))


@pytest.mark.parametrize(
    ("hypothesis", "references", "lang"),
    [
        (LONG_LINE, ["short"], "en"),
        ("short", [LONG_LINE], "en"),
        ("short", [["short"], [LONG_LINE]], "en"),
        ("狗在跑步" * 2_500, ["狗在跑步"], "zh"),
    ],
    ids=["hypothesis", "reference", "second reference", "unspaced"],
)
@pytest.mark.parametrize("confidence", [False, True])
def test_ter_rejects_overlong_line(hypothesis, references, lang, confidence):
    with pytest.raises(nmt.NmtError, match=r"Line 1 .* 10,000 words.* limited to 1,000"):
        nmt.score([hypothesis], references, lang, ter=True, confidence=confidence)


def test_command_rejects_overlong_line_only_for_ter(tmp_path):
    (path := tmp_path / "long.txt").write_text(f"short\n{LONG_LINE}\n")
    result = run_nmt("score", path, "--ref", path, "--ter")
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.startswith("Error: Line 2 of the references has 10,000 words")
    assert "100.00" in run_nmt("score", path, "--ref", path).stdout


def test_ensemble_row_is_labeled(tmp_path):
    run = shutil.copytree(CHECKOUT / "tests/fixtures/runs/format-1", tmp_path / "run")
    (test_set := tmp_path / "test.tsv").write_text("en\tde\nThe dog sleeps.\tDer Hund schläft.\n")
    manifest = yaml.safe_load((run / "run.yaml").read_text())
    manifest["recipe"]["data"]["test"] = {"news": str(test_set)}
    del manifest["checksums"]["held-out/test.jsonl"]
    (run / "run.yaml").write_text(yaml.safe_dump(manifest))
    assert "\nnews (ensemble of 2) " in run_nmt("score", "-m", run, "-m", run).stdout
    report = json.loads(run_nmt("score", "-m", run, "-m", run, "--json").stdout)
    assert (report["name"], report["ensemble"]) == ("news", [str(run)] * 2)
