"""Published classification corpora, which `data.corpus` selects by name."""

from dataclasses import replace
from pathlib import Path

from nmt.config.classification import ClassificationDataConfig, LabeledFilesConfig
from nmt.data.datasets import get_corpus_directory
from nmt.data.labels.examples import LabeledDataset
from nmt.data.labels.files import list_text_files, read_labeled_files
from nmt.errors import NmtError
from nmt.io.downloads import Download, DownloadProgressCallback, download_missing
from nmt.io.text_files import read_lines

IMDB_URL = "https://ai.stanford.edu/~amaas/data/sentiment/aclImdb_v1.tar.gz"
IMDB_SHA256 = "c40f74a18d3b61f90feba1e17730e0d38e8b97c05fde7008942e91923d1658fe"
WEIBO_URL = "https://raw.githubusercontent.com/dengxiuqi/weibo2018/master"


def read_published_split(
    name: str, split: str, on_progress: DownloadProgressCallback | None, notes: list[str]
) -> LabeledDataset:
    """Return the `split` ("train" or "test") of the corpus `name`, downloading it if necessary.

    `on_progress` receives download progress. Reader messages are appended to `notes`.
    """
    read_split = _read_imdb if name == "imdb" else _read_weibo
    return read_split(get_corpus_directory(name), split, on_progress, notes)


def _read_imdb(
    directory: Path, split: str, on_progress: DownloadProgressCallback | None, notes: list[str]
) -> LabeledDataset:
    download_missing([Download(directory / "aclImdb", IMDB_URL, IMDB_SHA256)], on_progress)
    split_directory = directory / "aclImdb" / split
    files = LabeledFilesConfig(path=(split_directory,))
    data = ClassificationDataConfig(train=files, labels={"neg": "negative", "pos": "positive"})
    reviews = read_labeled_files(files, data, "data.corpus", notes)
    return (
        replace(reviews, group_keys=_read_movie_urls(split_directory, len(reviews)))
        if split == "train"
        else reviews
    )


def _read_movie_urls(split_directory: Path, review_count: int) -> list[str]:
    """Return each review's movie, so that validation, like the test split, has unseen movies."""
    movie_urls = []
    for label in "neg", "pos":
        urls = {
            str(index): url
            for index, url in enumerate(read_lines(split_directory / f"urls_{label}.txt"))
        }
        movie_urls += [
            urls.get(path.name.partition("_")[0], "")
            for path in list_text_files(split_directory / label)
        ]
    if len(movie_urls) != review_count or not all(movie_urls):
        raise NmtError(
            f"{split_directory} differs from the published corpus. Delete "
            f"{split_directory.parent} to download it again."
        )
    return movie_urls


def _read_weibo(
    directory: Path, split: str, on_progress: DownloadProgressCallback | None, notes: list[str]
) -> LabeledDataset:
    path = directory / f"{split}.txt"
    download_missing([Download(path, f"{WEIBO_URL}/{path.name}")], on_progress)
    files = LabeledFilesConfig(
        path=(path,), delimiter=",", columns=(3, 2), header=False, extra_cells="join"
    )
    data = ClassificationDataConfig(train=files, labels={"0": "negative", "1": "positive"})
    return read_labeled_files(files, data, "data.corpus", notes)
