"""`nmt translate`: translate plain text line by line, or a document."""

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from nmt.commands.common.console import write_stderr
from nmt.commands.common.options import (
    BeamSizeOption,
    DeviceOption,
    EnsembleOption,
    LengthPenaltyOption,
    PrecisionOption,
    resolve_translation_runs,
)
from nmt.commands.common.output import check_redirection
from nmt.commands.common.translation_report import format_json, format_n_best, format_text
from nmt.errors import NmtError, UsageError
from nmt.io.text_files import get_input_name, open_input, peek_bytes

if TYPE_CHECKING:
    from nmt.documents.formats import DocumentFormat
    from nmt.search.sampling import Sampling
    from nmt.text.glossary import Glossary

InputArgument = Annotated[
    Path | None,
    Argument(metavar="FILE", help="Plain text, PO, XLIFF, SRT or WebVTT. Default: standard input."),
]
OutputOption = Annotated[
    Path | None,
    Option(
        "--out",
        "-o",
        help="The output file. An existing PO or XLIFF file keeps its translations. Default: "
        "standard output.",
    ),
]
OverwriteOption = Annotated[
    bool, Option("--overwrite", help="Discard the content of an existing --out document.")
]
PlainOption = Annotated[
    bool, Option("--plain", help="Translate each line as plain text, whatever the file's format.")
]
InputEncodingOption = Annotated[
    str | None,
    Option("--encoding", help="The encoding of the input. Default: its declared one, or UTF-8."),
]
GlossaryOption = Annotated[
    Path | None, Option("--glossary", help="A table of terms and their required translations.")
]
NBestOption = Annotated[
    int | None,
    Option(
        "--n-best", min=1, help="Print this many hypotheses per line: line number, score, text."
    ),
]
JsonlOption = Annotated[
    bool, Option("--jsonl", help="Print a JSON object for each line, with scores.")
]
RawOption = Annotated[
    bool,
    Option("--raw", help="Disable sentence splitting, protected spans and repetition blocking."),
]
SampleOption = Annotated[
    bool, Option("--sample", help="Sample from the model's distribution instead of searching.")
]
TemperatureOption = Annotated[
    float | None,
    Option(
        "--temperature",
        help="With --sample: the softmax temperature; higher is more diverse. Default: 1.",
    ),
]
TopPOption = Annotated[
    float | None,
    Option("--top-p", help="With --sample: the cumulative probability for nucleus sampling."),
]
SeedOption = Annotated[
    int | None, Option("--seed", help="With --sample: the random seed. Default: 1.")
]


def run_translate(
    input_path: InputArgument = None,
    output_path: OutputOption = None,
    overwrite: OverwriteOption = False,
    is_plain: PlainOption = False,
    run_directories: EnsembleOption = None,
    glossary_path: GlossaryOption = None,
    beam_size: BeamSizeOption = None,
    n_best: NBestOption = None,
    as_jsonl: JsonlOption = False,
    length_penalty: LengthPenaltyOption = None,
    raw: RawOption = False,
    sample: SampleOption = False,
    temperature: TemperatureOption = None,
    top_p: TopPOption = None,
    seed: SeedOption = None,
    precision: PrecisionOption = None,
    device: DeviceOption = "auto",
    encoding: InputEncodingOption = None,
) -> None:
    """Translate plain text line by line, or a PO, XLIFF or subtitle file.

    \b
    Examples:
      nmt translate < input.txt
      nmt translate input.txt -m runs/recipe --beam 1
      nmt translate messages.pot -o de.po --glossary terms.csv
      echo "A dog runs." | nmt translate --n-best 3 --jsonl
      nmt translate -m runs/de-en --sample --top-p 0.9 < mono.de
    """
    other_inputs = [glossary_path] if glossary_path else []
    if output_path is None:
        check_redirection([input_path, *other_inputs])

    from nmt.commands.common.translation_destination import Destination
    from nmt.commands.common.translation_job import TranslationJob
    from nmt.documents.engine import TranslationEngine
    from nmt.inference.translator import Translator

    run_directories = resolve_translation_runs(run_directories)
    translator = Translator(run_directories, device=device, precision=precision)
    glossary = _read_glossary(glossary_path, translator.languages) if glossary_path else None
    search = partial(
        translator.search,
        n_best=n_best or 1,
        beam=beam_size,
        length_penalty=length_penalty,
        raw=raw,
        sampling=_build_sampling(sample, temperature=temperature, top_p=top_p, seed=seed),
        glossary=glossary,
    )
    search([])  # Validates the options before any input is read.
    if input_path is None and sys.stdin and sys.stdin.isatty():
        write_stderr("Type a line and press Enter. Press Ctrl-D to exit.")
    languages = translator.languages
    destination = Destination(output_path, overwrite, input_path, other_inputs, languages)
    with open_input(input_path) as source:
        job = TranslationJob(source, get_input_name(input_path), encoding, destination)
        if document_format := _detect_input_format(
            input_path, peek_bytes(source), languages, is_plain
        ):
            _reject_line_options(document_format, raw=raw, n_best=n_best, jsonl=as_jsonl)
            engine = TranslationEngine(search, *languages, glossary.targets if glossary else ())
            job.translate_document(document_format, engine)
        else:
            destination.check_line_output(as_jsonl)
            format_line = format_json if as_jsonl else format_n_best if n_best else format_text
            job.translate_lines(search, format_line)


def _detect_input_format(
    path: Path | None, prefix: bytes, languages: tuple[str, str], is_plain: bool
) -> "DocumentFormat | None":
    from nmt.documents.formats import UnsupportedFormat, detect_format

    # On Linux, this resolves to the file from which standard input is redirected.
    named_path = Path("/dev/stdin").resolve() if path is None or str(path) == "-" else path
    input_format = detect_format(named_path, prefix, languages)
    if isinstance(input_format, UnsupportedFormat) and (input_format.is_binary or not is_plain):
        remedy = (
            "Save its text as a plain text file"
            if input_format.is_binary
            else "Pass --plain to translate it line by line, keys and markup included"
        )
        raise NmtError(
            f"Cannot translate {get_input_name(path)}: it is {input_format.name}, and the "
            f"supported formats are plain text, PO, XLIFF, SRT and WebVTT. {remedy}, or convert it "
            "to XLIFF."
        )
    return None if is_plain or isinstance(input_format, UnsupportedFormat) else input_format


def _reject_line_options(document_format: "DocumentFormat", **options: object) -> None:
    for name, value in options.items():
        if value:
            raise UsageError(
                f"--{name.replace('_', '-')} is for plain text, and this input is "
                f"{document_format.name}. Omit it."
            )


def _read_glossary(path: Path, languages: tuple[str, str]) -> "Glossary":
    from nmt.data.readers.glossary import read_terms
    from nmt.text.glossary import Glossary

    terms = read_terms(path, languages)
    for note in terms.notes:
        write_stderr(note)
    return Glossary(terms.targets)


def _build_sampling(is_enabled: bool, **options: float | None) -> "Sampling | None":
    from nmt.search.sampling import Sampling

    provided: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    if provided and not is_enabled:
        raise UsageError(f"--{next(iter(provided)).replace('_', '-')} requires --sample.")
    return Sampling(**provided) if is_enabled else None
