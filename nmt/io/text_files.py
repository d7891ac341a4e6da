"""Text input: decompression, decoding and size limits. A line ends at LF or CRLF only.

A byte-order mark overrides the `encoding` parameter. `option` is the flag or recipe key that sets
the encoding, for error messages, or empty if there is none.
"""

import codecs
import io
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, cast

from nmt.errors import NmtError, UsageError

MAX_LINE_LENGTH = 1_000_000  # characters
MAX_DOCUMENT_BYTES = 256 * 2**20  # for input that is parsed as a whole
MAX_COMPRESSION_RATIO = 200  # Natural text compresses by 3 to 10, markup by up to about 40.
_UNCHECKED_BYTES = 16 * 2**20  # Input up to this size may have any compression ratio.
_BLOCK_BYTES = 256 * 1024
_COMPRESSION_MAGIC = re.compile(
    rb"(?P<gz>\x1f\x8b)|(?P<bz2>BZh\d(?:1AY&SY|\x17rE8P))|(?P<xz>\xfd7zXZ\0)|(?P<zst>\(\xb5/\xfd)"
)
_BOM_ENCODINGS = {
    codecs.BOM_UTF32_LE: "utf-32",  # It starts with BOM_UTF16_LE, so it is tested first.
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}


@contextmanager
def open_input(path: Path | None) -> Iterator[BinaryIO]:
    """Open `path` (a file, a FIFO, or standard input for None and `-`), decompressing it."""
    with ExitStack() as stack:
        try:
            if path is None or str(path) == "-":
                file = _get_standard_input()
            elif path.suffix.lower() == ".zip":
                file = _open_zip_member(path, stack)
            else:
                file = stack.enter_context(path.open("rb"))
            # On a terminal, peeking would consume the first Ctrl-D.
            head = b""
            if isinstance(file, io.BufferedReader) and not file.isatty():
                head = file.peek(10)
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", None) or error
            raise NmtError(f"Cannot read {get_input_name(path)}: {reason}.") from None
        if compression := _COMPRESSION_MAGIC.match(head):
            reader = _DecompressingReader(file, str(compression.lastgroup), get_input_name(path))
            file = stack.enter_context(io.BufferedReader(reader, _BLOCK_BYTES))
        yield file


def get_input_name(path: Path | None) -> str:
    """Return the name of `path` for messages."""
    return "standard input" if path is None or str(path) == "-" else str(path)


def stream_lines(
    file: BinaryIO,
    name: str,
    encoding: str = "utf-8",
    option: str = "--encoding",
    errors: str = "strict",
) -> Iterator[list[str]]:
    """Yield non-empty batches of the complete lines of `file`, as soon as they are available.

    `name` is for messages, and `errors` is the codec's error handler.
    """
    blocks = decode_blocks(read_blocks(file, name), name, encoding, option, errors)
    for text in align_to_lines(blocks, name, MAX_LINE_LENGTH):
        yield text.replace("\r\n", "\n").removesuffix("\n").split("\n")


def stream_input(
    path: Path | None, encoding: str = "utf-8", option: str = "--encoding", errors: str = "strict"
) -> Iterator[list[str]]:
    """Open `path` and yield batches of lines, as `stream_lines` does."""
    with open_input(path) as file:
        yield from stream_lines(file, get_input_name(path), encoding, option, errors)


def read_lines(path: Path, encoding: str = "utf-8", option: str = "--encoding") -> list[str]:
    """Return all lines of `path`, without line terminators."""
    return [line for lines in stream_input(path, encoding, option) for line in lines]


def read_text(path: Path, encoding: str = "utf-8", option: str = "--encoding") -> str:
    """Return the decoded content of `path`, of at most MAX_DOCUMENT_BYTES."""
    return decode_text(read_bytes(path), str(path), encoding, option)


