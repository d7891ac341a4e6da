"""Prepares a captioning run for training: its backbone, tokenizer, features and manifest."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch

from nmt import hardware
from nmt.config.captioning import CaptioningRecipe
from nmt.data.captions.corpus import (
    CaptionDataset,
    CaptionSplits,
    list_examples,
    prepare_caption_corpus,
)
from nmt.data.captions.feature_cache import FeatureArray, FeatureCache
from nmt.data.captions.images import UnreadableImageError, load_square_pixels
from nmt.data.dataset import TokenizedDataset
from nmt.data.fingerprints import compute_fingerprint
from nmt.errors import NmtError
from nmt.io.checksums import compute_checksum
from nmt.models.backbone import BACKBONE_FILES, Backbone, resolve_backbone_directory
from nmt.runs.locking import has_weights
from nmt.runs.run import Run
from nmt.runs.run_files import FileContents, load_or_build_files
from nmt.tasks.base import TaskBuilder
from nmt.tasks.captioning.assets import (
    BACKBONE_DIRECTORY,
    TOKENIZER_FILE,
    CaptioningAssets,
    CaptioningCorpusStats,
)
from nmt.tasks.captioning.defaults import resolve_defaults
from nmt.tasks.captioning.model import get_backbone_dtype
from nmt.tasks.captioning.task import CaptioningTask
from nmt.text.tokenizer import Tokenizer
from nmt.training.callbacks import TrainingCallback

_FEATURES_VERSION = 1  # Increment it whenever the features of an image would change.
_SPACE_BEFORE_PUNCTUATION = re.compile(r" (?=[.,](?: |$))")  # As in "A dog runs ."


class CaptioningTaskBuilder(TaskBuilder[CaptioningRecipe]):
    def __init__(self, run: Run, recipe: CaptioningRecipe, callback: TrainingCallback) -> None:
        super().__init__(run, recipe, callback)
        self._splits = prepare_caption_corpus(
            recipe.data,
            callback.on_message,
            callback.on_download_progress,
            hold_out_test=self._hold_out_test,
        )
        self._backbone_directory = self._resolve_backbone_directory()

    def build_task(self, device: torch.device) -> CaptioningTask:
        run, recipe = self._run, self._recipe
        backbone_files = {
            f"{BACKBONE_DIRECTORY}/{name}": (self._backbone_directory / name).read_bytes()
            for name in BACKBONE_FILES
        }
        pretrained = Tokenizer.load(recipe.tokenizer.model) if recipe.tokenizer.model else None
        fingerprints = self._compute_fingerprints(backbone_files, pretrained)
        files = load_or_build_files(
            run, recipe, fingerprints, lambda: backbone_files | self._build_tokenizer(pretrained)
        )
        backbone = self._load_backbone(device)
        cache = self._compute_features(backbone, fingerprints["model.backbone"])
        splits = _drop_unreadable_images(self._splits, cache)
        tokenizer = Tokenizer(files[TOKENIZER_FILE])
        targets = TokenizedDataset.from_lists(tokenizer.encode(_list_captions(splits.train)))
        region_count, feature_size = backbone.feature_shape
        stats = _compute_corpus_stats(splits.train, targets, feature_size)
        defaults = resolve_defaults(recipe, stats.target_token_count, len(tokenizer))
        held_out_sets = {name: list_examples(split) for name, split in splits.held_out.items()}
        self._write_run(defaults, fingerprints, files, held_out_sets, stats)
        self._callback.on_message(
            f"Training on {stats.caption_count:,} captions of {stats.image_count:,} images, with "
            f"{region_count} regions each; validating on {len(splits.valid):,} images."
        )
        return CaptioningTask(CaptioningAssets.read(run), splits, targets, cache, device)

    def _resolve_backbone_directory(self) -> Path:
        """A run resumed with the same Hub name uses its own copy, since the Hub's may change."""
        run, name = self._run, self._recipe.model.backbone
        stored_name = run.recipe.to_flat_dict().get("model.backbone") if has_weights(run) else None
        if isinstance(name, str):
            if name == stored_name:
                return resolve_backbone_directory(run.get_path(BACKBONE_DIRECTORY))
            self._callback.on_message(f"Fetching the backbone {name}.")
        return resolve_backbone_directory(name)

    def _compute_fingerprints(
        self, backbone_files: FileContents, pretrained: Tokenizer | None
    ) -> dict[str, str]:
        backbone_checksums = "".join(map(compute_checksum, backbone_files.values()))
        return {
            "data.train": _compute_dataset_fingerprint(self._splits.train),
            "data.valid": _compute_dataset_fingerprint(self._splits.valid),
            "model.backbone": compute_checksum(backbone_checksums.encode()),
            **({"tokenizer.model": compute_checksum(pretrained.model_bytes)} if pretrained else {}),
        }

    def _build_tokenizer(self, pretrained: Tokenizer | None) -> FileContents:
        config, captions = self._recipe.tokenizer, _list_captions(self._splits.train)
        tokenizer = pretrained or Tokenizer.train(captions, config.type, config.vocab_size)
        return {TOKENIZER_FILE: tokenizer.model_bytes}

    def _load_backbone(self, device: torch.device) -> Backbone:
        config, precision = self._recipe.model, self._recipe.training.precision
        dtype = get_backbone_dtype(hardware.select_training_dtype(precision, device), device)
        return Backbone(self._backbone_directory, config.image_size, config.grid, device, dtype)

    def _compute_features(self, backbone: Backbone, backbone_fingerprint: str) -> FeatureCache:
        images = self._splits.train | self._splits.valid

        def extract_features(digests: Sequence[bytes]) -> dict[bytes, FeatureArray]:
            pixels = {}
            for digest in digests:
                try:
                    pixels[digest] = load_square_pixels(images[digest].path, backbone.image_size)
                except UnreadableImageError as error:
                    self._callback.on_message(f"Skipped: {error}")
            return dict(zip(pixels, backbone([*pixels.values()]), strict=True)) if pixels else {}

        shape = backbone.feature_shape
        key = _FEATURES_VERSION, backbone_fingerprint, backbone.image_size, shape, backbone.dtype
        cache = FeatureCache(compute_checksum(repr(key).encode())[:32], shape)
        on_progress = partial(self._callback.on_preprocessing_progress, "Computing features")
        cache.compute_missing([*images], extract_features, on_progress)
        return cache


def _compute_dataset_fingerprint(dataset: CaptionDataset) -> str:
    return compute_fingerprint([digest.hex(), *image.captions] for digest, image in dataset.items())


def _list_captions(dataset: CaptionDataset) -> list[str]:
    captions = (caption for image in dataset.values() for caption in image.captions)
    return [_SPACE_BEFORE_PUNCTUATION.sub("", caption) for caption in captions]


def _drop_unreadable_images(splits: CaptionSplits, cache: FeatureCache) -> CaptionSplits:
    train, valid = (
        {digest: image for digest, image in split.items() if digest in cache}
        for split in (splits.train, splits.valid)
    )
    if not (train and valid):
        raise NmtError(
            f"No image for {'validation' if train else 'training'} can be read. Repair the "
            "skipped files listed above, or add other images."
        )
    return splits._replace(train=train, valid=valid)


def _compute_corpus_stats(
    train: CaptionDataset, targets: TokenizedDataset, feature_size: int
) -> CaptioningCorpusStats:
    return CaptioningCorpusStats(
        photographs=len(train),
        captions=len(targets),
        target_tokens=len(targets.ids) + len(targets),
        long_caption=max(16, int(1.25 * np.quantile(targets.lengths, 0.999))),
        feature_size=feature_size,
    )
