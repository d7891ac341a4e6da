"""The header entry of a PO file, whose fields are edited in place."""

import re
from collections.abc import Mapping, Sequence

from babel.messages.pofile import escape

from nmt.data.readers.language_labels import parse_language_label
from nmt.data.readers.po_parser import PoEntry, parse_header_fields
from nmt.documents.document import Document
from nmt.documents.engine import TranslationEngine
from nmt.text.languages import is_known_language

# A field may be wrapped over several strings, at any character.
_STRING_BREAK = r'(?:"\s*+")*+'
_FIELD_VALUE = r'(?:[^"\\]|\\[^n]|"\s*+")*+'
_LOCALE_IN_PATH = re.compile(
    r"(?<![^/.])([a-z]{2}(?:[_-][A-Z]\w++)?(?:@\w++)?)(?:\.po$|/LC_MESSAGES/)"
)


class Header:
    """The header among the `entries` of `document`. A missing header has no fields."""

    def __init__(self, document: Document, entries: Sequence[PoEntry]) -> None:
        self._document = document
        self.entry = next((entry for entry in entries if entry.is_header), None)
        self._fields = parse_header_fields(self.entry)
        self.has_translations = any(
            any(entry.translations) for entry in entries if not entry.is_header
        )

    def __getitem__(self, name: str) -> str:
        return self._fields.get(name.lower(), "")

    def get_language(self) -> str:
        """Return the target language, or an empty string for a template."""
        # Old catalogs name only their team, as in "French <a@b.org>", or not even that.
        language = self["Language"] or parse_language_label(self["Language-Team"].partition("<")[0])
        locale = _LOCALE_IN_PATH.search(self._document.name)
        if not language and locale and self.has_translations and is_known_language(locale[1]):
            return locale[1]
        return language or ""

    def check_languages(self, engine: TranslationEngine) -> None:
        """Raise `NmtError` if the header declares other languages than those of `engine`."""
        source_offset, target_offset = map(self._get_offset, ("X-Source-Language", "Language"))
        engine.check_source_language(self._document, source_offset, self["X-Source-Language"])
        engine.check_target_language(
            self._document, target_offset, self.get_language(), self.has_translations
        )

    def update(self, fields: Mapping[str, str]) -> None:
        """Queue the edits that set `fields`, and that create the header if it is missing."""
        document, newline = self._document, self._document.newline
        added = ""
        for name, value in fields.items():
            if not (match := self._find_field(name)):
                added += newline + escape(f"{name}: {value}\n")
            elif value != self[name]:
                document.replace(*match.span(1), escape(f" {value}")[1:-1])
        if not self.entry:
            document.insert(0, f'msgid ""{newline}msgstr ""{added}{newline * 2}')
        elif added:
            is_unterminated = self.entry.translations[0][-1:] not in ("", "\n")
            document.insert(self.entry.match.end(), f'{newline}"\\n"' * is_unterminated + added)

    def _get_offset(self, name: str) -> int:
        match = self._find_field(name)
        return match.start() if match else 0

    def _find_field(self, name: str) -> re.Match[str] | None:
        if not self.entry or name.lower() not in self._fields:
            return None
        pattern = rf'(?:(?<=\\n)|(?<=")){_STRING_BREAK.join(name)}{_STRING_BREAK}:({_FIELD_VALUE})'
        span = self.entry.match.span("forms")
        return re.compile(pattern, re.IGNORECASE).search(self._document.text, *span)
