"""Modules beside a study, as text that can be imported wherever it arrives."""

import ast
import builtins
import importlib.util
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from pathlib import Path
from threading import RLock
from types import ModuleType
from typing import Any

from varimp.base.keys import digest
from varimp.base.stopwatch import untimed

_modules: dict[str, ModuleType] = {}
_origins: dict[str, tuple["Sources", str]] = {}  # each module's sources, and its name among them
_loading = RLock()


@dataclass(frozen=True)
class Sources:
    folder: str
    texts: dict[str, str] = field(default_factory=dict)  # by the modules' dotted names
    packages: set[str] = field(default_factory=set)

    def _path(self, name: str) -> Path:
        path = Path(self.folder, *name.split("."))
        return path / "__init__.py" if name in self.packages else path.with_name(f"{path.name}.py")

    def _package_of(self, name: str) -> str:
        return name if name in self.packages else name.rpartition(".")[0]

    def _imported_by(self, name: str) -> Iterator[str]:
        for node in ast.walk(ast.parse(self.texts[name], self._path(name).name)):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                module = importlib.util.resolve_name(
                    "." * node.level + (node.module or ""), self._package_of(name)
                )
                yield from (module, *(f"{module}.{alias.name}" for alias in node.names))

    def gather(self, name: str, is_parent: bool = False) -> None:
        """Add a module if the folder has it, with its packages and all that it imports from the folder."""
        if name in self.texts or name.partition(".")[0] == __name__.partition(".")[0]:
            return
        if is_parent or Path(self.folder, *name.split("."), "__init__.py").is_file():
            self.packages.add(name)
        elif not self._path(name).is_file():
            return
        path = self._path(name)
        self.texts[name] = importlib.util.decode_source(path.read_bytes()) if path.is_file() else ""
        if "." in name:
            self.gather(name.rpartition(".")[0], is_parent=True)
        for imported in self._imported_by(name):
            self.gather(imported)

    @cached_property
    def _prefix(self) -> str:
        """A private name keeps a module apart from another study's, and from installed ones."""
        return f"varimp_user_{digest(self.folder, self.texts)}"

    def module(self, name: str) -> ModuleType:
        """Call it only once all are gathered."""
        private = f"{self._prefix}.{name}"
        parent, _, child = name.rpartition(".")
        with _loading:
            package = self.module(parent) if parent else None
            if private not in _modules:
                module = _modules[private] = ModuleType(private)
                _origins[private] = self, name
                own_builtins = vars(builtins) | {"__import__": self._import}
                vars(module).update(__file__=str(self._path(name)), __builtins__=own_builtins)
                # Listed only while it runs, as dataclasses need: joblib pickles an unlisted module by value.
                sys.modules[private] = module
                try:
                    with untimed():
                        _let_pools_pickle()
                        exec(compile(self.texts[name], self._path(name), "exec"), vars(module))
                except BaseException:
                    del _modules[private]
                    raise
                finally:
                    del sys.modules[private]
                if package:
                    setattr(package, child, module)
            return _modules[private]

    def _import(
        self,
        name: str,
        globals: Any = None,
        locals: Any = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        if level:
            importer = globals["__name__"].partition(".")[2]
            name = importlib.util.resolve_name("." * level + name, self._package_of(importer))
        if name not in self.texts:
            return builtins.__import__(name, globals, locals, fromlist or ())
        module = self.module(name)
        for child in fromlist or ():
            if f"{name}.{child}" in self.texts and not hasattr(module, child):
                setattr(module, child, self.module(f"{name}.{child}"))
        return module if fromlist else self.module(name.partition(".")[0])


def _definition(sources: Sources, module: str, name: str) -> object:
    return attrgetter(name)(sources.module(module))


def _with_its_sources(pickler: object, value: object) -> Any:
    module = getattr(value, "__module__", None) if callable(value) else None
    if isinstance(module, str) and module in _origins:
        name = getattr(value, "__qualname__", "")
        with suppress(AttributeError):
            if attrgetter(name)(_modules[module]) is value:
                return _definition, (*_origins[module], name)
    return NotImplemented


def _let_pools_pickle() -> None:
    """multiprocessing would send a function by its module's name, which nobody can import."""
    from multiprocessing.reduction import ForkingPickler

    ForkingPickler.reducer_override = _with_its_sources  # type: ignore[method-assign]