def stream_text(path: Path, encoding: str, option: str, max_line_length: int) -> Iterator[str]:
    """Yield the text of `path` in large non-empty blocks. All but the last end in LF."""
    parts: list[str] = []
    size = 0
    with open_input(path) as file:
        blocks = decode_blocks(read_blocks(file, str(path)), str(path), encoding, option)
        for text in align_to_lines(blocks, str(path), max_line_length):
            parts.append(text)
            size += len(text)
            if size >= _BLOCK_BYTES:
                yield "".join(parts)
                parts, size = [], 0
    if parts:
        yield "".join(parts)


def decode_text(
    content: bytes, name: str, encoding: str = "utf-8", option: str = "--encoding"
) -> str:
    """Return `content` as text, without its byte-order mark. `name` is for messages."""
    return "".join(decode_blocks(read_blocks(io.BytesIO(content), name), name, encoding, option))


def read_bytes(path: Path) -> bytes:
    """Return the decompressed content of `path`, of at most MAX_DOCUMENT_BYTES."""
    with open_input(path) as file:
        return read_remaining_bytes(file, str(path))


def read_remaining_bytes(file: BinaryIO, name: str) -> bytes:
    """Return the unread content of `file`, of at most MAX_DOCUMENT_BYTES."""
    content = io.BytesIO()
    for block in read_blocks(file, name):
        content.write(block)
        if content.tell() > MAX_DOCUMENT_BYTES:
            raise NmtError(
                f"{name} exceeds the size limit of {MAX_DOCUMENT_BYTES >> 20} MB for its format. "
                "Split it into several files."
            )
    return content.getvalue()


def peek_bytes(file: BinaryIO) -> bytes:
    """Return the first available bytes of `file` without consuming them."""
    with suppress(Exception):  # The next read raises the same error, and reports it.
        return b"" if file.isatty() else cast(io.BufferedReader, file).peek(_BLOCK_BYTES)
    return b""


def read_blocks(file: BinaryIO, name: str) -> Iterator[bytes]:
    """Yield the bytes of `file` as they become available. `name` is for messages."""
    read_available = getattr(file, "read1", file.read)
    try:
        yield from iter(lambda: read_available(_BLOCK_BYTES), b"")
    except NmtError:
        raise
    except Exception as error:  # Each decompressor has its own exception classes.
        raise NmtError(f"{name} is corrupt or truncated ({error}). Get a new copy.") from None


def get_bom_encoding(head: bytes) -> str | None:
    """Return the encoding that the byte-order mark at the start of `head` declares, if any."""
    return next((name for bom, name in _BOM_ENCODINGS.items() if head.startswith(bom)), None)


def decode_blocks(
    blocks: Iterable[bytes], name: str, encoding: str, option: str, errors: str = "strict"
) -> Iterator[str]:
    """Yield the text of `blocks`. At an invalid byte, yield the text before it and then raise."""
    _validate_encoding(encoding, option)
    blocks, head = iter(blocks), b""
    while any(bom.startswith(head) for bom in _BOM_ENCODINGS) and (block := next(blocks, b"")):
        head += block
    if bom_encoding := get_bom_encoding(head):
        encoding, option = bom_encoding, ""
    decoder = codecs.getincrementaldecoder(encoding)(errors)
    line_number, is_at_start = 1, True
    try:
        for block in chain([head], blocks):
            for text in _decode_until_error(decoder, block):
                if is_at_start and text:
                    text, is_at_start = text.removeprefix("\ufeff"), False
                line_number += text.count("\n")
                yield text
        yield decoder.decode(b"", final=True)
    except UnicodeError:
        hint = f"Set its encoding (such as cp1252, utf-16-le, gb18030 or shift_jis) with {option}"
        remedy = f"{hint}, or save it" if option else "Correct that line, or save the file"
        raise NmtError(
            f"{name}, line {line_number}: this is not {encoding.upper()} text. {remedy} as UTF-8."
        ) from None


