"""Reading a document's PO entries, and writing translations into one."""

import re
from collections.abc import Mapping
from contextlib import suppress

from babel.messages.pofile import normalize

from nmt.data.readers.po_parser import (
    PoEntry,
    PoSyntaxError,
    expand_byte_escapes,
    find_flag_lines,
    parse_entries,
)
from nmt.documents.document import Document

_PREVIOUS_SOURCE_COMMENT = re.compile(r"(?<![^\r\n])[ \t]*+#\|")


def read_entries(document: Document) -> list[PoEntry]:
    """Return all entries of `document`. Raises `NmtError` if it is invalid or has none."""
    try:
        entries = list(parse_entries(document.text, document.encoding))
    except PoSyntaxError as error:
        raise document.make_error(error.offset, str(error)) from None
    if not entries:
        raise document.make_error(0, "there is no msgid in this file. Extract the messages first.")
    return entries


def fill_entry(document: Document, entry: PoEntry, translations: Mapping[int, str]) -> None:
    """Write `translations`, keyed by plural form, into `entry` of `document`, and mark it fuzzy."""
    forms = {
        form: raw for form, raw in enumerate(entry.get_raw_forms()) if entry.translations[form]
    }
    for form, text in translations.items():
        keyword = f"msgstr[{form}]" if entry.is_plural else "msgstr"
        forms[form] = f"{keyword} {quote_string(text, document.newline)}"
    lines = (forms.get(form, f'msgstr[{form}] ""') for form in range(max(forms) + 1))
    document.replace(*entry.match.span("forms"), document.newline.join(lines))
    if entry.is_fuzzy:
        return
    comments = entry.start, entry.match.start()
    flag_lines = [line for line in find_flag_lines(document.text, *comments) if "#," in line[0]]
    if flag_lines:
        document.insert(flag_lines[-1].start(1), " fuzzy,")
    else:
        previous_source = _PREVIOUS_SOURCE_COMMENT.search(document.text, *comments)
        offset = previous_source.start() if previous_source else entry.match.start()
        document.insert(offset, f"#, fuzzy{document.newline}")


def quote_string(text: str, newline: str) -> str:
    """Return `text` as a PO string, wrapped into lines that end with `newline`."""
    return normalize(text, width=79).replace("\n", newline)


def expand_document_escapes(document: Document, encoding: str) -> None:
    """Replace the byte escapes of `document`, which are valid only in its former `encoding`."""
    for line in re.finditer(r'"[^\r\n]*+(?:\s*+"[^\r\n]*+)*+', document.text):
        with suppress(UnicodeError):  # The parser has checked all text but the comments.
            if (expanded := expand_byte_escapes(line[0], encoding)) != line[0]:
                document.replace(*line.span(), expanded)
    document.apply_edits()
