"""Reading, splitting and downloading labeled texts."""

import io
import json
import random
import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from nmt.config.classification import ClassificationDataConfig
from nmt.data.labels import datasets
from nmt.data.labels.corpus import prepare_labeled_corpus, read_labeled_test_sets, split_held_out
from nmt.data.labels.examples import LabeledDataset
from nmt.data.labels.files import normalize_label, read_labeled_files
from nmt.errors import NmtError

ROWS = [(f"Film {'abcdefghijkl'[n]}, in short: 好 or not", str(n % 2)) for n in range(12)]


def format_table(row, header=""):
    return header + "".join(row.format(n=n, t=t, l=label) for n, (t, label) in enumerate(ROWS))


def read_examples(path, content=None, labels=(), **options):
    if content is not None:
        path.write_bytes(content.encode())
    data, notes = ClassificationDataConfig(train={"path": path, **options}, labels=labels), []
    result = read_labeled_files(data.train, data, "data.train", notes)
    return list(zip(result.texts, result.labels, strict=True)), notes


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.csv", format_table('{l},"{t}"\n', "label,review\n"), {}),
        ("a.csv", format_table("{t};{l}\r\n", "\ufeffExport;2024\r\n\r\nText;Sentiment\r\n"), {}),
        ("a.csv", format_table('{n},"{t}",{l}\n', ",opinion,mood\n"), {}),
        ("a.csv", format_table('web,"{t}",{l}\n', "source,headline,label\n"), {}),
        (
            "a.csv",
            format_table('{l},{l},"{t}"\n', "stars,mood,why\n"),
            {"columns": ["why", "mood"]},
        ),
        ("a.csv", format_table('{l},{l},"{t}"\n', "stars,mood,why\n"), {"columns": [3, 2]}),
        ("a.csv", format_table("{t},{l}\n", "text,label\n"), {"extra_cells": "join"}),
        ("a.txt", format_table("9{n},{l},{t}\n"), {"extra_cells": "join", "columns": [3, 2]}),
        ("a.tsv", format_table("{l}\t{t}\n"), {}),
        ("a.jsonl", format_table('{{"id": {n}, "text": "{t}", "label": {l}}}\n'), {}),
    ],
)
def test_table_layouts_yield_the_same_examples(tmp_path, name, content, options):
    assert read_examples(tmp_path / name, content, **options)[0] == ROWS


def test_json_booleans_are_labels(tmp_path):
    records = [{"text": text, "label": label == "1"} for text, label in ROWS]
    rows, _ = read_examples(tmp_path / "a.json", json.dumps(records))
    assert [label for _, label in rows[:2]] == ["false", "true"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            format_table('{l},{l},"{t}"\n', "stars,mood,why\n"),
            "not clear which.*1 'stars'.*the label's",
        ),
        (format_table("{l},{t}\n", "label,text\n"), "line 2: 3 cells.*join"),
        ("good\nbad\n", "a subdirectory for each label"),
        ("text,label\nfine,\n", "no row below the first has both"),
    ],
)
def test_ambiguous_table_is_rejected(tmp_path, content, message):
    with pytest.raises(NmtError, match=message):
        read_examples(tmp_path / "a.csv", content)


def test_skipped_rows_are_reported_and_labels_are_mapped(tmp_path):
    content = "text,label\nfine,5.0\n,5\nso-so,3\nawful,1\nunrated,\n"
    rows, notes = read_examples(tmp_path / "a.csv", content, labels={1: "bad", 5: "good"})
    assert rows == [("fine", "good"), ("awful", "bad")]
    assert notes == [
        "a.csv: skipped 1 with no text (line 3).",
        "a.csv: skipped 1 with a label outside data.labels (line 4).",
        "a.csv: skipped 1 with no label (line 6).",
    ]


