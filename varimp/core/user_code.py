"""A user's own function, named as `module:function`.

A file beside the study travels to workers as text, with the files beside it that it imports. An installed
module is imported there. Either way the code is part of the results' identity.
"""

import importlib
import inspect
import random
import sys
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from varimp.core.arrays import Floats
from varimp.core.code_identity import essence
from varimp.core.elsewhere import call_elsewhere
from varimp.core.errors import Raised, RunError, SettingError, reason_of, suggest
from varimp.core.keys import digest
from varimp.core.travelling_code import Sources


@dataclass(frozen=True)
class UserFunction:
    module: str
    name: str
    sources: Sources | None  # None for an installed module
    fingerprint: str

    def namespace(self) -> ModuleType:
        return self.sources.module(self.module) if self.sources else importlib.import_module(self.module)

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
        code = essence(inspect.getsource(home or function), getattr(function, "__name__", name))
    except (OSError, TypeError):
        code = []  # compiled, so its package's version must stand for it
    return digest(code, str(getattr(package, "__version__", "")))


def _beside(module: str, folder: Path) -> tuple[str, Sources | None]:
    if module.endswith(".py"):
        folder, module = (folder / module).parent, Path(module).stem
    sources = Sources(str(folder))
    sources.gather(module)
    return module, sources if sources.texts else None


def find_function(spelling: str, folder: Path) -> UserFunction:
    """The function that `module:function` or `path/file.py:function` names. This runs the module's code."""
    written, _, name = spelling.rpartition(":")
    remedy = "Correct it."
    try:
        module, sources = _beside(written, folder)
        if sources is None:
            remedy = f"Put {module.replace('.', '/')}.py beside the study, or install the module."
        found = UserFunction(module, name, sources, "")
        with redirect_stdout(sys.stderr):
            namespace = vars(found.namespace())
    except (Exception, SystemExit) as error:
        raise SettingError(f"'{written}' cannot be loaded: {reason_of(error)}. {remedy}", "kind") from None
    if not callable(namespace.get(name)):
        functions = [each for each, value in namespace.items() if inspect.isfunction(value)]
        raise SettingError(f"'{written}' has no function '{name}'. {suggest(name, functions)}", "kind")
    if sources is None:
        return replace(found, fingerprint=_installed_fingerprint(namespace[name], name))
    essences = {each: essence(text, name if each == module else None) for each, text in sources.texts.items()}
    return replace(found, fingerprint=digest(essences))
