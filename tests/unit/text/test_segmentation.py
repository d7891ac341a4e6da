"""Segmentation and restoration of lines, with a fake model."""

import gc
import re
import time

import pytest
import regex
from hypothesis import example, given, settings
from hypothesis import strategies as st

from nmt.search.beam_search import Hypothesis
from nmt.text.placeholders.spans import find_spans
from nmt.text.preprocessor import ICU_NOTE, UNKNOWN_CHARACTER_NOTE, Preprocessor
from nmt.text.special_tokens import PLACEHOLDER_IDS
from tests.helpers.fake_translation import (
    TOKENIZER,
    WORDS,
    FakeSearcher,
    encode_line,
    get_model_sources,
    reply_in_order,
    run_pipeline,
    translate,
)

SPANS = [
    *("{name}", "{0}", "{}", "${x}", "{{x}}", "{{ user.name }}", "{n, number}", "{0:>{width}}"),
    *(
        "%[2]d",
        "%Id",
        "%,d",
        "%tY",
        "%0:s",
        "%1%",
        "%C",
        "%#@dogs@",
        "%PRODUCTNAME",
        "[[user]]",
        "$t(dog)",
        "%(a b)s",
        "%name%",
        "$(ARG1)",
    ),
    *(
        "`ls -l`",
        "``[^\\x00-\\x7F]``",
        "`a. B <c>`",
        "--dry-run",
        "--out=a.txt",
        r"C:\new\table.txt",
    ),
    *(r"C:\Program Files (x86)\nmt\a.exe", r"\\server\share", r"%APPDATA%\nmt"),
    *("%s", "%1$s", "%(n)d", "%.2f", "%@", "%%", "&nbsp;", "&amp;", "&#39;", "<br>", "<br/>"),
    *("https://example.com/a_(b)?q=1&r=%20#top", "www.example.org", "example.com/x"),
    *(
        "https://example.org/wiki/北京",
        "https://example.org/Ko\u0308ln",
        "o'hara+x@mail.example.org",
    ),
    *(
        '<img src="a.png" alt="a > b">',
        "<!-- a > b -->",
        "🙂",
        "👩🏽\u200d🚀",
        "🇩🇪",
        "1\ufe0f\u20e3",
    ),
]


@pytest.mark.parametrize("span", SPANS)
def test_protected_span_is_masked_and_restored(span):
    line = f"A man sees {span} and a dog."
    assert re.fullmatch(r"A man sees ?#0 and a dog\.", *get_model_sources(line))
    assert translate(line) == line


@pytest.mark.parametrize(
    "line",
    [
        *(
            "I am 50% sure.",
            "A < b and c > d",
            "Get 50%off for you & me at $50",
            "Dr. Lee paid 3.50.",
        ),
        *("A man -- the dog--sees it`s hat.", "The dogs' hat and/or 2 * 3 * 4.", 'A "red" (hat).'),
        *("'ena a man sees", "A man sees e.g. a dog.", "The U.S. man sees."),
    ],
)
def test_ordinary_text_is_not_masked(line):
    (source,) = get_model_sources(line)
    assert source.lower() == line.lower()


