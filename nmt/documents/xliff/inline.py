"""The content of an XLIFF source as text and inline codes."""

from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import NamedTuple
from xml.sax.saxutils import escape

from nmt.documents.document import Document
from nmt.documents.masking import InlineCode, Part
from nmt.documents.xliff.xml_tree import Element
from nmt.text.placeholders.spans import Role, find_spans, is_positional

_TEXT_CONTAINERS = {"g", "mrk", "pc"}  # The other inline elements contain native code.
_ROLES_BY_NAME = {
    **dict.fromkeys(["bpt", "bx", "sc", "sm"], Role.OPEN),
    **dict.fromkeys(["ept", "ex", "ec", "em"], Role.CLOSE),
    "cp": Role.GAP,
}
# Keyed by ctype, subType, pos, or the first word of one of Angular's ids.
_ROLES_BY_HINT = {
    **dict.fromkeys(["open", "START"], Role.OPEN),
    **dict.fromkeys(["close", "CLOSE"], Role.CLOSE),
    **dict.fromkeys(["lb", "xlf:lb", "LINE"], Role.GAP),
}


class TranslateScope(NamedTuple):
    """Whether text is translatable: by the innermost open `<sm translate>`, else by inheritance."""

    inherited: bool
    markers: tuple[tuple[str, bool], ...] = ()  # the id and setting of each open <sm>

    @property
    def is_translatable(self) -> bool:
        return self.markers[-1][1] if self.markers else self.inherited

    def apply_marker(self, element: Element) -> "TranslateScope":
        """Return the scope after `element`. Only `<sm>` and `<em>` change it."""
        if element.name == "sm" and element.get("translate"):
            return self.open_marker(element.get("id"), element.get("translate") != "no")
        return self.close_marker(element.get("startRef")) if element.name == "em" else self

    def open_marker(self, marker_id: str, is_translatable: bool) -> "TranslateScope":
        """Return the scope inside the marker `marker_id`, whose setting is `is_translatable`."""
        return self._replace(markers=(*self.markers, (marker_id, is_translatable)))

    def close_marker(self, marker_id: str) -> "TranslateScope":
        """Return the scope after the end of the marker `marker_id`."""
        return self._replace(markers=tuple(m for m in self.markers if m[0] != marker_id))


def escape_text(text: str, newline: str) -> str:
    """Return `text` as XML character data, with `newline` as its line end."""
    return escape(text, {"\r": "&#13;"}).replace("\n", newline)


def is_empty(element: Element) -> bool:
    """Return whether `element` contains only whitespace and empty text containers."""
    return all(
        not item.strip()
        if isinstance(item, str)
        else item.name in _TEXT_CONTAINERS and is_empty(item)
        for item in element.content
    )


def find_subflows(element: Element) -> Iterator[Element]:
    """Yield the outermost `<sub>` elements in `element`: text in native code, such as an alt."""
    for child in element.get_children():
        if child.name == "sub":
            yield child
        elif _get_translate_setting(child) is not False:
            yield from find_subflows(child)


def read_parts(
    document: Document, element: Element, scope: TranslateScope, subflows: Mapping[Element, str]
) -> list[Part]:
    """Return the content of `element`. Each span that `scope` protects becomes one code.

    `subflows` maps each translated `<sub>` to its new content.
    """
    parts: list[Part] = []
    items = _ContentReader(document, scope, subflows).read_content(element)
    for is_protected, group in groupby(items, lambda item: item[1]):
        run = [part for part, _ in group]
        if not is_protected:
            parts += run
            continue
        texts = (escape_text(p, document.newline) if isinstance(p, str) else p.text for p in run)
        parts.append(InlineCode("".join(texts)))
    return parts


class _ContentReader:
    def __init__(
        self, document: Document, scope: TranslateScope, subflows: Mapping[Element, str]
    ) -> None:
        self._document, self._scope, self._subflows = document, scope, subflows

    def read_content(self, element: Element) -> Iterator[tuple[Part, bool]]:
        """Yield each part, and whether it is protected."""
        for item in element.content:
            was_protected = not self._scope.is_translatable
            if isinstance(item, str):
                yield item, was_protected
            elif item.name in _TEXT_CONTAINERS and item.end_tag:
                yield from self._read_container(item)
            else:
                self._scope = self._scope.apply_marker(item)
                is_protected = was_protected or not self._scope.is_translatable
                yield _parse_code(item, self._get_code_markup(item)), is_protected

    def _read_container(self, element: Element) -> Iterator[tuple[Part, bool]]:
        marker_id = f"<{element.start}>"  # It cannot be the id of an <sm>.
        if (setting := _get_translate_setting(element)) is not None:
            self._scope = self._scope.open_marker(marker_id, setting)
        is_protected = not self._scope.is_translatable
        is_segment = element.get("mtype") == "seg"
        yield InlineCode(element.start_tag, Role.BREAK if is_segment else Role.OPEN), is_protected
        yield from self.read_content(element)
        yield InlineCode(element.end_tag, Role.BREAK if is_segment else Role.CLOSE), is_protected
        self._scope = self._scope.close_marker(marker_id)

    def _get_code_markup(self, element: Element) -> str:
        parts, position = [], element.start
        for subflow in filter(self._subflows.__contains__, find_subflows(element)):
            parts += [
                self._document.text[position : subflow.content_start],
                self._subflows[subflow],
            ]
            position = subflow.content_end
        return "".join(parts) + self._document.text[position : element.end]


def _get_translate_setting(element: Element) -> bool | None:
    if element.get("mtype") == "protected":
        return False
    return element.get("translate") != "no" if element.get("translate") else None


def _parse_code(element: Element, markup: str) -> InlineCode:
    hints = [*map(element.get, ("ctype", "subType", "pos")), element.get("id").partition("_")[0]]
    roles = [_ROLES_BY_NAME.get(element.name), *map(_ROLES_BY_HINT.get, hints)]
    if role := next(filter(None, roles), None):
        return InlineCode(markup, role)
    native_code = element.text or element.get("equiv-text") or element.get("disp")
    spans = find_spans(native_code)
    if [span.text for span in spans] != [native_code]:
        return InlineCode(markup)
    can_reorder = not is_positional(native_code) and element.get("canReorder") in ("", "yes")
    return InlineCode(markup, spans[0].role, can_reorder and spans[0].role is Role.WORD)
