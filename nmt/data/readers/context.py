"""The context of a reader: one file, its options, the fields to read and the wording of errors."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from nmt.config.data import ReaderOptions
from nmt.data.readers.language_labels import match_labels
from nmt.errors import NmtError
from nmt.io.text_files import read_text, stream_text

# Above MAX_LINE_LENGTH, so that an overlong line of a crawl is filtered out instead of fatal.
MAX_RECORD_LENGTH = 10_000_000


@dataclass(frozen=True)
class ReaderContext:
    path: Path
    options: ReaderOptions
    field_names: tuple[str, str]  # of the two values in a record; languages in parallel text
    # The prefix of option names in messages: "data.train." in a recipe, "--" for `nmt init`.
    prefix: str

    # Subclasses for labeled and caption tables override these.
    is_parallel_text: ClassVar[bool] = True
    column_description: ClassVar[str] = "the source's and the target's"
    layout_hint: ClassVar[str] = (
        "For one language per file, specify both files, as source and target"
    )
    extra_cells_hint: ClassVar[str] = "ignore, if the extra cells are only comments"
    boolean_cells: ClassVar[dict[bool, str]] = {True: "", False: ""}  # JSON's true and false

    @property
    def languages(self) -> tuple[str, str]:
        """The source and target languages, which only parallel text has."""
        assert self.is_parallel_text
        return self.field_names

    def format_hint(self, hint: str, *, is_error: bool = True) -> str:
        """Return the last sentence of an error or a note. `hint` is one that names an option.

        A subclass for files without options returns its own remedy instead.
        """
        return hint

    def get_option_name(self, name: str) -> str:
        """Return the flag or recipe key of the option `name`."""
        return self.prefix + (name.replace("_", "-") if self.prefix == "--" else name)

    def format_setting(self, name: str, value: str) -> str:
        """Return the syntax that sets the option `name` to `value`."""
        if self.prefix != "--":
            return f"{self.get_option_name(name)}: {value}"
        flags = {"true": f"--{name}", "false": f"--no-{name}"}
        return flags.get(
            value, f"{self.get_option_name(name)} {value.strip('[]').replace(', ', ',')}"
        )

    def make_error(self, problem: str, location: str = "") -> NmtError:
        """Return the error for `problem`, at a `location` such as "line 3"."""
        return NmtError(f"{self.path}{location and ', ' + location}: {problem}")

    def match_labels(self, candidates: Collection[str]) -> tuple[list[str], list[str]]:
        """Return the `candidates` that name the source language, and those for the target."""
        source, target = self.languages
        return match_labels(source, target, candidates), match_labels(target, source, candidates)

    def read_text(self) -> str:
        """Return the decoded content of the file."""
        return read_text(
            self.path, self.options.encoding or "utf-8", self.get_option_name("encoding")
        )

    def stream_text(
        self, encoding_key: str = "encoding", max_line_length: int = MAX_RECORD_LENGTH
    ) -> Iterator[str]:
        """Yield blocks of complete lines, decoded as the option `encoding_key` specifies."""
        encoding = getattr(self.options, encoding_key) or self.options.encoding or "utf-8"
        blocks = stream_text(
            self.path, encoding, self.get_option_name(encoding_key), max_line_length
        )
        for index, text in enumerate(blocks):
            # UTF-16 without a byte-order mark can be valid UTF-8, with many NUL characters.
            if not index and text.count("\0", 0, 400) > max(4, len(text[:400]) // 5):
                setting = self.format_setting(encoding_key, "utf-16-le")
                raise self.make_error(
                    f"this is not {encoding.upper()} text. "
                    + self.format_hint(f"If it is UTF-16, set {setting} (or utf-16-be)."),
                    "line 1",
                )
            yield text
