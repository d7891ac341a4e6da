"""The key and the permissions of the compiled kernels' cache."""

import ast
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from nmt.kernels.cpu import registry
from nmt.kernels.jit import code_cache, linker

PACKAGE = Path(code_cache.__file__).parents[1]
KERNEL = registry.DROPOUT, ["float32:2", "float", "int", "float32:2"]


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("NMT_CACHE", str(tmp_path))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    code_cache.write_entry("entry", b"code")
    assert code_cache.read_entry("entry") == b"code"
    return tmp_path / "kernels"


def test_key_covers_every_module_that_a_kernel_imports():
    for path in [PACKAGE / "jit/compiler.py", *PACKAGE.glob("cpu/*.py")]:
        nodes = list(ast.walk(ast.parse(path.read_text())))
        modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
        modules += [a.name for node in nodes if isinstance(node, ast.Import) for a in node.names]
        assert all(m.startswith("nmt.kernels") for m in modules if m.split(".")[0] == "nmt"), path


@pytest.mark.parametrize("file_name", ["adamw.py", "constants.py", "cpu/simd.py", "jit/linker.py"])
def test_source_edit_changes_the_digest(tmp_path, monkeypatch, file_name):
    copy = shutil.copytree(PACKAGE, tmp_path / "kernels")
    monkeypatch.setattr(code_cache, "__file__", str(copy / "jit/code_cache.py"))
    assert code_cache.compute_source_digest() == code_cache._IMPORTED_SOURCE_DIGEST
    with (copy / file_name).open("a") as file:
        file.write("CONSTANT = 1\n")
    assert code_cache.compute_source_digest() != code_cache._IMPORTED_SOURCE_DIGEST


@pytest.mark.parametrize(
    ("target", "replacement"),
    [
        ("nmt.kernels.jit.code_cache._IMPORTED_SOURCE_DIGEST", "edited"),
        (
            "nmt.kernels.jit.code_cache.version",
            lambda name, v=code_cache.version: v(name) + name[0],
        ),
        ("platform.system", lambda: "OtherOS"),
        ("platform.machine", lambda: "riscv64"),
        ("os.environ", {"NUMBA_BOUNDSCHECK": "1"}),
    ],
)
def test_key_depends_on_sources_and_toolchain(monkeypatch, target, replacement):
    uncached = code_cache._describe_toolchain.__wrapped__
    monkeypatch.setattr(code_cache, "_describe_toolchain", uncached)
    name = code_cache.make_entry_name("kernel", ())
    monkeypatch.setattr(target, replacement)
    assert code_cache.make_entry_name("kernel", ()) != name


def test_kernel_is_recompiled_only_for_a_damaged_entry_or_another_cpu(cache_directory, monkeypatch):
    from nmt.kernels.jit import compiler

    calls = []
    code = compiler.compile_kernel(*KERNEL, linker._create_target_machine(), linker.ENTRY_SYMBOL)
    monkeypatch.setattr(compiler, "compile_kernel", lambda *call: calls.append(call) or code)
    linker.link_kernel(*KERNEL)
    linker.link_kernel(*KERNEL)
    assert len(calls) == 1
    (entry,) = cache_directory.glob("dropout.*")
    entry.write_bytes(entry.read_bytes()[:-9])
    linker.link_kernel(*KERNEL)
    assert len(calls) == 2
    monkeypatch.setattr(linker, "_get_target_cpu", lambda: ("generic", ""))
    linker.link_kernel(*KERNEL)
    assert len(calls) == 3


def test_warm_start_does_not_import_numba(cache_directory):
    linker.link_kernel(*KERNEL)
    script = (
        f"import sys, nmt.kernels.jit.linker as m; m.link_kernel(*{KERNEL}); "
        "print('numba' in sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", script], cwd=PACKAGE.parents[1])
    assert output == b"False\n"


@pytest.mark.parametrize("name", [".", "entry"])
@pytest.mark.parametrize("mode", [0o777, 0o770, 0o702])
def test_nothing_is_read_that_others_can_write(cache_directory, name, mode):
    (cache_directory / name).chmod(mode)
    assert code_cache.read_entry("entry") is None
    code_cache.write_entry("entry", b"recompiled")
    assert code_cache.read_entry("entry") == b"recompiled"


@pytest.mark.skipif(os.geteuid() != 0, reason="changing a file's owner needs root")
@pytest.mark.parametrize("name", [".", "entry"])
def test_nothing_is_read_that_another_user_owns(cache_directory, name):
    os.chown(cache_directory / name, 12345, -1)
    assert code_cache.read_entry("entry") is None


def test_linked_or_renamed_entry_is_neither_read_nor_written_through(cache_directory):
    target = (cache_directory / "entry").rename(cache_directory / "renamed")
    (cache_directory / "entry").symlink_to(target)
    assert code_cache.read_entry("entry") is code_cache.read_entry("renamed") is None
    code_cache.write_entry("entry", b"recompiled")
    assert target.read_bytes().endswith(b"code")


def test_unusable_cache_directory_falls_back_to_a_temporary_one(cache_directory, monkeypatch):
    monkeypatch.setenv("NMT_CACHE", str(cache_directory / "entry"))
    assert code_cache.find_cache_directory().name.startswith("nmt-kernels-")
