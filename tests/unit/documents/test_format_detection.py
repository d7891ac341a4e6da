"""Detection of document formats, unsupported formats and plain text."""

from pathlib import Path

import pytest

from nmt.documents.formats import detect_format

UNSUPPORTED_SAMPLES = [
    ("en.json", '{\n  "title": "Settings"\n}\n', "JSON"),
    ("en.json", '[\n  "Save",\n  "Open"\n]\n', "JSON"),
    ("en.yml", "en:\n  buttons:\n    save: Save changes\n", "YAML"),
    ("strings.xml", '<?xml version="1.0"?>\n<resources/>', "XML"),
    ("strings.xml", '<resources>\n<string name="a">A</string>', "XML"),
    ("page.html", '<!DOCTYPE html>\n<html lang="en">', "HTML"),
    ("doc.md", "# Start\n\n```sh\nmake install\n```\n", "Markdown"),
    ("doc.md", "| Name | Size |\n|---|---|\n", "Markdown"),
    (
        "a.properties",
        "# Main\ntitle=Settings\nbutton.save=Save\nerror = No {0}.\n",
        "Java .properties",
    ),
    ("Main.strings", '/* Title */\n"title" = "Settings";\n', "Apple .strings"),
    ("a.rtf", "{\\rtf1\\ansi", "RTF"),
]


def get_format_name(name, content, encoding="utf-8"):
    content = content.encode(encoding) if isinstance(content, str) else content
    detected = detect_format(name and Path(name), content, ("en", "arb"))
    return detected and detected.name


@pytest.mark.parametrize(("name", "content", "expected"), UNSUPPORTED_SAMPLES)
def test_unsupported_format_is_detected_by_suffix_or_content(name, content, expected):
    assert get_format_name(name.upper(), "A dog runs.") == expected
    assert get_format_name(f"{name}.gz", "A dog runs.") == expected
    assert get_format_name(None, content) == expected
    assert get_format_name(None, content.replace("\n", "\r\n"), "utf-16") == expected


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("A.SRT", "", "SRT"),
        ("a.pot", "", "PO"),
        ("a.txt", "1\n00:00:01,000 --> 00:00:02,000\n", "SRT"),
        ("a.srt", "\ufeffWEBVTT\n", "WebVTT"),
        ("a.xml", '<?xml version="1.0"?>\n<!-- a > b -->\n<xliff version="1.2">', "XLIFF"),
        (None, '# A title\n#\nmsgid ""\nmsgstr ""\n', "PO"),
        (None, 'msgctxt "a"\nmsgid "A dog."\nmsgstr ""\n', "PO"),
        ("a.docx", b"PK\x03\x04\x14\x00", "Word (docx)"),
        ("a.txt", b"%PDF-1.7\n", "PDF"),
        (None, b"PK\x03\x04\x14\x00", "a ZIP archive or an office document such as docx"),
    ],
)
def test_document_format_is_detected_by_suffix_or_content(name, content, expected):
    assert get_format_name(name, content) == expected


@pytest.mark.parametrize("name", [None, "a.txt", "train.en", "dev.arb", "README"])
@pytest.mark.parametrize(
    "text",
    [
        "",
        "1\nA dog runs.\n",
        "WEBVTT is a format.\n",
        "msgid is a keyword.\n",
        "[Music]\nA dog runs.\n",
        "[1] A dog runs.\n",
        "{name} has a dog.\n",
        '{"A dog runs."}\n',
        '["A dog runs."]\n',
        "<b>A dog</b> runs.\n<p>A cat sits.</p>\n",
        "# A dog runs.\n- Run `ls` and see [this](a.md).\n1. **Now**\n",
        "Anna: A dog runs.\nBen: A cat sits.\n",
        "Ingredients:\n  Flour: 200 g\n",
        "note: a dog runs\nwarning: a cat sits\n",
        "x = 1\ny = 2\n",
        "E=mc2 is a formula.\nA dog runs.\n",
        '"Dog" = "Hund" is a pair.\n',
        "---\nA dog runs.\n",
        "PK is short for Pakistan.\n",
        "GIF89a is an image format.\n",
        "A dog\0runs.\n",
    ],
)
def test_plain_text_has_no_format(name, text):
    assert get_format_name(name, text) is None
