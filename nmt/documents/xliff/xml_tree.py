"""An XML tree whose elements keep their offsets in the text, which ElementTree and lxml discard."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NoReturn
from xml.parsers import expat
from xml.sax.saxutils import quoteattr

from nmt.documents.document import LINE_END, Document, is_same_encoding
from nmt.errors import NmtError

MAX_ELEMENT_DEPTH = 100
MAX_ELEMENT_COUNT = 1_000_000
ENCODING_DECLARATION = r"""\A<\?xml[^>]*?encoding\s*=\s*["']([\w.-]+)"""

_TAG = re.compile(r"""<(?:[^>"']++|"[^"]*+"|'[^']*+')*+>""")
_ATTRIBUTE = re.compile(r"""(?<!\s)\s++([^\s=]++)\s*+=\s*+("[^"]*+"|'[^']*+')""")
_INDENTATION = re.compile(rf"{LINE_END}[ \t]*+\Z")
_MAX_INDENTATION_LENGTH = 256


@dataclass(slots=True, eq=False)
class Element:
    tag: str  # with its namespace prefix, if it has one
    attributes: dict[str, str]
    start: int
    start_tag: str  # as written
    end_tag: str = ""  # empty for <x/>
    end: int = 0
    content: list["str | Element"] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.tag.rpartition(":")[2]

    @property
    def prefix(self) -> str:
        """The namespace prefix with its colon, or an empty string."""
        return self.tag.removesuffix(self.name)

    @property
    def text(self) -> str:
        return "".join(item if isinstance(item, str) else item.text for item in self.content)

    @property
    def content_start(self) -> int:
        return self.start + len(self.start_tag)

    @property
    def content_end(self) -> int:
        return self.end - len(self.end_tag)

    def get(self, attribute: str) -> str:
        """Return the value of `attribute`, or an empty string."""
        return self.attributes.get(attribute, "")

    def get_children(self, *names: str) -> list["Element"]:
        """Return the child elements with one of `names`; without `names`, all of them."""
        elements = (item for item in self.content if isinstance(item, Element))
        return [element for element in elements if not names or element.name in names]

    def find_child(self, name: str) -> "Element | None":
        """Return the first child element called `name`."""
        return next(iter(self.get_children(name)), None)

    def iterate_descendants(self) -> Iterator["Element"]:
        """Yield every element below this one, in document order."""
        for child in self.get_children():
            yield child
            yield from child.iterate_descendants()

    def get_markup(self, document: Document) -> str:
        """Return the element as it is written in `document`."""
        return document.text[self.start : self.end]

    def set_attributes(self, document: Document, attributes: Mapping[str, str]) -> None:
        """Queue the edit of `document` that sets `attributes`, as `update_start_tag` does."""
        start_tag = update_start_tag(self.start_tag, attributes)
        document.replace(self.start, self.content_start, start_tag)

    def replace_content(self, document: Document, markup: str) -> None:
        """Queue the edit of `document` that replaces the content by `markup`."""
        if self.end_tag:
            document.replace(self.content_start, self.content_end, markup)
        else:
            tag_end = self.start + len(self.start_tag.rstrip("/> \t\r\n"))
            document.replace(tag_end, self.end, f">{markup}</{self.tag}>")

    def insert_after(self, document: Document, markup: str) -> None:
        """Queue the insertion of `markup` into `document` as the next sibling, indented alike."""
        document.insert(self.end, self._get_indentation(document) + markup)

    def remove(self, document: Document) -> None:
        """Queue the removal of the element and its indentation from `document`."""
        document.replace(self.start - len(self._get_indentation(document)), self.end, "")

    def append_child(self, document: Document, markup: str) -> None:
        """Queue the insertion of `markup` into `document` as the last child."""
        if children := self.get_children():
            children[-1].insert_after(document, markup)
        elif self.end_tag:
            document.insert(self.content_end, markup)
        else:
            self.replace_content(document, markup)

    def _get_indentation(self, document: Document) -> str:
        window_start = max(self.start - _MAX_INDENTATION_LENGTH, 0)
        match = _INDENTATION.search(document.text, window_start, self.start)
        return match[0] if match else ""


def update_start_tag(start_tag: str, attributes: Mapping[str, str]) -> str:
    """Return `start_tag` with `attributes` set. An empty value removes its attribute."""
    for name, value in attributes.items():
        match = next((match for match in _ATTRIBUTE.finditer(start_tag) if match[1] == name), None)
        if match and value:
            start_tag = start_tag[: match.start(2)] + quoteattr(value) + start_tag[match.end(2) :]
        elif match:
            start_tag = start_tag[: match.start()] + start_tag[match.end() :]
        elif value:
            end = len(start_tag.rstrip("/> \t\r\n"))
            start_tag = f"{start_tag[:end]} {name}={quoteattr(value)}{start_tag[end:]}"
    return start_tag


def correct_encoding_declaration(document: Document) -> None:
    """Write `document` in UTF-8, and declare that, unless it declares its actual encoding."""
    declaration = re.match(ENCODING_DECLARATION, document.text)
    declared = declaration[1] if declaration else "utf-8"
    is_marked_unicode = document.byte_order_mark and not document.encoding.endswith("8")
    if not (is_marked_unicode or is_same_encoding(declared, document.encoding)):
        document.switch_to_utf8(f"the XML declaration does not name {document.encoding}")
        if declaration and not is_same_encoding(declared, "utf-8"):
            document.replace(*declaration.span(1), "UTF-8")


def parse_xml(document: Document) -> Element:
    """Return the root element of `document`. Raises `NmtError` for invalid XML, or at a limit."""
    return _TreeBuilder(document).build_tree()


class _TreeBuilder:
    def __init__(self, document: Document) -> None:
        self._document, self._content = document, document.text.encode()
        self._parser = expat.ParserCreate("utf-8")
        self._stack = [Element("", {}, 0, "")]
        self._byte_offset = self._character_offset = self._element_count = 0

    def build_tree(self) -> Element:
        parser = self._parser
        parser.buffer_text = True
        parser.StartElementHandler = self._start_element
        parser.EndElementHandler = self._end_element
        parser.CharacterDataHandler = lambda text: self._stack[-1].content.append(text)
        parser.EntityDeclHandler = parser.SkippedEntityHandler = self._reject_entity
        try:
            parser.Parse(self._content, True)
        except expat.ExpatError as error:
            raise NmtError(
                f"{self._document.name}, line {error.lineno}: this is not well-formed XML "
                f"({expat.ErrorString(error.code)}). Correct it, or export the file again."
            ) from None
        return self._stack[0].get_children()[0]

    def _start_element(self, tag: str, attributes: dict[str, str]) -> None:
        offset = self._get_offset()
        self._element_count += 1
        if len(self._stack) > MAX_ELEMENT_DEPTH:
            raise self._document.make_error(
                offset,
                f"the nesting exceeds the limit of {MAX_ELEMENT_DEPTH} elements. Flatten it.",
            )
        if self._element_count > MAX_ELEMENT_COUNT:
            raise self._document.make_error(
                offset, f"the file exceeds the limit of {MAX_ELEMENT_COUNT:,} elements. Split it."
            )
        element = Element(tag, attributes, offset, self._read_tag(offset))
        self._stack[-1].content.append(element)
        self._stack.append(element)

    def _end_element(self, tag: str) -> None:
        element = self._stack.pop()
        if element.start_tag.endswith("/>"):
            element.end = element.content_start
        else:
            offset = self._get_offset()
            element.end_tag = self._read_tag(offset)
            element.end = offset + len(element.end_tag)

    def _reject_entity(self, name: str, *details: object) -> NoReturn:
        raise self._document.make_error(
            self._get_offset(), f"XLIFF has no entities such as &{name};. Replace it by its text."
        )

    def _get_offset(self) -> int:
        """Convert the parser's byte offset to a character offset."""
        consumed = self._content[self._byte_offset : self._parser.CurrentByteIndex]
        self._byte_offset += len(consumed)
        self._character_offset += len(consumed.decode())
        return self._character_offset

    def _read_tag(self, offset: int) -> str:
        match = _TAG.match(self._document.text, offset)
        assert match
        return match[0]
