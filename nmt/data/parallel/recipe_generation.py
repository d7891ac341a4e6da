"""Generation of a recipe for the files given to `nmt init`."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nmt.config.data import ParallelDataConfig, ParallelFilesConfig
from nmt.config.validation import validate_config
from nmt.data.parallel.language_detection import (
    detect_languages,
    get_path_labels,
    make_first_context,
)
from nmt.data.readers.entries import open_pairs
from nmt.data.readers.formats import get_format
from nmt.data.readers.language_labels import match_labels
from nmt.errors import UsageError
from nmt.io.text_files import stream_input

Languages = tuple[str, str]

_MISSING_SPLIT_COMMENTS = {
    "valid": "# valid: held out from train, unless you name files here in the same way",
    "test": "# test: likewise",
}
_FOOTER = """
# Everything else is chosen from the corpus. For example, to set a time limit:
# training:
#   max_minutes: 10
"""


@dataclass
class GeneratedRecipe:
    languages: Languages
    splits: dict[str, list[ParallelFilesConfig]]  # "train", and optionally "valid" and "test"

    @property
    def data(self) -> ParallelDataConfig:
        splits = {split: list(map(dict, entries)) for split, entries in self.splits.items()}
        return ParallelDataConfig.model_validate(splits)

    def reverse_direction(self) -> "GeneratedRecipe":
        """Return the recipe with source and target swapped."""
        splits = {split: list(map(_swap_sides, entries)) for split, entries in self.splits.items()}
        return GeneratedRecipe(self.languages[::-1], splits)

    def render_yaml(self, directory: Path) -> str:
        """Return the recipe's text, with paths relative to `directory`."""
        source, target = map(_format_value, self.languages)
        lines = ["# Paths are relative to this file's directory.", f"source_lang: {source}"]
        lines += [f"target_lang: {target}", "data:"]
        for split, entries in self.splits.items():
            lines.append(f"  {split}:")
            for files in entries:
                first, rest = ("    - ", "      ") if len(entries) > 1 else ("    ", "    ")
                settings = enumerate(_format_entry(files, directory))
                lines += [(rest if index else first) + line for index, line in settings]
        comments = _MISSING_SPLIT_COMMENTS.items()
        lines += [f"  {comment}" for split, comment in comments if split not in self.splits]
        return "\n".join(lines) + "\n" + _FOOTER


def generate_recipe(
    paths: Mapping[str, Sequence[Path]],
    source_lang: str | None,
    target_lang: str | None,
    options: Mapping[str, object],
) -> GeneratedRecipe:
    """Return a recipe for `paths`, the files of each split.

    `source_lang` and `target_lang` are detected if None. `options` are keys of a data entry.
    """
    splits = {split: _make_entries(files, options) for split, files in paths.items() if files}
    languages = detect_languages(splits["train"][0], source_lang, target_lang)
    return GeneratedRecipe(
        languages,
        {split: [_resolve_entry(files, languages) for files in splits[split]] for split in splits},
    )


def _make_entries(
    patterns: Sequence[Path], options: Mapping[str, object]
) -> list[ParallelFilesConfig]:
    def make_entry(**paths: Path) -> ParallelFilesConfig:
        return validate_config(ParallelFilesConfig, {**paths, **options}, "nmt init")

    patterns = [pattern.absolute() for pattern in patterns]
    has_side_options = options.get("source_encoding") or options.get("target_encoding")
    tables = (make_entry(path=pattern) for pattern in patterns)
    if len(patterns) == 1 or (not has_side_options and all(map(_is_bilingual_file, tables))):
        return [make_entry(path=pattern) for pattern in patterns]
    if len(patterns) != 2:
        raise UsageError(
            "Specify two line-aligned files (quote globs, as in '*.en' '*.de'), or "
            "files that each contain both languages. Others go after --valid and --test."
        )
    return [make_entry(source=patterns[0], target=patterns[1])]


def _is_bilingual_file(files: ParallelFilesConfig) -> bool:
    context = make_first_context(files)
    if get_format(context) or files.columns or files.delimiter:
        return True
    lines = next(stream_input(context.path, files.encoding or "utf-8", errors="replace"), [])
    delimited_count = sum("\t" in line.strip() or " ||| " in line for line in lines)
    return delimited_count > sum(map(bool, lines)) / 2


def _resolve_entry(files: ParallelFilesConfig, languages: Languages) -> ParallelFilesConfig:
    """Return `files` with its sides in the order of `languages`, and detected options set."""
    if not files.path:
        is_swapped = any(
            match_labels(*languages, [second]) and match_labels(*languages[::-1], [first])
            for first, second in get_path_labels(files)
        )
        return _swap_sides(files) if is_swapped else files
    detected, *others = (file.detected_options for file in open_pairs(files, languages, "--"))
    if any(other != detected for other in others):
        raise UsageError(f"The files {files.path[0]} differ in layout. List them separately.")
    unset = {key: value for key, value in detected.items() if getattr(files, key) is None}
    return files.model_copy(update=unset)


def _swap_sides(files: ParallelFilesConfig) -> ParallelFilesConfig:
    columns = files.columns and files.columns[::-1]
    swapped = {"source": files.target, "target": files.source, "columns": columns}
    encodings = {"source_encoding": files.target_encoding, "target_encoding": files.source_encoding}
    return files.model_copy(update=swapped | encodings)


def _format_entry(files: ParallelFilesConfig, directory: Path) -> list[str]:
    lines = []
    for key, value in files.model_dump(exclude_defaults=True).items():
        if key in ("path", "source", "target"):
            value = _format_path(value[0], directory)
        comment = "  # the source's, then the target's" if key == "columns" else ""
        lines.append(f"{key}: {_format_value(value)}{comment}")
    return lines


def _format_path(path: Path, directory: Path) -> str:
    """Return `path` relative to `directory` if it is nearby, so that the project can be moved."""
    path = path.parent.resolve() / path.name
    relative = Path(os.path.relpath(path, directory.resolve()))
    is_nearby = relative.parts.count("..") <= min(2, len(directory.resolve().parents) - 1)
    return (relative if is_nearby else path).as_posix()


def _format_value(value: Any) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_format_value, value))}]"
    is_plain = isinstance(value, str) and re.fullmatch(r"(\.\./|/)*[^\W\d][\w./-]*", value)
    if is_plain and value.lower() not in ("true", "false", "null"):
        return str(value)
    return json.dumps(value, ensure_ascii=False)
