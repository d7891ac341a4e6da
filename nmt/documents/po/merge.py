"""Merging an existing catalog into a template, as `msgmerge --previous` does.

Two differences protect approved work. Only an entry that left the template can be the previous
version of a changed msgid, and that entry also stays in the catalog, as an obsolete one.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from nmt.data.readers.po_parser import PoEntry
from nmt.documents.document import LINE_END, Document, is_same_encoding
from nmt.documents.engine import TranslationEngine
from nmt.documents.po.entries import expand_document_escapes, quote_string, read_entries
from nmt.documents.po.format_strings import get_format_string
from nmt.documents.po.header import Header
from nmt.documents.similarity import find_similar_indices

_TEMPLATE_FIELDS = ("POT-Creation-Date", "Report-Msgid-Bugs-To")
_EXTRACTED_PREFIXES = ("#.", "#:")
_FLAG_PREFIXES = ("#,", "#=")
_PREVIOUS_PREFIXES = ("#|", "#~|")


class _Comments(NamedTuple):
    translator: list[str]
    extracted: list[str]  # with the source references
    previous: list[str]


def merge_po(document: Document, existing: Document, engine: TranslationEngine) -> None:
    """Copy the header, translations and translator comments of `existing` into `document`.

    Raises `NmtError` if either file is invalid or is not in the languages of `engine`.
    """
    for catalog in document, existing:
        Header(catalog, read_entries(catalog)).check_languages(engine)
    if not is_same_encoding(document.encoding, existing.encoding):
        expand_document_escapes(document, document.encoding)
        document.encoding = existing.encoding
    document.set_newline(existing.newline)
    entries = read_entries(document)
    _update_template_fields(existing, Header(document, entries))
    old_entries = read_entries(existing)
    old_by_key = _index_entries(existing, old_entries)
    _merge_headers(document, entries, old_entries)
    current = [entry for entry in entries if not (entry.is_header or entry.is_obsolete)]
    current_keys = {entry.key for entry in current}
    removed = [old for key, old in old_by_key.items() if key not in current_keys]
    approved = [old for old in removed if all(old.translations) and not old.is_fuzzy]
    approved_sources = [old.sources[0] for old in approved]
    for entry in current:
        old = old_by_key.get(entry.key)
        if not old and not any(entry.translations):
            old = _find_previous_version(entry, approved, approved_sources)
        if old:
            _merge_entry(document, entry, old)
    _append_obsolete_entries(document, entries, removed)
    final_comments = existing.text[old_entries[-1].match.end() :].strip()
    if final_comments.startswith("#") and final_comments not in document.text:
        document.insert(len(document.text), document.newline + final_comments + document.newline)
    document.apply_edits()


def _update_template_fields(existing: Document, template_header: Header) -> None:
    header = Header(existing, read_entries(existing))
    if header.entry:
        header.update(
            {name: value for name in _TEMPLATE_FIELDS if (value := template_header[name])}
        )
        existing.apply_edits()


def _index_entries(
    existing: Document, entries: list[PoEntry]
) -> dict[tuple[str, str | None, str], PoEntry]:
    """Of entries with one key, the active one takes precedence over the obsolete ones."""
    by_key = {entry.key: entry for entry in entries if entry.is_obsolete}
    for entry in entries:
        if entry.is_header or entry.is_obsolete:
            continue
        if (other := by_key.get(entry.key)) and not other.is_obsolete:
            raise existing.make_error(entry.offset, "duplicate msgid. Merge them with `msguniq`.")
        by_key[entry.key] = entry
    return by_key


def _merge_headers(document: Document, entries: list[PoEntry], old_entries: list[PoEntry]) -> None:
    headers = {entry.domain: entry for entry in entries if entry.is_header}
    for old in old_entries:
        text = old.match.string[old.start : old.match.end()]
        if old.is_header and (header := headers.get(old.domain)):
            document.replace(header.start, header.match.end(), text)
        elif old.is_header and not old.domain:
            document.insert(0, text + document.newline * 2)


def _find_previous_version(
    entry: PoEntry, candidates: Sequence[PoEntry], candidate_sources: Sequence[str]
) -> PoEntry | None:
    """A similar entry whose translation has the directives that `entry` needs."""
    syntax = get_format_string(entry.flags)
    expected = [*map(syntax.get_signature, entry.sources)]
    for index in find_similar_indices(entry.sources[0], candidate_sources):
        if [*map(syntax.get_signature, candidates[index].sources)] == expected:
            return candidates[index]
    return None


def _merge_entry(document: Document, entry: PoEntry, old: PoEntry) -> None:
    comments, old_comments = _classify_comments(entry), _classify_comments(old)
    is_changed = (old.context, old.sources) != (entry.context, entry.sources)
    is_old_approved = all(old.translations) and not old.is_fuzzy
    is_input_approved = all(entry.translations) and not entry.is_fuzzy
    is_input_approved &= entry.translations != entry.sources  # as msgen initializes them
    if not any(old.translations) or (is_input_approved and not is_old_approved):
        is_fuzzy, previous = entry.is_fuzzy, comments.previous
    else:
        is_changed = is_changed or _has_invalid_directives(entry, old)
        is_fuzzy = old.is_fuzzy or is_changed
        previous = old_comments.previous if old.is_fuzzy else []
        if is_changed:
            previous = previous or _format_previous_source(old)
            document.add_note(entry.offset, "the source changed; its old translation is now fuzzy")
        elif is_input_approved and entry.translations != old.translations:
            document.add_note(entry.offset, "the output file has another translation, which stays")
        forms = _convert_forms(old.get_raw_forms(), old.is_plural, entry.is_plural)
        dropped_forms = old.get_raw_forms()[len(forms) :]
        old_comments.translator.extend(
            f"# {line}" for form in dropped_forms for line in re.split(LINE_END, form)
        )
        document.replace(*entry.match.span("forms"), document.newline.join(forms))
    lines = [
        *old_comments.translator,
        *(line for line in comments.translator if line not in old_comments.translator),
        *comments.extracted,
        *_merge_flags(entry, old, is_fuzzy),
        *previous,
    ]
    text = "".join(line + document.newline for line in lines)
    document.replace(entry.start, entry.match.start(), text)


def _merge_flags(entry: PoEntry, old: PoEntry, is_fuzzy: bool) -> list[str]:
    """msgmerge drops the flags that it does not know, but review tools store states there."""
    old_flags = [flag for flag in old.flags if not re.search("-format$|^range:|wrap$", flag)]
    flags = [flag for flag in dict.fromkeys(entry.flags + old_flags) if flag != "fuzzy"]
    flags = ["fuzzy"] * is_fuzzy + flags
    return [f"#, {', '.join(flags)}"] if flags else []


def _has_invalid_directives(entry: PoEntry, old: PoEntry) -> bool:
    """Whether the template adds a format flag that the old translation does not satisfy."""
    syntax = get_format_string(entry.flags)
    if set(syntax.names) <= set(get_format_string(old.flags).names):
        return False
    return syntax.get_signature(old.translations[-1]) != syntax.get_signature(entry.sources[-1])


def _convert_forms(forms: list[str], was_plural: bool, is_plural: bool) -> list[str]:
    if was_plural == is_plural:
        return forms
    return [
        re.sub(
            r"msgstr(?:\s*\[[^\]]*\])?", "msgstr[0]" if is_plural else "msgstr", forms[0], count=1
        )
    ]


def _classify_comments(entry: PoEntry) -> _Comments:
    comments = _Comments([], [], [])
    for line in entry.get_comment_lines():
        if line.startswith(_EXTRACTED_PREFIXES):
            comments.extracted.append(line)
        elif line.startswith(_PREVIOUS_PREFIXES):
            comments.previous.append("#|" + line.partition("|")[2])
        elif not line.startswith(_FLAG_PREFIXES):
            comments.translator.append(line)
    return comments


def _format_previous_source(old: PoEntry) -> list[str]:
    fields = zip(("msgctxt", "msgid", "msgid_plural"), (old.context, *old.sources), strict=False)
    texts = (
        f"{keyword} " + quote_string(text, "\n") for keyword, text in fields if text is not None
    )
    return [f"#| {line}" for text in texts for line in text.split("\n")]


def _append_obsolete_entries(
    document: Document, entries: list[PoEntry], removed: list[PoEntry]
) -> None:
    """Append the `removed` entries that have a translation or a translator's comment."""
    removed = [
        old for old in removed if any(old.translations) or _classify_comments(old).translator
    ]
    removed_keys = {old.key for old in removed}
    for entry in entries:
        if entry.is_obsolete and entry.key in removed_keys:
            document.replace(entry.start, entry.match.end(), "")
    domain, blocks = entries[-1].domain, []
    for old in sorted(removed, key=lambda old: old.start):
        if old.domain != domain:
            domain = old.domain
            blocks.append(f'domain "{domain or "messages"}"')
        blocks.append(document.newline.join(_format_obsolete_entry(old)))
    if blocks:
        separator = document.newline * 2
        text = separator + separator.join(blocks) + document.newline
        document.replace(len(document.text.rstrip()), len(document.text), text)
    document.report.obsolete_count = sum(not old.is_obsolete for old in removed)


def _format_obsolete_entry(old: PoEntry) -> list[str]:
    lines = re.split(LINE_END, old.match[0])
    if old.is_obsolete:
        return [*old.get_comment_lines(), *lines]
    comments = (
        line for line in old.get_comment_lines() if not line.startswith(_EXTRACTED_PREFIXES)
    )
    return [
        *(re.sub(r"^#\|", "#~|", line) for line in comments),
        *(f"#~ {line}" for line in lines if line.strip()),
    ]
