"""Replacing a format's inline codes by tags and placeholders that the translator preserves."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from nmt.text.placeholders.spans import Role

_MASK_TEMPLATES = {
    Role.WORD: "{{:{}}}",
    Role.OPEN: "<{}>",
    Role.CLOSE: "</{}>",
    Role.GAP: "<{}/>",
    Role.BREAK: "<hr {}>",
}
_MOVABLE_MASK_TEMPLATE = "{{{}}}"
BREAK_MASK_PATTERN = r"<hr code_*\d+>"


class InlineCode(NamedTuple):
    """A tag, directive or protected span of a message."""

    text: str  # in the file's syntax
    role: Role = Role.WORD
    is_movable: bool = False  # It may change order with other codes, as a named placeholder may.
    numeral: str = ""  # If set, the model sees these digits, so that words agree with the count.


Part = str | InlineCode


def split_at_codes(
    text: str, pattern: re.Pattern[str], parse: Callable[[re.Match[str]], Part]
) -> list[Part]:
    """Split `text` at `pattern`. `parse` turns a match into a code or into unescaped text."""
    parts: list[Part] = []
    position = 0
    for match in pattern.finditer(text):
        parts += [text[position : match.start()], parse(match)]
        position = match.end()
    return [*parts, text[position:]]


def get_plain_text(parts: Iterable[Part]) -> str:
    """Return the concatenated text of `parts` without their codes."""
    return "".join(part for part in parts if isinstance(part, str))


def get_code_signature(parts: Iterable[Part]) -> list[str]:
    """Return the codes of `parts` for comparison: the movable ones sorted, then the rest."""
    codes = [part for part in parts if isinstance(part, InlineCode)]
    movable = sorted(code.text for code in codes if code.is_movable)
    return movable + [code.text for code in codes if not code.is_movable]


class MaskedText:
    """`parts` as one string for the model, in `text`. `escape` converts text to file syntax."""

    def __init__(self, parts: Sequence[Part], escape: Callable[[str], str]) -> None:
        self._escape = escape
        self._codes: dict[str, InlineCode] = {}
        plain_text, name = get_plain_text(parts), "code"
        while re.search(rf"{name}\d", plain_text):
            name += "_"
        self.text = "".join(
            part if isinstance(part, str) else self._add_mask(part, name) for part in parts
        )
        numerals = "".join(
            rf"|(?<!\d)(?<!\d[.,]){code.numeral}(?![.,]?\d)"
            for code in self._codes.values()
            if code.numeral
        )
        self._pattern = re.compile(rf"(\{{:?{name}\d+\}}|<(?:/|hr )?{name}\d+/?>{numerals})")

    def restore(self, translation: str) -> str | None:
        """Return `translation` in file syntax, or None if it lost, repeated or reordered a code."""
        parts = self._pattern.split(translation)
        masks = parts[1::2]
        if sorted(masks) != sorted(self._codes):
            return None
        if self._get_fixed_masks(masks) != self._get_fixed_masks(self._codes):
            return None
        parts[::2] = map(self._escape, parts[::2])
        parts[1::2] = (self._codes[mask].text for mask in masks)
        return "".join(parts)

    def unmask_note(self, note: str) -> str:
        """Return `note` with the masks that it quotes replaced by their codes."""
        return self._pattern.sub(
            lambda match: self._codes.get(match[0], InlineCode(match[0])).text, note
        )

    def _add_mask(self, code: InlineCode, name: str) -> str:
        template = _MOVABLE_MASK_TEMPLATE if code.is_movable else _MASK_TEMPLATES[code.role]
        mask = code.numeral or template.format(f"{name}{len(self._codes)}")
        self._codes[mask] = code
        return mask

    def _get_fixed_masks(self, masks: Iterable[str]) -> list[str]:
        return [mask for mask in masks if not self._codes[mask].is_movable]
