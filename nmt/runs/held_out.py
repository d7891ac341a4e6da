"""Storage of the validation and test sets that were split from a run's training data."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from nmt.runs.run import Run

HELD_OUT_DIRECTORY = "held-out"

Example = tuple[str, Sequence[str]]  # an input and its references


class HeldOutSet(NamedTuple):
    """A stored validation or test set."""

    sources: list[str]  # sentences, texts or image paths
    references: list[list[str]]  # per source: translations, captions or one label
    origin: str  # the file's path


def serialize_sets(sets: Mapping[str, Iterable[Example]]) -> dict[str, bytes]:
    """Return the JSON Lines content of each of `sets`, by its file name within a run."""
    return {_get_file_name(name): _serialize_examples(examples) for name, examples in sets.items()}


def has_set(run: Run, name: str) -> bool:
    """Return whether `run` stores the set `name`, which is "valid" or "test"."""
    return _get_file_name(name) in run.manifest.checksums


def read_set(run: Run, name: str) -> HeldOutSet:
    """Return the set `name` of `run`."""
    file_name = _get_file_name(name)
    records = [json.loads(line) for line in run.read_file(file_name).split(b"\n") if line]
    sources, references = ([record[key] for record in records] for key in ("source", "references"))
    return HeldOutSet(sources, references, str(run.get_path(file_name)))


def _get_file_name(name: str) -> str:
    return f"{HELD_OUT_DIRECTORY}/{name}.jsonl"


def _serialize_examples(examples: Iterable[Example]) -> bytes:
    records = ({"source": source, "references": references} for source, references in examples)
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records).encode()
