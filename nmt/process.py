"""Process-wide settings. The command line applies them; the Python API never does."""

import ctypes
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

# Windows has no SIGHUP.
_TERMINATION_SIGNALS = [signal.SIGTERM, *([signal.SIGHUP] if hasattr(signal, "SIGHUP") else [])]
_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8  # parameters of glibc's mallopt
_is_command_line = False


class Terminated(BaseException):
    """SIGTERM or SIGHUP, raised so that `finally` blocks run before the process exits."""

    def __init__(self, signal_number: int) -> None:
        super().__init__()
        self.signal_number = signal_number


def tune_process() -> None:
    """Configure OpenMP, oneDNN and malloc for throughput. Call it before importing torch."""
    # With the default spin count, one other busy program makes training ten times slower.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    # Batches have more shapes than the default capacity, and each miss compiles a primitive.
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "4096")
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        # glibc unmaps large blocks when they are freed, so every step would page-fault them in.
        mallopt(_M_TRIM_THRESHOLD, 1 << 30)
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_ARENA_MAX, 1)  # only the main arena retains large blocks


def configure_command_line() -> None:
    """Tune the process, and allow nmt to install signal handlers in it."""
    global _is_command_line
    _is_command_line = True
    tune_process()


def is_command_line() -> bool:
    """Return whether this process is the `nmt` command, as opposed to a host program."""
    return _is_command_line


def get_handleable_signals() -> list[signal.Signals]:
    """Return the stop signals for which the calling thread may install a temporary handler.

    An ignored signal (as under nohup) is never included. In a host program only SIGINT is, and
    only while it has Python's default handler.
    """
    if threading.current_thread() is not threading.main_thread():
        return []
    defaults: dict[signal.Signals, object] = {signal.SIGINT: signal.default_int_handler}
    if _is_command_line:
        defaults |= dict.fromkeys(_TERMINATION_SIGNALS, signal.SIG_DFL)
    return [number for number, default in defaults.items() if signal.getsignal(number) is default]


@contextmanager
def raise_on_termination() -> Iterator[None]:
    """Raise `Terminated` on SIGTERM or SIGHUP within the block, on the command line.

    The handlers are scoped because Python runs none during a long native call, whereas the
    default action is immediate.
    """
    signal_numbers = [
        number for number in get_handleable_signals() if number in _TERMINATION_SIGNALS
    ]
    try:
        for number in signal_numbers:
            signal.signal(number, _raise_terminated)
        yield
    finally:
        for number in signal_numbers:
            signal.signal(number, signal.SIG_DFL)


def _raise_terminated(signal_number: int, _frame: object) -> NoReturn:
    for number in _TERMINATION_SIGNALS:  # a second signal must not abort the cleanup
        if signal.getsignal(number) is _raise_terminated:
            signal.signal(number, signal.SIG_IGN)
    raise Terminated(signal_number)
