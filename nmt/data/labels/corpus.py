"""Reading and splitting of a classification recipe's `data` section."""

from collections import Counter
from dataclasses import dataclass, replace
from zlib import crc32

from nmt.config.classification import ClassificationDataConfig
from nmt.data.fingerprints import compute_fingerprint
from nmt.data.labels.datasets import read_published_split
from nmt.data.labels.examples import LabeledDataset
from nmt.data.labels.files import get_canonical_labels, normalize_label, read_labeled_files
from nmt.errors import NmtError
from nmt.io.downloads import DownloadProgressCallback

HELD_OUT_FRACTION = 0.1  # per held-out set
MAX_HELD_OUT_TEXTS = 2000
_MAX_LISTED_LABELS = 12


@dataclass
class LabeledCorpus:
    train: LabeledDataset
    valid: LabeledDataset
    held_out: dict[str, LabeledDataset]
    labels: list[str]
    report: list[str]

    @property
    def fingerprints(self) -> dict[str, str]:
        splits = {"data.train": self.train, "data.valid": self.valid}
        return {
            key: compute_fingerprint([split.texts, split.labels]) for key, split in splits.items()
        }


def prepare_labeled_corpus(
    data: ClassificationDataConfig,
    on_progress: DownloadProgressCallback | None = None,
    *,
    hold_out_test: bool | None = None,
) -> LabeledCorpus:
    """Return the corpus of `data`, split and with a report. `on_progress` tracks downloads.

    `hold_out_test` defaults to whether `data` has no test set; a resumed run passes its original
    value.
    """
    notes: list[str] = []
    if data.train:
        dataset = read_labeled_files(data.train, data, "data.train", notes)
    else:
        dataset = read_published_split(str(data.corpus), "train", on_progress, notes)
    labels = _collect_labels(dataset)
    dataset = _canonicalize_labels(dataset, labels, notes)
    test_sets = _read_configured_test_sets(data, labels, notes)
    if hold_out_test is None:
        hold_out_test = not (data.test or data.corpus)
    train, held_out = split_held_out(
        dataset, ["valid"] * (not data.valid) + ["test"] * hold_out_test
    )
    if data.valid:
        valid = _canonicalize_labels(
            read_labeled_files(data.valid, data, "data.valid", notes), labels, notes
        )
    else:
        valid = held_out["valid"]
    report = [
        f"Read {len(dataset):,} texts from {dataset.origin}; training on {len(train):,}.",
        *(f"  held out {len(split):,} as {name}" for name, split in held_out.items()),
        f"Labels: {_format_label_counts(train.labels)}",
        *_format_overlaps(
            train,
            {"Validation": valid}
            | {f"Test set '{name}'": test for name, test in test_sets.items()},
        ),
        *(f"Note: {note}" for note in notes),
    ]
    return LabeledCorpus(train, valid, held_out, labels, report)


def read_labeled_test_sets(
    data: ClassificationDataConfig, labels: list[str], notes: list[str]
) -> dict[str, LabeledDataset]:
    """Return the test sets that `data` configures, by name, excluding held-out ones.

    `labels` are the training labels. Reader messages are appended to `notes`.
    """
    configured = _read_configured_test_sets(data, labels, notes)
    if not data.corpus:
        return configured
    name = data.corpus if "test" in configured else "test"
    return {name: read_published_split(data.corpus, "test", None, notes)} | configured


