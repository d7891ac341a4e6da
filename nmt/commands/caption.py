"""`nmt caption`: a caption for each image."""

import re
import warnings
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from nmt.commands.common.console import write_stderr, write_stdout
from nmt.commands.common.options import (
    BeamSizeOption,
    DeviceOption,
    PrecisionOption,
    RunOption,
    resolve_run,
)
from nmt.errors import NmtError, UsageError

_PLOT_SUFFIX = ".attention.png"
# These characters in a path would break the tab-separated output.
_PATH_ESCAPES = str.maketrans({"\t": r"\t", "\n": r"\n", "\r": r"\r"})

ImagesArgument = Annotated[
    list[Path],
    Argument(metavar="IMAGE", help="Image files, or directories to search recursively."),
]
PlotOption = Annotated[
    Path | None,
    Option(
        "--plot",
        metavar="DIRECTORY",
        help=f"Plot the attention of each word over the image, as NAME{_PLOT_SUFFIX}.",
    ),
]


def run_caption(
    input_paths: ImagesArgument,
    run_directories: RunOption = None,
    beam_size: BeamSizeOption = None,
    plot_directory: PlotOption = None,
    precision: PrecisionOption = None,
    device: DeviceOption = "auto",
) -> None:
    """Caption images. Each output line has the path, a tab and the caption.

    An unreadable image is reported and skipped, and the exit code is then 1.

    \b
    Examples:
      nmt caption dog.jpg
      nmt caption holiday/ -m runs/flickr8k > captions.tsv
      nmt caption dog.jpg --plot plots
    """
    from nmt.data.captions.images import IMAGE_SUFFIX

    if plot_directory and (
        plot_directory.is_file() or IMAGE_SUFFIX.fullmatch(plot_directory.suffix)
    ):
        raise UsageError(f"--plot takes a directory, such as --plot plots, not {plot_directory}.")
    paths = [path for input_path in input_paths for path in _find_images(input_path, IMAGE_SUFFIX)]
    if not paths:
        raise NmtError(f"No image found in {', '.join(map(str, input_paths))}.")
    run_directory = resolve_run(run_directories, "captioning")
    from nmt.inference.captioner import Caption, Captioner

    # PIL warns about malformed metadata, and about image sizes, which nmt validates itself.
    warnings.filterwarnings("ignore", module="PIL")
    captioner = Captioner(run_directory, device=device, precision=precision)
    results = captioner.iter_captions(paths, beam=beam_size, attention=plot_directory is not None)
    skipped_count = 0
    for path, plot_name, result in zip(paths, _generate_plot_names(paths), results, strict=True):
        if not isinstance(result, Caption):
            write_stderr(f"Skipped: {result}")
            skipped_count += 1
            continue
        write_stdout(f"{str(path).translate(_PATH_ESCAPES)}\t{result.text}")
        if plot_directory:
            from nmt.plots.caption import draw_caption_attention

            draw_caption_attention(path, result, plot_directory / plot_name)
            write_stderr(f"Wrote {plot_directory / plot_name}")
    if skipped_count:
        raise NmtError(f"{skipped_count:,} of {len(paths):,} images could not be read.")


def _find_images(path: Path, suffix_pattern: re.Pattern[str]) -> list[Path]:
    """Return the file `path`, or the images under it, except hidden files and attention plots."""
    if not path.is_dir():
        return [path]
    return [
        file
        for file in sorted(path.rglob("*"))
        if suffix_pattern.fullmatch(file.suffix)
        and not (file.is_dir() or file.name.endswith(_PLOT_SUFFIX))
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
    ]


def _generate_plot_names(paths: list[Path]) -> Iterator[str]:
    """Yield a unique plot file name for each of `paths`. Duplicate stems get a number."""
    used_stems: set[str] = set()
    for path in paths:
        stems = (path.stem if number == 1 else f"{path.stem}-{number}" for number in count(1))
        stem = next(stem for stem in stems if stem.casefold() not in used_stems)
        used_stems.add(stem.casefold())
        yield stem + _PLOT_SUFFIX
