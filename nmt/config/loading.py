"""Loads a recipe by name or path, applies overrides, and validates it."""

import os
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from nmt.config.builtin_recipes import find_builtin_recipes
from nmt.config.schema import Recipe
from nmt.config.task_registry import validate_recipe
from nmt.config.yaml_parser import parse_yaml, read_yaml
from nmt.errors import NmtError, UsageError

KeyPath = tuple[str, ...]
Overrides = Sequence[str] | Mapping[str, object]


def load_recipe(name_or_path: str | Path, overrides: Overrides = ()) -> tuple[str, Recipe]:
    """Return the name and the recipe of `name_or_path`, with `overrides` and absolute paths.

    Paths in the file are relative to its directory, and those in `overrides` to the working one.
    """
    path = _resolve_recipe_path(name_or_path)
    # A section whose keys are all commented out parses as null, and is treated as absent.
    mapping = {key: value for key, value in read_yaml(path).items() if value is not None}
    override_values = _parse_overrides(overrides)
    for key, value in override_values.items():
        mapping = _copy_with_value(mapping, key, value, ())
    origin = f"{name_or_path} (with its overrides)" if override_values else name_or_path
    explicit_values = validate_recipe(mapping, origin).model_dump(exclude_unset=True)
    resolved_values = _resolve_paths(explicit_values, (), path.parent, override_values)
    return path.stem, validate_recipe(resolved_values, origin)


def _resolve_recipe_path(name_or_path: str | Path) -> Path:
    path = Path(os.path.expanduser(name_or_path))  # noqa: PTH111 (Path raises on ~nobody)
    if os.path.exists(path) and not path.is_dir():  # noqa: PTH110 (Path raises on a long name)
        return path
    builtin_recipes = find_builtin_recipes()
    name = str(name_or_path)
    if name in builtin_recipes:
        return builtin_recipes[name]
    close_matches = get_close_matches(name, [*builtin_recipes, *map(str, Path().glob("*.y*ml"))], 1)
    raise NmtError(
        f"{name} is neither a recipe file nor a built-in recipe. "
        + (f"Did you mean {close_matches[0]}? " if close_matches else "")
        + "`nmt recipes` lists the built-in recipes, and `nmt init` generates one for your files."
    )


def _parse_overrides(overrides: Overrides) -> dict[KeyPath, object]:
    if isinstance(overrides, Mapping):
        return {tuple(key.split(".")): value for key, value in overrides.items()}
    override_values = {}
    for override in overrides:
        key, separator, text = (part.strip() for part in override.partition("="))
        if not (key and separator):
            raise UsageError(f"--set takes key=value, such as training.seed=2, not {override!r}.")
        # YAML would parse a glob pattern as an alias, and these delimiters as syntax.
        is_literal = text.startswith("*") or text in (",", "|")
        value = text if is_literal else parse_yaml(text, f"--set {key}")
        override_values[tuple(key.split("."))] = value
    return override_values


def _copy_with_value(node: Any, key: KeyPath, value: object, location: KeyPath) -> Any:
    """Return a copy of `node`, which is at `location` in the recipe, with `key` set to `value`.

    Mutating `node` would also change its YAML aliases.
    """
    if not key:
        return value
    component, remaining_key = key[0], key[1:]
    if isinstance(node, list):
        # An index selects one list entry; a name sets that key in every entry.
        if not component.isdecimal():
            return [_copy_with_value(entry, key, value, location) for entry in node]
        if int(component) >= len(node):
            raise UsageError(f"{'.'.join(location)} has no entry {component}; indices start at 0.")
        return [
            _copy_with_value(entry, remaining_key, value, location)
            if index == int(component)
            else entry
            for index, entry in enumerate(node)
        ]
    if not isinstance(node, Mapping):
        is_file_name = isinstance(node, str | Path) and location[0] == "data" and len(location) > 1
        node = {"path": node} if is_file_name else {}
    child = _copy_with_value(node.get(component), remaining_key, value, (*location, component))
    return {**node, component: child}


def _resolve_paths(
    node: Any, location: KeyPath, recipe_directory: Path, override_values: Mapping[KeyPath, object]
) -> Any:
    """Return a copy of `node`, which is at `location` in the recipe, with absolute paths."""
    if isinstance(node, dict):
        return {
            key: _resolve_paths(part, (*location, key), recipe_directory, override_values)
            for key, part in node.items()
        }
    if isinstance(node, tuple):
        return [_resolve_paths(part, location, recipe_directory, override_values) for part in node]
    if not isinstance(node, Path):
        return node
    # Expanding a short form changes the deeper key components, so an override is identified by
    # its first two components and its value.
    is_overridden = any(
        location[: len(key[:2])] == key[:2] and node in _iter_paths(value)
        for key, value in override_values.items()
    )
    base_directory = Path.cwd() if is_overridden else recipe_directory.resolve()
    return base_directory / os.path.expanduser(node)  # noqa: PTH111


def _iter_paths(value: object) -> Iterator[Path]:
    if isinstance(value, str | Path):
        yield Path(value)
    elif isinstance(value, Mapping | list | tuple):
        for part in value.values() if isinstance(value, Mapping) else value:
            yield from _iter_paths(part)
