"""Corpus file formats: detection by suffix, and dispatch to a reader.

docs/architecture.md lists the steps to add a format.
"""

import re
import zipfile
from pathlib import Path

from nmt.data.pairs import FilePairs
from nmt.data.readers.context import ReaderContext
from nmt.data.readers.delimited import read_delimited
from nmt.data.readers.layout import detect_layout
from nmt.data.readers.po import read_po
from nmt.data.readers.records import read_records
from nmt.data.readers.table import Table, extract_pairs
from nmt.data.readers.tmx import read_tmx
from nmt.data.readers.workbook import read_workbook
from nmt.io.text_files import get_bom_encoding, open_input, peek_bytes

_FORMATS_BY_SUFFIX = {
    **{name: name for name in ("tsv", "csv", "jsonl", "json", "xlsx", "tmx", "po")},
    **{"tab": "tsv", "ndjson": "jsonl", "xlsm": "xlsx", "pot": "po"},
}
_BINARY_SUFFIXES = {"xls", "ods", "numbers", "parquet", "arrow", "docx", "pdf", "mo", "tar", "tgz"}
_COMPRESSION_SUFFIX = re.compile(r"\.(gz|bz2|xz|zst|zip)$", re.I)


def get_format(context: ReaderContext) -> str | None:
    """Return the `format` option of `context`, or else the format that the file suffix implies."""
    if context.options.format:
        return context.options.format
    reject_binary_file(context)
    return _FORMATS_BY_SUFFIX.get(_get_suffix(context.path))


def read_table(context: ReaderContext) -> Table:
    """Return the table in the file of `context`, with all rows in memory."""
    return open_table(context).read_rows()


def open_table(context: ReaderContext) -> Table:
    """Return the table in the file of `context`. Streaming formats leave later rows unread."""
    file_format = get_format(context)
    if file_format == "xlsx":
        return read_workbook(context)
    if file_format in ("json", "jsonl"):
        return read_records(context, file_format)
    return read_delimited(context, file_format)


def _get_suffix(path: Path) -> str:
    """Return the lower-case suffix that `path` has after decompression, without the dot."""
    name = _COMPRESSION_SUFFIX.sub("", path.name)
    if path.suffix.lower() == ".zip" and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            name = next((member for member in archive.namelist() if member[-1:] != "/"), name)
    return Path(name).suffix[1:].lower()


def reject_binary_file(context: ReaderContext) -> None:
    """Raise `NmtError` if the file of `context` has an unsupported binary format.

    The content is checked too, since a suffix such as `tar` or `mo` is also a language code.
    """
    if (suffix := _get_suffix(context.path)) not in _BINARY_SUFFIXES:
        return
    with open_input(context.path) as file:
        head = peek_bytes(file)
    if head.startswith(b"%PDF") or (b"\0\0" in head and not get_bom_encoding(head)):
        raise context.make_error(
            f"nmt does not read .{suffix} files. Extract it, or save it as xlsx, CSV or JSON Lines."
        )


def open_pair_file(context: ReaderContext) -> FilePairs:
    """Return the sentence pairs in the file of `context`, to be streamed."""
    file_format = get_format(context)
    if file_format == "tmx":
        return read_tmx(context)
    if file_format == "po":
        return read_po(context)
    table = open_table(context)
    return extract_pairs(table, context, detect_layout(table, context))
