"""The file that `nmt translate -o` would replace: merged, replaced, or protected."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from nmt.commands.common.output import WriteFunction, is_replaced_file, open_output
from nmt.documents.formats import DocumentFormat, UnsupportedFormat, detect_format
from nmt.errors import NmtError, UsageError
from nmt.io.text_files import read_remaining_bytes

OVERWRITE_HINT = "Write to another file, or pass --overwrite to discard its content."

_PREFIX_BYTES = 8192
_JSONL_OUTPUT_PREFIX = b'{"source": '


class Destination(NamedTuple):
    path: Path | None
    overwrite: bool
    input_path: Path | None
    other_inputs: Sequence[Path]
    languages: tuple[str, str]

    def check_line_output(self, is_jsonl: bool) -> None:
        """Raise `UsageError` if lines would replace a document. `is_jsonl` is `--jsonl`."""
        prefix = self._read_existing(_PREFIX_BYTES)
        existing_format = detect_format(self.path, prefix, self.languages) if prefix else None
        if existing_format and not (is_jsonl and prefix.startswith(_JSONL_OUTPUT_PREFIX)):
            raise self._make_format_error(existing_format, "plain text")

    @contextmanager
    def open_document(
        self, document_format: DocumentFormat
    ) -> Iterator[tuple[bytes, WriteFunction]]:
        """Yield the existing content to preserve, if any, and the function that writes the result.

        Raises `UsageError` rather than replace content that `document_format` cannot merge.
        """
        is_template = self.path is not None and self.path.suffix.lower() == ".pot"
        can_fill_in_place = document_format.merge and not is_template
        inputs = [*self.other_inputs, *(() if can_fill_in_place else [self.input_path])]
        with open_output(self.path, inputs) as write:
            if prefix := self._read_existing(_PREFIX_BYTES):
                existing_format = detect_format(self.path, prefix, self.languages)
                if existing_format is not document_format:
                    raise self._make_format_error(existing_format, document_format.name)
            existing = self._read_existing()

            def write_document(content: bytes) -> None:
                if existing and not document_format.merge and existing != content:
                    raise UsageError(f"{self.path} exists with other content. {OVERWRITE_HINT}")
                if self._read_existing() not in (existing, content):
                    raise NmtError(
                        f"{self.path} changed during the translation, so it was not replaced. Run "
                        "the same command again."
                    )
                write(content)

            yield existing, write_document

    def _read_existing(self, size: int | None = None) -> bytes:
        if self.overwrite or not self.path or not is_replaced_file(self.path):
            return b""
        try:
            with self.path.open("rb") as file:
                content = file.read(size) if size else read_remaining_bytes(file, str(self.path))
        except OSError as error:
            raise NmtError(f"Cannot read {self.path}: {error.strerror}. {OVERWRITE_HINT}") from None
        return b"" if content.isspace() and len(content) < _PREFIX_BYTES else content

    def _make_format_error(
        self, existing_format: DocumentFormat | UnsupportedFormat | None, output_format_name: str
    ) -> UsageError:
        existing_name = existing_format.name if existing_format else "plain text"
        return UsageError(
            f"{self.path} exists and is {existing_name}, but the output is {output_format_name}. "
            + OVERWRITE_HINT
        )
