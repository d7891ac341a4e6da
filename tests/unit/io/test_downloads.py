import hashlib
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from nmt.config.captioning import CaptioningDataConfig
from nmt.config.data import ParallelDataConfig
from nmt.data import datasets
from nmt.data.captions import flickr8k
from nmt.data.captions.corpus import read_caption_split
from nmt.data.parallel.corpus import prepare_parallel_corpus
from nmt.errors import NmtError
from nmt.io.downloads import Download, download_missing

TATOEBA = ParallelDataConfig(corpus="tatoeba")


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    """A loopback HTTP server for `tmp_path`, which replaces the corpus URLs."""
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    server.url = f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    monkeypatch.setattr(datasets, "TATOEBA_URL", server.url)
    monkeypatch.setattr(datasets, "MULTI30K_URL", server.url)
    monkeypatch.setenv("NMT_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield server
    server.shutdown()
    server.server_close()


def test_corpus_is_downloaded_once_and_split_identically_in_both_directions(tmp_path):
    published_zip = tmp_path / "deu-eng.zip"
    with zipfile.ZipFile(published_zip, "w") as archive:
        archive.writestr("deu.txt", "".join(f"go {n}\tgeh {n}\tcredit\n" for n in range(100)))
        archive.writestr("../../stray.txt", "unexpected")
    size, progress_events = published_zip.stat().st_size, []
    forward = prepare_parallel_corpus(
        TATOEBA, "en", "de", lambda *progress: progress_events.append(progress)
    )
    assert progress_events[-1] == ("deu-eng.zip", size, size)
    published_zip.unlink()
    assert [path.name for path in tmp_path.rglob("*")] == ["data", "tatoeba", "deu.txt"]
    backward = prepare_parallel_corpus(TATOEBA, "de", "en")
    assert len(forward.train) == 90
    assert list(backward.train.sources) == list(forward.train.targets)
    assert [[source] for source in backward.tests["test"].sources] == forward.tests[
        "test"
    ].references


def test_image_directory_is_extracted_from_its_archive(tmp_path, server, monkeypatch):
    monkeypatch.setattr(flickr8k, "FLICKR8K_URL", server.url)
    with zipfile.ZipFile(tmp_path / "Flickr8k_text.zip", "w") as archive:
        archive.writestr("Flickr8k.token.txt", "a.jpg#0\tA dog .\nb.jpg#0\tA cat .\n")
        archive.writestr("Flickr_8k.devImages.txt", "b.jpg\n")
    with zipfile.ZipFile(tmp_path / "Flickr8k_Dataset.zip", "w") as archive:
        for name in "Flicker8k_Dataset/a.jpg", "Flicker8k_Dataset/b.jpg", "__MACOSX/._b.jpg":
            archive.writestr(name, name)
    dataset = read_caption_split(CaptioningDataConfig(corpus="flickr8k"), "valid", pytest.fail)
    directory = tmp_path / "data/flickr8k"
    assert list(dataset.values()) == [(directory / "Flicker8k_Dataset/b.jpg", ["A cat ."])]
    assert len(list(directory.rglob("*"))) == 5


def test_checksum_mismatch_discards_the_download(tmp_path, server):
    download = Download(tmp_path / "data/a", f"{server.url}/a", hashlib.sha256(b"good").hexdigest())
    (tmp_path / "a").write_bytes(b"goo")
    with pytest.raises(NmtError, match="checksum"):
        download_missing([download])
    assert list((tmp_path / "data").iterdir()) == []
    (tmp_path / "a").write_bytes(b"good")
    download_missing([download])
    assert download.path.read_bytes() == b"good"


def test_corrupt_archive_leaves_no_files(tmp_path):
    (tmp_path / "deu-eng.zip").write_text("<html>Moved</html>")
    with pytest.raises(NmtError, match="archive is damaged"):
        prepare_parallel_corpus(TATOEBA, "en", "de")
    assert list((tmp_path / "data/tatoeba").iterdir()) == []


def test_connection_error_lists_manual_download_steps(tmp_path, server):
    server.shutdown()
    server.server_close()
    with pytest.raises(NmtError, match="connection failed") as error:
        prepare_parallel_corpus(ParallelDataConfig(corpus="multi30k"), "en", "cs")
    assert f"save {server.url}/val.cs.gz as {tmp_path}/data/multi30k/val.cs.gz" in str(error.value)
    assert str(error.value).count("save ") == 6
