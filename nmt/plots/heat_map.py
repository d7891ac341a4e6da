"""Renders a source-target attention matrix as terminal text, an image or an HTML page."""

import html
import io
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rich.cells import cell_len

from nmt.errors import NmtError, UsageError
from nmt.inference.attention import AttentionMap
from nmt.io.atomic import write_atomically

_SHADES = "·░▒▓█"
_MAX_AXIS_LENGTH = 200  # rows or columns of a saved heat map
_INCHES_PER_CELL = 0.34
_HTML_TEMPLATE = """\
<!doctype html>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Attention</title>
<style>
  body {{ font: 16px system-ui, sans-serif; margin: 2em; background: white; color: #1c2430 }}
  table {{ border-spacing: 2px }}
  th {{ font-weight: normal; text-align: end; padding: 0 .5em; white-space: nowrap }}
  thead th {{ writing-mode: vertical-rl; padding: .5em 0 }}
  td {{ min-width: 2em; height: 2em; border-radius: 3px; outline: 1px solid #eef1f5 }}
  tbody tr:hover th {{ text-decoration: underline }}
</style>
<table>
<thead lang="{source_lang}"><tr><th></th>{header}</tr></thead>
<tbody lang="{target_lang}">
{rows}
</tbody>
</table>
"""


def format_heat_map(attention: AttentionMap, width: int) -> str:
    """Return `attention` as text. Columns beyond `width` terminal cells wrap to a new block."""
    margin = max(map(cell_len, attention.target))
    widths = [max(2, cell_len(label)) for label in attention.source]
    levels = (attention.weights * len(_SHADES) + 0.5).astype(int).clip(0, len(_SHADES) - 1)
    blocks = []
    for columns in _wrap_columns(widths, width - margin):
        header = (_pad_to_width(attention.source[column], widths[column]) for column in columns)
        lines = [" ".join([" " * margin, *header]).rstrip()]
        for label, row in zip(attention.target, levels, strict=True):
            cells = (_SHADES[row[column]] * widths[column] for column in columns)
            lines.append(" ".join([_pad_to_width(label, margin), *cells]))
        blocks.append("\n".join(lines))
    return "\n\n".join(blocks)


def save_heat_map(attention: AttentionMap, path: Path, source_lang: str, target_lang: str) -> None:
    """Write `attention` to `path` as PNG, SVG or HTML, according to the file extension.

    `source_lang` and `target_lang` set the `lang` attributes of the HTML.
    """
    file_format = path.suffix.lower().removeprefix(".")
    if file_format not in ("png", "svg", "html"):
        raise UsageError(f"{path}: the file name of a heat map must end in .png, .svg or .html.")
    if max(attention.weights.shape) > _MAX_AXIS_LENGTH:
        raise NmtError(
            f"A heat map has at most {_MAX_AXIS_LENGTH} rows and columns. Use a shorter text."
        )
    is_html = file_format == "html"
    content = (
        _render_html(attention, source_lang, target_lang)
        if is_html
        else _render_image(attention, file_format)
    )
    write_atomically(path, content)


def _wrap_columns(widths: list[int], max_width: int) -> Iterator[range]:
    start = used_width = 0
    for column, width in enumerate(widths):
        if used_width and used_width + width + 1 > max_width:
            yield range(start, column)
            start, used_width = column, 0
        used_width += width + 1
    yield range(start, len(widths))


def _pad_to_width(text: str, width: int) -> str:
    return text + " " * (width - cell_len(text))


def _render_html(attention: AttentionMap, source_lang: str, target_lang: str) -> bytes:
    def format_cell(weight: float) -> str:
        return f'<td title="{weight:.2f}" style="background: rgb(8 69 148 / {weight:.3f})"></td>'

    rows = (
        f'<tr><th dir="auto">{html.escape(label)}</th>{"".join(map(format_cell, weights))}</tr>'
        for label, weights in zip(attention.target, attention.weights.tolist(), strict=True)
    )
    return _HTML_TEMPLATE.format(
        source_lang=html.escape(source_lang),
        target_lang=html.escape(target_lang),
        header="".join(f"<th><bdi>{html.escape(label)}</bdi></th>" for label in attention.source),
        rows="\n".join(rows),
    ).encode()


def _render_image(attention: AttentionMap, file_format: str) -> bytes:
    from matplotlib import rc_context  # slow to import, and unused for text output
    from matplotlib.figure import Figure

    from nmt.plots.fonts import find_font_families

    # An SVG stores labels as text, which the viewer renders with its own fonts.
    families = find_font_families(
        "".join(attention.source + attention.target), require_coverage=file_format == "png"
    )
    style: Any = {"font.family": families, "svg.fonttype": "none", "text.parse_math": False}
    buffer = io.BytesIO()
    with rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        height, width = attention.weights.shape
        figure = Figure(figsize=(_INCHES_PER_CELL * width, _INCHES_PER_CELL * height))
        axes = figure.add_axes((0, 0, 1, 1))
        axes.pcolormesh(attention.weights, cmap="Blues", vmin=0, vmax=1, edgecolors="white")
        axes.invert_yaxis()
        axes.xaxis.tick_top()
        label_style: dict[str, Any] = {"rotation": 45, "ha": "left", "rotation_mode": "anchor"}
        axes.set_xticks([index + 0.5 for index in range(width)], attention.source, **label_style)
        axes.set_yticks([index + 0.5 for index in range(height)], attention.target)
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
        figure.savefig(buffer, format=file_format, dpi=120, bbox_inches="tight")
    return buffer.getvalue()
