"""`nmt translate` with -o, documents and glossaries."""

import json
import os
import re
import sys
from pathlib import Path

import pytest

import nmt
from nmt.commands.common.output import open_output
from nmt.commands.translate import run_translate
from nmt.documents.document import Document
from tests.helpers.cli import run_nmt, start_nmt

CATALOG = 'msgid ""\nmsgstr "Language: de\\n"\n\nmsgid "The dog runs."\nmsgstr ""\n'
APPROVED_CATALOG = CATALOG.replace('msgstr ""', 'msgstr "Von Hand."')
NEW_ENTRY = '\nmsgid "The man sees the cat."\nmsgstr ""\n'
SUBTITLES = "1\n00:00:01,000 --> 00:00:02,000\nThe dog runs.\n"


def test_lines_are_written_to_output_file(untrained_run, tmp_path):
    result = run_nmt(
        "translate", "-m", untrained_run, "-o", tmp_path / "out", stdin="A dog.\n\n12\n"
    )
    assert (result.returncode, result.stdout) == (0, "")
    expected = nmt.load(untrained_run).translate(["A dog.", "", "12"])
    assert (tmp_path / "out").read_text(encoding="utf-8") == "\n".join(expected) + "\n"


def test_document_is_detected_in_file_and_pipe(untrained_run, tmp_path):
    (tmp_path / "a.po").write_text(CATALOG)
    (tmp_path / "terms.csv").write_text("dog,Wauwau\n")
    command = "translate", "-m", untrained_run, "--glossary", "terms.csv"
    assert "1 translated" in run_nmt(*command, "a.po", "-o", "de.po", cwd=tmp_path).stderr
    written = (tmp_path / "de.po").read_text(encoding="utf-8")
    assert '#, fuzzy\nmsgid "The dog runs."\nmsgstr' in written and "Wauwau" in written
    assert run_nmt(*command, stdin=CATALOG, cwd=tmp_path).stdout == written


def test_line_options_are_rejected_for_document(untrained_run):
    result = run_nmt("translate", "-m", untrained_run, "--jsonl", stdin=CATALOG)
    assert (result.returncode, result.stdout) == (2, "")
    assert "--jsonl is for plain text" in result.stderr


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_output_linked_to_input_is_rejected(tmp_path, monkeypatch, link):
    source, output_path = tmp_path / "in", tmp_path / "out"
    source.write_text("text")
    link(source, output_path)
    with source.open() as stream:
        monkeypatch.setattr("sys.stdin", stream)
        for inputs in [source], [None]:
            with (
                pytest.raises(nmt.NmtError, match="also an input"),
                open_output(output_path, inputs),
            ):
                pass


def test_failure_preserves_existing_output(tmp_path):
    output_path = tmp_path / "out"
    output_path.write_text("old")
    with pytest.raises(KeyboardInterrupt), open_output(output_path, []) as write:
        write(b"new")
        raise KeyboardInterrupt
    assert (output_path.read_text(), list(tmp_path.iterdir())) == ("old", [output_path])


def test_output_preserves_symlink_mode_and_fifo(tmp_path):
    private, link, pipe = (tmp_path / name for name in ("private", "link", "pipe"))
    private.touch(0o600)
    link.symlink_to(private)
    os.mkfifo(pipe)
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        for path in link, pipe:
            with open_output(path, []) as write:
                write(b"new")
        assert reader.read() == private.read_bytes() == b"new"
    assert link.is_symlink() and pipe.is_fifo() and private.stat().st_mode & 0o777 == 0o600


def test_dev_stdout_is_appended_to(untrained_run, tmp_path):
    (log := tmp_path / "log").write_text("earlier\n")
    with (
        log.open("ab") as file,
        start_nmt("translate", "-m", untrained_run, "-o", "/dev/stdout", stdout=file) as process,
    ):
        process.communicate(b"12\n", timeout=200)
    assert log.read_text() == "earlier\n12\n"


@pytest.fixture
def call_translate(untrained_run, tmp_path, monkeypatch, capsys):
    """Call the command in this process, in `tmp_path`, and return its standard error."""
    monkeypatch.chdir(tmp_path)

    def run(input_name, output_name=None, **options):
        run_translate(
            Path(input_name),
            output_name and Path(output_name),
            run_directories=[untrained_run],
            beam_size=1,
            **options,
        )
        return capsys.readouterr().err

    return run


@pytest.mark.parametrize("input_name", ["messages.pot", "de.po"])
def test_existing_catalog_keeps_translations(call_translate, input_name):
    Path("messages.pot").write_text(CATALOG + NEW_ENTRY)
    Path("de.po").write_text(APPROVED_CATALOG + NEW_ENTRY)
    assert "1 translated, 1 kept as before" in call_translate(input_name, "de.po")
    assert Path("de.po").read_text().count("#, fuzzy") == 1
    assert '\n\nmsgid "The dog runs."\nmsgstr "Von Hand."' in Path("de.po").read_text()


