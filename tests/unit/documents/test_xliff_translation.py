"""XLIFF files, with a fake model."""

import re
from xml.etree import ElementTree

import pytest

import nmt
from tests.helpers.documents import record_sources, translate_document, uppercase_translate

MACHINE_STATE = 'state="needs-review-translation" state-qualifier="mt-suggestion"'
# «old¦new» marks what a translation changes.
VERSION_1 = f"""\
<?xml version='1.0' encoding="UTF-8"?>
<!-- Größe: a <comment> -->
<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">
 <file  original='a > b' source-language="en-US"«¦ target-language="de"»><body>
  <trans-unit id="1">
\t<source>Tom &amp; <g id="1">the dog</g> see <x id="2"/> at <ph id="3">&lt;i/></ph></source>«¦
\t<target {MACHINE_STATE}>TOM &amp; <g id="1">THE DOG</g> SEE <x id="2"/> AT <ph id="3">&lt;i/></ph></target>»
\t<note>Keep&#32;me</note>
\t<alt-trans><target>Another</target></alt-trans>
  </trans-unit>
  <trans-unit id="2"><source><![CDATA[A <b>man</b>]]></source><target« /¦ {MACHINE_STATE}»>«¦A &lt;b&gt;MAN&lt;/b&gt;</target>»</trans-unit>
  <trans-unit id="3"><source>Copy</source><target «state='new'>Copy¦{MACHINE_STATE}>COPY»</target></trans-unit>
  <trans-unit id="4"><source>Done</source><target state="new">Fertig</target></trans-unit>
  <trans-unit id="5"><source>OK</source><target>OK</target></trans-unit>
  <trans-unit id="6" approved="yes"><source>Empty on purpose</source><target/></trans-unit>
  <group translate="no"><trans-unit id="7"><source>Brand</source></trans-unit></group>
  <trans-unit id="8"><source>One. Two.</source>
    <seg-source><mrk mtype="seg" mid="1">One.</mrk> <mrk mtype="seg" mid="2">Two.</mrk></seg-source>«¦
    <target {MACHINE_STATE}><mrk mtype="seg" mid="1">ONE.</mrk> <mrk mtype="seg" mid="2">TWO.</mrk></target>»
  </trans-unit>
  <trans-unit id="9"><source xml:space="preserve"> Use
 <mrk mtype="protected">make</mrk> </source>«¦<target xml:space="preserve" {MACHINE_STATE}> USE
 <mrk mtype="protected">make</mrk> </target>»</trans-unit>
 </body></file>
</xliff>"""  # noqa: E501
STATE = 'state="initial" subState="nmt:needs-review"'
VERSION_2 = f"""\
<x:xliff xmlns:x="urn:oasis:names:tc:xliff:document:2.0" version="2.1" srcLang="en"«¦ trgLang="de"»>
 <x:file id="f" translate="no">
  <x:unit id="1" translate="yes">
   <x:originalData><x:data id="d">code</x:data></x:originalData>
   <x:segment«¦ {STATE}»>
    <x:source>A <x:pc id="1">man</x:pc> sees <x:sc id="2"/>a dog<x:ec startRef="2"/>.</x:source>«¦
    <x:target>A <x:pc id="1">MAN</x:pc> SEES <x:sc id="2"/>A DOG<x:ec startRef="2"/>.</x:target>»
   </x:segment>
   <x:ignorable><x:source> </x:source></x:ignorable>
   <x:segment state="final"><x:source>Yes</x:source><x:target>Ja</x:target></x:segment>
  </x:unit>
  <x:unit id="2"><x:segment><x:source>Locked</x:source></x:segment></x:unit>
 </x:file>
</x:xliff>
"""


def split_versions(marked):
    return [re.sub("«(.*?)¦(.*?)»", side, marked, flags=re.S) for side in (r"\1", r"\2")]


def make_xliff(source, languages='source-language="en"', rest=""):
    body = f'<trans-unit id="1"><source>{source}</source>{rest}</trans-unit>'
    return f'<xliff version="1.2"><file {languages}><body>{body}</body></file></xliff>'


