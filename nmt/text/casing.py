"""Case detection and language-aware case mapping."""

import unicodedata
from collections.abc import Iterator
from enum import Enum, auto

import regex

# Unicode also gives Cherokee and Georgian letters a case, which ordinary text does not use.
BICAMERAL = r"[\p{Latin}\p{Greek}\p{Cyrillic}\p{Armenian}\p{Adlam}]"
WORD = regex.compile(rf"(?:{BICAMERAL}(?<=\p{{L}})\p{{M}}*+)++")
_CASELESS_LETTER = regex.compile(rf"[[\p{{Lo}}\p{{Lu}}\p{{Ll}}]--{BICAMERAL}]", regex.V1)
_TURKIC_LANGUAGES = frozenset({"tr", "az", "crh", "gag"})
_TURKIC_LOWERCASE, _TURKIC_UPPERCASE = str.maketrans("Iİ", "ıi"), str.maketrans("i", "İ")
NOUN_CAPITALIZING_LANGUAGES = frozenset({"de", "lb", "gsw", "nds", "bar", "ksh", "pdc", "pfl"})
# Letters that uppercase text does not distinguish from another spelling.
_LOST_SPELLINGS = {
    "de": {"ss": "ß"},
    "el": dict(zip("αεηιουω", "άέήίόύώ", strict=True)),
    "fr": {"e": "é", "a": "à"},
}
# English title case leaves these in lowercase.
_ENGLISH_MINOR_WORD = regex.compile(
    "an?|and|a[st]|but|by|down|for|from|in|into|near|n?or|off?|on|onto|out|over|per|the|to|up|via"
    "|vs|with"
)
_ORDINARY_WORD = regex.compile(r" \p{Ll}{5}")  # Longer than any minor word.


class Casing(Enum):
    NATURAL = auto()
    UPPER = auto()
    TITLE = auto()
    LOWER = auto()


def detect_casing(view: str, language: str) -> Casing:
    """Return the casing of the sentence `view`, whose spans are replaced by fill characters."""
    if view[1:].islower() and not view[0].islower():
        return Casing.NATURAL
    if not view.islower() and _ORDINARY_WORD.search(view):
        return Casing.NATURAL
    letter_count = sum(map(len, WORD.findall(view)))
    if letter_count < 2 or len(_CASELESS_LETTER.findall(view)) * 4 > letter_count:
        return Casing.NATURAL
    if view.islower():
        return Casing.LOWER
    # Uppercase text may retain ß, a plural s ("DVDs") or a prefix ("McDONALD").
    if sum(map(str.islower, view.replace("ß", ""))) * 10 < letter_count:
        return Casing.UPPER
    return Casing.TITLE if _is_title_case(view, language) else Casing.NATURAL


def _is_title_case(view: str, language: str) -> bool:
    first_token, *tokens = view.split()
    words = [match[0] for token in tokens if (match := WORD.match(token.lstrip("\"'(\x02")))]
    major_words = [
        word for word in words if language != "en" or not _ENGLISH_MINOR_WORD.fullmatch(word)
    ]
    is_sentence = view.endswith((".", "!", "?")) and language not in NOUN_CAPITALIZING_LANGUAGES
    return (
        (len(tokens) > 1 or is_sentence)
        and not first_token.islower()
        and any(word.istitle() for word in major_words)
        and all(word[0].isupper() for word in major_words)
    )


def to_lowercase(text: str, language: str) -> str:
    """Return `text` in lowercase, by the rules of `language`."""
    if language in _TURKIC_LANGUAGES:
        return text.translate(_TURKIC_LOWERCASE).lower()
    return text.replace("İ", "i").lower()


def to_uppercase(text: str, language: str) -> str:
    """Return `text` in uppercase, by the rules of `language`. Caseless scripts are unchanged."""
    if language in _TURKIC_LANGUAGES:
        text = text.translate(_TURKIC_UPPERCASE)
    if language == "el":  # Uppercase Greek omits the tonos.
        text = unicodedata.normalize("NFD", text).replace("\u0301", "")
    return WORD.sub(lambda match: unicodedata.normalize("NFC", match[0].upper()), text)


def capitalize(text: str, language: str = "") -> str:
    """Return `text` with its first character in title case, by the rules of `language`."""
    first = text[:1].translate(_TURKIC_UPPERCASE) if language in _TURKIC_LANGUAGES else text[:1]
    return first.title() + text[1:]


def get_lowercase_spellings(word: str, language: str) -> Iterator[str]:
    """Yield the lowercase words that `word` may represent: STRASSE is strasse or straße."""
    yield (lowercase := to_lowercase(word, language))
    if word.isupper():
        for old, new in _LOST_SPELLINGS.get(language, {}).items():
            for match in regex.finditer(old, lowercase, overlapped=True):
                yield lowercase[: match.start()] + new + lowercase[match.end() :]


def capitalize_term(term: str) -> str:
    """Return `term` as it would start a sentence. A word such as "iPhone" is unchanged."""
    capital = term[0].upper()
    return capital + term[1:] if term.split()[0].islower() and len(capital) == 1 else term
