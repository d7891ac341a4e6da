"""Placeholder tokens, which represent spans to the model in training and in translation.

A word span replaces its word, after a space piece if the source has a space there. Markup is
inserted between the pieces that the sentence has without it.
"""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

from nmt.text.placeholders.spans import Role, Span, is_address, is_positional
from nmt.text.scripts import is_spaced_letter
from nmt.text.tokenizer import Tokenizer
from nmt.text.vocabulary import BYTE_IDS

# A placeholder passes through SentencePiece as NUL, which is never part of a longer piece.
MASK, MASK_ID = "\0", BYTE_IDS[0]


class Placeholder(NamedTuple):
    """Adjacent spans that share one placeholder token."""

    start: int
    end: int
    text: str
    spans: tuple[Span, ...]
    is_attached_left: bool  # To a letter of the source, as in "v{version}".
    is_attached_right: bool
    has_leading_space: bool

    @property
    def is_word(self) -> bool:
        return any(span.role is Role.WORD for span in self.spans)

    @property
    def separates_words(self) -> bool:
        """Whether this markup is, or contains, the space between two words."""
        markup = self.text.strip(" ")
        return any(span.role is Role.GAP for span in self.spans) or (
            len(self.spans) > 1 and markup.count(" ") > sum(s.text.count(" ") for s in self.spans)
        )


def group_spans(line: str, spans: Sequence[Span]) -> list[Placeholder]:
    """Return one placeholder for each run of `spans` that only white space separates in `line`."""
    groups: list[list[Span]] = []
    for span in spans:
        if groups and not line[groups[-1][-1].end : span.start].strip():
            groups[-1].append(span)
        else:
            groups.append([span])
    return [make_placeholder(line, group) for group in groups]


def make_placeholder(line: str, spans: Sequence[Span]) -> Placeholder:
    """Return the placeholder for the adjacent `spans` of `line`. A gap includes adjacent spaces."""
    start, end = spans[0].start, spans[-1].end
    while spans[0].role is Role.GAP and line[start - 1 : start] == " ":
        start -= 1
    while spans[-1].role is Role.GAP and line[end : end + 1] == " ":
        end += 1
    previous, following = line[start - 1 : start], line[end : end + 1]
    attachment = is_spaced_letter(previous), is_spaced_letter(following)
    return Placeholder(start, end, line[start:end], tuple(spans), *attachment, not previous.strip())


def compute_predecessor_masks(placeholders: Sequence[Placeholder]) -> tuple[int, ...]:
    """Return, for each of `placeholders`, a bit mask of those that must precede it in the output.

    Markup, the contents of an element and positional directives keep their order.
    """
    depth_changes = (
        sum((span.role is Role.OPEN) - (span.role is Role.CLOSE) for span in placeholder.spans)
        for placeholder in placeholders
    )
    depths = list(accumulate(depth_changes, initial=0))
    masks, ordered_mask, outer_depth = [], 0, min(depths)
    for index, placeholder in enumerate(placeholders):
        is_ordered = (
            any(span.role is not Role.WORD for span in placeholder.spans)
            or depths[index] > outer_depth
            or is_positional(placeholder.text)
        )
        masks.append(ordered_mask if is_ordered else 0)
        ordered_mask |= is_ordered << index
    return tuple(masks)


def mask_text(line: str, start: int, end: int, placeholders: Iterable[Placeholder]) -> str:
    """Return `line[start:end]` with `MASK` for each placeholder and a space before the text."""
    parts, pending_space = [], " "
    for placeholder in placeholders:
        text = pending_space + line[start : placeholder.start]
        if placeholder.is_word:
            parts.append(text + " " * (placeholder.spans[0].role is Role.GAP))
            pending_space = " " * (placeholder.spans[-1].role is Role.GAP)
        else:
            parts.append(text.rstrip())
            pending_space = " " if placeholder.separates_words or text[-1:].isspace() else ""
        start = placeholder.end
    return MASK.join([*parts, pending_space + line[start:end]])


def encode_masked(tokenizer: Tokenizer, masked: str, placeholder_ids: Iterable[int]) -> list[int]:
    """Return the token ids of `masked`, with the next of `placeholder_ids` for each `MASK`."""
    ids = tokenizer.encode_line(" ".join(masked.split()))
    if masked.startswith(MASK):
        del ids[0]  # SentencePiece's leading space, which `mask_text` put after the markup.
    remaining_ids = iter(placeholder_ids)
    return [next(remaining_ids) if token == MASK_ID else token for token in ids]


def unmask_text(texts: Sequence[str], placeholders: Sequence[Placeholder]) -> str:
    """Join `texts` with the text of `placeholders` between them, and correct the spacing."""
    parts = [texts[0]]
    for placeholder, following in zip(placeholders, texts[1:], strict=True):
        previous = parts.pop()
        if following == "." and placeholder.text.endswith("."):  # "Inc." also ends its sentence.
            following = ""
        left, right = _choose_spaces(placeholder, previous, following)
        parts += [previous.rstrip(" "), " " * left, placeholder.text]
        parts.append(" " * right + following.lstrip(" "))
    return "".join(parts).strip(" ")


def _choose_spaces(placeholder: Placeholder, previous: str, following: str) -> tuple[bool, bool]:
    """Return whether `placeholder` takes a space on its left and on its right."""
    left, right = previous.endswith(" "), following.startswith(" ")
    binds_left = placeholder.spans[0].role in (Role.CLOSE, Role.GAP)
    binds_right = placeholder.spans[-1].role in (Role.OPEN, Role.GAP)
    if placeholder.is_word:
        would_merge = str.isalnum if is_address(placeholder.text) else is_spaced_letter
        left |= is_spaced_letter(previous[-1:]) and not placeholder.is_attached_left
        right |= would_merge(following[:1]) and not placeholder.is_attached_right
        left |= placeholder.has_leading_space and previous.endswith((".", "!", "?"))
        right |= not following  # Two consecutive placeholders were separate in the source.
    elif not placeholder.separates_words:
        is_inside_word = placeholder.is_attached_left and placeholder.is_attached_right
        is_between_letters = is_spaced_letter(previous[-1:]) and is_spaced_letter(following[:1])
        has_space = left or right or (is_between_letters and not is_inside_word)
        return has_space and binds_right, has_space and not binds_right
    return left and not binds_left, right and not binds_right
