"""Protected spans: tags, format directives, addresses and code, which translation must preserve.

No pattern scans past a second occurrence of its opening delimiter, so matching takes linear time.
"""

import re
from collections.abc import Iterable, Sequence
from enum import Enum, auto
from functools import cache
from typing import NamedTuple


class Role(Enum):
    WORD = auto()  # Takes the position of a word: a format directive, a URL, an emoji.
    OPEN = auto()  # Opens an inline element: <b>, **, an opening quotation mark.
    CLOSE = auto()
    GAP = auto()  # Separates words: <br>, &nbsp;, NUL.
    BREAK = auto()  # Separates sentences: <p>, a tab, U+2028.


class Span(NamedTuple):
    start: int
    end: int
    text: str
    role: Role
    replacement: str | None = None  # Output in place of `text`, such as a glossary's target term.


# A view is a text of unchanged length in which these characters replace those of the spans.
WORD_FILL, MARKUP_FILL = "\x01", "\x02"
_FILL_BY_ROLE = {Role.WORD: WORD_FILL, Role.BREAK: "\n"}

LETTER = r"0-9A-Za-z_\u00c0-\u00d6\u00d8-\u052f"
_HAN_KANA = r"\u3040-\u30ff\u3400-\u9fff"
# A URL ends at Chinese or Japanese text, unless that text starts a path component.
_URL_PART = (
    r"(?:[^\s<>\"(){}\x00-\x1f\x7f-\xbf\u2000-\u9fff\ud800-\udfff\ufe00-\uffff"
    rf"\U0001f000-\U0001faff]|(?<=[/=#_])[{_HAN_KANA}]+|\([^\s<>()]*\)|\{{\{{?:?\w*\}}\}}?)"
)
_URL_REST = rf"{_URL_PART}+(?<![.,;:!?'\]*])"
_DOMAINS = "com|org|net|edu|gov|info|io|dev|app|ai|eu|uk|de|fr|cz|ch|nl|ru|cn|jp"
_EMOJI = (
    r"(?:[\u203c\u2049](?=\ufe0f)|[\xa9\xae\u2122\u2139\u2194-\u21aa\u231a-\u23ff\u24c2"
    r"\u25aa-\u27bf\u2934\u2935\u2b05-\u2b55\u3030\u303d\u3297\u3299\U0001f000-\U0001faff])"
)
_BRACES = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*\})*\}"
_CONVERSION = r"[-+#0]{0,4}(?:\d{1,4}|\*)?(?:\.(?:\d{1,4}|\*))?(?:hh?|ll?|z)?[sdifuxXeEgGcopr@]"

_TAG = (
    r"</?(?P<name>[A-Za-z_][\w:.-]*+|\d{1,3})"
    r"""(?:\s(?:=\s?"[^"<]*+"|=\s?'[^'<]*+'|(?!=\s?(?:"[^"<]*+"|'[^'<]*+'))[^<>])*|/)?>"""
)
_GAP = [
    r"<!--(?:(?!<!--|-->).)*-->|<[!?][A-Za-z][^<>]*+>",
    r"&(?:nbsp|ensp|emsp|thinsp|\#160|\#[xX][aA]0);",
    r"\x1b\[[\d;]*+m",
    r"[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\ud800-\udfff]",
]
_BREAK = r"[\t-\r\x1c-\x1f\x85\u2028\u2029]|\\n(?![a-z])"  # Includes the escape sequence \n.
_WINDOWS_NAME = r"[^\s\\/:*?\"<>|`\x00-\x1f]++"
_WORD = [
    rf"(?<![{LETTER}`])(?:`[^`\n]++`|``(?:[^`\n]|`(?!`))++``|```[^`\n]++```)(?!`)",  # Inline code.
    # Windows paths. A directory's name may have capitalized words: C:\Program Files (x86)\nmt.
    rf"(?<![{LETTER}\\])(?:[A-Za-z]:|\\|%[A-Za-z_]++%|\.\.?(?<!\S\.)|HK[A-Z_]++)\\"
    rf"(?:{_WINDOWS_NAME}(?: (?:and )?(?=[A-Z\d(]){_WINDOWS_NAME}){{0,3}}\\)*+"
    rf"(?:[\w$~+-]++(?:\.[\w$~+-]++)*+|(?:[*]?\.[\w]++))?",
    rf"(?<![{LETTER}-])--[A-Za-z][A-Za-z\d]*+(?:[-_][A-Za-z\d]++)*+(?!--)"  # Long options.
    r"(?:=[\w/~-]++(?:[.,:=][\w/-]++)*+)?",
    r"<(?:https?://|[\w.+-]++@)[^\s<>]*+>",
    rf"(?:[A-Za-z]{{2,12}}://|mailto:|(?<![{LETTER}])[wW]{{3}}\.){_URL_REST}",
    rf"(?<![{LETTER}.+-])[{LETTER}.+-]++(?:'[{LETTER}.+-]++)?@[{LETTER}-]++(?:\.[{LETTER}-]++)+",
    rf"(?<![{LETTER}.-])(?:[A-Za-z0-9-]++\.){{1,6}}(?:{_DOMAINS})(?![{LETTER}])(?:[/:]{_URL_REST}|/)?",
    rf"[$%#]?{_BRACES}",
    r"\[\[[\w.-]++\]\]|\$t\([^()]*+\)",
    r"%%|%[A-Z][A-Z_]++%|(?<!\d)%[a-z][A-Za-z_]{2,}+%(?![A-Za-z])|\$[A-Za-z_][A-Za-z0-9_]*+(?:\$(?![A-Za-z_{]))?",
    r"\$\([\w.]++\)",
    rf"%(?:\d{{1,3}}\$)?\#@\w++@|%[A-Z][A-Z\d_]{{2,}}+(?![a-z])|%\d{{1,2}}%(?![{LETTER}])",
    rf"%(?:\d{{1,3}}\$|\([\w.][\w. -]*+\)|\[\d{{1,2}}\]|\d{{1,2}}:|<\w++>),?{_CONVERSION}",
    # Java, glibc, Qt, Go and strftime directives that the C conversions do not cover.
    rf"(?<!\d)%(?:(?:\d{{1,3}}\$|\[\d{{1,2}}\])?(?:[tT][A-Za-z]|[,'I]\.?\d?[df]|[-+\#_]?[A-Za-z])"
    rf"|L\d)(?![{LETTER}])",
    rf"(?<!\d)%(?:{_CONVERSION}|[1-9](?!\d))|%{_CONVERSION}(?![^\W\d])",  # Excludes 50%off.
    r"&(?:[A-Za-z][A-Za-z0-9]{1,31}|\#\d{1,7}|\#[xX][0-9A-Fa-f]{1,6});",
    rf"[0-9#*]\ufe0f?\u20e3|{_EMOJI}[\ufe0e\ufe0f\u200d\U000e0020-\U000e007f]*+",
]
_BLOCK_TAGS = (
    "address article aside blockquote body caption dd div dl dt figcaption footer h1 h2 h3 h4 h5 "
    "h6 head header hr html li main nav ol option p section table tbody td th thead title tr ul"
)
_TAG_ROLES = dict.fromkeys(_BLOCK_TAGS.split(), Role.BREAK) | dict.fromkeys(
    ["br", "img", "input", "wbr"], Role.GAP
)

