"""`nmt score`: score files against references, or evaluate a run on its test sets."""

import os
import select
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import nmt
from nmt.commands.common.console import write_stderr, write_stdout
from nmt.commands.common.options import (
    BeamSizeOption,
    DeviceOption,
    EnsembleOption,
    PrecisionOption,
    resolve_run,
)
from nmt.errors import UsageError
from nmt.io.text_files import get_input_name, stream_input

if TYPE_CHECKING:
    from nmt.scoring.scorer import NamedLines

_STDIN = Path("-")

HypothesesArgument = Annotated[
    list[Path] | None,
    Argument(
        metavar="HYP", help="Hypothesis files, one sentence per line. Default: standard input."
    ),
]
ReferencesOption = Annotated[
    list[Path] | None, Option("--ref", "-r", help="A reference file; repeat it for several.")
]
LanguageOption = Annotated[
    str | None,
    Option("--lang", "-l", help="The target language. Default: detected from the script."),
]
JsonOption = Annotated[bool, Option("--json", help="Print JSON.")]
TerOption = Annotated[bool, Option("--ter", help="Also compute TER, which is slower.")]
ConfidenceOption = Annotated[
    bool, Option("--confidence", help="Add 95% confidence intervals, even for a single system.")
]
LowercaseOption = Annotated[bool, Option("--lowercase", help="Score case-insensitively.")]
TokenizerOption = Annotated[
    str | None,
    Option(
        "--tokenize", help="The BLEU tokenizer: 13a, intl, zh, ja-mecab, ko-mecab, char or none."
    ),
]
EncodingOption = Annotated[str, Option("--encoding", help="The encoding of all files.")]
HypothesisEncodingOption = Annotated[
    str | None, Option("--hyp-encoding", help="Override --encoding for the hypotheses.")
]
ReferenceEncodingOption = Annotated[
    str | None, Option("--ref-encoding", help="Override --encoding for the references.")
]
ByLengthOption = Annotated[
    bool, Option("--by-length", help="Also score the sentences in buckets of source length.")
]
SourceOption = Annotated[
    Path | None,
    Option("--source", help="With --ref and --by-length: the source file. Default: the reference."),
]
RawOption = Annotated[
    bool, Option("--raw", help="For a run: translate as `nmt translate --raw` does.")
]


def run_score(
    hypothesis_paths: HypothesesArgument = None,
    reference_paths: ReferencesOption = None,
    language: LanguageOption = None,
    run_directories: EnsembleOption = None,
    as_json: JsonOption = False,
    ter: TerOption = False,
    confidence: ConfidenceOption = False,
    by_length: ByLengthOption = False,
    source_path: SourceOption = None,
    lowercase: LowercaseOption = False,
    bleu_tokenizer: TokenizerOption = None,
    encoding: EncodingOption = "utf-8",
    hyp_encoding: HypothesisEncodingOption = None,
    ref_encoding: ReferenceEncodingOption = None,
    beam_size: BeamSizeOption = None,
    raw: RawOption = False,
    precision: PrecisionOption = None,
    device: DeviceOption = "auto",
) -> None:
    """Score translations, or a trained run, with sacreBLEU's BLEU and chrF.

    Without --ref, a run is evaluated on its test sets. Several files are compared with the first.

    \b
    Examples:
      nmt score
      nmt translate < test.en | nmt score --ref test.de
      nmt score old.de new.de --ref test.de --ter
    """
    from nmt.commands.common.score_report import format_score_table, format_systems_json
    from nmt.scoring.systems import ScoringOptions, score_systems

    scoring = ScoringOptions(language, ter, lowercase, bleu_tokenizer, confidence, by_length)
    if source_path and not (by_length and reference_paths):
        raise UsageError("--source requires --ref and --by-length.")
    if reference_paths:
        if run_directories or beam_size or raw or precision or device != "auto":
            raise UsageError(
                "-m, --beam, --raw, --precision and --device are for scoring a run on its own "
                "test sets. For other text: "
                "nmt translate -m RUN < SOURCE | nmt score --ref REFERENCE"
            )
        hypothesis_paths = hypothesis_paths or [_STDIN]
        _validate_stdin_use([*hypothesis_paths, *reference_paths, source_path].count(_STDIN))
        encodings = hyp_encoding or encoding, ref_encoding or encoding
        systems, references = _read_aligned_files(hypothesis_paths, reference_paths, *encodings)
        sources = _read_file(source_path, encoding, "--encoding") if source_path else None
        rows = score_systems(systems, references, sources, scoring, write_stderr)
        write_stdout(format_systems_json(rows) if as_json else format_score_table(rows, "System"))
    elif hypothesis_paths:
        raise UsageError(
            f"{hypothesis_paths[0]} needs a reference: add --ref FILE. To score a run, pass -m RUN."
        )
    else:
        _reject_piped_input()
        decoding = {"beam": beam_size, "raw": raw, "precision": precision, "device": device}
        runs = run_directories or [resolve_run(None)]
        report = _score_runs(runs, decoding | scoring._asdict(), as_json)
        _reject_piped_input()  # A slow writer, such as `nmt translate`, may have started by now.
        write_stdout(report)


def _validate_stdin_use(use_count: int) -> None:
    if use_count > 1:
        raise UsageError("Standard input can be used for only one file. Pass paths for the others.")
    if use_count and (sys.stdin is None or sys.stdin.isatty()):
        raise UsageError("Pass the file to score, or pipe it in: nmt score HYP --ref REF")


def _read_aligned_files(
    hypothesis_paths: list[Path], reference_paths: list[Path], hyp_encoding: str, ref_encoding: str
) -> tuple[list["NamedLines"], list[Sequence[str]]]:
    """Return the systems, and the references of each sentence."""
    from nmt.scoring.checks import validate_line_counts

    # A decoding error suggests that side's own flag, since --encoding would corrupt the other side.
    references = [_read_file(path, ref_encoding, "--ref-encoding") for path in reference_paths]
    systems = [_read_file(path, hyp_encoding, "--hyp-encoding") for path in hypothesis_paths]
    validate_line_counts([*references, *systems])
    return systems, list(zip(*(lines for _, lines in references), strict=True))


def _read_file(path: Path, encoding: str, encoding_flag: str) -> "NamedLines":
    chunks = stream_input(path, encoding, encoding_flag)
    return get_input_name(path), [line for chunk in chunks for line in chunk]


def _score_runs(runs: list[Path], options: dict[str, Any], as_json: bool) -> str:
    from nmt.commands.common.progress import open_progress_display
    from nmt.inference.loading import get_task_spec

    with open_progress_display() as callback:
        results = nmt.evaluate(*runs, callback=callback, **options)
    format_results = get_task_spec(*runs).score_report.load()
    ensemble = list(map(str, runs)) if len(runs) > 1 else []
    return str(format_results(results, ensemble, as_json=as_json))


def _reject_piped_input() -> None:
    """Raise `UsageError` if standard input has data.

    This must not block: make, CI and parent processes provide pipes that stay open and empty.
    """
    try:
        is_redirected = sys.stdin and not sys.stdin.isatty()
        is_readable = is_redirected and select.select([sys.stdin], [], [], 0)[0]
        has_text = is_readable and os.read(sys.stdin.fileno(), 1)
    except (OSError, ValueError):  # Not open for reading, or not a real file.
        return
    if has_text:
        raise UsageError(
            "Text on standard input needs a reference: add --ref FILE. "
            "To score a run on its test sets instead, add < /dev/null."
        )
