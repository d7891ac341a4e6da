"""Choosing the source text of each plural form of an entry."""

import re
from collections.abc import Sequence

from babel.messages.plurals import PLURALS

from nmt.data.readers.po_parser import PluralRule, parse_plural_rule
from nmt.documents.masking import InlineCode, Part, get_code_signature, get_plain_text
from nmt.documents.po.format_strings import FormatString
from nmt.text.languages import parse_language_tag
from nmt.text.placeholders.spans import Role, find_spans, is_positional

# msgfmt lets a form omit an argument only if fewer counts than this select it.
_MIN_COUNTS_OF_STRICT_FORM = 5
_COUNT_PLACEHOLDER = re.compile(
    r"(?i:count|num|total|\bn\b)|^%(?:\d++\$)?['I]?\d*+[hlzj]*+[diu]$|^%L?n$|^%1$|^~:?[dD]$"
)
_WORD_FOR_ONE = re.compile(r"\b(?:one|a single|1)\b(?![.,]\d)", re.IGNORECASE)
_NOUN_PHRASE = re.compile(r"\b(?:(?P<determiner>an?|the|this|that) )?(?=(?P<noun>\w+))", re.I)


def get_default_rule(language: str) -> PluralRule | None:
    """Return Babel's plural rule for `language`, or None if it has none."""
    code, _, region = parse_language_tag(language)
    rule = PLURALS.get(f"{code}_{region}") or PLURALS.get("nb" if code == "no" else code)
    return parse_plural_rule("nplurals={}; plural={};".format(*rule)) if rule else None


def get_form_sources(
    msgid: str, msgid_plural: str, syntax: FormatString, rule: PluralRule
) -> list[Sequence[Part]]:
    """Return what to translate for each form of `rule`, given two msgids in `syntax`.

    Where the source's two forms do not determine the target's, the count placeholder gets a
    numeral that selects the form (1, 2 and 5 in Russian).
    """
    form_count = len(rule.counts_by_form)
    if form_count == 1:
        return [syntax.split(msgid_plural)]
    singular, plural = (_split_placeholders(text, syntax) for text in (msgid, msgid_plural))
    count = _find_count_placeholder(singular, plural)
    sources: list[Sequence[Part]] = []
    for form, counts in enumerate(rule.counts_by_form):
        parts = plural
        if form == rule.singular_form:
            parts = _get_singular_source(singular, plural, count, syntax, len(counts))
        is_rewritten = form == rule.singular_form and parts is not singular
        if count and counts and (form_count > 2 or is_rewritten):
            parts = _add_numeral(parts, count, min(counts, key=lambda n: (n == 0, n)))
        sources.append(parts)
    return sources


def remove_numerals(parts: Sequence[Part]) -> list[Part]:
    """Return `parts` with every count shown to the model as a placeholder."""
    return [part if isinstance(part, str) else part._replace(numeral="") for part in parts]


def _get_singular_source(
    singular: list[Part],
    plural: list[Part],
    count: InlineCode | None,
    syntax: FormatString,
    selecting_count: int,
) -> list[Part]:
    """A form that 0 or 21 also selects needs the count: "%d file", and not "One file"."""
    if _has_same_arguments(singular, plural):
        return singular
    can_omit_count = count and syntax.can_omit(count) and _omits_only(singular, plural, count)
    if can_omit_count and selecting_count == 1:
        return singular
    numbered = _insert_count(singular, plural, count) if count else None
    if numbered and _has_same_arguments(numbered, plural):
        return numbered
    return singular if can_omit_count and selecting_count < _MIN_COUNTS_OF_STRICT_FORM else plural


def _has_same_arguments(first: Sequence[Part], second: Sequence[Part]) -> bool:
    return get_code_signature(first) == get_code_signature(second)


def _omits_only(singular: list[Part], plural: list[Part], count: InlineCode) -> bool:
    """A positional argument can be omitted only if it is the last."""
    is_omissible = count.is_movable or count == _get_codes(plural)[-1]
    return is_omissible and _has_same_arguments(singular, [p for p in plural if p != count])


def _insert_count(singular: list[Part], plural: list[Part], count: InlineCode) -> list[Part] | None:
    """Put `count` in place of "one", or else before the noun that it precedes in `plural`."""
    following_words = re.findall(r"\w+", get_plain_text(plural[plural.index(count) :]).lower())
    noun = following_words[0] if following_words else ""
    texts = [(index, part) for index, part in enumerate(singular) if isinstance(part, str)]
    for index, text in texts:
        if match := _WORD_FOR_ONE.search(text):
            before, after = text[: match.start()], text[match.end() :]
            return [*singular[:index], before, count, after, *singular[index + 1 :]]
    for index, text in texts:
        for match in _NOUN_PHRASE.finditer(text):
            stem = match["noun"].lower()[: max(3, len(match["noun"]) - 2)]  # entry, entries
            if len(stem) >= 3 and noun.startswith(stem):
                before, after = text[: match.start()], text[match.end() :]
                after = noun[0] + after[1:]  # It may have been capitalized as the first word.
                return [*singular[:index], before, count, f" {after}", *singular[index + 1 :]]
    return None


def _find_count_placeholder(singular: list[Part], plural: list[Part]) -> InlineCode | None:
    codes = _get_codes(plural)
    singular_texts = {code.text for code in _get_codes(singular)}
    only_in_plural = [code for code in codes if code.text not in singular_texts]
    count_like = [code for code in codes if _COUNT_PLACEHOLDER.search(code.text)]
    return next((group[0] for group in (only_in_plural, count_like) if len(group) == 1), None)


def _add_numeral(parts: list[Part], count: InlineCode, number: int) -> list[Part]:
    texts = [code.text for code in _get_codes(parts)]
    if texts.count(count.text) != 1 or str(number) in get_plain_text(parts):
        return parts
    return [
        part._replace(numeral=str(number))
        if isinstance(part, InlineCode) and part.text == count.text
        else part
        for part in parts
    ]


def _split_placeholders(text: str, syntax: FormatString) -> list[Part]:
    """An entry without a format flag can have placeholders too: turn them into codes."""
    if syntax.names:
        return syntax.split(text)
    position = 0
    result: list[Part] = []
    for span in find_spans(text):
        if span.role is Role.WORD and re.match(r"[%$:]|\{\{?\s*\w*\s*\}", span.text):
            code = InlineCode(span.text, is_movable=not is_positional(span.text))
            result += [text[position : span.start], code]
            position = span.end
    return [*result, text[position:]]


def _get_codes(parts: Sequence[Part]) -> list[InlineCode]:
    return [part for part in parts if isinstance(part, InlineCode) and part.role is Role.WORD]
