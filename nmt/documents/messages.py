"""Translating messages, which are text with inline codes, and reporting each outcome."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from nmt.documents.accelerators import remove_accelerator
from nmt.documents.document import Document
from nmt.documents.engine import LineTranslation, TranslationEngine
from nmt.documents.line_layout import (
    ContinuationTest,
    Passage,
    blank_spans,
    is_wrapped_prose,
    split_passages,
)
from nmt.documents.masking import MaskedText, Part
from nmt.io.text_files import MAX_LINE_LENGTH
from nmt.text.placeholders.spans import is_icu_choice

ICU_NOTE = "not translated, because it has an ICU plural or select"
LOST_CODE_NOTE = "not translated, because the translation did not keep its tags and placeholders"
_COPY_NOTE = "the source was copied without translation"
_MAX_EXCERPT_LENGTH = 60


class Message(NamedTuple):
    offset: int  # of its entry in the document
    parts: Sequence[Part]
    escape: Callable[[str], str] = str  # converts text to the file's syntax
    is_continuation: ContinuationTest = is_wrapped_prose


class MessageResult(NamedTuple):
    text: str | None  # in the file's syntax; None if the message must stay untranslated
    is_copy: bool = False
    notes: tuple[str, ...] = ()


def translate_messages(
    document: Document,
    messages: Sequence[Message],
    engine: TranslationEngine,
    accelerator_markers: str = "",
) -> list[MessageResult]:
    """Translate the `messages` of `document` in one call to `engine`; return a result for each.

    `accelerator_markers` are the characters that mark a keyboard accelerator in this document.
    """
    masked_texts = [_mask_message(document, message) for message in messages]
    passage_lists = [
        [] if is_icu_choice(masked.text) else split_passages(masked.text, message.is_continuation)
        for message, masked in zip(messages, masked_texts, strict=True)
    ]
    sources = [passage.text for passages in passage_lists for passage in passages if passage.text]
    results = _translate_passages(list(dict.fromkeys(sources)), engine, accelerator_markers)
    abbreviations = tuple(term for term in engine.glossary_targets if term.endswith("."))
    return [
        _assemble_message(masked, passages, results, abbreviations)
        for masked, passages in zip(masked_texts, passage_lists, strict=True)
    ]


def report_entry(document: Document, offset: int, results: Sequence[MessageResult]) -> bool:
    """Count the entry at `offset` by the `results` of its messages, and report their notes.

    Returns whether every message has a text to write.
    """
    for result in results:
        for note in result.notes:
            document.add_note(offset, note)
    if any(result.text is None for result in results):
        document.report.skipped_count += 1
        return False
    if all(result.is_copy for result in results):
        document.report.copied_count += 1
    else:
        document.report.translated_count += 1
    return True


def _mask_message(document: Document, message: Message) -> MaskedText:
    masked = MaskedText(message.parts, message.escape)
    if len(masked.text) > MAX_LINE_LENGTH:
        raise document.make_error(
            message.offset,
            f"this entry exceeds the limit of {MAX_LINE_LENGTH:,} characters. Split it.",
        )
    return masked


def _translate_passages(
    sources: list[str], engine: TranslationEngine, accelerator_markers: str
) -> dict[str, MessageResult]:
    labels = [remove_accelerator(source, accelerator_markers) for source in sources]
    translations = engine.translate([label for label, _ in labels])
    results = {}
    for source, (_, accelerator), translation in zip(sources, labels, translations, strict=True):
        is_copy = _is_copy(translation)
        text = accelerator.insert_into(translation.text) if accelerator else translation.text
        results[source] = MessageResult(source if is_copy else text, is_copy, (*translation.notes,))
    return results


def _is_copy(translation: LineTranslation) -> bool:
    return translation.origin == "copied" or not translation.text.strip()


def _assemble_message(
    masked: MaskedText,
    passages: list[Passage],
    results: Mapping[str, MessageResult],
    abbreviations: tuple[str, ...],
) -> MessageResult:
    if masked.text and not passages:
        return MessageResult(None, notes=(ICU_NOTE,))
    text = ""
    notes: list[str] = []
    for passage in passages:
        result = results.get(passage.text, MessageResult(""))
        wrapped = passage.wrap_translation(result.text or "", abbreviations)
        text += wrapped
        passage_notes = result.notes
        is_copy = wrapped == passage.wrap_translation("", ())
        if is_copy and any(map(str.isalpha, blank_spans(passage.text, " "))):
            excerpt = masked.unmask_note(passage.text)[:_MAX_EXCERPT_LENGTH]
            passage_notes = (f"{'; '.join(result.notes) or _COPY_NOTE}: {excerpt!r}",)
        notes += map(masked.unmask_note, passage_notes)
    if (restored := masked.restore(text)) is None:
        return MessageResult(None, notes=(LOST_CODE_NOTE,))
    if text == masked.text and not notes:  # only placeholders, numbers and punctuation
        notes.append(f"{_COPY_NOTE}: {restored.strip()[:_MAX_EXCERPT_LENGTH]!r}")
    return MessageResult(restored, text == masked.text, tuple(notes))
