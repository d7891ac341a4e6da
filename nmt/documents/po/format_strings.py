"""Splitting a PO message at the directives of its format flags, and checking a translation."""

import re
from collections.abc import Collection
from functools import cache

from nmt.documents.masking import InlineCode, Part, get_code_signature, split_at_codes
from nmt.documents.po.format_syntaxes import FORMAT_SYNTAXES, FORMATS_WITHOUT_UNUSED_ARGUMENTS
from nmt.text.placeholders.spans import Role

# A directive that names or numbers its argument, and takes no other from the argument list.
_EXPLICIT_ARGUMENT = re.compile(
    r"(?:%(?:\(\w[^)]*+\)|[^<{]*+[<{](?!PRI)\w++[>}]|\|?\d++\$|\d++:|[^\[]*+\[\d++\]|L?\d++%?$))"
    r"(?![^*]*+\*(?!\d))|\{\w(?!.*\{\})|\$[{\w]"
)
_DIRECTIVE_ROLES = {
    re.compile(r"~[^A-Za-z]*[\[;\]{}%&\n]\s*"): Role.BREAK,  # Lisp's branches and line breaks
    re.compile(r"</.*", re.DOTALL): Role.CLOSE,
    re.compile(r"<.*/>", re.DOTALL): Role.GAP,
    re.compile(r"<.*", re.DOTALL): Role.OPEN,
}


class FormatString:
    """The combined syntax of the format flags `names`, each without its `-format`."""

    def __init__(self, names: tuple[str, ...]) -> None:
        self.names = names
        self.unknown_flags = [f"{name}-format" for name in names if name not in FORMAT_SYNTAXES]
        self._syntaxes = [FORMAT_SYNTAXES[name] for name in names if name in FORMAT_SYNTAXES]
        doubled = sorted({character for syntax in self._syntaxes for character in syntax.doubled})
        self._doubling = {ord(character): character * 2 for character in doubled}
        escapes = "|".join(map(re.escape, self._doubling.values())) or "(?!)"
        # A syntax without doubling matches no stray introducer, so it must be tried first.
        ordered = sorted(self._syntaxes, key=lambda syntax: bool(syntax.doubled))
        self._pattern = re.compile("|".join([f"({escapes})", *(s.directive for s in ordered)]))

    def split(self, text: str) -> list[Part]:
        """Return `text` as unescaped text and directives."""
        parts = split_at_codes(text, self._pattern, _parse_directive)
        codes = [part for part in parts if isinstance(part, InlineCode) and part.role is Role.WORD]
        # An implicit argument follows the previous directive's, so one of them fixes the order.
        if not all(_EXPLICIT_ARGUMENT.match(code.text) for code in codes):
            return parts
        return [
            part if isinstance(part, str) else part._replace(is_movable=part.role is Role.WORD)
            for part in parts
        ]

    def escape(self, text: str) -> str:
        """Return the literal `text` escaped so that it contains no directive."""
        text = text.translate(self._doubling)
        for syntax in self._syntaxes:
            text = syntax.quote(text)
        return text

    def can_omit(self, directive: InlineCode) -> bool:
        """Return whether a plural form may leave the argument of `directive` unused."""
        if "python" in self.names and not directive.is_movable:
            return False
        return FORMATS_WITHOUT_UNUSED_ARGUMENTS.isdisjoint(self.names)

    def get_signature(self, text: str) -> list[str]:
        """Return the directives of `text`, sorted if their order is free.

        A valid translation has the signature of its source.
        """
        # Quoted braces and entities are literal text, which a translation may add.
        return [code for code in get_code_signature(self.split(text)) if code[0] not in "'&"]


def get_format_string(flags: Collection[str]) -> FormatString:
    """Return the syntax that the `flags` of an entry declare."""
    names = {
        flag.removeprefix("possible-").removesuffix("-format")
        for flag in flags
        if flag.endswith("-format") and not flag.startswith(("no-", "impossible-"))
    }
    return _build_format_string(tuple(sorted(names)))


@cache
def _build_format_string(names: tuple[str, ...]) -> FormatString:
    return FormatString(names)


def _parse_directive(match: re.Match[str]) -> Part:
    if match[1]:
        return match[1][0]
    roles = (role for pattern, role in _DIRECTIVE_ROLES.items() if pattern.fullmatch(match[0]))
    return InlineCode(match[0], next(roles, Role.WORD))
