"""Every entry of the task registry resolves."""

import pytest

from nmt.commands.app import app
from nmt.config.schema import Recipe
from nmt.config.task_registry import TASKS
from nmt.tasks.base import TaskBuilder


@pytest.mark.parametrize("spec", TASKS.values(), ids=TASKS)
def test_registry_entry_resolves(spec):
    assert issubclass(spec.config.load(), Recipe)
    assert issubclass(spec.builder.load(), TaskBuilder)
    for path in spec.inference, spec.evaluation, spec.score_report, spec.summary:
        assert callable(path.load())
    assert spec.command in [
        entry.name or entry.callback.__name__ for entry in app.registered_commands
    ]