@pytest.mark.parametrize("marked", [VERSION_1, VERSION_2], ids=["1.2", "2.1"])
@pytest.mark.parametrize(("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-16")])
def test_only_targets_states_and_the_language_change(marked, newline, encoding):
    before, after = (
        text.replace("\n", newline).encode(encoding) for text in split_versions(marked)
    )
    assert translate_document("a.xlf", before).to_bytes() == after
    assert translate_document("a.xlf", after).to_bytes() == after


@pytest.mark.parametrize("marked", [VERSION_1, VERSION_2], ids=["1.2", "2.1"])
def test_untrained_model_keeps_the_inline_elements(untrained_run, marked):
    def get_inline_elements(content):
        targets = ElementTree.fromstring(content).iterfind(".//{*}target")
        return [
            sorted((e.tag, *e.attrib.items()) for e in target.iterfind(".//*"))
            for target in targets
        ]

    before, after = split_versions(marked)
    document = translate_document("a.xlf", before.encode(), nmt.load(untrained_run).translate)
    assert get_inline_elements(document.to_bytes()) == get_inline_elements(after)


def test_inline_codes_are_masked_by_role():
    sources = []
    source = (
        '<x id="START_BOLD_TEXT"/>Hi<x id="CLOSE_BOLD_TEXT"/> <x id="A" equiv-text="{{name}}"/>'
        '<x id="B" ctype="lb"/>and <ph id="C">%s</ph>'
    )
    translate_document("a.xlf", make_xliff(source).encode(), record_sources(sources))
    assert sources == ["<code0>Hi</code1> {code2}<code3/>and {:code4}"]


def test_text_is_escaped_in_any_encoding():
    content = ('<?xml version="1.0" encoding="ISO-8859-1"?>' + make_xliff("café")).encode("latin-1")
    written = translate_document("a.xlf", content, lambda lines: ["</target> ü & 犬"]).to_bytes()
    assert ElementTree.fromstring(written).findtext(".//target") == "</target> ü & 犬"
    assert b"caf\xe9" in written


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (make_xliff("a", 'source-language="en" target-language="fr"'), "target language is fr"),
        (make_xliff("a", rest='<target xml:lang="fr">b</target>'), "target language is fr"),
        (make_xliff("a", 'source-language="es"'), "source language is es"),
        ('<xliff version="2.0" srcLang="en" trgLang="ja"/>', "target language is ja"),
        ("\n" + make_xliff("a & b"), "line 2: this is not well-formed"),
        ('<!DOCTYPE xliff [<!ENTITY é "b">]>' + make_xliff("&é;"), "no entities such as &é;"),
        (make_xliff("<g>" * 200 + "</g>" * 200), "limit of 100 elements"),
        ("<tmx/>", "root element is <tmx>"),
    ],
    ids=range(8),
)
def test_invalid_input_raises(text, message):
    with pytest.raises(nmt.NmtError, match=message):
        translate_document("a.xliff", text.encode(), uppercase_translate)


def get_targets(document):
    return re.findall(r"<target[^>]*>(.*?)</target>", document.text, re.S)


def make_version_2(content, attributes=""):
    root = '<xliff version="2.0" srcLang="en" trgLang="de">'
    return f'{root}<file id="f"><unit id="1"{attributes}>{content}</unit></file></xliff>'


def make_mark(mark_id, text=""):
    return f'<mrk mtype="seg" mid="{mark_id}"' + (f">{text}</mrk>" if text else "/>")


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        (f"{make_mark(1, 'Eins.')} {make_mark(2)}", ("Eins.", "TWO.")),
        (make_mark(1, "Eins."), ("Eins.", "TWO.")),
        (make_mark(2, "Zwei."), ("ONE.", "Zwei.")),
    ],
)
def test_only_the_untranslated_segments_of_a_target_are_filled(target, expected):
    segments = f"<seg-source>{make_mark(1, 'One.')} {make_mark(2, 'Two.')}</seg-source>"
    text = make_xliff("One. Two.", rest=f"{segments}<target>{target}</target>")
    document = translate_document("a.xlf", text)
    assert get_targets(document) == [f"{make_mark(1, expected[0])} {make_mark(2, expected[1])}"]
    assert f"<target {MACHINE_STATE}>" in document.text


