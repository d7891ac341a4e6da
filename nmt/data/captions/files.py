"""Caption files: COCO JSON, or any table with a column of image file names."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from pydantic import BaseModel, ValidationError

from nmt.config.captioning import CaptionFilesConfig
from nmt.config.data import ReaderOptions, TableOptions
from nmt.data.captions.images import IMAGE_SUFFIX
from nmt.data.readers.context import ReaderContext
from nmt.data.readers.entries import expand_glob
from nmt.data.readers.formats import get_format, read_table
from nmt.data.readers.layout import describe_columns, detect_layout
from nmt.data.readers.table import MAX_HEADER_ROWS, Layout, Table, extract_pairs, is_blank
from nmt.errors import NmtError
from nmt.io.text_files import read_lines

NoteCallback = Callable[[str], None]
CaptionsByPath = dict[Path, list[str]]

_CAPTION_NUMBER_SUFFIX = re.compile(r"#\d+$")  # as in Flickr8k's token file
_IMAGE_NAME = re.compile(rf".+{IMAGE_SUFFIX.pattern}(#\d+)?", re.I)
_CAPTION_HEADING = re.compile(r"(caption|comment|description|sentence|text)s?[ _.-]?\d*", re.I)
_LETTER = re.compile(r"[^\W\d]")


class _CaptionContext(ReaderContext):
    is_parallel_text = False
    column_description = "the image's and the caption's"
    layout_hint = "Use one row per caption, with the image's file name"

    def match_labels(self, candidates: Collection[str]) -> tuple[list[str], list[str]]:
        image, caption = (
            re.compile(rf"{name}([ _-][a-z]+)?( ?\(.*\))?", re.I) for name in self.field_names
        )
        return list(filter(image.fullmatch, candidates)), list(
            filter(caption.fullmatch, candidates)
        )


class _CocoImage(BaseModel):
    id: int | str
    file_name: str


class _CocoAnnotation(BaseModel):
    image_id: int | str
    caption: str


class _CocoFile(BaseModel):
    images: list[_CocoImage]
    annotations: list[_CocoAnnotation]


def read_captions(files: CaptionFilesConfig, key: str, on_note: NoteCallback) -> CaptionsByPath:
    """Return the captions in `files` by image path; an image may have none.

    `key` is the recipe key of `files`, for messages, and `on_note` receives the reader's notes.
    """
    options = ReaderOptions.model_validate(files.model_dump(include=set(TableOptions.model_fields)))
    selected_names = _read_name_list(files, key)
    captions: CaptionsByPath = {}
    missing_names = set(selected_names or ())
    for path in expand_glob(files.path):
        context = _CaptionContext(path, options, ("image", "caption"), f"{key}.")
        directory = files.images or path.parent
        for cell, caption in _stream_entries(context, on_note):
            name = _CAPTION_NUMBER_SUFFIX.sub("", cell.strip()).replace("\\", "/")
            if selected_names is None or name in selected_names:
                missing_names.discard(name)
                texts = captions.setdefault(directory / name, [])
                if words := unicodedata.normalize("NFC", caption).split():
                    texts.append(" ".join(words))
    if not any(captions.values()):
        qualifier = f" for the images in {files.only}" if files.only else ""
        raise NmtError(f"{key}: {files.path} contains no captions{qualifier}.")
    return captions | {directory / name: [] for name in sorted(missing_names)}


def _read_name_list(files: CaptionFilesConfig, key: str) -> set[str] | None:
    if files.only is None:
        return None
    lines = read_lines(files.only, files.encoding or "utf-8", f"{key}.encoding")
    return {line.strip().replace("\\", "/") for line in lines if line.strip()}


def _stream_entries(context: ReaderContext, on_note: NoteCallback) -> Iterator[tuple[str, str]]:
    if get_format(context) == "json" and '"annotations"' in (text := context.read_text()):
        yield from _stream_coco_entries(text, context)
        return
    table = read_table(context)
    if all(map(is_blank, table.rows)):
        return
    columns = context.options.columns
    for layout in [detect_layout(table, context)] if columns else _detect_layouts(table, context):
        pairs = extract_pairs(table, context, layout).read_all()
        yield from zip(pairs.sources, pairs.targets, strict=True)
    for message in pairs.notes:
        on_note(f"{context.path}: {message}")
    for reason, numbers in pairs.skipped.items():
        on_note(
            f"{context.path}: skipped {len(numbers):,} ({reason}), from {pairs.unit} {numbers[0]}."
        )


def _stream_coco_entries(text: str, context: ReaderContext) -> Iterator[tuple[str, str]]:
    try:
        coco = _CocoFile.model_validate_json(text)
    except ValidationError as error:
        first_error = error.errors()[0]
        location = ".".join(map(str, first_error["loc"]))
        raise context.make_error(
            f"not COCO's format for captions ({first_error['msg']}).", location
        ) from None
    names = {str(image.id): image.file_name for image in coco.images}
    for number, annotation in enumerate(coco.annotations):
        if (name := names.get(str(annotation.image_id))) is None:
            raise context.make_error(
                f"no image has the id {annotation.image_id}. List it under images.",
                f"annotations.{number}",
            )
        yield name, annotation.caption


def _detect_layouts(table: Table, context: ReaderContext) -> list[Layout]:
    """Return a layout for each caption column: by its heading, or else the only text column.

    The image column is the first that contains an image file name.
    """
    rows = table.rows[:MAX_HEADER_ROWS]
    cells = (
        (index, column, cell) for index, row in enumerate(rows) for column, cell in enumerate(row)
    )
    match = next(
        ((index, column) for index, column, cell in cells if _IMAGE_NAME.fullmatch(cell.strip())),
        None,
    )
    if match is None:
        raise context.make_error(
            f"no column has names such as dog.jpg. {describe_columns(table, context, 0)}"
        )
    first_row, image_column = match
    header = max(
        (index for index in range(first_row) if sum(map(bool, rows[index])) > 1),
        default=None,
    )
    headings = [] if header is None else rows[header]
    columns = {
        column
        for column, heading in enumerate(headings)
        if _CAPTION_HEADING.fullmatch(heading.strip())
    }
    if not columns:
        columns = {
            column
            for row in rows[first_row:]
            for column, cell in enumerate(row)
            if _LETTER.search(cell)
        }
        if len(columns - {image_column}) != 1:
            problem = "it is not clear which column has the captions."
            raise context.make_error(f"{problem} {describe_columns(table, context, 0)}")
    return [Layout((image_column, column), header) for column in sorted(columns - {image_column})]
