"""One condition's checked settings: all that a worker needs to draw and score its replications."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from varimp.base.keys import digest
from varimp.methods.bind import BoundMethod
from varimp.populations.normal.population import Population
from varimp.populations.normal.sample import Sample, sample_seconds
from varimp.populations.normal.user import UsersPopulation
from varimp.populations.table.population import TablePopulation
from varimp.populations.table.samples import table_sample_seconds
from varimp.usercode.function import UserFunction


@dataclass(frozen=True)
class ChosenPopulation:
    settings: Population | TablePopulation

    @cached_property
    def key(self) -> str:
        return digest(self.settings.canonical())

    @cached_property
    def draw_key(self) -> str:
        return digest(self.settings.draw_settings())

    @cached_property
    def seconds(self) -> float:
        """The estimated cost of one draw. A fixed population is drawn once for many replications."""
        if isinstance(self.settings, TablePopulation) or not self.settings.is_random:
            return 0.0
        return self.settings.seconds() + self.settings.measuring_seconds()

    @property
    def is_measured(self) -> bool:
        return self.key != self.draw_key


@dataclass(frozen=True)
class Condition:
    seed: int
    population: ChosenPopulation
    sample: Sample | None
    methods: tuple[BoundMethod, ...]

    @property
    def predictors(self) -> int:
        return self.population.settings.predictors

    @property
    def table(self) -> TablePopulation | None:
        return self.population.settings if isinstance(self.population.settings, TablePopulation) else None

    @property
    def columns(self) -> int:
        """More than the predictors where a table has groups, categories or controls."""
        return self.table.columns if self.table else self.predictors

    @property
    def sample_settings(self) -> dict[str, Any] | None:
        return self.sample.canonical() if self.sample else None

    @property
    def is_exact(self) -> bool:
        """Whether nothing in it is random, so that its scores are smooth functions of its settings."""
        random = self.sample or self.population.settings.is_random
        return not random and all(each.method.truth and not each.method.has_errors for each in self.methods)

    @property
    def users_code(self) -> list[UserFunction]:
        population = self.population.settings
        generators = population.generators.values() if isinstance(population, UsersPopulation) else ()
        methods = [chosen.method for chosen in self.methods]
        return [each.code for each in (*generators, *methods) if each.code]

    def check_loads(self) -> None:
        """Raise where this worker lacks the study's code or table, which leaves the job pending."""
        for code in self.users_code:
            code.check_loads()
        if self.table:
            self.table.load()

    def outputs(self, chosen: BoundMethod) -> list[str]:
        """The variables in which a method gives one number for each predictor."""
        method, population = chosen.method, self.population.settings
        if isinstance(population, TablePopulation):
            truth, error_free, inexact = True, False, method.truth_has_errors or not method.truth
        else:
            effects = method.true_effects is not None and not population.nonlinear
            truth = method.truth is not None or (effects and population.keeps_effects)
            # A user's method may correct for errors that the error-free population does not have.
            known = effects or (method.truth is not None and not chosen.is_users)
            error_free, inexact = known and self.population.is_measured, method.truth_has_errors
        variables = {
            "truth": truth,
            "error_free_truth": error_free,
            "truth_error": truth and inexact,
            "error_free_truth_error": error_free and inexact,
        }
        return [*method.outputs, *(variable for variable, given in variables.items() if given)]

    def method_seconds(self, chosen: BoundMethod) -> float:
        """A method's estimated cost for one replication, with its value in the population."""
        seconds = chosen.seconds(self.sample.n if self.sample else None, self.predictors)
        twice = self.sample and self.population.settings.is_random and not chosen.method.needs_rows
        return 2 * seconds if twice else seconds

    def bytes(self) -> float:
        """The estimated memory that one replication's rows take, with their copies and ranks."""
        population = self.population.settings
        is_normal = isinstance(population, Population) and population.is_normal
        with_rows = not is_normal or any(each.method.needs_rows for each in self.methods)
        return 50.0 * self.sample.n * (self.columns + 3) if self.sample and with_rows else 0.0

    def drawing_seconds(self) -> float:
        """The estimated cost of one population and its sample."""
        with_rows = any(chosen.method.needs_rows for chosen in self.methods)
        if isinstance(self.population.settings, TablePopulation):
            sampling = table_sample_seconds(self.columns, self.sample.n if self.sample else 0, with_rows)
        else:
            sampling = sample_seconds(self.population.settings, self.sample, with_rows)
        return self.population.seconds + sampling

    def seconds(self) -> float:
        """The estimated cost of one replication."""
        return self.drawing_seconds() + sum(self.method_seconds(chosen) for chosen in self.methods)
