"""Checks the contents of a wheel that is built offline."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import nmt

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    # Build from a copy: setuptools leaves build directories and reuses stale ones.
    build_directory = tmp_path_factory.mktemp("checkout")
    for name in ("nmt", "recipes"):
        shutil.copytree(
            ROOT / name, build_directory / name, ignore=shutil.ignore_patterns("__pycache__")
        )
    for file in ROOT.iterdir():
        if file.suffix in (".cfg", ".toml", ".md", ".py"):
            shutil.copy(file, build_directory)
    build_script = "from setuptools import build_meta; build_meta.build_wheel('dist')"
    subprocess.run(
        [sys.executable, "-c", build_script], cwd=build_directory, check=True, timeout=120
    )
    with zipfile.ZipFile(next(build_directory.glob("dist/*.whl"))) as archive:
        yield archive


def test_wheel_contains_all_modules_and_recipes(wheel):
    modules = {path.relative_to(ROOT).as_posix() for path in ROOT.glob("nmt/**/*.py")}
    recipes = {f"nmt/recipes/{path.name}" for path in ROOT.glob("recipes/*.yaml")}
    assert "nmt/recipes/multi30k-en-de.yaml" in recipes
    assert modules | recipes | {"nmt/py.typed"} <= set(wheel.namelist())


def test_wheel_contains_server_static_files(wheel):
    files = {path.relative_to(ROOT).as_posix() for path in ROOT.glob("nmt/server/static/*")}
    assert "nmt/server/static/index.html" in files
    assert files <= set(wheel.namelist())


def test_wheel_installs_only_nmt_package_and_entry_point(wheel):
    metadata = f"nmt-{nmt.__version__}.dist-info"
    assert {name.split("/")[0] for name in wheel.namelist()} == {"nmt", metadata}
    assert b"nmt = nmt.commands.app:main" in wheel.read(f"{metadata}/entry_points.txt")