@pytest.mark.parametrize(
    ("line", "language", "expected"),
    [
        ("A man sees.  It's red! It's a hat?", "en", ["A man sees.", "It's red!", "It's a hat?"]),
        ("你好，世界。我是猫！こんにちは", "zh-CN", ["你好，世界。", "我是猫！", "こんにちは"]),
        ("「你好。我是猫！」世界。", "zh", ["你好。", "我是猫！", "世界。"]),
        ("Ein Hund sieht. Ein Mann auch.", "Elvish", ["Ein Hund sieht.", "Ein Mann auch."]),
        ("Der 2. Mann sieht z. B. Node.JS an.", "de_AT", ["Der 2. Mann sieht z. B. Node.JS an."]),
        ("<p>A man</p><p><b>A <i>dog</i></b></p>", "en", ["A man", "A#0 dog#1"]),
        ("<b>A man sees. A dog.</b> 🙂", "en", ["A man sees.", "A dog."]),
        (
            "a man\u2028a dog\x0ca hat\rred\tthe hat",
            "en",
            ["a man", "a dog", "a hat", "red", "the hat"],
        ),
        ("He left Yahoo! last year.", "en", ["He left Yahoo! last year."]),
        ('"A dog?" the man sees.', "en", ['"A dog?" the man sees.']),
        ('The man sees, "A dog. A hat."', "en", ["The man sees,", "A dog.", "A hat."]),
        ('The man sees "a dog." A hat.', "en", ['The man sees "a dog."', "A hat."]),
        ("A man sees.[1] A dog sees.", "en", ["A man sees.", "A dog sees."]),
        ("A man sees.🙂 A dog sees.", "en", ["A man sees.", "A dog sees."]),
        ("1) A man sees. 2) A dog sees.", "en", ["A man sees.", "A dog sees."]),
        ("A **red** dog and a [hat](a.html).", "en", ["A#0 red#1 dog and a#2 hat#3."]),
        ("A man at {h}:{m} on %A, %d %B.", "en", ["A man at #0 on #1."]),
        ("A dog sees .The man sees .", "en", ["A dog sees .", "The man sees ."]),
        ("A dog sees.a man sees.the hat", "en", ["A dog sees.", "A man sees.", "the hat"]),
        ("A dog sees.2 men see.", "en", ["A dog sees.", "2 men see."]),
        ("A dog sees.² A man sees.", "en", ["A dog sees.", "A man sees."]),
        ("A dog sees the U.S. A man sees.", "en", ["A dog sees the U.S.", "A man sees."]),
        ("| A dog | A man |The hat|", "en", ["A dog", "A man", "The hat"]),
        ("• A dog • A man", "en", ["A dog", "A man"]),
        ("## A dog sees. ##", "en", ["A dog sees."]),
        ("A man sees (a) a dog and (b) a hat.", "en", ["A man sees#0 a dog and#1 a hat."]),
        ("a\0man", "en", ["a#0 man"]),
        ("我是https://example.com/a，你好", "zh", ["我是#0，你好"]),
        ("See www.example.com.", "en", ["See #0."]),
    ],
)
def test_line_is_split_into_sentences(line, language, expected):
    assert get_model_sources(line, languages=(language, "zh")) == expected
    output = translate(line, languages=(language, language))
    assert output.replace(" ", "").lower() == line.replace(" ", "").lower()


@pytest.mark.parametrize(
    "template",
    [
        *(
            '"{} {}"',
            "({} {})",
            "[{} {}]",
            "**{}** {}",
            "_{} {}_",
            "“{}” “{}”",
            "« {} {} »",
            "'{} {}'",
        ),
        *(
            "„{} {}“",
            "{}\u200e {}",
            "{}\u200b {}",
            "{}\u200f {}",
            '("{}") {}',
            "***{}*** *{}*",
            "****{}** {}**",
        ),
        *(
            "1) {} {}",
            "a) {} {}",
            "(3) {} {}",
            "iv. {} {}",
            "1.2.3 {} {}",
            "> - [x] {} {}",
            "① {} {}",
        ),
        *(
            "-{} -{}",
            '-"{} {}"',
            "• 12. **{} {}**",
            "## {} {}",
            '"1) {}" {}',
            "\u2068{}\u2069 \u202a{}\u202c",
        ),
    ],
)
def test_markers_and_enclosing_marks_bypass_the_model(template):
    line = template.format("A dog sees.", "The man sees!")
    result, sources = run_pipeline(line, reply_in_order("Ein Hund.", "Ein Mann!"))
    assert sources == ["A dog sees.", "The man sees!"]
    assert result.candidates[0].text == template.format("Ein Hund.", "Ein Mann!")


@pytest.mark.parametrize("separator", [".", "…", "... ", "?", "‽ ", ".\u200b", ".)"])
def test_sentences_split_without_a_period_and_space(separator):
    line = f"A dog sees{separator}The man sees."
    result, sources = run_pipeline(line, reply_in_order("Ein Hund.", "Ein Mann."))
    assert len(sources) == 2
    assert re.fullmatch(
        rf"Ein Hund{re.escape(separator)} ?\S*Ein Mann\.", result.candidates[0].text
    )


def test_every_unicode_terminator_ends_a_sentence():
    characters = "".join(map(chr, range(0x1E000)))
    for terminator in [*regex.findall(r"\p{Sentence_Terminal}", characters), "។", "།", "\u037e"]:
        assert len(get_model_sources(f"A dog sees{terminator} The man sees.")) == 2, terminator


@pytest.mark.parametrize(
    ("language", "first", "second"),
    [
        ("el", "Πού είσαι;", "Είμαι εδώ."),
        ("km", "ខ្ញុំទៅ។", "គាត់មក។"),
        ("bo", "ང་འགྲོ།", "ཁོ་ཡོང་།"),
        ("ar", "الكلب يجري.", "الرجل يلعب."),
        ("he", "הכלב רץ.", "האיש משחק."),
    ],
)
def test_sentences_split_in_other_scripts(language, first, second):
    options = {"languages": (language, "en"), "source_characters": first + second}
    assert get_model_sources(f"{first}\u200f {second}", **options) == [first, second]


