"""Reads and writes safetensors files with JSON metadata and a checksum."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from nmt.errors import NmtError

_METADATA_KEY = "facts"  # in the header; part of the run format


class DamagedFileError(NmtError):
    """A tensor file cannot be parsed, or does not match its checksum."""


def serialize(tensors: Mapping[str, NDArray[Any]], metadata: Mapping[str, Any]) -> bytes:
    """Return the content of a safetensors file with `tensors` and the JSON values `metadata`."""
    # safetensors writes several header keys in random order, so one key keeps files reproducible.
    header = json.dumps(
        {_METADATA_KEY: metadata, "sha256": _compute_checksum(tensors, metadata)}, sort_keys=True
    )
    return safetensors.numpy.save(dict(tensors), {"nmt": header})


def load(path: Path) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
    """Return the tensors and the metadata in the file at `path`, or raise `DamagedFileError`."""
    try:
        with safe_open(path, "numpy") as file:
            header = json.loads(file.metadata()["nmt"])
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if header["sha256"] == _compute_checksum(tensors, header[_METADATA_KEY]):
            return tensors, header[_METADATA_KEY]
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise DamagedFileError(
            f"{path} is damaged: it is truncated or was not written by nmt"
        ) from error
    raise DamagedFileError(f"{path} is damaged: its checksum does not match")


def _compute_checksum(tensors: Mapping[str, NDArray[Any]], metadata: Mapping[str, Any]) -> str:
    digest = hashlib.sha256(json.dumps(metadata, sort_keys=True).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype} {list(tensor.shape)}".encode())
        digest.update(tensor.data)
    return digest.hexdigest()
