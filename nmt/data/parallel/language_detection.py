"""Detection of a corpus's language pair and direction from file names, headings and metadata."""

import re
from collections import Counter
from itertools import islice

from nmt.config.data import ParallelFilesConfig
from nmt.data.readers.column_types import are_codes, find_metadata_columns, sample_columns
from nmt.data.readers.context import ReaderContext
from nmt.data.readers.entries import expand_glob
from nmt.data.readers.formats import get_format, open_table
from nmt.data.readers.language_labels import (
    is_ambiguous_label,
    is_rare_code,
    match_labels,
    parse_language_label,
)
from nmt.data.readers.po import read_po_header
from nmt.data.readers.table import MAX_HEADER_ROWS, Table, count_filled_cells, get_cells, is_blank
from nmt.data.readers.tmx import stream_units
from nmt.errors import UsageError
from nmt.text.languages import get_base_language, is_same_language

_SAMPLE_UNITS = 1000
_ANNOTATION = re.compile("note|comment|remark|context|description|author|attribution|domain", re.I)
_SOURCE_ROLE = re.compile(r"(?<![a-z])(source|src|original)(?![a-z])", re.I)
_TARGET_ROLE = re.compile(r"(?<![a-z])(target|tgt|translation)(?![a-z])", re.I)


def detect_languages(
    files: ParallelFilesConfig, source: str | None, target: str | None
) -> tuple[str, str]:
    """Return the language pair: `source` and `target` where given, else as `files` declare it."""
    if source and target:
        return source, target
    codes = list(dict.fromkeys(_find_codes(files)))
    if len(codes) > 2:
        codes = _merge_regional_variants(codes)
    if provided := source or target:
        matches = match_labels(provided, "", codes)
        codes = [code for code in codes if code not in matches]
        codes.insert(0 if source else len(codes), provided)
    if len(codes) != 2:
        mentioned = f" (they mention {', '.join(codes)})" if len(codes) > 2 else ""
        raise UsageError(
            f"The files do not say which two languages to use{mentioned}. Specify them, as in "
            "--source-lang en --target-lang de. A language may have any name."
        )
    return codes[0], codes[1]


def get_path_labels(files: ParallelFilesConfig) -> list[tuple[str, str]]:
    """Return the last component in which the source and target paths of `files` differ.

    For train.en and train.de it is ("en", "de"). There is one result per way to split a path.
    """
    labels: list[tuple[str, str]] = []
    for separators in (r"[./\\]", r"[./\\_ -]"):
        source, target = (re.split(separators, str(p[0])) for p in (files.source, files.target))
        components = zip(source[::-1], target[::-1], strict=False)
        labels += islice((pair for pair in components if pair[0] != pair[1]), 1)
    return labels


def make_first_context(files: ParallelFilesConfig) -> ReaderContext:
    """Return the context for the first file of `files.path`, with placeholder languages."""
    return ReaderContext(expand_glob(files.path[0])[0], files, ("source", "target"), "--")


def _find_codes(files: ParallelFilesConfig) -> list[str]:
    """Return the language codes that `files` declare, the source's first."""
    if not files.path:
        return _find_path_codes(files)
    context = make_first_context(files)
    file_format = get_format(context)
    if file_format == "po":
        header = read_po_header(context)
        codes = [header.get("x-source-language") or "en", header.get("language", "")]
        return [code for code in codes if code]
    if files.columns and all(isinstance(column, str) for column in files.columns):
        labels = list(map(str, files.columns))
        return (
            labels
            if file_format == "tmx"
            else list(filter(None, map(parse_language_label, labels)))
        )
    if file_format == "tmx":
        return _find_tmx_codes(context)
    table = open_table(context)
    if all(map(is_blank, table.rows)):
        raise context.make_error("the file is empty.")
    return _find_header_codes(table, files)


def _find_path_codes(files: ParallelFilesConfig) -> list[str]:
    for labels in get_path_labels(files):
        codes = [code for label in labels if (code := parse_language_label(label))]
        # Rare codes count as suffixes (train.hch), but not both as stems (cat.txt, dog.txt).
        are_suffixes = f".{labels[0]}" in files.source[0].name
        if len(set(codes)) == 2 and (are_suffixes or not all(map(is_rare_code, codes))):
            return codes
    return []


def _find_tmx_codes(context: ReaderContext) -> list[str]:
    """Order the codes by `srclang`, or else as the units with several variants usually do."""
    declared: Counter[str] = Counter()
    first_counts: Counter[str] = Counter()
    for variants, source_lang in islice(stream_units(context), _SAMPLE_UNITS):
        for index, (code, _) in enumerate(variants):
            first_counts[code] += index == 0 and len(variants) > 1
        declared.update(match_labels(source_lang, "", [code for code, _ in variants]))
    codes = filter(None, first_counts)
    return sorted(codes, key=lambda code: (-declared[code], -first_counts[code]))


def _find_header_codes(table: Table, files: ParallelFilesConfig) -> list[str]:
    """Return the codes in the first row that names two languages above columns of text."""
    rows = table.rows[:MAX_HEADER_ROWS]
    # Only titles precede a header; in later rows, "no" and "it" are words.
    candidates = [index for index, row in enumerate(rows) if count_filled_cells(row) > 1]
    for row_index in candidates[: 1 if table.has_header else 3]:
        headings = _select_language_headings(rows[row_index], table.rows[row_index + 1 :], files)
        if len(headings) < 2:
            continue
        if files.columns:
            labels = list(headings.values())
        else:
            labels = [headings[index] for index in table.sort_columns(list(headings))]
            labels.sort(key=_get_role_rank)
        return [code for label in labels if (code := parse_language_label(label))]
    return []


def _select_language_headings(
    row: list[str], body: list[list[str]], files: ParallelFilesConfig
) -> dict[int, str]:
    """Return the headings in `row` that name the language of their column, by column index."""
    columns = sample_columns(body)
    metadata = find_metadata_columns(columns)
    indices = [column - 1 for column in files.columns or () if isinstance(column, int)]
    text_columns = set(indices or columns) - metadata
    headings = {}
    for index in indices or columns:
        if index not in columns or index >= len(row) or not parse_language_label(row[index]):
            continue
        if index in metadata and (
            is_ambiguous_label(row[index]) or (are_codes(columns[index]) and text_columns)
        ):
            continue
        headings[index] = row[index]
    ambiguous = {index for index, heading in headings.items() if is_ambiguous_label(heading)}
    # With `id,en,translation`, either `id` or `translation` could be the second language.
    other_headings = get_cells(row, text_columns - set(headings))
    if ambiguous and len(headings) == 2 and not all(map(_ANNOTATION.search, other_headings)):
        return {}
    are_all_rare = all(is_rare_code(heading.strip()) for heading in headings.values())
    return {} if are_all_rare else headings


def _get_role_rank(label: str) -> int:
    """Sort "Source (en)" before, and "Target (de)" after, a heading without a role."""
    return bool(_TARGET_ROLE.search(label)) - bool(_SOURCE_ROLE.search(label))


def _merge_regional_variants(codes: list[str]) -> list[str]:
    """Reduce de-DE and de-AT to de, but keep zh-TW apart from zh-CN."""
    bases = map(get_base_language, codes)
    merged: list[str] = []
    for code, base in zip(codes, bases, strict=True):
        if not any(is_same_language(code, other) for other in merged):
            merged.append(base if is_same_language(code, base) else code)
    return merged