def split_held_out(
    dataset: LabeledDataset, split_names: list[str]
) -> tuple[LabeledDataset, dict[str, LabeledDataset]]:
    """Return the training set of `dataset`, and a held-out set for each of `split_names`.

    The names are "valid" and "test". Equal texts, or texts with equal group keys, form a group, and
    groups are selected by hash. The split is therefore independent of the seed and the row order.
    Every label keeps at least one training text.
    """
    indices_by_key: dict[str, list[int]] = {}
    for index, group_key in enumerate(dataset.group_keys or map(str.lower, dataset.texts)):
        indices_by_key.setdefault(group_key, []).append(index)
    groups = [
        indices_by_key[key]
        for key in sorted(indices_by_key, key=lambda key: (crc32(key.encode()), key))
    ]
    target_size = max(1, min(MAX_HELD_OUT_TEXTS, round(HELD_OUT_FRACTION * len(dataset))))
    remaining_counts, held_out_indices, held_out = Counter(dataset.labels), set[int](), {}
    for name in split_names:
        indices: list[int] = []
        for group in groups if name == "test" else reversed(groups):
            group_counts = Counter(dataset.labels[index] for index in group)
            is_removable = all(
                remaining_counts[label] > count for label, count in group_counts.items()
            )
            if is_removable and len(group) <= target_size and group[0] not in held_out_indices:
                remaining_counts.subtract(group_counts)
                held_out_indices.update(group)
                indices += group
            if len(indices) >= target_size:
                break
        if not indices:
            raise NmtError(
                f"{dataset.origin}: too few different texts (in {len(dataset):,}) for a held-out "
                "split. Add more texts, or set data.valid and data.test."
            )
        held_out[name] = dataset.select(indices)
    train_indices = (index for group in groups for index in group if index not in held_out_indices)
    return dataset.select(train_indices), held_out


def _collect_labels(train: LabeledDataset) -> list[str]:
    labels = sorted(get_canonical_labels(train.labels).values())
    if len(labels) < 2:
        raise NmtError(
            f"{train.origin}: every text has the label {labels[0]!r}. Add texts of another label."
        )
    if len(labels) > max(_MAX_LISTED_LABELS, len(train) / 2):
        raise NmtError(
            f"{train.origin}: {len(train):,} texts have {len(labels):,} different labels, such as "
            f"{labels[0][:40]!r}. Set data.train.columns to the text and label columns."
        )
    return labels


def _read_configured_test_sets(
    data: ClassificationDataConfig, labels: list[str], notes: list[str]
) -> dict[str, LabeledDataset]:
    tests = {}
    for name, files in data.test.items():
        key = "data.test" if list(data.test) == ["test"] else f"data.test.{name}"
        tests[name] = _canonicalize_labels(
            read_labeled_files(files, data, key, notes), labels, notes
        )
    return tests


def _canonicalize_labels(
    texts: LabeledDataset, labels: list[str], notes: list[str]
) -> LabeledDataset:
    """Return `texts` with the spellings of `labels`. Unknown labels stay, and count as errors."""
    known = {normalize_label(label): label for label in labels}
    names = {
        label: known.get(normalize_label(label), label) for label in dict.fromkeys(texts.labels)
    }
    unknown = [label for label in texts.labels if normalize_label(label) not in known]
    if len(unknown) > len(texts) / 2:
        raise NmtError(
            f"{texts.origin} has other labels than the training data: "
            f"{_format_label_counts(unknown)}, against {', '.join(labels[:_MAX_LISTED_LABELS])}. "
            "Map them with data.labels."
        )
    if unknown:
        notes.append(
            f"{texts.origin} has labels that training lacks: {_format_label_counts(unknown)}."
        )
    if changed := [f"{old!r} as {new!r}" for old, new in names.items() if old != new]:
        notes.append(f"{texts.origin}: read the label {', '.join(changed[:_MAX_LISTED_LABELS])}.")
    return replace(texts, labels=[names[label] for label in texts.labels])


def _format_label_counts(labels: list[str]) -> str:
    counts = Counter(labels)
    listing = ", ".join(
        f"{label} ({count:,})" for label, count in counts.most_common(_MAX_LISTED_LABELS)
    )
    omitted_count = len(counts) - _MAX_LISTED_LABELS
    return listing + (f" and {omitted_count:,} more" if omitted_count > 0 else "")


def _format_overlaps(
    train: LabeledDataset, evaluation_sets: dict[str, LabeledDataset]
) -> list[str]:
    known, lines = set(train.texts), []
    for name, split in evaluation_sets.items():
        overlap_count = sum(text in known for text in split.texts)
        lines.append(f"{name}: {len(split):,} texts, {overlap_count or 'none'} of them in training")
        if overlap_count > len(split) / 20:
            lines.append(f"Warning: {name} overlaps the training data, which inflates its scores.")
    return lines
