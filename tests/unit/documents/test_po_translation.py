"""PO files, with a fake model."""

import difflib
import io
import re

import pytest
from babel.messages.pofile import read_po

import nmt
from tests.helpers.documents import (
    TEMPLATE_RULE,
    make_catalog,
    record_sources,
    requires_gettext,
    run_msgfmt,
    translate_document,
    uppercase_translate,
)

BODY = r"""#  Odd   spacing stays
#. For the translator
#: b.py:2 a.py:1
msgid "Save"
msgstr ""


#, python-format
#| msgid "Hello %s"
msgctxt "greeting"
msgid "Hello, %(name)s!"
msgstr ""

msgid "Done"
msgstr ""
"Fer"
"tig"
#, fuzzy
msgid "Open"
msgstr "Offen"

#, fuzzy
#~ msgid "Old"
#~ msgstr ""

#| msgid "Earlier"
msgid ""
"\n"
"  Two \"lines\".\n"
"And\ta tab\033[0m\n"
msgstr ""

#~ msgid "Last"
#~ msgstr "Letzte"
"""
PLURAL = """#, c-format
msgid "{one}"
msgid_plural "%d files"
msgstr[0] ""
msgstr[1] ""
"""
FORMATS = r"""
#, c-format
msgid "A man sees %-10s and %'d dogs, %<PRIu64> cats and 100%% of %5.2f."
msgstr ""

#, c-format
msgid "%2$s sees %1$s at https://example.org/%3$s/dog."
msgstr ""

#, python-format
msgid "The <a href=\"%(url)s\">dog</a> sees %(count)d cats and %%(this)s.\n"
msgstr ""

#, python-brace-format
msgid "A {{dog}} sees {0} and {name} and {{{1}}}."
msgstr ""

#, java-format
msgid "The man''s dog sees {0,number} and '{'."
msgstr ""

#, python-format
msgid "One dog runs."
msgid_plural "%(n)d dogs run."
msgstr[0] ""
msgstr[1] ""
"""


def translate_catalog(text, translate=uppercase_translate, target="de", encoding="utf-8"):
    return translate_document("a.po", text.encode(encoding), translate, target)


def translate_to_text(text, *arguments, **options):
    return translate_catalog(text, *arguments, **options).to_bytes().decode()


def get_plural_forms(text):
    return re.findall(r'msgstr\[\d\] "(.*)"', text)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_only_empty_entries_and_their_flags_change(newline, mark):
    before = make_catalog(BODY).replace("\n", newline)
    document = translate_catalog(mark + before)
    lines = (text.split(newline) for text in (before, document.to_bytes().decode()))
    changes = [line for line in difflib.ndiff(*lines) if line[0] in "+-"]
    assert sorted(changes) == sorted(
        [
            *["+ #, fuzzy", '- msgstr ""', '+ msgstr "SAVE"'],
            *["- #, python-format", "+ #, fuzzy, python-format"],
            *['- msgstr ""', '+ msgstr "HELLO, %(name)s!"'],
            *["+ #, fuzzy", r'+ "\n"', r'+ "  TWO \"LINES\".\n"', '+ "AND\\tA TAB\x1b[0m\\n"'],
        ]
    )
    assert (document.report.translated_count, document.report.kept_count) == (3, 2)
    assert f'#, fuzzy{newline}#| msgid "Earlier"' in document.to_bytes().decode()


def test_translation_is_idempotent():
    once = translate_to_text(
        make_catalog(BODY + PLURAL.format(one="%d file"), "", TEMPLATE_RULE, "CHARSET")
    )
    assert translate_to_text(once, lambda lines: ["other"] * len(lines)) == once


def test_catalog_keeps_its_own_rule_and_its_filled_forms():
    body = PLURAL.format(one="%d file").replace('[0] ""', '[0] "%d Datei"')
    rule = 'nplurals=3; plural=n==1 ? 0 : "\n"n==2 ? 1 : 2;'
    text = translate_to_text(make_catalog(body, "de_AT", rule))
    assert get_plural_forms(text) == ["%d Datei", "%d FILES", "%d FILES"]
    assert text.startswith(make_catalog("#, fuzzy, c-format", "de_AT", rule))


def test_wrapped_field_is_replaced_and_a_missing_header_is_made():
    body = PLURAL.format(one="%d file")
    wrapped = make_catalog(body, "en", 'nplurals=2; plu"\n"ral=(n != 1);')
    assert '"Plural-Forms: nplurals=1; plural=0;\\n"\n\n#, fuzzy' in translate_to_text(
        wrapped, target="ja"
    )
    assert read_po(io.StringIO(translate_to_text(body, target="cs"))).num_plurals == 3


