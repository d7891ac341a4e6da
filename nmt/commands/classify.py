"""`nmt classify`: a label and its probability for each line."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from heapq import nlargest
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from nmt.commands.common.console import escape_control_characters, write_stderr, write_stdout
from nmt.commands.common.options import (
    DeviceOption,
    EncodingOption,
    PrecisionOption,
    RunOption,
    resolve_run,
)
from nmt.commands.common.output import WriteFunction, open_output
from nmt.errors import UsageError
from nmt.io.text_files import get_input_name, open_input, stream_lines

if TYPE_CHECKING:
    from nmt.inference.classifier import Prediction

_TOP_WORD_COUNT = 5

InputArgument = Annotated[
    Path | None, Argument(metavar="FILE", help="Texts, one per line. Default: standard input.")
]
ExplainOption = Annotated[
    bool,
    Option(
        "--explain",
        help="Shade the words by attention weight. In a pipe, list the five highest weights.",
    ),
]
HtmlOption = Annotated[
    Path | None,
    Option("--html", metavar="PAGE", help="Also write the shaded words to this HTML file."),
]
JsonlOption = Annotated[
    bool, Option("--jsonl", help="Print a JSON object for each line, with all label probabilities.")
]


def run_classify(
    input_path: InputArgument = None,
    run_directories: RunOption = None,
    explain: ExplainOption = False,
    html_path: HtmlOption = None,
    as_jsonl: JsonlOption = False,
    precision: PrecisionOption = None,
    device: DeviceOption = "auto",
    encoding: EncodingOption = "utf-8",
) -> None:
    """Classify texts. Each output line has the label, a tab and its probability.

    \b
    Examples:
      nmt classify < texts.txt
      echo "A dull plot, but what a cast!" | nmt classify -m runs/imdb --explain
      nmt classify texts.txt --html attention.html
    """
    from nmt.inference.classifier import Classifier

    run_directory = resolve_run(run_directories, "classification")
    classifier = Classifier(run_directory, device=device, precision=precision)
    needs_attention = explain or html_path is not None
    if needs_attention and not classifier.has_attention:
        raise UsageError(
            f"{classifier.run.directory} has no attention to show: it pools its last hidden "
            "states. Train a run with model.pooling: attention."
        )
    if input_path is None and sys.stdin and sys.stdin.isatty():
        write_stderr("Type a line and press Enter. Press Ctrl-D to exit.")
    line_count = 0
    with open_input(input_path) as source, _open_html_output(html_path, input_path) as write_html:
        for lines in stream_lines(source, get_input_name(input_path), encoding):
            predictions = classifier.classify(lines, explain=needs_attention)
            if write_html:
                write_html(_format_html(predictions, line_count + 1).encode())
            if explain and not as_jsonl and sys.stdout.isatty():
                _print_shaded_words(predictions)
            else:
                format_line = _format_json if as_jsonl else _format_text
                output = (f"{format_line(prediction, explain)}\n" for prediction in predictions)
                write_stdout("".join(output), end="")
            line_count += len(lines)


@contextmanager
def _open_html_output(path: Path | None, input_path: Path | None) -> Iterator[WriteFunction | None]:
    """Start the HTML file `path`, and yield a function that appends to it; None without one."""
    if path is None:
        yield None
        return
    from nmt.plots.shaded_words import HTML_HEADER

    # A mistaken `--html texts.txt` must not overwrite the input.
    if path.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"--html takes an output file such as attention.html, not {path}.")
    with open_output(path, [input_path]) as write:
        write(HTML_HEADER.encode())
        yield write
    write_stderr(f"Wrote {path}")


def _format_text(prediction: "Prediction", explain: bool) -> str:
    if not prediction.label:
        return ""
    cells = [prediction.label, f"{prediction.probability:.4f}"]
    if explain:
        pairs = zip(prediction.words, prediction.weights, strict=True)
        top_words = nlargest(_TOP_WORD_COUNT, pairs, key=lambda pair: pair[1])
        items = (f"{''.join(word.split())}={weight:.2f}" for word, weight in top_words)
        cells.append(" ".join(items))
    return "\t".join(cells)


def _format_json(prediction: "Prediction", explain: bool) -> str:
    record: dict[str, object] = {
        "label": prediction.label,
        "probability": round(prediction.probability, 4),
        "probabilities": {label: round(p, 4) for label, p in prediction.probabilities.items()},
    }
    if explain:
        record |= {"words": prediction.words, "weights": [round(w, 5) for w in prediction.weights]}
    return json.dumps(record, ensure_ascii=False)


def _format_html(predictions: list["Prediction"], first_line_number: int) -> str:
    from nmt.plots.shaded_words import render_html

    return "".join(
        render_html(
            f"Line {number}: {prediction.label}, {prediction.probability:.1%}",
            prediction.words,
            prediction.weights,
        )
        for number, prediction in enumerate(predictions, first_line_number)
        if prediction.label
    )


def _print_shaded_words(predictions: list["Prediction"]) -> None:
    from rich.console import Console
    from rich.text import Text

    from nmt.plots.shaded_words import render_rich_text

    console = Console(soft_wrap=True)
    for prediction in predictions:
        line = escape_control_characters(_format_text(prediction, explain=False))
        words = [escape_control_characters(word) for word in prediction.words]
        console.print(Text(line), render_rich_text(words, prediction.weights), sep="\t")
