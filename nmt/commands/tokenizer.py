"""`nmt tokenizer`: training and applying a standalone SentencePiece tokenizer."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from nmt.commands.common.console import write_stderr, write_stdout
from nmt.errors import NmtError, UsageError
from nmt.io.atomic import write_atomically
from nmt.io.text_files import stream_input

app = Typer(
    help="Train a subword tokenizer, and encode or decode text with it.", no_args_is_help=True
)

DEFAULT_MODEL_PATH = Path("tokenizer.model")


class ModelType(StrEnum):
    BPE = "bpe"
    UNIGRAM = "unigram"
    CHAR = "char"


CorpusArgument = Annotated[
    list[Path], Argument(metavar="FILE", help="Text files, one sentence per line.")
]
OutputOption = Annotated[Path, Option("--out", "-o", help="The model file to write.")]
ModelTypeOption = Annotated[ModelType, Option("--type", help="The SentencePiece model type.")]
VocabSizeOption = Annotated[
    int | None,
    Option(
        "--vocab-size",
        min=1,
        max=256_000,
        help="The maximum vocabulary size. Default: chosen from the text.",
    ),
]
InputArgument = Annotated[
    Path | None, Argument(metavar="FILE", help="A text file. Default: standard input.")
]
ModelOption = Annotated[Path, Option("--model", "-m", help="The tokenizer's model file.")]
IdsOption = Annotated[bool, Option("--ids", help="Use token ids instead of pieces.")]
EncodingOption = Annotated[str, Option("--encoding", help="The encoding of the input.")]


@app.command("train")
def run_train(
    corpus_paths: CorpusArgument,
    output_path: OutputOption = DEFAULT_MODEL_PATH,
    model_type: ModelTypeOption = ModelType.BPE,
    vocab_size: VocabSizeOption = None,
    encoding: EncodingOption = "utf-8",
) -> None:
    """Train a tokenizer, which a recipe can use as tokenizer.model.

    Examples:

        nmt tokenizer train train.en train.de

        nmt tokenizer train train.zh --type unigram --vocab-size 8000 --out zh.model
    """
    from nmt.io.text_files import read_lines
    from nmt.text.tokenizer import Tokenizer

    if output_path.exists():
        raise UsageError(f"{output_path} already exists. Remove it, or pass another --out.")
    lines = [line for path in corpus_paths for line in read_lines(path, encoding)]
    tokenizer = Tokenizer.train(lines, model_type.value, vocab_size)
    write_atomically(output_path, tokenizer.model_bytes, overwrite=False)
    write_stderr(f"Wrote {output_path}: {len(tokenizer):,} pieces from {len(lines):,} lines.")


@app.command("encode")
def run_encode(
    input_path: InputArgument = None,
    model_path: ModelOption = DEFAULT_MODEL_PATH,
    use_ids: IdsOption = False,
    encoding: EncodingOption = "utf-8",
) -> None:
    """Encode each line as space-separated pieces.

    Examples:

        nmt tokenizer encode < input.txt

        nmt tokenizer encode input.txt -m zh.model --ids
    """
    from nmt.text.tokenizer import Tokenizer

    tokenizer = Tokenizer.load(model_path)
    names = _get_token_names(tokenizer.pieces, use_ids)
    for lines in stream_input(input_path, encoding):
        rows = tokenizer.encode(lines)
        write_stdout("\n".join(" ".join([names[token_id] for token_id in row]) for row in rows))


@app.command("decode")
def run_decode(
    input_path: InputArgument = None,
    model_path: ModelOption = DEFAULT_MODEL_PATH,
    use_ids: IdsOption = False,
    encoding: EncodingOption = "utf-8",
) -> None:
    """Decode lines of space-separated pieces into text.

    Examples:

        nmt tokenizer encode < input.txt | nmt tokenizer decode
    """
    from nmt.text.tokenizer import Tokenizer

    tokenizer = Tokenizer.load(model_path)
    names = _get_token_names(tokenizer.pieces, use_ids)
    ids_by_name = {name: token_id for token_id, name in enumerate(names)}
    line_count = 0
    for lines in stream_input(input_path, encoding):
        rows: list[list[int]] = []
        try:
            for line in lines:
                rows.append([ids_by_name[name] for name in line.split(" ") if name])
        except KeyError as error:
            raise NmtError(
                f"{input_path or 'standard input'}, line {line_count + len(rows) + 1}: "
                f"{error.args[0][:40]!r} is not a piece of {model_path}. Use the same --model and "
                "--ids as for encoding."
            ) from None
        write_stdout("\n".join(tokenizer.decode(rows)))
        line_count += len(lines)


def _get_token_names(pieces: list[str], use_ids: bool) -> list[str]:
    return [str(token_id) for token_id in range(len(pieces))] if use_ids else pieces
