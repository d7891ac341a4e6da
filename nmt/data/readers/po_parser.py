"""The parser of gettext's PO syntax, for corpora and documents. Entries keep their offsets."""

import codecs
import gettext
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

# Group 1 is the charset, and is unset for a template's placeholder value.
CHARSET_DECLARATION = r'(?:"|\\n)Content-Type:(?:[^"]|"\s*+"){0,40}?charset= ?(?:CHARSET|([\w-]+))'

_STRING = r'"((?:[^"\\\r\n]++|\\[^\r\n])*+)"'
# Every comment line, except the "#~" lines that hold an obsolete entry.
_COMMENTS = re.compile(r'(?:\s*+#(?!~[ \t]*+(?:msg(?:id|str|ctxt)|"))[^\r\n]*+)*+\s*+')
_DOMAIN = re.compile(rf"domain\s*+{_STRING}")
_FLAG_LINE = re.compile(r"(?<![^\r\n])[ \t]*+#[,=]([^\r\n]*+)")
_ESCAPE = re.compile(r'\\(?:[abfnrtv"\\]|[0-3]?[0-7]{1,2}|x[0-9A-Fa-f]{2})')
_HIGH_BYTE = r"\\(?:[23][0-7]{2}|x[89A-Fa-f][0-9A-Fa-f])"
_HIGH_BYTE_RUN = re.compile(rf'\\\\|({_HIGH_BYTE}(?:(?:"[\s#~|]*+")?{_HIGH_BYTE})*+)')
# msgfmt evaluates a plural expression for these counts.
_PLURAL_COUNTS = range(1001)


def _compile_grammar(separator: str) -> tuple[re.Pattern[str], re.Pattern[str]]:
    strings = rf"(?:{separator}{_STRING})++"
    form = rf"msgstr(?:\s*+\[\s*+\d++\s*+\])?(?P<text>{strings})"
    entry = (
        rf"{separator}(?:msgctxt(?P<context>{strings}){separator})?"
        rf"(?:msgid(?P<singular>{strings}){separator}"
        rf"(?:msgid_plural(?P<plural>{strings}){separator})?"
        rf"(?P<forms>(?:{separator}{form})++)?)?"
    )
    return re.compile(entry), re.compile(form)


_ACTIVE_ENTRY, _ACTIVE_FORM = _compile_grammar(r"\s*+")
_OBSOLETE_ENTRY, _OBSOLETE_FORM = _compile_grammar(r"(?:\s|#~(?!\|))*+")


class PoSyntaxError(ValueError):
    """Invalid PO text at `offset`."""

    def __init__(self, offset: int, problem: str) -> None:
        super().__init__(f"invalid PO syntax: {problem}. Run `msgfmt --check` for details.")
        self.offset = offset


class PoEntry(NamedTuple):
    domain: str
    context: str | None
    sources: list[str]  # msgid, and msgid_plural if there is one
    translations: list[str]
    flags: list[str]
    is_obsolete: bool
    start: int  # the offset of the first comment, or else of the first keyword
    match: re.Match[str]  # from the first keyword to the last string

    @property
    def key(self) -> tuple[str, str | None, str]:
        """What identifies the entry in a catalog."""
        return self.domain, self.context, self.sources[0]

    @property
    def offset(self) -> int:
        """The offset of the msgid's value."""
        return self.match.start("singular")

    @property
    def is_header(self) -> bool:
        return self.sources == [""] and self.context is None and not self.is_obsolete

    @property
    def is_plural(self) -> bool:
        return len(self.sources) > 1

    @property
    def is_fuzzy(self) -> bool:
        return "fuzzy" in self.flags

    def get_comment_lines(self) -> list[str]:
        """Return the entry's comment lines, of every type, as written."""
        comments = self.match.string[self.start : self.match.start()]
        return [line.lstrip() for line in re.findall(r"[^\r\n]+", comments) if line.strip()]

    def get_raw_forms(self) -> list[str]:
        """Return each msgstr keyword with its strings, as written but without `#~`."""
        forms = (_OBSOLETE_FORM if self.is_obsolete else _ACTIVE_FORM).finditer(self.match["forms"])
        return [re.sub(r"(?<=[\r\n])[ \t]*+#~ ?", "", form[0]) for form in forms]


