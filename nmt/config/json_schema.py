"""A JSON Schema of the recipes of all tasks, for editors and for the manual."""

import ast
import inspect
from itertools import pairwise
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue, models_json_schema

from nmt.config.section import ConfigSection
from nmt.config.task_registry import DEFAULT_TASK, load_schemas


def build_json_schema() -> dict[str, Any]:
    """Return a JSON Schema that selects each task's schema by the value of the `task` key."""
    models: Any = [(recipe, "validation") for recipe in load_schemas().values()]
    references, definitions = models_json_schema(models, schema_generator=_RecipeSchemaGenerator)
    cases = [
        {
            "if": {"properties": {"task": {"const": task}}}
            | ({} if task == DEFAULT_TASK else {"required": ["task"]}),
            "then": references[recipe, "validation"],
        }
        for task, recipe in load_schemas().items()
    ]
    return {
        "$schema": GenerateJsonSchema.schema_dialect,
        "title": "An nmt recipe",
        "type": "object",
        "properties": {"task": {"enum": list(load_schemas())}},
        "allOf": cases,
        **definitions,
    }


def read_field_descriptions(section: type[ConfigSection]) -> dict[str, str]:
    """Return the attribute docstring of each field of `section`, by key.

    pydantic's `use_attribute_docstrings` would parse the source on every import.
    """
    docstrings = {}
    for base_class in reversed([c for c in section.__mro__ if issubclass(c, ConfigSection)]):
        (class_node,) = ast.parse(inspect.getsource(base_class)).body
        assert isinstance(class_node, ast.ClassDef)
        for pair in pairwise(class_node.body):
            match pair:
                case ast.AnnAssign(target=ast.Name(key)), ast.Expr(ast.Constant(str(text))):
                    docstrings[key] = " ".join(text.split())
    return docstrings


class _RecipeSchemaGenerator(GenerateJsonSchema):
    """Adds the field descriptions, and the short forms that validators expand."""

    def model_schema(self, schema: Any) -> JsonSchemaValue:
        result = super().model_schema(schema)
        for key, text in read_field_descriptions(schema["cls"]).items():
            result["properties"][key]["description"] = text
        if short_form_types := schema["cls"].short_form_types:
            result["type"] = ["object", *short_form_types]
        return result

    def function_before_schema(self, schema: Any) -> JsonSchemaValue:
        canonical = super().function_before_schema(schema)
        if "prefixItems" in canonical:  # `columns` also accepts {source: ..., target: ...}
            return {"anyOf": [canonical, {"type": "object", "required": ["source", "target"]}]}
        # A list of entries, or a mapping of named entries, also accepts a single entry or null.
        named_entries = canonical.get("patternProperties", {})
        entry = canonical.get("items") or next(iter(named_entries.values()), None)
        return {"anyOf": [canonical, entry, {"type": "null"}]} if entry else canonical

    def default_schema(self, schema: Any) -> JsonSchemaValue:
        if isinstance(schema.get("default"), ConfigSection):  # its fields list the defaults
            return self.generate_inner(schema["schema"])
        return super().default_schema(schema)

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False
