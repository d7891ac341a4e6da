"""Reading a gettext catalog as a parallel corpus."""

import re
from collections.abc import Iterator

from nmt.data.pairs import FilePairs
from nmt.data.readers.context import ReaderContext
from nmt.data.readers.language_labels import parse_language_label
from nmt.data.readers.po_parser import (
    CHARSET_DECLARATION,
    PoEntry,
    PoSyntaxError,
    parse_entries,
    parse_header_fields,
    parse_plural_rule,
)
from nmt.io.text_files import read_bytes, read_text


def read_po(context: ReaderContext) -> FilePairs:
    """Return the approved translations of the catalog `context.path` as sentence pairs."""
    entries = _read_entries(context)
    fields = _get_header_fields(entries)
    language = fields.get("language", "")
    is_reversed = _is_reversed(fields, context)
    rule = parse_plural_rule(fields.get("plural-forms", ""))
    pairs = FilePairs((context.path,), "entry")
    if not any(context.match_labels([language])):
        pairs.detected_options = {"columns": ("msgid", "msgstr")}
    for number, entry in enumerate((entry for entry in entries if not entry.is_header), 1):
        forms = _pair_forms(entry, rule.singular_form if rule else 0)
        translated = [pair for pair in forms if all(map(str.strip, pair))]
        if entry.is_obsolete:
            pairs.skip(number, "obsolete")
        elif entry.is_fuzzy:
            pairs.skip(number, "fuzzy")
        elif not translated:
            pairs.skip(number, "untranslated")
        else:
            for pair in translated:
                pairs.add(number, *(pair[::-1] if is_reversed else pair))
    return pairs


def read_po_header(context: ReaderContext) -> dict[str, str]:
    """Return the header fields of the catalog `context.path`, by their lowercase names."""
    return _get_header_fields(_read_entries(context))


def _read_entries(context: ReaderContext) -> list[PoEntry]:
    declaration = re.search(CHARSET_DECLARATION.encode(), read_bytes(context.path))
    declared_encoding = declaration[1].decode() if declaration and declaration[1] else "utf-8"
    encoding = context.options.encoding or declared_encoding
    text = read_text(context.path, encoding, context.get_option_name("encoding"))
    try:
        return list(parse_entries(text, encoding))
    except PoSyntaxError as error:
        line_number = text.count("\n", 0, error.offset) + 1
        raise context.make_error(str(error), f"line {line_number}") from None


def _get_header_fields(entries: list[PoEntry]) -> dict[str, str]:
    return parse_header_fields(next((entry for entry in entries if entry.is_header), None))


def _is_reversed(fields: dict[str, str], context: ReaderContext) -> bool:
    if columns := context.options.columns:
        if set(columns) != {"msgid", "msgstr"}:
            raise context.make_error(
                f"{context.get_option_name('columns')} takes msgid and msgstr here."
            )
        return columns[0] == "msgstr"
    for name, side in ("language", "translations"), ("x-source-language", "msgids"):
        language = fields.get(name, "")
        if parse_language_label(language) and not any(context.match_labels([language])):
            raise context.make_error(
                f"its {side} are in {language}, not {' or '.join(context.languages)}. Omit the "
                f"file or, to read it anyway, set "
                f"{context.format_setting('columns', '[msgid, msgstr]')}."
            )
    is_source, is_target = context.match_labels([fields.get("language", "")])
    return bool(is_source and not is_target)


def _pair_forms(entry: PoEntry, singular_form: int) -> Iterator[tuple[str, str]]:
    singular, plural = entry.sources[0], entry.sources[-1]
    for form, translation in enumerate(entry.translations):
        yield (singular if form == singular_form else plural), translation
    if entry.is_plural and len(entry.translations) == 1:
        yield plural, entry.translations[0]