@pytest.mark.parametrize(
    ("text", "target", "message"),
    [
        (make_catalog(BODY, "fr"), "de", "line 5: the target language is fr"),
        (make_catalog(BODY, "pt_PT"), "pt-BR", "is pt_PT"),
        (make_catalog(BODY, "en_GB"), "de", "is en_GB"),
        (make_catalog(BODY, "French <a@b.c>").replace("Language", "Language-Team"), "de", "is fr"),
        (make_catalog(BODY, 'de\\n"\n"X-Source-Language: es'), "de", "source language is es"),
        (make_catalog(PLURAL, "", TEMPLATE_RULE), "qqq", "line 10: the plural forms"),
        (make_catalog('msgid "a"\nmsgstr "b\n'), "de", "line 10: invalid PO syntax"),
        (make_catalog('msgid "a"\n'), "de", "invalid PO syntax"),
        (make_catalog("", charset="klingon"), "de", "unknown encoding, klingon"),
        ("", "de", "no msgid"),
    ],
    ids=range(10),
)
def test_invalid_input_raises(text, target, message):
    with pytest.raises(nmt.NmtError, match=message):
        translate_catalog(text, target=target)


def test_encoding_is_kept_if_it_can_encode_the_translation():
    text = make_catalog('# café\nmsgid "Door"\nmsgstr ""\n', charset="ISO-8859-1")
    kept = translate_catalog(text, lambda lines: ["Tür"], encoding="latin-1").to_bytes()
    assert b"caf\xe9" in kept and b'"T\xfcr"' in kept and b"ISO-8859-1" in kept
    converted = translate_catalog(text, lambda lines: ["„Tür“"], encoding="latin-1")
    assert re.search("charset=UTF-8.*café.*„Tür“", converted.to_bytes().decode(), re.S)
    assert "Written in UTF-8" in converted.report.format_notes()[0]


@pytest.mark.parametrize(
    ("source", "translation", "expected"),
    [
        ("Save", "Speichern.", "Speichern"),
        ("Name:", "Name.", "Name:"),
        ("Name:", "名前。", "名前："),
        ("<b>Save</b>", "<b>Speichern.</b>", "<b>Speichern</b>"),
        ("Next &raquo;", "Weiter &raquo;.", "Weiter &raquo;"),
        ("Saved.", "Gespeichert.", "Gespeichert."),
        ("Wait", "Warte...", "Warte..."),
    ],
)
def test_label_does_not_gain_a_period(source, translation, expected):
    text = make_catalog(f'msgid "{source}"\nmsgstr ""\n')
    assert f'msgstr "{expected}"' in translate_to_text(text, lambda lines: [translation])


def test_wrapped_lines_are_joined_and_columns_are_split():
    sources = []
    source = r"This sentence is so long that its author has\nwrapped it.\n  -a     show all"
    text = translate_to_text(
        make_catalog(f'msgid "{source}"\nmsgstr ""\n'), record_sources(sources)
    )
    assert sources == ["This sentence is so long that its author has wrapped it.", "-a", "show all"]
    assert list(read_po(io.StringIO(text)))[1].string == source.replace(r"\n", "\n").upper()


@pytest.mark.parametrize(
    ("source", "translate", "note"),
    [
        ("%s and %d", lambda lines: ["none"], "did not keep"),
        ("%s and %d", lambda lines: [" ".join(lines[0].split()[::-1])], "did not keep"),
        ("{n, plural, one {dog} other {dogs}}", uppercase_translate, "ICU"),
    ],
)
def test_entry_with_invalid_translation_stays_empty(source, translate, note):
    text = make_catalog(f'#, c-format\nmsgid "{source}"\nmsgstr ""\n')
    document = translate_catalog(text, translate)
    assert document.to_bytes().decode() == text
    assert re.match(f"Line 10: .*{note}", document.report.format_notes()[0])


@requires_gettext
@pytest.mark.parametrize("language", ["de", "ja", "ru", "ar", "fr"])
def test_msgfmt_accepts_the_output_of_an_untrained_model(untrained_run, language):
    text = make_catalog(BODY + FORMATS, "", TEMPLATE_RULE, "CHARSET")
    document = translate_catalog(text, nmt.load(untrained_run).translate, language)
    assert document.report.translated_count + document.report.copied_count == 9
    assert run_msgfmt(document.to_bytes()) == ""


@pytest.mark.parametrize("comment", ["", "#: a.py:1\n", "#, c-format\n"])
def test_without_a_header_the_entry_is_fuzzy_and_the_new_header_is_not(comment):
    text = translate_to_text(f'{comment}msgid "A dog runs."\nmsgstr ""\n')
    assert text.startswith('msgid ""\nmsgstr ""\n"Language: de')
    assert read_po(io.StringIO(text))["A dog runs."].fuzzy


@pytest.mark.parametrize(
    ("charset", "escaped"),
    [
        ("UTF-8", r"caf\303\251"),
        ("UTF-8", r"caf\xc3\xa9"),
        ("UTF-8", 'caf\\303"\n"\\251'),
        ("ISO-8859-1", r"caf\351"),
    ],
)
def test_byte_escapes_are_decoded_in_the_charset(charset, escaped):
    sources = []
    body = rf'msgid "{escaped} \\351"' + '\nmsgstr ""\n'
    assert body[:-10] in translate_to_text(
        make_catalog(body, charset=charset), record_sources(sources, lambda lines: ["x"])
    )
    assert sources == [r"café \351"]


