"""Reading of a recipe's data entry: glob expansion, file pairing and text normalization."""

import glob
import re
import unicodedata
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches
from itertools import chain
from pathlib import Path

from nmt.config.data import ParallelFilesConfig
from nmt.data.pairs import FilePairs, TestSet
from nmt.data.readers.aligned import read_aligned
from nmt.data.readers.context import ReaderContext
from nmt.data.readers.formats import open_pair_file, reject_binary_file
from nmt.errors import NmtError

_LINE_BREAK = re.compile(r"(?<![ \t])[ \t]*[\r\n][\r\n \t]*")


class MissingFileError(NmtError):
    def __init__(self, path: Path, hint: str) -> None:
        super().__init__(f"There is no file {path}. {hint}")
        self.path = path


def read_pairs(
    files: ParallelFilesConfig, languages: tuple[str, str], prefix: str
) -> list[FilePairs]:
    """Return the result of `open_pairs`, with all pairs in memory."""
    return [file.read_all() for file in open_pairs(files, languages, prefix)]


def open_pairs(
    files: ParallelFilesConfig, languages: tuple[str, str], prefix: str
) -> Iterator[FilePairs]:
    """Yield the pairs in `languages` of each file of the entry `files`, to be streamed.

    `prefix` precedes an option's name in messages, such as "data.train.".
    """

    def make_contexts(patterns: Sequence[Path]) -> list[ReaderContext]:
        paths = [path for pattern in patterns for path in expand_glob(pattern)]
        return [ReaderContext(path, files, languages, prefix) for path in paths]

    if files.path:
        return (_normalize_pairs(open_pair_file(context)) for context in make_contexts(files.path))
    sources, targets = make_contexts(files.source), make_contexts(files.target)
    if len(sources) != len(targets):
        names = [", ".join(context.path.name for context in side) for side in (sources, targets)]
        raise NmtError(
            f"{prefix}source names {len(sources)} files ({names[0]}) but {prefix}target names "
            f"{len(targets)} ({names[1]}). Each source file needs one target file."
        )
    for context in sources + targets:
        reject_binary_file(context)
    return (_normalize_pairs(read_aligned(*sides)) for sides in zip(sources, targets, strict=True))


def read_references(
    files: ParallelFilesConfig, languages: tuple[str, str], prefix: str
) -> list[list[FilePairs]]:
    """Return `read_pairs` once per reference: one source file may have several target files."""
    targets = [path for pattern in files.target for path in expand_glob(pattern)]
    if sum(len(expand_glob(pattern)) for pattern in files.source) != 1:
        return [read_pairs(files, languages, prefix)]
    entries = (files.model_copy(update={"target": (target,)}) for target in targets)
    return [read_pairs(entry, languages, prefix) for entry in entries]


def build_test_set(entries: list[list[list[FilePairs]]]) -> TestSet:
    """Return the concatenation of `entries`, each of which is a result of `read_references`."""
    test, paths = TestSet([], []), []
    for by_reference in entries:
        for files in zip(*by_reference, strict=True):
            # The files differ in length only by trailing blank lines.
            test.sources += min((file.sources for file in files), key=len)
            for references in zip(*(file.targets for file in files), strict=False):
                test.references.append(list(filter(None, references)) or [""])
            paths += [str(path) for file in files for path in file.paths]
    test.origin = ", ".join(dict.fromkeys(paths))
    return test


def expand_glob(pattern: Path) -> list[Path]:
    """Return the file named `pattern`, or else the files that match it as a glob, sorted."""
    try:
        if pattern.is_dir():
            raise NmtError(f"{pattern} is a directory. Specify files, as in {pattern / '*.tsv'}.")
        if pattern.exists():
            return [pattern]
        # Existing directories are literal, even if their names contain brackets.
        root = next(parent for parent in pattern.parents if parent.is_dir())
        names = glob.glob(str(pattern.relative_to(root)), root_dir=root, recursive=True)  # noqa: PTH207
        if matches := [root / name for name in sorted(names) if (root / name).is_file()]:
            return matches
        similar = get_close_matches(pattern.name, [path.name for path in root.iterdir()], 1, 0.8)
    except OSError as error:
        raise NmtError(f"Cannot read {pattern}: {error.strerror}.") from None
    hint = "Paths in a recipe are relative to its directory."
    raise MissingFileError(pattern, f"Did you mean {similar[0]}?" if similar else hint)


def _normalize_pairs(pairs: FilePairs) -> FilePairs:
    raw = chain(zip(pairs.numbers, pairs.sources, pairs.targets, strict=True), pairs.unread)
    normalized = (
        (number, _normalize_text(source), _normalize_text(target)) for number, source, target in raw
    )
    return replace(pairs, sources=[], targets=[], numbers=array("q"), unread=normalized)


def _normalize_text(text: str) -> str:
    # Concatenated files have byte-order marks in the middle.
    text = text.removeprefix("\ufeff").strip()
    if "\n" in text or "\r" in text:
        text = _LINE_BREAK.sub(" ", text)
    return unicodedata.normalize("NFC", text)
