"""Tokenizing HTML into text and tags, each with its offsets and its role in a sentence."""

import re
from html.parser import HTMLParser
from typing import NamedTuple

from nmt.errors import NmtError
from nmt.text.placeholders.spans import Role

MAX_ELEMENT_DEPTH = 512
MAX_REFERENCE_DIGITS = 32


def _parse_names(names: str) -> frozenset[str]:
    return frozenset(names.split())


_PROTECTED_ELEMENTS = _parse_names("code kbd math pre samp script style svg textarea tt var")
_VOID_ELEMENTS = _parse_names(
    "area base br col embed hr img input link meta param source track wbr"
)
_CONTAINERS = _parse_names("datalist dl menu ol select table ul")
_BLOCKS = _CONTAINERS | _parse_names(
    "address article aside blockquote center details dialog div fieldset figcaption figure footer "
    "form h1 h2 h3 h4 h5 h6 header hgroup hr main nav p pre search section"
)
# Blocks, parts of blocks, controls and fallback content: no sentence crosses their tags.
_BOUNDARY_ELEMENTS = _BLOCKS | _parse_names(
    "audio body button canvas caption col colgroup dd dt head html iframe label legend li meter "
    "noscript object optgroup option output progress script style summary tbody td template "
    "textarea tfoot th thead title tr video"
)
# The elements whose end tag is optional, each with the start tags that imply it.
_IMPLIED_END_TAGS = {
    "li": {"li"},
    "p": _BLOCKS,
    "tr": {"tr"},
    "option": {"option", "optgroup"},
    **{name: {"dt", "dd"} for name in ("dt", "dd")},
    **{name: {"td", "th", "tr"} for name in ("td", "th")},
}


class Token(NamedTuple):
    start: int
    end: int
    role: Role | None  # None for text
    is_protected: bool  # It is in code, or in an element that is marked as not translatable.


class _OpenElement(NamedTuple):
    name: str
    is_boundary: bool
    is_protected: bool


def tokenize_html(source: str) -> list[Token]:
    """Return tokens that cover all of `source`. Raises `NmtError` at a limit."""
    if re.search(rf"&#(?:\d{{{MAX_REFERENCE_DIGITS + 1}}})", source):
        raise NmtError(
            f"A numeric character reference exceeds the limit of {MAX_REFERENCE_DIGITS} digits."
        )
    return _Tokenizer(source).tokenize()


class _Tokenizer(HTMLParser):
    def __init__(self, source: str) -> None:
        super().__init__(convert_charrefs=True)
        # Browsers read "<![" as a comment, and HTMLParser raises on it.
        self._source = source.replace("<![", "<!?")
        self._line_offsets = [0, *(match.end() for match in re.finditer("\n", source))]
        self._tokens: list[Token] = []
        self._stack = [_OpenElement("", True, False)]
        self._last_closed = "", 0  # the name of the last end tag, and the offset after it

    def tokenize(self) -> list[Token]:
        self.feed(self._source)
        self._add_text(len(self._source))
        return self._tokens

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._open_element(tag, dict(attrs), is_empty=tag in _VOID_ELEMENTS)

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._open_element(tag, dict(attrs), is_empty=True)

    def handle_endtag(self, tag: str) -> None:
        start = self._get_offset()
        end = self._source.index(">", start) + 1
        self._add_text(start)
        element = _OpenElement(tag, tag in _BOUNDARY_ELEMENTS, self._stack[-1].is_protected)
        if any(tag == ancestor.name for ancestor in self._stack):
            while (element := self._stack.pop()).name != tag:
                pass
        role = Role.BREAK if element.is_boundary else Role.CLOSE
        self._tokens.append(Token(start, end, role, element.is_protected))
        self._last_closed = tag, end

    def handle_comment(self, data: str) -> None:
        start = self._get_offset()
        end = self._source.index(">", self._source.index(data, start + 2) + len(data)) + 1
        self._add_text(start)
        self._tokens.append(Token(start, end, Role.GAP, self._stack[-1].is_protected))

    handle_decl = handle_pi = handle_comment  # type: ignore[assignment]

    def _open_element(self, name: str, attributes: dict[str, str | None], is_empty: bool) -> None:
        start = self._get_offset()
        self._add_text(start)
        self._close_implied_elements(name)
        if self._is_adjacent_control(name, start):
            self._tokens.append(Token(start, start, Role.BREAK, False))
        classes = (attributes.get("class") or "").split()
        is_control = "btn" in classes or attributes.get("role") in ("button", "menuitem", "tab")
        is_protected = self._stack[-1].is_protected
        # On the root element, the marks only tell browsers not to offer a translation.
        if not is_empty and name != "html":
            setting = (attributes.get("translate") or "").lower()
            is_marked = name in _PROTECTED_ELEMENTS or "notranslate" in classes or setting == "no"
            is_protected = is_marked or (is_protected and setting != "yes")
        element = _OpenElement(name, is_control or name in _BOUNDARY_ELEMENTS, is_protected)
        role = Role.BREAK if element.is_boundary else Role.GAP if is_empty else Role.OPEN
        end = start + len(self.get_starttag_text() or "")
        self._tokens.append(Token(start, end, role, is_protected))
        if not is_empty:
            self._stack.append(element)
        if len(self._stack) > MAX_ELEMENT_DEPTH + 1:
            raise NmtError(f"The HTML exceeds the limit of {MAX_ELEMENT_DEPTH} nested elements.")

    def _close_implied_elements(self, name: str) -> None:
        for index in reversed(range(1, len(self._stack))):
            if self._stack[index].name in _CONTAINERS:
                return
            if name in _IMPLIED_END_TAGS.get(self._stack[index].name, ()):
                del self._stack[index:]

    def _is_adjacent_control(self, name: str, start: int) -> bool:
        """Links or custom elements with no word between them are menu items, not a sentence."""
        previous_name, previous_end = self._last_closed
        if name != previous_name or not (name == "a" or "-" in name):
            return False
        return not re.search(r"[\w,]", re.sub(r"&#?\w+;", "", self._source[previous_end:start]))

    def _add_text(self, end: int) -> None:
        start = self._tokens[-1].end if self._tokens else 0
        if start < end:
            self._tokens.append(Token(start, end, None, self._stack[-1].is_protected))

    def _get_offset(self) -> int:
        line_number, column = self.getpos()
        return self._line_offsets[line_number - 1] + column
