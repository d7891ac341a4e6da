"""Glossary files, term matching, and enforcement of terms in translations."""

import pytest

import nmt
from nmt.data.readers.glossary import read_terms
from nmt.text.glossary import Glossary, find_missing_terms
from tests.helpers.fake_translation import reply_in_order, run_pipeline, translate

TERMS = {"dog": "Köter", "red hat": "Rotkappe"}


def mark_terms(line, terms):
    for term in reversed(Glossary(terms).find_terms(line)):
        line = f"{line[: term.start]}[{term.replacement}]{line[term.end :]}"
    return line


@pytest.mark.parametrize(
    ("line", "terms", "expected"),
    [
        ("Dog, DOG, dogs, hotdog, dog's", {"dog": "X"}, "[X], [X], dogs, hotdog, [X]'s"),
        ("it IT It", {"IT": "X"}, "it [X] It"),
        ("Apple apple APPLE", {"Apple": "A", "apple": "b"}, "[A] [b] [A]"),
        ("can't t-shirt shirt", {"can": "X", "shirt": "Y"}, "can't t-shirt [Y]"),
        ("a red\u00a0 hat", {"red": "X", "hat": "Y", "red hat": "Z"}, "a [Z]"),
        ("big dog house", {"big dog": "X", "dog house": "Y", "big": "Z"}, "[Z] [Y]"),
        ("C++ and C", {"C++": "X", "C": "Y"}, "[X] and [Y]"),
        ("cafe\u0301 o’clock", {"café": "X", "o'clock": "Y"}, "[X] [Y]"),
        ("子犬と犬のPC", {"犬": "dog", "子犬": "puppy", "PC": "X"}, "[puppy]と[dog]の[X]"),
        ("किताब किताबें", {"किताब": "X"}, "[X] किताबें"),
        ("See example.com", {"example.com": "example.de"}, "See [example.de]"),
        ("<dog a='dog'>dog</dog>", {"dog": "X"}, "<dog a='dog'>[X]</dog>"),
    ],
)
def test_term_matching(line, terms, expected):
    assert mark_terms(line, terms) == expected


def test_term_never_matches_inside_a_span():
    line = "https://a.org/dog dog@a.org {dog} %(dog)s $dog dog_id dog.yaml @dog /usr/dog"
    assert mark_terms(line, {"dog": "X"}) == line


@pytest.mark.parametrize(
    ("translation", "is_present"),
    [("Rad, rad", True), ("Renn-rad, rad", True), ("radio, rad", False), ("RAD rad", False)],
)
def test_target_must_occur_as_a_whole_word_as_often_as_its_source(translation, is_present):
    assert (
        not find_missing_terms(Glossary({"bike": "rad"}).find_terms("bike bike"), translation)
    ) == is_present


@pytest.mark.parametrize(
    ("line", "terms", "expected"),
    [
        ("Dog sees a dog. Dog", {"dog": "pes"}, "Pes sees a pes. Pes"),
        ("dog sees a man", {"dog": "pes"}, "pes sees a man"),
        ("Phone sees a man", {"phone": "iPhone"}, "iPhone sees a man"),
        ("A man sees the hat.", {"hat": "Hat Inc."}, "A man sees the Hat Inc."),
        ("a dog sees {x}", {"dog": "a.com <b> %s"}, "a a.com <b> %s sees {x}"),
        ("A d\xadog sees", {"dog": "pes"}, "A pes sees"),
        ("THE MAN SEES A DOG.", {"dog": "Köter"}, "THE MAN SEES A KÖTER."),
        ("A man sees Жук Ltd.", {"Жук Ltd": "Beetle"}, "A man sees Beetle."),
        ("A man sees a **red** hat.", TERMS, "A man sees a **Rotkappe**."),
        ("A man sees a red <b>hat</b>.", TERMS, "A man sees a <b>Rotkappe</b>."),
        ("A <b>man sees a red</b> hat.", TERMS, "A <b>man sees a Rotkappe</b>."),
        ("A man sees a _dog_.", TERMS, "A man sees a _Köter_."),
        ("猫犬", {"猫": "cat", "犬": "dog"}, "cat dog"),
        ("red dog", {"red": "赤", "dog": "犬"}, "赤犬"),
    ],
)
def test_target_replaces_its_source(line, terms, expected):
    assert translate(line, glossary=terms) == expected


