"""`nmt export`: an inference-only copy of a run, or its ONNX graphs."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from nmt.commands.common.console import write_stderr
from nmt.commands.common.options import RunOption, resolve_run

OutputArgument = Annotated[
    Path, Argument(metavar="DIRECTORY", help="The output directory, which must be new or empty.")
]
FormatOption = Annotated[
    Literal["run", "onnx"],
    Option("--format", help="run: for nmt, without the training files. onnx: for onnxruntime."),
]


def run_export(
    output_directory: OutputArgument,
    run_directories: RunOption = None,
    export_format: FormatOption = "run",
) -> None:
    """Export an inference-only run without corpus text or paths, or a translator's ONNX graphs.

    \b
    Examples:
      nmt export en-de
      nmt export en-de-onnx -m runs/recipe --format onnx
    """
    from nmt.io.atomic import require_empty_directory, write_directory
    from nmt.runs.run import MANIFEST_FILE, Run

    require_empty_directory(output_directory)
    if export_format == "onnx":
        from nmt.export.onnx_graphs import export_onnx

        files = export_onnx(Run(resolve_run(run_directories, "translation")))
    else:
        from nmt.export.inference_run import export_inference_run

        files = export_inference_run(Run(resolve_run(run_directories)))
    write_directory(output_directory, files, marker_name=MANIFEST_FILE)
    byte_count = sum(map(len, files.values()))
    write_stderr(f"Wrote {output_directory}: {len(files)} files, {byte_count / 1e6:.1f} MB.")
