"""A corpus with cached metadata, reread only if its files change or its text is needed."""

import json
import stat
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from pydantic import TypeAdapter

from nmt.config.data import ParallelDataConfig
from nmt.data.parallel.corpus import CorpusMetadata, ParallelCorpus, prepare_parallel_corpus
from nmt.data.parallel.corpus_files import CorpusFiles, Languages
from nmt.data.parallel.spool import SpooledPairs
from nmt.data.readers.entries import expand_glob
from nmt.errors import NmtError
from nmt.io.cache import Cache
from nmt.io.downloads import DownloadProgressCallback, download_missing

_CACHE_ENTRY, _METADATA_FILE = "corpus", "outline.json"
_METADATA_ADAPTER = TypeAdapter(CorpusMetadata)
_LARGE_CORPUS_BYTES = 50_000_000  # Above this size, reading is slow enough to be announced.
_NANOSECONDS_PER_SECOND = 10**9


class CachedCorpus:
    def __init__(
        self,
        cache: Cache,
        data: ParallelDataConfig,
        languages: Languages,
        hold_out_test: bool | None,
        on_progress: DownloadProgressCallback,
        on_note: Callable[[str], None],
    ) -> None:
        """Load the metadata of `data` from `cache`, or else read the corpus.

        `languages`, `hold_out_test` and `on_progress` are as in `prepare_parallel_corpus`, and
        `on_note` receives messages. Nothing is written to the run directory, which need not exist.
        """
        corpus_files = CorpusFiles(data, languages)
        download_missing(corpus_files.get_downloads(corpus_files.entries), on_progress)
        if hold_out_test is None:
            hold_out_test = not corpus_files.has_test_set
        patterns = (
            pattern
            for files, _ in corpus_files.entries
            for pattern in files.path + files.source + files.target
        )
        self._paths = [path for pattern in patterns for path in expand_glob(pattern)]
        self._key = (
            data.model_dump(),
            languages,
            hold_out_test,
            list(map(_get_file_signature, self._paths)),
        )
        self._cache, self._on_note = cache, on_note
        self._prepare_corpus = partial(
            prepare_parallel_corpus, data, *languages, hold_out_test=hold_out_test
        )
        self._corpus: ParallelCorpus | None = None
        if entry_directory := cache.find(_CACHE_ENTRY, self._key):
            self._json = (entry_directory / _METADATA_FILE).read_text()
        else:
            self._json = json.dumps(
                _METADATA_ADAPTER.dump_python(self._read_corpus(), by_alias=True)
            )
        self._is_cached = entry_directory is not None
        self.metadata = _METADATA_ADAPTER.validate_python(json.loads(self._json))

    def load_train_pairs(self) -> SpooledPairs:
        """Return the training pairs, reading the corpus if its text is not loaded."""
        corpus = self._corpus or self._read_corpus()
        if corpus.fingerprints != self.metadata.fingerprints:
            raise NmtError("The data changed while it was being read. Run the same command again.")
        return corpus.train

    def save_metadata(self) -> None:
        """Write the metadata to the cache. The caller must hold the run directory's lock."""
        if not self._is_cached:
            self._cache.put(
                _CACHE_ENTRY,
                self._key,
                lambda entry: (entry / _METADATA_FILE).write_text(self._json),
            )

    def release_text(self) -> None:
        """Drop the reference to the corpus text, which frees its temporary file."""
        self._corpus = None

    def _read_corpus(self) -> ParallelCorpus:
        if (byte_count := sum(path.stat().st_size for path in self._paths)) > _LARGE_CORPUS_BYTES:
            self._on_note(f"Reading {byte_count / 1e6:,.0f} MB of data.")
        self._corpus = self._prepare_corpus(scratch_directory=self._cache.get_scratch_directory())
        return self._corpus


def _get_file_signature(path: Path) -> object:
    """Return a value that changes on any write to `path`, even if its mtime is restored."""
    file_stat = path.stat()
    if not stat.S_ISREG(file_stat.st_mode):
        return time.time_ns()  # A pipe's content cannot be cached, so force a miss.
    # A further write within the timestamp resolution would not change ctime, so wait it out.
    resolution = (
        _NANOSECONDS_PER_SECOND // 50
        if file_stat.st_ctime_ns % _NANOSECONDS_PER_SECOND
        else 2 * _NANOSECONDS_PER_SECOND
    )
    if 0 <= (age := time.time_ns() - file_stat.st_ctime_ns) < resolution:
        time.sleep((resolution - age) / _NANOSECONDS_PER_SECOND)
    return path, file_stat.st_size, file_stat.st_mtime_ns, file_stat.st_ctime_ns, file_stat.st_ino
