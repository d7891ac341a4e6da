"""Translating one input of `nmt translate`, which is plain text or a document."""

from collections.abc import Callable
from typing import BinaryIO, NamedTuple

from nmt.commands.common.output import open_output
from nmt.commands.common.translation_destination import OVERWRITE_HINT, Destination
from nmt.commands.common.translation_report import LineNotePrinter, print_document_report
from nmt.documents.document import Document
from nmt.documents.engine import TranslationEngine
from nmt.documents.formats import DocumentFormat
from nmt.errors import NmtError
from nmt.inference.translator import Translation
from nmt.io.text_files import read_remaining_bytes, stream_lines


class TranslationJob(NamedTuple):
    source: BinaryIO
    source_name: str
    encoding: str | None
    destination: Destination

    def translate_lines(
        self,
        search: Callable[[list[str]], list[Translation]],
        format_line: Callable[[int, Translation], str],
    ) -> None:
        """Write `format_line(line_number, translation)` for each line, as soon as it is read."""
        note_printer, line_number = LineNotePrinter(), 0
        inputs = [self.destination.input_path, *self.destination.other_inputs]
        with open_output(self.destination.path, inputs) as write:
            for lines in stream_lines(self.source, self.source_name, self.encoding or "utf-8"):
                output = []
                for translation in search(lines):
                    line_number += 1
                    output.append(format_line(line_number, translation))
                    note_printer.print_notes(line_number, translation.notes)
                write("".join(output).encode(errors="surrogateescape"))
        note_printer.print_summary()

    def translate_document(
        self, document_format: DocumentFormat, engine: TranslationEngine
    ) -> None:
        """Translate the input with `engine`, keeping the translations of an existing output."""
        content = read_remaining_bytes(self.source, self.source_name)
        document = document_format.read_document(self.source_name, content, self.encoding)
        with self.destination.open_document(document_format) as (existing, write):
            if existing and existing != content:
                self._merge_existing(document_format, document, existing, engine)
            document_format.translate(document, engine)
            write(document.to_bytes())
        print_document_report(document_format.name, document.report)

    def _merge_existing(
        self,
        document_format: DocumentFormat,
        document: Document,
        existing: bytes,
        engine: TranslationEngine,
    ) -> None:
        if not document_format.merge:
            return
        name = str(self.destination.path)
        try:
            document_format.merge(document, document_format.read_document(name, existing), engine)
        except NmtError as error:
            if not str(error).startswith(name):  # The error concerns the input file.
                raise
            raise NmtError(f"{error} {name} was not changed. {OVERWRITE_HINT}") from None
