"""A decoded file, its pending edits and the report of its translation."""

import codecs
import re
from bisect import bisect_right
from dataclasses import dataclass, field
from typing import NamedTuple

from nmt.errors import NmtError
from nmt.io.text_files import decode_text

LINE_END = r"(?:\r*+\n|\r)"
MAX_LINE_COUNT = 5_000_000
# UTF-32 comes first, because its little-endian mark starts with that of UTF-16.
_ENCODINGS_BY_BOM = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


class Edit(NamedTuple):
    start: int
    end: int
    text: str


class Note(NamedTuple):
    line_number: int  # in the input; 0 for a note on the whole file
    text: str

    def __str__(self) -> str:
        return f"Line {self.line_number}: {self.text}" if self.line_number else self.text


@dataclass
class Report:
    """Entry counts by outcome, and the notes to show to the user."""

    translated_count: int = 0
    copied_count: int = 0  # the translation equals the source
    skipped_count: int = 0  # left untranslated, with a note
    kept_count: int = 0  # already translated, or not translatable
    obsolete_count: int = 0  # translations that a merge retained without a current source
    notes: list[Note] = field(default_factory=list)

    def format_notes(self) -> list[str]:
        """Return the distinct notes in line order."""
        return [str(note) for note in sorted(dict.fromkeys(self.notes), key=lambda note: note[0])]


class Document:
    """The text of the file `name`, decoded from `content` by its byte-order mark or `encoding`."""

    def __init__(self, name: str, content: bytes, encoding: str) -> None:
        self.name = name
        self.byte_order_mark, self.encoding = get_byte_order_mark(content, encoding)
        self.text = decode_text(content, name, self.encoding)
        if max(map(self.text.count, "\r\n")) > MAX_LINE_COUNT:
            raise NmtError(f"{name} exceeds the limit of {MAX_LINE_COUNT:,} lines. Split it.")
        first_line_end = re.search(LINE_END, self.text)
        self.newline = first_line_end[0] if first_line_end else "\n"
        self.report = Report()
        self._edits: list[Edit] = []
        # For each line of the input, the offset in `text` at which it starts.
        self._line_offsets = [0, *(match.end() for match in re.finditer(LINE_END, self.text))]

    def replace(self, start: int, end: int, text: str) -> None:
        """Queue the replacement of `self.text[start:end]` by `text` for `apply_edits`."""
        self._edits.append(Edit(start, end, text))

    def insert(self, offset: int, text: str) -> None:
        """Queue the insertion of `text` at `offset`, after earlier insertions at that offset."""
        self.replace(offset, offset, text)

    def apply_edits(self) -> None:
        """Apply the queued edits to `text`. Line numbers still refer to the input."""
        edits = sorted(self._edits, key=lambda edit: edit[:2])
        self._edits = []
        parts, position, shifts = [], 0, [0]
        for start, end, text in edits:
            parts += [self.text[position:start], text]
            position = end
            shifts.append(shifts[-1] + len(text) - (end - start))
        self.text = "".join(parts) + self.text[position:]
        ends = [edit.end for edit in edits]
        for line_index, offset in enumerate(self._line_offsets):
            index = bisect_right(ends, offset)
            if index < len(edits):  # A line that starts inside an edit moves to the edit's start.
                offset = min(offset, edits[index].start)
            self._line_offsets[line_index] = offset + shifts[index]

    def set_newline(self, newline: str) -> None:
        """Convert every line end to `newline`."""
        if newline != self.newline:
            for match in re.finditer(LINE_END, self.text):
                self.replace(*match.span(), newline)
            self.apply_edits()
            self.newline = newline

    def ensure_encodable(self) -> None:
        """Apply the queued edits, and switch to UTF-8 if `encoding` cannot represent the text."""
        self.apply_edits()
        try:
            self.text.encode(self.encoding)
        except UnicodeEncodeError as error:
            self.switch_to_utf8(f"{self.encoding} has no {error.object[error.start]!r}")

    def switch_to_utf8(self, reason: str) -> None:
        """Set the output encoding to UTF-8, and report `reason` if that is a change."""
        if not is_same_encoding(self.encoding, "utf-8"):
            self.report.notes.append(Note(0, f"Written in UTF-8, because {reason}"))
            self.byte_order_mark, self.encoding = b"", "utf-8"

    def to_bytes(self) -> bytes:
        """Apply the queued edits and return the encoded file."""
        self.apply_edits()
        # Only XML reaches this point with characters that its encoding lacks.
        return self.byte_order_mark + self.text.encode(self.encoding, "xmlcharrefreplace")

    def add_note(self, offset: int, text: str) -> None:
        """Report `text` with the number of the input line at `offset`."""
        self.report.notes.append(Note(self._get_line_number(offset), text))

    def make_error(self, offset: int, problem: str) -> NmtError:
        """Return an error that states `problem` with the file name and the line at `offset`."""
        return NmtError(f"{self.name}, line {self._get_line_number(offset)}: {problem}")

    def _get_line_number(self, offset: int) -> int:
        return max(bisect_right(self._line_offsets, offset), 1)


def get_byte_order_mark(content: bytes, default_encoding: str) -> tuple[bytes, str]:
    """Return the byte-order mark of `content` and its encoding, or `(b"", default_encoding)`."""
    mark = next(filter(content.startswith, _ENCODINGS_BY_BOM), b"")
    return mark, _ENCODINGS_BY_BOM.get(mark, default_encoding)


def is_same_encoding(first: str, second: str) -> bool:
    """Return whether `first` and `second` name one codec. An unknown name equals nothing."""
    try:
        return codecs.lookup(first).name == codecs.lookup(second).name
    except (LookupError, ValueError):
        return False
