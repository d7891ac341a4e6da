"""Format directives, checked against gettext's own parsers."""

import random
import re

import pytest
from babel.messages.pofile import escape

from nmt.documents.po.format_syntaxes import FORMAT_SYNTAXES
from tests.helpers.documents import (
    make_catalog,
    record_sources,
    requires_gettext,
    run_msgfmt,
    translate_document,
)

# For each flag, families of directives that may share a string. "#" is the argument's number.
C_DIRECTIVES = "%s|%-10s|%'d|%5.2f|%*d|%.*s|%lld|%zu|%hhx|% d|%<PRIu64>|%m|%%"
LISP_DIRECTIVES = "~a|~s|~10,'0d|~:d|~,2f|~%|~&|~{~a~^, ~}|~[none~;some~]|~d~:p|~~"
DIRECTIVES = {
    "awk": ["%s|%5.2f|%*d|%c|%%", "%#$s|%#$d"],
    "boost": ["%#%|%#$+5d|%%", "%s|%_5d|%\\+5\\"],
    "c": [C_DIRECTIVES, "%#$s|%#$-5ld"],
    "c++": ["{}|{:>8}|{:.2f}|{:{}}|{{|}}", "{@}|{@:x}"],
    "csharp": ["{@}|{@,-10}|{@:N2}|{@,5:yyyy-MM}|{{|}}"],
    "d": ["%s|%-5d|%,3d|%(%s, %)|%-(%s%)|%.*f|%%", "%#$s"],
    "elisp": ["%s|%S|%-5d|%.2f|%%", "%#$s"],
    "gcc-internal": ["%s|%qs|%qD|%q+D|%qT|%ld|%.*s|%<void%>|%'|%m|%%", "%#$qs"],
    "gfc-internal": ["%s|%C|%L|%ld|%c|%%"],
    "go": ["%v|%+v|%q|%t|%T|%6.2f|%*d|%%", "%[#]d|%[#]s|%6.2[#]f"],
    "java": ["{@}|{@,number,integer}|{@,date,short}|''|'{'"],
    "java-printf": ["%s|%,d|%(.2f|%tY|%TB|%n|%b|%s %<s|%%", "%#$s|%#$tY|%#$,d"],
    "javascript": ["%s|%j|%d|%5.2f|%b|%%", "%#$s"],
    "kde": ["%#"],
    "kde-kuit": ["%#|<filename>%#</filename>|%#<nl/>|%# &lt;"],
    "librep": ["%s|%S|%-5d|%^5d|%%"],
    "lisp": [LISP_DIRECTIVES + "|~/pkg:fn/"],
    "lua": ["%s|%q|%5d|%.2f|%%"],
    "modula2": ["%s|%-5d|%05u|%x|%%"],
    "objc": [C_DIRECTIVES + "|%@", "%#$@"],
    "object-pascal": ["%s|%-10s|%.2f|%*d|%m|%%", "%@:s|%@:-8.3d"],
    "ocaml": ["%s|%S|%ld|%B|%!|%%"],
    "perl": ["%s|%vd|%*vd|%ld|%-5.2f|%b|%%", "%#$s"],
    "perl-brace": ["{name#}|{_x#}"],
    "php": ["%s|%'*10s|%05d|%.2f|%b|%%", "%#$s|%#$'x10d"],
    "python": ["%s|%r|%-5d|%.*f|%ld|%%", "%(name#)s|%(n#)05d|%(a(b)#)s|%(a b#).2f|%%"],
    "python-brace": ["{@}|{name#}|{a#.b}|{a#[0]}|{n#:>8}|{{|}}"],
    "qt": ["%#|%L#"],
    "qt-plural": ["%n|%Ln"],
    "ruby": ["%s|%p|%-5d|%%", "%{name#}|%<n#>d|%<n#>5.2f|%-5<n#>s", "%#$s"],
    "rust": ["{}|{:?}|{:>8}|{{|}}", "{@}|{name#}|{n#:.2}"],
    "scheme": [LISP_DIRECTIVES],
    "sh": ["$name#|${name#}|$_X#"],
    "sh-printf": ["%s|%5d|%b|%%"],
    "smalltalk": ["%#|%%"],
    "tcl": ["%s|%ld|%-5.2f|%*d|%%", "%#$s"],
    "ycp": ["%#|%%"],
}
MASK = r"\{:?code\d+\}|<(?:/|hr )?code\d+/?>"
NOISE = ["50%", "%s", "%1", "%n", "{", "}", "{0}", "{x}", "it's", "~", "~a", "$", "$x", "<", "@"]


def generate_source(family, generator):
    words = ["dog"]
    for index in range(generator.randint(1, 4)):
        directive = generator.choice(family.split("|")).replace("\\", "|")
        directive = directive.replace("#", str(index + 1))
        words += [re.sub("(?<=[{%])@(?!$)", str(index), directive), "sees"]
    return " ".join(words)


def make_entries(flag, sources):
    return "".join(
        f'#, {flag}-format\nmsgctxt "{index}"\nmsgid {escape(source)}\nmsgstr ""\n\n'
        for index, source in enumerate(sources)
    )


