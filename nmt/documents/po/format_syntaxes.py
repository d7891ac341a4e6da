"""The directive syntax of each format flag that gettext defines."""

import re
from collections.abc import Callable
from typing import NamedTuple


class FormatSyntax(NamedTuple):
    # It also matches a stray introducer, so that a translation cannot add one unnoticed.
    directive: str
    doubled: str = "%"  # the characters that are literal only when written twice
    quote: Callable[[str], str] = str  # escapes the characters that doubling does not


def _build_printf_syntax(
    flags: str = r"[-+ #0]", size: str = "", conversion: str = "[A-Za-z%]", extra: str = ""
) -> FormatSyntax:
    number = r"(?:\*(?:\d++\$)?|\d*+)"
    directive = rf"%(?:\d++\$)?(?:{flags})*+{number}(?:\.{number})?(?:{size})?(?:{conversion})"
    return FormatSyntax("|".join(filter(None, [extra, directive, "%"])))


def _quote_java_braces(text: str) -> str:
    return re.sub(r"[{}][{}']*+", r"'\g<0>'", text)


def _quote_xml_markup(text: str) -> str:
    return text.replace("<", "&lt;")


_C = _build_printf_syntax(
    r"[-+ #0'I_^]", r"hh|ll|[hlLqjzZt]|wf?\d++", r"[A-Za-z@%]|<PRI\w++>"
)  # "_" and "^" are strftime's flags, since xgettext marks its patterns as c-format.
_BRACES = r"\{(?:[^{}]|\{[^{}]*+\})*+\}"
_BRACE_FORMAT = FormatSyntax(rf"{_BRACES}|[{{}}]", "{}")
_TILDE_FORMAT = FormatSyntax(
    r"~(?:[-+]?\d++|'[\s\S]|[vV#,])*+[:@]*+(?:/[^/]*+/|\n\s*+|[\s\S])?", "~"
)
_NUMBERED_FORMAT = FormatSyntax(r"%[1-9]?")
_GO_NUMBER = r"(?:(?:\[\d++\])?\*|\d*+)"
_D_NUMBER = r"(?:\*(?:\d++\$)?|\d*+)"
_RUBY_MODIFIERS = r"(?:[-+ #*.$\d])*+"

# Keyed by the flag without its "-format".
FORMAT_SYNTAXES = {
    "awk": _build_printf_syntax(r"[-+ #0']"),
    "boost": _build_printf_syntax(
        r"[-+ #0'_=hl]", r"[hlL]++", r"T[\s\S]|[A-Za-z]", r"%\d++%|%\|[^|]*+\|"
    ),
    "c": _C,
    "c++": _BRACE_FORMAT,
    "csharp": _BRACE_FORMAT,
    "d": FormatSyntax(
        rf"%(?:\d++(?::\d*+)?\$)?[-+ #0=]*+{_D_NUMBER}(?:\.{_D_NUMBER})?(?:,{_D_NUMBER}\??)?"
        rf"(?:\.{_D_NUMBER})?(?:\((?:[^%]|%[^)])*+%\)|[A-Za-z()|])|%"
    ),
    "elisp": _build_printf_syntax(),
    # %<...%> quotes source code, so its content is part of the directive.
    "gcc-internal": _build_printf_syntax(
        r"[q+#]|ll?|[wzt](?=[diuox])", "", r"[A-Za-z@<>'{}]", r"%<(?:[^%]|%[^<>])*+%>"
    ),
    "gfc-internal": _build_printf_syntax(size=r"ll?|w(?=[diu])"),
    "go": FormatSyntax(rf"%[-+ #0]*+{_GO_NUMBER}(?:\.{_GO_NUMBER})?(?:\[\d++\])?[A-Za-z%]|%"),
    "java": FormatSyntax(rf"{_BRACES}|'[{{}}][^']*+'|[{{}}]", "'", _quote_java_braces),
    "java-printf": _build_printf_syntax(r"[-+ #0,(<]", "[tT]"),
    "javascript": _build_printf_syntax(r"[-+ 0I]"),
    "kde": FormatSyntax(r"%[1-9]\d*+", ""),
    "kde-kuit": FormatSyntax(r"%[1-9]\d*+|</?[A-Za-z][^<>]*+>|&#?\w++;", "", _quote_xml_markup),
    "librep": _build_printf_syntax(r"[-+ 0^]"),
    "lisp": _TILDE_FORMAT,
    "lua": _build_printf_syntax(),
    "modula2": _build_printf_syntax(),
    "objc": _C,
    "object-pascal": _build_printf_syntax(r"(?:\d*+|\*):|-"),
    "ocaml": FormatSyntax(
        _build_printf_syntax(size="[lnL](?=[diuxXo])", conversion="[A-Za-z!@,{}()]").directive
        + r"|@(?:[\[{;](?:<[^<>]*+>)?|<\d++>|[\]} ,.?\n])?",
        "%@",
    ),
    "perl": _build_printf_syntax(r"[-+ #0]|(?:\*(?:\d++\$)?)?v", r"hh|ll|I64|I32|[hlLqVIjzt]"),
    "perl-brace": FormatSyntax(r"\{[A-Za-z_][A-Za-z0-9_]*+\}", ""),
    "php": _build_printf_syntax(r"[-+ 0]|'[\s\S]", "l"),
    "python": _build_printf_syntax(r"\((?:[^()]|\([^()]*+\))*+\)|[-+ #0]", "[hlL]"),
    "python-brace": _BRACE_FORMAT,
    "qt": FormatSyntax(r"%L?\d\d?", ""),
    "qt-plural": FormatSyntax(r"%L?n", ""),
    "ruby": FormatSyntax(
        rf"%{_RUBY_MODIFIERS}(?:\{{[^{{}}]*+\}}|(?:<[^<>]*+>{_RUBY_MODIFIERS})?[A-Za-z%])|%"
    ),
    "rust": _BRACE_FORMAT,
    "scheme": _TILDE_FORMAT,
    "sh": FormatSyntax(r"\$(?:\{[^{}]*+\}|\w*+)", ""),
    "sh-printf": _build_printf_syntax(r"[-+ #0']"),
    "smalltalk": _NUMBERED_FORMAT,
    "tcl": _build_printf_syntax(size="ll|[hlL]"),
    "ycp": _NUMBERED_FORMAT,
}
# In these, a plural form must use every argument. In python-format, every positional argument.
FORMATS_WITHOUT_UNUSED_ARGUMENTS = {
    *("d", "gcc-internal", "gfc-internal", "go", "lisp", "lua", "modula2", "ocaml", "qt", "ruby"),
    "scheme",
}
