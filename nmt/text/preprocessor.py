"""The steps before search: normalize, segment, mask and encode."""

import re
from collections.abc import Iterable, Sequence
from string import punctuation
from typing import NamedTuple

from nmt.errors import LineTooLongError
from nmt.text.alphabet import Alphabet
from nmt.text.casing import Casing, capitalize, detect_casing
from nmt.text.glossary import Glossary
from nmt.text.languages import get_base_language
from nmt.text.normalization import NormalizedLine, normalize_line
from nmt.text.numbers import localize_numbers
from nmt.text.placeholders.copy_through import (
    find_codes,
    find_joining_punctuation,
    find_unseen_names,
)
from nmt.text.placeholders.markup import find_markup
from nmt.text.placeholders.masking import (
    Placeholder,
    compute_predecessor_masks,
    encode_masked,
    group_spans,
    mask_text,
)
from nmt.text.placeholders.spans import (
    Role,
    Span,
    find_spans,
    is_icu_choice,
    make_view,
    merge_spans,
)
from nmt.text.placeholders.word_prefixes import WordPrefixes
from nmt.text.segmentation.clauses import find_clause_ends
from nmt.text.segmentation.conjunctions import get_conjunction
from nmt.text.segmentation.segment import Segment
from nmt.text.segmentation.segmenter import (
    add_spans,
    get_opaque_view,
    split_segment,
    split_sentences,
)
from nmt.text.segmentation.sentences import SentenceSplitter
from nmt.text.special_tokens import PLACEHOLDER_IDS
from nmt.text.tokenizer import Tokenizer
from nmt.text.truecaser import Truecaser

ICU_NOTE = "an ICU plural or select message was copied without translation"
UNKNOWN_CHARACTER_NOTE = "text in characters that the training corpus lacks was copied"
LONG_WORD_NOTE = "a word that exceeds the model's maximum length was copied"

LETTER_PATTERN = re.compile(r"[^\W\d_]")
_NOT_SIMPLE = re.compile(r"  |[ ,-][-']|'[ ,]")
# A model omits words near its maximum length, so parts are shorter than it by this factor.
_SPLIT_LENGTH_FACTOR = 2.5
_MAX_RAW_TOKEN_COUNT = 4000
_MAX_WORD_LENGTH = 64  # Characters. A longer word is a hash or a key.
_MIN_SENTENCE_WORD_COUNT = 4  # A lowercase text with fewer words and no terminator is a label.


class SegmentedLine(NamedTuple):
    line: NormalizedLine
    segments: list[Segment]
    notes: tuple[str, ...] = ()


class MaskedSegment(NamedTuple):
    segment: Segment
    text: str  # For the model: truecased, with `MASK` for each placeholder. Empty if copied.
    placeholders: tuple[Placeholder, ...] = ()
    casing: Casing = Casing.NATURAL
    uppercase_ranges: tuple[tuple[int, int], ...] = ()  # Emphasized words, as offsets in the line.
    conjunction: str = ""  # The translation of a leading "and", which `text` excludes.


class ModelInput(NamedTuple):
    masked: MaskedSegment
    token_ids: list[int]  # Without EOS. Empty for a segment that is copied.
    predecessor_masks: tuple[int, ...] = ()  # See `compute_predecessor_masks`.


