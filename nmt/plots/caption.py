"""Plots the attention over an image for each word of its caption."""

import io
import math
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from numpy.typing import NDArray
from PIL import Image

from nmt.data.captions.images import load_image
from nmt.inference.captioner import Caption
from nmt.io.atomic import write_atomically
from nmt.plots.fonts import find_font_families

_PANEL_SIZE = 220  # pixels, of the image's longer side
_TITLE_HEIGHT, _PANEL_GAP = 30, 8  # pixels
_MAX_COLUMNS = 6
_DPI = 100
_OVERLAY_GRAY = 150  # a mid gray, which masks both dark and light regions
_MAX_OVERLAY_ALPHA = 0.85  # the opacity at zero attention weight


def draw_caption_attention(image_path: Path, caption: Caption, output_path: Path) -> None:
    """Write a PNG to `output_path`: the image at `image_path`, then a panel per word of `caption`.

    Each panel has a gray overlay whose opacity decreases with the attention weight.
    """
    assert caption.weights is not None
    image = load_image(image_path, _PANEL_SIZE)
    scale = _PANEL_SIZE / max(image.size)
    width, height = (max(1, round(side * scale)) for side in image.size)
    pixels = np.asarray(image.resize((width, height)))
    panels = [pixels, *(_overlay_attention(pixels, weights) for weights in caption.weights)]
    row_count = math.ceil(len(panels) / _MAX_COLUMNS)
    column_count = math.ceil(len(panels) / row_count)
    cell_width, cell_height = max(width, _PANEL_SIZE // 2) + _PANEL_GAP, height + _TITLE_HEIGHT
    figure_width = column_count * cell_width + _PANEL_GAP
    figure_height = row_count * cell_height + _PANEL_GAP
    figure = Figure((figure_width / _DPI, figure_height / _DPI), _DPI)
    font = FontProperties(find_font_families(caption.text), size=12)
    for index, (title, panel) in enumerate(zip(["", *caption.words], panels, strict=True)):
        row, column = divmod(index, column_count)
        left = column * cell_width + _PANEL_GAP
        bottom = (row_count - 1 - row) * cell_height + _PANEL_GAP
        figure.figimage(panel, left, bottom)
        title_position = left + width / 2, bottom + height + _PANEL_GAP
        figure.text(
            *title_position, title.strip(), transform=None, ha="center", font=font, parse_math=False
        )
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png")
    write_atomically(output_path, buffer.getvalue())


def _overlay_attention(
    pixels: NDArray[np.uint8], weights: NDArray[np.float32]
) -> NDArray[np.uint8]:
    height, width, _ = pixels.shape
    grid = Image.fromarray(weights / weights.max())
    attention = np.asarray(grid.resize((width, height), Image.Resampling.BICUBIC)).clip(0, 1)
    alpha = _MAX_OVERLAY_ALPHA * (1 - attention[:, :, None])
    return np.asarray(pixels * (1 - alpha) + _OVERLAY_GRAY * alpha, np.uint8)
