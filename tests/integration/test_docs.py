"""The manual is consistent with the code."""

import re

import pytest
import yaml
from jsonschema import Draft202012Validator

from nmt.config.builtin_recipes import find_builtin_recipes
from nmt.config.json_schema import build_json_schema
from nmt.config.reference import render_reference
from nmt.config.task_registry import validate_recipe
from nmt.config.yaml_parser import read_yaml
from tests.helpers.paths import CHECKOUT

PAGES = [*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/*.md")]
MINIMAL_RECIPE = {"source_lang": "en", "target_lang": "de", "data": {"train": "pairs.tsv"}}


def iter_example_recipes():
    """Yield the manual's YAML examples. One without `task` is merged into `MINIMAL_RECIPE`."""
    for page in PAGES:
        for text in re.findall(r"```yaml\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL):
            recipe = yaml.safe_load(text)
            yield recipe if "task" in recipe else MINIMAL_RECIPE | recipe


def test_reference_page_matches_generated_output():
    assert (CHECKOUT / "docs/reference.md").read_text(encoding="utf-8") == render_reference()


def test_json_schema_accepts_documented_recipes_and_rejects_invalid_ones():
    Draft202012Validator.check_schema(build_json_schema())
    validator = Draft202012Validator(build_json_schema())
    for recipe in [*map(read_yaml, find_builtin_recipes().values()), *iter_example_recipes()]:
        validate_recipe(recipe, "an example")
        validator.validate(recipe)
        assert not validator.is_valid(recipe | {"training": {"max_step": 1}})
    assert not validator.is_valid(
        MINIMAL_RECIPE | {"data": {"train": [{"path": "a.tsv", "wieght": 2}]}}
    )
    assert not validator.is_valid(MINIMAL_RECIPE | {"model": {"cell": "rnn"}})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_link_targets_exist(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
