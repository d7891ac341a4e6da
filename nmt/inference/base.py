"""Model loading, shared by the inference classes of all tasks."""

from collections.abc import Callable
from typing import TypeVar

from torch import nn

from nmt.models.layers import skip_initialization
from nmt.runs.run import Run
from nmt.runs.weights import load_weights

ModelType = TypeVar("ModelType", bound=nn.Module)


def load_model(run: Run, build_model: Callable[[], ModelType]) -> ModelType:
    """Return the result of `build_model` with the weights of `run`."""
    with skip_initialization():
        model = build_model()
    load_weights(run, model)
    return model