class Preprocessor:
    def __init__(
        self,
        tokenizer: Tokenizer,
        languages: tuple[str, str],
        max_token_count: int,
        source_characters: str | None = None,
        word_prefixes: Iterable[str] | None = None,
    ) -> None:
        """`source_characters` and `word_prefixes` describe the training source; without
        `word_prefixes`, every word counts as known. `languages` are the source's and target's."""
        self._tokenizer, self._languages = tokenizer, languages
        self._max_token_count = max_token_count
        self.language = get_base_language(languages[0])
        characters = source_characters or tokenizer.characters + punctuation
        self._alphabet = Alphabet(characters)
        self._simple_characters = frozenset(filter(str.isalpha, self._alphabet.characters)).union(
            " ,'-"
        )
        self.truecaser = Truecaser(tokenizer, self.language, characters)
        self._sentence_splitter = SentenceSplitter(self.language, self.truecaser.starts_sentences)
        self._word_prefixes = (
            None if word_prefixes is None else WordPrefixes(word_prefixes, self.language)
        )

    def normalize(self, line: str) -> NormalizedLine:
        """Return `line` without its invisible characters."""
        return normalize_line(line, self._alphabet.characters)

    def segment(self, line: NormalizedLine, glossary: Glossary | None = None) -> SegmentedLine:
        """Return the sentences of `line`, with their spans and their terms of `glossary`."""
        text = line.text
        terms = glossary.find_terms(text) if glossary else []
        if not terms and self._is_simple_sentence(text):
            return SegmentedLine(line, [Segment(line, 0, len(text), text)])
        if is_icu_choice(text):
            return SegmentedLine(line, [], (ICU_NOTE,))
        spans = find_spans(text)
        spans = merge_spans(spans, find_markup(text, make_view(text, spans)))
        spans = merge_spans(spans, self._find_copied_spans(make_view(text, spans)))
        spans = merge_spans(spans, find_joining_punctuation(text, make_view(text, spans)))
        # Unknown symbols may be terminators or list markers, so they are masked after splitting.
        segments = split_sentences(line, spans, terms, self._sentence_splitter)
        segments = [self._mask_unknown_text(segment) for segment in segments]
        letters = "".join(filter(str.isalpha, make_view(text, merge_spans(spans, terms))))
        has_unknown_text = not self._alphabet.is_known(self._alphabet.simplify(letters))
        return SegmentedLine(line, segments, (UNKNOWN_CHARACTER_NOTE,) * has_unknown_text)

    def mask(self, segment: Segment) -> MaskedSegment:
        """Return the text that the model reads for `segment`, and its placeholders."""
        view = segment.view
        is_plain = (
            not segment.spans
            and view == segment.line.text
            and view[0].isupper()
            and view[1:].islower()
        )
        if is_plain and self.truecaser.has_both_cases and self._alphabet.is_known(view):
            return MaskedSegment(segment, " " + view)
        if not LETTER_PATTERN.search(view):
            return MaskedSegment(segment, "")
        casing, spans = self._detect_casing(segment), segment.spans
        uppercase_ranges: tuple[tuple[int, int], ...] = ()
        if casing is not Casing.UPPER and not segment.view[1:].islower():
            ranges = self.truecaser.find_emphasized_ranges(segment.view)
            uppercase_ranges = tuple((segment.start + a, segment.start + b) for a, b in ranges)
            # Empty tags mark the words, so that their translation can be converted to uppercase.
            opening = [Span(start, start, "", Role.OPEN) for start, _ in uppercase_ranges]
            closing = [Span(end, end, "", Role.CLOSE) for _, end in uppercase_ranges]
            spans = tuple(merge_spans(spans, opening, closing))
        placeholders = tuple(group_spans(segment.line.text, spans))
        text = mask_text(segment.line.text, segment.start, segment.end, placeholders)
        capitalize_first = casing is not Casing.LOWER or _is_sentence(segment)
        if conjunction := self._translate_conjunction(segment):
            text = " " + capitalize(text.split(maxsplit=1)[1], self.language)
        text = self.truecaser.truecase(text + segment.terminator, casing, capitalize_first)
        text = self._alphabet.simplify(text)
        return MaskedSegment(segment, text, placeholders, casing, uppercase_ranges, conjunction)

    def encode(self, segments: Sequence[MaskedSegment]) -> list[list[ModelInput]]:
        """Return the model inputs for each of `segments`: several if it is too long."""
        texts = ("" if masked.placeholders else masked.text for masked in segments)
        id_lists = self._tokenizer.encode([" ".join(text.split()) for text in texts])
        return [
            [ModelInput(masked, token_ids)]
            if not masked.placeholders and len(token_ids) <= self._max_token_count
            else self._encode_in_parts(masked)
            for masked, token_ids in zip(segments, id_lists, strict=True)
        ]

    def encode_raw(self, lines: Sequence[str]) -> list[ModelInput]:
        """Return one input for each of `lines`, with only its outer white space removed."""
        texts = [line.strip() for line in lines]
        segments = (Segment(NormalizedLine(text, text), 0, len(text), text) for text in texts)
        return [
            ModelInput(MaskedSegment(segment, segment.view), token_ids)
            for segment, token_ids in zip(segments, self._tokenizer.encode(texts), strict=True)
        ]

    def _is_simple_sentence(self, text: str) -> bool:
        """Fast path: whether `text` is one sentence without spans, marks or a list marker."""
        return (
            text[:1].isalpha()
            and self._simple_characters.issuperset(text[:-1] if text[-1] in ".!?" else text)
            and text[-1] not in " '"
            and len(text) > 2
            and not _NOT_SIMPLE.search(text)
            and not self._has_copied_spans(text)
        )

    def _has_copied_spans(self, sentence: str) -> bool:
        if "-" in sentence or not sentence[1:].islower():
            return bool(self._find_copied_spans(sentence))
        return bool(self._word_prefixes and find_unseen_names(sentence[:64], self._word_prefixes))

    def _find_copied_spans(self, view: str) -> list[Span]:
        spans = [
            span._replace(replacement=localize_numbers(span.text, *self._languages))
            for span in find_codes(view)
            if not self._is_unspaced_sentence_end(span.text)
        ]
        if self._word_prefixes and (names := find_unseen_names(view, self._word_prefixes)):
            return merge_spans(spans, names)
        return spans

    def _is_unspaced_sentence_end(self, code: str) -> bool:
        """Return whether `code` is two words around a period ("runs.two"), not a file name."""
        first, _, second = code.partition(".")
        is_two_words = first.isalpha() and second.isalpha() and self.truecaser.is_common_word(first)
        return is_two_words and self.truecaser.starts_sentences(second)

    def _mask_unknown_text(self, segment: Segment) -> Segment:
        """Mask the words that the model cannot read, and the terms that contain a masked word."""
        spans = [
            span._replace(start=segment.start + span.start, end=segment.start + span.end)
            for span in self._alphabet.find_unknown_spans(segment.view)
        ]
        if spans:
            offsets = {span.start for span in spans}
            pairs = (
                p for p in segment.mark_pairs if p[0].start in offsets or p[1].start in offsets
            )
            segment = add_spans(segment, merge_spans(spans, [mark for p in pairs for mark in p]))
        view, offset = segment.view, segment.start
        terms = [t for t in segment.terms if view[t.start - offset : t.end - offset] != t.text]
        return add_spans(segment, terms) if terms else segment

    def _translate_conjunction(self, segment: Segment) -> str:
        if not segment.is_continuation:
            return ""
        first_word, _, rest = segment.view.partition(" ")
        if first_word.lower() != get_conjunction(self.language) or not rest[:1].isalpha():
            return ""
        return get_conjunction(get_base_language(self._languages[1]))

    def _detect_casing(self, segment: Segment) -> Casing:
        casing = detect_casing(segment.view, self.language)
        word = segment.view.rstrip(".!?:")
        if casing is Casing.UPPER and len(word) <= 3 and not self.truecaser.is_common_word(word):
            return Casing.NATURAL  # An acronym.
        if casing is Casing.LOWER and self.truecaser.has_lowercase_sentences:
            return Casing.NATURAL
        if casing is Casing.LOWER and not segment.line.text.islower():
            has_name = any(span.text[:1].isupper() for span in segment.spans)
            return Casing.NATURAL if has_name or segment.is_continuation else casing
        return casing

    def _encode_in_parts(self, masked: MaskedSegment) -> list[ModelInput]:
        segment, placeholder_count = masked.segment, len(masked.placeholders)
        placeholder_ids = range(PLACEHOLDER_IDS.start, PLACEHOLDER_IDS.start + placeholder_count)
        token_ids = encode_masked(self._tokenizer, masked.text, placeholder_ids)
        length_factor = max(
            len(token_ids) / self._max_token_count, placeholder_count / len(PLACEHOLDER_IDS)
        )
        if length_factor > 1:
            ends = find_clause_ends(get_opaque_view(segment), _SPLIT_LENGTH_FACTOR * length_factor)
            if ends:
                parts = self.encode([self.mask(part) for part in split_segment(segment, ends)])
                return [model_input for part in parts for model_input in part]
            if placeholder_count > len(PLACEHOLDER_IDS) or len(masked.text) > _MAX_WORD_LENGTH:
                return [ModelInput(masked, [])]
        return [ModelInput(masked, token_ids, compute_predecessor_masks(masked.placeholders))]


def refuse_overlong(lines_with_token_counts: Iterable[tuple[str, int]]) -> None:
    """Raise `LineTooLongError` for a line that is too long to be read without splitting."""
    for line, token_count in lines_with_token_counts:
        if token_count > _MAX_RAW_TOKEN_COUNT:
            raise LineTooLongError(
                line,
                f"The text that begins {line[:40]!r} is too long: a line that is read whole may "
                f"have {_MAX_RAW_TOKEN_COUNT:,} tokens at most. Split it into sentences.",
            )


def _is_sentence(segment: Segment) -> bool:
    return segment.is_terminated or len(segment.view.split()) >= _MIN_SENTENCE_WORD_COUNT
