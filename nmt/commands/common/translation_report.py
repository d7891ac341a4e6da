"""The output formats of `nmt translate` for a line, and its reports on standard error."""

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING

from nmt.commands.common.console import write_stderr

if TYPE_CHECKING:
    from nmt.documents.document import Report
    from nmt.inference.translator import Translation

_MAX_LINE_NOTES = 20


class LineNotePrinter:
    """Prints the first notes on plain text, and counts the rest."""

    def __init__(self) -> None:
        self._note_count = 0

    def print_notes(self, line_number: int, notes: Iterable[str]) -> None:
        """Print the `notes` of the line `line_number`, up to the limit for the whole input."""
        for note in notes:
            self._note_count += 1
            if self._note_count <= _MAX_LINE_NOTES:
                write_stderr(f"Line {line_number}: {note}.")

    def print_summary(self) -> None:
        """Print the number of notes that were omitted, if any."""
        if (omitted_count := self._note_count - _MAX_LINE_NOTES) > 0:
            write_stderr(f"{omitted_count:,} more such notes; --jsonl gives each with its line.")


def print_document_report(format_name: str, report: "Report") -> None:
    """Print every note of `report`, then its counts after `format_name`."""
    for note in report.format_notes():
        write_stderr(f"{note}.")
    counts = {
        "translated": report.translated_count,
        "copied": report.copied_count,
        "left untranslated": report.skipped_count,
        "kept as before": report.kept_count,
        "kept as obsolete": report.obsolete_count,
    }
    summary = (f"{n:,} {label}" for label, n in counts.items() if n or label == "translated")
    write_stderr(f"{format_name}: {', '.join(summary)}.")
    if format_name == "SRT":
        write_stderr("SRT has no comments, so the file is not marked as a machine translation.")


def format_text(line_number: int, translation: "Translation") -> str:
    """Return the best candidate of `translation` as a line."""
    return f"{translation.text}\n"


def format_n_best(line_number: int, translation: "Translation") -> str:
    """Return a row for each candidate of `translation`: `line_number`, score and text."""
    return "".join(
        f"{line_number}\t{score:.4f}\t{text}\n" for text, score in translation.candidates
    )


def format_json(line_number: int, translation: "Translation") -> str:
    """Return `translation` as a line of JSON."""
    candidates = [
        {"translation": text, "score": round(score, 4)} for text, score in translation.candidates
    ]
    record = {
        "source": translation.source,
        **candidates[0],
        "origin": translation.origin,
        "n_best": candidates,
        "notes": translation.notes,
    }
    return json.dumps(record, ensure_ascii=False) + "\n"