def test_unit_in_a_binary_unit_is_translated():
    text = make_xliff("Dog").replace("<body>", '<body><bin-unit id="b"><bin-source/>')
    document = translate_document("a.xlf", text.replace("</body>", "</bin-unit></body>"))
    assert get_targets(document) == ["DOG"]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('a <ph>&lt;img alt="<sub>cat</sub>"></ph>', 'A <ph>&lt;img alt="<sub>CAT</sub>"></ph>'),
        ('a <g id="1" translate="no">cat</g>', 'A <g id="1" translate="no">cat</g>'),
    ],
)
def test_subflows_are_translated_and_protected_text_is_not(source, expected):
    assert get_targets(translate_document("a.xlf", make_xliff(source))) == [expected]


@pytest.mark.parametrize(
    ("marked_sources", "attributes"),
    [
        (['«a» <sm id="m" translate="no"/>b &amp; c<em startRef="m"/> «d»'], ""),
        (['«a» <sm id="m" translate="no"/>b', 'c<em startRef="m"/> «d»'], ""),
        (['«a» <mrk id="m" translate="no">b <mrk id="n" translate="yes">«c»</mrk></mrk>'], ""),
        (['a <mrk id="m" translate="yes">«b»</mrk> c'], ' translate="no"'),
        (['«a» <sm id="m" type="term"/>«b»<em startRef="m"/>'], ""),
    ],
)
def test_translate_annotations_set_what_is_translated(marked_sources, attributes):
    sources = (re.sub("[«»]", "", source) for source in marked_sources)
    content = "".join(f"<segment><source>{source}</source></segment>" for source in sources)
    document = translate_document("a.xlf", make_version_2(content, attributes))
    expected = [re.sub("«(.)»", lambda match: match[1].upper(), s) for s in marked_sources]
    assert get_targets(document) == expected


def test_indented_sentence_is_translated_whole():
    sources = []
    translate_document("a.xlf", make_xliff("A dog runs\n    across it."), record_sources(sources))
    assert sources == ["A dog runs across it."]


def test_copy_stays_untranslated_in_the_file_and_in_the_report():
    document = translate_document("a.xlf", make_xliff("Unpublish"), list)
    assert '<target state="needs-translation">Unpublish<' in document.text
    assert (document.report.translated_count, document.report.copied_count) == (0, 1)
    assert get_targets(translate_document("a.xlf", document.text)) == ["UNPUBLISH"]


def test_exceeded_width_and_a_stale_target_are_reported():
    narrow = make_xliff("A dog").replace('id="1"', 'id="1" maxwidth="3" size-unit="char"')
    stale = make_xliff("A dog", rest='<target state="new">[TODO]</target>')
    notes = [translate_document("a.xlf", text).report.format_notes() for text in (narrow, stale)]
    assert notes == [
        ["Line 1: the translation has 5 characters, which exceeds maxwidth=3"],
        ["Line 1: its target is kept, though its state is new"],
    ]


@pytest.mark.parametrize(("declared", "actual"), [("ISO-8859-1", "utf-8"), ("UTF-8", "cp1252")])
def test_encoding_option_overrides_the_declaration(declared, actual):
    text = f'<?xml version="1.0" encoding="{declared}"?>' + make_xliff("café")
    content = translate_document("a.xlf", text.encode(actual), encoding=actual).to_bytes()
    assert ElementTree.fromstring(content).findtext(".//target") == "CAFÉ"


def test_too_many_elements_raise_with_the_limit(monkeypatch):
    monkeypatch.setattr("nmt.documents.xliff.xml_tree.MAX_ELEMENT_COUNT", 50)
    with pytest.raises(nmt.NmtError, match="limit of 50 elements"):
        translate_document("a.xlf", make_xliff("<x/>" * 50))
