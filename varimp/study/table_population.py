"""A user's table as the population of a study."""

import hashlib
import re
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Lock
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field
from threadpoolctl import threadpool_limits

from varimp.core.errors import InputError, RunError, SettingError
from varimp.core.keys import digest
from varimp.core.settings import Settings
from varimp.data.dataset import Dataset
from varimp.data.options import data_options
from varimp.data.prepare import prepare
from varimp.data.table import MAX_CELLS
from varimp.methods.table import Feature, Method

MOST_BYTES_IN_A_JOB = 1_000_000

_KEPT_TABLES = 8
_COLUMN_KEYS = (
    "target",
    "predictors",
    "exclude",
    "groups",
    "controls",
    "categorical",
    "weights",
    "respondent",
    "missing_codes",
)

Names = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
Codes = Annotated[
    list[int | float | str], BeforeValidator(lambda value: value if isinstance(value, list) else [value])
]

_tables: dict[str, Dataset] = {}
_reading = Lock()


class TableSettings(Settings):
    """A table whose rows are the population. Samples are drawn from it with replacement."""

    data: str = Field(description="A CSV, Excel or Parquet file, relative to the study file.")
    target: str = Field(description="The column to explain.")
    predictors: Names | None = Field(
        default=None, description="The columns to use. By default all that are not ids or constants."
    )
    exclude: Names = Field(default=[], description="Columns to leave out.")
    groups: dict[str, Names] = Field(default={}, description="Columns that count as one predictor, by name.")
    controls: Names = Field(default=[], description="Columns that are in every model and get no score.")
    categorical: Names = Field(default=[], description="Columns of numbers to take as categories.")
    weights: str | None = Field(
        default=None, description="The column of case weights, which drawn rows keep."
    )
    respondent: str | None = Field(
        default=None, description="The column that marks rows of one respondent, which are drawn together."
    )
    missing: Literal["listwise", "level"] = Field(
        default="listwise", description="Drop incomplete rows, or make missing a level of each category."
    )
    missing_codes: dict[str, Codes] = Field(default={}, description="Values that mean missing, by column.")
    log_target: bool = Field(default=False, description="Explain the logarithm of the target.")
    decimal: Literal[".", ","] | None = Field(default=None, description="The decimal mark, if ambiguous.")
    sheet: str | None = Field(default=None, description="The sheet of a workbook.")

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

    def check_method(self, method: Method) -> None:
        """Controls and weights are already in the correlations, so only methods on rows can miss them."""
        features: dict[Feature, object] = {
            "groups": self.load().player_columns > self.predictors,
            "controls": method.needs_rows and self.settings.controls,
            "weights": method.needs_rows and self.settings.weights,
        }
        for feature, present in features.items():
            if present and feature not in method.honours:
                what = "groups or categories" if feature == "groups" else feature
                raise SettingError(
                    f"this method cannot honour {what}, which the population has. Leave out one or the other."
                )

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
        raise SettingError(_in_a_studys_words(str(error)), _key_at_fault(settings, str(error))) from None
    if len(dataset.names) < 2:
        raise SettingError(f"a study compares predictors, and {dataset.names[0]} is the only one.", "data")
    small = dataset.complete_cases("A study").values.nbytes <= MOST_BYTES_IN_A_JOB
    return TablePopulation(
        settings, path, contents, dataset.names, len(dataset.joint) - 1, dataset if small else None
    )


def notes_on(table: TablePopulation) -> list[str]:
    return [f"{table.path.name}: {_in_a_studys_words(note)}" for note in table.load().notes]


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
                dataset = prepare(path, data_options(**settings.reading()))
            if _contents(path) != contents:
                raise InputError(f"{path} has changed since the study was read.")
            if len(_tables) == _KEPT_TABLES:
                del _tables[next(iter(_tables))]
            _tables[key] = replace(dataset, source=path.name)
        return _tables[key]


def _in_a_studys_words(message: str) -> str:
    """Options as a study spells them, not as the command line does."""
    return re.sub(r"(?<!\S)--([a-z][a-z-]+)", lambda flag: f"`{flag[1].replace('-', '_')}`", message)


def _key_at_fault(settings: TableSettings, message: str) -> str:
    """The key that names the column which a message quotes first."""
    quoted = re.search(r"'([^']*)'", message)
    for key in _COLUMN_KEYS:
        value = getattr(settings, key) or []
        names = [value] if isinstance(value, str) else list(value)
        if key == "groups":
            names += [name for group in settings.groups.values() for name in group]
        if quoted and quoted[1] in names:
            return key
    return "data"
