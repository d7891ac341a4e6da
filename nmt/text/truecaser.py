"""Truecasing from a tokenizer's vocabulary."""

from functools import cache, cached_property, lru_cache

import regex

from nmt.text.casing import (
    BICAMERAL,
    NOUN_CAPITALIZING_LANGUAGES,
    WORD,
    Casing,
    capitalize,
    get_lowercase_spellings,
    to_lowercase,
    to_uppercase,
)
from nmt.text.tokenizer import Tokenizer
from nmt.text.vocabulary import BYTE_IDS, SPACE_MARK

_FIRST_WORD_PREFIX = regex.compile(r"\0*+ ?[\p{P}]*+")
_INNER_SENTENCE_START = regex.compile(r"""(?<=[.!?]["'\p{Pf}\0]? \p{P}?|[,:] ["'\p{Pi}\u201e])""")
_CLITIC_START = regex.compile(r"(?<=\p{L}['\u2019])")
_DOTTED_INITIALS = regex.compile(r"\p{Lu}\.\p{Lu}")
_UPPERCASE_WORD = r"(?:\p{Lu}(?<=" + BICAMERAL + r")\p{M}*+|ß)++(?![\p{L}\p{N}])"
_UPPERCASE_RUN = regex.compile(
    rf"(?<![\p{{L}}\p{{N}}])(?=\p{{Lu}}{{2}}){_UPPERCASE_WORD}"
    rf"(?:(?:,? |[-'\u2019]){_UPPERCASE_WORD})*+"
)
_ENGLISH_ACRONYM_HOMOGRAPHS = frozenset(
    {"ACT", "AIDS", "CAT", "GPS", "LED", "PIN", "RAM", "REST", "SAT", "SOAP", "SWAT", "WHO", "ZIP"}
)
_MIN_TITLE_CASE_FRACTION = 0.16
_CACHE_SIZE = 1 << 16
_FREQUENT_PIECE_FRACTION = 0.1  # SentencePiece numbers its pieces by descending frequency.
_GERMAN_FUNCTION_WORD = regex.compile(
    "(?:[dkms]?ein|ihr|unser|dies|jed|all|ander|mehrer|viel|einig|beid)(?:e[mnrs]?)?|d(?:e[mnrs]|ie|as)"
    "|zwei|drei|vier|fünf|sechs|[aiu]m|beim|vom|zu[mr]|ins|mit|ohne|aus|von|auf|vor|bei|für|in|an"
)
_GERMAN_NOUN_CONTEXT = regex.compile(
    rf"(?:{_GERMAN_FUNCTION_WORD.pattern}|\p{{Ll}}{{3,}}e[mnrs]?|\w+-)"
)


