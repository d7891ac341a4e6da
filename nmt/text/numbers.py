"""Numbers: extraction, comparison by value, and conversion of separators between locales."""

import re
import unicodedata
from collections import Counter
from contextlib import suppress
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from nmt.text.scripts import is_unspaced

if TYPE_CHECKING:
    from unicode_rbnf import RbnfEngine

DIGIT = re.compile(r"\d")
SIGN = r"(?<![\w)\]%.,\x01-])[-+\xb1\u2212\u2013]"
# A symbol that is part of a quantity. Most single letters count only without a space: 10k.
UNIT = (
    r"(?:[ \xa0\u202f]?(?:[%\u2030]|(?:[kcm]m|[km]g|ml|lbs?|oz|ft|mph|km/h|min|ms|[KMGT]i?B"
    r"|[kMG]?Hz|kWh?|px|pt|dpi|[ap]\.?m|m)\b)|(?:[ghlkKMBVWx]|bn)\b)"
)
_QUANTITY = re.compile(
    rf"(?:(?P<prefix>[<>\u2264\u2265\u2248~$\xa3\u20ac]) ?)?\d++(?:[.,]\d++)*+(?P<unit>{UNIT})?"
)
_NUMBER = re.compile(rf"({SIGN})?(\d++(?:[.,\u066b]\d++)*+)")
_SINGLE_SEPARATOR = re.compile(r"(?<![\w.,])([1-9]\d{0,2})([.,])(\d{3})(?![.,]?\d)")
# Multipliers and month suffixes, whose correct translation has other digits or none.
_CJK_SUFFIXES = tuple("万萬億亿千百兆月割만억천월")
_MAX_NUMBER_WORD_VALUE = 12  # A model may write a source word such as "two" or "May" in digits.
_MAX_SPELLED_DIGITS = 4


def find_changed_numbers(
    source: str, output: str, target_language: str
) -> tuple[list[re.Match[str]], list[str]]:
    """Compare the numbers of `source` with those of its translation `output`.

    Returns the matches in `source` whose value is missing from `output`, in digits and in words,
    and the numbers that `output` adds.
    """
    matches = list(_NUMBER.finditer(source))
    checked = [match for match in matches if _is_checkable(match)]
    output_counts = Counter(map(_get_value, _NUMBER.finditer(output)))
    source_counts = Counter(map(_get_value, checked))
    missing_values = {
        value
        for value, count in (source_counts - output_counts).items()
        if _count_spelled_out(value, output, target_language) < count
    }
    added = [
        value
        for value in output_counts - source_counts
        if len(checked) == len(matches) and _is_unexplained(value, source_counts)
    ]
    # A changed number is both missing and added; an added one may be a repeated or extended one.
    missing_values |= {value for value in source_counts for other in added if value in other}
    return [match for match in checked if _get_value(match) in missing_values], added


def find_lost_units(source: str, output: str) -> list[re.Match[str]]:
    """Return the quantities in `source` whose unit, currency or comparison sign `output` lacks."""
    lost = []
    for match in _QUANTITY.finditer(source):
        unit = (match["unit"] or "").strip()
        has_unit = not unit or re.search(rf"\d\s?{re.escape(unit)}(?!(?<=[a-z])[a-z])", output)
        # $1 may be a positional parameter, which must stay as it is.
        prefix = match[0] if re.fullmatch(r"\$\d", match[0]) else match["prefix"] or ""
        if not has_unit or prefix not in output:
            lost.append(match)
    return lost


def _is_checkable(match: re.Match[str]) -> bool:
    following = match.string[match.end() : match.end() + 1]
    is_article = _get_value(match) == "1" and is_unspaced(following)
    return not following.startswith(_CJK_SUFFIXES) and not is_article


def _is_unexplained(value: str, source_counts: Counter[str]) -> bool:
    """Return whether a number word in the source is an unlikely origin of `value`."""
    if not source_counts:
        return len(value) > _MAX_SPELLED_DIGITS and not value.endswith("00")
    return value in source_counts or not value.isdigit() or int(value[:9]) > _MAX_NUMBER_WORD_VALUE


def _get_value(match: re.Match[str]) -> str:
    sign = {None: "", "\u2212": "-", "\u2013": "-"}.get(match[1], match[1])
    return sign + "".join(str(unicodedata.decimal(character, ".")) for character in match[2])


def _count_spelled_out(value: str, text: str, language: str) -> int:
    if not value.isdigit() or len(value) > _MAX_SPELLED_DIGITS or value != str(int(value)):
        return 0
    pattern = _compile_spellings(int(value), language)
    return len(pattern.findall(text.casefold())) if pattern else 0


@lru_cache(maxsize=1024)
def _compile_spellings(number: int, language: str) -> re.Pattern[str] | None:
    """Return a pattern for the cardinal, ordinal and year forms of `number` in CLDR's rules."""
    from unicode_rbnf.engine import FormatPurpose, RbnfError

    if not (engine := _load_spelling_engine(language)):
        return None
    spellings: set[str] = set()
    for purpose in FormatPurpose.CARDINAL, FormatPurpose.ORDINAL, FormatPurpose.YEAR:
        with suppress(ValueError, RbnfError):  # The language has no rules for this purpose.
            spellings.update(engine.format_number(number, purpose).text_by_ruleset.values())
    words = [word.casefold() for word in spellings if word and not DIGIT.search(word)]
    if not words:
        return None
    boundary = "" if is_unspaced(words[0][0]) else r"\b"
    return re.compile(rf"{boundary}(?:{'|'.join(map(re.escape, words))}){boundary}")


@cache
def _load_spelling_engine(language: str) -> "RbnfEngine | None":
    from unicode_rbnf import RbnfEngine

    language = "no" if language == "nb" else language
    is_supported = language in RbnfEngine.get_supported_languages()
    return RbnfEngine.for_language(language) if is_supported else None


def localize_numbers(text: str, source_locale: str, target_locale: str) -> str | None:
    """Return `text` with the target's separator in each number whose copy would change its value.

    English 1,250 is 1.25 to a German reader. Returns None for a text that can be copied.
    """
    if not _SINGLE_SEPARATOR.search(text) or text[0].isalpha():
        return None
    source, target = _get_separators(source_locale), _get_separators(target_locale)
    if not source or not target or source[0] == target[0]:
        return None
    (source_decimal, _), (target_decimal, target_group) = source, target
    return _SINGLE_SEPARATOR.sub(
        lambda m: m[1] + (target_decimal if m[2] == source_decimal else target_group) + m[3], text
    )


@cache
def _get_separators(locale: str) -> tuple[str, str] | None:
    """Return the decimal and group separators of `locale`, or None if CLDR lacks it."""
    from babel import Locale, UnknownLocaleError
    from babel.numbers import get_decimal_symbol, get_group_symbol

    try:
        parsed = Locale.parse(locale.replace("-", "_"))
    except (ValueError, UnknownLocaleError):
        return None
    return get_decimal_symbol(parsed), get_group_symbol(parsed)
