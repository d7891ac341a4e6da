"""HTML fragments: one segment for each block or control, with its inline markup masked."""

import html
import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from nmt.documents.html_tokens import Token, tokenize_html
from nmt.documents.line_layout import match_final_punctuation
from nmt.documents.masking import InlineCode, MaskedText, Part, get_plain_text, split_at_codes
from nmt.text.placeholders.spans import Role, find_spans

_WHITESPACE = " \t\r\n\f"
_WHITESPACE_OR_REFERENCE = re.compile(rf"[{_WHITESPACE}]++|&#?\w++;")
# Character references that are part of a word or of its punctuation. Others stay as written.
_PROSE_CHARACTER = re.compile(r"[\w'\"&<>\xad\u200b-\u2026]")


class HtmlFragment:
    """The markup `source`, split into `segments` to translate. Raises `NmtError` at a limit."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._blocks: list[tuple[int, int, MaskedText]] = []
        for tokens in _split_blocks(tokenize_html(source)):
            parts = list(_get_parts(source, tokens))
            if get_plain_text(parts).strip():
                text = source[tokens[0].start : tokens[-1].end]
                start = tokens[-1].end - len(text.lstrip(_WHITESPACE))
                end = tokens[0].start + len(text.rstrip(_WHITESPACE))
                self._blocks.append((start, end, MaskedText(parts, _escape_text)))
        self.segments = [masked.text.strip(" ") for _, _, masked in self._blocks]

    def join(self, translations: Sequence[str]) -> str:
        """Return the markup with `translations` in place of `segments`.

        A segment whose translation lost an inline element keeps its source.
        """
        parts, position = [], 0
        for (start, end, masked), text in zip(self._blocks, translations, strict=True):
            segment = masked.text.strip(" ")
            text = match_final_punctuation(segment, text, ())
            if text != segment and (restored := masked.restore(text)):
                parts += [self._source[position:start], restored]
                position = end
        return "".join(parts) + self._source[position:]


def _split_blocks(tokens: list[Token]) -> Iterator[list[Token]]:
    for is_boundary, block in groupby(tokens, lambda token: token.role is Role.BREAK):
        if not is_boundary:
            yield list(block)


def _get_parts(source: str, tokens: list[Token]) -> Iterator[Part]:
    for is_protected, group in groupby(tokens, lambda token: token.is_protected):
        run = list(group)
        if is_protected:
            yield InlineCode(source[run[0].start : run[-1].end])
            continue
        for token in run:
            text = source[token.start : token.end]
            yield from [InlineCode(text, token.role)] if token.role else _parse_text(text)


def _parse_text(text: str) -> Iterator[Part]:
    """Template syntax such as `{% if a > b %}` or `<1>` must not be escaped, so it is a code."""
    position = 0
    for span in find_spans(text):
        if re.search("[<>&]", span.text) and not _WHITESPACE_OR_REFERENCE.fullmatch(span.text):
            prose = text[position : span.start]
            yield from split_at_codes(prose, _WHITESPACE_OR_REFERENCE, _parse_reference)
            yield InlineCode(span.text, span.role)
            position = span.end
    yield from split_at_codes(text[position:], _WHITESPACE_OR_REFERENCE, _parse_reference)


def _parse_reference(match: re.Match[str]) -> Part:
    if match[0][0] in _WHITESPACE:
        return " "
    character = html.unescape(match[0])
    if _PROSE_CHARACTER.fullmatch(character):
        return character
    return InlineCode(match[0], Role.GAP if character.isspace() else Role.WORD)


def _escape_text(text: str) -> str:
    return html.escape(text, quote=False)
