"""Words shaded by their attention weights, as terminal text or HTML."""

from collections.abc import Iterator, Sequence
from html import escape

from rich.color import Color
from rich.style import Style
from rich.text import Text

_HIGHLIGHT_RGB = 255, 150, 30  # black text is legible on it at every intensity
_MIN_INTENSITY = 0.05  # relative to the maximum weight; a word below it is not shaded

# </body> and </html> are optional, so the page is valid after each appended fragment.
HTML_HEADER = """\
<!doctype html>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Attention</title>
<style>
body { max-width: 50em; margin: 1em auto; padding: 0 1em; color: #000; background: #fff;
       font: 16px/1.7 system-ui, sans-serif }
h2 { margin: 1em 0 0; font-size: 0.85em; color: #555 }
p { margin: 0; white-space: pre-wrap; overflow-wrap: anywhere }
span { border-radius: 3px; print-color-adjust: exact }
</style>
"""


def render_html(heading: str, words: Sequence[str], weights: Sequence[float]) -> str:
    """Return `heading` and `words`, shaded by `weights`, as a fragment to follow `HTML_HEADER`."""
    spans = (
        f'<span style="background:{background.name}" title="{weight:.3f}">{escape(text)}</span>'
        if background
        else escape(text)
        for text, weight, background in _iter_spans(words, weights)
    )
    return f'<h2>{escape(heading)}</h2>\n<p dir="auto">{"".join(spans)}</p>\n'


def render_rich_text(words: Sequence[str], weights: Sequence[float]) -> Text:
    """Return `words` as terminal text, with backgrounds shaded by `weights`."""
    text = Text()
    for span_text, _, background in _iter_spans(words, weights):
        text.append(span_text, Style(color="#000000", bgcolor=background) if background else None)
    return text


def _iter_spans(
    words: Sequence[str], weights: Sequence[float]
) -> Iterator[tuple[str, float, Color | None]]:
    """Yield `(text, weight, background)` for each word's leading space, then for the word."""
    max_weight = max(weights, default=0) or 1
    for word, weight in zip(words, weights, strict=True):
        stripped_word, intensity = word.lstrip(), weight / max_weight
        background = Color.from_rgb(
            *(255 - intensity * (255 - channel) for channel in _HIGHLIGHT_RGB)
        )
        yield word.removesuffix(stripped_word), 0, None
        yield stripped_word, weight, background if intensity >= _MIN_INTENSITY else None
