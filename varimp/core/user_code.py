"""A user's own function, named as `module:function`.

A file beside the study travels to workers as text, with the files beside it that it imports. An installed
module is imported there. Either way the code is part of the results' identity.
"""

import ast
import builtins
import importlib
import importlib.util
import inspect
import random
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from threading import RLock
from types import ModuleType
from typing import Any

import numpy as np

from varimp.core.arrays import Floats
from varimp.core.elsewhere import call_elsewhere
from varimp.core.errors import Raised, RunError, SettingError, reason_of, suggest
from varimp.core.keys import digest

_DEFINITIONS = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef

_loading = RLock()


def _bound_names(statement: ast.stmt) -> set[str]:
    """The names of a statement that does nothing but define them."""
    if isinstance(statement, _DEFINITIONS):
        return set() if statement.decorator_list else {statement.name}
    if isinstance(statement, ast.Import | ast.ImportFrom):
        names = {(alias.asname or alias.name).partition(".")[0] for alias in statement.names}
        return set() if "*" in names else names
    return set()


def _essence(source: str, function: str | None) -> list[str]:
    """The code without comments and layout, and without definitions that the function never reaches."""
    body = [statement for statement in ast.parse(source).body if not _is_docstring(statement)]
    reached = {function}
    kept: list[ast.stmt] = []
    while more := [
        statement
        for statement in body
        if statement not in kept
        and (not function or not (names := _bound_names(statement)) or names & reached)
    ]:
        kept += more
        reached |= {
            node.id for statement in more for node in ast.walk(statement) if isinstance(node, ast.Name)
        }
    if reached & {"globals", "eval", "exec", "sys"}:
        kept = body  # any definition could be reached by its name as text
    return [ast.unparse(statement) for statement in body if statement in kept]


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _imported(source: str) -> Iterator[str]:
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module


def _read_with_neighbours(path: Path, sources: dict[str, str]) -> dict[str, str]:
    sources[path.stem] = importlib.util.decode_source(path.read_bytes())
    compile(sources[path.stem], path.name, "exec")  # names the file in a syntax error
    for name in _imported(sources[path.stem]):
        if name not in sources and (neighbour := path.with_name(f"{name}.py")).is_file():
            _read_with_neighbours(neighbour, sources)
    return sources


@dataclass(frozen=True)
class UserFunction:
    module: str
    name: str
    folder: str
    sources: dict[str, str]  # by module; empty for an installed one
    fingerprint: str

    def _import(self, name: str, *arguments: Any, **options: Any) -> ModuleType:
        """Imports for the files that travel. Their private names keep two studies' files apart."""
        if name not in self.sources:
            return builtins.__import__(name, *arguments, **options)
        private = f"varimp_user_{digest(self.folder, self.sources)}_{name}"
        with _loading:
            if private not in sys.modules:
                module = sys.modules[private] = ModuleType(private)
                path = str(Path(self.folder, f"{name}.py"))
                vars(module).update(__file__=path, __builtins__=vars(builtins) | {"__import__": self._import})
                try:
                    exec(compile(self.sources[name], path, "exec"), vars(module))
                except BaseException:
                    del sys.modules[private]
                    raise
            return sys.modules[private]

    def namespace(self) -> ModuleType:
        return self._import(self.module) if self.sources else importlib.import_module(self.module)

    def load(self) -> Callable[..., Any]:
        function: Callable[..., Any] = getattr(self.namespace(), self.name)
        return function

    def _check_loads(self) -> None:
        function = self.load()
        if not self.sources and _installed_fingerprint(function, self.name) != self.fingerprint:
            raise RunError("it has another version there")

    def check_loads(self) -> None:
        """Code that a worker cannot load leaves a job pending, and is no failure of a replication."""
        try:
            call_elsewhere(self._check_loads)
        except (Raised, RunError) as error:
            raise RunError(f"a worker cannot load {self.module}:{self.name}: {error}") from None

    def _call(self, arguments: dict[str, Any], seed: int) -> Floats:
        function = self.load()
        # The global generators are seeded too, since scikit-learn and older code use them.
        np.random.seed(divmod(seed, 2**32))  # noqa: NPY002
        random.seed(seed)
        if "rng" in arguments:
            arguments["rng"] = np.random.default_rng(seed)
        return np.array(function(**arguments), np.float64)

    def call(self, arguments: dict[str, Any], chance: float) -> Floats:
        """The function's numbers, from a process of its own. `chance`, a uniform number, seeds it."""
        return call_elsewhere(self._call, arguments, int(chance * 2**52))

    def inputs(self, offered: tuple[str, ...], options: Mapping[str, Any]) -> list[str]:
        """Which offered arguments the function asks for by name. The options must supply the others."""
        parameters = inspect.signature(self.load()).parameters.values()
        named = {
            each.name: each
            for each in parameters
            if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)
        }
        takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters)
        for option in options:
            if option in offered or not (option in named or takes_any):
                choices = [name for name in named if name not in offered]
                raise SettingError(
                    f"{self.name} has no option '{option}'. {suggest(option, choices)}", option
                )
        for name, each in named.items():
            if each.default is each.empty and name not in (*offered, *options):
                raise SettingError(
                    f"{self.name} needs '{name}'. Give it here as an option, or rename the argument to one "
                    f"that varimp supplies: {', '.join(offered)}.",
                    "kind",
                )
        return [name for name in offered if name in named]


def _installed_fingerprint(function: Callable[..., Any], name: str) -> str:
    function = inspect.unwrap(function)
    home = inspect.getmodule(function)
    package = sys.modules[home.__name__.partition(".")[0]] if home else None
    try:
        code = _essence(inspect.getsource(home or function), getattr(function, "__name__", name))
    except (OSError, TypeError):
        code = []  # compiled, so its package's version must stand for it
    return digest(code, str(getattr(package, "__version__", "")))


def find_function(spelling: str, folder: Path) -> UserFunction:
    """The function that `module:function` or `path/file.py:function` names. This runs the module's code."""
    module, _, name = spelling.rpartition(":")
    path = folder / (module if module.endswith(".py") else f"{module.replace('.', '/')}.py")
    try:
        if path.is_file():
            sources = _read_with_neighbours(path, {})
            essences = [_essence(text, name if stem == path.stem else None) for stem, text in sources.items()]
            found = UserFunction(path.stem, name, str(path.parent), sources, digest(essences))
        else:
            found = UserFunction(module.removesuffix(".py"), name, "", {}, "")
        namespace = vars(found.namespace())
    except (Exception, SystemExit) as error:
        remedy = (
            "Correct it." if path.is_file() else f"Put {path.name} beside the study, or install the module."
        )
        raise SettingError(f"'{module}' cannot be loaded: {reason_of(error)}. {remedy}", "kind") from None
    if not callable(namespace.get(name)):
        functions = [each for each, value in namespace.items() if inspect.isfunction(value)]
        raise SettingError(f"'{module}' has no function '{name}'. {suggest(name, functions)}", "kind")
    return (
        found if found.sources else replace(found, fingerprint=_installed_fingerprint(namespace[name], name))
    )
