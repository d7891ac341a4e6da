"""Capitalized words that may be names although the model knows words that start like them."""

import unicodedata
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

import regex

from nmt.text.casing import BICAMERAL, NOUN_CAPITALIZING_LANGUAGES
from nmt.text.placeholders.spans import Role, Span
from nmt.text.segmentation.segment import Segment
from nmt.text.truecaser import Truecaser, get_calendar_names

_HONORIFIC = r"(?:Mr|Mrs|Ms|Miss|Dr|Prof|Sir|Herrn?|Frau|Mme|Mlle|Sr|Sra|Srta)"
_WORD = r"\p{Lu}[\p{Lu}\p{Ll}\p{M}]++(?:['\u2019-]\p{Lu}[\p{L}\p{M}]++)*+"
_CAPITALIZED_RUN = regex.compile(
    rf"(?<![\p{{L}}\p{{M}}\p{{N}}'\u2019-])(?={BICAMERAL})"
    rf"(?:{_HONORIFIC}\b\.?|(?:\p{{Lu}}\.){{2,9}}|{_WORD}(?: (?!{_HONORIFIC}\b){_WORD})*+)"
)
_AFTER_HONORIFIC = regex.compile(rf"(?<=\b{_HONORIFIC}\.? )")
_SENTENCE_START = regex.compile(r"""(?<=^[\p{P}\s\x02]{0,99}|[.!?:]\P{L}{1,9}|["\p{Pi}\u201e])""")
_LETTER = regex.compile(r"\p{L}")


class NameEvidence(Enum):
    CAPITAL = auto()  # A rare capitalized word, which may have a translation: Scottish.
    CONTEXT = auto()  # A capitalized common word, an abbreviation, or a word beside a name.
    HONORIFIC = auto()  # Mr. Brown.


class NameCandidate(NamedTuple):
    span: Span
    evidence: NameEvidence


def find_name_candidates(
    segment: Segment, truecaser: Truecaser, language: str
) -> Iterator[NameCandidate]:
    """Yield the runs of capitalized words in `segment` that neither the start of a sentence nor
    the training corpus explains."""
    capitalizes_nouns = language in NOUN_CAPITALIZING_LANGUAGES
    for match in _CAPITALIZED_RUN.finditer(segment.view):
        words, start = match[0].split(" "), segment.start + match.start()
        has_honorific = _AFTER_HONORIFIC.match(segment.line.text, start)
        is_abbreviation = words[0].endswith(".") or (len(words) == 1 and words[0].isupper())
        is_first = not has_honorific and _SENTENCE_START.match(segment.view, match.start())
        is_ordinary = is_first and words[0].istitle() and not is_abbreviation
        if is_ordinary and (len(words) == 1 or truecaser.is_frequent(words[0])):
            start += len(words.pop(0)) + 1
        text = " ".join(words)
        span = Span(start, start + len(text), text, Role.WORD)
        is_rare = any(truecaser.count_pieces(word) > 1 for word in words)
        if not words or text in get_calendar_names(language):
            continue
        if has_honorific and (is_rare or not capitalizes_nouns):
            yield NameCandidate(span, NameEvidence.HONORIFIC)
        elif is_abbreviation:
            # A frequent acronym or a longer word in capitals may have a translation: TV, TRUE.
            is_word = text.isalpha() and (len(text) > 3 or not is_rare)
            yield NameCandidate(span, NameEvidence.CAPITAL if is_word else NameEvidence.CONTEXT)
        elif capitalizes_nouns or truecaser.has_title_case_corpus:
            continue  # A capital is no evidence of a name.
        elif _is_beside_masked_name(segment, span) or (
            is_rare and any(map(truecaser.is_common_word, words))
        ):
            yield NameCandidate(span, NameEvidence.CONTEXT)
        elif is_rare:
            yield NameCandidate(span, NameEvidence.CAPITAL)


def is_name_copied(name: str, translation: str) -> bool:
    """Return whether `translation` has each word of `name`, with at most a short case ending."""
    patterns = (
        rf"(?<![\p{{Lu}}\p{{Ll}}]){regex.escape(word)}\p{{Ll}}{{0,3}}+(?![\p{{Lu}}\p{{Ll}}])"
        for word in name.split()
    )
    return all(regex.search(pattern, translation) for pattern in patterns)


def is_same_script(name: str, translation: str) -> bool:
    """Return whether the first letters of `name` and `translation` belong to one script."""
    matches = _LETTER.search(name), _LETTER.search(translation)
    return len({unicodedata.name(match[0], "").partition(" ")[0] for match in matches if match}) < 2


def _is_beside_masked_name(segment: Segment, span: Span) -> bool:
    return any(
        other.text.istitle() and other.text.isalpha() and other.replacement is None
        for other in segment.spans
        if other.end == span.start - 1 or other.start == span.end + 1
    )
