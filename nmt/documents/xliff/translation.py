"""Translating the XLIFF segments that have no translation, in a state that requires review."""

import html
import re
from collections.abc import Sequence
from functools import partial
from itertools import groupby
from typing import NamedTuple

from nmt.documents.accelerators import detect_markers
from nmt.documents.document import Document
from nmt.documents.engine import TranslationEngine
from nmt.documents.line_layout import is_wrapped_prose
from nmt.documents.masking import get_plain_text
from nmt.documents.messages import Message, MessageResult, report_entry, translate_messages
from nmt.documents.xliff.inline import escape_text, find_subflows, is_empty, read_parts
from nmt.documents.xliff.segments import (
    MACHINE_STATE_V1,
    MACHINE_STATE_V2,
    UNTRANSLATED_STATES,
    Segment,
    find_untranslated_marks,
    get_segment_marks,
    read_xliff,
)
from nmt.documents.xliff.xml_tree import Element, correct_encoding_declaration, update_start_tag

# A copy of the source in one of these states counts as untranslated, here and in other tools.
_COPY_STATE_V1 = {"state": "needs-translation", "state-qualifier": ""}
_COPY_STATE_V2 = {"state": "initial", "subState": "nmt:copied"}


class _Job(NamedTuple):
    segment: Segment
    source: Element  # the segment's source, or a <mrk mtype="seg"> or <sub> in it


def translate_xliff(document: Document, engine: TranslationEngine) -> None:
    """Give each untranslated segment of `document` a target from `engine`."""
    xliff = read_xliff(document, engine)
    language = engine.target_lang.replace("_", "-")
    for scope in xliff.scopes:
        if not scope.target_language:
            scope.element.set_attributes(document, {scope.target_attribute: language})
    jobs: list[_Job] = []
    for segment in xliff.segments:
        sources = _get_untranslated_sources(document, segment)
        jobs += (_Job(segment, source) for source in sources)
        document.report.kept_count += not sources
    markers = detect_markers([segment.source.text for segment in xliff.segments])
    outcomes = zip(jobs, _translate_jobs(document, jobs, engine, markers), strict=True)
    for _, group in groupby(outcomes, lambda outcome: outcome[0].segment.element):
        segment_jobs, results = zip(*group, strict=True)
        segment = segment_jobs[0].segment
        if report_entry(document, segment.source.start, results):
            texts = {
                job.source: result.text for job, result in zip(segment_jobs, results, strict=True)
            }
            is_copy = all(result.is_copy for result in results) and not segment.is_translated
            _write_target(document, segment, texts, language, is_copy)
    correct_encoding_declaration(document)


def _get_untranslated_sources(document: Document, segment: Segment) -> list[Element]:
    if segment.is_approved or is_empty(segment.source):
        return []
    parts = read_parts(document, segment.source, segment.scope, {})
    if not segment.scope.is_translatable and not get_plain_text(parts).strip():
        return []
    if not segment.target or not segment.is_translated:
        return [segment.source]
    untranslated = find_untranslated_marks(segment.source, segment.target)
    if not untranslated and not segment.is_version_2 and segment.state in UNTRANSLATED_STATES:
        document.add_note(
            segment.source.start, f"its target is kept, though its state is {segment.state}"
        )
    return untranslated


def _translate_jobs(
    document: Document, jobs: Sequence[_Job], engine: TranslationEngine, accelerator_markers: str
) -> list[MessageResult]:
    """Translate the subflows first, since their translations are part of inline codes."""
    if not jobs:
        return []
    subflow_jobs = [_Job(job.segment, sub) for job in jobs for sub in find_subflows(job.source)]
    subflows = {}
    for job, result in zip(
        subflow_jobs, _translate_jobs(document, subflow_jobs, engine, ""), strict=True
    ):
        for note in result.notes:
            document.add_note(job.source.start, note)
        if result.text is not None:
            subflows[job.source] = result.text
    messages = [
        Message(
            source.start,
            read_parts(document, source, segment.scope, subflows),
            partial(escape_text, newline=document.newline),
            is_wrapped_prose if segment.preserves_space else _is_reflowed,
        )
        for segment, source in jobs
    ]
    return translate_messages(document, messages, engine, accelerator_markers)


def _is_reflowed(line: str, next_line: str) -> bool:
    """Without xml:space="preserve", a line break may only be the XML's indentation."""
    return next_line[:1].islower()


def _write_target(
    document: Document, segment: Segment, texts: dict[Element, str], language: str, is_copy: bool
) -> None:
    source, target = segment.source, segment.target
    attributes = {"xml:space": source.get("xml:space")} if source.get("xml:space") else {}
    if segment.is_version_2:
        segment.element.set_attributes(document, _COPY_STATE_V2 if is_copy else MACHINE_STATE_V2)
    else:
        attributes |= _COPY_STATE_V1 if is_copy else MACHINE_STATE_V1
    if target and target.get("xml:lang") and not segment.is_translated:
        attributes["xml:lang"] = language
    if target and source not in texts:
        target.set_attributes(document, attributes)
        _write_segment_marks(document, source, target, texts)
        return
    _check_max_width(document, segment, texts[source])
    tag = target.tag if target else f"{source.prefix}target"
    start_tag = target.start_tag.rstrip("/> \t\r\n") + ">" if target else f"<{tag}>"
    markup = f"{update_start_tag(start_tag, attributes)}{texts[source]}</{tag}>"
    if target:
        document.replace(target.start, target.end, markup)
    else:
        source.insert_after(document, markup)


def _write_segment_marks(
    document: Document, source: Element, target: Element, texts: dict[Element, str]
) -> None:
    """Fill the empty segment marks of `target`, and insert the missing ones in source order."""
    target_marks = get_segment_marks(target)
    offset = target.content_start
    for mark_id, mark in get_segment_marks(source).items():
        if target_mark := target_marks.get(mark_id):
            offset = target_mark.end
            if mark in texts:
                target_mark.replace_content(document, texts[mark])
        elif mark in texts:
            markup = mark.start_tag + texts[mark] + mark.end_tag
            if offset == target.content_start:
                document.insert(offset, markup + " " * document.text[mark.end].isspace())
            else:
                document.insert(offset, " " * document.text[mark.start - 1].isspace() + markup)


def _check_max_width(document: Document, segment: Segment, markup: str) -> None:
    limit = segment.unit.get("maxwidth")
    if segment.unit.get("size-unit") == "char" and re.fullmatch(r"[0-9]{1,9}", limit):
        length = len(html.unescape(re.sub(r"<[^<>]*+>", "", markup)))
        if length > int(limit):
            note = f"the translation has {length} characters, which exceeds maxwidth={limit}"
            document.add_note(segment.source.start, note)
