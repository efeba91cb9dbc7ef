"""Modules beside a study, as text that can be imported wherever it arrives."""

import ast
import builtins
import importlib.util
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from threading import RLock
from types import ModuleType
from typing import Any

from varimp.core.keys import digest

_modules: dict[str, ModuleType] = {}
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

    def module(self, name: str) -> ModuleType:
        """Its private name keeps it apart from another study's module, and from installed ones."""
        private = f"varimp_user_{digest(self.folder, self.texts)}.{name}"
        parent, _, child = name.rpartition(".")
        with _loading:
            package = self.module(parent) if parent else None
            if private not in _modules:
                module = _modules[private] = ModuleType(private)
                own_builtins = vars(builtins) | {"__import__": self._import}
                vars(module).update(__file__=str(self._path(name)), __builtins__=own_builtins)
                # Listed only while it runs, as dataclasses need: joblib pickles an unlisted module by value.
                sys.modules[private] = module
                try:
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
