"""The web pages in Chromium. The captioner and the classifier are fakes with fixed weights."""

import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from nmt.demo import generate_pairs
from nmt.errors import NmtError
from nmt.server.registry import ModelRegistry
from tests.helpers.server import start_server

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

BROWSER_NAMES = "chromium", "chromium-browser", "google-chrome"
BROWSER_PATH = next(filter(None, map(shutil.which, BROWSER_NAMES)), None)
OFFLINE_FLAGS = (
    "--disable-background-networking --disable-component-update --disable-sync --disable-quic"
)
FIRST_LINE, SECOND_LINE = (source for source, _ in generate_pairs(2, 7))
MARKUP = '<img src="x" onerror="document.title=1">'
GET_WEIGHTS_SCRIPT = "words => words.map(word => +word.style.getPropertyValue('--weight'))"

pytestmark = pytest.mark.skipif(not BROWSER_PATH, reason="no Chromium on the PATH")


class FakeCaptioner:
    recipe = SimpleNamespace(task="captioning")

    def describe(self, images, attention):
        if not images[0].startswith(b"\x89PNG"):
            raise NmtError(f"{MARKUP} is broken.")
        weights = np.eye(6)[[0, 5]].reshape(2, 2, 3)
        return [
            SimpleNamespace(
                text=f"A {MARKUP}", score=-1, words=["A", f" {MARKUP}"], weights=weights
            )
        ]


class FakeClassifier:
    recipe = SimpleNamespace(task="classification")
    labels = "bad", MARKUP

    def classify(self, texts, explain):
        probability_fields = {"probability": 0.75, "probabilities": {"bad": 0.25, MARKUP: 0.75}}
        return [
            SimpleNamespace(
                label=MARKUP, words=["Good", f" {MARKUP}"], weights=[0.8, 0.2], **probability_fields
            )
        ]


@pytest.fixture(scope="module")
def registry(trained_run):
    models = {"images": FakeCaptioner(), "reviews": FakeClassifier()}
    with pytest.MonkeyPatch.context() as patch:
        models[trained_run.name] = ModelRegistry([trained_run]).find_model("translation", None)
        patch.setattr("nmt.server.registry.load", lambda directory: models[directory.name])
        return ModelRegistry([trained_run, Path("images"), Path("reviews")])


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=60_000)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=BROWSER_PATH, args=OFFLINE_FLAGS.split())


@pytest.fixture
def page(browser, registry):
    """An authenticated page. Teardown fails on a script error or a request to another host."""
    errors, request_urls = [], []
    with start_server(registry, api_key="secret", max_characters=300) as client:
        page = browser.new_page(base_url=client.url)
        page.on("pageerror", errors.append)
        page.on(
            "console", lambda entry: "Security Policy" in entry.text and errors.append(entry.text)
        )
        page.on("request", lambda request: request_urls.append(request.url))
        page.goto("/")
        page.get_by_label("API key").fill("secret")
        page.keyboard.press("Enter")
        yield page
        page.close()
    assert errors == []
    assert [
        url for url in request_urls if not url.removeprefix("blob:").startswith(client.url)
    ] == []


def test_hovering_target_word_highlights_attention_weights(page, registry):
    translator = registry.find_model("translation", None)
    first, second = translator.attention([FIRST_LINE, SECOND_LINE])
    page.get_by_label("Text to translate").fill(f"{FIRST_LINE}\n{SECOND_LINE}")
    page.locator(".output .word").nth(len(first.target) + 1).hover()
    assert page.locator(".output").inner_text() == "\n".join(
        translator.translate([FIRST_LINE, SECOND_LINE])
    )
    expected_weights = [0] * len(first.source) + list(second.weights[1] / second.weights[1].max())
    assert page.locator(".backdrop .word").evaluate_all(GET_WEIGHTS_SCRIPT) == pytest.approx(
        expected_weights, abs=0.01
    )
    page.locator("h1").hover()
    assert not any(page.locator(".backdrop .word").evaluate_all(GET_WEIGHTS_SCRIPT))


def test_clicking_alternative_selects_it(page, registry):
    (translation,) = registry.find_model("translation", None).search([FIRST_LINE], n_best=4)
    page.get_by_label("Text to translate").fill(FIRST_LINE)
    expected_texts = [candidate.text for candidate in translation.candidates]
    expect(page.locator(".alternatives button")).to_have_text(expected_texts)
    page.locator(".alternatives button").nth(1).click()
    expect(page.locator(".hint")).to_contain_text("this candidate")
    expect(page.locator(".output")).to_have_text(translation.candidates[1].text)


def test_markup_is_escaped_and_error_clears_output(page):
    page.get_by_label("Text to translate").fill(f"{FIRST_LINE} {MARKUP}")
    expect(page.locator(".hint")).to_contain_text("Point at a word")
    expect(page.locator(".output")).to_contain_text(MARKUP)
    expect(page.locator("img")).to_have_count(0)
    page.get_by_label("Text to translate").fill("a" * 301)
    expect(page.get_by_role("alert")).to_contain_text("Send up to 300")
    expect(page.locator(".output")).to_be_empty()


def test_classification_view_highlights_words(page):
    page.get_by_role("button", name="reviews").click()
    page.get_by_label("Text to classify").fill(f"Good {MARKUP}")
    expect(page.locator(".labels li")).to_have_text([f"{MARKUP}75.0%", "bad25.0%"])
    assert page.locator(".backdrop .word").evaluate_all(GET_WEIGHTS_SCRIPT) == [1, 0.25]
    expect(page.locator("img")).to_have_count(0)


def test_hovering_caption_word_draws_attention_map(page, tmp_path):
    Image.new("RGB", (300, 200), "teal").save(image_path := tmp_path / "teal.png")
    page.get_by_role("button", name="images").click()
    page.evaluate(
        """bytes => {
          const dataTransfer = new DataTransfer();
          dataTransfer.items.add(new File([new Uint8Array(bytes)], "teal.png"));
          document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
        }""",
        list(image_path.read_bytes()),
    )
    page.locator(".output .word").nth(1).hover()
    expect(page.locator(".output")).to_have_text(f"A {MARKUP}")
    overlay = page.locator("canvas")
    pixels = overlay.evaluate(
        "canvas => [...canvas.getContext('2d').getImageData(0, 0, 3, 2).data]"
    )
    assert [alpha > 0 for alpha in pixels[3::4]] == [True] * 5 + [False]
    assert overlay.bounding_box() == page.locator("img").bounding_box()
    page.locator("input").set_input_files(__file__)
    expect(page.get_by_role("alert")).to_have_text(f"{MARKUP} is broken.")


def test_api_reference_lists_endpoints(page):
    page.get_by_role("link", name="API").click()
    expect(page.locator("h2")).to_have_count(8)
    expect(page.locator("section").first).to_contain_text("translatedText")
