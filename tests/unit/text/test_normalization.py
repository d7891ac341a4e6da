"""Invisible characters never change what the model reads."""

import pytest

from tests.helpers.fake_translation import get_model_sources, translate

INVISIBLE = [
    *"\xad\u061c\u200b\u200c\u200d\u200e\u200f\u202a\u202c\u202e\u2060\u2066\u2068\u2069\ufeff",
    *("&shy;", "&#173;", "&#x200B;", "&zwnj;", "&lrm;"),
]


@pytest.mark.parametrize("character", INVISIBLE)
def test_model_reads_the_clean_line(character):
    line = "A man sees the dog. A hat."
    for offset in range(len(line) + 1):
        sources = get_model_sources(line[:offset] + character + line[offset:])
        assert sources == ["A man sees the dog.", "A hat."]


@pytest.mark.parametrize(
    ("line", "reply", "expected"),
    [
        ("A man sees \u2068{name}\u2069.", "#0 sieht", "\u2068{name}\u2069 sieht"),
        ("\u2068{name}\u2069 sees", "Ein #0 sieht", "Ein \u2068{name}\u2069 sieht"),
        ("\u202bA dog.\u202c", "Ein Hund.", "\u202bEin Hund.\u202c"),
        ("\u2068A dog\u2069 sees.", "Ein Hund.", "Ein Hund."),
        ("A man sees Жу\xadк.", "#0 sieht", "Жу\xadк sieht"),
        ("A man sees می\u200cروم.", "#0 sieht", "می\u200cروم sieht"),
        ("A man sees 👩\u200d🚀.", "#0 sieht", "👩\u200d🚀 sieht"),
    ],
)
def test_invisible_characters_stay_with_copied_text(line, reply, expected):
    assert translate(line, lambda source: reply) == expected


@pytest.mark.parametrize(("language", "line"), [("fa", "من می\u200cروم"), ("si", "ශ්\u200dරී ලංකා")])
def test_model_reads_the_joiners_of_its_corpus(language, line):
    options = {"languages": (language, "en")}
    assert get_model_sources(line, source_characters=line, **options) == [line]
    without_joiners = line.replace("\u200c", "").replace("\u200d", "")
    assert get_model_sources(line, source_characters=without_joiners, **options) == [
        without_joiners
    ]
