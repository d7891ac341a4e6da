"""Shared test code is in tests/helpers: no module imports a test module or conftest."""

import ast

import pytest

from tests.helpers.paths import CHECKOUT


def find_test_imports(source):
    """Return the names of the test and conftest modules that `source` imports."""
    components = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for name in [getattr(node, "module", None) or "", *(a.name for a in node.names)]:
                components += name.split(".")
    return [name for name in components if name == "conftest" or name.startswith("test_")]


@pytest.mark.parametrize(
    "source",
    [
        "import test_search",
        "from conftest import recipe",
        "from tests.unit.search import test_search",
        "def load():\n    from tests.unit.search.test_search import model",
    ],
)
def test_find_test_imports_detects_each_import_form(source):
    assert find_test_imports(source)


def test_no_module_imports_a_test_module():
    imports = {
        path: find_test_imports(path.read_bytes()) for path in (CHECKOUT / "tests").rglob("*.py")
    }
    assert {path: names for path, names in imports.items() if names} == {}
