"""Reading of labeled texts from tables, or from one directory of text files per label."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

from nmt.config.classification import ClassificationDataConfig, LabeledFilesConfig
from nmt.data.dropped_records import DroppedRecords
from nmt.data.labels.examples import LabeledDataset
from nmt.data.pairs import FilePairs
from nmt.data.readers.entries import expand_glob
from nmt.data.readers.labeled_table import read_labeled_table
from nmt.errors import NmtError
from nmt.io.text_files import read_text
from nmt.text.case_folding import is_blank

_IGNORED_NAME = re.compile(r"\..*|__MACOSX|Thumbs\.db|desktop\.ini", re.I)  # OS metadata
_NUMBER = re.compile(r"[-+]?\d{1,12}(\.\d+)?(e[-+]?\d+)?")
_DECIMAL_COMMA = re.compile(r"(?<=\d),00?$")  # ",000" could be a thousands separator


def normalize_label(label: str) -> str:
    """Return the key shared by variants of `label`: "Good." and "good", 1 and 1.0."""
    key = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
    key = _DECIMAL_COMMA.sub("", key)
    is_integral = _NUMBER.fullmatch(key) and float(key).is_integer()
    return str(int(float(key))) if is_integral else key


def get_canonical_labels(labels: Iterable[str]) -> dict[str, str]:
    """Return the most frequent spelling in `labels` for each key of `normalize_label`."""
    return {normalize_label(label): label for label, _ in reversed(Counter(labels).most_common())}


def read_labeled_files(
    files: LabeledFilesConfig, data: ClassificationDataConfig, key: str, notes: list[str]
) -> LabeledDataset:
    """Return the labeled texts in `files`, with the encoding and label mapping of `data`.

    `key` is the recipe key of `files`, for messages. Skipped records are reported in `notes`.
    """
    files = files.model_copy(update={"encoding": files.encoding or data.encoding})
    label_mapping = {normalize_label(old): new for old, new in data.labels.items()}
    file_pairs: list[FilePairs] = []
    for pattern in files.path:
        if pattern.is_dir():
            file_pairs.append(
                _read_label_directories(pattern, label_mapping, files.encoding or "utf-8", key)
            )
        else:
            file_pairs += (
                read_labeled_table(path, files, f"{key}.") for path in expand_glob(pattern)
            )
    dataset = LabeledDataset([], [], ", ".join(str(file.paths[0]) for file in file_pairs))
    for file in file_pairs:
        _append_valid_examples(file, label_mapping, dataset)
        notes += (f"{file.name}: {note}" for note in file.notes)
        for reason, numbers in file.skipped.items():
            (skipped := DroppedRecords()).add(file, numbers, include_filename=False)
            notes.append(f"{file.name}: skipped {skipped.count:,} {reason} ({skipped}).")
    if not dataset:
        qualifier = (
            f" with one of data.labels ({', '.join(data.labels)})"
            if label_mapping
            else " with a label"
        )
        raise NmtError(f"{key}: {dataset.origin} contains no text{qualifier}.")
    return dataset


def list_text_files(directory: Path) -> list[Path]:
    """Return the text files under `directory`, recursively, in reading order."""
    paths = []
    for path in _list_entries(directory):
        paths += list_text_files(path) if path.is_dir() else [path]
    return paths


def _list_entries(directory: Path) -> list[Path]:
    paths = (path for path in directory.iterdir() if not _IGNORED_NAME.fullmatch(path.name))
    return sorted(paths, key=lambda path: path.name)


def _read_label_directories(
    directory: Path, label_mapping: Mapping[str, str], encoding: str, key: str
) -> FilePairs:
    pairs = FilePairs((directory,), "file")
    if not (subdirectories := [path for path in _list_entries(directory) if path.is_dir()]):
        raise NmtError(
            f"{key}: {directory} contains no subdirectories. Create one subdirectory of texts "
            f"per label, or specify table files, as in {directory / '*.csv'}."
        )
    for subdirectory in subdirectories:
        if (
            label_mapping
            and normalize_label(_normalize_text(subdirectory.name)) not in label_mapping
        ):
            continue
        for path in list_text_files(subdirectory):
            text = read_text(path, encoding, f"{key}.encoding")
            if is_blank(text):
                pairs.notes.append(f"skipped {path.relative_to(directory)}, which is empty.")
            else:
                pairs.add(len(pairs.numbers) + 1, text, subdirectory.name)
    return pairs


def _append_valid_examples(
    file: FilePairs, label_mapping: Mapping[str, str], dataset: LabeledDataset
) -> None:
    for number, text, cell in zip(file.numbers, file.sources, file.targets, strict=True):
        label = _normalize_text(cell)
        if not label or is_blank(text):
            file.skip(number, "with no text" if label else "with no label")
        elif label_mapping and normalize_label(label) not in label_mapping:
            file.skip(number, "with a label outside data.labels")
        else:
            dataset.texts.append(_normalize_text(text))
            dataset.labels.append(
                _normalize_text(label_mapping[normalize_label(label)]) if label_mapping else label
            )


def _normalize_text(text: str) -> str:
    return unicodedata.normalize("NFC", " ".join(text.removeprefix("\ufeff").split()))
