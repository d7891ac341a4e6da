"""Converts a model's weights, and loads them from a run."""

from collections.abc import Mapping
from itertools import chain
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from nmt.errors import NmtError
from nmt.runs import tensors
from nmt.runs.run import MANIFEST_FILE, WEIGHTS_FILE, Run

Weights = Mapping[str, Tensor]


def get_weights(model: nn.Module) -> dict[str, Tensor]:
    """Return the parameters and buffers of `model` by name. A tied tensor appears once."""
    return dict(chain(model.named_parameters(), model.named_buffers()))


def to_arrays(weights: Weights) -> dict[str, NDArray[Any]]:
    """Return `weights` as NumPy arrays, which share memory with the tensors on the CPU."""
    return {name: tensor.numpy(force=True) for name, tensor in weights.items()}


def to_tensors(arrays: Mapping[str, NDArray[Any]]) -> dict[str, Tensor]:
    """Return tensors that share memory with `arrays`."""
    return {name: torch.from_numpy(array) for name, array in arrays.items()}


def assign_weights(model: nn.Module, weights: Weights) -> None:
    """Make `model` share the storage of `weights`, without a copy."""
    for name, tensor in get_weights(model).items():
        tensor.data = weights[name].data


def read_weights(run: Run) -> Weights:
    """Return the best weights of `run`, on the CPU."""
    path = run.get_path(WEIGHTS_FILE)
    if not path.is_file():
        raise NmtError(
            f"{run.directory} has no {WEIGHTS_FILE} yet: it is written with the first checkpoint."
        )
    try:
        return to_tensors(tensors.load(path)[0])
    except tensors.DamagedFileError as error:
        raise NmtError(f"{error}. Run its `nmt train` command again to restore it.") from error


def load_weights(run: Run, model: nn.Module) -> None:
    """Assign the weights of `run` to `model`, after validating names, shapes and dtypes."""
    weights = read_weights(run)
    if _get_layout(weights) != _get_layout(get_weights(model)):
        raise NmtError(
            f"{run.get_path(WEIGHTS_FILE)} is not the model that "
            f"{run.get_path(MANIFEST_FILE)} describes: tensor names, shapes or dtypes differ."
        )
    assign_weights(model, weights)


def _get_layout(weights: Weights) -> dict[str, object]:
    return {name: (tensor.shape, tensor.dtype) for name, tensor in weights.items()}
