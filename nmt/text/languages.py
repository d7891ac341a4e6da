"""Language codes: comparison by language and script, with CLDR's aliases and likely subtags.

A code is a BCP 47 tag (`zh-Hant-TW`), a POSIX locale (`sr_RS.UTF-8@latin`), an ISO 639 code
(`deu`) or a language's English name. Any other string is a language that equals only itself.
"""

import re
from functools import cache, lru_cache
from typing import NamedTuple

from babel.core import Locale, get_global

_TAG = re.compile(
    r"(?P<language>[a-z]{2,3})"
    r"(?:[-_](?P<script>[a-z]{4}))?"
    r"(?:[-_]r?(?P<region>[a-z]{2}|\d{3}))?"  # Android writes pt-rBR.
    r"(?:[-_][a-z\d]{1,12})*"
    r"(?:\.[\w-]+)?(?:@(?P<modifier>[\w=;-]+))?"
)
_SCRIPT_MODIFIERS = {
    "latin": "Latn",
    "cyrillic": "Cyrl",
    "devanagari": "Deva",
    "arabic": "Arab",
    "shaw": "Shaw",
    "iqtelif": "Latn",
    "ijekavianlatin": "Latn",
}
# CLDR keeps `no` and `nb` apart, but makes `no` the parent locale of `nb`, with the same data.
_EQUIVALENT_LANGUAGES = {"no": "nb"}


class LanguageTag(NamedTuple):
    language: str
    script: str = ""
    region: str = ""


def is_same_language(first: str, second: str) -> bool:
    """Return whether the codes `first` and `second` have the same language and likely script.

    Regions and variants are ignored, except where a region implies a script (`zh_TW`).
    """
    return _get_comparison_key(first) == _get_comparison_key(second)


def get_base_language(code: str) -> str:
    """Return the shortest language subtag of `code`: `de` for `deu`, `de-AT` or `German`."""
    return parse_language_tag(code).language


@lru_cache(maxsize=1024)
def parse_language_tag(code: str) -> LanguageTag:
    """Return the language, script and region that `code` states, with aliases resolved."""
    code = code.strip().casefold()
    match = _TAG.fullmatch(code) or _TAG.fullmatch(_get_codes_by_english_name().get(code, ""))
    if not match:
        return LanguageTag(code)
    alias = get_global("language_aliases").get(match["language"], match["language"])
    language, *implied = alias.split("_")
    script = (match["script"] or "").title()
    if not script or script not in Locale("en").scripts:  # `de_text` states no script.
        script = _SCRIPT_MODIFIERS.get(match["modifier"] or "") or _get_script_subtag(implied)
    return LanguageTag(language, script, (match["region"] or "").upper())


def is_known_language(code: str) -> bool:
    """Return whether `code` is a tag whose language subtag is in ISO 639 (parts 1, 2, 3 or 5)."""
    match = _TAG.fullmatch(code.strip().casefold())
    if not match:
        return False
    language = match["language"]
    if language in get_global("likely_subtags") or language in get_global("language_aliases"):
        return language != "und"
    import pycountry  # Its tables are slow to load, and CLDR has nearly every code.

    databases = pycountry.languages, pycountry.language_families
    return any(database.get(alpha_3=language) for database in databases)


def _get_comparison_key(code: str) -> tuple[str, str]:
    language, script, region = parse_language_tag(code)
    language = _EQUIVALENT_LANGUAGES.get(language, language)
    likely_subtags = get_global("likely_subtags")
    likely = likely_subtags.get(f"{language}_{region}") or likely_subtags.get(language, "")
    # CLDR's default for a language without an entry is `und`, whose script is Latin.
    return language, script or _get_script_subtag(likely.split("_")[1:]) or "Latn"


def _get_script_subtag(subtags: list[str]) -> str:
    return next((subtag for subtag in subtags if len(subtag) == 4), "")


@cache
def _get_codes_by_english_name() -> dict[str, str]:
    return {name.casefold(): code.casefold() for code, name in Locale("en").languages.items()}
