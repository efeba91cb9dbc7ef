"""Turns a combination of levels into a checked condition."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast

from varimp.base.errors import InputError, SettingError
from varimp.base.messages import spelled
from varimp.base.text import duration
from varimp.base.validation import Key, shown, validate
from varimp.data.read.matrix import read_matrix
from varimp.methods.bind import BoundMethod, bind, options_of
from varimp.methods.features import Features
from varimp.populations.normal.population import Population
from varimp.populations.normal.sample import Sample
from varimp.populations.normal.user import GENERATORS, UsersGenerator, UsersPopulation
from varimp.populations.table.population import TablePopulation, TableSettings, as_key, notes_on, open_table
from varimp.study.spec.condition import ChosenPopulation, Condition
from varimp.study.spec.factors import Combination, references, substitute
from varimp.study.spec.outline import Outline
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
        settings, rows = population.settings, sample.n if sample else None
        if isinstance(settings, TablePopulation):
            features = replace(settings.load().features, rows=rows)
        else:
            features = Features.plain(settings.predictors, rows)
        methods = tuple(
            self._block(("methods", label), combination, partial(self._method, label, features), features)
            for label in self.outline.methods
        )
        condition = Condition(self.outline.seed, population, sample, methods)
        for label, chosen in zip(self.outline.methods, methods, strict=True):
            try:
                _check_cost(chosen, condition)
            except SettingError as error:
                raise error.within("methods", label) from None
        return condition

    def population(self, combination: Combination) -> ChosenPopulation:
        return self._block(("population",), combination, self._population)

    def _block(
        self, key: Key, combination: Combination, build: Callable[[Any], Built], *context: Features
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

    def _method(self, label: str, features: Features, written: Any) -> BoundMethod:
        if not isinstance(written, dict | None):
            raise SettingError(f"{shown(written)} is not a mapping of options. Write {{}} for none.")
        options = dict(written or {})
        where = ("kind",) if "kind" in options else ()
        kind = str(options.pop("kind", label))
        try:
            model = options_of(kind)
        except SettingError as error:
            raise error.within(*where) from None
        try:
            return bind(kind, validate(model, options), features, self._function)
        except SettingError as error:
            raise SettingError(spelled(error.message, as_key), *error.key) from None


def _check_cost(chosen: BoundMethod, condition: Condition) -> None:
    method, sample, predictors = chosen.method, condition.sample, condition.predictors
    if method.needs_rows and sample and sample.n * predictors > MAX_SAMPLE_CELLS:
        size = f"{sample.n:,} rows by {predictors} predictors"
        raise SettingError(f"{size} exceed the limit of {MAX_SAMPLE_CELLS:,} values. Use fewer rows.")
    if (seconds := condition.method_seconds(chosen)) > MAX_REPLICATION_SECONDS:
        raise SettingError(
            f"one replication would take about {duration(seconds)}, so this could never finish. "
            "The limit is a day: ask for less work."
        )
