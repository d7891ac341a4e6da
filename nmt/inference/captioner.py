"""Inference with a captioning run."""

import math
import os
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nmt import hardware
from nmt.config.schema import DecodingConfig
from nmt.data.captions.images import (
    ImageSource,
    PixelArray,
    UnreadableImageError,
    load_square_pixels,
)
from nmt.errors import UsageError
from nmt.inference.base import load_model
from nmt.inference.config_overrides import apply_overrides
from nmt.isolation import public_api
from nmt.models.backbone import BACKBONE_FILES, Backbone
from nmt.runs.run import Run
from nmt.search.beam_search import Hypothesis
from nmt.tasks.captioning.assets import BACKBONE_DIRECTORY, CaptioningAssets
from nmt.tasks.captioning.model import get_backbone_dtype
from nmt.tasks.captioning.search import CaptionSearcher
from nmt.text.piece_mapping import get_piece_texts, group_pieces_into_words

_BATCH_SIZE = 32


class Caption(NamedTuple):
    text: str
    score: float  # Length-normalized log-probability.
    words: list[str]  # With their leading spaces.
    # [words, rows, columns], over the whole image in display orientation. Sums to 1 for each word.
    weights: NDArray[np.float32] | None


@public_api
class Captioner:
    """Captions images, each given as a file's path or its bytes. Thread-safe."""

    def __init__(
        self, run: str | os.PathLike[str], *, device: str = "auto", precision: str | None = None
    ) -> None:
        self.run = Run(run)
        self._assets = CaptioningAssets.read(self.run)
        self.recipe = self._assets.recipe
        config = apply_overrides(self.recipe.decoding, precision=precision)
        torch_device, self.precision = hardware.configure_decoding(device, config.precision)
        model = load_model(self.run, self._assets.build_model)
        self._searcher = CaptionSearcher(
            model.to(torch_device), self._assets, self.precision, config.precision
        )
        for name in BACKBONE_FILES:
            self.run.read_file(f"{BACKBONE_DIRECTORY}/{name}")  # Verifies the checksum.
        sizes = self.recipe.model.image_size, self.recipe.model.grid
        dtype = get_backbone_dtype(self.precision, torch_device)
        directory = self.run.get_path(BACKBONE_DIRECTORY)
        self._backbone = Backbone(directory, *sizes, torch_device, dtype)

    def caption(self, images: Iterable[ImageSource], *, beam: int | None = None) -> list[str]:
        """Return the caption of each of `images`. `beam` overrides the run's beam size."""
        return [caption.text for caption in self.describe(images, beam=beam)]

    def describe(
        self, images: Iterable[ImageSource], *, beam: int | None = None, attention: bool = False
    ) -> list[Caption]:
        """Like `caption`, but return scores and words too, and weights if `attention` is set."""
        captions = []
        for result in self.iter_captions(images, beam=beam, attention=attention):
            if isinstance(result, UnreadableImageError):
                raise result
            captions.append(result)
        return captions

    def iter_captions(
        self, images: Iterable[ImageSource], *, beam: int | None = None, attention: bool = False
    ) -> Iterator[Caption | UnreadableImageError]:
        """Like `describe`, but lazy, and yield an unreadable image's error instead of raising."""
        if isinstance(images, str | bytes | os.PathLike):
            raise UsageError("Expected a list of images, such as [path], but got a single image.")
        config = apply_overrides(self.recipe.decoding, beam=beam)
        remaining = (self._load_pixels(image, number) for number, image in enumerate(images, 1))
        while batch := list(islice(remaining, _BATCH_SIZE)):
            readable = [item for item in batch if not isinstance(item, UnreadableImageError)]
            captions = self._caption_batch(readable, config, attention)
            for item in batch:
                yield item if isinstance(item, UnreadableImageError) else next(captions)

    def _load_pixels(self, image: ImageSource, number: int) -> PixelArray | UnreadableImageError:
        if not isinstance(image, str | bytes | os.PathLike):
            raise UsageError(f"Image {number} is {image!r:.40}, but must be a path or bytes.")
        try:
            return load_square_pixels(image, self._backbone.image_size, f"Image {number}")
        except UnreadableImageError as error:
            return error

    def _caption_batch(
        self, images: list[PixelArray], config: DecodingConfig, needs_attention: bool
    ) -> Iterator[Caption]:
        features, searcher = self._backbone(images), self._searcher
        hypotheses = searcher.search(features, config.beam, config.length_penalty)
        weights = (
            searcher.compute_attention(features, hypotheses)
            if needs_attention
            else [None] * len(hypotheses)
        )
        yield from map(self._build_caption, hypotheses, weights)

    def _build_caption(
        self, hypothesis: Hypothesis, token_weights: NDArray[np.float32] | None
    ) -> Caption:
        tokenizer = self._assets.tokenizer
        (text,) = tokenizer.decode([hypothesis.tokens])
        words, word_indices = group_pieces_into_words(get_piece_texts(tokenizer, hypothesis.tokens))
        if token_weights is None:
            return Caption(text.strip(), hypothesis.score, words, None)
        grid_size, indices = math.isqrt(token_weights.shape[1]), np.array(word_indices)
        means = [token_weights[: len(indices)][indices == i].mean(0) for i in range(len(words))]
        word_weights = np.reshape(means, (-1, grid_size, grid_size))
        return Caption(text.strip(), hypothesis.score, words, word_weights)