class PluralRule(NamedTuple):
    header_value: str  # of Plural-Forms
    counts_by_form: list[list[int]]  # For each form, the counts up to 1,000 that select it.

    @property
    def singular_form(self) -> int:
        """The index of the form for 1. It is not always 0: Arabic starts with the form for 0."""
        return next(form for form, counts in enumerate(self.counts_by_form) if 1 in counts)


def parse_entries(text: str, encoding: str) -> Iterator[PoEntry]:
    """Yield the entries of the PO file `text`, whose byte escapes are in `encoding`.

    Raises `PoSyntaxError`.
    """
    position, domain = 0, ""
    while comments := _COMMENTS.match(text, position):
        if comments.end() == len(text):
            return
        if directive := _DOMAIN.match(text, comments.end()):
            position = directive.end()
            domain = "" if directive[1] == "messages" else directive[1]  # gettext's default
            continue
        entry = _parse_entry(comments, domain, lambda strings: _unquote(strings, encoding))
        position = entry.match.end()
        yield entry


def parse_header_fields(header: PoEntry | None) -> dict[str, str]:
    """Return the fields of the `header` entry by their lowercase names."""
    fields = (line.partition(":") for line in header.translations[0].split("\n")) if header else ()
    return {name.strip().lower(): value.strip() for name, _, value in fields}


def parse_plural_rule(header_value: str) -> PluralRule | None:
    """Parse the Plural-Forms `header_value`. Returns None if it is invalid, as a template's is."""
    match = re.search(r"nplurals\s*=\s*(\d\d?)\s*;\s*plural\s*=([^;]+)", header_value)
    if not match:
        return None
    counts_by_form: dict[int, list[int]] = {form: [] for form in range(int(match[1]))}
    try:
        select_form = gettext.c2py(match[2])
        for count in _PLURAL_COUNTS:
            counts_by_form[select_form(count)].append(count)
    except (ValueError, ZeroDivisionError, KeyError):
        return None
    return PluralRule(header_value, list(counts_by_form.values()))


def expand_byte_escapes(text: str, encoding: str) -> str:
    """Replace the octal and hexadecimal escapes of non-ASCII bytes in the PO source `text`.

    The bytes are decoded by `encoding`. Raises `UnicodeError` if they are invalid in it.
    """
    if codecs.lookup(encoding).name.startswith(("utf-16", "utf-32")):
        encoding = "utf-8"

    def decode_run(match: re.Match[str]) -> str:
        escapes = "".join(re.findall(_HIGH_BYTE, match[0]))
        if not match[1]:
            return match[0]
        return codecs.decode(escapes, "unicode_escape").encode("latin-1").decode(encoding)

    return _HIGH_BYTE_RUN.sub(decode_run, text)


def find_flag_lines(text: str, start: int, end: int) -> list[re.Match[str]]:
    """Return the flag comments in `text[start:end]`. Group 1 of each match is its list of flags."""
    return list(_FLAG_LINE.finditer(text, start, end))


def _parse_entry(comments: re.Match[str], domain: str, unquote: Callable[[str], str]) -> PoEntry:
    text = comments.string
    is_obsolete = text.startswith("#~", comments.end())
    match = (_OBSOLETE_ENTRY if is_obsolete else _ACTIVE_ENTRY).match(text, comments.end())
    assert match  # Every part of the pattern is optional.
    if not match["forms"]:
        raise PoSyntaxError(match.end(), "expected msgid or msgstr, followed by a quoted string")
    forms = (_OBSOLETE_FORM if is_obsolete else _ACTIVE_FORM).finditer(match["forms"])
    flag_lines = find_flag_lines(text, *comments.span())
    try:
        return PoEntry(
            domain,
            match["context"] and unquote(match["context"]),
            [unquote(strings) for strings in match.group("singular", "plural") if strings],
            [unquote(form["text"]) for form in forms],
            [flag for line in flag_lines for flag in re.findall(r"(?:range: *)?[^,\s]+", line[1])],
            is_obsolete,
            comments.end() - len(comments[0].lstrip()),
            match,
        )
    except UnicodeError:
        raise PoSyntaxError(match.start(), "its byte escapes are invalid in the charset") from None


def _unquote(strings: str, encoding: str) -> str:
    if "\\" not in strings:
        return "".join(re.findall(_STRING, strings))
    return "".join(
        _ESCAPE.sub(lambda escape: codecs.decode(escape[0], "unicode_escape"), string)
        for string in re.findall(_STRING, expand_byte_escapes(strings, encoding))
    )
