"""A size-limited YAML parser: `no` is a string, `1e-3` a float, and a duplicate key an error."""

import re
from collections.abc import Hashable
from pathlib import Path
from typing import Any, ClassVar

import yaml

from nmt.errors import NmtError

MAX_BYTES = 256 * 1024
MAX_VALUES = 100_000
MAX_DEPTH = 32

_IMPLICIT_TAG_PATTERNS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9_]{0,30})",
    "float": r"[-+]?(([0-9]+\.[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|[0-9]+[eE][-+]?[0-9]+)",
    "merge": r"<<",
}


class _RecipeLoader(yaml.SafeLoader):
    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        None: [
            (f"tag:yaml.org,2002:{tag}", re.compile(rf"(?:{pattern})\Z"))
            for tag, pattern in _IMPLICIT_TAG_PATTERNS.items()
        ]
    }

    def construct_document(self, node: yaml.Node) -> Any:
        _validate_node(node, depth=0, remaining_count=MAX_VALUES)
        return super().construct_document(node)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        # Keys are always strings, even numeric ones such as a test set named 2016.
        return {str(key): value for key, value in super().construct_mapping(node, deep).items()}


def read_yaml(path: Path) -> dict[str, Any]:
    """Return the top-level mapping of the YAML file at `path`, of at most `MAX_BYTES`."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise NmtError(f"Cannot read {path}: {error.strerror}.") from None
    if len(content) > MAX_BYTES:
        raise NmtError(f"{path} exceeds the recipe size limit of {MAX_BYTES // 1024} KB.")
    mapping = parse_yaml(content, str(path))
    if not isinstance(mapping, dict):
        raise NmtError(
            f"{path} is not a recipe: expected a YAML mapping with keys such as 'source_lang: en'. "
            "`nmt init` generates one for your files."
        )
    return mapping


def parse_yaml(content: bytes | str, origin: str) -> Any:
    """Return the value of the YAML document `content`. Error messages start with `origin`."""
    try:
        return yaml.load(content, _RecipeLoader)
    except yaml.reader.ReaderError as error:
        lines = content[: error.position].splitlines() or [""]
        raise NmtError(
            f"{origin}, line {len(lines)}: invalid UTF-8 or a control character. Save it as UTF-8."
        ) from None
    except yaml.MarkedYAMLError as error:
        raise NmtError(f"{origin}, {_format_yaml_error(error)}") from None
    except RecursionError:
        raise NmtError(f"{origin} is nested more than {MAX_DEPTH} levels deep.") from None
    except (ValueError, KeyError, AttributeError) as error:
        raise NmtError(f"{origin}: a value is invalid for its !!tag ({error}).") from None


def _validate_node(node: yaml.Node, depth: int, remaining_count: int) -> int:
    """Check the limits on `node`, with aliases expanded, and return the new `remaining_count`.

    `remaining_count` is the number of values that the rest of the document may contain.
    """
    if depth > MAX_DEPTH or remaining_count <= 0:
        raise yaml.MarkedYAMLError(
            problem=f"with aliases expanded, the document exceeds the limit of {MAX_VALUES:,} "
            f"values or {MAX_DEPTH} levels",
            problem_mark=node.start_mark,
        )
    children = node.value if isinstance(node, yaml.SequenceNode) else []
    if isinstance(node, yaml.MappingNode):
        _reject_duplicate_keys(node)
        children = [part for entry in node.value for part in entry]
    for child in children:
        remaining_count = _validate_node(child, depth + 1, remaining_count - 1)
    return remaining_count


def _reject_duplicate_keys(node: yaml.MappingNode) -> None:
    line_numbers: dict[str, int] = {}
    for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
        if line_number := line_numbers.get(key.value):
            raise yaml.MarkedYAMLError(
                problem=f"{key.value} is already set on line {line_number}; remove the duplicate",
                problem_mark=key.start_mark,
            )
        line_numbers[key.value] = key.start_mark.line + 1


def _format_yaml_error(error: yaml.MarkedYAMLError) -> str:
    problem, context = error.problem or "", error.context or ""
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    if error.context_mark and error.context_mark.line + 1 != line:
        problem += f" ({context} from line {error.context_mark.line + 1})"
    if "'\\t'" in problem:
        problem = "found a tab; indent YAML with spaces"
    elif "alias" in context or "undefined alias" in problem:
        problem += "; put a glob pattern that starts with * in quotes"
    elif "double-quoted" in context and "escape" in problem:
        problem += "; put a path with backslashes in single quotes"
    elif "mapping values" in problem or "block" in context:
        problem += "; check the indentation, and that each key is followed by : and an ASCII space"
    return f"line {line}: {problem}."
