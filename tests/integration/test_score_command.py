"""`nmt score` on files, on standard input and on a run."""

import json
import os
import sys
from pathlib import Path

import pytest
import torch
import typer
from typer.testing import CliRunner

from nmt.commands import score as command
from nmt.data.pairs import TestSet
from nmt.errors import NmtError, UsageError
from nmt.inference.evaluation import translation as evaluation
from tests.helpers.cli import run_nmt
from tests.helpers.paths import CHECKOUT

REFERENCE = "Der Bär schläft im Garten.\nDie Frau hat einen Apfel gegessen.\n"
HYPOTHESIS = "Der Bär schläft im Park.\nDie Frau hat einen Apfel gegessen.\n"
BLEU = 100 * (12 / 13 * 9 / 11 * 7 / 9 * 5 / 7) ** 0.25


@pytest.fixture(autouse=True)
def input_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ref.de").write_text(REFERENCE, "utf-8")
    (tmp_path / "hyp.de").write_text(HYPOTHESIS, "utf-8")


def invoke_score(arguments, stdin=None):
    app = typer.Typer()
    app.command()(command.run_score)
    return CliRunner().invoke(app, arguments.split(), input=stdin, catch_exceptions=False)


def test_file_and_stdin_have_equal_scores():
    from_file = json.loads(invoke_score("hyp.de --ref ref.de --json").stdout)
    piped = json.loads(invoke_score("--ref ref.de --json", HYPOTHESIS).stdout)
    assert from_file["bleu"] == pytest.approx(BLEU)
    assert set(from_file) == {"name", "bleu", "chrf", "signatures"}
    assert piped == {**from_file, "name": "standard input"}


def test_table_has_scores_and_signatures():
    lines = invoke_score("hyp.de --ref ref.de --ter").stdout.splitlines()
    assert lines[0].split() == ["System", "BLEU", "chrF", "TER"]
    assert lines[1].split()[::3] == ["hyp.de", f"{100 / 11:.2f}"]
    assert lines[3].startswith("BLEU  nrefs:1|case:mixed|")


def test_multiple_references():
    scores = json.loads(invoke_score("hyp.de --ref ref.de --ref hyp.de --json").stdout)
    assert scores["bleu"] == pytest.approx(100)
    assert scores["signatures"]["bleu"].startswith("nrefs:2|")


def test_p_values_compare_with_first_system():
    first, second = json.loads(invoke_score("hyp.de ref.de --ref ref.de --json").stdout)
    assert (first["bleu"], second["bleu"]) == pytest.approx((BLEU, 100))
    assert "p_values" not in first
    assert (
        f"(p = {second['p_values']['bleu']:.4f})"
        in invoke_score("hyp.de ref.de --ref ref.de").stdout
    )


def test_bom_and_crlf_do_not_change_score(tmp_path):
    (tmp_path / "ref.de").write_bytes(REFERENCE.strip().replace("\n", "\r\n").encode("utf-8-sig"))
    assert json.loads(invoke_score("hyp.de --ref ref.de --json").stdout)["bleu"] == pytest.approx(
        BLEU
    )


def test_reference_encoding_is_independent(tmp_path):
    (tmp_path / "ref.de").write_text(REFERENCE, "cp1252")
    with pytest.raises(NmtError, match=r"ref\.de, line 1: .*--ref-encoding"):
        invoke_score("hyp.de --ref ref.de")
    result = invoke_score("hyp.de --ref ref.de --ref-encoding cp1252 --json")
    assert json.loads(result.stdout)["bleu"] == pytest.approx(BLEU)
    assert "hyp.de: mojibake" in invoke_score("hyp.de --ref ref.de --encoding cp1252").stderr


def test_line_count_mismatch_reports_both_counts():
    with pytest.raises(NmtError, match=r"ref\.de has 2 and standard input has 1"):
        invoke_score("--ref ref.de", "Der Bär schläft.\n")


def test_warnings_go_to_stderr():
    result = invoke_score("--ref ref.de --json", "▁Der ▁Bär\n▁Die ▁Frau\n")
    assert "standard input: subword markers in 2 of 2 lines" in result.stderr
    assert json.loads(result.stdout)["bleu"] == 0


