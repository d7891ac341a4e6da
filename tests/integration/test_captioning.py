"""Captioning training and inference, on colored squares with a tiny random backbone."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from PIL import Image

import nmt
from nmt.commands.common.caption_report import format_results
from nmt.errors import NmtError, RunConflictError, UsageError
from nmt.models.backbone import Backbone, resolve_backbone_directory
from nmt.training.callbacks import TrainingCallback
from tests.helpers.captioning import COLORS, draw_square, write_backbone, write_captioning_project
from tests.helpers.cli import run_nmt

pytestmark = pytest.mark.usefixtures("isolated_feature_cache")


class RecordingCallback(TrainingCallback):
    def __init__(self, interrupt_step=None):
        self.messages, self.cached_count, self.interrupt_step = [], None, interrupt_step
        self.on_message = self.messages.append

    def on_preprocessing_progress(self, stage, completed, total):
        self.cached_count = completed if self.cached_count is None else self.cached_count

    def on_step_end(self, status):
        if status.step == self.interrupt_step:
            raise KeyboardInterrupt


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    recipe = write_captioning_project(directory := tmp_path_factory.mktemp("squares"))
    attention_types = "soft", "hard"
    results = {
        attention_type: nmt.train(
            recipe, directory / attention_type, {"model.attention": attention_type}
        )
        for attention_type in attention_types
    }
    shutil.rmtree(directory / "backbone")  # A run is self-contained.
    return {attention_type: run.folder for attention_type, run in results.items()}


@pytest.mark.parametrize("attention_type", ["soft", "hard"])
def test_copied_run_captions_color_and_attends_to_square(runs, attention_type, tmp_path):
    captioner = nmt.load(shutil.copytree(runs[attention_type], tmp_path / "copy"))
    positions = dict(zip(COLORS, [(0, 3), (2, 0), (3, 1), (1, 2)], strict=True))
    for color, position in positions.items():
        draw_square(color, *position, 121).save(tmp_path / "new.png")
        (caption,) = captioner.describe([tmp_path / "new.png"], attention=True)
        assert caption.text == f"A small {color} square."
        assert caption.weights.shape == (len(caption.words), 4, 4)
        np.testing.assert_allclose(caption.weights.sum((1, 2)), 1, rtol=1e-4)
        weights = caption.weights[caption.words.index(f" {color}")]
        if attention_type == "soft":
            assert divmod(np.abs(weights - np.median(weights)).argmax(), 4) == position
        else:
            assert weights.max() == 1


def test_caption_is_independent_of_batch_input_type_and_thread(runs):
    captioner, paths = nmt.load(runs["soft"]), sorted(runs["soft"].parent.glob("*.png"))[:40]
    batched = captioner.describe(paths)
    with ThreadPoolExecutor(4) as pool:
        unbatched = list(pool.map(lambda path: captioner.describe([path.read_bytes()])[0], paths))
    assert [caption.text for caption in unbatched] == [caption.text for caption in batched]
    assert [caption.score for caption in unbatched] == pytest.approx(
        [caption.score for caption in batched], abs=1e-3
    )
    assert captioner.caption([]) == []
    with pytest.raises(NmtError, match="Image 2 is not a JPEG"):
        captioner.caption([paths[0], b"text"])
    with pytest.raises(UsageError, match="list of images"):
        captioner.caption(str(paths[0]))


def test_command_searches_directories_skips_unreadable_images_and_plots(runs, tmp_path):
    (tmp_path / "in/more").mkdir(parents=True)
    draw_square("red", 0, 0, 121).save(tmp_path / "in/a.PNG")
    draw_square("blue", 1, 1, 121).save(tmp_path / "in/more/a.webp", lossless=True)
    for name in "broken.jpg", "._a.png", "notes.txt":
        (tmp_path / "in" / name).write_text("text")
    result = run_nmt("caption", "in", "gone.jpg", "-m", runs["soft"], "--plot", "in", cwd=tmp_path)
    assert result.stdout == "in/a.PNG\tA small red square.\nin/more/a.webp\tA small blue square.\n"
    assert "Skipped: in/broken.jpg is not" in result.stderr
    assert "Skipped: gone.jpg cannot be read" in result.stderr
    assert (result.returncode, result.stderr.count("Skipped")) == (1, 2)
    for name in "a", "a-2":
        assert Image.open(tmp_path / f"in/{name}.attention.png").width > 600
    assert run_nmt("caption", "--plot", "in/a.PNG", "in", cwd=tmp_path).returncode == 2


def test_score_uses_held_out_images(runs):
    scores = json.loads(run_nmt("score", "-m", runs["hard"], "--beam", "2", "--json").stdout)
    assert scores["photographs"] == 10
    assert [scores[f"bleu{order}"] for order in ("", 1, 2, 3, 4)] == pytest.approx([100] * 5)
    assert "BLEU-4  100.00" in format_results(nmt.evaluate(runs["soft"]), [], as_json=False)


def test_hard_attention_resumes_exactly_after_its_project_has_moved(tmp_path):
    recipe = write_captioning_project(tmp_path / "original")
    overrides = {"model.attention": "hard", "training.max_steps": 12, "training.save_every": 5}
    nmt.train(recipe, tmp_path / "uninterrupted", overrides)
    with pytest.raises(KeyboardInterrupt):
        nmt.train(recipe, tmp_path / "resumed", overrides, RecordingCallback(interrupt_step=8))
    recipe.parent.rename(tmp_path / "moved")
    nmt.train(
        tmp_path / "moved/recipe.yaml",
        tmp_path / "resumed",
        overrides,
        callback := RecordingCallback(),
    )
    assert ("Resuming at step 5." in callback.messages, callback.cached_count) == (True, None)
    expected, actual = (
        tmp_path / name / "model.safetensors" for name in ("uninterrupted", "resumed")
    )
    assert expected.read_bytes() == actual.read_bytes()


def test_changed_image_or_backbone_invalidates_features_and_run(tmp_path):
    recipe, overrides = write_captioning_project(tmp_path), {"training.max_steps": 1}
    nmt.train(recipe, tmp_path / "first", overrides)
    (tmp_path / "test.csv").write_text("0.png,A square")
    draw_square("pink", 0, 0).save(tmp_path / "1.png")
    (tmp_path / "2.png").write_bytes(b"broken")
    with pytest.raises(RunConflictError, match=r"data\.train: its content"):
        nmt.train(recipe, tmp_path / "first", overrides)
    overrides["data.test"] = str(tmp_path / "test.csv")
    nmt.train(recipe, tmp_path / "second", overrides)
    draw_square("black", 0, 0).save(tmp_path / "1.png")
    nmt.train(recipe, tmp_path / "third", overrides, callback := RecordingCallback())
    assert callback.cached_count == 191 - 2
    assert any(
        message.startswith(f"Skipped: {tmp_path / '2.png'} is not") for message in callback.messages
    )
    write_backbone(tmp_path / "backbone", seed=1)
    with pytest.raises(RunConflictError, match=r"model\.backbone: its content"):
        nmt.train(recipe, tmp_path / "third", overrides)
    nmt.train(recipe, tmp_path / "fourth", overrides, callback := RecordingCallback())
    assert callback.cached_count == 0


@pytest.mark.parametrize("model_type", ["vit", "clip", "resnet"])
def test_backbone_regions_are_in_row_major_order(tmp_path, model_type):
    backbone = Backbone(
        write_backbone(tmp_path, model_type), 32, 2, torch.device("cpu"), torch.float32
    )
    plain, marked = np.full((2, 32, 32, 3), 128, np.uint8)
    marked[:8, 24:] = 255, 0, 0
    regions = backbone([plain, marked]).astype(float)
    assert regions.shape == (2, 4, 16)
    assert np.abs(regions[1] - regions[0]).sum(1).argmax() == 1


def test_invalid_backbone_is_rejected(tmp_path):
    with pytest.raises(NmtError, match=r"has no config\.json"):
        resolve_backbone_directory(tmp_path)
    write_backbone(tmp_path)
    with pytest.raises(NmtError, match="64x64 images"):
        Backbone(tmp_path, 64, 2, torch.device("cpu"), torch.float32)
    config = json.loads((tmp_path / "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps(config | {"num_hidden_layers": 2}))
    with pytest.raises(NmtError, match="no weights for"):
        Backbone(tmp_path, 32, 2, torch.device("cpu"), torch.float32)