class Truecaser:
    """Restores the case that a word had in the training corpus.

    The tokenizer is the only record of it that every run has: a frequent form takes fewer pieces
    than a rare one.
    """

    def __init__(self, tokenizer: Tokenizer, language: str, source_characters: str) -> None:
        self._tokenizer, self._language = tokenizer, language
        letters = "".join(WORD.findall(source_characters))
        self._corpus_mapping = (
            to_lowercase if letters.islower() else to_uppercase if letters.isupper() else None
        )
        self.has_both_cases = self._corpus_mapping is None
        self.count_pieces = lru_cache(_CACHE_SIZE)(self._count_pieces)
        self._truecase_word = lru_cache(_CACHE_SIZE)(self._truecase_word_uncached)

    def truecase(self, masked: str, casing: Casing, capitalize_first: bool) -> str:
        """Return the sentence `masked`, which has the given `casing`, as the corpus would write it.

        `capitalize_first` says whether its first word takes a capital.
        """
        if self._corpus_mapping:
            return self._corpus_mapping(masked, self._language)
        if casing is Casing.NATURAL and masked[2:].islower():
            return masked
        emphasized = self.find_emphasized_ranges(masked) if casing is not Casing.UPPER else []
        if casing is Casing.NATURAL and not emphasized:
            return masked
        prefix = _FIRST_WORD_PREFIX.match(masked)
        first_offset = prefix.end() if prefix else 0

        def truecase_match(match: regex.Match[str]) -> str:
            word, start = match[0], match.start()
            is_uppercase = casing is Casing.UPPER or any(a <= start < b for a, b in emphasized)
            # Outside uppercase text, inner capitals are those of an acronym or a name.
            if not is_uppercase and (casing is Casing.NATURAL or word[1:] != word[1:].lower()):
                return word
            if len(word) < 3 and _CLITIC_START.match(masked, start):
                return to_lowercase(word, self._language)
            if len(word) == 1 and _DOTTED_INITIALS.search(masked, max(start - 2, 0), start + 3):
                return word
            is_first = start == first_offset
            word = self._truecase_word(word)
            if capitalize_first if is_first else _INNER_SENTENCE_START.match(masked, start):
                return capitalize(word, self._language)
            return word

        text = WORD.sub(truecase_match, masked)
        is_german = self._language in NOUN_CAPITALIZING_LANGUAGES and casing is not Casing.NATURAL
        return self._capitalize_ambiguous_nouns(text) if is_german else text

    def _capitalize_ambiguous_nouns(self, text: str) -> str:
        """Decide by position between "der Junge" and "der junge Mann".

        A word that the vocabulary has in both cases is a noun if it ends a noun phrase.
        """
        for match in reversed(list(WORD.finditer(text))):
            word, (start, end) = match[0], match.span()
            capitalized = capitalize(word)
            precedes_noun = text[end : end + 1] == " " and text[end + 1 : end + 2].isupper()
            if (
                word.islower()
                and self.count_pieces(capitalized) <= self.count_pieces(word)
                and not precedes_noun
                and not _GERMAN_FUNCTION_WORD.fullmatch(word)
                and (len(word) > 2 or text[end : end + 1] == "-")
                and _GERMAN_NOUN_CONTEXT.fullmatch(_get_previous_word(text, start))
            ):
                text = text[:start] + capitalized + text[end:]
        return text

    @cached_property
    def has_title_case_corpus(self) -> bool:
        """Whether the corpus capitalizes ordinary words, as interface strings do.

        Such a corpus has a capitalized piece for 25% of its long lowercase word pieces, and a
        corpus of sentences for less than 10%.
        """
        pieces = frozenset(self._tokenizer.pieces)
        words = [p for p in pieces if p[0] == SPACE_MARK and p.islower() and len(p) > 6]
        capitalized_count = sum(word.title() in pieces for word in words)
        return capitalized_count > _MIN_TITLE_CASE_FRACTION * len(words)

    @cached_property
    def has_lowercase_sentences(self) -> bool:
        """Whether the corpus starts its sentences in lowercase.

        Otherwise at least a tenth of its 50 most frequent word-initial pieces are capitalized.
        """
        initials = [p[1] for p in self._tokenizer.pieces if p[0] == SPACE_MARK and WORD.match(p, 1)]
        return sum(map(str.isupper, initials[:50])) < 0.03 * len(initials[:50])

    def find_emphasized_ranges(self, text: str) -> list[tuple[int, int]]:
        """Return the runs of uppercase words in `text` that are not only acronyms."""
        return [
            match.span()
            for match in _UPPERCASE_RUN.finditer(text)
            if any(map(self._is_emphasized, WORD.findall(match[0])))
        ]

    def is_common_word(self, word: str) -> bool:
        """Return whether `word` is a single piece in lowercase."""
        return self.count_pieces(to_lowercase(word, self._language)) == 1

    def _is_emphasized(self, word: str) -> bool:
        """Return whether the uppercase `word` is an ordinary word rather than an acronym."""
        if len(word) < 3 or (self._language == "en" and word in _ENGLISH_ACRONYM_HOMOGRAPHS):
            return False
        piece_count = self.count_pieces(self._truecase_word(word))
        return piece_count < self.count_pieces(word) and piece_count <= len(word) // 3

    def _truecase_word_uncached(self, word: str) -> str:
        spellings = list(get_lowercase_spellings(word, self._language))
        capitalized = [capitalize(spelling, self._language) for spelling in spellings]
        if self._language == "en" and spellings[0] == "i":
            return "I"
        if capitalized[0] in get_calendar_names(self._language) and not self.is_common_word(word):
            return capitalized[0]
        uppercase = to_uppercase(word, self._language)
        return min([*spellings, *capitalized, uppercase], key=self.count_pieces)

    def _count_pieces(self, word: str) -> int:
        return len(self._tokenizer.encode_line(word))

    def is_frequent(self, word: str) -> bool:
        """Return whether `word` is among the most frequent words, as a function word is."""
        return any(map(self._is_frequent_piece, [word, to_lowercase(word, self._language)]))

    def starts_sentences(self, word: str) -> bool:
        """Return whether `word` is frequent with a capital, as an article or a pronoun is."""
        return self._is_frequent_piece(
            capitalize(to_lowercase(word, self._language), self._language)
        )

    def _is_frequent_piece(self, word: str) -> bool:
        ids = self._tokenizer.encode_line(word)
        limit = BYTE_IDS.stop + len(self._tokenizer) * _FREQUENT_PIECE_FRACTION
        return len(ids) == 1 and ids[0] < limit


@cache
def get_calendar_names(language: str) -> frozenset[str]:
    """Return CLDR's names of the weekdays and months in `language`, in their usual case."""
    from babel import Locale, UnknownLocaleError

    try:
        locale = Locale.parse(language)
    except (ValueError, UnknownLocaleError):
        return frozenset()
    tables = locale.days["format"]["wide"], locale.months["format"]["wide"]
    return frozenset(name for table in tables for name in table.values())


def _get_previous_word(text: str, start: int) -> str:
    """Return the word before offset `start`, in lowercase if it is the sentence's first."""
    words = text[max(start - 40, 0) : start].split()
    return "" if not words else words[-1].lower() if len(words) == 1 else words[-1]