@pytest.mark.parametrize(
    ("input_text", "output_name", "existing", "message"),
    [
        ("A dog runs.\n", "de.po", APPROVED_CATALOG, "is PO, but the output is plain text"),
        ("A dog runs.\n", "de.txt", SUBTITLES, "is SRT, but the output is plain text"),
        ("A dog runs.\n", "de.json", '{"a": "Hund"}', "is JSON"),
        (SUBTITLES, "de.po", APPROVED_CATALOG, "is PO, but the output is SRT"),
        (SUBTITLES, "de.srt", SUBTITLES.replace("dog", "Hund"), "exists with other content"),
        (CATALOG, "de.txt", "Von Hand.\n", "is plain text, but the output is PO"),
        (CATALOG, "de.po", APPROVED_CATALOG + "broken", "invalid PO syntax"),
        (CATALOG, "fr.po", APPROVED_CATALOG.replace(": de", ": fr"), "target language is fr"),
    ],
    ids=range(8),
)
def test_other_content_is_replaced_only_with_overwrite(
    call_translate, input_text, output_name, existing, message
):
    Path("input").write_text(input_text)
    Path(output_name).write_text(existing)
    with pytest.raises(nmt.NmtError, match=f"{message}.*--overwrite"):
        call_translate("input", output_name)
    assert Path(output_name).read_text() == existing
    call_translate("input", output_name, overwrite=True)
    assert Path(output_name).read_text() != existing


@pytest.mark.parametrize(
    ("text", "output_name", "options"),
    [
        ("A dog.\n", "de.txt", {}),
        ("A dog.\n", "de.jsonl", {"as_jsonl": True}),
        (SUBTITLES, "de.srt", {}),
    ],
    ids=["text", "jsonl", "srt"],
)
def test_command_is_idempotent(call_translate, text, output_name, options):
    Path("input").write_text(text)
    call_translate("input", output_name, **options)
    expected = Path(output_name).read_bytes()
    call_translate("input", output_name, **options)
    assert Path(output_name).read_bytes() == expected


@pytest.mark.parametrize(("name", "text"), [("a.pot", CATALOG), ("a.srt", SUBTITLES)], ids=range(2))
def test_template_and_subtitles_are_not_translated_in_place(call_translate, name, text):
    Path(name).write_text(text)
    with pytest.raises(nmt.NmtError, match="also an input"):
        call_translate(name, name)


def test_concurrent_edit_of_output_is_preserved(call_translate, monkeypatch):
    Path("de.po").write_text(CATALOG)
    to_bytes = Document.to_bytes

    def save_in_editor(document):
        Path("de.po").write_text(APPROVED_CATALOG)
        return to_bytes(document)

    monkeypatch.setattr(Document, "to_bytes", save_in_editor)
    with pytest.raises(nmt.NmtError, match="changed during the translation"):
        call_translate("de.po", "de.po")
    assert Path("de.po").read_text() == APPROVED_CATALOG


@pytest.mark.parametrize(("mode", "message"), [("w", "shell emptied it"), ("a", "is an input")])
def test_redirection_to_input_is_reported(call_translate, monkeypatch, mode, message):
    Path("de.po").write_text(CATALOG)
    with Path("de.po").open(mode) as stream, monkeypatch.context() as patch:
        patch.setattr("sys.stdout", stream)
        with pytest.raises(nmt.NmtError, match=message):
            call_translate("de.po")


def test_unsupported_format_requires_plain(call_translate):
    Path("en.yml").write_text("en:\n  save: Save\n")
    with pytest.raises(nmt.NmtError, match=r"en\.yml: it is YAML.*--plain"):
        call_translate("en.yml", "out.txt")
    assert not Path("out.txt").exists()
    call_translate("en.yml", "out.txt", is_plain=True)
    assert Path("out.txt").read_text(encoding="utf-8").count("\n") == 2


def test_jsonl_has_origin(call_translate):
    Path("input").write_text("The dog runs.\n12\n")
    call_translate("input", "out", as_jsonl=True)
    records = map(json.loads, Path("out").read_bytes().splitlines())
    assert [record["origin"] for record in records] == ["model", "copied"]


def test_explicit_utf8_overrides_declared_charset(call_translate):
    header = "Language: de\\nContent-Type: text/plain; charset=ISO-8859-1"
    text = APPROVED_CATALOG.replace("Language: de", header).replace("Von Hand", "Tür")
    Path("de.po").write_bytes(text.encode())
    call_translate("de.po", "de.po", encoding="utf-8")
    assert Path("de.po").read_bytes() == text.replace("ISO-8859-1", "UTF-8").encode()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux names a redirected input")
def test_redirected_stdin_is_rejected_by_suffix(untrained_run, tmp_path):
    (path := tmp_path / "doc.md").write_text("See the [guide](guide.md).\n")
    with (
        path.open("rb") as file,
        start_nmt("translate", "-m", untrained_run, stdin=file) as process,
    ):
        output, errors = process.communicate(timeout=200)
    assert (process.returncode, output) == (1, b"")
    assert b"standard input: it is Markdown" in errors


def test_ui_strings_keep_options_placeholders_and_date_formats(call_translate):
    date_formats = ["N j, Y, P", "%b %d, %Y", "YYYY-MM-DD"]
    tokens = ["--dry-run", "$(ARG1)", "%PRODUCTNAME", ":count", "%#@dogs@", "$1", "%C", "%[2]d"]
    sources = [*date_formats, *(f"The man sees {token} today." for token in tokens)]
    Path("a.pot").write_text("".join(f'msgid "{source}"\nmsgstr ""\n' for source in sources))
    report = call_translate("a.pot", "de.po")
    translations = re.findall('msgstr "(.+)"', Path("de.po").read_text(encoding="utf-8"))
    assert translations[:3] == date_formats
    assert all(token in text for token, text in zip(tokens, translations[3:], strict=True))
    assert "Line 1: the source was copied" in report and "8 translated, 3 copied" in report
