"""A user's table as the population of a study."""

import hashlib
import json
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Lock
from typing import Any, ClassVar, Literal

from pydantic import Field
from threadpoolctl import threadpool_limits

from varimp.base.errors import InputError, RunError, SettingError
from varimp.base.keys import digest
from varimp.base.messages import Option, spelled
from varimp.base.settings import Settings
from varimp.data.dataset import Dataset
from varimp.data.options import DataOptions
from varimp.data.prepare import prepare
from varimp.data.table import MAX_CELLS

MOST_BYTES_IN_A_JOB = 1_000_000

_KEPT_TABLES = 8

_tables: dict[str, Dataset] = {}
_reading = Lock()


class _File(Settings):
    data: str = Field(description="A CSV, Excel or Parquet file, relative to the study file.")


class TableSettings(DataOptions, _File):
    """A table whose rows are the population. Samples are drawn from it with replacement.

    Drawn rows keep their weights, and a respondent's rows are drawn together.
    """

    # Drawing rows takes rows, and complete ones.
    matrix: ClassVar[bool] = False  # type: ignore[misc]
    diagonal: ClassVar[None] = None  # type: ignore[misc]
    missing: Literal["listwise", "level"] = Field(
        default="listwise", description="Drop incomplete rows, or make missing a level of each category."
    )

    def reading(self) -> dict[str, Any]:
        """How the file is read, whatever its name."""
        return {key: value for key, value in self.canonical().items() if key != "data"}


@dataclass(frozen=True)
class TablePopulation:
    """A small table travels with each job. A large one is read from its file, once by each worker."""

    settings: TableSettings
    path: Path
    contents: str  # the digest of the file
    names: tuple[str, ...]
    columns: int  # with the controls'
    carried: Dataset | None

    is_random = False

    @property
    def predictors(self) -> int:
        return len(self.names)

    def load(self) -> Dataset:
        try:
            return self.carried or _read(self.settings, self.path, self.contents)
        except InputError as error:
            raise RunError(f"a worker cannot read the table, which is too large to send: {error}") from None

    def variables(self) -> list[str]:
        """The names of a sample's columns, with a category's indicators numbered, and last the target's."""
        dataset = self.load()
        names = dataset.column_names[:-1]
        numbered = [
            f"{name} {names[: place + 1].count(name)}" if names.count(name) > 1 else name
            for place, name in enumerate(names)
        ]
        return [*numbered, dataset.target]

    def check_rows(self, rows: int) -> None:
        if rows < (least := self.columns + 2):
            raise SettingError(
                f"{rows} rows are too few for {self.columns} columns. Use at least {least}.", "n"
            )
        if rows * self.columns > MAX_CELLS:
            size = f"{rows:,} rows by {self.columns} columns"
            raise SettingError(f"{size} exceed the limit of {MAX_CELLS:,} values. Use fewer rows.", "n")

    def canonical(self) -> dict[str, Any]:
        """`source` marks settings that a store alone cannot follow."""
        return {"data": {"source": self.contents}, **self.settings.reading(), "names": list(self.names)}

    def draw_settings(self) -> dict[str, Any]:
        return self.canonical()


def open_table(settings: TableSettings, folder: Path) -> TablePopulation:
    """Read and check the table, or raise a SettingError."""
    path = (folder / Path(settings.data).expanduser()).absolute()
    try:
        contents = _contents(path)
        dataset = _read(settings, path, contents)
    except InputError as error:
        key = error.key if isinstance(error, SettingError) else ["data"]
        raise SettingError(spelled(error.message, as_key), *key) from None
    if len(dataset.names) < 2:
        raise SettingError(f"a study compares predictors, and {dataset.names[0]} is the only one.", "data")
    small = dataset.complete_cases("A study").values.nbytes <= MOST_BYTES_IN_A_JOB
    return TablePopulation(
        settings, path, contents, dataset.names, len(dataset.joint) - 1, dataset if small else None
    )


def notes_on(table: TablePopulation) -> list[str]:
    return [f"{table.path.name}: {spelled(note, as_key)}" for note in table.load().notes]


def _contents(path: Path) -> str:
    try:
        if not path.is_file():
            raise InputError(f"there is no file {path}. Give its path from the study file's folder.")
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def _read(settings: TableSettings, path: Path, contents: str) -> Dataset:
    # Unlike a mapping's order elsewhere, that of the groups can set the order of the predictors.
    key = digest(contents, settings.reading(), list(settings.groups))
    with _reading:
        if key not in _tables:
            # One thread, so that every process gets the same bits.
            with threadpool_limits(1, "blas"):
                dataset = prepare(path, settings)
            if _contents(path) != contents:
                raise InputError(f"{path} has changed since the study was read.")
            if len(_tables) == _KEPT_TABLES:
                del _tables[next(iter(_tables))]
            _tables[key] = replace(dataset, source=path.name)
        return _tables[key]


def as_key(named: Option) -> str:
    """An option as it can be pasted into a study file."""
    value = "" if named.value is None else f": {json.dumps(named.value, ensure_ascii=False)}"
    return f"`{named.name}{value}`"
