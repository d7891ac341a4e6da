"""Defers SIGINT, SIGTERM and SIGHUP until the trainer has finished its step and saved."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

from nmt.process import get_handleable_signals


@contextmanager
def defer_signals() -> Iterator[list[int]]:
    """Yield a list, and append each stop signal to it in place of the signal's usual action."""
    received_signals: list[int] = []
    previous_handlers = {
        signal_number: signal.signal(signal_number, lambda n, _: received_signals.append(n))
        for signal_number in get_handleable_signals()
    }
    try:
        yield received_signals
    finally:
        for signal_number, handler in previous_handlers.items():
            signal.signal(signal_number, handler)
