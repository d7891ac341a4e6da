"""Resolution of each split's files, from a published corpus and the recipe's entries."""

from collections.abc import Iterable
from typing import NamedTuple

from nmt.config.data import ParallelDataConfig, ParallelFilesConfig, TrainFilesConfig
from nmt.data.datasets import get_published_corpus
from nmt.io.downloads import Download

Languages = tuple[str, str]


class DataEntry(NamedTuple):
    files: ParallelFilesConfig
    prefix: str  # precedes its option names in messages, such as "data.train."


class CorpusFiles:
    def __init__(
        self, data: ParallelDataConfig, languages: Languages, prefix: str | None = None
    ) -> None:
        """Resolve `data` for `languages`. `prefix` overrides each entry's prefix in messages."""
        self._encoding, self._prefix = data.encoding, prefix
        self.corpora = data.train or (TrainFilesConfig(corpus=data.corpus),)
        names = filter(None, [data.corpus, *(files.corpus for files in self.corpora)])
        self._published = {name: get_published_corpus(name, *languages) for name in names}
        train = (
            self._published[files.corpus].train if files.corpus else files for files in self.corpora
        )
        self.train = self._make_entries(train, "train")
        self.valid = self._make_entries(data.valid, "valid")
        self.tests = {
            name: self._make_entries(
                configs, "test" if list(data.test) == ["test"] else f"test.{name}"
            )
            for name, configs in data.test.items()
            if configs
        }
        self.has_test_set = bool(self.tests)
        if data.corpus:
            corpus = self._published[data.corpus]
            self.valid = self.valid or self._make_entries(filter(None, [corpus.valid]), "valid")
            tests = {
                name: self._make_entries([files], "test") for name, files in corpus.tests.items()
            }
            self.tests, self.has_test_set = tests | self.tests, bool(tests)

    @property
    def test_entries(self) -> list[DataEntry]:
        return [entry for test in self.tests.values() for entry in test]

    @property
    def entries(self) -> list[DataEntry]:
        return [*self.train, *self.valid, *self.test_entries]

    def get_downloads(self, entries: list[DataEntry]) -> list[Download]:
        """Return the downloads that provide the files of `entries`."""
        files = [entry.files for entry in entries]
        return [
            download
            for corpus in self._published.values()
            for download in corpus.get_downloads(files)
        ]

    def _make_entries(self, configs: Iterable[ParallelFilesConfig], key: str) -> list[DataEntry]:
        configs = list(configs)
        return [
            DataEntry(
                files.model_copy(update={"encoding": files.encoding or self._encoding}),
                self._prefix or (f"data.{key}.{index}." if len(configs) > 1 else f"data.{key}."),
            )
            for index, files in enumerate(configs)
        ]
