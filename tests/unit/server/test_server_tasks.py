"""The captioning and classification endpoints, on runs trained for 10 steps."""

import io

import numpy as np
import pytest

import nmt
from nmt.server.registry import ModelRegistry
from tests.helpers.captioning import draw_square, write_captioning_project
from tests.helpers.classification import KEYWORDS_BY_LABEL, write_classification_project
from tests.helpers.server import start_server

pytestmark = pytest.mark.usefixtures("isolated_feature_cache")

TEXTS = ["The film was SUPERB", "电影差\r\nawful <b>", ""]


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    run_directories = []
    for name, write_project, overrides in [
        ("images", write_captioning_project, {}),
        ("reviews", write_classification_project, {}),
        ("no-attention", write_classification_project, {"model.pooling": "last"}),
    ]:
        recipe = write_project(directory := tmp_path_factory.mktemp(name))
        result = nmt.train(recipe, directory / name, {"training.max_steps": 10, **overrides})
        run_directories.append(result.folder)
    return ModelRegistry(run_directories)


@pytest.fixture(scope="module")
def client(registry):
    with start_server(registry) as client:
        yield client


def test_caption_endpoint_matches_captioner(client, registry):
    draw_square("red", 1, 2).save(file := io.BytesIO(), "PNG")
    files = {"image": ("red.png", file.getvalue())}
    (caption,) = registry.find_model("captioning", None).describe([file.getvalue()], attention=True)
    expected = {"caption": caption.text, "score": pytest.approx(caption.score)}
    assert client.post("/caption", files=files).json() == expected
    body = client.post("/caption", files=files, data={"attention": "true"}).json()
    assert np.array(body.pop("weights")) == pytest.approx(caption.weights, abs=1e-4)
    assert body == expected | {"words": caption.words}


def test_image_field_is_not_interpreted_as_path(client, tmp_path):
    draw_square("red", 1, 2).save(path := tmp_path / "red.png")
    response = client.post("/caption", files={"image": (None, str(path))})
    assert (response.status_code, response.json()["error"][:7]) == (400, "Image 1")


def test_classify_endpoint_matches_classifier(client, registry):
    bodies = client.post("/classify", {"q": TEXTS, "explain": True}).json()
    expected = registry.find_model("classification", None).classify(TEXTS, explain=True)
    for body, prediction in zip(bodies, expected, strict=True):
        assert (body["label"], body.get("words", [])) == (prediction.label, prediction.words)
        assert body["probabilities"] == pytest.approx(prediction.probabilities)
        assert body.get("weights", []) == pytest.approx(prediction.weights, abs=1e-4)


@pytest.mark.parametrize("fields", [{}, {"model": "no-attention", "explain": True}])
def test_weights_are_omitted_unless_requested_and_available(client, fields):
    body = client.post("/classify", data={"q": TEXTS[0], **fields}).json()
    assert list(body) == ["label", "probability", "probabilities"]


def test_models_endpoint_lists_runs(client):
    labels = sorted(KEYWORDS_BY_LABEL)
    assert client.get("/models").json()[:2] == [
        {"name": "images", "task": "captioning"},
        {"name": "reviews", "task": "classification", "labels": labels},
    ]
    assert client.get("/languages").json() == []
