"""Converts pydantic's validation errors to one message that uses the keys of the user's file."""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from nmt.config.patterns import PATTERN_DESCRIPTIONS
from nmt.errors import NmtError

Model = TypeVar("Model", bound=BaseModel)
_MAX_REPORTED_ERRORS = 10
_MESSAGES_BY_ERROR_TYPE = {
    "model_type": "should be a mapping",
    "dict_type": "should be a mapping",
    "path_type": "should be a path",
    "string_type": "should be a string (quote a numeric value)",
}


def validate_config(config_class: type[Model], mapping: Mapping[str, Any], origin: object) -> Model:
    """Return `mapping` as an instance of `config_class`. Error messages start with `origin`."""
    try:
        return config_class.model_validate(mapping)
    except ValidationError as error:
        # Unknown keys come first: a misspelled key often causes a missing-key error.
        details = sorted(error.errors(), key=lambda detail: detail["type"] != "extra_forbidden")
    messages = [
        _format_error(detail, config_class, mapping) for detail in details[:_MAX_REPORTED_ERRORS]
    ]
    separator = "\n  " if len(messages) > 1 else " "
    raise NmtError(separator.join([f"{origin}:", *messages]))


def _format_error(
    detail: ErrorDetails, config_class: type[BaseModel], mapping: Mapping[str, Any]
) -> str:
    error_type, location, value = detail["type"], detail["loc"], detail["input"]
    key = _format_key(location, mapping)
    if error_type == "extra_forbidden":
        return f"unknown key {key}. {_suggest_key(config_class, location, key)}"
    if error_type == "missing":
        return f"{'.'.join(map(str, location))} is missing."
    if error_type == "value_error":
        return f"{key}: {detail['ctx']['error']}.".removeprefix(": ")
    expected = _MESSAGES_BY_ERROR_TYPE.get(
        error_type, detail["msg"].removeprefix("Input ").removeprefix("String ")
    )
    if error_type == "string_pattern_mismatch":
        expected = f"should be {PATTERN_DESCRIPTIONS[detail['ctx']['pattern']]}"
    return f"{key} {expected}, but is {'empty' if value is None else repr(value)[:80]}."


def _format_key(location: tuple[int | str, ...], node: Any) -> str:
    """Return `location` as a dotted key, without the components added by short-form expansion."""
    components = []
    for component in location:
        is_list_index = (
            isinstance(node, list) and isinstance(component, int) and component < len(node)
        )
        if is_list_index or (isinstance(node, Mapping) and component in node):
            node = node[component]
            components.append(str(component))
    return ".".join(components)


def _suggest_key(root: type[BaseModel], location: tuple[int | str, ...], key: str) -> str:
    section = root
    for component in location[:-1]:
        if field := _get_fields_by_key(section).get(str(component)):
            section = _find_section_class(field.annotation) or section
    valid_keys = _get_fields_by_key(section)
    unknown_name = str(location[-1])
    prefix = key.removesuffix(unknown_name)
    all_keys = list(_iter_dotted_keys(root))
    if "." in unknown_name and unknown_name in all_keys:
        return "Write a dotted key as nested mappings, with one component per indented line."
    close_matches = [
        prefix + name for name in get_close_matches(unknown_name.lower(), valid_keys, 1)
    ]
    same_name_keys = [name for name in all_keys if name.rpartition(".")[2] == unknown_name]
    if suggestions := [*close_matches, *same_name_keys[:1]]:
        return f"Did you mean {' or '.join(suggestions)}?"
    nearest = get_close_matches(unknown_name.lower(), valid_keys, 1, cutoff=0)[0]
    return f"The closest key is {prefix}{nearest}; valid keys: {', '.join(valid_keys)}."


def _get_fields_by_key(section: type[BaseModel]) -> dict[str, FieldInfo]:
    """Return the fields of `section` by their key in a file, which is the alias if there is one."""
    return {field.alias or name: field for name, field in section.model_fields.items()}


def _find_section_class(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_find_section_class, get_args(annotation))), None)


def _iter_dotted_keys(section: type[BaseModel]) -> Iterator[str]:
    for name, field in _get_fields_by_key(section).items():
        yield name
        if nested := _find_section_class(field.annotation):
            yield from (f"{name}.{key}" for key in _iter_dotted_keys(nested))