def run_with_replies(line, *replies):
    result, sources = run_pipeline(line, reply_in_order(*replies), glossary=TERMS, n_best=5)
    return [candidate.text for candidate in result.candidates], sources


def test_only_hypotheses_with_every_term_are_candidates():
    beam = ["Hund, Rotkappe", "Köter, Rotkappe", "Hund, Hut", "Rotkappe, Köter"]
    line = "A dog sees a red hat"
    assert run_with_replies(line, beam) == ([beam[1], beam[3]], [line])


def test_only_missing_terms_are_masked():
    texts, sources = run_with_replies("A dog sees a red hat", "Köter, Hut", "Hund, #0", "#0, #1")
    assert sources == ["A dog sees a red hat", "A dog sees a #0", "A #0 sees a #1"]
    assert texts == ["Köter, Rotkappe"]


@pytest.mark.parametrize("retry", ["Ein Hund. " * 5 + "#0", "Ein Hund.#0"])
def test_term_without_a_position_becomes_a_gloss(retry):
    assert run_with_replies("<p>A dog.</p>", "Ein Hund.", retry)[0] == ["<p>Ein Hund (Köter).</p>"]


def test_untrained_model_emits_every_term(untrained_run):
    lines = ["A dog sees <b>a red hat</b>.", "No term.", "", "dog", "The dog runs and " * 40]
    translations = nmt.load(untrained_run).search(lines, glossary=TERMS, n_best=3)
    for line, translation in zip(lines, translations, strict=True):
        for text, _ in translation.candidates:
            assert [text.count(t) for t in TERMS.values()] == [line.count(s) for s in TERMS]
    assert translations[1].text == nmt.load(untrained_run).translate(["No term."])[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"glossary": TERMS, "raw": True}, "raw"),
        ({"glossary": {"dog": " "}}, "two non-empty strings"),
        ({"glossary": {"dog": "a\0"}}, "control character"),
        ({"glossary": "absent.csv"}, "Cannot read absent.csv"),
    ],
)
def test_invalid_glossary_is_refused(untrained_run, options, message):
    with pytest.raises(nmt.NmtError, match=message):
        nmt.load(untrained_run).translate(["A dog."], **options)


@pytest.mark.parametrize(
    "text",
    [
        "dog,Köter\nred hat,Rotkappe",
        "\ufeffen;de\r\ndog;Köter\r\n;\r\n red  hat ;Rotkappe\r\ndog;Köter\r\n",
        'Our terms,,\n,,\nGerman,English,Note\nKöter,dog,"rude, too"\nRotkappe,"red hat",\n',
        "Source term\tTarget term\ndog\tKöter\nred hat\tRotkappe\n",
        "term,translation\ndog,Köter\nred hat,Rotkappe\n",
        "1,dog,Köter\n2,red hat,Rotkappe\n",
    ],
)
def test_spreadsheet_variants_give_the_same_terms(tmp_path, text):
    (tmp_path / "terms.csv").write_bytes(text.encode())
    assert read_terms(tmp_path / "terms.csv", ("en", "de")) == (TERMS, [])


def test_row_with_one_term_is_reported(tmp_path):
    (tmp_path / "terms.csv").write_text("en,de\ndog,Hund\ncat,\n")
    targets, (note,) = read_terms(tmp_path / "terms.csv", ("en", "de"))
    assert targets == {"dog": "Hund"} and "the first in line 3" in note


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"dog,Hund\ncat,Katze\ndog,Tier", "line 3: 'dog' is 'Tier' here, but 'Hund' in line 1"),
        (b"en,fr\ndog,chien", "names en and fr. Save the glossary"),
        (b"dog,Hund\ndoor,T\xfcr", "line 2: this is not UTF-8 text.* as UTF-8"),
        (b"dog,Hund,chien\ncat,Katze,chat", "more than two columns.* headed en"),
        (b"en,de\n", "no row has a term"),
        (b"", "empty"),
    ],
)
def test_ambiguous_table_is_refused(tmp_path, content, message):
    (tmp_path / "terms.csv").write_bytes(content)
    with pytest.raises(nmt.NmtError, match=message):
        read_terms(tmp_path / "terms.csv", ("en", "de"))
