import bz2
import gzip
import io
import lzma
import os
import threading
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmt.errors import NmtError, UsageError
from nmt.io.text_files import MAX_LINE_LENGTH, read_lines, stream_lines


class ChunkedStream(io.BytesIO):
    def __init__(self, content, size):
        super().__init__(content)
        self.size = size

    def read1(self, _):
        return self.read(self.size)


@given(
    st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\n"))),
    st.sampled_from(["utf-8", "utf-16"]),
    st.integers(1, 9),
)
def test_lines_are_independent_of_block_size(lines, encoding, size):
    content = ("\ufeff" + "".join(line + "\r\n" for line in lines)).encode(encoding)
    blocks = stream_lines(ChunkedStream(content, size), "input", encoding)
    assert [line for block in blocks for line in block] == lines


def test_only_line_feeds_end_lines(tmp_path):
    (tmp_path / "a").write_bytes("a\rb\fc\u2028d\x85\0\n\nlast".encode())
    assert read_lines(tmp_path / "a") == ["a\rb\fc\u2028d\x85\0", "", "last"]


def test_lines_before_an_invalid_byte_are_yielded():
    blocks = stream_lines(io.BytesIO(b"one\ntwo\nT\xfcr\n"), "input")
    assert next(blocks) == ["one", "two"]
    with pytest.raises(NmtError, match=r"input, line 3: .*--encoding"):
        next(blocks)


def test_piped_line_is_yielded_before_the_next_is_written():
    read_end, write_end = os.pipe()
    with os.fdopen(read_end, "rb") as pipe:
        os.write(write_end, b"first\nsec")
        blocks = stream_lines(pipe, "pipe")
        assert next(blocks) == ["first"]
        os.write(write_end, b"ond")
        os.close(write_end)
        assert list(blocks) == [["second"]]


@pytest.mark.parametrize("compress", [bytes, gzip.compress, bz2.compress, lzma.compress])
def test_plain_or_compressed_fifo_is_read(tmp_path, compress):
    fifo = tmp_path / "fifo"
    os.mkfifo(fifo)
    threading.Thread(target=fifo.write_bytes, args=[compress(b"BZh\ntwo\n")], daemon=True).start()
    assert read_lines(fifo) == ["BZh", "two"]


def test_single_member_zip_is_read(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.txt", "one\n")
    assert read_lines(tmp_path / "a.zip") == ["one"]


def test_errors_name_their_cause(tmp_path):
    (tmp_path / "cut.gz").write_bytes(gzip.compress(b"line\n" * 999)[:-12])
    (tmp_path / "long").write_text("a" * MAX_LINE_LENGTH + "\n" + "b" * (MAX_LINE_LENGTH + 1))
    for name, message in ("cut.gz", "truncated"), ("long", "line 2: longer"), ("no", "No such"):
        with pytest.raises(NmtError, match=message):
            read_lines(tmp_path / name)
    with pytest.raises(UsageError, match="no encoding called 'base64'"):
        read_lines(tmp_path / "long", "base64")


@pytest.mark.parametrize("size", [1, 3, 1000])
@pytest.mark.parametrize("requested", ["utf-8", "cp1252", "utf-16-be"])
@pytest.mark.parametrize("actual", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_byte_order_mark_sets_the_encoding(actual, requested, size):
    content = "\ufeffTür 😀\r\n\nਊ\n".encode(actual)
    blocks = stream_lines(ChunkedStream(content, size), "input", requested)
    assert [line for block in blocks for line in block] == ["Tür 😀", "", "ਊ"]


def test_byte_order_mark_in_a_compressed_file(tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress("Tür\r\n".encode("utf-16")))
    assert read_lines(tmp_path / "a.gz") == ["Tür"]


def test_truncated_utf16_is_an_error():
    with pytest.raises(NmtError, match="line 2: this is not UTF-16 text"):
        list(stream_lines(io.BytesIO("a\nb".encode("utf-16")[:-1]), "input"))


@pytest.mark.parametrize("size", [1, 2, 3])
def test_crlf_does_not_count_towards_the_line_limit(monkeypatch, size):
    monkeypatch.setattr("nmt.io.text_files.MAX_LINE_LENGTH", 5)
    assert list(stream_lines(ChunkedStream(b"abcde\r\n", size), "input")) == [["abcde"]]
    with pytest.raises(NmtError, match="limit of 5 characters"):
        list(stream_lines(ChunkedStream(b"abcdef\r\n", size), "input"))
