"""Removal of invisible characters before translation, and their restoration afterwards."""

import html
from bisect import bisect_left
from collections.abc import Container
from typing import NamedTuple

import regex

_JOINERS = "\u200b\u200c\u200d"  # Zero-width space, non-joiner and joiner.
_INVISIBLE_CHARACTERS = regex.compile(
    r"[\xad\u034f\u061c\u200b-\u200f\u202a-\u202e\u2060-\u2064\u2066-\u206f\ufeff]"
)
_CANDIDATE = regex.compile(rf"{_INVISIBLE_CHARACTERS.pattern}|&(?:\w{{3,15}}|#\w{{2,6}});")
_EMOJI = regex.compile(r"[\p{Extended_Pictographic}\p{Emoji_Modifier}\ufe0f]")
_COMPLEX_SCRIPT = regex.compile(
    r"[[\p{L}\p{M}]--[\p{Latin}\p{Greek}\p{Cyrillic}\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]]",
    regex.V1,
)
_BIDI_TERMINATORS = dict.fromkeys("\u202a\u202b\u202d\u202e", "\u202c") | dict.fromkeys(
    "\u2066\u2067\u2068", "\u2069"
)
_BIDI_CONTROL = regex.compile(r"[\u202a-\u202e\u2066-\u2069]")


class NormalizedLine(NamedTuple):
    original: str
    text: str  # Without invisible characters. All span and segment offsets refer to it.
    removed: tuple[tuple[int, str], ...] = ()  # (offset in `text`, removed string), sorted.

    def get_original(self, start: int, end: int) -> str:
        """Return `text[start:end]` with the characters that were removed from inside it."""
        parts = []
        for offset, characters in self._get_removed_range(start + 1, end):
            parts += [self.text[start:offset], characters]
            start = offset
        return "".join(parts) + self.text[start:end]

    def get_removed(self, offset: int) -> str:
        """Return the characters that were removed directly before `text[offset]`."""
        return "".join(characters for _, characters in self._get_removed_range(offset, offset + 1))

    def _get_removed_range(self, start: int, end: int) -> tuple[tuple[int, str], ...]:
        return self.removed[bisect_left(self.removed, (start,)) : bisect_left(self.removed, (end,))]


def normalize_line(line: str, known_characters: Container[str]) -> NormalizedLine:
    """Remove direction marks, soft hyphens and zero-width characters, or their HTML entities.

    A joiner stays inside an emoji, and in a complex script if it is in `known_characters`, the
    characters of the training source.
    """
    if line.isascii() and "&" not in line:
        return NormalizedLine(line, line)
    parts, removed, position, length = [], [], 0, 0
    for match in _CANDIDATE.finditer(line):
        if _is_removable(match, known_characters):
            parts.append(line[position : match.start()])
            length += len(parts[-1])
            removed.append((length, match[0]))
            position = match.end()
    return NormalizedLine(line, "".join(parts) + line[position:], tuple(removed))


def _is_removable(match: regex.Match[str], known_characters: Container[str]) -> bool:
    if match[0] not in _JOINERS:
        return bool(_INVISIBLE_CHARACTERS.fullmatch(html.unescape(match[0])))
    previous = match.string[match.start() - 1 : match.start()]
    following = match.string[match.end() : match.end() + 1]
    if match[0] == "\u200d" and _EMOJI.match(previous) and _EMOJI.match(following):
        return False
    return not (match[0] in known_characters and _COMPLEX_SCRIPT.match(previous))


def remove_unpaired_bidi_controls(text: str, source: str) -> str:
    """Return `text` without the embeddings and isolates whose other end was inside translated text.

    Nothing is removed if `text` has all the controls of `source`.
    """
    matches = list(_BIDI_CONTROL.finditer(text))
    if len(matches) == len(_BIDI_CONTROL.findall(source)):
        return text
    unpaired: list[regex.Match[str]] = []
    for match in matches:
        if unpaired and _BIDI_TERMINATORS.get(unpaired[-1][0]) == match[0]:
            unpaired.pop()
        else:
            unpaired.append(match)
    offsets = {match.start() for match in unpaired}
    return _BIDI_CONTROL.sub(lambda match: "" if match.start() in offsets else match[0], text)
