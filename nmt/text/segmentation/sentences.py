"""Sentence boundaries. The input is a view: a line with its spans replaced by fill characters."""

from collections.abc import Callable, Iterator

import regex

from nmt.text.casing import NOUN_CAPITALIZING_LANGUAGES
from nmt.text.placeholders.spans import MARKUP_FILL, WORD_FILL
from nmt.text.scripts import is_cjk

# Unicode's terminators; the ellipsis; the Greek question mark; Khmer, Thai and Tibetan stops; and
# the ASCII characters that Greek and Armenian keyboards substitute.
TERMINATOR = (
    r"(?:[\p{Sentence_Terminal}\u2026\u037e\u0e5a\u0e5b\u0f0d-\u0f12\u17d4\u17d5]"
    r"|;(?<=\p{Greek}\p{M}?;)|:(?<=\p{Armenian}:))"
)
_CLOSER = (
    r"""(?:[\p{Pe}]|["'\p{Pi}\p{Pf}](?!\w(?<![\p{Han}\p{Hiragana}\p{Katakana}]))|\s\xbb(?!\w))"""
)
_CANDIDATE = regex.compile(
    rf"(?P<terminator>{TERMINATOR}++)(?P<closers>(?:{MARKUP_FILL}*+(?!\p{{Pi}}\w){_CLOSER})*+)"
)
_FOLLOWING = regex.compile(
    rf"(?P<separator>[^\p{{L}}\p{{N}}{WORD_FILL}]*+)(?P<word>[\w{WORD_FILL}]{{1,30}})"
)
_NON_WORD_PREFIX = regex.compile(r"(?s)^.*[^\w.'\u2019-]")
# Abbreviations that often end a sentence, unlike "Dr." or "e.g.".
_FINAL_ABBREVIATION = regex.compile(r"(?!e\.g|i\.e|z\.B|d\.h)(?:\p{L}\.)+\p{L}|etc|usw|Inc|Ltd|I")
_NON_WORD = regex.compile(r"[^\w.\s-]")
_HIRAGANA = regex.compile(r"\p{Hiragana}")
_PERIODS = (".", "\u2024", "\ufe52", "\uff0e")
_ORDINAL_PERIOD_LANGUAGES = frozenset(
    {
        "cs",
        "da",
        "de",
        "dsb",
        "et",
        "fi",
        "hr",
        "hsb",
        "hu",
        "lv",
        "nb",
        "no",
        "pl",
        "sk",
        "sl",
        "tr",
    }
)
_CONTEXT_LENGTH = 40  # Characters before a period that the abbreviation check reads.
_MAX_FUNCTION_WORD_LENGTH = 4


class SentenceSplitter:
    def __init__(self, language: str, starts_sentences: Callable[[str], bool]) -> None:
        """`starts_sentences(word)` says whether sentences of the corpus often start with `word`."""
        self._language, self._starts_sentences = language, starts_sentences

    def find_ends(self, view: str) -> Iterator[int]:
        """Yield the offset after each sentence of `view` but the last, and its closing marks."""
        is_lowercase, position = view.islower(), 0
        while candidate := _CANDIDATE.search(view, position):
            if not (following := _FOLLOWING.match(view, candidate.end())):
                return
            if self._is_boundary(candidate, following, is_lowercase):
                yield candidate.end()
            position = following.start("word")

    def _is_boundary(
        self, candidate: regex.Match[str], following: regex.Match[str], is_lowercase: bool
    ) -> bool:
        terminator, closers = candidate["terminator"], candidate["closers"]
        separator, word = following["separator"], following["word"]
        if separator.lstrip(MARKUP_FILL).startswith((",", ";", ":")):
            return False
        if closers and not separator and _HIRAGANA.match(word):
            return False  # A quotation that a particle continues: 「…。」と言った。
        may_continue = closers or terminator[-1] in "!?\u2026" or ".." in terminator
        if may_continue and word[0].islower() and not is_lowercase:
            return False  # "Where?" he asked. Yahoo! bought it.
        if terminator not in _PERIODS:
            return bool(separator or closers) or not word[0].isdigit()
        return self._is_final_period(candidate, following, is_lowercase)

    def _is_final_period(
        self, candidate: regex.Match[str], following: regex.Match[str], is_lowercase: bool
    ) -> bool:
        view, separator, word = candidate.string, following["separator"], following["word"]
        context = view[max(candidate.start() - _CONTEXT_LENGTH, 0) : candidate.start()]
        previous_word = _NON_WORD_PREFIX.sub("", context.removesuffix(" "))
        if is_cjk(previous_word[-1:]) or is_cjk(word[0]):
            return True
        if not separator and not candidate["closers"]:
            is_whole_word = view[following.end() : following.end() + 1] in (" ", "", ",", "'")
            if not is_whole_word or not self._is_unspaced_boundary(previous_word, word):
                return False
        elif not any(map(str.isspace, separator)) and separator.strip(MARKUP_FILL + "\"'(\u201c"):
            return False
        if self._language in _ORDINAL_PERIOD_LANGUAGES and regex.fullmatch(r"\d\d?", previous_word):
            return False
        if is_lowercase:
            if len(previous_word) == 1 and previous_word.isalpha():
                return False
            word = word.capitalize()
        is_final = _FINAL_ABBREVIATION.fullmatch(previous_word) and word.istitle()
        if is_final and not is_lowercase and self._starts_sentences(word):
            return True
        return not _is_abbreviation(context, word, self._language)

    def _is_unspaced_boundary(self, previous_word: str, word: str) -> bool:
        """Distinguish "runs.Two men" from "Node.JS", "System.Console" and "3.5"."""
        last_word = previous_word.rpartition(".")[2]
        if len(last_word) < 2 or not last_word[-1].isalpha():
            return False
        if word[0] == WORD_FILL or (word[0].isalpha() and word[0].swapcase() == word[0]):
            return True  # A protected span, or a caseless script.
        if word.isdigit():
            return last_word.islower() and len(last_word) > 2
        if last_word.isupper() and word.isupper() and len(word) <= _MAX_FUNCTION_WORD_LENGTH:
            return True
        is_noun = self._language in NOUN_CAPITALIZING_LANGUAGES
        is_short = len(word) <= _MAX_FUNCTION_WORD_LENGTH
        if word.istitle() and (last_word.islower() or is_noun or is_short):
            return True
        return word.islower() and self._starts_sentences(word)


def has_inner_terminator(view: str) -> bool:
    """Return whether a terminator in `view` precedes another word."""
    candidate = _CANDIDATE.search(view)
    return bool(candidate and _FOLLOWING.match(view, candidate.end()))


def _is_abbreviation(context: str, next_word: str, language: str) -> bool:
    import sentencex

    left, right = (
        _NON_WORD.sub(" ", text.replace(WORD_FILL, "Xx").replace("'", "x")).strip()
        for text in (context, next_word)
    )
    sentences = sentencex.segment(language, f"{left}. {right} xx")
    return len(sentences[-1].strip()) > len(f"{right} xx")