def test_terminator_outside_enclosing_marks_is_read_once():
    result, sources = run_pipeline('"A dog sees"?', lambda source: "Sieht ein Hund?")
    assert (sources, result.candidates[0].text) == (["A dog sees?"], '"Sieht ein Hund"?')


@pytest.mark.parametrize("line", ["", " \t ", "\0", "12.5", "---", "🙂 {x}", "<p></p>", "\ud800"])
def test_line_without_words_is_copied_without_a_note(line):
    result, sources = run_pipeline(line)
    assert (sources, result.candidates[0].text, result.notes) == ([], line, ())


def test_unknown_characters_bypass_the_model():
    line = "A man sees Дмитрий Иванов and Zoë for 5 €."
    assert get_model_sources(line) == ["A man sees #0 and #1 for 5 #2."]
    assert get_model_sources("The man’s “cafe\u0301”…") == ['The man\'s "café"...']
    assert translate("A man sees Zoe\u0308.", lambda source: "#0 sieht") == "Zoe\u0308 sieht"
    result, sources = run_pipeline("Привет, мир! नमस्ते")
    assert (sources, result.notes, result.origin) == ([], (UNKNOWN_CHARACTER_NOTE,), "copied")


def test_target_script_of_a_joint_tokenizer_is_unknown_in_the_source():
    assert get_model_sources("A man sees 世界", source_characters="Aabc") == ["A man sees #0"]


def test_icu_message_is_copied_and_reported():
    line = "You have {n, plural, one {# hat} other {# hats}}."
    result, sources = run_pipeline(line)
    assert (sources, result.candidates[0].text, result.notes) == ([], line, (ICU_NOTE,))


def test_raw_input_is_neither_masked_nor_split():
    inputs = Preprocessor(TOKENIZER, ("en", "de"), 3).encode_raw([" A {x}. A <b>dog</b>. ", "  "])
    assert TOKENIZER.decode([i.token_ids for i in inputs]) == ["A {x}. A <b>dog</b>.", ""]


def test_order_constrains_only_tags_their_contents_and_positional_directives():
    line = "a {x} a <b>a {y} a</b> a %s a %2$s a %d a"
    (model_input,) = encode_line(line, Preprocessor(TOKENIZER, ("en", "de"), 60))
    assert model_input.predecessor_masks == (0, 0, 0b10, 0b110, 0b1110, 0, 0b11110)


def test_overlong_sentence_is_split_at_clauses_and_joined(monkeypatch):
    line = "A man sees the red hat, the dog sees the man and the man sees a dog."
    monkeypatch.setattr("nmt.text.preprocessor._SPLIT_LENGTH_FACTOR", 1)
    model = reply_in_order("Ein Mann.", "Ein Hund.", "Hund sieht.")
    result, sources = run_pipeline(line, model, max_token_count=9)
    assert sources == ["A man sees the red hat,", "the dog sees the man", "The man sees a dog."]
    assert result.candidates[0].text == "Ein Mann, ein Hund und Hund sieht."


@pytest.mark.parametrize(
    ("line", "replies", "target", "expected"),
    [
        ("\t A man. A dog.  ", ["你好。", "世界。"], "zh", "\t 你好。世界。  "),
        ("<b>你好。</b>世界。", ["Ein Mann.", "Ein Hund."], "de", "<b>Ein Mann.</b> Ein Hund."),
        ("「你好。」世界。", ["Ein Mann.", "Ein Hund."], "de", "“Ein Mann.” Ein Hund."),
        ("A <b>red</b> hat", ["Hund#0 sieht#1."], "de", "Hund <b>sieht</b>."),
        ("a <b>red</b> hat", ["ein #0Hund #1sieht"], "de", "ein <b>Hund</b> sieht"),
        ("a <b>red</b> hat", ["我是#0猫#1。"], "zh", "我是<b>猫</b>。"),
        ("{a} sees {b}", ["#1#0sieht"], "de", "{b} {a} sieht"),
        ("a {n}px hat", ["ein #0px Hund"], "de", "ein {n}px Hund"),
        ("a&nbsp;man", ["ein #0 Mann"], "de", "ein&nbsp;Mann"),
        ("A man sees {x}.", ["Ein Mann sieht.#0"], "de", "Ein Mann sieht {x}."),
        ("see http://a.example/ now", ["我是#0猫"], "zh", "我是http://a.example/ 猫"),
        ("see http://a.example now", ["sieht #0/Hund"], "de", "sieht http://a.example /Hund"),
        ("a man", ["ein %s Mann <b> www.example.com"], "de", "ein Mann"),
        ("a man", ["{x}"], "de", "a man"),
        ("a {x} man", ["ein { #0 } Mann"], "de", "ein {x} Mann"),
    ],
)
def test_outputs_are_joined_with_the_target_spacing(line, replies, target, expected):
    assert translate(line, reply_in_order(*replies), languages=("en", target)) == expected


