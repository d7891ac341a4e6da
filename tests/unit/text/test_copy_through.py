"""Unseen names, long numbers, identifiers and paths bypass the model; other text does not."""

import pytest

import nmt
from nmt.text.placeholders.copy_through import find_codes, find_unseen_names
from nmt.text.placeholders.word_prefixes import (
    WordPrefixes,
    collect_word_prefixes,
    hash_word_prefixes,
)

CORPUS = [
    "The skateboarder Tom paid 2.5 dollars for an MP3.",
    "Ein Straßenfest 030-4711230 getName",
]


@pytest.mark.parametrize(
    "code",
    [
        *(
            "1,250.75",
            "5 000",
            "1 250 000",
            "5\u202f000",
            "1'000",
            "555 0199",
            "+49 (30) 4711",
            "-5.25",
        ),
        *("\u22123.25", "+7", "-$5", ".5", "10:45", "2024-03-15", "5\u201310", "123456", "0x1F"),
        *("XK-420", "v2.10.1", "MP3", "1920x1080", "@anna", "getName", "my_file", "__init__"),
        *("config.yaml", "java.util.List", "os.getcwd()", ".gitignore", "*.txt", "-f", "-rf"),
        *(
            "/usr/bin",
            "/etc",
            "~/.config/nmt",
            "./run.sh",
            "../a",
            "src/main.py",
            "a/b/c/",
            r"bin\x.exe",
        ),
        *(
            ":count",
            "!name",
            "1e-5",
            "2.5E10",
            "30 °F",
            "5 000 km",
            "AT&T",
            "C++",
            "C#",
            "docs/images/red",
            "MMM D, YYYY",
            "~a",
            "YYYY-MM-DD",
            "dd/MM/yyyy",
            "HH:mm:ss",
            ":-)",
        ),
    ],
)
def test_code_is_one_span(code):
    for line in f"The dog has {code} now.", f"The dog has {code}.", f"{code} is a dog":
        assert [span.text for span in find_codes(line)] == [code], line


@pytest.mark.parametrize(
    "line",
    [
        "Tom paid 2.5, not 17, in 1999 on the 21st.",
        "One and/or more, e.g. he/she/it at 5 km/h - a 5-year-old.",
        "Benutzer und -gruppen: so ... oder so",
        "I am a man.",
    ],
)
def test_ordinary_text_has_no_codes(line):
    assert find_codes(line) == []


@pytest.mark.parametrize("line", ["N j, Y, P", "h:mm a", "EEEE, MMMM d, yyyy", "d.m.Y"])
def test_whole_date_format_is_a_code(line):
    assert [span.text for span in find_codes(line)] == [line]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("Kowalczyk met Tom and Éloïse.", ["Kowalczyk", "Éloïse"]),
        ("Skateboarding on the Straßenbahn, in quixotic ways.", []),
        ("EIN STRASSENFEST FOR KOWALCZYK", ["KOWALCZYK"]),
        ("我见到Priya了", ["Priya"]),
    ],
)
@pytest.mark.parametrize("is_exported", [False, True])
def test_capitalized_word_with_an_unseen_prefix_is_a_name(line, expected, is_exported):
    entries = collect_word_prefixes(CORPUS)
    prefixes = WordPrefixes(hash_word_prefixes(entries, []) if is_exported else entries, "de")
    assert [span.text for span in find_unseen_names(line, prefixes)] == expected


def test_word_prefixes_contain_no_number_or_code():
    expected = ["dolla", "ein", "for", "getna", "paid", "skate", "straß", "the", "tom"]
    assert collect_word_prefixes(CORPUS) == expected


def test_untrained_model_cannot_lose_copied_spans(untrained_run):
    lines = ["* Okonkwo sees [i]1,250.75[/i] dogs.", r"The dog < the cat.\nA dog."]
    first, second = nmt.load(untrained_run).translate(lines)
    assert first.startswith("* ")
    assert "Okonkwo" in first
    assert "[i]1,250.75[/i]" in first
    assert "<" in second
    assert r"\n" in second
