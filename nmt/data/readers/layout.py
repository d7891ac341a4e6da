"""Detection of a table's header row and of its source and target columns."""

import re

from nmt.data.readers.column_types import (
    are_codes,
    are_sentences,
    find_metadata_columns,
    sample_columns,
    select_text_columns,
)
from nmt.data.readers.context import ReaderContext
from nmt.data.readers.language_labels import is_ambiguous_label, is_rare_code, parse_language_label
from nmt.data.readers.table import (
    MAX_HEADER_ROWS,
    Layout,
    Table,
    count_filled_cells,
    get_cells,
    sample_rows,
)
from nmt.text.languages import is_known_language

_ROLE_HEADINGS = (
    re.compile(r"(source|src|original|input|msgid)([ _-]?(text|sentence|segment))?", re.I),
    re.compile(
        r"(target|tgt|trg|translat(ion|ed)|output|msgstr)([ _-]?(text|sentence|segment))?", re.I
    ),
)


def detect_layout(table: Table, context: ReaderContext) -> Layout:
    """Return the header and columns of `table`: from the options, the headings or the content."""
    has_header = context.options.header if table.has_header is None else table.has_header
    first_row_index = next(
        (i for i, row in enumerate(table.rows) if count_filled_cells(row) > 1), None
    )
    if first_row_index is None:
        raise context.make_error(
            f"no row has two cells. {context.layout_hint}."
            if any(map(any, table.rows))
            else "the file is empty."
        )
    if context.options.columns:
        return _resolve_columns(table, context, first_row_index, has_header)
    row_count = 1 if table.has_header else MAX_HEADER_ROWS
    if has_header is not False and (layout := find_header(table.rows, context, row_count)):
        return layout
    return _infer_layout(table, context, first_row_index, has_header)


def find_header(
    rows: list[list[str]], context: ReaderContext, row_count: int = MAX_HEADER_ROWS
) -> Layout | None:
    """Return the layout of the first of `row_count` rows that names both columns, if any.

    A heading names a column as the `columns` option does, by language, or by role.
    """
    for index, row in enumerate(rows[:row_count]):
        cells = [cell.strip() for cell in row]
        if not all(_match_headings(cells, context)):
            continue
        if context.is_parallel_text and not context.options.columns:
            cells = mask_metadata_headings(cells, rows[index + 1 :])
        sides = _match_headings(cells, context)
        if not all(sides) or sides[0] == sides[1]:
            continue
        source, target = ([i for i, cell in enumerate(cells) if cell in side] for side in sides)
        if len(source) > 1 or len(target) > 1:
            listing = ", ".join(f"{i + 1} ({cells[i]})" for i in max(source, target, key=len))
            example = context.format_setting("columns", f"[{source[0] + 1}, {target[0] + 1}]")
            hint = context.format_hint(f"Choose, as in {example}.")
            raise context.make_error(f"columns {listing} name the same side. {hint}")
        return Layout((source[0], target[0]), index)
    return None


def mask_metadata_headings(headings: list[str], body: list[list[str]]) -> list[str]:
    """Return `headings`, with an empty string for each column whose `body` is not a side's text.

    An `id` column of numbers is not Indonesian, and a `source` column of URLs is not the source.
    """
    columns = sample_columns(body)
    metadata = find_metadata_columns(columns)
    has_alternatives = len(columns) - len(metadata) >= 2

    def is_masked(index: int, heading: str) -> bool:
        if is_ambiguous_label(heading) and has_alternatives:
            return True
        if heading.casefold().rstrip(".") in ("id", "no") and are_codes(columns[index]):
            return True
        is_role = any(role.fullmatch(heading) for role in _ROLE_HEADINGS)
        return has_alternatives and (is_role or are_codes(columns[index]))

    return ["" if i in metadata and is_masked(i, cell) else cell for i, cell in enumerate(headings)]


def describe_columns(table: Table, context: ReaderContext, first_row_index: int) -> str:
    """Return sentences that list the columns, from `first_row_index` on, and the remedy."""
    row = max(
        table.rows[first_row_index : first_row_index + MAX_HEADER_ROWS], key=count_filled_cells
    )
    listing = ", ".join(f"{number} {_format_cell(cell)}" for number, cell in enumerate(row[:20], 1))
    setting = context.format_setting("columns", "[1, 2]")
    hint = f"Choose {context.column_description}, by name or number, as in {setting}."
    return f"Its columns are {listing}. {context.format_hint(hint)}"


def _match_headings(cells: list[str], context: ReaderContext) -> tuple[list[str], list[str]]:
    names = context.options.columns
    if names and isinstance(names[0], str) and isinstance(names[1], str):
        return _match_name(names[0], cells), _match_name(names[1], cells)
    sources, targets = context.match_labels(cells)
    if sources and targets:
        return sources, targets
    by_role = [[cell for cell in cells if role.fullmatch(cell)] for role in _ROLE_HEADINGS]
    # Beside a column named for one language, "translation" is the other in either direction.
    return sources or by_role[0] or by_role[1], targets or by_role[1] or by_role[0]


