"""Generates docs/reference.md, the table of all recipe keys, from the schema."""

import json
from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from nmt.config.data import ReaderOptions, TableOptions
from nmt.config.json_schema import read_field_descriptions
from nmt.config.section import ConfigSection
from nmt.config.task_registry import load_schemas

_SECTION_ORDER = "", "data", "tokenizer", "model", "training", "decoding"
_PAGE_HEADER = """\
# Recipe reference

`nmt recipes --reference` generates this page from the schema. See also [recipes.md](recipes.md).
"""


def render_reference() -> str:
    """Return the page as Markdown. Other tasks omit the rows that they share with translation."""
    lines, translation_rows = [_PAGE_HEADER], set()
    for task, recipe in load_schemas().items():
        lines.append(f"## {task.capitalize()}\n")
        sections = _find_sections(recipe, "")
        titles = sorted(sections, key=lambda title: _SECTION_ORDER.index(title.partition(".")[0]))
        for title in titles:
            section = sections[title]
            rows = list(_format_rows(section))
            task_rows = [row for row in rows if (title, row) not in translation_rows]
            if task == "translation":
                translation_rows |= {(title, row) for row in rows}
            lines += [f"### `{title}`\n"] * bool(title)
            if shared_keys := [row.split()[1] for row in rows if row not in task_rows]:
                lines.append(f"Same as for translation: {', '.join(shared_keys)}.\n")
            if task_rows:
                lines += ["| Key | Default | Description |", "|---|---|---|", *task_rows, ""]
    return "\n".join(lines)


def _find_sections(section: type[ConfigSection], title: str) -> dict[str, type[ConfigSection]]:
    """Return `section` and its nested sections by dotted key, starting from `title`.

    A class is skipped if it or one of its subclasses is already in the result.
    """
    sections = {title: section}
    for key, field in section.model_fields.items():
        for nested in _flatten_annotation(field.annotation):
            if _is_section(nested) and not any(issubclass(s, nested) for s in sections.values()):
                sections |= _find_sections(nested, f"{title}.{key}".removeprefix("."))
    return sections


def _format_rows(section: type[ConfigSection]) -> Iterator[str]:
    descriptions = read_field_descriptions(section)
    reader_options = ReaderOptions.model_fields if issubclass(section, TableOptions) else {}
    fields = sorted(section.model_fields.items(), key=lambda item: item[0] in reader_options)
    for key, field in fields:
        if key in descriptions or not _is_section(field.annotation):
            leaves = _flatten_annotation(field.annotation)
            values = [f"`{leaf}`" for leaf in leaves if isinstance(leaf, str)]
            is_listed = all(value in descriptions[key] for value in values)
            choices = f" One of {', '.join(values)}." if len(values) > 1 and not is_listed else ""
            yield f"| `{key}` | {_format_default(field)} | {descriptions[key]}{choices} |"


def _format_default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    if value in (None, (), {}):
        return ""
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


def _flatten_annotation(annotation: Any) -> list[Any]:
    """Return the leaf types and literal values of `annotation`."""
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    leaves = [leaf for argument in get_args(annotation) for leaf in _flatten_annotation(argument)]
    return leaves or [annotation]


def _is_section(annotation: Any) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, ConfigSection)
