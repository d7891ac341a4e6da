"""Writing results to standard output, and messages to standard error."""

import re
import sys
from contextlib import suppress

from nmt.errors import NmtError

_CONTROL_CHARACTER = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]"
)


def escape_control_characters(text: str) -> str:
    """Return `text` with its terminal and bidirectional control characters backslash-escaped."""
    return _CONTROL_CHARACTER.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def write_stdout(text: str, end: str = "\n") -> None:
    """Print `text` and `end`. Control characters are escaped only if the output is a terminal."""
    try:
        print(escape_control_characters(text) if sys.stdout.isatty() else text, end=end, flush=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise NmtError(
            f"Cannot write to standard output: {error.strerror}. Redirect it elsewhere."
        ) from None


def write_stderr(message: str) -> None:
    """Print `message` with its control characters escaped, and ignore write errors."""
    # Ctrl-C also terminates a `tee` that reads this stream, and the checkpoint must still be saved.
    with suppress(OSError):
        print(escape_control_characters(message), file=sys.stderr, flush=True)
