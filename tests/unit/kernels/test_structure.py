"""The kernel registry, the package's imports, and the confinement of private torch operators."""

import ast
import graphlib
import re
from pathlib import Path

import nmt
from nmt.kernels.cpu import registry

PACKAGE = Path(nmt.__file__).parent
PRIVATE_TORCH_NAME = re.compile(
    r"\btorch\.ops\b|\b(torch|Tensor)(\.\w+)*\._(?!_)|\._version\b"
    r"|from torch\S* import .*\b(_|ops\b)|getattr\(torch\S*, ['\"]_"
)


def test_only_onednn_module_uses_private_torch_names():
    paths = [path for path in PACKAGE.rglob("*.py") if PRIVATE_TORCH_NAME.search(path.read_text())]
    assert set(paths) <= {PACKAGE / "kernels/onednn.py"}
    for sample in "torch._int_mm(a)", "torch.ops.aten.add", "from torch import _C", "x._version":
        assert PRIVATE_TORCH_NAME.search(sample)


def test_registry_names_every_kernel():
    kernels = {
        f"{path.stem}.{name}"
        for path in PACKAGE.glob("kernels/cpu/*.py")
        for name in re.findall(r"def (\w+)\(\s*partition:", path.read_text())
    }
    assert kernels == {value for name, value in vars(registry).items() if name.isupper()}


def test_kernels_have_no_import_cycle():
    graph = {}
    for path in PACKAGE.glob("kernels/**/*.py"):
        nodes = [n for n in ast.walk(ast.parse(path.read_text())) if isinstance(n, ast.ImportFrom)]
        imports = {f"{node.module}.{alias.name}" for node in nodes for alias in node.names}
        module = ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)
        graph[module] = imports | {node.module for node in nodes}
    graph["nmt.kernels.jit.compiler"] |= {name for name in graph if ".cpu." in name}  # by name
    order = list(graphlib.TopologicalSorter(graph).static_order())  # raises CycleError
    assert order.index("nmt.kernels.cpu.gates") < order.index("nmt.kernels.gates")
