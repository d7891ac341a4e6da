"""Reading, filtering and splitting of a translation recipe's `data` section."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nmt.config.data import ParallelDataConfig
from nmt.data.datasets import has_checksum_mismatch
from nmt.data.fingerprints import compute_fingerprint
from nmt.data.pairs import FilePairs, TestSet
from nmt.data.parallel.cleaning import CorpusFilter, report_file_diagnostics
from nmt.data.parallel.corpus_files import CorpusFiles, DataEntry, Languages
from nmt.data.parallel.filters import compute_lengths
from nmt.data.parallel.report import CorpusReport
from nmt.data.parallel.sampling import WeightedCorpusSampler
from nmt.data.parallel.spool import SpooledPairs, spool_pairs
from nmt.data.parallel.style import describe_preprocessing, find_style_mismatches
from nmt.data.readers.entries import MissingFileError, build_test_set, open_pairs, read_references
from nmt.data.splits import group_by_source, select_held_out
from nmt.errors import NmtError
from nmt.io.downloads import DownloadProgressCallback, download_missing


@dataclass
class CorpusMetadata:
    """The part of a corpus that training needs after tokenization. It is cached as JSON."""

    valid: TestSet
    held_out: dict[str, TestSet]
    report: CorpusReport
    fingerprints: dict[str, str]

    @property
    def sampler(self) -> WeightedCorpusSampler:
        return WeightedCorpusSampler(corpus_slice for _, corpus_slice in self.report.corpora)


@dataclass
class ParallelCorpus(CorpusMetadata):
    train: SpooledPairs
    tests: dict[str, TestSet]


def prepare_parallel_corpus(
    data: ParallelDataConfig,
    source_lang: str,
    target_lang: str,
    on_progress: DownloadProgressCallback | None = None,
    *,
    hold_out_test: bool | None = None,
    option_prefix: str | None = None,
    scratch_directory: Path | None = None,
) -> ParallelCorpus:
    """Return the corpus of `data` for `source_lang` to `target_lang`, filtered and split.

    The training text is stored in a temporary file in `scratch_directory`. `on_progress` receives
    download progress, and `option_prefix` replaces the recipe key before option names in messages.

    Configured test sets never affect the training pairs, but holding out a test set does. A resumed
    run therefore passes its original `hold_out_test`, so that `data.test` may change.
    """
    languages = (source_lang, target_lang)
    corpus_files = CorpusFiles(data, languages, option_prefix)
    warnings = _download_entries(corpus_files, corpus_files.entries, on_progress)
    pairs, files = _read_train(corpus_files.train, languages, scratch_directory)
    corpus_filter = CorpusFilter(pairs, list(zip(corpus_files.corpora, files, strict=True)), data)
    report = corpus_filter.report
    report.warnings += warnings
    tests = {
        name: _read_evaluation_set(test, languages, report)
        for name, test in corpus_files.tests.items()
    }
    valid = None
    if corpus_files.valid:
        valid = _remove_blank_lines(_read_evaluation_set(corpus_files.valid, languages, report))
    if hold_out_test is None:
        hold_out_test = not corpus_files.has_test_set
    is_required = {"valid": valid is None, "test": hold_out_test}
    split_names = [split for split in is_required if is_required[split]]
    train, held_out = _filter_and_split(corpus_filter, split_names)
    if "test" in held_out:
        tests["held-out" if tests else "test"] = held_out["test"]
    valid = valid or held_out["valid"]
    evaluation_sets = {"Validation": valid}
    evaluation_sets |= {f"Test set '{name}'": test for name, test in tests.items()}
    _report_overlap(corpus_filter, evaluation_sets)
    if mismatches := find_style_mismatches(train, evaluation_sets):
        report.warnings += mismatches
    else:
        report.notes += describe_preprocessing(train)
    fingerprints = _compute_fingerprints(train, valid, report)
    return ParallelCorpus(valid, held_out, report, fingerprints, train, tests)


def read_test_sets(
    data: ParallelDataConfig, source_lang: str, target_lang: str
) -> dict[str, TestSet]:
    """Return the unfiltered test sets that `data` configures for `source_lang` to `target_lang`."""
    languages = (source_lang, target_lang)
    corpus_files = CorpusFiles(data, languages)
    _download_entries(corpus_files, corpus_files.test_entries, None)
    try:
        return {
            name: _read_evaluation_set(test, languages, CorpusReport([], 0))
            for name, test in corpus_files.tests.items()
        }
    except MissingFileError as error:
        raise MissingFileError(
            error.path,
            "If the test set has moved, repeat the run's `nmt train` command, which records the "
            "new path. Or: nmt translate < SOURCE | nmt score --ref REFERENCE",
        ) from None


def _download_entries(
    corpus_files: CorpusFiles,
    entries: list[DataEntry],
    on_progress: DownloadProgressCallback | None,
) -> list[str]:
    """Download the missing files of `entries`, and return a warning per checksum mismatch."""
    downloads = corpus_files.get_downloads(entries)
    download_missing(downloads, on_progress)
    return [
        f"{download.path} differs from the published file. Delete it to download it again."
        for download in downloads
        if has_checksum_mismatch(download)
    ]


def _read_train(
    entries: list[DataEntry], languages: Languages, scratch_directory: Path | None
) -> tuple[SpooledPairs, list[list[FilePairs]]]:
    """Return the pairs of all `entries`, and the files of each entry."""
    files: list[list[FilePairs]] = [[] for _ in entries]

    def iter_files() -> Iterator[FilePairs]:
        for entry, entry_files in zip(entries, files, strict=True):
            for file in open_pairs(entry.files, languages, entry.prefix):
                entry_files.append(file)
                yield file

    return spool_pairs(iter_files(), scratch_directory), files


def _read_evaluation_set(
    entries: list[DataEntry], languages: Languages, report: CorpusReport
) -> TestSet:
    entry_references = [read_references(entry.files, languages, entry.prefix) for entry in entries]
    files: list[FilePairs] = [file for by_reference in entry_references for file in by_reference[0]]
    for file in files:
        report_file_diagnostics(file, compute_lengths(file), report)
        report.notes += [
            f"{file.name}: skipped {len(numbers):,} {reason}."
            for reason, numbers in file.skipped.items()
        ]
    test = build_test_set(entry_references)
    if not any(test.sources) or not any(map(any, test.references)):
        raise NmtError(f"{entries[0].prefix.rstrip('.')}: {test.origin} contains no pairs.")
    return test


def _remove_blank_lines(test: TestSet) -> TestSet:
    indices = [i for i, source in enumerate(test.sources) if source or any(test.references[i])]
    return TestSet(
        [test.sources[i] for i in indices], [test.references[i] for i in indices], test.origin
    )


def _filter_and_split(
    corpus_filter: CorpusFilter, split_names: list[str]
) -> tuple[SpooledPairs, dict[str, TestSet]]:
    corpus_filter.drop_invalid_pairs()
    pairs = corpus_filter.get_untagged_pairs()
    held_out = select_held_out(pairs, split_names)
    corpus_filter.remove_held_out([index for indices in held_out.values() for index in indices])
    # This follows the split, so that held-out sets keep their difficult pairs.
    corpus_filter.drop_ratio_outliers()
    train = corpus_filter.get_remaining_pairs()
    if not corpus_filter.get_untagged_pairs() or not all(held_out.values()):
        raise NmtError(
            f"{', '.join(corpus_filter.report.files)}: too few different sentences "
            f"(in {len(pairs):,} pairs) for a held-out split. Add more pairs, or set data.valid "
            "and data.test."
        )
    report = corpus_filter.report
    report.held_out = {split: len(indices) for split, indices in held_out.items()}
    report.kept_count, report.corpora = len(train), corpus_filter.get_corpus_slices()
    return train, {
        split: group_by_source(pairs.select(np.array(indices)))
        for split, indices in held_out.items()
    }


def _report_overlap(corpus_filter: CorpusFilter, evaluation_sets: dict[str, TestSet]) -> None:
    report = corpus_filter.report
    for name, test in evaluation_sets.items():
        report.sizes[name] = len(test)
        report.overlap[name] = corpus_filter.count_overlap(test)
        if report.overlap[name] > len(test) / 20:
            report.warnings.append(f"{name} overlaps the training data, which inflates its scores.")


def _compute_fingerprints(
    train: SpooledPairs, valid: TestSet, report: CorpusReport
) -> dict[str, str]:
    sampler = WeightedCorpusSampler(corpus_slice for _, corpus_slice in report.corpora)
    return {
        "data.train": compute_fingerprint(train.sides),
        "data.valid": compute_fingerprint([valid.sources, *valid.references]),
    } | sampler.compute_fingerprints()