def test_byte_escapes_are_expanded_on_conversion_to_utf8():
    body = 'msgid "caf\\351"\nmsgstr "T\\374r"\n\nmsgid "Dog"\nmsgstr ""\n'
    text = translate_to_text(make_catalog(body, charset="ISO-8859-1"), lambda lines: ["犬"])
    assert 'msgid "café"\nmsgstr "Tür"' in text and "charset=UTF-8" in text


@pytest.mark.parametrize(("declared", "actual"), [("ISO-8859-1", "utf-8"), ("UTF-8", "cp1252")])
def test_encoding_option_overrides_the_header(declared, actual):
    text = make_catalog('msgid "a"\nmsgstr "Tür"\n\nmsgid "b"\nmsgstr ""\n', charset=declared)
    document = translate_document("a.po", text.encode(actual), lambda _: ["Bär"], encoding=actual)
    assert re.search("charset=UTF-8.*Tür.*Bär", document.to_bytes().decode(), re.S)


def test_domain_directive_is_kept():
    text = translate_to_text(make_catalog('domain "foo"\n\nmsgid "A dog."\nmsgstr ""\n'))
    assert text.endswith('domain "foo"\n\n#, fuzzy\nmsgid "A dog."\nmsgstr "A DOG."\n')


@pytest.mark.parametrize(
    ("declared", "target", "is_accepted"),
    [
        ("zh_TW", "zh", False),
        ("zh_Hans", "zh-CN", True),
        ("de@formal", "de", True),
        ("nb", "no", True),
        ("sr-Latn", "sr-Cyrl", False),
        ("sr@latin", "sr", False),
        ("pt", "pt-BR", True),
    ],
)
def test_languages_match_by_language_and_script(declared, target, is_accepted):
    text = make_catalog('msgid "Dog"\nmsgstr ""\n', declared)
    if is_accepted:
        assert f"Language: {declared}" in translate_to_text(text, target=target)
    else:
        with pytest.raises(nmt.NmtError, match=f"target language is {declared}"):
            translate_catalog(text, target=target)


def test_copies_and_notes_are_reported_at_each_entry():
    sources = ["Unpublish", "Dog", "%s: %d", "translator-credits", "Dog\\nUnpublish"]
    body = "".join(f'msgid "{source}"\nmsgstr ""\n\n' for source in sources)
    report = translate_document(
        "a.po",
        make_catalog(body),
        lambda lines: [line.replace("Dog", "Hund") for line in lines],
        notes={"Dog": ("a finding",)},
    ).report
    assert (report.translated_count, report.copied_count, report.skipped_count) == (2, 2, 1)
    assert report.format_notes() == [
        "Line 9: the source was copied without translation: 'Unpublish'",
        "Line 12: a finding",
        "Line 15: the source was copied without translation: '%s: %d'",
        "Line 18: not translated, because 'translator-credits' takes credits or a setting",
        "Line 21: a finding",
        "Line 21: the source was copied without translation: 'Unpublish'",
    ]


@pytest.mark.parametrize(
    ("source", "model_input", "translation", "expected"),
    [
        ("_Save", "Save", "Speichern", "_Speichern"),
        ("Pre_ferences", "Preferences", "Einstellungen", "_Einstellungen"),
        ("Pre_ferences", "Preferences", "Preferences", "Pre_ferences"),
        ("Save &As...", "Save As...", "Speichern als...", "Speichern &als..."),
        ("E&xit", "Exit", "終了", "終了(&X)"),
        ("R&D", "R&D", "F&E", "F&E"),
        ("Set user_name", "Set user_name", "Setze user_name", "Setze user_name"),
        ("Next&nbsp;page", "Next&nbsp;page", "Weiter", "Weiter"),
    ],
)
def test_accelerators_bypass_the_model(source, model_input, translation, expected):
    sources = []
    body = f'msgid "&Open"\nmsgstr "a"\nmsgid "_Open"\nmsgstr "a"\nmsgid "{source}"\nmsgstr ""\n'
    text = translate_to_text(make_catalog(body), record_sources(sources, lambda _: [translation]))
    assert (sources, text.splitlines()[-1]) == ([model_input], f'msgstr "{expected}"')


def test_oversized_entry_raises_with_the_limit():
    with pytest.raises(nmt.NmtError, match=r"line 9: .* limit of 1,000,000 characters"):
        translate_catalog(make_catalog(f'msgid "{"dog " * 250_001}"\nmsgstr ""\n'))


def test_too_many_lines_raise_with_the_limit():
    with pytest.raises(nmt.NmtError, match="limit of 5,000,000 lines"):
        translate_catalog(make_catalog("\n" * 5_000_000))


@pytest.mark.parametrize("name", ["fr.po", "po/app.fr_CA.po", "locale/fr/LC_MESSAGES/django.po"])
def test_without_a_header_the_path_names_the_language_of_the_translations(name):
    text = 'msgid "Dog"\nmsgstr "Chien"\n'
    with pytest.raises(nmt.NmtError, match="the target language is fr"):
        translate_document(name, text)
    assert translate_document(name.replace("fr", "ui"), text).report.kept_count == 1
