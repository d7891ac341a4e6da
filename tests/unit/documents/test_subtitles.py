"""SRT and WebVTT files, with a fake model."""

import re

import pytest

import nmt
from tests.helpers.documents import record_sources, translate_document, uppercase_translate

MACHINE_NOTE = "NOTE Machine translation from en by nmt, not reviewed."
# «text» is what gets translated.
SRT = r"""7
00:00:01,000 --> 00:00:02,500 X1:40 X2:600
«A man sees
the dog.»

8
00:00:03,000 --> 00:00:04,000
{\an8}<font color="red">«Look»</font> «there!»
9
00:00:05,000 --> 00:00:06,000

10
0:00:07.00 --> 0:00:08.00
-«Who is it»
- ANNA: «The cat.»

«A stray line.»


11
00:00:09,000 --> 00:00:10,000
1984"""
VTT = """WEBVTT - a title
Kind: captions

STYLE
::translate_cue(.loud) { color: red }

NOTE a remark
on two lines

REGION
id:left

first cue
00:01.000 --> 00:02.000 line:0 align:start
<v.loud Anna Lee>«Tom» &amp; <c.loud>«the dog»</c></v>
<v Ben>«one» &lt; «two»&nbsp;«cats»

01:00:03.000 --> 01:00:04.000
♪ «A man» <01:00:03.500>«sings» ♪

NOTE the end
"""
TIMING = "1\n00:00:01,000 --> 00:00:02,000\n"


def translate_cue(text, translate, name="a.srt", **options):
    document = translate_document(name, (TIMING + text).encode(), translate, **options)
    return document.to_bytes().decode().removeprefix(TIMING)


@pytest.mark.parametrize(("name", "marked"), [("a.srt", SRT), ("a.vtt", VTT)], ids=["srt", "vtt"])
@pytest.mark.parametrize(
    ("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r", "utf-16")]
)
def test_only_the_words_change(name, marked, newline, encoding):
    before = re.sub("[«»]", "", marked)
    after = re.sub("«(.*?)»", lambda match: match[1].upper(), marked, flags=re.S)
    after = after.replace("STYLE", f"{MACHINE_NOTE}\n\nSTYLE")
    before, after = (text.replace("\n", newline).encode(encoding) for text in (before, after))
    assert translate_document(name, before).to_bytes() == after


@pytest.mark.parametrize(("name", "marked"), [("a.srt", SRT), ("a.vtt", VTT)], ids=["srt", "vtt"])
def test_untrained_model_keeps_timings_and_tags(untrained_run, name, marked):
    def get_markup(text):
        return re.findall(r".*-->.*|<[^<>]+>|\{\\an8\}|\n\n", text)

    before = re.sub("[«»]", "", marked)
    document = translate_document(name, before.encode(), nmt.load(untrained_run).translate)
    assert get_markup(document.text.replace(f"{MACHINE_NOTE}\n\n", "")) == get_markup(before)
    assert not document.report.skipped_count and "A man sees" not in document.text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I went to\nLondon.", ["I went to London."]),
        ("Stop.\nCome back", ["Stop.", "Come back"]),
        ("- Well\n- What?", ["Well", "What?"]),
        ("- Yes. - No - never.", ["Yes.", "No - never."]),
        ("[door opens]\nHello", ["[door opens]", "Hello"]),
        ("私は\n猫です", ["私は猫です"]),
    ],
)
def test_wrapped_lines_are_joined_and_speaker_turns_are_split(text, expected):
    sources = []
    assert translate_cue(text, record_sources(sources, list)) == text
    assert sources == expected


@pytest.mark.parametrize(
    ("translation", "expected"),
    [
        ("Ich weiß, dass er es ist.", "Ich weiß,\ndass er es ist."),
        ("彼がそうだと、私は知っています。", "彼がそうだと、\n私は知っています。"),
        ("Ja.", "Ja."),
    ],
)
def test_translation_fills_the_lines_of_its_source(translation, expected):
    assert translate_cue("I know that\nit is him.", lambda lines: [translation]) == expected


def test_term_keeps_its_period():
    assert translate_cue("Acme", lambda lines: ["Acme Inc."], terms=["Acme Inc."]) == "Acme Inc."


def test_webvtt_text_is_escaped():
    header = "WEBVTT\n\n" + TIMING
    document = translate_document("a.vtt", (header + "Hi").encode(), lambda lines: ["<b> --> &"])
    assert document.text.endswith(TIMING + "&lt;b&gt; --&gt; &amp;")


def test_encoding_is_kept_if_it_can_encode_the_translation():
    content = (TIMING + "café").encode("cp1252")
    assert translate_document("a.srt", content, encoding="cp1252").to_bytes().endswith(b"CAF\xc9")
    converted = translate_document("a.srt", content, lambda lines: ["犬"], encoding="cp1252")
    assert converted.to_bytes().decode().endswith("犬")
    with pytest.raises(nmt.NmtError, match="line 3: this is not UTF-8"):
        translate_document("a.srt", content)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Plain text.", "found no timing"),
        (TIMING + "Hi\n\n2\n00:0x --> 1\nHo", "line 6: invalid timing"),
    ],
)
def test_invalid_subtitles_raise(text, message):
    with pytest.raises(nmt.NmtError, match=message):
        translate_document("a.srt", text.encode(), uppercase_translate)


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("WEBVTT\nLanguage: en\n\n", f"WEBVTT\nLanguage: de\n\n{MACHINE_NOTE}\n\n"),
        ("WEBVTT\n", f"WEBVTT\n\n{MACHINE_NOTE}\n\n"),
        ("", f"WEBVTT\n\n{MACHINE_NOTE}\n\n"),
    ],
)
def test_webvtt_is_marked_as_a_machine_translation(header, expected):
    cue = "00:01.000 --> 00:02.000\n"
    assert translate_document("a.vtt", f"{header}{cue}Hi").text == f"{expected}{cue}HI"


def make_srt(*texts, step_seconds=1):
    starts = range(0, 60, step_seconds)
    return "\n".join(
        f"{index}\n00:00:{start:02},000 --> 00:00:{start:02},900\n{text}\n"
        for index, (start, text) in enumerate(zip(starts, texts, strict=False), 1)
    )


@pytest.mark.parametrize(
    ("texts", "step_seconds", "expected"),
    [
        (["A man\nsees", "<i>the dog.</i>", "Yes."], 1, ["A man sees the dog.", "Yes."]),
        (["I went to", "London."], 1, ["I went to London."]),
        (["I went to", "London."], 5, ["I went to", "London."]),
        (["Hello", "Goodbye"], 1, ["Hello", "Goodbye"]),
        (["I went", "- Where?"], 1, ["I went", "Where?"]),
        (list("abcde"), 1, ["a b c d", "e"]),
    ],
)
def test_sentence_is_translated_whole_across_cues(texts, step_seconds, expected):
    sources = []
    text = make_srt(*texts, step_seconds=step_seconds)
    document = translate_document("a.srt", text, record_sources(sources))
    assert (sources, document.text) == (expected, text.upper().replace("I>", "i>"))
    assert document.report.translated_count == len(texts)


def test_cues_are_translated_separately_if_one_would_be_left_empty():
    translations = {"Thank you very much.": "Danke.", "Thank you": "Danke", "very much.": "sehr."}
    text = make_srt("Thank you", "very much.")
    document = translate_document("a.srt", text, lambda lines: [*map(translations.get, lines)])
    assert document.text == make_srt("Danke", "sehr.")
