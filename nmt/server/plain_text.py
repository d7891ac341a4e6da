"""Splitting a request's plain text into lines, with the interface of `HtmlFragment`."""

import re
from collections.abc import Sequence


def split_lines(text: str) -> list[str]:
    """Return the lines of `text` at the even indices, and its line endings at the odd ones."""
    return re.split(r"(\r?\n)", text.removeprefix("\ufeff"))


class PlainText:
    """The text `source`, whose `segments` are the lines that `nmt translate` would read."""

    def __init__(self, source: str) -> None:
        parts = split_lines(source)
        self.segments, self._line_endings = parts[::2], [*parts[1::2], ""]

    def join(self, translations: Sequence[str]) -> str:
        """Return the text with `translations` in place of `segments`."""
        return "".join(map("".join, zip(translations, self._line_endings, strict=True)))
