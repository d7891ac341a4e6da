"""The task registry: the only module that maps a task's name to its implementation.

Entries are import paths, resolved on first use. So this module depends on no higher layer, and
reading a recipe imports neither torch nor an optional dependency.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from nmt.config.schema import Recipe
from nmt.config.validation import validate_config
from nmt.errors import NmtError


class LazyImport(str):
    """An import path of the form `package.module:attribute`."""

    def load(self) -> Any:
        """Import the module and return the attribute."""
        return resolve_name(self)


@dataclass(frozen=True)
class TaskSpec:
    config: LazyImport  # a subclass of Recipe
    builder: LazyImport  # a subclass of nmt.tasks.base.TaskBuilder
    inference: LazyImport  # (run, *, device, precision) -> the result of nmt.load
    evaluation: LazyImport  # (model, callback, **options) -> {test set name: EvaluationResult}
    score_report: LazyImport  # (results, ensemble, *, as_json) -> the output of `nmt score`
    summary: LazyImport  # (recipe, corpus), both as JSON -> the task's rows in `nmt info`
    command: str  # the subcommand that runs inference
    example_input: str = "< input.txt"  # of that subcommand


DEFAULT_TASK = "translation"
TASKS = {
    "translation": TaskSpec(
        config=LazyImport("nmt.config.translation:TranslationRecipe"),
        builder=LazyImport("nmt.tasks.translation.builder:TranslationTaskBuilder"),
        inference=LazyImport("nmt.inference.translator:Translator"),
        evaluation=LazyImport("nmt.inference.evaluation.translation:evaluate_translator"),
        score_report=LazyImport("nmt.commands.common.score_report:format_results"),
        summary=LazyImport("nmt.tasks.summary:summarize_translator"),
        command="translate",
    ),
    "captioning": TaskSpec(
        config=LazyImport("nmt.config.captioning:CaptioningRecipe"),
        builder=LazyImport("nmt.tasks.captioning.builder:CaptioningTaskBuilder"),
        inference=LazyImport("nmt.inference.captioner:Captioner"),
        evaluation=LazyImport("nmt.inference.evaluation.captioning:evaluate_captioner"),
        score_report=LazyImport("nmt.commands.common.caption_report:format_results"),
        summary=LazyImport("nmt.tasks.summary:summarize_captioner"),
        command="caption",
        example_input="IMAGE",
    ),
    "classification": TaskSpec(
        config=LazyImport("nmt.config.classification:ClassificationRecipe"),
        builder=LazyImport("nmt.tasks.classification.builder:ClassificationTaskBuilder"),
        inference=LazyImport("nmt.inference.classifier:Classifier"),
        evaluation=LazyImport("nmt.inference.evaluation.classification:evaluate_classifier"),
        score_report=LazyImport("nmt.commands.common.classification_report:format_results"),
        summary=LazyImport("nmt.tasks.summary:summarize_classifier"),
        command="classify",
    ),
}


def load_schemas() -> dict[str, type[Recipe]]:
    """Return the config class of every task, by task name."""
    return {name: spec.config.load() for name, spec in TASKS.items()}


def validate_recipe(mapping: Mapping[str, Any], origin: object) -> Recipe:
    """Return `mapping` as an instance of its task's config class. Errors start with `origin`."""
    task = mapping.get("task", DEFAULT_TASK)
    if not isinstance(task, str) or task not in TASKS:
        raise NmtError(f"{origin}: task should be {' or '.join(TASKS)}, but is {task!r}.")
    schema: type[Recipe] = TASKS[task].config.load()
    return validate_config(schema, mapping, origin)