def align_to_lines(blocks: Iterable[str], name: str, max_line_length: int) -> Iterator[str]:
    """Yield the text of `blocks` cut after LF. `max_line_length` must exceed a block's length."""
    pending: list[str] = []  # the start of a line that spans blocks
    pending_length, line_number = 0, 1
    for text in blocks:
        continuation, newline, _ = text.partition("\n")
        has_trailing_cr = (continuation or "".join(pending[-1:])).endswith("\r")
        if pending_length + len(continuation) - has_trailing_cr > max_line_length:
            raise NmtError(
                f"{name}, line {line_number}: longer than the limit of {max_line_length:,} "
                "characters. Break it into several lines."
            )
        if newline:
            end = text.rfind("\n") + 1
            line_number += text.count("\n")
            yield "".join([*pending, text[:end]])
            pending, pending_length, text = [], 0, text[end:]
        if text:
            pending.append(text)
            pending_length += len(text)
    if pending:
        yield "".join(pending)


def check_compression_ratio(name: str, size: int, compressed_size: int) -> None:
    """Raise NmtError if `compressed_size` bytes of `name` expand to an implausible `size`."""
    if size > max(_UNCHECKED_BYTES, MAX_COMPRESSION_RATIO * compressed_size):
        raise NmtError(
            f"{name} exceeds the compression ratio limit of {MAX_COMPRESSION_RATIO} to 1. "
            "Check its content; if it is valid, store it uncompressed."
        )


class _CountingReader(io.RawIOBase):
    """Counts the bytes read from `file`. Reads are short, which bounds a caller's read-ahead."""

    def __init__(self, file: Any) -> None:
        self._file, self.byte_count = file, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count: int = self._file.readinto1(memoryview(buffer)[: _BLOCK_BYTES // 4])
        self.byte_count += count
        return count


class _DecompressingReader(_CountingReader):
    """Decompresses `file`, and enforces MAX_COMPRESSION_RATIO."""

    def __init__(self, file: BinaryIO, compression: str, name: str) -> None:
        from xopen import xopen  # Slow to import, and most input is not compressed.

        self._source, self._name = _CountingReader(file), name
        super().__init__(xopen(cast(BinaryIO, self._source), "rb", threads=0, format=compression))

    def readinto(self, buffer: Any) -> int:
        count = super().readinto(buffer)
        check_compression_ratio(self._name, self.byte_count, self._source.byte_count)
        return count


def _get_standard_input() -> BinaryIO:
    if sys.stdin is None:
        raise NmtError("Standard input is closed. Specify an input file.")
    return sys.stdin.buffer


def _open_zip_member(path: Path, stack: ExitStack) -> BinaryIO:
    import zipfile

    try:
        archive = stack.enter_context(zipfile.ZipFile(path))
        members = [m for m in archive.infolist() if not re.search("/$|^__MACOSX/", m.filename)]
        if len(members) != 1:
            raise NmtError(f"{path} contains {len(members)} files. Extract the one to read.")
        check_compression_ratio(str(path), members[0].file_size, members[0].compress_size)
        return cast(BinaryIO, stack.enter_context(archive.open(members[0])))
    except (zipfile.BadZipFile, RuntimeError) as error:
        raise NmtError(f"Cannot extract {path}: {error}.") from None


def _validate_encoding(encoding: str, option: str) -> None:
    try:
        "a".encode(encoding)  # Unlike codecs.lookup, this rejects binary codecs such as base64.
    except (LookupError, ValueError):
        raise UsageError(f"{option}: there is no encoding called {encoding!r}.") from None


def _decode_until_error(decoder: codecs.IncrementalDecoder, block: bytes) -> Iterator[str]:
    state = decoder.getstate()
    try:
        yield decoder.decode(block)
    except UnicodeError:
        decoder.setstate(state)
        valid_parts: list[str] = []
        with suppress(UnicodeError):
            for index in range(len(block)):
                valid_parts.append(decoder.decode(block[index : index + 1]))
        yield "".join(valid_parts)
        raise
