"""Fake translation functions, and helpers that translate a document with one."""

import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

from nmt.documents.engine import TranslationEngine
from nmt.documents.formats import detect_format

requires_gettext = pytest.mark.skipif(not shutil.which("msgfmt"), reason="requires GNU gettext")

PO_HEADER = """\
# A comment above the header
msgid ""
msgstr ""
"Project-Id-Version: shop 1.0\\n"
"Language: {language}\\n"
"Content-Type: text/plain; charset={charset}\\n"
"Plural-Forms: {rule}\\n"

"""
TEMPLATE_RULE = "nplurals=INTEGER; plural=EXPRESSION;"


class FakeTranslation(NamedTuple):
    text: str
    origin: str
    notes: tuple[str, ...]


def uppercase_translate(lines):
    """Convert everything but tags and placeholders to uppercase."""
    pattern = re.compile(r"(<[^<>]*>|\{.*?\}|%\w|\x1b\[0m)|.")
    return [pattern.sub(lambda match: match[1] or match[0].upper(), line) for line in lines]


def record_sources(sources, translate=uppercase_translate):
    """Return `translate`, wrapped to append its input to the list `sources`."""
    return lambda lines: sources.extend(lines) or translate(lines)


def translate_document(
    name, content, translate=uppercase_translate, target="de", *, existing=None, **options
):
    """Return the translated `Document`. The options are `encoding`, `terms` and `notes`."""

    def search(lines):
        notes = options.get("notes", {})
        return [
            FakeTranslation(text, "copied" if text == line else "model", notes.get(line, ()))
            for line, text in zip(lines, translate(lines) if lines else [], strict=True)
        ]

    engine = TranslationEngine(search, "en", target, options.get("terms", ()))
    content = content.encode() if isinstance(content, str) else content
    document_format = detect_format(Path(name), content)
    document = document_format.read_document(name, content, options.get("encoding"))
    if existing is not None:
        existing = existing.encode() if isinstance(existing, str) else existing
        document_format.merge(document, document_format.read_document("old", existing), engine)
    document_format.translate(document, engine)
    document.apply_edits()
    return document


def make_catalog(body, language="de", rule="nplurals=2; plural=(n != 1);", charset="UTF-8"):
    return PO_HEADER.format(language=language, rule=rule, charset=charset) + body


def make_template(body):
    return make_catalog(body, "", TEMPLATE_RULE, "CHARSET")


def run_msgfmt(content):
    """Return the messages of `msgfmt --check` on `content`, fuzzy entries included, if it fails."""
    command = ["msgfmt", "--check", "--use-fuzzy", "-o", "-", "-"]
    result = subprocess.run(command, input=content, capture_output=True)
    return result.stderr.decode(errors="replace") if result.returncode else ""
