"""Translating the text of subtitle cues. Timings, tags and speaker marks are kept."""

import html
import re
from collections.abc import Callable
from itertools import accumulate, pairwise

from nmt.documents.document import LINE_END, Document
from nmt.documents.engine import TranslationEngine
from nmt.documents.masking import InlineCode, Part, split_at_codes
from nmt.documents.messages import Message, report_entry, translate_messages
from nmt.documents.subtitles.cues import LINE_START, SRT_TEXT, VTT_TEXT, Cue, find_cues, group_cues
from nmt.text.placeholders.spans import Role

_VTT_HEADER = re.compile(rf"\s*+WEBVTT[^\r\n]*+{VTT_TEXT}")
_VTT_LANGUAGE = re.compile(rf"{LINE_START}Language:[ \t]*+([^\r\n]*+)")

# A speaker turn starts with a voice tag, a dash or an uppercase name; music notes enclose lyrics.
_SPEAKER_TURN = (
    r"</?v(?:[ .\t][^<>]*+)?>|[♪♫]++"
    r"|(?:(?<![^\r\n>}])|(?<=[.!?] ))(?:[-‐–—](?![-\d])|>>|&gt;&gt;)"
    r"|(?:(?<![^\r\n>}-])|(?<=- ))[A-Z][A-Z\d .']{1,30}+:(?= [^\r\n]*[a-z])"
)
# Each group is named after a member of `Role`.
_INLINE_CODES = (
    rf"(?P<BREAK>{_SPEAKER_TURN})"
    r"|(?P<CLOSE><rt>[^<>]*+</rt>|</[A-Za-z][^<>]*+>|\{\\[a-z]0\})"
    r"|(?P<GAP><br ?/?>|\\[Nh]|&nbsp;)"
    r"|(?P<OPEN><(?:[A-Za-z]|\d++:)[^<>]*+>|\{\\[^{}]*+\}|&lrm;|&rlm;)"
)
_SRT_CODES = re.compile(_INLINE_CODES)
_VTT_CODES = re.compile(rf"{_INLINE_CODES}|&#?\w{{1,32}}+;")


def translate_srt(document: Document, engine: TranslationEngine) -> None:
    """Translate the cues of the SRT `document` with `engine`. SRT has no comment syntax."""
    _translate_cues(document, engine, group_cues(find_cues(document, SRT_TEXT)), _SRT_CODES, str)
    document.ensure_encodable()


def translate_vtt(document: Document, engine: TranslationEngine) -> None:
    """Translate the cues of the WebVTT `document` with `engine`, and say so in a NOTE block."""
    groups = group_cues(find_cues(document, VTT_TEXT))
    _translate_cues(document, engine, groups, _VTT_CODES, _escape_vtt_text)
    header = _VTT_HEADER.match(document.text)
    if header and (language := _VTT_LANGUAGE.search(document.text, 0, header.end())):
        document.replace(*language.span(1), engine.target_lang.replace("_", "-"))
    note = f"NOTE Machine translation from {engine.source_lang} by nmt, not reviewed."
    blank_line = document.newline * 2
    if not header:
        document.insert(0, f"WEBVTT{blank_line}{note}{blank_line}")
    elif re.match(rf"{LINE_END}[^\r\n]", document.text[header.end() : header.end() + 4]):
        document.insert(header.end(), blank_line + note + document.newline)
    else:
        document.insert(header.end(), blank_line + note)
    document.ensure_encodable()


def _translate_cues(
    document: Document,
    engine: TranslationEngine,
    groups: list[list[Cue]],
    code_pattern: re.Pattern[str],
    escape: Callable[[str], str],
) -> None:
    """Translate each of `groups` as one text, and distribute its lines over the group's cues."""
    texts = (document.newline.join(cue.text for cue in group) for group in groups)
    messages = [
        Message(
            group[0].offset, split_at_codes(text, code_pattern, _parse_code), escape, _is_wrapped
        )
        for group, text in zip(groups, texts, strict=True)
    ]
    retries: list[list[Cue]] = []
    for group, result in zip(groups, translate_messages(document, messages, engine), strict=True):
        cue_texts = _distribute_lines(group, result.text or "")
        if len(group) > 1 and not cue_texts:
            retries += ([cue] for cue in group)
            continue
        for index, cue in enumerate(group):
            if report_entry(document, group[0].offset, [result]):
                document.replace(cue.text_start, cue.text_start + len(cue.text), cue_texts[index])
    if retries:
        _translate_cues(document, engine, retries, code_pattern, escape)


def _distribute_lines(group: list[Cue], translation: str) -> list[str]:
    """Return the text of each cue; an empty list if `translation` has too few lines for them."""
    if len(group) == 1:
        return [translation]
    parts = re.split(f"({LINE_END})", translation)
    part_counts = [2 * len(re.split(LINE_END, cue.text)) for cue in group]
    if len(parts) + 1 != sum(part_counts):
        return []
    bounds = pairwise(accumulate(part_counts, initial=0))
    return ["".join(parts[start : end - 1]) for start, end in bounds]


def _parse_code(match: re.Match[str]) -> Part:
    if match.lastgroup:
        return InlineCode(match[0], Role[match.lastgroup])
    return html.unescape(match[0])


def _escape_vtt_text(text: str) -> str:
    return html.escape(text, quote=False)


def _is_wrapped(line: str, next_line: str) -> bool:
    """A cue's lines are one text, except for sound descriptions in brackets."""
    return not line.endswith(("]", ")")) and not next_line.startswith(("[", "("))
