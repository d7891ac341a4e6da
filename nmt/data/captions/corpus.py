"""Reading and splitting of a captioning recipe's `data` section."""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from nmt.config.captioning import CaptioningDataConfig
from nmt.data.captions.files import NoteCallback, read_captions
from nmt.data.captions.flickr8k import get_flickr8k_split
from nmt.data.captions.images import UnreadableImageError, compute_image_digest
from nmt.data.pairs import SentencePairs
from nmt.data.splits import select_held_out
from nmt.errors import NmtError
from nmt.io.downloads import DownloadProgressCallback, download_missing


class CaptionedImage(NamedTuple):
    path: Path
    captions: list[str]


# Keyed by the digest of the file's content, which deduplicates copies of an image.
CaptionDataset = dict[bytes, CaptionedImage]


class CaptionSplits(NamedTuple):
    train: CaptionDataset
    valid: CaptionDataset
    held_out: dict[str, CaptionDataset]


def prepare_caption_corpus(
    data: CaptioningDataConfig,
    on_note: NoteCallback,
    on_progress: DownloadProgressCallback,
    *,
    hold_out_test: bool | None = None,
) -> CaptionSplits:
    """Return the training, validation and held-out images of `data`.

    `on_note` receives messages, and `on_progress` download progress. `hold_out_test` defaults to
    whether `data` has no test set; a resumed run passes its original value.
    """
    split_names = ("train", "valid", "test")
    configured = {
        split: dataset
        for split in split_names
        if (dataset := read_caption_split(data, split, on_note, on_progress))
    }
    train = configured.pop("train")
    for split, dataset in configured.items():
        if overlap := train.keys() & dataset.keys():
            on_note(f"Excluded from training: {len(overlap):,} images that are in data.{split}.")
            train = {digest: image for digest, image in train.items() if digest not in overlap}
    if hold_out_test is None:
        hold_out_test = "test" not in configured
    required = {"valid": "valid" not in configured, "test": hold_out_test}
    held_out = _extract_held_out(
        train, [split for split, is_required in required.items() if is_required]
    )
    if not train or not all(held_out.values()):
        raise NmtError(
            "data.train has too few images to train on after the validation and test split. "
            "Add more images, or set data.valid and data.test to other ones."
        )
    for split, dataset in held_out.items():
        on_note(f"Held out {len(dataset):,} images as {split}.")
    return CaptionSplits(train, (configured | held_out)["valid"], held_out)


def read_caption_split(
    data: CaptioningDataConfig,
    split: str,
    on_note: NoteCallback,
    on_progress: DownloadProgressCallback | None = None,
) -> CaptionDataset:
    """Return the `split` ("train", "valid" or "test") of `data`; empty if it is not configured.

    `on_note` receives messages, and `on_progress` download progress.
    """
    files = getattr(data, split)
    if files is None and data.corpus:
        files, downloads = get_flickr8k_split(split)
        download_missing(downloads, on_progress)
    if files is None:
        return {}
    dataset: CaptionDataset = {}
    errors = []
    for path, captions in read_captions(files, f"data.{split}", on_note).items():
        try:
            if captions:
                image = dataset.setdefault(compute_image_digest(path), CaptionedImage(path, []))
                image.captions.extend(captions)
            else:
                errors.append(f"{path} has no caption.")
        except UnreadableImageError as error:
            errors.append(str(error))
    if not dataset:
        raise NmtError(
            f"None of the images in {files.path} was found: {errors[0]} Set data.{split}.images "
            "to their directory."
        )
    for message in errors:
        on_note(f"Skipped: {message}")
    return dataset


def list_examples(dataset: CaptionDataset) -> list[tuple[str, list[str]]]:
    """Return the path and the captions of each image in `dataset`."""
    return [(str(image.path), image.captions) for image in dataset.values()]


def _extract_held_out(
    train: CaptionDataset, split_names: Collection[str]
) -> dict[str, CaptionDataset]:
    """Remove the held-out images, with all their captions, from `train` and return them."""
    hex_digests = [digest.hex() for digest in train]
    indices = (
        select_held_out(SentencePairs(hex_digests, hex_digests), list(split_names))
        if hex_digests
        else {}
    )
    digests = {
        split: [bytes.fromhex(hex_digests[index]) for index in indices[split]] for split in indices
    }
    return {split: {digest: train.pop(digest) for digest in digests[split]} for split in digests}
