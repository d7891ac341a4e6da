"""Inference-only runs and ONNX graphs."""

import hashlib
import json
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from onnxruntime import InferenceSession

import nmt
from nmt.demo import generate_pairs
from nmt.export.inference_run import export_inference_run
from nmt.export.onnx_graphs import export_onnx
from nmt.io.checksums import compute_checksum
from nmt.runs.run import Run
from nmt.text.special_tokens import BOS, EOS
from tests.helpers.cli import run_nmt
from tests.helpers.paths import CHECKOUT

SOURCES = [source for source, _ in generate_pairs(60, 7)]


def test_inference_run_translates_identically_and_contains_no_text_or_path(recipe, tmp_path):
    for name, line in ("en", "The cat sees ORDER_77123."), ("de", "Die Katze sieht ORDER_77123."):
        with (tmp_path / f"train.{name}").open("a") as file:
            file.write(line + "\n")
    run = nmt.train(recipe, tmp_path / "run").folder
    assert run_nmt("export", tmp_path / "exported", "-m", run).returncode == 0

    content = b"".join(path.read_bytes() for path in (tmp_path / "exported").iterdir())
    held_out = json.loads((run / "held-out/test.jsonl").read_text().split("\n")[0])["source"]
    assert [s for s in ("ORDER_77123", held_out, str(tmp_path)) if s.encode() in content] == []
    lines = [*SOURCES, "The cat sees ORDER_77123.", "The cat sees Zorblatt."]
    assert nmt.load(tmp_path / "exported").search(lines) == nmt.load(run).search(lines)

    assert "already exists" in run_nmt("export", run, "-m", tmp_path / "exported").stderr
    assert "no test sets" in run_nmt("score", "-m", tmp_path / "exported").stderr
    with pytest.raises(nmt.NmtError, match="is an export"):
        nmt.train(recipe, tmp_path / "exported")


def hash_entry(entry):
    """Return the digest that released exports store for `entry`, a line of stems.txt."""
    return "=" + hashlib.blake2s(entry.encode(), digest_size=5).hexdigest()


@pytest.mark.parametrize("format_entry", [str, hash_entry], ids=["run", "export"])
def test_export_drops_numbers_and_identifiers_from_released_word_prefixes(format_entry, tmp_path):
    run = Run(
        shutil.copytree(CHECKOUT / "tests/fixtures/runs/format-2-translation", tmp_path / "run")
    )
    words = run.read_file("stems.txt").decode().split()
    entries = [*words, "030-4711230", "4711230", "XK-420", "getName", "@anna", "a_b", "db.sql"]
    run.get_path("stems.txt").write_bytes(content := "\n".join(map(format_entry, entries)).encode())
    checksums = run.manifest.checksums | {"stems.txt": compute_checksum(content)}
    run.write_manifest(run.manifest.model_copy(update={"checksums": checksums}))

    exported = set(export_inference_run(run)["stems.txt"].decode().split())

    assert exported <= set(map(hash_entry, words))
    assert exported >= set(map(hash_entry, words if format_entry is str else ["the", "see", "old"]))


def test_documented_onnx_example_matches_translator_without_torch(trained_run, tmp_path):
    assert (
        run_nmt("export", tmp_path / "en-de-onnx", "-m", trained_run, "--format", "onnx").returncode
        == 0
    )
    example = re.search(
        r"```python\n(.*?)```", (CHECKOUT / "docs/export.md").read_text(), re.DOTALL
    )
    script = f"import sys; sys.modules['torch'] = None\n{example[1]}\n"
    script += "for line in sys.argv[1:]: print(ascii(translate(line)))"
    command = [sys.executable, "-X", "utf8", "-c", script, *SOURCES]
    actual = subprocess.check_output(command, cwd=tmp_path, encoding="utf-8").splitlines()[1:]
    expected = nmt.load(trained_run, precision="fp32").translate(SOURCES, beam=1, raw=True)
    assert actual == list(map(ascii, expected))
    graphs = b"".join(path.read_bytes() for path in tmp_path.glob("*/*.onnx"))
    assert str(CHECKOUT).encode() + b"/nmt" not in graphs


@pytest.mark.parametrize(
    "model",
    [
        {"attention": "none", "cell": "lstm", "layers": 2},
        {"attention": "bahdanau", "bidirectional": False, "tied_embeddings": False},
        {"attention": "luong", "window": "local-m", "window_radius": 2, "cell": "lstm"},
        {"attention": "conditional", "window": "local-p", "window_radius": 2, "score": "cosine"},
    ],
    ids=lambda model: model["attention"],
)
def test_onnx_log_probs_match_the_model(model, recipe):
    overrides = {f"model.{key}": value for key, value in model.items()} | {"training.max_steps": 5}
    files = export_onnx(Run(run := nmt.train(recipe, recipe.parent / "run", overrides)))
    encoder, step = (InferenceSession(files[f"{name}.onnx"]) for name in ("encoder", "step"))
    translator = nmt.load(run, precision="fp32")
    source, target = "The old woman sees a small cat in the garden.", "Die Frau sieht eine Katze."
    source_ids, target_ids = translator._assets.source_tokenizer.encode([source, target])

    memory, state = encoder.run(None, {"source": np.array([*source_ids, EOS])})
    state, total = state.repeat(2, 0), 0
    for previous, token in zip([BOS, *target_ids], [*target_ids, EOS], strict=True):
        inputs = {"tokens": np.array([50, previous]), "state": state, "memory": memory}
        log_probs, state, _ = step.run(None, inputs)
        total += log_probs[1, token]
    assert total == pytest.approx(
        translator.rescore([source], [target])[0].log_probability, abs=1e-3
    )


def test_export_to_working_directory_keeps_its_inode_and_omits_backbone_path(tmp_path):
    run = Run(
        shutil.copytree(CHECKOUT / "tests/fixtures/runs/format-2-captioning", tmp_path / "run")
    )
    name = "backbone/config.json"
    config_json = run.read_file(name).replace(b"{", b'{"_name_or_path": "/home/private",', 1)
    run.get_path(name).write_bytes(config_json)
    checksums = run.manifest.checksums | {name: compute_checksum(config_json)}
    run.write_manifest(run.manifest.model_copy(update={"checksums": checksums}))
    (output_directory := tmp_path / "out").mkdir()
    inode = output_directory.stat().st_ino
    assert run_nmt("export", ".", "-m", run.directory, cwd=output_directory).returncode == 0
    assert (
        output_directory.stat().st_ino,
        b"private" in Run(output_directory).read_file(name),
    ) == (inode, False)
