"""Joining a message's wrapped lines into passages, and wrapping their translations again."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

import regex

from nmt.documents.document import LINE_END
from nmt.documents.masking import BREAK_MASK_PATTERN
from nmt.text.placeholders.spans import Role, find_spans

# Given a line and the next one, both without tags: whether one sentence spans them.
ContinuationTest = Callable[[str, str], bool]

_CJK = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\u3000-\u303f\u30fc\uff00-\uffef]")
_WHITESPACE = re.compile(rf"(?:[ \t\r\n]|{BREAK_MASK_PATTERN})++")
_SINGLE_LINE_BREAK = re.compile(rf"[ \t]*+{LINE_END}[ \t]*+")
_TAG = re.compile(r"</?\w[^<>]*+>")
_ENTITY = re.compile(r"&#?\w++;")
_SENTENCE_END = regex.compile(r"[\p{Sentence_Terminal}:…：][\"'”’»」』]*$")
_FINAL_PUNCTUATION = re.compile(
    r"(?<![.,;:!?…。、，；：！？])([.,;:!?…。、，；：！？]*+)((?:</[^<>]*+>)*+)$"
)
_TO_HALF_WIDTH = str.maketrans("、，；：！？", ",,;:!?")
_TO_FULL_WIDTH = str.maketrans(",;:!?", "，；：！？")
_PREFERRED_BREAK = re.compile(r"[.,;:!?。、，；：！？]$|</\w+>$")
# Characters by which a break may miss its ideal offset to follow punctuation or a closing tag.
_BREAK_TOLERANCE = 8
_MIN_WRAPPED_LINE_LENGTH = 40


class Passage(NamedTuple):
    """Consecutive lines that are translated as one text."""

    lines: list[str]
    separators: list[str]  # the whitespace after each line

    @property
    def text(self) -> str:
        """The joined lines, as the model sees them."""
        continuations = (
            line if _CJK.match(previous[-1]) and _CJK.match(line[0]) else f" {line}"
            for previous, line in pairwise(self.lines)
        )
        return self.lines[0] + "".join(continuations)

    def wrap_translation(self, translation: str, abbreviations: tuple[str, ...]) -> str:
        """Return `translation` with the passage's line breaks and final punctuation.

        A final period that belongs to one of `abbreviations` is kept.
        """
        translation = match_final_punctuation(self.text, translation.strip(), abbreviations)
        is_copy = translation in ("", self.text)
        lines = self.lines if is_copy else _wrap_proportionally(self.lines, translation)
        separators = [*self.separators[: len(lines) - 1], self.separators[-1]]
        return "".join(line + separator for line, separator in zip(lines, separators, strict=True))


def is_wrapped_prose(line: str, next_line: str) -> bool:
    """Return whether the break between `line` and `next_line` only wraps a long sentence."""
    return len(line) >= _MIN_WRAPPED_LINE_LENGTH and next_line[:1].islower()


def ends_sentence(text: str) -> bool:
    """Return whether `text` ends with a sentence terminator or a colon."""
    return bool(_SENTENCE_END.search(text))


def split_passages(text: str, is_continuation: ContinuationTest) -> list[Passage]:
    """Split `text` at line breaks and column gaps, except where `is_continuation` joins lines."""
    passages: list[Passage] = []
    for line, separator in _split_lines(text):
        if passages and _extends_passage(passages[-1], line, is_continuation):
            passages[-1].lines.append(line)
            passages[-1].separators.append(separator)
        else:
            passages.append(Passage([line], [separator]))
    return passages


def blank_spans(text: str, filler: str = "x") -> str:
    """Return `text` with each character of its tags and placeholders replaced by `filler`."""
    parts, position = [], 0
    for span in find_spans(text):
        if span.role is not Role.BREAK or (
            span.text[0] == "<" and not _WHITESPACE.match(span.text)
        ):
            parts += [text[position : span.start], filler * len(span.text)]
            position = span.end
    return "".join(parts) + text[position:]


def match_final_punctuation(source: str, translation: str, abbreviations: tuple[str, ...]) -> str:
    """Return `translation` with the final mark of `source` in place of an added period.

    Models end labels and fragments with one. A period that ends one of `abbreviations` is kept.
    """
    expected, actual = (
        _FINAL_PUNCTUATION.search(_ENTITY.sub(lambda match: "x" * len(match[0]), text))
        for text in (source, translation)
    )
    if not expected or not actual or actual[1] not in (".", "。"):
        return translation
    is_sentence = expected[1] in (".", "。") or (not expected[1] and ends_sentence(source))
    if is_sentence or translation[: actual.end(1)].endswith(abbreviations):
        return translation
    mark = expected[1].translate(_TO_HALF_WIDTH if actual[1] == "." else _TO_FULL_WIDTH)
    return translation[: actual.start()] + mark + translation[actual.start(2) :]


def _extends_passage(passage: Passage, line: str, is_continuation: ContinuationTest) -> bool:
    previous, current = _TAG.sub("", passage.lines[-1]), _TAG.sub("", line)
    if not previous or not current or ends_sentence(previous):
        return False
    is_adjacent = bool(_SINGLE_LINE_BREAK.fullmatch(passage.separators[-1]))
    return is_adjacent and is_continuation(previous, current)


def _split_lines(text: str) -> Iterator[tuple[str, str]]:
    """Yield each line, or column of a line, with the whitespace after it."""
    position = 0
    for match in _WHITESPACE.finditer(blank_spans(text)):
        if match[0] not in (" ", "  ") or match.start() == 0 or match.end() == len(text):
            yield text[position : match.start()], text[match.start() : match.end()]
            position = match.end()
    if position < len(text):
        yield text[position:], ""


def _wrap_proportionally(lines: list[str], text: str) -> list[str]:
    """Break `text` into lines with the length ratios of `lines`, where it has break points."""
    if len(lines) == 1:
        return [text]
    blanked = blank_spans(text)
    break_points = [i for i in range(1, len(blanked)) if _can_break(blanked[i - 1], blanked[i])]
    *line_ends, total_length = accumulate(map(len, lines))
    offsets = [0]
    for line_end in line_ends:
        ideal = len(text) * line_end / total_length
        index = bisect_left(break_points, ideal)
        costs = {
            offset: abs(offset - ideal) - _BREAK_TOLERANCE * _is_preferred_break(text, offset)
            for offset in break_points[max(index - _BREAK_TOLERANCE, 0) : index + _BREAK_TOLERANCE]
            if offset > offsets[-1]
        }
        if costs:
            offsets.append(min(costs, key=costs.__getitem__))
    return [text[start:end].strip(" ") for start, end in pairwise([*offsets, len(text)])]


def _is_preferred_break(text: str, offset: int) -> bool:
    return bool(_PREFERRED_BREAK.search(text, max(offset - 16, 0), offset))


def _can_break(left: str, right: str) -> bool:
    if right == " ":
        return left != " "
    is_cjk = bool(_CJK.match(left) and _CJK.match(right))
    return is_cjk and right.isalpha() and left not in "「『（"
