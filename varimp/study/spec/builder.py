"""Turns a combination of levels into a checked condition."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast

from varimp.base.errors import InputError, SettingError, suggest
from varimp.base.text import duration
from varimp.data.read.matrix import read_matrix
from varimp.methods.registry import METHODS
from varimp.methods.user import users_method
from varimp.populations.normal.population import Population
from varimp.populations.normal.sample import Sample
from varimp.populations.normal.user import GENERATORS, UsersGenerator, UsersPopulation
from varimp.populations.table.population import TablePopulation, TableSettings, notes_on, open_table
from varimp.study.spec.condition import ChosenMethod, ChosenPopulation, Condition
from varimp.study.spec.factors import Combination, references, substitute
from varimp.study.spec.outline import Outline
from varimp.study.spec.source import Key
from varimp.study.spec.validation import shown, validate
from varimp.usercode.function import UserFunction, find_function

Built = TypeVar("Built")

MAX_REPLICATION_SECONDS = 24 * 3600
MAX_SAMPLE_CELLS = 500_000_000


class ConditionBuilder:
    """Builds each block of settings once for the levels that it uses. Raises SettingError.

    Without a folder the settings come from a store, and no file or code that they name is touched.
    """

    def __init__(self, outline: Outline, folder: Path | None) -> None:
        self.outline = outline
        self._folder = folder
        self.notes: dict[str, None] = {}
        self._blocks: dict[Key, Any] = {("population",): outline.population, ("sample",): outline.sample}
        self._blocks |= {("methods", label): options for label, options in outline.methods.items()}
        self._uses = {
            key: sorted({name for _, name in references(block)}) for key, block in self._blocks.items()
        }
        self._built: dict[tuple[Any, ...], Any] = {}
        self._functions: dict[str, UserFunction] = {}
        self._matrices: dict[str, list[list[float]]] = {}

    @property
    def folder(self) -> Path:
        if self._folder is None:
            raise InputError(
                "the store names a file or a function. Name the study file with --study to use it."
            )
        return self._folder

    def condition(self, combination: Combination) -> Condition:
        population = self.population(combination)
        sample = self._block(("sample",), combination, self._sample)
        if sample:
            try:
                if isinstance(population.settings, TablePopulation):
                    population.settings.check_rows(sample.n)
                else:
                    sample.check(population.settings)
            except SettingError as error:
                raise error.within("sample") from None
        predictors = population.settings.predictors
        methods = tuple(
            self._block(("methods", label), combination, partial(self._method, label, predictors), predictors)
            for label in self.outline.methods
        )
        condition = Condition(self.outline.seed, population, sample, methods)
        for label, chosen in zip(self.outline.methods, methods, strict=True):
            try:
                _check_method(chosen, condition)
            except SettingError as error:
                raise error.within("methods", label) from None
        return condition

    def population(self, combination: Combination) -> ChosenPopulation:
        return self._block(("population",), combination, self._population)

    def _block(
        self, key: Key, combination: Combination, build: Callable[[Any], Built], *context: int
    ) -> Built:
        identity = (key, context, *(combination[name].label for name in self._uses[key]))
        if identity not in self._built:
            try:
                self._built[identity] = build(substitute(self._blocks[key], combination))
            except SettingError as error:
                raise error.within(*key) from None
        return cast(Built, self._built[identity])

    def _population(self, written: Any) -> ChosenPopulation:
        if isinstance(written, dict) and written.keys() & {"data", "target"}:
            table = open_table(validate(TableSettings, written), self.folder)
            self.notes |= dict.fromkeys(notes_on(table))
            return ChosenPopulation(table)
        correlations = written.get("correlations") if isinstance(written, dict) else None
        if isinstance(correlations, dict) and isinstance(correlations.get("matrix"), str):
            correlations["matrix"] = self._matrix(correlations["matrix"])
        if isinstance(correlations, dict) and isinstance(correlations.get("matrix"), list):
            written.setdefault("predictors", len(correlations["matrix"]))
        own = self._generators(written) if isinstance(written, dict) else {}
        population = validate(UsersPopulation, written | own) if own else validate(Population, written)
        self.notes |= dict.fromkeys(population.check())
        return ChosenPopulation(population)

    def _generators(self, written: dict[str, Any]) -> dict[str, UsersGenerator]:
        """The user's own generators among a population's settings."""
        found = {}
        for name, generator in GENERATORS.items():
            options = written.get(name)
            if isinstance(options, dict) and isinstance(options.get("kind"), str) and ":" in options["kind"]:
                try:
                    found[name] = generator.calling(self._function(options.pop("kind")), options)
                except SettingError as error:
                    raise error.within(name) from None
        return found

    def _function(self, spelling: str) -> UserFunction:
        if spelling not in self._functions:
            found = find_function(spelling, self.folder)
            self._functions[spelling] = replace(found, time_limit=self.outline.time_limit)
        return self._functions[spelling]

    def _matrix(self, name: str) -> list[list[float]]:
        if name not in self._matrices:
            try:
                self._matrices[name] = read_matrix(self.folder / Path(name).expanduser())
            except InputError as error:
                raise SettingError(str(error), "correlations", "matrix") from None
        return self._matrices[name]

    def _sample(self, written: Any) -> Sample | None:
        return None if written is None else validate(Sample, written)

    def _method(self, label: str, predictors: int, written: Any) -> ChosenMethod:
        if not isinstance(written, dict | None):
            raise SettingError(f"{shown(written)} is not a mapping of options. Write {{}} for none.")
        options = dict(written or {})
        where = ("kind",) if "kind" in options else ()
        kind = str(options.pop("kind", label))
        if ":" in kind:
            function = self._function(kind)
            return ChosenMethod(function.spelling, *users_method(function, options))
        if kind not in METHODS:
            raise SettingError(f"there is no method '{kind}'. {suggest(kind, METHODS)}", *where)
        checked = validate(METHODS[kind].options, options)
        return ChosenMethod(kind, METHODS[kind].given(checked, predictors, self._function), checked)


def _check_method(chosen: ChosenMethod, condition: Condition) -> None:
    method, sample, predictors = chosen.method, condition.sample, condition.predictors
    if method.needs_rows and sample is None:
        raise SettingError("this method needs rows of data. Add a sample, such as `sample: {n: 200}`.")
    if method.needs_rows and sample and sample.n * predictors > MAX_SAMPLE_CELLS:
        size = f"{sample.n:,} rows by {predictors} predictors"
        raise SettingError(f"{size} exceed the limit of {MAX_SAMPLE_CELLS:,} values. Use fewer rows.")
    if method.max_predictors and predictors > method.max_predictors:
        raise SettingError(
            f"with {predictors} predictors this could never finish: the work grows steeply with each one, "
            f"and the limit is {method.max_predictors}. Use fewer predictors, or another method."
        )
    if condition.table:
        condition.table.check_method(method)
    table = condition.table
    chosen.options.check(table.load().terms if table and method.needs_rows else predictors)
    if sample:
        chosen.options.check_rows(sample.n)
    if (seconds := condition.method_seconds(chosen)) > MAX_REPLICATION_SECONDS:
        raise SettingError(
            f"one replication would take about {duration(seconds)}, so this could never finish. "
            "The limit is a day: ask for less work."
        )