# Prefilter: every span matches this, and few ordinary sentences do.
_PREFILTER = re.compile(
    r"[\x00-\x1f$%&./<@\[{:\\`\x7f-\x9f\xa9\xae\u2028\u2029\u203c-\u2bff\u3030\u303d\u3297\u3299"
    r"\ud800-\udfff\U0001f000-\U0001faff-](?:(?<![.:/-])|(?<!-)\S|-)"
)


@cache
def _compile_span_pattern() -> re.Pattern[str]:
    groups = {"GAP": "|".join(_GAP), "WORD": "|".join(_WORD), "TAG": _TAG, "BREAK": _BREAK}
    return re.compile("|".join(f"(?P<{name}>{pattern})" for name, pattern in groups.items()))


def find_spans(line: str) -> list[Span]:
    """Return the protected spans of `line`, in order."""
    if not _PREFILTER.search(line):
        return []
    matches = _compile_span_pattern().finditer(line)
    return [Span(*match.span(), match[0], _get_role(match)) for match in matches]


def _get_role(match: re.Match[str]) -> Role:
    if match.lastgroup != "TAG":
        return Role[str(match.lastgroup)]
    if role := _TAG_ROLES.get(match["name"].lower()):
        return role
    if match[0].endswith("/>"):
        return Role.GAP
    return Role.CLOSE if match[0].startswith("</") else Role.OPEN


def make_view(text: str, spans: Iterable[Span], start: int = 0, end: int | None = None) -> str:
    """Return `text[start:end]` with the characters of `spans` (sorted) replaced by their fill."""
    parts = []
    for span in spans:
        fill = _FILL_BY_ROLE.get(span.role, MARKUP_FILL)
        parts += [text[start : span.start], fill * (span.end - span.start)]
        start = span.end
    return "".join(parts) + text[start:end]


def merge_spans(*span_lists: Sequence[Span]) -> list[Span]:
    """Return the sorted union of `span_lists`. Of overlapping spans, the earlier, then the longer,
    then the one from the later list is kept."""
    spans = [span for span_list in reversed(span_lists) for span in span_list]
    merged: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start, span.end > span.start, -span.end)):
        if not merged or span.start >= merged[-1].end:
            merged.append(span)
    return merged


def is_positional(text: str) -> bool:
    """Return whether `text` has a directive whose order matters: `%s`, `{}`, `{% if %}`."""
    directive = rf"%(?:{_CONVERSION}|[,'I]?[A-Za-z]\b|[tT][A-Za-z]\b)|~[A-Za-z]\b"
    return bool(re.search(rf"{directive}|\{{(?:[}}:!%#/^]|else)", text))


def is_address(text: str) -> bool:
    """Return whether the span `text` is a URL, path or e-mail address, which would absorb an
    adjacent letter."""
    return text[:1].isalnum() and ("." in text or ":" in text)


def is_icu_choice(line: str) -> bool:
    """Return whether `line` has an ICU plural, select, selectordinal or choice message."""
    choice = r"\{\s*+[\w.]++\s*+,\s*+(?:plural|select|selectordinal|choice)\s*+,"
    return "{" in line and bool(re.search(choice, line))
