"""Merging an existing XLIFF translation into a new export."""

from xml.etree import ElementTree

import pytest

from nmt.errors import NmtError
from tests.helpers.documents import translate_document

MACHINE_STATES = {"1.2": "needs-review-translation", "2.0": "initial"}
both_versions = pytest.mark.parametrize("version", ["1.2", "2.0"])


def make_unit(version, unit_id, source, target=None, state="final"):
    if version == "1.2":
        target = f'<target state="{state}">{target}</target>' if target else ""
        return f'<trans-unit id="{unit_id}"><source>{source}</source>{target}</trans-unit>'
    segment = f'<segment state="{state}">' if target else "<segment>"
    target = f"<target>{target}</target>" if target else ""
    return f'<unit id="{unit_id}">{segment}<source>{source}</source>{target}</segment></unit>'


def make_file(version, *units, name="a", attributes=""):
    content = "\n".join(
        unit if isinstance(unit, str) else make_unit(version, *unit) for unit in units
    )
    if version == "1.2":
        file = f'<file original="{name}" source-language="en"><body>{content}</body></file>'
        return f'<xliff version="1.2"{attributes}>{file}</xliff>'
    return (
        f'<xliff version="2.0" srcLang="en"{attributes}><file id="{name}">{content}</file></xliff>'
    )


def merge(text, existing):
    return translate_document("a.xlf", text, existing=existing).text


def summarize_units(text):
    """Return each unit's id, target, state, and whether it is in the obsolete group."""
    root = ElementTree.fromstring(text)
    obsolete = set(root.iterfind(".//group[@translate='no']/*"))
    return [
        (
            unit.get("id"),
            unit.findtext(".//target"),
            unit.find(".//*[@state]").get("state"),
            unit in obsolete,
        )
        for unit in root.iter()
        if unit.tag in ("unit", "trans-unit")
    ]


@both_versions
def test_unchanged_changed_new_and_removed_units(version):
    existing = make_file(
        version, (1, "Open", "Öffnen"), (2, "Delete the pages", "Löschen"), (3, "Quit", "Ende")
    )
    text = make_file(version, (1, "Open"), (2, "Delete all the pages"), (4, "Xyzzy"))
    merged = merge(text, existing)
    assert summarize_units(merged) == [
        ("1", "Öffnen", "final", False),
        ("2", "Löschen", MACHINE_STATES[version], False),
        ("4", "XYZZY", MACHINE_STATES[version], False),
        ("2.obsolete", "Löschen", "final", True),
        ("3", "Ende", "final", True),
    ]
    assert merge(text, merged) == merged
    restored = merge(make_file(version, (3, "Quit")), merged)
    assert summarize_units(restored)[0] == ("3", "Ende", "final", False)


@both_versions
def test_renumbered_units_and_renamed_files_keep_their_translations(version):
    existing = make_file(version, (1, "Open", "Öffnen"), (2, "Quit", "Ende"))
    text = make_file(version, (1, "New"), (2, "Open"), (3, "Quit"), name="b")
    assert [unit[1] for unit in summarize_units(merge(text, existing))] == ["NEW", "Öffnen", "Ende"]


@both_versions
def test_equal_sources_keep_the_translation_of_their_own_id(version):
    existing = make_file(version, ("a", "Open", "Öffnen"), ("b", "Open", "Offen"))
    merged = merge(make_file(version, ("b", "Open"), ("a", "Open")), existing)
    assert [unit[:2] for unit in summarize_units(merged)] == [("b", "Offen"), ("a", "Öffnen")]


@both_versions
def test_translation_with_other_codes_is_not_reused(version):
    existing = make_file(version, (1, 'Delete the page <ph id="1"/>', "Löschen"))
    merged = merge(make_file(version, (1, "Delete the page")), existing)
    assert [unit[1] for unit in summarize_units(merged)] == ["DELETE THE PAGE", "Löschen"]


def test_approval_notes_and_extensions_are_kept_in_version_1():
    old_unit = (
        '<trans-unit id="1" approved="yes"><source>Open</source><target t:by="me">Auf</target>'
        '<note from="developer">Old</note><note>Checked</note><alt-trans><target>Offen</target>'
        "</alt-trans></trans-unit>"
    )
    existing = make_file("1.2", old_unit, attributes=' xmlns:t="urn:tool"')
    new_unit = '<trans-unit id="1"><source>Open</source><target/><note>New</note></trans-unit>'
    merged = merge(
        make_file("1.2", new_unit), existing.replace("<file", '<file target-language="de-AT"')
    )
    assert old_unit.replace('<note from="developer">Old', "<note>New") in merged
    assert ElementTree.fromstring(merged).find("file").get("target-language") == "de-AT"


def test_notes_and_resegmentation_are_kept_in_version_2():
    old_unit = (
        '<unit id="1"><notes><note>Checked</note></notes>'
        '<segment state="final"><source>One.</source><target>Eins.</target></segment>'
        "<ignorable><source> </source></ignorable>"
        '<segment state="final"><source>Two.</source><target>Zwei.</target></segment></unit>'
    )
    assert old_unit in merge(make_file("2.0", (1, "One. Two.")), make_file("2.0", old_unit))


@both_versions
def test_approved_input_replaces_a_machine_translation(version):
    existing = translate_document("a.xlf", make_file(version, (1, "Open"))).text
    merged = merge(make_file(version, (1, "Open", "Öffnen")), existing)
    assert summarize_units(merged) == [("1", "Öffnen", "final", False)]


@pytest.mark.parametrize(
    ("existing", "message"),
    [
        (make_file("1.2", (1, "a")), "version differs"),
        (make_file("2.0", (1, "a"), attributes=' trgLang="fr"'), "target language is fr"),
        ("<xliff>", "not well-formed"),
    ],
)
def test_unusable_existing_file_raises(existing, message):
    with pytest.raises(NmtError, match=f"old, line 1: .*{message}"):
        merge(make_file("2.0", (1, "a")), existing)


@pytest.mark.parametrize(("target", "state"), [("Open", "translated"), ("[TODO]", "new")])
def test_unfinished_input_does_not_replace_a_machine_translation(target, state):
    existing = translate_document("a.xlf", make_file("1.2", (1, "Open"))).text
    assert merge(make_file("1.2", (1, "Open", target, state)), existing) == existing


def test_target_of_an_ignorable_is_kept():
    segment = "<segment><source>One.</source>{}</segment>"
    ignorable = "<ignorable><source> </source>{}</ignorable>"
    unit = f'<unit id="1">{segment}{ignorable}</unit>'
    old_unit = unit.format("<target>Eins.</target>", "<target/>")
    assert old_unit in merge(make_file("2.0", unit.format("", "")), make_file("2.0", old_unit))


@both_versions
def test_translation_from_another_context_needs_review(version):
    existing = make_file(version, ("menu.open", "Open", "Öffnen"))
    merged = merge(make_file(version, ("state.open", "Open")), existing)
    assert summarize_units(merged)[0] == ("state.open", "Öffnen", MACHINE_STATES[version], False)


def test_note_between_source_and_target_is_kept():
    unit = '<trans-unit id="1"><source>Open</source><note>Hint</note><target/></trans-unit>'
    merged = merge(make_file("1.2", unit), make_file("1.2", (1, "Open", "Öffnen")))
    assert '<target state="final">Öffnen</target><note>Hint</note></trans-unit>' in merged
