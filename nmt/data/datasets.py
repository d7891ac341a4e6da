"""Published parallel corpora, which `data.corpus` selects by name."""

import hashlib
import os
from dataclasses import dataclass, field
from pathlib import Path

from nmt.config.data import ParallelFilesConfig
from nmt.errors import NmtError
from nmt.io.downloads import Download
from nmt.text.languages import get_base_language

MULTI30K_URL = (
    "https://raw.githubusercontent.com/multi30k/dataset/"
    "a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw"
)
MULTI30K_SHA256 = {
    "train.cs.gz": "a65adb8b32e3bc664f21ecba7a6e7f6950fd1f405e135f7c312faabdb6255077",
    "train.de.gz": "726e39b2fa9eb9ffb6dc763fb35a179f80fae06ffc5d28b6ace5faa883de28a6",
    "train.en.gz": "d79cfa999dd4c51d2cb42499b6796d5a882c3a8a961923c25a898c90f8bbd56f",
    "train.fr.gz": "622e75069e9f4c577425c4f277116ce66e63a2401c0a2312d90073cb12379a3c",
    "val.cs.gz": "b63226e05c4bd5dd6a42897d74b86a1b9d2c31498252c572b1ea7f7996927fcc",
    "val.de.gz": "f0cba2f995189cf5770f29a8a9a537a3ad3f51657ad873405082ff6863a5e75a",
    "val.en.gz": "14f7d25ddd868909a9213e361768460edcacdd6ab9d1e77b92560dc10c10dc28",
    "val.fr.gz": "ca3106f1a72390591d25f6c45cb4cd39dec4cd3f123e099748a3ce5256c160e9",
    "test_2016_flickr.cs.gz": "200a4a74cc9560f051924abb9803be008d1908d77f747e9141aeb86dfd2797f1",
    "test_2016_flickr.de.gz": "9204244e408ccb38d2a55cfcd344df15005fc42a07a6e55ca6c52b6ababb8cc8",
    "test_2016_flickr.en.gz": "611d361c6334bc7246101d48097c13cf5c4413c5befc793cc629934359d532d9",
    "test_2016_flickr.fr.gz": "6d326e188d259fb1d04ac19eae3af956559b3a0b93d7635e56c90987c40c8b90",
}
TATOEBA_URL = "https://www.manythings.org/anki"
TATOEBA_CODES = {"zh": "cmn", "de": "deu", "fr": "fra", "ja": "jpn"}


@dataclass(frozen=True)
class PublishedCorpus:
    train: ParallelFilesConfig
    valid: ParallelFilesConfig | None = None
    tests: dict[str, ParallelFilesConfig] = field(default_factory=dict)
    downloads: list[Download] = field(default_factory=list)

    def get_downloads(self, entries: list[ParallelFilesConfig]) -> list[Download]:
        """Return the downloads that provide the files of `entries`."""
        paths = {path for files in entries for path in files.path + files.source + files.target}
        return [download for download in self.downloads if download.path in paths]


def get_published_corpus(name: str, source_lang: str, target_lang: str) -> PublishedCorpus:
    """Return the files and downloads of the corpus `name` for `source_lang` to `target_lang`."""
    get_corpus = _get_multi30k if name == "multi30k" else _get_tatoeba
    return get_corpus(
        get_corpus_directory(name), get_base_language(source_lang), get_base_language(target_lang)
    )


def get_corpus_directory(name: str) -> Path:
    """Return the directory of the corpus `name`, under $NMT_DATA or else ./data."""
    return (Path(os.environ.get("NMT_DATA") or "data").expanduser() / name).absolute()


def has_checksum_mismatch(download: Download) -> bool:
    """Return whether `download` has a published SHA-256 checksum that its local file lacks."""
    if not download.sha256:
        return False
    return hashlib.sha256(download.path.read_bytes()).hexdigest() != download.sha256


def _get_multi30k(directory: Path, source: str, target: str) -> PublishedCorpus:
    if source == target or not {source, target} <= {"en", "de", "fr", "cs"}:
        raise NmtError(
            f"data.corpus: multi30k has en, de, fr and cs, not {source} to {target}. Set "
            "source_lang and target_lang to two of them."
        )
    train, valid, test = (
        ParallelFilesConfig(
            source=(directory / f"{split}.{source}.gz",),
            target=(directory / f"{split}.{target}.gz",),
            encoding="utf-8",
        )
        for split in ("train", "val", "test_2016_flickr")
    )
    downloads = [
        Download(directory / name, f"{MULTI30K_URL}/{name}", sha256)
        for name, sha256 in MULTI30K_SHA256.items()
    ]
    return PublishedCorpus(train, valid, {"test2016": test}, downloads)


def _get_tatoeba(directory: Path, source: str, target: str) -> PublishedCorpus:
    code = TATOEBA_CODES.get(target if source == "en" else source)
    if not code or "en" not in (source, target):
        raise NmtError(
            f"data.corpus: tatoeba has en with {', '.join(TATOEBA_CODES)}, not {source} to "
            f"{target}. Download another pair from {TATOEBA_URL} and set data.train to it."
        )
    path = directory / f"{code}.txt"
    columns = (1, 2) if source == "en" else (2, 1)
    train = ParallelFilesConfig(
        path=(path,), encoding="utf-8", format="tsv", columns=columns, header=False, quoted=False
    )
    # The publisher updates these files, so only the archive's CRC can be verified.
    return PublishedCorpus(train, downloads=[Download(path, f"{TATOEBA_URL}/{code}-eng.zip")])
