"""Merging an existing catalog into a template."""

import subprocess

import pytest

from nmt.data.readers.po_parser import parse_entries
from nmt.errors import NmtError
from tests.helpers.documents import (
    make_catalog,
    make_template,
    requires_gettext,
    run_msgfmt,
    translate_document,
)

TEMPLATE = make_template("""\
#. New hint
#: new.c:1
msgctxt "menu"
msgid "Open"
msgstr ""

msgctxt "state"
msgid "Open"
msgstr ""

#, c-format
msgid "%d file"
msgid_plural "%d files"
msgstr[0] ""
msgstr[1] ""

msgid "Unsure"
msgstr ""

msgid "Delete all the selected pages"
msgstr ""

msgid "Revived"
msgstr ""

msgid "Row"
msgid_plural "Rows"
msgstr[0] ""
msgstr[1] ""

#, c-format
msgid "Hi %s"
msgstr ""

msgid "Xyzzy"
msgstr ""
""").replace('"Language', '"POT-Creation-Date: 2026-02-02 00:00+0000\\n"\n"Language')
EXISTING = make_catalog(
    """\
#, c-format
msgid "%d file"
msgid_plural "%d files"
msgstr[0] "%d Datei"
msgstr[1] "%d Dateien"

# Checked by the team
#. Old hint
#: old.c:9
msgctxt "menu"
msgid "Open"
msgstr ""
"Öff"
"nen"

msgctxt "state"
msgid "Open"
msgstr "Offen"

#, fuzzy
#| msgid "Sure"
msgid "Unsure"
msgstr "Sicher"

msgid "Delete the selected pages"
msgstr "Die gewählten Seiten löschen"

msgid "Row"
msgstr "Zeile"

msgid "Hi %s"
msgstr "Hallo"

# Keep this remark
#: old.c:10
msgid "Quit"
msgstr "Beenden"

msgid "Never translated"
msgstr ""

#~ msgid "Revived"
#~ msgstr ""
#~ "Wieder da"

#, fuzzy
#~| msgid "Older"
#~ msgid "Old"
#~ msgstr "Alt"
""",
    "de_AT",
).replace('"Language', '"Last-Translator: Team\\n"\n"POT-Creation-Date: 2025\\n"\n"Language')


def merge(template=TEMPLATE, existing=EXISTING, **options):
    return translate_document("a.pot", template, existing=existing, **options)


def summarize_entries(text):
    return {
        entry.key[1:]: (entry.translations[0], entry.is_obsolete, entry.get_comment_lines())
        for entry in parse_entries(text, "utf-8")
    }


def test_translations_comments_states_and_header_are_kept():
    entries = summarize_entries(merge().text)
    header = entries.pop((None, ""))[0]
    assert (
        "Last-Translator: Team\nPOT-Creation-Date: 2026-02-02 00:00+0000\nLanguage: de_AT" in header
    )
    assert entries == {
        ("menu", "Open"): ("Öffnen", False, ["# Checked by the team", "#. New hint", "#: new.c:1"]),
        ("state", "Open"): ("Offen", False, []),
        (None, "%d file"): ("%d Datei", False, ["#, c-format"]),
        (None, "Unsure"): ("Sicher", False, ["#, fuzzy", '#| msgid "Sure"']),
        (None, "Delete all the selected pages"): (
            "Die gewählten Seiten löschen",
            False,
            ["#, fuzzy", '#| msgid "Delete the selected pages"'],
        ),
        (None, "Revived"): ("Wieder da", False, []),
        (None, "Row"): ("Zeile", False, ["#, fuzzy", '#| msgid "Row"']),
        (None, "Hi %s"): ("Hallo", False, ["#, fuzzy, c-format", '#| msgid "Hi %s"']),
        (None, "Xyzzy"): ("XYZZY", False, ["#, fuzzy"]),
        (None, "Delete the selected pages"): ("Die gewählten Seiten löschen", True, []),
        (None, "Quit"): ("Beenden", True, ["# Keep this remark"]),
        (None, "Old"): ("Alt", True, ["#, fuzzy", '#~| msgid "Older"']),
    }