PARTS = st.sampled_from(
    [*WORDS, *SPANS, "<b>", "</b>", "<p>", "世界。", "Жук", ". ", ", ", " ", " "]
)
NOISE = st.text("<>{}%$&@/:.;#=\"'()*_`-sw1 \0\r\u200b\u2028\u0301猫", max_size=4) | st.text(
    max_size=2
)
OUTPUT_PARTS = st.sampled_from(
    [*WORDS, *"<>{}%$&@/:.;`\\猫 ", "%s", "<b>", "www.", "com", "🙂", "http://", "--"]
)


class ArbitrarySearcher(FakeSearcher):
    """Returns any output that search allows: some text, and each placeholder once, in order."""

    def search_one(self, model_input):
        draw, ids, emitted = self.model, [], 0
        while True:
            ids += TOKENIZER.encode_line("".join(draw(st.lists(OUTPUT_PARTS, max_size=3))))[1:]
            masks = enumerate(model_input.predecessor_masks)
            ready = [i for i, mask in masks if not emitted >> i & 1 and mask & emitted == mask]
            if not ready:
                return [Hypothesis(ids + TOKENIZER.encode_line("Hund"), 0.0)]
            index = draw(st.sampled_from(ready))
            ids.append(PLACEHOLDER_IDS[index])
            emitted |= 1 << index


@settings(max_examples=200, deadline=None)
@given(st.lists(PARTS, max_size=40).map(" ".join), st.integers(4, 60), st.data())
def test_spans_survive_any_model_output(line, max_token_count, data):
    searcher = ArbitrarySearcher(data.draw, TOKENIZER)
    output = translate(line, searcher=searcher, max_token_count=max_token_count)
    expected, actual = ([span.text for span in find_spans(text)] for text in (line, output))
    assert sorted(actual) == sorted(expected)
    ordered = {"<b>", "</b>", "<p>", "%s", "%@", "%.2f", "{}", "%Id", "%C"}
    assert [text for text in actual if text in ordered] == [t for t in expected if t in ordered]
    assert output.count("Жук") == line.count("Жук")


@settings(max_examples=400, deadline=None)
@given(st.lists(PARTS | NOISE, max_size=60).map("".join), st.integers(1, 60))
@example(" \u0301a", 3)
def test_any_line_keeps_its_outer_space_spans_and_letters(line, max_token_count):
    for model_input in encode_line(line, Preprocessor(TOKENIZER, ("en", "de"), max_token_count)):
        placeholder_ids = [token for token in model_input.token_ids if token < PLACEHOLDER_IDS.stop]
        assert placeholder_ids == list(PLACEHOLDER_IDS[: len(model_input.predecessor_masks)])
    output = translate(line, max_token_count=max_token_count)
    assert output.startswith(line[: len(line) - len(line.lstrip())])
    assert output.endswith(line[len(line.rstrip()) :])
    visible_line, visible_output = line.replace("\u200b", ""), output.replace("\u200b", "")
    assert all(span.text in visible_output for span in find_spans(visible_line))
    assert visible_output.lower().count("hund") == visible_line.lower().count("hund")
    assert output.count("\n") == line.count("\n")


@pytest.mark.parametrize(
    "unit",
    [
        *(
            "a",
            "a ",
            '"A. ',
            "<a ",
            '<a b="',
            "{",
            "{a}b",
            "%",
            "a@",
            "a.",
            "<!--",
            "http://(",
            "猫",
        ),
        *("(", "*a ", "`a ", "1 ", "1) ", "a/", "a\\", "A B", "a\xad", ". ", "[a](", "- ", "Ab "),
    ],
)
def test_processing_time_is_linear_in_line_length(unit):
    def measure_seconds(length):
        line = unit * (length // len(unit))
        start_time = time.process_time()
        output = translate(line)
        assert regex.sub(r"[ \xad]", "", output).lower() == regex.sub(r"[ \xad]", "", line).lower()
        return time.process_time() - start_time

    gc.disable()  # One full collection of the test process takes longer than a line.
    try:
        assert measure_seconds(24_000) < 20 * measure_seconds(3_000) + 0.3
    finally:
        gc.enable()
