"""Oversized input is rejected in bounded memory, with a message that names the limit."""

import bz2
import gzip
import io
import lzma
import tracemalloc
import zipfile
from functools import cache

import openpyxl
import pytest

from nmt.config.captioning import CaptionFilesConfig
from nmt.config.classification import LabeledFilesConfig
from nmt.config.data import ParallelFilesConfig
from nmt.config.yaml_parser import read_yaml
from nmt.data.captions.files import read_captions
from nmt.data.parallel.pair_stream import stream_pairs
from nmt.data.readers.entries import read_pairs
from nmt.data.readers.glossary import read_terms
from nmt.data.readers.labeled_table import read_labeled_table
from nmt.data.readers.word_vectors import read_word_vectors
from nmt.errors import NmtError
from nmt.io.text_files import read_lines, read_text

MEBIBYTE = 2**20
COMPRESSORS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress}


def read_corpus(path):
    return read_pairs(ParallelFilesConfig(path=path), ("en", "de"), "data.train.")


READERS = [
    *(
        (f"a.{suffix}", read_corpus)
        for suffix in ["txt", "tsv", "csv", "jsonl", "json", "po", "tmx", "xlsx"]
    ),
    ("a.txt", read_lines),
    ("a.txt", read_text),
    (
        "a.en",
        lambda path: read_pairs(ParallelFilesConfig(source=path, target=path), ("en", "de"), ""),
    ),
    ("a.tsv", lambda path: list(stream_pairs(path, None, "utf-8"))),
    ("a.csv", lambda path: read_terms(path, ("en", "de"))),
    ("a.vec", lambda path: read_word_vectors(path, {"a"})),
    ("a.csv", lambda path: read_labeled_table(path, LabeledFilesConfig(path=path), "")),
    ("a.json", lambda path: read_captions(CaptionFilesConfig(path=path), "data.train", print)),
]


@cache
def make_bomb(compression, unit=b"a"):
    """4 GB of `unit`, as concatenated compressed streams."""
    return COMPRESSORS[compression](unit * (MEBIBYTE // len(unit))) * 4096


def assert_rejected(reader, path, message="limit of"):
    tracemalloc.start()
    try:
        with pytest.raises(NmtError, match=message):
            reader(path)
        assert tracemalloc.get_traced_memory()[1] < 64 * MEBIBYTE
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("name", "reader"), READERS)
def test_4_gb_line_is_rejected(tmp_path, name, reader):
    (path := tmp_path / f"{name}.gz").write_bytes(make_bomb("gz"))
    assert_rejected(reader, path)


@pytest.mark.parametrize("compression", COMPRESSORS)
def test_4_gb_of_short_lines_exceeds_the_compression_ratio(tmp_path, compression):
    (path := tmp_path / "a.txt").write_bytes(make_bomb(compression, b"a b\n"))
    assert_rejected(read_text, path, "compression ratio limit of 200")


@pytest.mark.parametrize("name", ["a.zip", "a.xlsx"])
def test_zip_bomb_is_rejected(tmp_path, name):
    with zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.tsv", b"a\tb\n" * 5 * MEBIBYTE)
    assert_rejected(read_corpus, tmp_path / name, "compression ratio limit")


@pytest.mark.parametrize(
    ("name", "content", "constant"),
    [
        ("a.po", "#\n" * 1000, "nmt.io.text_files.MAX_DOCUMENT_BYTES"),
        ("a.json", "[" + "1,\n" * 200_000, "nmt.data.readers.records.MAX_DOCUMENT_BYTES"),
        ("a.tmx", "<tmx><tu>" + "a\n" * 1000, "nmt.data.readers.tmx.MAX_RECORD_LENGTH"),
        ("a.csv", 'en,de\na,"' + "a\n" * 1000, "nmt.data.readers.delimited.MAX_LINE_LENGTH"),
    ],
    ids=["po", "json", "tmx", "csv"],
)
def test_oversized_multiline_value_is_rejected(tmp_path, monkeypatch, name, content, constant):
    monkeypatch.setattr(constant, 1000)
    (tmp_path / name).write_text(content)
    assert_rejected(read_corpus, tmp_path / name)


@pytest.mark.parametrize("depth", [330, 100_000])
@pytest.mark.parametrize("name", ["a.tmx", "a.jsonl", "a.json"])
def test_deep_nesting_is_rejected(tmp_path, name, depth):
    content = f'{{"en": "a", "de": "b", "c": {"[" * depth}{"]" * depth}}}\n' * 2
    if name == "a.tmx":
        content = f"<tmx><body><tu><tuv><seg>{'<hi>' * depth}a{'</hi>' * depth}</seg></tuv></tu>"
    (tmp_path / name).write_text(content)
    assert_rejected(read_corpus, tmp_path / name, "limit of 64 levels")


@pytest.mark.parametrize("depth", [40, 50_000])
def test_deeply_nested_yaml_is_rejected(tmp_path, depth):
    (tmp_path / "a.yaml").write_text("a: " + "[" * depth + "]" * depth)
    with pytest.raises(NmtError, match="32 levels"):
        read_yaml(tmp_path / "a.yaml")


def test_too_many_columns_are_rejected(tmp_path):
    (tmp_path / "a.csv").write_text("a," * 20_000)
    assert_rejected(read_corpus, tmp_path / "a.csv", "line 1: more cells than the limit of 16,384")


def test_sparse_workbook_exceeds_the_cell_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("nmt.data.readers.workbook.MAX_CELLS", 20_000)
    workbook, content = openpyxl.Workbook(), io.BytesIO()
    workbook.active["XFD1"] = workbook.active["XFD2"] = "a"
    workbook.save(content)
    (tmp_path / "a.xlsx").write_bytes(content.getvalue())
    assert_rejected(read_corpus, tmp_path / "a.xlsx", "20,000 cells")


def test_long_corpus_line_is_passed_to_the_length_filter(tmp_path):
    (tmp_path / "a.tsv").write_text(f"en\tde\n{'a ' * MEBIBYTE}\tb\n")
    assert read_corpus(tmp_path / "a.tsv")[0].targets == ["b"]
