"""The `data` section of a translation recipe, and the reader options of all tasks.

Validators expand the short forms, so the file readers receive only the canonical form.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from nmt.config import patterns
from nmt.config.section import ConfigSection

TableFormat = Literal["tsv", "csv", "jsonl", "json", "xlsx"]
FileFormat = Literal[TableFormat, "tmx", "po"]
PublishedCorpusName = Literal["multi30k", "tatoeba"]


def _wrap_in_list(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


def _validate_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError(
            f"unknown encoding {name!r}; use, for example, utf-8, utf-16, cp1252 or gb18030"
        ) from None
    return name


def _parse_columns(value: object) -> object:
    if isinstance(value, Mapping) and set(value) == {"source", "target"}:
        value = [value["source"], value["target"]]
    if not isinstance(value, list | tuple) or len(value) != 2 or value[0] == value[1]:
        raise ValueError("expected two columns, source first: [English, German] or [2, 1]")
    if not all(isinstance(column, str) or (type(column) is int and column > 0) for column in value):
        raise ValueError("each column must be a name or a 1-based index")
    return value


Paths = Annotated[tuple[Path, ...], BeforeValidator(_wrap_in_list)]
Encoding = Annotated[str, AfterValidator(_validate_encoding)]
Delimiter = Annotated[str, Field(pattern=patterns.DELIMITER)]
Columns = Annotated[tuple[int | str, int | str], BeforeValidator(_parse_columns)]


class TableOptions(ConfigSection):
    """The reader options common to the data files of all tasks."""

    encoding: Encoding | None = None
    """The text encoding of the files. Default: `data.encoding`, otherwise UTF-8."""
    columns: Columns | None = None
    """The two columns to read, by name or by 1-based index."""
    delimiter: Delimiter | None = None
    """The cell delimiter of a table."""
    quoted: bool | None = None
    """Whether cells can be quoted. Default: true for CSV, detected for TSV."""
    extra_cells: Literal["refuse", "drop", "ignore"] = "refuse"
    """For a row with extra cells: `refuse` the file, `drop` the row, or `ignore` the cells."""
    sheet: int | str | None = None
    """The sheet of a workbook, by name or by 1-based index."""


class ReaderOptions(TableOptions):
    """All reader options. For caption files, `format` and `header` are always detected."""

    format: FileFormat | None = None
    """The file format of `path`. Default: inferred from the file name."""
    header: bool | None = None
    """Whether a table has a header row. Default: detected from the column names."""


class ParallelFilesConfig(ReaderOptions):
    """Parallel text: line-aligned `source` and `target` files, or `path` with both languages."""

    short_form_types = ("string",)

    path: Paths = ()
    """Files or glob patterns that contain both languages: tables, JSON, TMX or PO."""
    source: Paths = ()
    """Files or glob patterns with one source sentence per line."""
    target: Paths = ()
    """Files or glob patterns with the translations, line-aligned with `source`."""
    source_encoding: Encoding | None = None
    """The text encoding of `source` only."""
    target_encoding: Encoding | None = None
    """The text encoding of `target` only."""
    columns: Columns | None = None
    """The source and target columns, by name or by 1-based index."""

    @model_validator(mode="before")
    @classmethod
    def _expand_short_form(cls, value: object) -> object:
        return {"path": value} if isinstance(value, str | Path) else value

    @model_validator(mode="after")
    def _validate_entry(self) -> Self:
        self._validate_key_combination()
        return self

    def _validate_key_combination(self) -> None:
        if (self.source or self.target) if self.path else not (self.source and self.target):
            raise ValueError(
                "set either source and target (line-aligned files), or path (a file with both "
                "languages; select its columns with columns: [SOURCE, TARGET])"
            )
        table_keys = ("format", "columns", "header", "delimiter", "quoted", "sheet")
        for key in ("source_encoding", "target_encoding") if self.path else table_keys:
            if getattr(self, key) is not None:
                raise ValueError(f"{key} requires {'source and target' if self.path else 'path'}")


class TrainFilesConfig(ParallelFilesConfig):
    """One training corpus."""

    corpus: PublishedCorpusName | None = None
    """A published corpus whose training split is used instead of files."""
    weight: Annotated[float, Field(gt=0, le=1000)] = 1.0
    """Repetitions of each pair per epoch. 0.25 samples a different quarter in each epoch."""
    tag: Annotated[str, Field(pattern=patterns.TAG)] | None = None
    """A tag that marks the source sentences of this corpus, for example as back-translated."""

    def _validate_key_combination(self) -> None:
        if not self.corpus:
            super()._validate_key_combination()
        elif keys := sorted(
            self.model_dump(exclude_defaults=True).keys() & ParallelFilesConfig.model_fields
        ):
            raise ValueError(
                f"{keys[0]} cannot be combined with corpus; list the files in a separate entry"
            )


def make_test_set_validator(entry_class: type[ConfigSection]) -> BeforeValidator:
    """Return a validator that expands a single `entry_class` entry to `{"test": entry}`."""

    def expand_test_sets(value: object) -> object:
        is_named = isinstance(value, Mapping) and not set(value) & set(entry_class.model_fields)
        return {} if value is None else value if is_named else {"test": value}

    return BeforeValidator(expand_test_sets)


_ENTRY_LIST_VALIDATOR = BeforeValidator(lambda value: () if value is None else _wrap_in_list(value))
ParallelFilesList = Annotated[tuple[ParallelFilesConfig, ...], _ENTRY_LIST_VALIDATOR]
TestSetName = Annotated[str, Field(pattern=patterns.TEST_SET_NAME)]


class ParallelDataConfig(ConfigSection):
    corpus: PublishedCorpusName | None = None
    """A published corpus. `train` and `valid` replace its splits, and `test` adds test sets."""
    train: Annotated[tuple[TrainFilesConfig, ...], _ENTRY_LIST_VALIDATOR] = ()
    """The training data: one entry or a list of entries."""
    valid: ParallelFilesList = ()
    """The validation data, which selects the best weights. Default: held out from `train`."""
    test: Annotated[
        dict[TestSetName, ParallelFilesList], make_test_set_validator(ParallelFilesConfig)
    ] = Field(default_factory=dict)
    """The test sets for `nmt score`: one entry, or several by name. Default: held out."""
    encoding: Encoding | None = None
    """The encoding of files without a byte-order mark. Default: as declared, or UTF-8."""
    keep_duplicates: bool = False
    """Whether to keep duplicate training pairs."""
    max_length: Annotated[int, Field(ge=1, le=100_000)] = 1000
    """The maximum length of a source or target in characters. Longer pairs are dropped."""
    max_ratio: Annotated[float, Field(gt=1)] | None = None
    """Drops a pair whose length ratio differs from the median by this factor; usually 3."""
    max_dropped: Annotated[float, Field(ge=0, le=1)] = 0.2
    """The maximum fraction of pairs that can be dropped. Exceeding it is an error."""

    @model_validator(mode="after")
    def _validate_training_data(self) -> Self:
        if not self.train and not self.corpus:
            raise ValueError("set train to your files, or corpus to a published corpus")
        if self.train and all(files.tag for files in self.train):
            example = f"{{corpus: {self.corpus}}}" if self.corpus else "real translations"
            raise ValueError(
                "every entry of train has a tag, but the input at inference is untagged. "
                f"Add an untagged entry, such as {example}"
            )
        return self
