"""Atomic writes under concurrent writers, signals and a full disk."""

import errno
import os
import resource
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

import nmt
from nmt.errors import NmtError
from nmt.io.atomic import open_atomically, write_atomically, write_directory

FILES = {"marker": b"1", "nested/weights": b"2" * 5000}
# Blocks in fsync, when all content has been written and nothing has been renamed.
BLOCKED_WRITER = """
import os, signal, sys
from pathlib import Path
from nmt import process
from nmt.io.atomic import write_atomically, write_directory

signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)
process.configure_command_line()
os.fsync = lambda _: (print(flush=True), sys.stdin.read())
if sys.argv[1] == "file":
    write_atomically(Path(sys.argv[2]), b"from the blocked writer")
else:
    write_directory(Path(sys.argv[2]), {"marker": b"from the blocked writer"})
"""


def list_entries(directory):
    return sorted(path.relative_to(directory).as_posix() for path in directory.rglob("*"))


@contextmanager
def start_blocked_writer(kind, path):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [sys.executable, "-c", BLOCKED_WRITER, kind, path]
    with subprocess.Popen(command, cwd=Path(nmt.__file__).parents[1], **pipes) as writer:
        assert writer.stdout.readline()
        yield writer


@contextmanager
def limit_file_size(byte_count):
    previous = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (byte_count, previous[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, previous)


def test_interleaved_writers_each_publish_a_complete_file(tmp_path):
    path = tmp_path / "out"
    with start_blocked_writer("file", path) as writer:
        write_atomically(path, b"from this process")
        assert path.read_bytes() == b"from this process"
        writer.communicate()
    assert (writer.returncode, path.read_bytes()) == (0, b"from the blocked writer")
    assert list_entries(tmp_path) == ["out"]


def test_many_concurrent_writers_all_succeed(tmp_path):
    contents = [bytes([index]) * 1000 for index in range(200)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda content: write_atomically(tmp_path / "out", content), contents))
    assert (tmp_path / "out").read_bytes() in contents
    assert list_entries(tmp_path) == ["out"]


def test_exclusive_write_keeps_a_file_created_meanwhile(tmp_path):
    path = tmp_path / "out"
    with pytest.raises(NmtError, match="already exists"), open_atomically(path, overwrite=False):
        write_atomically(path, b"first", overwrite=False)
    assert (path.read_bytes(), list_entries(tmp_path)) == (b"first", ["out"])


@pytest.mark.parametrize("exists", [False, True])
def test_second_directory_writer_fails_without_mixing_files(tmp_path, exists):
    directory = tmp_path / "out"
    if exists:
        directory.mkdir()
    with start_blocked_writer("directory", directory) as writer:
        write_directory(directory, FILES)
        assert b"already exists" in writer.communicate()[1]
    assert (directory / "marker").read_bytes() == b"1"
    assert list_entries(tmp_path) == ["out", "out/marker", "out/nested", "out/nested/weights"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGKILL])
@pytest.mark.parametrize("kind", ["file", "new directory", "empty directory"])
def test_signal_leaves_the_destination_unchanged_and_a_retry_works(tmp_path, kind, number):
    path = tmp_path / "out"
    if kind == "file":
        path.write_bytes(b"old")
    elif kind == "empty directory":
        path.mkdir()
    entries_before = list_entries(tmp_path)
    with start_blocked_writer(kind, path) as writer:
        writer.send_signal(number)
        writer.wait(30)
    assert (list_entries(tmp_path) == entries_before) == (number != signal.SIGKILL)
    if kind == "file":
        assert path.read_bytes() == b"old"
        write_atomically(path, b"new")
        assert list_entries(tmp_path) == ["out"]
    else:
        write_directory(path, FILES)
        assert list_entries(tmp_path) == ["out", "out/marker", "out/nested", "out/nested/weights"]


@pytest.mark.parametrize(
    "write",
    [
        lambda directory: write_atomically(directory / "old", b"x" * 5000),
        lambda directory: write_atomically(directory / "new", b"x" * 5000, overwrite=False),
        lambda directory: write_directory(directory / "new", FILES),
    ],
)
def test_failed_write_changes_nothing_and_a_retry_works(tmp_path, write):
    (tmp_path / "old").write_bytes(b"old")
    with pytest.raises(NmtError, match=r"Cannot write .*too large"), limit_file_size(100):
        write(tmp_path)
    assert (list_entries(tmp_path), (tmp_path / "old").read_bytes()) == (["old"], b"old")
    write(tmp_path)


def test_failed_move_into_an_existing_directory_is_rolled_back(tmp_path, monkeypatch):
    rename = Path.rename

    def fail_on_marker(source, destination):
        if source.name == "marker":
            assert (tmp_path / "nested").exists()
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return rename(source, destination)

    monkeypatch.setattr(Path, "rename", fail_on_marker)
    with pytest.raises(NmtError, match="No space left"):
        write_directory(tmp_path, FILES, marker_name="marker")
    assert list_entries(tmp_path) == []


def test_overwrite_keeps_permissions_and_symbolic_link(tmp_path):
    target, link = tmp_path / ("n" * 255), tmp_path / "link"
    target.touch()
    target.chmod(0o640)
    link.symlink_to(target)
    write_atomically(link, b"new")
    assert link.is_symlink()
    assert (target.read_bytes(), stat.S_IMODE(target.stat().st_mode)) == (b"new", 0o640)
