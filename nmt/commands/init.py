"""`nmt init`: generate a recipe from the user's data files."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option
from typer.models import OptionInfo

from nmt.commands.common.console import write_stderr, write_stdout
from nmt.errors import NmtError
from nmt.io.atomic import write_atomically

if TYPE_CHECKING:
    from nmt.data.parallel.recipe_generation import GeneratedRecipe


def _make_reader_option(flag: str, help_text: str) -> OptionInfo:
    option: OptionInfo = Option(flag, help=help_text, rich_help_panel="Input format")
    return option


TrainArgument = Annotated[
    list[Path],
    Argument(
        metavar="FILE",
        help="Two line-aligned files, or TSV, CSV, JSONL, xlsx, TMX or PO files.",
    ),
]
SourceLangOption = Annotated[
    str | None,
    Option("--source-lang", "--from", help="The source language. Default: read from the files."),
]
TargetLangOption = Annotated[
    str | None,
    Option("--target-lang", "--to", help="The target language. Default: read from the files."),
]
ReverseOption = Annotated[bool, Option("--reverse", help="Swap the source and the target.")]
ValidOption = Annotated[
    list[Path] | None, Option("--valid", help="A validation file; repeat it for two aligned files.")
]
TestOption = Annotated[
    list[Path] | None, Option("--test", help="A test file; repeat it for two aligned files.")
]
OutputOption = Annotated[
    Path, Option("--out", "-o", help="The recipe file to write; - is standard output.")
]
ColumnsOption = Annotated[
    str | None,
    _make_reader_option("--columns", "The source and target columns, such as en,de or 2,1."),
]
HeaderOption = Annotated[
    bool | None, _make_reader_option("--header/--no-header", "Whether a table has a header row.")
]
SheetOption = Annotated[
    str | None, _make_reader_option("--sheet", "The worksheet, by name or number.")
]
DelimiterOption = Annotated[
    str | None, _make_reader_option("--delimiter", "The column delimiter of a table.")
]
QuotedOption = Annotated[
    bool | None, _make_reader_option("--quoted/--no-quoted", "Whether cells use CSV quoting.")
]
ExtraCellsOption = Annotated[
    str | None,
    _make_reader_option("--extra-cells", "For rows with too many cells: refuse, drop or ignore."),
]
EncodingOption = Annotated[
    str | None, _make_reader_option("--encoding", "The encoding, such as cp1252. Default: UTF-8.")
]
SourceEncodingOption = Annotated[
    str | None, _make_reader_option("--source-encoding", "The encoding of the first aligned file.")
]
TargetEncodingOption = Annotated[
    str | None, _make_reader_option("--target-encoding", "The encoding of the second aligned file.")
]


def run_init(
    train_paths: TrainArgument,
    source_lang: SourceLangOption = None,
    target_lang: TargetLangOption = None,
    reverse: ReverseOption = False,
    valid_paths: ValidOption = None,
    test_paths: TestOption = None,
    output_path: OutputOption = Path("recipe.yaml"),
    columns: ColumnsOption = None,
    header: HeaderOption = None,
    sheet: SheetOption = None,
    delimiter: DelimiterOption = None,
    quoted: QuotedOption = None,
    extra_cells: ExtraCellsOption = None,
    encoding: EncodingOption = None,
    source_encoding: SourceEncodingOption = None,
    target_encoding: TargetEncodingOption = None,
) -> None:
    """Validate data files, print their statistics, and write a recipe that trains on them.

    \b
    Examples:
      nmt init train.en train.de
      nmt init memory.tmx --from de --to en
      nmt init pairs.tsv --from en --to de --reverse -o de-en.yaml
      nmt init book.xlsx --sheet Sentences --columns English,German
    """
    from nmt.data.parallel.recipe_generation import generate_recipe

    options = {
        "columns": columns and [_parse_name_or_number(column) for column in columns.split(",")],
        "header": header,
        "sheet": sheet and _parse_name_or_number(sheet),
        "delimiter": delimiter,
        "quoted": quoted,
        "extra_cells": extra_cells or "refuse",
        "encoding": encoding,
        "source_encoding": source_encoding,
        "target_encoding": target_encoding,
    }
    paths = {"train": train_paths, "valid": valid_paths or [], "test": test_paths or []}
    recipe = generate_recipe(paths, source_lang, target_lang, options)
    _validate_and_write(recipe.reverse_direction() if reverse else recipe, output_path)


def _validate_and_write(recipe: "GeneratedRecipe", output_path: Path) -> None:
    from nmt.data.parallel.cleaning import TooManyDroppedError
    from nmt.data.parallel.corpus import prepare_parallel_corpus

    text = recipe.render_yaml(output_path.absolute().parent)
    try:
        corpus = prepare_parallel_corpus(recipe.data, *recipe.languages, option_prefix="--")
    except TooManyDroppedError as error:
        _write_recipe(text, output_path)  # The error's remedy is to edit a key of this recipe.
        raise NmtError(f"Wrote {output_path}, but it will not train yet. {error}") from None
    for line in corpus.report.format_lines():
        write_stderr(line)
    write_stderr(f"{recipe.languages[0]}: {corpus.train.sources[0][:200]}")
    write_stderr(f"{recipe.languages[1]}: {corpus.train.targets[0][:200]}")
    _write_recipe(text, output_path)
    if str(output_path) != "-":
        write_stderr(f"Wrote {output_path}. Next: nmt train {shlex.quote(str(output_path))}")


def _parse_name_or_number(text: str) -> str | int:
    return int(text) if text.strip().isdecimal() else text.strip()


def _write_recipe(text: str, output_path: Path) -> None:
    if str(output_path) == "-":
        write_stdout(text, end="")
    else:
        write_atomically(output_path, text.encode(errors="surrogateescape"), overwrite=False)
