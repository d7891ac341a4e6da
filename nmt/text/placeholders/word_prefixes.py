"""The word prefixes of a training source, which tell known words from unseen names.

An export stores digests of the prefixes. Numbers and codes are never stored.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache

from nmt.text.casing import capitalize, get_lowercase_spellings
from nmt.text.chunking import iter_chunks
from nmt.text.placeholders.spans import LETTER

# A word with a known prefix is taken to be an inflection or a compound of a known word.
_PREFIX_LENGTH = 5
_MIN_WORD_LENGTH = 3
_WORD_CHARACTER = rf"[{LETTER}\u0300-\u036f]"
PREFIXED_WORD = re.compile(
    rf"(?<!{_WORD_CHARACTER})(?:(?![\d_])[{LETTER}]){{{_MIN_WORD_LENGTH},}}+(?!{_WORD_CHARACTER})"
)
_DIGEST_MARK = "="


def collect_word_prefixes(sentences: Iterable[str]) -> list[str]:
    """Return the sorted lowercase prefixes of the words of `sentences`."""
    texts = (" ".join(set(" ".join(block).split())) for block in iter_chunks(sentences))
    return sorted({_get_prefix(word) for text in texts for word in PREFIXED_WORD.findall(text)})


def hash_word_prefixes(entries: Iterable[str], pieces: Iterable[str]) -> list[str]:
    """Return the sorted digests of the word prefixes among a run's stored `entries`.

    Entries that are numbers or codes are dropped. An entry that is already a digest is kept only
    if a word that the tokenizer's `pieces` can spell has that digest.
    """
    entries = set(entries)
    digests = {_hash(entry) for entry in entries if _is_word_prefix(entry)}
    if any(entry.startswith(_DIGEST_MARK) for entry in entries):
        digests |= entries.intersection(map(_hash, _enumerate_prefixes(pieces)))
    return sorted(digests)


class WordPrefixes:
    def __init__(self, entries: Iterable[str], language: str) -> None:
        """`entries` are prefixes or their digests; `language` is that of the source."""
        self._entries, self._language = frozenset(entries), language
        self.is_known = lru_cache(1 << 14)(self._is_known)

    def _is_known(self, word: str) -> bool:
        """Return whether a word of the training source starts like `word`, in any case."""
        return any(
            prefix in self._entries or _hash(prefix) in self._entries
            for prefix in map(_get_prefix, self._get_spellings(word))
        )

    def _get_spellings(self, word: str) -> Iterator[str]:
        yield word
        for spelling in get_lowercase_spellings(word, self._language):
            yield from (spelling, capitalize(spelling, self._language))


def _get_prefix(word: str) -> str:
    return word[:_PREFIX_LENGTH].lower()


def _hash(prefix: str) -> str:
    return _DIGEST_MARK + hashlib.blake2s(prefix.encode(), digest_size=5).hexdigest()


def _is_word_prefix(entry: str) -> bool:
    letters = entry.replace("\u0307", "")  # str.lower adds a combining dot to İ.
    return letters.isalpha() and len(letters) <= _PREFIX_LENGTH and entry == entry.lower()


def _enumerate_prefixes(pieces: Iterable[str]) -> Iterator[str]:
    """Yield every prefix in which each pair of adjacent letters occurs in one of `pieces`."""
    successors: defaultdict[str, set[str]] = defaultdict(set)
    for piece in pieces:
        for match in re.finditer(rf"(?=((?:(?![\d_])[{LETTER}]){{2}}))", piece.lower()):
            successors[match[1][0]].add(match[1][1])
    for first_letter in list(successors):
        prefixes = [first_letter]
        for length in range(2, _PREFIX_LENGTH + 1):
            prefixes = [prefix + letter for prefix in prefixes for letter in successors[prefix[-1]]]
            if length >= _MIN_WORD_LENGTH:
                yield from prefixes
