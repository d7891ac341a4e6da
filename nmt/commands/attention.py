"""`nmt attention`: the attention weights of one translation."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from nmt.commands.common.console import escape_control_characters, write_stderr, write_stdout
from nmt.commands.common.options import (
    DeviceOption,
    EnsembleOption,
    PrecisionOption,
    resolve_translation_runs,
)
from nmt.errors import UsageError

SentenceArgument = Annotated[str, Argument(metavar="SENTENCE", help="The source sentence.")]
TargetOption = Annotated[
    str | None,
    Option("--target", "-t", help="The target sentence. Default: the model's translation."),
]
UnitOption = Annotated[
    Literal["words", "subwords"], Option("--by", help="The unit of the rows and columns.")
]
OutputOption = Annotated[
    Path | None,
    Option("--out", "-o", help="Write a .png, .svg or .html file. Default: draw in the terminal."),
]
JsonOption = Annotated[bool, Option("--json", help="Print the tokens and the weights as JSON.")]


def run_attention(
    sentence: SentenceArgument,
    target: TargetOption = None,
    unit: UnitOption = "words",
    output_path: OutputOption = None,
    as_json: JsonOption = False,
    run_directories: EnsembleOption = None,
    precision: PrecisionOption = None,
    device: DeviceOption = "auto",
) -> None:
    """Plot an attention heat map: a row for each target word, a column for each source word.

    \b
    Examples:
      nmt attention "A dog runs across the grass."
      nmt attention "A dog runs." --target "Ein Hund läuft." --by subwords -o dog.png
    """
    from nmt.inference.translator import Translator
    from nmt.plots.heat_map import format_heat_map, save_heat_map

    if output_path and as_json:
        raise UsageError("--json and -o are mutually exclusive. Pass only one of them.")
    if any("\ud800" <= character <= "\udfff" for character in sentence + (target or "")):
        raise UsageError("The text is not valid UTF-8. Set the terminal's encoding to UTF-8.")
    run_directories = resolve_translation_runs(run_directories)
    translator = Translator(run_directories, device=device, precision=precision)
    (attention,) = translator.attention([sentence], None if target is None else [target], by=unit)
    if not attention.weights.any():
        raise UsageError("The attention matrix is empty. Pass a source and a target with words.")
    if as_json:
        weights = attention.weights.astype(float).round(4).tolist()
        record = {"source": attention.source, "target": attention.target, "weights": weights}
        write_stdout(json.dumps(record, ensure_ascii=False))
        return
    labeled = attention._replace(
        source=_format_labels(attention.source), target=_format_labels(attention.target)
    )
    if output_path:
        recipe = translator.recipe
        save_heat_map(labeled, output_path, recipe.source_lang, recipe.target_lang)
        write_stderr(f"Wrote {output_path}")
    else:
        write_stdout(format_heat_map(labeled, shutil.get_terminal_size().columns))


def _format_labels(tokens: Sequence[str]) -> list[str]:
    return [escape_control_characters(" ".join(token.split())) for token in tokens]
