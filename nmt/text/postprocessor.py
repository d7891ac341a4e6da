"""The step after search: from the model's output for each segment to a translated line."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

from nmt.text.casing import Casing, to_lowercase, to_uppercase
from nmt.text.languages import get_base_language
from nmt.text.normalization import NormalizedLine, normalize_line, remove_unpaired_bidi_controls
from nmt.text.placeholders.invented import REPAIRS, Repair
from nmt.text.placeholders.masking import MASK, MASK_ID, Placeholder, unmask_text
from nmt.text.placeholders.rendering import render_range
from nmt.text.placeholders.spans import find_spans
from nmt.text.preprocessor import MaskedSegment
from nmt.text.scripts import is_cjk
from nmt.text.segmentation.segment import COMMON_TERMINATORS, Segment
from nmt.text.special_tokens import PLACEHOLDER_IDS
from nmt.text.tokenizer import Tokenizer
from nmt.text.vocabulary import SPACE_MARK

_CLAUSE_MARKS, _WIDE_CLAUSE_MARKS = ",;:", "\uff0c\uff1b\uff1a"
_TO_NARROW = str.maketrans(_WIDE_CLAUSE_MARKS + "\u3001", _CLAUSE_MARKS + ",")
_TO_WIDE = str.maketrans(_CLAUSE_MARKS, _WIDE_CLAUSE_MARKS)
_CJK_MARKS_TO_LATIN = str.maketrans("「」『』（）", "“”“”()")
_CLOSING_CHARACTERS = " .!?。！？\"'»«“”’」』"
# A model whose corpus has only statements ends every sentence with a period.
_EXPRESSIVE_TERMINATOR = regex.compile(r"(?r)(?:[!?\u2026\u203d]{1,8}|\.{3})$")
_FINAL_PERIOD = regex.compile(r"(?r)(?<![.!?])\.$")
_FINAL_TERMINATOR = regex.compile(r"(?r)(?<![.!?])[.!?]$")
_GAP = regex.compile(
    r"((?:</[^<>]*>|[\p{Pe}\p{Pf}\p{Cf}*_~]|\p{Terminal_Punctuation})*+)"
    r"""((?:<(?!p>|br|li|t[dhr]|div)[^<>/]*>|[\p{Ps}\p{Pi}\p{Cf}*_~"'\xa1\xbf])*+)"""
)


class ModelOutput(NamedTuple):
    token_ids: list[int]  # Without EOS.
    score: float
    text: str  # With `MASK` for each placeholder token.
    log_probs: NDArray[np.float32] | None = None  # [T], if verification needs them.
    attention: NDArray[np.float32] | None = None  # [T, S], likewise.
    gloss: str = ""  # Glossary terms for which the model found no position.


# A segment with its output, which is None for a segment that is copied.
TranslatedSegment = tuple[MaskedSegment, ModelOutput | None]


class Postprocessor:
    def __init__(self, tokenizer: Tokenizer, language: str) -> None:
        """`tokenizer` and `language` are those of the target."""
        self._tokenizer = tokenizer
        self.language = get_base_language(language)

    def decode(self, id_lists: Sequence[list[int]]) -> list[str]:
        """Return the text of each of `id_lists`, with `MASK` for each placeholder token."""
        return self._tokenizer.decode(
            [
                ids
                if not ids or min(ids) >= PLACEHOLDER_IDS.stop
                else [MASK_ID if token in PLACEHOLDER_IDS else token for token in ids]
                for ids in id_lists
            ]
        )

    def restore(self, line: NormalizedLine, segments: Sequence[TranslatedSegment]) -> str:
        """Return the translation of `line`: `segments` with their spans and casing restored, and
        the source text between them."""
        if not segments:
            return line.original
        masked, output = segments[0]
        is_plain = masked.text[1:] == line.original and masked.casing is Casing.NATURAL
        if is_plain and output and not masked.placeholders and not output.gloss:
            text = output.text.strip()
            if text and not find_spans(text) and not _is_terminator_lost(line.text, text):
                return text
        # The first repair that leaves exactly the source's protected spans is used.
        expected_spans = self._get_expected_spans(line, segments)
        for repair in REPAIRS:
            text = self._join(line, segments, repair)
            if get_span_texts(text) == expected_spans:
                break
        return remove_unpaired_bidi_controls(text, line.original) if line.removed else text

    def _get_expected_spans(
        self, line: NormalizedLine, segments: Sequence[TranslatedSegment]
    ) -> list[str]:
        spans = [span for masked, _ in segments for span in masked.segment.spans]
        glosses = " ".join(output.gloss for _, output in segments if output and output.gloss)
        source = render_range(NormalizedLine(line.text, line.text), 0, len(line.text), spans)
        return sorted(get_span_texts(source) + get_span_texts(glosses))

    def _join(
        self, line: NormalizedLine, segments: Sequence[TranslatedSegment], repair: Repair
    ) -> str:
        parts: list[str] = []
        position, wrapped_offsets = 0, _get_wrapped_offsets(line, segments)
        for masked, output in segments:
            text = self._restore_segment(masked, output, repair) if output else ""
            text = text or _render_source(masked.segment)
            gap = _render_gap(line, position, masked.segment.start, wrapped_offsets)
            parts += [self._space_gap(gap, parts[-1], text) if parts else gap, text]
            position = masked.segment.end
        parts.append(_render_gap(line, position, len(line.text), wrapped_offsets))
        if not line.text.isascii() and not any(map(is_cjk, "".join(parts[1::2]))):
            parts[::2] = (gap.translate(_CJK_MARKS_TO_LATIN) for gap in parts[::2])
        return "".join(parts)

    def _restore_segment(self, masked: MaskedSegment, output: ModelOutput, repair: Repair) -> str:
        segment = masked.segment
        placeholders = [
            masked.placeholders[i - PLACEHOLDER_IDS.start]
            for i in output.token_ids
            if i in PLACEHOLDER_IDS
        ]
        texts = repair(output.text.split(MASK))
        if segment.is_terminated:
            _move_terminator_to_end(texts)
        if match := _EXPRESSIVE_TERMINATOR.search(segment.view):
            pattern = _FINAL_PERIOD if len(match[0]) == 1 else _FINAL_TERMINATOR
            texts[-1] = pattern.sub(match[0], texts[-1])
        elif segment.is_unfinished:
            texts[-1] = _end_as_clause(texts[-1], segment)
        is_lowercase_label = masked.casing is Casing.LOWER and not segment.is_terminated
        if (segment.is_continuation and not segment.text[0].isupper()) or is_lowercase_label:
            texts[0] = self._lowercase_first_word(texts[0])
        if masked.conjunction:
            texts[0] = f"{masked.conjunction} {texts[0]}"
        is_uppercase = _get_uppercase_flags(masked, placeholders)
        texts = [
            to_uppercase(text, self.language) if flag else text
            for text, flag in zip(texts, is_uppercase, strict=True)
        ]
        starts_sentence = not any(map(str.isalnum, texts[0])) and not segment.text[0].islower()
        if masked.casing is Casing.UPPER:
            placeholders = [self._uppercase_replacements(item) for item in placeholders]
        placeholders = [
            _render_placeholder(segment, placeholder, starts_sentence and index == 0)
            for index, placeholder in enumerate(placeholders)
        ]
        text = unmask_text(texts, placeholders).strip()
        if output.gloss:
            end = len(text.rstrip(_CLOSING_CHARACTERS))
            text = f"{text[:end]} ({output.gloss}){text[end:]}"
        return text

    def _uppercase_replacements(self, placeholder: Placeholder) -> Placeholder:
        spans = (
            span._replace(replacement=to_uppercase(span.replacement, self.language))
            if span.replacement and not find_spans(span.replacement)
            else span
            for span in placeholder.spans
        )
        return placeholder._replace(spans=tuple(spans))

    def _space_gap(self, gap: str, previous: str, following: str) -> str:
        """Chinese and Japanese have no space between sentences; other scripts need one."""
        is_unspaced = self.language in ("zh", "ja") and not previous[-1].isascii()
        if is_unspaced or is_cjk(previous[-1]):
            ends_with_span = any(span.end == len(previous) for span in find_spans(previous))
            return gap if gap.strip(" ") or ends_with_span else ""
        if any(map(str.isspace, gap)) or is_cjk(following[0]):
            return gap
        if match := _GAP.fullmatch(gap):
            return f"{match[1]} {match[2]}"
        return gap if gap.endswith(">") else gap + " "  # Block markup separates by itself.

    def _lowercase_first_word(self, text: str) -> str:
        """Remove the capital of a first word that the vocabulary also has in lowercase."""
        word = text.partition(" ")[0]
        lowercase = to_lowercase(word, self.language)
        is_common = word.istitle() and word != "I" and SPACE_MARK + lowercase in self._pieces
        return lowercase + text[len(word) :] if is_common else text

    @cached_property
    def _pieces(self) -> frozenset[str]:
        return frozenset(self._tokenizer.pieces)


def get_span_texts(text: str) -> list[str]:
    """Return the sorted protected spans of `text`, ignoring invisible characters."""
    return sorted(span.text for span in find_spans(normalize_line(text, "").text))


def has_trailing_placeholder(text: str) -> bool:
    """Return whether the masked output `text` has placeholders after its last sentence, which is
    where search puts those that the model does not emit."""
    return text.rstrip().endswith(MASK) and text.rstrip(MASK + " ").endswith(COMMON_TERMINATORS)


def _is_terminator_lost(source: str, output: str) -> bool:
    return source[-1] in "!?\u2026." and (output[-1] != source[-1] or source[-2:-1] in "!?.")


def _move_terminator_to_end(texts: list[str]) -> None:
    if has_trailing_placeholder(MASK.join(texts)):
        index = max(index for index, text in enumerate(texts) if text.strip())
        text = texts[index].rstrip()
        texts[index] = text.rstrip("".join(COMMON_TERMINATORS))
        texts[-1] = text[len(texts[index]) :]
        texts[index] += " " * texts[-1].isascii()


def _end_as_clause(text: str, segment: Segment) -> str:
    """A model ends a clause as a sentence: replace its period with the source's final mark."""
    if segment.terminator:
        return re.sub(r"\s*[.!?\u3002\uff01\uff1f]+$", "", text)
    mark = segment.text[-1].translate(_TO_NARROW)
    if not text.endswith((".", "\u3002")) or mark in (*COMMON_TERMINATORS, "\u2026"):
        return text
    mark = mark if mark in _CLAUSE_MARKS else ""
    return text[:-1].rstrip(_CLAUSE_MARKS) + (mark if text[-1] == "." else mark.translate(_TO_WIDE))


def _get_uppercase_flags(masked: MaskedSegment, placeholders: list[Placeholder]) -> list[bool]:
    """Return, for each text between the output's `placeholders`, whether it becomes uppercase."""
    flags = [masked.casing is Casing.UPPER]
    for placeholder in placeholders:
        flag = flags[-1]
        for start, end in masked.uppercase_ranges:
            if placeholder.start <= end <= placeholder.end:
                flag = False
            if placeholder.start <= start <= placeholder.end:
                flag = True
        flags.append(flag)
    return flags


def _render_placeholder(segment: Segment, placeholder: Placeholder, is_first: bool) -> Placeholder:
    line, start, end = segment.line, placeholder.start, placeholder.end
    text = render_range(line, start, end, placeholder.spans, is_first)
    if _is_wrapped(line, placeholder):
        text = line.get_removed(start) + text + line.get_removed(end)
    return placeholder._replace(text=text)


def _is_wrapped(line: NormalizedLine, placeholder: Placeholder) -> bool:
    """Return whether invisible characters, such as isolates, enclose `placeholder`."""
    start, end = placeholder.start, placeholder.end
    return bool(line.removed and start < end and line.get_removed(start) and line.get_removed(end))


def _get_wrapped_offsets(line: NormalizedLine, segments: Sequence[TranslatedSegment]) -> set[int]:
    placeholders = (item for masked, output in segments if output for item in masked.placeholders)
    return {offset for p in placeholders if _is_wrapped(line, p) for offset in (p.start, p.end)}


def _render_gap(line: NormalizedLine, start: int, end: int, wrapped_offsets: set[int]) -> str:
    """Return the text between two segments, with the invisible characters at its ends unless they
    belong to a placeholder."""
    if not line.removed:
        return line.text[start:end]
    opening = "" if start in wrapped_offsets else line.get_removed(start)
    closing = "" if end in wrapped_offsets or start == end else line.get_removed(end)
    return opening + line.get_original(start, end) + closing


def _render_source(segment: Segment) -> str:
    is_capitalized = segment.text[0].isupper()
    return render_range(segment.line, segment.start, segment.end, segment.spans, is_capitalized)
