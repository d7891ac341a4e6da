"""Characters that the training source lacks: mapped to known equivalents, or copied through."""

import re
import string
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

import regex

from nmt.text.chunking import iter_chunks
from nmt.text.placeholders.spans import MARKUP_FILL, WORD_FILL, Role, Span
from nmt.text.scripts import is_spaced_letter
from nmt.text.segmentation.sentences import TERMINATOR

_VARIANTS = {
    "'": "\u2018\u2019\u201a\u201b\u2039\u203a\u02bc\u00b4",
    '"': "\u201c\u201d\u201e\u201f\u00ab\u00bb\u300c\u300d\u300e\u300f",
    "-": "\u2010\u2011\u2012\u2013\u2014\u2015\u2212",
    ",": "\u3001",
}
_ASCII_EQUIVALENTS = {variant: base for base, variants in _VARIANTS.items() for variant in variants}
_ALWAYS_KNOWN = string.ascii_letters + string.digits + string.whitespace + ".,!?'\"-\0"
_MIN_SYMBOL_COUNT = 10  # Occurrences that a model needs to learn an ASCII symbol such as % or <.


def collect_characters(sentences: Iterable[str]) -> str:
    """Return the sorted characters of `sentences`, without rare ASCII symbols."""
    characters: set[str] = set()
    rare_counts = dict.fromkeys(string.punctuation, 0)
    for text in map("".join, iter_chunks(sentences)):
        characters.update(text)
        counts = {symbol: count + text.count(symbol) for symbol, count in rare_counts.items()}
        rare_counts = {symbol: n for symbol, n in counts.items() if n < _MIN_SYMBOL_COUNT}
    return "".join(sorted(characters.difference(rare_counts)))


class Alphabet:
    """The characters that a model can read."""

    def __init__(self, characters: str) -> None:
        self.characters = frozenset(characters + _ALWAYS_KNOWN + WORD_FILL + MARKUP_FILL)
        self.is_known = self.characters.issuperset

    def simplify(self, text: str) -> str:
        """Return `text` with unknown characters, such as a curly apostrophe, made known ones."""
        if self.is_known(text):
            return text
        text = unicodedata.normalize("NFC", text)
        unknown = set(text) - self.characters
        return text.translate({ord(character): self._map(character) for character in unknown})

    def find_unknown_spans(self, view: str) -> list[Span]:
        """Return the words and symbols of `view` that `simplify` cannot make readable."""
        if self.is_known(self.simplify(view)):
            return []
        words = re.finditer(
            r"(?<= )m+|[am]+(?:\++[am]+)*|[.+]m*", "".join(map(_classify_character, view))
        )
        spans = (Span(*word.span(), view[slice(*word.span())], Role.WORD) for word in words)
        return [span for span in spans if not self.is_known(self.simplify(span.text))]

    def _map(self, character: str) -> str:
        if character.isspace():
            return " "
        if character in _ASCII_EQUIVALENTS:
            return _ASCII_EQUIVALENTS[character]
        if (lowercase := character.lower()[0]) in self.characters:
            return lowercase
        # Full-width forms, ligatures and the ellipsis. Superscripts are not equivalent.
        normalized = unicodedata.normalize("NFKC", character)
        is_equivalent = unicodedata.decomposition(character).startswith(("<wide>", "<compat>"))
        if is_equivalent and normalized.isascii():
            return normalized
        return "." if regex.match(TERMINATOR, character) else character


@lru_cache(maxsize=8192)
def _classify_character(character: str) -> str:
    """Return `a` for a letter, `m` for a combining character, ` ` for a separator, `+` for a
    symbol that joins words (Ctrl+C), else `.`."""
    if character.isspace() or character in (WORD_FILL, MARKUP_FILL):
        return " "
    if unicodedata.category(character) in ("Mn", "Mc", "Me", "Cf"):
        return "m"
    return "a" if is_spaced_letter(character) else "+" if character in "+=" else "."
