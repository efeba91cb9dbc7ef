import ast
from pathlib import Path

import varimp

PACKAGE = Path(varimp.__file__).parent
LAYERS = [
    "core",
    "games",
    "methods",
    "populations",
    "data",
    "study",
    "runtime",
    "analysis",
    "report",
    "api",
    "cli",
]


def layer_of(path):
    return path.relative_to(PACKAGE).parts[0]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.split(".")


def test_a_folder_imports_only_from_those_before_it():
    for path in PACKAGE.glob("*/**/*.py"):
        used = {name[1] for name in imports(path) if name[0] == "varimp" and len(name) > 1}
        assert used <= set(LAYERS[: LAYERS.index(layer_of(path)) + 1]), path


def test_only_the_runtime_imports_dask_and_zarr():
    users = {
        layer_of(path)
        for path in PACKAGE.glob("*/**/*.py")
        if {"distributed", "zarr"} & {name[0] for name in imports(path)}
    }
    assert users == {"runtime"}


def test_every_public_name_can_be_used():
    assert all(callable(getattr(varimp, name)) for name in varimp.__all__)
