"""Translating the empty entries of a PO file, each of which is then marked fuzzy."""

from collections.abc import Sequence
from itertools import islice

from nmt.data.readers.po_parser import PluralRule, PoEntry, parse_plural_rule
from nmt.documents.accelerators import detect_markers
from nmt.documents.document import Document, is_same_encoding
from nmt.documents.engine import TranslationEngine
from nmt.documents.masking import InlineCode, Part
from nmt.documents.messages import (
    ICU_NOTE,
    LOST_CODE_NOTE,
    Message,
    MessageResult,
    report_entry,
    translate_messages,
)
from nmt.documents.po.entries import expand_document_escapes, fill_entry, read_entries
from nmt.documents.po.format_strings import FormatString, get_format_string
from nmt.documents.po.header import Header
from nmt.documents.po.plurals import get_default_rule, get_form_sources, remove_numerals
from nmt.text.placeholders.spans import is_icu_choice

# By the conventions of GNOME and KDE, these take the translators' names or a locale setting.
_METADATA_MSGIDS = {"translator-credits", "translator_credits", "default:LTR", "calendar:MY"}
_METADATA_CONTEXTS = {"NAME OF TRANSLATORS", "EMAIL OF TRANSLATORS"}

_Job = tuple[PoEntry, Sequence[Part]]  # an entry, and the source of one of its forms


def translate_po(document: Document, engine: TranslationEngine) -> None:
    """Fill the empty entries of `document` with `engine`, and complete its header."""
    entries = read_entries(document)
    header = Header(document, entries)
    header.check_languages(engine)
    entries = [entry for entry in entries if not (entry.is_header or entry.is_obsolete)]
    is_template = engine.is_template(header.get_language(), header.has_translations)
    rules = [parse_plural_rule(header["Plural-Forms"]), get_default_rule(engine.target_lang)]
    if is_template and not header.has_translations:
        rules.reverse()
    rule = rules[0] or rules[1]
    _fill_entries(document, entries, rule, engine)

    fields = {"Language": engine.target_lang.replace("-", "_")} if is_template else {}
    if rule and (header["Plural-Forms"] or any(entry.is_plural for entry in entries)):
        fields["Plural-Forms"] = rule.header_value
    input_encoding = document.encoding
    document.ensure_encodable()
    declared_encoding = header["Content-Type"].partition("charset=")[2]
    if not is_same_encoding(declared_encoding, document.encoding):
        document.switch_to_utf8(f"the header does not declare {document.encoding}")
        expand_document_escapes(document, input_encoding)
        fields["Content-Type"] = "text/plain; charset=UTF-8"
    document.byte_order_mark = b""  # msgfmt rejects it.
    Header(document, read_entries(document)).update(fields)


def _fill_entries(
    document: Document, entries: list[PoEntry], rule: PluralRule | None, engine: TranslationEngine
) -> None:
    pending = []
    for entry in entries:
        if not (forms := _get_empty_forms(document, entry, rule)):
            document.report.kept_count += 1
        elif reason := _get_skip_reason(entry):
            report_entry(document, entry.offset, [MessageResult(None, notes=(reason,))])
        else:
            pending.append((entry, forms))
    markers = detect_markers([entry.sources[0] for entry in entries])
    jobs = [(entry, parts) for entry, forms in pending for parts in forms.values()]
    results = iter(_translate_with_retry(document, jobs, engine, markers))
    for entry, forms in pending:
        entry_results = list(islice(results, len(forms)))
        if report_entry(document, entry.offset, entry_results):
            texts = (result.text or "" for result in entry_results)
            fill_entry(document, entry, dict(zip(forms, texts, strict=True)))


def _get_empty_forms(
    document: Document, entry: PoEntry, rule: PluralRule | None
) -> dict[int, Sequence[Part]]:
    """Return the source of each empty or missing form, by the form's index."""
    if not all(entry.sources) or (all(entry.translations) and not (entry.is_plural and rule)):
        return {}
    syntax = get_format_string(entry.flags)
    sources: list[Sequence[Part]] = [syntax.split(entry.sources[0])]
    if entry.is_plural:
        if not rule:
            raise document.make_error(
                entry.offset,
                "the plural forms of the target language are unknown. Declare them in the header, "
                'as in "Plural-Forms: nplurals=2; plural=(n != 1);\\n".',
            )
        sources = get_form_sources(entry.sources[0], entry.sources[1], syntax, rule)
    return {
        form: parts
        for form, parts in enumerate(sources)
        if not any(entry.translations[form : form + 1])
    }


def _get_skip_reason(entry: PoEntry) -> str | None:
    if unknown_flags := get_format_string(entry.flags).unknown_flags:
        return f"not translated, because the syntax of {unknown_flags[0]} is unknown"
    if entry.sources[0] in _METADATA_MSGIDS or entry.context in _METADATA_CONTEXTS:
        return f"not translated, because {entry.sources[0]!r} takes credits or a setting"
    return ICU_NOTE if any(map(is_icu_choice, entry.sources)) else None


def _translate_with_retry(
    document: Document, jobs: list[_Job], engine: TranslationEngine, accelerator_markers: str
) -> list[MessageResult]:
    """If the model rewords or moves a numeral, translate that form again with its placeholder."""
    results = _translate_forms(document, jobs, engine, accelerator_markers)
    retries: dict[int, _Job] = {
        index: (entry, remove_numerals(parts))
        for index, (entry, parts) in enumerate(jobs)
        if results[index].text is None and remove_numerals(parts) != parts
    }
    retry_results = _translate_forms(document, [*retries.values()], engine, accelerator_markers)
    for index, result in zip(retries, retry_results, strict=True):
        results[index] = result
    return results


def _translate_forms(
    document: Document, jobs: list[_Job], engine: TranslationEngine, accelerator_markers: str
) -> list[MessageResult]:
    syntaxes = [get_format_string(entry.flags) for entry, _ in jobs]
    messages = [
        Message(entry.offset, parts, syntax.escape)
        for (entry, parts), syntax in zip(jobs, syntaxes, strict=True)
    ]
    results = translate_messages(document, messages, engine, accelerator_markers) if jobs else []
    return [*map(_check_directives, messages, syntaxes, results)]


def _check_directives(
    message: Message, syntax: FormatString, result: MessageResult
) -> MessageResult:
    """Reject a translation that added a directive or extended one, as `$name` + `s` would."""
    if not syntax.names:
        return result
    source = "".join(
        part.text if isinstance(part, InlineCode) else syntax.escape(part) for part in message.parts
    )
    if result.text is None or syntax.get_signature(result.text) == syntax.get_signature(source):
        return result
    return MessageResult(None, notes=(LOST_CODE_NOTE,))
