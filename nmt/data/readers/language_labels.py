"""Language labels: the language that a column heading, a file suffix or a TMX code names."""

import re
from collections.abc import Iterable
from functools import cache

from babel import Locale, localedata

from nmt.text.languages import (
    get_base_language,
    is_known_language,
    is_same_language,
    parse_language_tag,
)

_MAX_LABEL_LENGTH = 63
# Words that accompany a language in headings such as text_en and "German translation".
_QUALIFIERS = {"text", "sentence", "sentences", "source", "target", "src", "tgt", "translation"}
# The locales whose names for languages are recognized in any corpus.
_DISPLAY_LOCALES = ("en", "de", "fr", "es", "pt", "it", "ru", "zh", "ja")
_TAG = re.compile(r"[A-Za-z]{2,3}([-_@][A-Za-z0-9]{2,14})*")
# Usual column names and file suffixes. Most are ISO 639 codes too, which the user must state.
_FIELD_NAMES = re.compile(
    "ans|cat|col|csv|def|des|dev|doc|dst|hyp|ids|idx|in|inp|key|lab|len|lhs|loc|msg|new|nr|num|old"
    "|one|org|ori|out|pos|raw|ref|res|rhs|row|seg|sen|seq|set|sid|src|str|sys|tag|tgt|to|tok|tra"
    "|trg|trn|tst|tsv|two|txt|uid|url|val"
)
# Codes of major languages that are also English words or abbreviations.
_AMBIGUOUS_CODES = {"id", "no", "it", "mt", "am", "an", "as", "be", "is", "my", "or", "so"}


def match_labels(language: str, other_language: str, labels: Iterable[str]) -> list[str]:
    """Return the `labels` that name `language`: exact matches if any, else variants and names.

    `other_language` is the corpus's second language, in which the labels may be written.
    """
    labels = [
        label
        for label in labels
        if len(label) <= _MAX_LABEL_LENGTH and _split_words(label) != _split_words(other_language)
    ]
    exact = [label for label in labels if _split_words(label) == _split_words(language)]
    return exact or [label for label in labels if _is_label_of(label, language, other_language)]


def parse_language_label(label: str) -> str | None:
    """Return the code for a `label` such as `pt_BR`, `deu` or `Deutsch`; None for `key`."""
    # The language precedes the bracket in "German (formal)", and follows it in "Source (en)".
    outside, _, inside = label.partition("(")
    words = _get_unqualified_words(outside) or _get_unqualified_words(inside)
    if not words or len(label) > _MAX_LABEL_LENGTH or _FIELD_NAMES.fullmatch(words[0]):
        return None
    if is_known_language(words[0]):
        if len(words) == 1:
            return words[0]
        if _TAG.fullmatch(label.strip()):
            return label.strip() if _has_only_subtags(label) else words[0]
        if outside and inside and _has_only_subtags(tag := inside.strip(") ")):
            return tag
    codes = (_get_codes_by_name(locale).get(" ".join(words)) for locale in _DISPLAY_LOCALES)
    return next(filter(None, codes), None)


def is_ambiguous_label(label: str) -> bool:
    """Return whether `label` starts with a code that may as well be a word or an abbreviation."""
    word = next(iter(_split_words(label)), "")
    if word in _AMBIGUOUS_CODES or _FIELD_NAMES.fullmatch(word):
        return word not in _QUALIFIERS and not _has_only_subtags(label)
    return is_rare_code(word)


def is_rare_code(code: str) -> bool:
    """Return whether `code` has no CLDR locale. Nearly half of all three-letter strings do."""
    return len(code) == 3 and is_known_language(code) and not _has_locale(get_base_language(code))


def _is_label_of(label: str, language: str, other_language: str) -> bool:
    words, language_words = _split_words(label), _split_words(language)
    if not words or not language_words or len(words) > 4:
        return False
    code = get_base_language(language)
    unqualified = "_".join(_get_unqualified_words(label))
    prefix = " ".join(_split_words(label.partition("(")[0]))
    names = _get_names(code, get_base_language(other_language))
    if {unqualified.replace("_", " "), prefix} & names:
        return True  # A name states no script.
    if not is_known_language(code):
        return language_words[0] in (unqualified, prefix)
    tag = label.strip() if _TAG.fullmatch(label.strip()) else prefix
    return _is_same_variant(unqualified, language) or (
        not _QUALIFIERS.intersection(words) and _is_same_variant(tag, language)
    )


def _is_same_variant(first: str, second: str) -> bool:
    """`pt` matches `pt-BR`, but `pt-PT` does not: a corpus may have a column for each."""
    regions = {parse_language_tag(code).region for code in (first, second)} - {""}
    return is_same_language(first, second) and len(regions) < 2


def _has_only_subtags(label: str) -> bool:
    """True for `pt_BR`, `zh-Hant` and `sr@latin`; False for `en`, `en_text` and `de_len`."""
    subtags = _split_words(label.partition("@")[0])[1:]
    english = Locale("en")
    return bool(subtags or "@" in label) and all(
        subtag.upper() in english.territories or subtag.title() in english.scripts
        for subtag in subtags
    )


def _get_unqualified_words(label: str) -> list[str]:
    return [word for word in _split_words(label) if word not in _QUALIFIERS]


def _split_words(label: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\s_\-@().:,]+", label.casefold()))


@cache
def _has_locale(code: str) -> bool:
    return code.isalpha() and localedata.exists(code)


@cache
def _get_names(code: str, other_code: str) -> frozenset[str]:
    """The names of the language `code` in English, in itself and in `other_code`."""
    return frozenset(
        name
        for locale in {"en", code, other_code}
        for name, named_code in _get_codes_by_name(locale).items()
        if is_same_language(named_code, code)
    )


@cache
def _get_codes_by_name(locale: str) -> dict[str, str]:
    names = Locale(locale).languages if _has_locale(locale) else {}
    return {" ".join(_split_words(name)): code.partition("_")[0] for code, name in names.items()}