def test_subdirectory_names_are_labels(tmp_path):
    files = {
        "good/a.txt": "\ufeffVery\r\nfine.\n",
        "good/more/b": "Fine too",
        "bad/c.txt": "Dull",
        "bad/empty.txt": "\n",
        "bad/Thumbs.db": "x",
        ".git/d.txt": "x",
        "README": "x",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(text.encode())
    rows, notes = read_examples(tmp_path)
    assert rows == [("Dull", "bad"), ("Very fine.", "good"), ("Fine too", "good")]
    assert "empty.txt, which is empty" in notes[0]
    with pytest.raises(NmtError, match="contains no subdirectories"):
        read_examples(tmp_path / "bad")


def prepare_corpus(tmp_path, **splits):
    for name, labels in splits.items():
        rows = (f"{name} text {n},{label}\n" for n, label in enumerate(labels))
        (tmp_path / f"{name}.csv").write_text("text,label\n" + "".join(rows))
    return prepare_labeled_corpus(
        ClassificationDataConfig(**{name: tmp_path / f"{name}.csv" for name in splits})
    )


def test_label_spelling_variants_are_merged(tmp_path):
    result = prepare_corpus(
        tmp_path, train=["Ｇood.", "good", "good", "1", "1", "1.0"], valid=["GOOD", "1"]
    )
    assert (result.labels, result.valid.labels) == (["1", "good"], ["good", "1"])


def test_decimal_comma_is_normalized_unless_a_thousands_separator():
    assert [normalize_label(label) for label in ("1,0", "-2,00", "1,000")] == ["1", "-2", "1,000"]


@pytest.mark.parametrize(
    ("splits", "message"),
    [
        ({"train": "aaaa"}, "every text has the label 'a'"),
        ({"train": range(40)}, "40 different labels"),
        ({"train": "ab"}, "too few different texts"),
        ({"train": "ab" * 9, "test": "01"}, "other labels than the training data"),
    ],
)
def test_invalid_label_sets_are_rejected(tmp_path, splits, message):
    with pytest.raises(NmtError, match=message):
        prepare_corpus(tmp_path, **splits)


def test_split_groups_duplicates_and_keeps_every_label_in_training():
    rows = [(f"text {n % 100}", "ab"[n % 2]) for n in range(200)]
    rows += [(f"rare {n}", f"label {n}") for n in range(40)]

    def compute_split_texts():
        train, held_out = split_held_out(
            LabeledDataset(*map(list, zip(*rows, strict=True)), ""), ["valid", "test"]
        )
        assert len(set(train.labels)) == 42
        return [sorted(subset.texts) for subset in (train, *held_out.values())]

    splits = compute_split_texts()
    assert list(map(len, splits)) == [192, 24, 24]
    assert sum(len(set(subset)) for subset in splits) == 140
    random.Random(1).shuffle(rows)
    assert compute_split_texts() == splits


@pytest.fixture
def download_server(tmp_path, monkeypatch):
    """A loopback HTTP server for `tmp_path`, which replaces the corpus URLs."""
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    url = f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    monkeypatch.setattr(datasets, "IMDB_URL", f"{url}/imdb.tar.gz")
    monkeypatch.setattr(datasets, "IMDB_SHA256", None)
    monkeypatch.setattr(datasets, "WEIBO_URL", url)
    monkeypatch.setenv("NMT_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield
    server.shutdown()
    server.server_close()


def test_imdb_is_extracted_and_split_by_movie(tmp_path, download_server):
    files = {"aclImdb/train/unsup/0_0.txt": "unlabeled", "aclImdb/../../../stray": "unexpected"}
    for label in "neg", "pos":
        files[f"aclImdb/train/urls_{label}.txt"] = "".join(f"film{n // 2}\n" for n in range(40))
        files |= {f"aclImdb/train/{label}/{n}_1.txt": f"{n // 2} {label} {n}" for n in range(40)}
        files[f"aclImdb/test/{label}/0_1.txt"] = label
    with tarfile.open(tmp_path / "imdb.tar.gz", "w:gz") as archive:
        for name, text in files.items():
            (member := tarfile.TarInfo(name)).size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    data = ClassificationDataConfig(corpus="imdb")
    result = prepare_labeled_corpus(data)
    movies = [{text.split()[0] for text in subset.texts} for subset in (result.train, result.valid)]
    assert (len(result.train), len(movies[1]), movies[0] & movies[1]) == (72, 2, set())
    assert not list(tmp_path.rglob("stray"))
    (tmp_path / "imdb.tar.gz").unlink()
    assert read_labeled_test_sets(data, result.labels, [])["test"].labels == [
        "negative",
        "positive",
    ]


def test_corrupt_archive_leaves_no_files(tmp_path, download_server):
    (tmp_path / "imdb.tar.gz").write_text("<html>Moved</html>")
    with pytest.raises(NmtError, match=r"(?s)archive is damaged.*unpack http"):
        prepare_labeled_corpus(ClassificationDataConfig(corpus="imdb"))
    assert list((tmp_path / "data/imdb").iterdir()) == []


def test_weibo_preserves_commas_and_quotation_marks(tmp_path, download_server):
    (tmp_path / "test.txt").write_text('41,1,"好, 很好,真好\n42,0,差\n', encoding="utf-8")
    test = read_labeled_test_sets(ClassificationDataConfig(corpus="weibo2018"), [], [])["test"]
    assert (test.texts, test.labels) == (['"好, 很好,真好', "差"], ["positive", "negative"])