@requires_gettext
def test_result_agrees_with_msgmerge(tmp_path):
    (tmp_path / "old.po").write_text(EXISTING, encoding="utf-8")
    (tmp_path / "new.pot").write_text(TEMPLATE, encoding="utf-8")
    command = ["msgmerge", "--quiet", "--previous", "old.po", "new.pot"]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout
    expected, document = summarize_entries(output.decode()), merge()
    actual = summarize_entries(document.text)
    for key in expected.keys() - {(None, ""), (None, "Xyzzy")}:  # msgmerge sorts header fields
        assert actual[key] == expected[key]
    assert run_msgfmt(document.to_bytes().replace(b'"Hallo"', b'"Hallo %s"')) == ""


def test_merge_is_idempotent():
    first = merge().text
    assert merge(existing=first, translate=lambda lines: ["other"] * len(lines)).text == first


def test_notes_have_the_line_numbers_of_the_input():
    notes = merge(notes={"Xyzzy": ("a finding",)}).report.format_notes()
    changed_line, new_line = (
        TEMPLATE.count("\n", 0, TEMPLATE.index(text)) + 1 for text in ("Delete all", "Xyzzy")
    )
    assert notes[0].startswith(f"Line {changed_line}: the source changed")
    assert notes[-1] == f"Line {new_line}: a finding"


def test_similar_entry_is_reused_only_if_it_was_removed_and_has_the_same_directives():
    existing = (
        'msgid "A dog runs."\nmsgstr "Hund"\n\n#, c-format\nmsgid "Move %d files"\nmsgstr "%d"'
    )
    sources = "A dog runs.", "A cat runs.", "Move %s files"
    template = "".join(f'#, c-format\nmsgid "{source}"\nmsgstr ""\n' for source in sources)
    entries = summarize_entries(merge(template, existing).text)
    assert [entries[None, source][0] for source in sources] == [
        "Hund",
        "A CAT RUNS.",
        "MOVE %s FILES",
    ]


@pytest.mark.parametrize(
    ("input_flag", "old_flag", "expected"),
    [("", "", "alt"), ("", "#, fuzzy\n", "neu"), ("#, fuzzy\n", "", "alt")],
)
def test_approved_translation_takes_precedence(input_flag, old_flag, expected):
    input_text = make_catalog(f'{input_flag}msgid "a"\nmsgstr "neu"\n')
    existing = make_catalog(f'{old_flag}msgid "a"\nmsgstr "alt"\n')
    assert summarize_entries(merge(input_text, existing).text)[None, "a"] == (expected, False, [])


def test_existing_encoding_and_line_ends_are_kept():
    existing = make_catalog('msgid "café"\nmsgstr "T\\374r"\n', charset="ISO-8859-1")
    template = 'msgid "caf\\303\\251"\nmsgstr ""\n'
    content = existing.replace("\n", "\r\n").encode("latin-1")
    assert merge(template, content).to_bytes() == content


def test_domains_are_merged_separately():
    text = 'domain "a"\nmsgid "x"\nmsgstr "{}"\n\ndomain "b"\nmsgid "x"\nmsgstr "{}"\n'
    document = merge(text.format("", ""), make_catalog(text.format("eins", "zwei")))
    assert document.text.endswith(text.format("eins", "zwei"))


@pytest.mark.parametrize(
    ("existing", "message"),
    [
        (EXISTING.replace("de_AT", "fr"), "old, line 7: the target language is fr"),
        (EXISTING + "<<<<<<< HEAD\n", "old, line .*invalid PO syntax"),
        (EXISTING + 'msgid "Quit"\nmsgstr "Ende"\n', "old, line .*duplicate msgid"),
    ],
    ids=["language", "syntax", "duplicate"],
)
def test_unusable_existing_catalog_raises(existing, message):
    with pytest.raises(NmtError, match=message):
        merge(existing=existing)


def test_dropped_plural_forms_and_final_comments_are_kept():
    body = 'msgid "Row"\nmsgid_plural "Rows"\nmsgstr[0] "Zeile"\nmsgstr[1] "Zeilen"\n\n# End\n'
    text = merge('msgid "Row"\nmsgstr ""\n', make_catalog(body)).text
    assert '# msgstr[1] "Zeilen"\n#, fuzzy\n' in text
    assert text.endswith('msgid "Row"\nmsgstr "Zeile"\n\n# End\n')
