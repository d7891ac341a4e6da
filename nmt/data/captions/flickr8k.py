"""Flickr8k (Hodosh, Young and Hockenmaier 2013), in its official split."""

from nmt.config.captioning import CaptionFilesConfig
from nmt.data.datasets import get_corpus_directory
from nmt.io.downloads import Download

FLICKR8K_URL = "https://github.com/jbrownlee/Datasets/releases/download/Flickr8k"  # a mirror
_OFFICIAL_SPLIT_NAMES = {"train": "train", "valid": "dev", "test": "test"}


def get_flickr8k_split(split: str) -> tuple[CaptionFilesConfig, list[Download]]:
    """Return the files of `split` ("train", "valid" or "test"), and their downloads."""
    directory = get_corpus_directory("flickr8k")
    captions, images = directory / "Flickr8k.token.txt", directory / "Flicker8k_Dataset"
    name_list = directory / f"Flickr_8k.{_OFFICIAL_SPLIT_NAMES[split]}Images.txt"
    downloads = [
        Download(path, f"{FLICKR8K_URL}/Flickr8k_text.zip") for path in (captions, name_list)
    ]
    downloads.append(Download(images, f"{FLICKR8K_URL}/Flickr8k_Dataset.zip"))
    return CaptionFilesConfig(path=captions, images=images, only=name_list), downloads
