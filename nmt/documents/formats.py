"""The interface of a document format, and the detection of a file's format."""

import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import NamedTuple

from nmt.data.readers.po_parser import CHARSET_DECLARATION
from nmt.documents.document import Document, get_byte_order_mark
from nmt.documents.engine import TranslationEngine
from nmt.documents.po.catalog import translate_po
from nmt.documents.po.merge import merge_po
from nmt.documents.subtitles.cues import TIMING
from nmt.documents.subtitles.translation import translate_srt, translate_vtt
from nmt.documents.unsupported import detect_binary_format, detect_unsupported_format
from nmt.documents.xliff.merge import merge_xliff
from nmt.documents.xliff.translation import translate_xliff
from nmt.documents.xliff.xml_tree import ENCODING_DECLARATION
from nmt.errors import NmtError

_PREFIX_BYTES = 8192
_COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zip")


class DocumentFormat(NamedTuple):
    name: str
    suffixes: tuple[str, ...]
    signature: str  # matches the start of such a file, and of no plain text
    translate: Callable[[Document, TranslationEngine], None]
    # Copies the translations of the second document, an existing output, into the first.
    merge: Callable[[Document, Document, TranslationEngine], None] | None = None
    encoding_declaration: str = ""  # Its first group is the declared encoding.

    def read_document(self, name: str, content: bytes, encoding: str | None = None) -> Document:
        """Decode `content`, the file `name`, by `encoding` or else by its own declaration."""
        return Document(name, content, encoding or self._get_declared_encoding(name, content))

    def _get_declared_encoding(self, name: str, content: bytes) -> str:
        pattern = self.encoding_declaration.encode()
        match = re.search(pattern, content) if pattern else None
        encoding = match[1].decode() if match and match[1] else "utf-8"
        try:
            "a".encode(encoding)
        except (LookupError, ValueError):
            raise NmtError(
                f"{name} declares an unknown encoding, {encoding}. Pass the right one with "
                "--encoding."
            ) from None
        return encoding


class UnsupportedFormat(NamedTuple):
    name: str
    is_binary: bool = False


FORMATS = [
    DocumentFormat(
        "PO",
        (".po", ".pot"),
        r'(?:#[^\r\n]*+\s*+)*+(?:(?:domain|msgctxt|msgid|msgid_plural)(?:\s*+"[^\r\n]*+)++\s*+)++'
        r'msgstr(?:\[0\])?\s*+"',
        translate_po,
        merge_po,
        CHARSET_DECLARATION,
    ),
    DocumentFormat(
        "XLIFF",
        (".xlf", ".xliff"),
        r"(?:(?:<!--(?s:.*?)-->|<[?!][^>]*+>)\s*+)*+<(?:\w+:)?xliff\s",
        translate_xliff,
        merge_xliff,
        ENCODING_DECLARATION,
    ),
    DocumentFormat("SRT", (".srt",), rf"\d++\s++{TIMING}", translate_srt),
    DocumentFormat("WebVTT", (".vtt",), r"WEBVTT(?:[ \t]*+[\r\n]|[ \t]-)", translate_vtt),
]


def detect_format(
    path: Path | None, prefix: bytes, languages: Collection[str] = ()
) -> DocumentFormat | UnsupportedFormat | None:
    """Return the format of the file at `path` that starts with `prefix`; None for plain text.

    Content takes precedence over the suffix. A suffix in `languages` (`dev.arb`) names no format.
    """
    suffix = _get_suffix(path)
    if name := detect_binary_format(suffix, prefix):
        return UnsupportedFormat(name, is_binary=True)
    if suffix[1:] in languages:
        suffix = ".txt"
    mark, encoding = get_byte_order_mark(prefix, "utf-8")
    text = prefix[len(mark) : _PREFIX_BYTES].decode(encoding, "replace").lstrip()
    by_content = (candidate for candidate in FORMATS if re.match(candidate.signature, text))
    by_suffix = (candidate for candidate in FORMATS if suffix in candidate.suffixes)
    if document_format := next(by_content, None) or next(by_suffix, None):
        return document_format
    name = detect_unsupported_format(suffix, text)
    return UnsupportedFormat(name) if name else None


def _get_suffix(path: Path | None) -> str:
    suffixes = [suffix.lower() for suffix in path.suffixes] if path else []
    return next((suffix for suffix in suffixes[::-1] if suffix not in _COMPRESSION_SUFFIXES), "")