@pytest.mark.parametrize(
    "arguments",
    [
        "hyp.de",
        "hyp.de --ref ref.de -m run",
        "--ref ref.de --beam 2",
        "--ref ref.de --precision fp32",
        "--ref -",
        "hyp.de --ref - --by-length --source -",
    ],
)
def test_invalid_arguments_raise_usage_error(arguments):
    with pytest.raises(UsageError, match=r"--ref|only one file"):
        invoke_score(arguments)


@pytest.fixture
def translation_hooks(monkeypatch):
    """Stub a run with two translated test sets. Return a list of hooks called on translation."""
    hooks = []

    def translate(self, sources, beam, raw):
        for hook in hooks:
            hook()
        return sources

    references = [[line] for line in REFERENCE.splitlines()]
    test_sets = {
        name: TestSet(text.splitlines(), references, f"{name}.de")
        for name, text in [("news", HYPOTHESIS), ("talks", REFERENCE)]
    }
    monkeypatch.setattr(command, "resolve_run", lambda _: CHECKOUT / "tests/fixtures/runs/format-1")
    monkeypatch.setattr(evaluation, "add_held_out_set", lambda *_: test_sets)
    monkeypatch.setattr(evaluation.Translator, "translate", translate)
    return hooks


@pytest.fixture
def pipe():
    read_descriptor, write_descriptor = os.pipe()
    with (
        os.fdopen(read_descriptor) as reader,
        os.fdopen(write_descriptor, "wb", buffering=0) as writer,
    ):
        yield reader, writer


@pytest.mark.parametrize("stdin_type", ["idle pipe", "null", "closed"])
def test_run_is_scored_when_stdin_has_no_data(
    stdin_type, translation_hooks, pipe, monkeypatch, capsys
):
    with Path(os.devnull).open() as null:
        monkeypatch.setattr(sys, "stdin", {"idle pipe": pipe[0], "null": null}.get(stdin_type))
        command.run_score(as_json=True)
    output = capsys.readouterr()
    scores = json.loads(output.out)
    assert (scores["name"], scores["bleu"]) == ("news", pytest.approx(BLEU))
    assert [test["bleu"] for test in scores["test_sets"]] == pytest.approx([BLEU, 100])
    assert output.err == "Read news.de\nRead talks.de\n"


@pytest.mark.parametrize("is_delayed", [False, True])
def test_piped_input_without_reference_is_rejected(
    is_delayed, translation_hooks, pipe, monkeypatch, capsys
):
    reader, writer = pipe
    monkeypatch.setattr(sys, "stdin", reader)
    if is_delayed:
        translation_hooks.append(lambda: writer.write(b"Text\n"))
    else:
        writer.write(b"Text\n")
    with pytest.raises(UsageError, match="add --ref"):
        command.run_score()
    assert capsys.readouterr().out == ""


def test_by_length_scores_each_bucket(tmp_path):
    references = ["a b c d e", "f g h i j", "k l m n o"]
    files = {"ref": references, "hyp": [*references[:2], "x"], "src": ["一二", "one", "w " * 7]}
    for name, lines in files.items():
        (tmp_path / name).write_text("\n".join(lines), encoding="utf-8")
    arguments = "score", "hyp", "--ref", "ref", "--by-length", "--source", "src"
    buckets = json.loads(run_nmt(*arguments, "--json", cwd=tmp_path).stdout)["by_length"]
    actual = [
        (bucket["shortest"], bucket["longest"], bucket["sentences"], round(bucket["bleu"]))
        for bucket in buckets
    ]
    assert actual == [(1, 2, 2, 100), (7, 8, 1, 0)]
    assert "  1 to 2 long (2)   100.00" in run_nmt(*arguments, cwd=tmp_path).stdout


def test_by_length_buckets_cover_test_set(trained_run):
    result = json.loads(run_nmt("score", "-m", trained_run, "--by-length", "--json").stdout)
    sentence_count = (trained_run / "held-out/test.jsonl").read_bytes().count(b"\n")
    assert sum(bucket["sentences"] for bucket in result["by_length"]) == sentence_count


def test_run_is_scored_in_requested_precision(trained_run, monkeypatch):
    dtypes = []

    def translate(translator, sources, **options):
        dtypes.append(translator.precision)
        return original_translate(translator, sources, **options)

    original_translate = evaluation.Translator.translate
    monkeypatch.setattr(evaluation.Translator, "translate", translate)
    monkeypatch.setattr(sys, "stdin", None)
    command.run_score(run_directories=[trained_run], precision="fp32")
    assert dtypes == [torch.float32]
