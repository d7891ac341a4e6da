"""Language detection: `source=auto` and `/detect`."""

import shutil

import pytest
from libretranslatepy import LibreTranslateAPI

from nmt.server.language_detection import LanguageDetector
from nmt.server.registry import ModelRegistry
from tests.helpers.paths import CHECKOUT
from tests.helpers.server import start_server

RUN_DIRECTORY = CHECKOUT / "tests/fixtures/runs/format-1"
ENGLISH, GERMAN = "The woman sees a small cat.", "Die Frau sieht eine kleine Katze."
FRENCH = "Un chien court dans le parc avec les enfants."


@pytest.fixture(scope="module")
def client():
    with start_server(ModelRegistry([RUN_DIRECTORY])) as client:
        yield client


@pytest.mark.parametrize(
    "fields",
    [
        {"q": FRENCH, "source": "auto", "target": "de"},
        {"q": FRENCH},
        {"q": FRENCH.upper()},
        {"q": f'<p class="lead paragraph">{FRENCH}</p>', "format": "html"},
        {"q": [ENGLISH, FRENCH, ENGLISH]},
        {"q": GERMAN},
        {"q": "Merci beaucoup"},
        {"q": "Собака бежит по парку."},
        {"q": "狗在公园里跑。"},
    ],
)
def test_text_in_unserved_language_is_rejected(client, fields):
    response = client.post("/translate", fields)
    assert response.status_code == 400
    assert "was not detected as en" in response.json()["error"]
    assert client.post("/translate", fields | {"source": "en"}).ok


@pytest.mark.parametrize(
    "text",
    [
        "Hello",
        "OK",
        "dog",
        "A dog runs.",
        "Save changes",
        "THE DOG SLEEPS",
        "42",
        "",
        "☕",
        "Maria visits Paris.",
        "See https://example.org/une/page/en/francais",
        ENGLISH * 50,
    ],
)
def test_ordinary_english_is_accepted(client, text):
    response = client.post("/translate", {"q": text, "source": "auto", "target": "de"})
    assert response.json()["detectedLanguage"]["language"] == "en"


def test_detect_follows_libretranslate_protocol(client, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    api = LibreTranslateAPI(client.url)
    for text, language in (ENGLISH, "en"), (GERMAN, "de"):
        (detection,) = api.detect(text)
        assert detection["language"] == language
        assert 50 < detection["confidence"] <= 100
    assert client.post("/detect", {"q": FRENCH}).status_code == 400


def test_each_text_is_routed_by_detected_language(tmp_path):
    manifest = shutil.copytree(RUN_DIRECTORY, tmp_path / "fr-de") / "run.yaml"
    manifest.write_text(manifest.read_text().replace("source_lang: en", "source_lang: fr"))
    registry = ModelRegistry([RUN_DIRECTORY, manifest.parent])
    french_model = registry.find_model("translation", "fr-de")
    search = french_model.search
    french_model.search = lambda lines, **options: search(["42"] * len(lines), **options)
    with start_server(registry) as client:
        body = client.post("/translate", {"q": [ENGLISH, FRENCH, ENGLISH], "target": "de"}).json()
        english, french = client.translate(ENGLISH, source="en"), client.translate("", source="fr")
    assert [detection["language"] for detection in body["detectedLanguage"]] == ["en", "fr", "en"]
    assert body["translatedText"] == [english, french, english]
    assert english != french


def test_language_unknown_to_py3langid_is_detected_by_vocabulary():
    detector = LanguageDetector()
    detector.add_language("qaa", ["the", "woman", "sees", "small"])
    assert [detection.language for detection in detector.detect(ENGLISH, ["qaa"])] == ["qaa"]
    assert detector.detect(FRENCH, ["qaa"]) == []
