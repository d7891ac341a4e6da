"""Classification training, inference and commands, on generated reviews in two scripts."""

import json
import os
import pty
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import nmt
from nmt.commands.common.classification_report import format_results
from nmt.errors import RunConflictError, TrainingInterrupted, UsageError
from nmt.runs.tensors import load
from nmt.training.callbacks import TrainingCallback
from tests.helpers.classification import (
    KEYWORDS_BY_LABEL,
    NEUTRAL_WORDS,
    write_classification_project,
)
from tests.helpers.cli import run_nmt, start_nmt


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A run that was moved after training, and whose corpus was deleted."""
    project, destination = (
        tmp_path_factory.mktemp("project"),
        tmp_path_factory.mktemp("destination"),
    )
    shutil.move(
        nmt.train(write_classification_project(project), project / "run").folder, destination
    )
    shutil.rmtree(project)
    return destination / "run"


@pytest.fixture(scope="module")
def classifier(run):
    return nmt.load(run)


def test_classifier_predicts_label_and_attends_to_keyword(classifier):
    assert classifier.labels == sorted(KEYWORDS_BY_LABEL)
    texts = ["The film was SUPERB and we saw a plot", "the plot 电影 差的 was a film"]
    for prediction, label, keyword in zip(
        classifier.classify(texts, explain=True), ["good", "bad"], [" SUPERB", " 差"], strict=True
    ):
        assert (prediction.label, prediction.probability) == (
            label,
            prediction.probabilities[label],
        )
        assert sum(prediction.probabilities.values()) == pytest.approx(1)
        assert prediction.weights[prediction.words.index(keyword)] > 1 / len(prediction.words)


def test_long_text_is_not_truncated(classifier):
    texts = ["the film was a plot " * 400 + keyword for keyword in ("superb", "awful")]
    good, bad = classifier.classify(texts, explain=True)
    assert good.probabilities["good"] > bad.probabilities["good"]
    assert len(good.words) == 2001


@settings(max_examples=60, deadline=None)
@given(st.text())
@example("  İ J\u030cΣ e\u0301\tSuperb,\u200b 👩\u200d👧 电影\u2581x \u0301 ")
@example("\u200b")
def test_words_concatenate_to_text_and_weights_sum_to_one(classifier, text):
    (prediction,) = classifier.classify([text], explain=True)
    assert "".join(prediction.words) == text
    assert len(prediction.weights) == len(prediction.words) and all(prediction.words)
    assert sum(prediction.weights) == pytest.approx(1 if prediction.label else 0, abs=1e-4)


def test_prediction_is_independent_of_whitespace_batch_and_thread(classifier):
    texts = [" ".join(NEUTRAL_WORDS[:n]) for n in range(1, 11)]
    expected = [classifier.classify([text])[0].probability for text in texts]
    respaced = [f" {text.upper().replace(' ', '  ')}\t" for text in texts]
    with ThreadPoolExecutor(3) as pool:
        for predictions in pool.map(classifier.classify, [texts, respaced] * 3):
            assert [prediction.probability for prediction in predictions] == pytest.approx(
                expected, abs=1e-6
            )
    with pytest.raises(UsageError, match="list"):
        classifier.classify("superb")


def test_command_outputs_one_line_per_input_and_escaped_html(run, tmp_path):
    lines = "a superb film\n\n<script>passable</script>\r\n"
    result = run_nmt("classify", "-m", run, "--html", tmp_path / "a.html", stdin=lines)
    assert re.fullmatch(r"good\t[01]\.\d{4}\n\n[^\t]+\t[01]\.\d{4}\n", result.stdout)
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert re.search(r'<span style="background:#\w{6}" title="0\.\d+">superb<', page)
    assert "Line 3" in page and "<script" not in page and "<so>" not in page


def test_terminal_output_is_colored_and_escapes_control_characters(run):
    master_fd, slave_fd = pty.openpty()
    env = {"TERM": "xterm-256color", "NO_COLOR": ""}
    with start_nmt("classify", "-m", run, "--explain", stdout=slave_fd, env=env) as process:
        process.communicate(b"superb \x1b[2J\n", timeout=200)
    output = os.read(master_fd, 10_000).decode()
    os.close(master_fd), os.close(slave_fd)
    assert re.search(r"good.*\x1b\[[\d;]*48;[\d;]+msuperb", output)
    assert "\x1b[2J" not in output


def test_score_uses_held_out_texts(run):
    scores = json.loads(run_nmt("score", "-m", run, "--precision", "fp32", "--json").stdout)
    low, high = scores["intervals"]["accuracy"]
    assert 80 < low < scores["accuracy"] <= high + 1e-9
    assert sum(map(sum, scores["confusion"])) == scores["texts"] >= 39
    assert re.search(
        r"Accuracy +\d+\.\d\d +\d+\.\d\d to", format_results(nmt.evaluate(run), [], as_json=False)
    )


@pytest.mark.parametrize(
    "overrides", [{"model.pooling": "last", "model.cell": "gru"}, {"model.self_attention": True}]
)
def test_model_variants_converge(tmp_path, overrides):
    run = nmt.train(write_classification_project(tmp_path), tmp_path / "run", overrides)
    assert run.validation["accuracy"] > 80
    (prediction,) = nmt.load(run).classify(["superb"], explain=True)
    assert bool(prediction.weights) == ("model.pooling" not in overrides)


def test_resume_is_exact_and_changed_labels_are_rejected(tmp_path):
    class InterruptingCallback(TrainingCallback):
        def on_step_end(self, status):
            if status.step == 7:
                raise TrainingInterrupted(2)

    recipe = write_classification_project(tmp_path)
    overrides = {"training.max_steps": 10, "training.save_every": 3}
    with pytest.raises(TrainingInterrupted):
        nmt.train(recipe, tmp_path / "resumed", overrides, InterruptingCallback())
    runs = [
        nmt.train(recipe, tmp_path / name, overrides).folder
        for name in ("resumed", "uninterrupted")
    ]
    assert len({(run / "model.safetensors").read_bytes() for run in runs}) == 1
    with pytest.raises(RunConflictError, match=r"data\.train"):
        nmt.train(recipe, runs[0], overrides | {"data.labels": ["good", "bad"]})


def test_embeddings_are_initialized_from_word_vectors(tmp_path):
    (tmp_path / "vectors.txt").write_text(f"film {'1 ' * 16}\nplot {'1 ' * 16}\nwe {'-1 ' * 16}\n")
    overrides = {"model.word_vectors": tmp_path / "vectors.txt", "training.max_steps": 1}
    run = nmt.train(write_classification_project(tmp_path), tmp_path / "run", overrides).folder
    vectors = load(run / "model.safetensors")[0]["encoder.embedding.weight"]
    film, plot = (nmt.load(run)._assets.encode([word]).ids[0] for word in ("film", "plot"))
    assert vectors[film] == pytest.approx(vectors[plot], abs=0.02)
