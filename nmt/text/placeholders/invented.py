"""Removal of tags, directives and addresses that a model generates although the source has none.

Each repair takes the texts between an output's placeholders and returns them changed.
"""

import re
from collections.abc import Callable

from nmt.text.placeholders.spans import find_spans

Repair = Callable[[list[str]], list[str]]


def _remove_spans(texts: list[str]) -> list[str]:
    def remove_from(text: str) -> str:
        for span in reversed(find_spans(text)):
            text = text[: span.start].rstrip(" ") + text[span.end :]
        return text

    return [remove_from(text) for text in texts]


def _separate_from_placeholders(texts: list[str]) -> list[str]:
    """Also put spaces around each text, except a lone punctuation mark."""
    return [t if re.fullmatch(r"[.,;:!?]", t) else f" {t} " for t in _remove_spans(texts)]


def _remove_syntax_characters(texts: list[str]) -> list[str]:
    texts = [
        re.sub(r"[<>{}%$&@`\\]|-(?=-)", "", text) for text in _separate_from_placeholders(texts)
    ]
    texts = [re.sub(r"[.:](?=\S)", r"\g<0> ", text) for text in texts]
    return [f" {text} " for text in _remove_spans(texts)]


# In order of how much they change.
REPAIRS: list[Repair] = [
    list,
    _remove_spans,
    _separate_from_placeholders,
    _remove_syntax_characters,
]
