"""Spans that a model would corrupt or drop: long numbers, identifiers, paths and unseen names.

Unlike protected spans, these are masked only in translation, and a model may generate them.
"""

import re

from nmt.text.numbers import SIGN, UNIT
from nmt.text.placeholders.spans import LETTER, WORD_FILL, Role, Span
from nmt.text.placeholders.word_prefixes import PREFIXED_WORD, WordPrefixes

_DIGIT_SEPARATOR = r"[.,:/'\u2019\u066b\u066c\u2013\u2212 \xa0\u2009\u202f-]"
_FILE_NAME = r"[\w*@+-]++(?:\.[\w*+-]++)*+"
_DIRECTORY_NAMES = "app|assets|bin|build|config|dist|docs|etc|lib|src|static|tests|tmp|usr|var"
_DATE_FIELD = r"(?:[Yy]{4}|[Yy]{2}|M{1,4}|mm?|D{1,2}|d{1,4}|HH?|hh?|ss|SSS?)"
_CODES = [
    # Paths: /usr/bin, ~/.config, ./run.sh, src/main.py, a/b/c/.
    rf"(?:(?:~|\.\.?)?/|(?=[\w.-]{{1,64}}+(?:/[\w.-]{{1,64}}+){{1,9}}(?:(?<=[a-z]/)|/(?!\w)))"
    rf"{_FILE_NAME}/)\.?{_FILE_NAME}(?:/\.?{_FILE_NAME})*+/?",
    rf"(?:{_DIRECTORY_NAMES}|(?=[\w-]{{0,64}}?[_\d])[A-Za-z][\w-]{{0,64}}+/{_FILE_NAME})(?:/\.?{_FILE_NAME})++/?",
    r"(?:[\w-]{1,64}+[/\\]){1,9}[\w*-]++(?:\.[A-Za-z]\w{0,4}+)++",
    r"[A-Za-z]\w{0,64}+(?:\\(?!n(?![a-z]))\w++)++",
    r"(?<!\S)\*?\.[a-z][a-z\d]{1,12}+(?:\.[a-z]++)*+",  # .gitignore, *.txt
    rf"{_DATE_FIELD}(?:[-/.:]{_DATE_FIELD})++(?![{LETTER}])",  # YYYY-MM-DD
    r"(?:E{3,4},? )?(?:MMMM? [Dd]{1,2}|[Dd]{1,2} MMMM?),? [Yy]{4}\b",
    r"(?:[A-Z]{2,}+-|[A-Za-z]++)\d[A-Za-z\d]*+(?:[.-]\d++)*+",  # XK-420, v2.10.1
    rf"(?:{SIGN})?\d++(?:[.,]\d++)?(?:[eE][-+\u2212]?\d++| ?\xb0 ?[CFK]\b)",  # 2.5e-10, 30 °C
    r"[A-Z]{1,3}&[A-Z]{1,3}\b|[A-Z](?:\+\+|#)",  # AT&T, C++
    r"0[xX][\dA-Fa-f]++|\d++[A-Za-z]++\d[A-Za-z\d]*+",  # 0x1F, 1920x1080
    # Signed, grouped and long numbers, dates and telephone numbers. The model reads 2.5 and -5.
    rf"(?!\d{{1,4}}[.,]\d\d?(?!{_DIGIT_SEPARATOR}?\d))(?:{SIGN})?(?:\(\d{{2,5}}\) ?)?"
    rf"\d++(?:(?:{_DIGIT_SEPARATOR}| \(\d{{1,5}}\) ?)\d++)++{UNIT}?",
    rf"(?!-\d{{1,4}}(?![.,]?\d)){SIGN}[$\xa3\u20ac]?\d++(?:[.,]\d++)?{UNIT}?",
    rf"(?:\d{{5,}}+|(?<![^\s(])\.\d++){UNIT}?",
    r"__[A-Za-z_]++(?<=__)|[A-Za-z]++_[A-Za-z\d_]++|[a-z]++[A-Z][A-Za-z\d]*+",  # Identifiers.
    r"[A-Za-z]{2,}+(?:\.[A-Za-z]{2,}+){2,}+|[A-Za-z]{2,}+\.[a-z]{2,5}+\b",  # config.yaml
    r"[A-Za-z]\w*+(?:\.\w++)*+\(\)",  # Function calls.
    r"[@#][A-Za-z][A-Za-z\d_]*+",
    rf"(?<![^\s(\[\"'])(?:-(?:[a-z][A-Za-z]?|[B-HJ-Z])"
    rf"|[:!][a-z][a-z_]++:?|~[adsADS]|[:;]-?[()DP])(?![{LETTER}])",
]
_CODE = re.compile(
    rf"(?<![{LETTER}\u0300-\u036f/])(?![a-z]*+(?:[ ,]|\.?$)|[^\W\da-zA-Z_])(?:{'|'.join(_CODES)})"
)
_CAPITALIZED_WORD = re.compile(
    rf"(?=[A-Z\xc0-\xde\u0100-\u052f])({PREFIXED_WORD.pattern})(?:\+\w++)*+"
)
# A whole date format, each of whose fields repeats one letter: "N j, Y, P", "h:mm a".
_FORMAT_FIELD = r"([A-Za-z])\{}{{0,4}}+(?![A-Za-z])"
_DATE_FORMAT = re.compile(
    rf"(?!\w \w\W?$){_FORMAT_FIELD.format(1)}(?:[ ,.:/-]{{1,2}}{_FORMAT_FIELD.format(2)})+\.?"
)
_JOINING_PUNCTUATION = re.compile(rf"(?<={WORD_FILL})[-.,:/_=+|]++(?={WORD_FILL})")
_JOINING_COMMA = re.compile(rf"(?<={WORD_FILL})[.,](?= {WORD_FILL})")
_STRFTIME_DIRECTIVE = re.compile(r"%[ABHMYab]\b")


def find_codes(view: str) -> list[Span]:
    """Return the numbers, identifiers, paths, options and date patterns of `view`."""
    if match := _DATE_FORMAT.fullmatch(view):
        return [Span(*match.span(), view, Role.WORD)]
    return [Span(*match.span(), match[0], Role.WORD) for match in _CODE.finditer(view)]


def find_joining_punctuation(text: str, view: str) -> list[Span]:
    """Return the punctuation that makes one value of two spans of `text`: {h}:{m}, %b %d, %Y."""
    patterns = [_JOINING_PUNCTUATION, *[_JOINING_COMMA] * bool(_STRFTIME_DIRECTIVE.search(text))]
    matches = (match for pattern in patterns for match in pattern.finditer(view))
    return sorted(Span(*match.span(), match[0], Role.WORD) for match in matches)


def find_unseen_names(view: str, word_prefixes: WordPrefixes) -> list[Span]:
    """Return the capitalized words of `view` whose prefix is not in `word_prefixes`."""
    return [
        Span(*match.span(), match[0], Role.WORD)
        for match in _CAPITALIZED_WORD.finditer(view)
        if match[1][0].isupper() and not word_prefixes.is_known(match[1])
    ]
