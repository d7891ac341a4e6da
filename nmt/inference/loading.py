"""Loads a run with its task's inference class."""

import os
from typing import TYPE_CHECKING, Any

from nmt.config.task_registry import TASKS, TaskSpec
from nmt.runs.run import Run

if TYPE_CHECKING:
    from nmt.inference.captioner import Captioner
    from nmt.inference.classifier import Classifier
    from nmt.inference.translator import Translator


def get_task_spec(run: str | os.PathLike[str], *others: str | os.PathLike[str]) -> TaskSpec:
    """Return the registry entry for `run`, or for its ensemble with `others`."""
    return TASKS["translation" if others else Run(run).recipe.task]  # Ensembles only translate.


def load(
    run: str | os.PathLike[str], *others: str | os.PathLike[str], **options: Any
) -> "Translator | Captioner | Classifier":
    """Return the inference object for `run` and `others`, constructed with `options`."""
    inference_class = get_task_spec(run, *others).inference.load()
    model: Translator | Captioner | Classifier = inference_class(
        [run, *others] if others else run, **options
    )
    return model