def _match_name(name: str, cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell == name] or [
        cell for cell in cells if name.casefold() in (cell.casefold(), cell.rpartition(".")[2])
    ]


def _resolve_columns(
    table: Table, context: ReaderContext, first_row_index: int, has_header: bool | None
) -> Layout:
    """Return the layout that the `columns` option specifies."""
    assert context.options.columns
    source, target = context.options.columns
    top_rows = table.rows[:MAX_HEADER_ROWS]
    if isinstance(source, int) and isinstance(target, int):
        if max(source, target) > max(map(len, sample_rows(table.rows))):
            description = describe_columns(table, context, first_row_index)
            raise context.make_error(f"no column {max(source, target)}. {description}")
        # With the other columns removed, a header cannot name one side twice.
        rows = [row[source - 1 : source] + row[target - 1 : target] for row in top_rows]
        layout = None if has_header is False else find_header(rows, context)
        header_index = layout.header_index if layout else first_row_index if has_header else None
        return Layout((source - 1, target - 1), header_index)
    for index, row in enumerate(top_rows):
        sources, targets = (_find_column(column, row) for column in (source, target))
        if len(sources) == len(targets) == 1:
            return Layout((sources[0], targets[0]), index)
    raise context.make_error(
        f"no header names both {source} and {target}, once each. "
        + describe_columns(table, context, first_row_index)
    )


def _find_column(column: int | str, row: list[str]) -> list[int]:
    if isinstance(column, int):
        return [column - 1]
    cells = [cell.strip() for cell in row]
    matches = _match_name(column, cells)
    return [index for index, cell in enumerate(cells) if cell in matches]


def _infer_layout(
    table: Table, context: ReaderContext, first_row_index: int, has_header: bool | None
) -> Layout:
    """Without a header that names both sides, the only two text columns are the pair."""
    source_lang, target_lang = context.languages
    columns = _infer_columns(table, context, first_row_index)
    first_row_index = next(
        (i for i, row in enumerate(table.rows) if all(get_cells(row, columns))), first_row_index
    )
    if has_header is not False:
        cells = get_cells(table.rows[first_row_index], columns)
        if _names_two_languages(cells) and not _is_word_list(table, columns):
            raise context.make_error(
                f"its header names other languages than {source_lang} and {target_lang}. "
                + describe_columns(table, context, first_row_index)
            )
        sources, targets = context.match_labels(cells)
        if len(sources) + len(targets) == 1:
            has_header = True
            if sources == cells[1:] or targets == cells[:1]:
                columns.reverse()
        has_header = has_header or _is_header_by_content(table, first_row_index, columns)
    source, target = columns
    example = " -> ".join(map(_format_cell, get_cells(table.rows[first_row_index], columns)))
    note = (
        f"took column {source + 1} as {source_lang} and column {target + 1} as {target_lang}, and "
        f"{example} as {'the header' if has_header else 'the first_row_index pair'}. "
        f"If that is wrong, set {context.get_option_name('columns')} or "
        f"{context.get_option_name('header')}."
    )
    return Layout((source, target), first_row_index if has_header else None, [note])


def _infer_columns(table: Table, context: ReaderContext, first_row_index: int) -> list[int]:
    cells = sample_columns(table.rows[first_row_index + 1 :] or table.rows[first_row_index:])
    columns = select_text_columns(cells)
    # Codes beside sentences can be a task (123 to "one hundred..."), but not a natural language.
    if all(map(is_known_language, context.languages)) and any(map(are_sentences, cells.values())):
        columns = [index for index in columns if not are_codes(cells[index])]
    if len(columns) != 2:
        raise context.make_error(
            f"{'more' if len(columns) > 2 else 'fewer'} than two columns hold text, and no header "
            f"says which are {' and '.join(context.languages)}. "
            + describe_columns(table, context, first_row_index)
        )
    return table.sort_columns(columns)


def _names_two_languages(cells: list[str]) -> bool:
    codes = {parse_language_label(cell) or "" for cell in cells}
    return all(codes) and len(codes) == 2 and not all(map(is_rare_code, codes))


def _is_word_list(table: Table, columns: list[int]) -> bool:
    """A word list may start with "no" and "so", which are also language codes."""
    rows = sample_rows(table.rows)
    return not any(" " in cell for row in rows for cell in get_cells(row, columns))


def _is_header_by_content(table: Table, index: int, columns: list[int]) -> bool:
    """True if row `index` has single words above both sentences and a column of numbers."""
    row, body = table.rows[index], sample_columns(table.rows[index + 1 :])
    return not any(" " in cell for cell in get_cells(row, columns)) and any(
        all(map(str.isdecimal, cells)) and get_cells(row, [column])[0].rstrip(".").isalpha()
        for column, cells in body.items()
        if column not in columns
    )


def _format_cell(cell: str) -> str:
    return repr(cell if len(cell) <= 40 else cell[:39] + "…")
