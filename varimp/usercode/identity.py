"""What of a user's source can change a function's results."""

import ast
import inspect
import sys
from collections.abc import Callable, Mapping
from typing import Any

from varimp.base.keys import digest

_DEFINITIONS = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
_LOOK_UP_BY_TEXT = {"globals", "eval", "exec", "sys"}


class _WithoutProse(ast.NodeTransformer):
    """Drops docstrings, and what runs only when the file is a script."""

    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        return None if isinstance(node.value, ast.Constant) else node

    def visit_If(self, node: ast.If) -> ast.AST | list[ast.stmt]:
        return node.orelse if ast.unparse(node.test) == "__name__ == '__main__'" else self.generic_visit(node)


def _bound_names(statement: ast.stmt) -> set[str]:
    """The names of a statement that does nothing but define them."""
    if isinstance(statement, _DEFINITIONS):
        return set() if statement.decorator_list else {statement.name}
    if isinstance(statement, ast.Import | ast.ImportFrom):
        names = {(alias.asname or alias.name).partition(".")[0] for alias in statement.names}
        return set() if "*" in names else names
    if isinstance(statement, ast.Assign) and not _names_in(statement.value):
        targets = [target.id for target in statement.targets if isinstance(target, ast.Name)]
        return set(targets) if len(targets) == len(statement.targets) else set()
    return set()


def _names_in(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def essence(source: str, function: str | None) -> list[str]:
    """The code without comments and layout, and without definitions that the function never reaches."""
    body: list[ast.stmt] = _WithoutProse().visit(ast.parse(source)).body
    reached = {function}
    kept: set[ast.stmt] = set()
    while more := [
        statement
        for statement in body
        if statement not in kept
        and (not function or not (names := _bound_names(statement)) or names & reached)
    ]:
        kept.update(more)
        reached = reached.union(*map(_names_in, more))
    return [ast.unparse(statement) for statement in body if statement in kept or reached & _LOOK_UP_BY_TEXT]


def texts_fingerprint(texts: Mapping[str, str], module: str, name: str) -> str:
    """Of a function beside the study, from the texts of its module and of those that it imports."""
    return digest({each: essence(text, name if each == module else None) for each, text in texts.items()})


def installed_fingerprint(function: Callable[..., Any], name: str) -> str:
    function = inspect.unwrap(function)
    home = inspect.getmodule(function)
    package = sys.modules[home.__name__.partition(".")[0]] if home else None
    try:
        code = essence(inspect.getsource(home or function), getattr(function, "__name__", name))
    except (OSError, TypeError):
        code = []  # compiled, so its package's version must stand for it
    return digest(code, str(getattr(package, "__version__", "")))
