"""The source text of each plural form."""

import re

import pytest
from babel.messages.plurals import PLURALS

from nmt.documents.po.plurals import get_default_rule
from tests.helpers.documents import (
    make_catalog,
    make_template,
    requires_gettext,
    run_msgfmt,
    translate_document,
)


def make_entry(singular, plural, flag="c-format"):
    return f'#, {flag}\nmsgid "{singular}"\nmsgid_plural "{plural}"\nmsgstr[0] ""\nmsgstr[1] ""\n\n'


def translate_forms(entry, language, *translate):
    """Babel's rule for French depends on its version, so that catalog declares its own."""
    french = make_catalog(entry, "fr", "nplurals=2; plural=(n > 1);")
    text = french if language == "fr" else make_template(entry)
    document = translate_document("a.po", text, *translate, target=language)
    return re.findall(r'msgstr\[\d+\] "(.*)"', document.text)


@pytest.mark.parametrize(
    ("language", "singular", "plural", "expected"),
    [
        ("de", "One file", "%d files", ["ONE FILE", "%d FILES"]),
        ("de", "One file in %s", "%d files in %s", ["%d FILE IN %s", "%d FILES IN %s"]),
        ("ja", "%d file", "%d files", ["%d FILES"]),
        ("cs", "One file", "%d files", ["ONE FILE", "%d FILES", "%d FILES"]),
        ("ar", "One file", "%d files", ["%d FILES", "ONE FILE", *["%d FILES"] * 4]),
        # These use the singular for 0, or for 21, so it needs the count.
        ("fr", "One dog", "%d dogs", ["%d DOG", "%d DOGS"]),
        ("fr", "Add an entry", "Add %d entries", ["ADD %d ENTRY", "ADD %d ENTRIES"]),
        ("fr", "Delete file", "Delete %d files", ["DELETE %d FILE", "DELETE %d FILES"]),
        ("fr", "Yesterday", "%d days ago", ["YESTERDAY", "%d DAYS AGO"]),
        ("fr", "File", "Files", ["FILE", "FILES"]),
        ("ru", "1 file", "%d files", ["%d FILE", "%d FILES", "%d FILES"]),
        ("ru", "A minute ago", "%d minutes ago", ["%d MINUTE AGO", *["%d MINUTES AGO"] * 2]),
    ],
)
def test_source_of_each_plural_form(language, singular, plural, expected):
    assert translate_forms(make_entry(singular, plural), language) == expected


@pytest.mark.parametrize(
    ("flag", "placeholder"), [("c-format", "%d"), ("no-wrap", "%d"), ("python-brace-format", "{n}")]
)
def test_count_is_masked_with_a_numeral_of_each_form(flag, placeholder):
    phrases = {"1 file": "1 файл", "2 files": "2 файла", "5 files": "5 файлов"}
    entry = make_entry("One file", f"{placeholder} files", flag)
    forms = translate_forms(entry, "ru", lambda lines: [phrases[line] for line in lines])
    assert forms == [f"{placeholder} {noun}" for noun in ("файл", "файла", "файлов")]


def test_reworded_numeral_falls_back_to_the_placeholder():
    def translate(lines):
        return [line.replace("1", "un").replace("dog", "chien") for line in lines]

    assert translate_forms(make_entry("One dog", "%d dogs"), "fr", translate) == [
        "%d chien",
        "%d chiens",
    ]


@requires_gettext
def test_every_plural_rule_has_a_singular_that_msgfmt_accepts():
    entries = [
        make_entry("One dog", "%d dogs"),
        make_entry("One cat in %s", "%d cats in %s"),
        make_entry("Yesterday", "%d days ago"),
        make_entry("One bird", "%d birds", "python-format"),
        make_entry("A fox", "%(n)s foxes", "python-format"),
        make_entry("One cow", "{n} cows", "python-brace-format"),
        make_entry("One hen", "%n hens", "qt-plural-format"),
    ]
    for language in {rule: code for code, rule in PLURALS.items()}.values():
        rule = get_default_rule(language)
        document = translate_document("a.po", make_template("".join(entries)), target=language)
        assert document.report.translated_count == len(entries)
        assert run_msgfmt(document.to_bytes()) == "", language
        if len(rule.counts_by_form) > 1:
            assert re.search(rf'msgstr\[{rule.singular_form}\] "(ONE|%d) DOG"', document.text)
