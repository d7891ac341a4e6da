"""Quotation marks in tab-separated corpora, glossaries and the input of `rescore` and `align`."""

import csv
import io

import pytest

from nmt.config.data import ParallelFilesConfig
from nmt.data.parallel.pair_stream import stream_pairs
from nmt.data.readers.entries import read_pairs
from nmt.data.readers.glossary import read_terms
from nmt.errors import NmtError

PAIRS = [
    ("A dog runs.", "Ein Hund rennt."),
    ("Two men cook, and talk.", "Zwei Männer kochen und reden."),
    ("A man who reads.", "Ein Mann, der liest."),
]
SPEECH = ('"No," he said.', '"Nein."')


def format_literal(rows):
    return "".join("\t".join(row) + "\r\n" for row in rows)


def format_excel(rows):
    def quote_cell(cell):
        return '"' + cell.replace('"', '""') + '"' if set(cell) & set(',"\n') else cell

    return format_literal(map(quote_cell, row) for row in rows)


def format_csv_module(rows, quoting=csv.QUOTE_MINIMAL):
    text = io.StringIO()
    csv.writer(text, delimiter="\t", quoting=quoting).writerows(rows)
    return text.getvalue()


def read_corpus(path, **options):
    (file,) = read_pairs(ParallelFilesConfig(path=path, **options), ("en", "de"), "data.train.")
    return list(zip(file.sources, file.targets, strict=True))


def read_glossary(path):
    return list(read_terms(path, ("en", "de")).targets.items())


def read_stream(path):
    batches = stream_pairs(path, None, "utf-8")
    return [pair for batch in batches for pair in zip(*batch.sides, strict=True)]


@pytest.fixture
def write_tsv(tmp_path):
    def write_tsv(text, encoding="utf-8"):
        (tmp_path / "a.tsv").write_bytes(text.encode(encoding))
        return tmp_path / "a.tsv"

    return write_tsv


READERS = pytest.mark.parametrize("reader", [read_corpus, read_glossary, read_stream])


@READERS
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    ("formatter", "pairs"),
    [
        (format_excel, PAIRS),
        (format_excel, [*PAIRS, SPEECH]),
        (format_excel, [("dog", "Hund"), ("Ltd", "GmbH, Berlin")]),
        (format_csv_module, [*PAIRS, SPEECH]),
        (lambda rows: format_csv_module(rows, csv.QUOTE_ALL), [*PAIRS, SPEECH]),
        (lambda rows: format_csv_module(rows, csv.QUOTE_ALL), [("dog", "Hund"), *PAIRS]),
        (format_literal, [*PAIRS, SPEECH]),
        (format_literal, [*PAIRS, ('"Yes, sir."', '"Ja, Herr."')]),
        (format_literal, [('"Wait.', "Warte."), ('Now."', "Jetzt."), ("Go.", "Geh.")]),
        (format_literal, [('a 5" disk', 'eine 5"-Diskette'), ('Use ""', 'Nimm ""')]),
    ],
)
def test_pairs_round_trip(write_tsv, reader, formatter, pairs, encoding):
    assert reader(write_tsv(formatter(pairs), encoding)) == pairs


@READERS
@pytest.mark.parametrize(
    "text", ['"Yes."\t"Ja."\n"No."\t"Nein."\n', 'Go.\tGeh.\n"Yes, sir."\t"Ja, Herr."\n']
)
def test_ambiguous_quoting_is_an_error(write_tsv, reader, text):
    with pytest.raises(NmtError, match="could be text"):
        reader(write_tsv(text))


def test_quoted_option_overrides_detection(write_tsv):
    path = write_tsv(format_excel(PAIRS))
    assert read_corpus(path, quoted=False)[2] == ("A man who reads.", '"Ein Mann, der liest."')


def test_quoted_cell_may_span_lines(write_tsv):
    path = write_tsv(format_excel([*PAIRS, ("two\nlines", "zwei\nZeilen")]))
    assert read_corpus(path) == [*PAIRS, ("two lines", "zwei Zeilen")]


def test_irregular_quoting_is_kept_and_reported(write_tsv):
    targets, (note,) = read_terms(write_tsv('dog\t"Hund"\ncat\tKatze\n'), ("en", "de"))
    assert targets["dog"] == '"Hund"' and "kept the quotation marks" in note


@pytest.mark.parametrize("reader", [read_corpus, read_stream])
def test_quoting_is_detected_after_the_first_block(write_tsv, monkeypatch, reader):
    monkeypatch.setattr("nmt.io.text_files._BLOCK_BYTES", 64)
    pairs = [PAIRS[0]] * 50 + PAIRS
    assert reader(write_tsv(format_excel(pairs))) == pairs


def test_fully_quoted_input_is_rejected_when_lines_arrive_singly(write_tsv, monkeypatch):
    monkeypatch.setattr("nmt.io.text_files._BLOCK_BYTES", 4)
    with pytest.raises(NmtError, match="could be text"):
        read_stream(write_tsv('"Yes."\t"Ja."\n"No."\t"Nein."\n'))


def test_streamed_pairs_ignore_trailing_empty_cells(write_tsv):
    path = write_tsv('"Say ""no""."\t"Nein."\t\r\nYes\t\t\r\n')
    assert read_stream(path) == [('Say "no".', '"Nein."'), ("Yes", "")]
