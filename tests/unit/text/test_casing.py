"""The model reads text in its corpus's case, and the translation takes the source's."""

import pytest

from nmt.text.casing import to_uppercase
from nmt.text.placeholders.word_prefixes import collect_word_prefixes
from nmt.text.tokenizer import Tokenizer
from tests.helpers.fake_translation import run_pipeline

CORPORA = {
    "en": [
        "A woman is reading a book to the black dog.",
        "Tom and I don't watch TV in Boston.",
        "The man is not running.",
    ],
    "de": [
        "Ein Hund läuft über die große Straße.",
        "Die Frau will ein Buch lesen.",
        "Der Junge sieht eine junge Frau.",
    ],
    "tr": ["İyi ışık bir iş için iyi.", "Kırmızı ışık ılık."],
    "el": ["Ο σκύλος τρέχει στον δρόμο.", "Ο σκύλος του."],
    "chr": ["ᎩᏟ ᎠᏟᏱ ᎠᏍᎦᏯ."],
    "zh": ["我在看电视。"],
}


def run(line, reply="Ein großer Hund.", language="en", target="de", corpus=None):
    corpus = corpus or CORPORA[language]
    result, (source,) = run_pipeline(
        line,
        lambda source: reply,
        languages=(language, target),
        tokenizer=Tokenizer.train(corpus * 20),
        source_characters="".join(corpus),
        word_prefixes=collect_word_prefixes(corpus),
    )
    return source, result.candidates[0].text


@pytest.mark.parametrize("convert", [str.upper, str.title, str.lower])
@pytest.mark.parametrize(
    ("language", "line"),
    [(language, line) for language in ("en", "de", "el") for line in CORPORA[language]],
)
def test_model_reads_the_corpus_casing(language, line, convert):
    converted = to_uppercase(line, language) if convert is str.upper else convert(line)
    assert run(converted, language=language)[0] == line


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("İYİ IŞIK BİR İŞ İÇİN İYİ.", "İyi ışık bir iş için iyi."),
        ("iyi ışık ılık.", "İyi ışık ılık."),
        ("Kırmızı Işık İçin İyi.", "Kırmızı ışık için iyi."),
    ],
)
def test_turkish_dotted_and_dotless_i(line, expected):
    assert run(line, language="tr")[0] == expected


@pytest.mark.parametrize(
    ("reply", "target", "expected"),
    [
        ("Ein großer Hund.", "de", "EIN GROSSER HUND."),
        ("Bir ılık iş.", "tr", "BİR ILIK İŞ."),
        ("Ο σκύλος.", "el", "Ο ΣΚΥΛΟΣ."),
        ("ძაღლი 狗", "ka", "ძაღლი 狗"),
    ],
)
def test_uppercase_source_gives_uppercase_translation(reply, target, expected):
    assert run("THE BLACK DOG.", reply, target=target)[1] == expected


def test_spans_and_unseen_names_keep_their_case_in_an_uppercase_line():
    source, text = run("OKONKWO IS READING {title} TO THE DOG.", "#0 liest #1 vor.")
    assert (source, text) == ("#0 is reading #1 to the dog.", "OKONKWO LIEST {title} VOR.")


def test_emphasized_words_are_uppercase_in_the_translation():
    source, text = run("The man is NOT running.", "Der Mann rennt#0 nicht#1.")
    assert (source, text) == ("The man is#0 not#1 running.", "Der Mann rennt NICHT.")


@pytest.mark.parametrize(
    ("language", "line"),
    [
        ("en", "Tom and I watch TV in the US."),
        ("en", "Black Dog"),
        ("de", "Ein Hund und die Frau."),
        ("chr", "ᎩᏟ ᎠᏟᏱ."),
        ("zh", "我在看TV。"),
    ],
)
def test_natural_casing_is_unchanged(language, line):
    assert run(line, language=language) == (line, "Ein großer Hund.")


def test_model_of_a_lowercase_corpus_reads_only_lowercase():
    corpus = [line.lower() for line in CORPORA["en"]]
    assert run("Tom is reading in Boston.", corpus=corpus)[0] == "tom is reading in boston."


def test_lowercase_sentence_is_unchanged_if_the_corpus_has_such_sentences():
    corpus = [line.lower() for line in CORPORA["en"]] * 20 + ["a Quiz"]
    tokenizer = Tokenizer.train(corpus[:-1])
    options = {"tokenizer": tokenizer, "source_characters": "".join(corpus)}
    assert run_pipeline("the man is reading.", **options)[1] == ["the man is reading."]