def generate_sources(flag):
    generator = random.Random(flag)
    return [generate_source(family, generator) for family in DIRECTIVES[flag] * 40]


def is_checked_by_msgfmt(flag, source):
    """msgfmt checks nothing for a flag that its version lacks, or for an invalid msgid."""
    entry = make_entries(flag, [source]).replace('msgstr ""', 'msgstr "x"')
    return bool(run_msgfmt(make_catalog(entry).encode()))


def test_every_syntax_has_examples():
    assert DIRECTIVES.keys() == FORMAT_SYNTAXES.keys()


@pytest.mark.parametrize("flag", DIRECTIVES)
def test_no_part_of_a_directive_reaches_the_model(flag):
    model_inputs = []
    text = make_catalog(make_entries(flag, generate_sources(flag)))
    document = translate_document("a.po", text, record_sources(model_inputs))
    words = {word for line in model_inputs for word in re.sub(MASK, " ", line).split()}
    assert words <= {"dog", "sees", "none", "some", ",", *"%~{}'"}
    assert document.report.skipped_count == 0


@requires_gettext
@pytest.mark.parametrize("flag", DIRECTIVES)
def test_msgfmt_accepts_every_entry_that_a_noisy_model_fills(flag):
    generator = random.Random(flag)

    def add_noise(line):
        """Insert the characters of other syntaxes, and sometimes shuffle or attach the words."""
        tokens = re.findall(rf"{MASK}|\w+", line)
        tokens.insert(generator.randrange(len(tokens) + 1), generator.choice(NOISE))
        if generator.random() < 0.4:
            generator.shuffle(tokens)
        return generator.choice([" ", " ", " ", "", "ä"]).join(tokens)

    sources = generate_sources(flag)
    if not any(is_checked_by_msgfmt(flag, source) for source in sources[:5] + sources[-5:]):
        pytest.skip(f"this version of msgfmt does not check {flag}-format")
    text = make_catalog(make_entries(flag, sources))
    document = translate_document("a.po", text, lambda lines: [*map(add_noise, lines)])
    assert document.report.translated_count >= len(sources) // 3
    assert run_msgfmt(document.to_bytes()) == ""


@pytest.mark.parametrize(
    ("flag", "expected"),
    [("c", "5%% {it's}"), ("python-brace", "5% {{it's}}"), ("java", "5% '{'it''s'}'")],
)
def test_special_characters_of_a_translation_are_escaped(flag, expected):
    text = make_catalog(make_entries(flag, ["Five"]))
    assert f'msgstr "{expected}"' in translate_document("a.po", text, lambda _: ["5% {it's}"]).text


@pytest.mark.parametrize(
    ("flag", "source", "expected"),
    [
        ("go", "%[2]d %[1]s", "%[1]s %[2]d"),
        ("go", "%[2]d %s", ""),
        ("c", "%Id %s", ""),
        ("boost", "%1% %2%", "%2% %1%"),
        ("object-pascal", "%0:s %1:d", "%1:d %0:s"),
        ("python", "%(a)s %(b)s", "%(b)s %(a)s"),
        ("scheme", "~a ~s", ""),
    ],
)
def test_only_explicit_arguments_may_be_reordered(flag, source, expected):
    text = make_catalog(make_entries(flag, [source]))
    document = translate_document("a.po", text, lambda lines: [" ".join(lines[0].split()[::-1])])
    assert f'msgstr "{expected}"\n\n' in document.text


@pytest.mark.parametrize(
    ("flag", "source", "note"),
    [
        ("klingon", "A dog", "the syntax of klingon-format is unknown"),
        ("java", "{0,choice,1#a dog|1<dogs}", "ICU"),
    ],
)
def test_unsupported_format_leaves_the_entry_and_reports_it(flag, source, note):
    text = make_catalog(make_entries(flag, [source]))
    document = translate_document("a.po", text)
    assert (document.text, document.report.skipped_count) == (text, 1)
    assert re.match(f"Line 11: .*{note}", document.report.format_notes()[0])


def test_negated_flag_declares_no_syntax():
    text = make_catalog(make_entries("no-klingon", ["100% dog"]))
    assert 'msgstr "100% DOG"' in translate_document("a.po", text).text


@requires_gettext
@pytest.mark.parametrize("flag", DIRECTIVES)
def test_msgfmt_accepts_a_singular_whose_source_omits_the_count(flag):
    plurals = [generate_source(family, random.Random(0)) for family in DIRECTIVES[flag]]
    plurals += [f"{source.split(' sees')[0][4:]} dogs" for source in generate_sources(flag)]
    entries = "".join(
        f'#, {flag}-format\nmsgctxt "{index}"\nmsgid "One dog"\nmsgid_plural {escape(plural)}\n'
        'msgstr[0] ""\n\n'
        for index, plural in enumerate(plurals)
    )
    document = translate_document("a.po", make_catalog(entries))
    assert (document.report.skipped_count, run_msgfmt(document.to_bytes())) == (0, "")
