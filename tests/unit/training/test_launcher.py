"""The launcher's platform checks."""

import pytest

from nmt.errors import UsageError
from nmt.training.distributed.launcher import launch_workers


def test_several_processes_are_refused_on_windows(monkeypatch):
    monkeypatch.setattr("sys.platform", "win32")
    with pytest.raises(UsageError, match="not supported on Windows"), launch_workers(1, []):
        pass
