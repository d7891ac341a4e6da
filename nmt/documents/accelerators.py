"""Keyboard accelerators in labels (`&File`, `Pre_ferences`): removal and reinsertion."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from nmt.documents.line_layout import blank_spans

_MARKERS = "&_"
_MAX_LABEL_WORDS = 8
_WORD_WITH_MARKER = re.compile(r"(?<!\S)(?P<prefix>[^\W\d_]*+)[&_](?P<suffix>[^\W\d_]++)(?![\w;=])")


class Accelerator(NamedTuple):
    marker: str
    key: str

    def insert_into(self, translation: str) -> str:
        """Return `translation` with the marker before the same key, or else its first letter."""
        letters = blank_spans(translation, "\0")
        for pattern in rf"\b{self.key}", self.key, "[a-z]":
            if match := re.search(pattern, letters, re.IGNORECASE):
                return translation[: match.start()] + self.marker + translation[match.start() :]
        # The convention for scripts without Latin letters, as in "保存(_S)...".
        label = translation.rstrip(".…:： ")
        return f"{label}({self.marker}{self.key.upper()}){translation[len(label) :]}"


def detect_markers(texts: Sequence[str]) -> str:
    """Return the markers that precede a capitalized word in `texts`, which is unambiguous use."""
    return "".join(
        marker
        for marker in _MARKERS
        if any(
            (match := _find_accelerator(text, marker))
            and not match["prefix"]
            and match["suffix"][0].isupper()
            for text in texts
        )
    )


def remove_accelerator(text: str, markers: str) -> tuple[str, Accelerator | None]:
    """Return `text` without its accelerator, which has one of `markers`, and that accelerator."""
    for marker in markers:
        if match := _find_accelerator(text, marker):
            index = match.end("prefix")
            return text[:index] + text[index + 1 :], Accelerator(marker, text[index + 1])
    return text, None


def _find_accelerator(text: str, marker: str) -> re.Match[str] | None:
    if text.count(marker) != 1 or len(text.split()) > _MAX_LABEL_WORDS:
        return None
    for match in _WORD_WITH_MARKER.finditer(text):
        # Inside a word: "E&xit" and "Pre_ferences", but not "R&D" or "user_name".
        word = match["prefix"] + match["suffix"]
        if marker in match[0] and (not match["prefix"] or word.istitle()):
            return match
    return None
