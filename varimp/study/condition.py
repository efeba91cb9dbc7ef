"""One condition's checked settings: all that a worker needs to draw and score its replications."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from varimp.core.settings import Options, digest
from varimp.core.user_code import UserFunction
from varimp.methods.table import Method
from varimp.populations.population import Population
from varimp.populations.sample import Sample, sample_seconds
from varimp.populations.user import UsersPopulation


@dataclass(frozen=True)
class ChosenMethod:
    """A method with its options, under no label."""

    kind: str
    method: Method
    options: Options

    def canonical(self) -> dict[str, Any]:
        source = {"source": self.method.code.fingerprint} if self.method.code else {}
        return {"kind": self.kind, **self.options.canonical(), **source}

    @cached_property
    def key(self) -> str:
        return digest(self.canonical())

    @property
    def is_users(self) -> bool:
        return self.method.code is not None


@dataclass(frozen=True)
class ChosenPopulation:
    settings: Population

    @cached_property
    def key(self) -> str:
        return digest(self.settings.canonical())

    @cached_property
    def draw_key(self) -> str:
        return digest(self.settings.draw_settings())

    @cached_property
    def seconds(self) -> float:
        """The estimated cost of one draw. A fixed population is drawn once for many replications."""
        return self.settings.seconds() + self.settings.measuring_seconds() if self.settings.is_random else 0.0

    @property
    def is_measured(self) -> bool:
        return self.key != self.draw_key


@dataclass(frozen=True)
class Condition:
    seed: int
    population: ChosenPopulation
    sample: Sample | None
    methods: tuple[ChosenMethod, ...]

    @property
    def predictors(self) -> int:
        return self.population.settings.predictors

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

    def method_seconds(self, chosen: ChosenMethod) -> float:
        """A method's estimated cost for one replication, with its value in the population."""
        seconds = chosen.method.seconds(chosen.options, self.sample.n if self.sample else 0, self.predictors)
        twice = self.sample and self.population.settings.is_random and not chosen.method.needs_rows
        return 2 * seconds if twice else seconds

    def seconds(self) -> float:
        """The estimated cost of one replication."""
        with_rows = any(chosen.method.needs_rows for chosen in self.methods)
        sampling = sample_seconds(self.population.settings, self.sample, with_rows)
        return (
            self.population.seconds + sampling + sum(self.method_seconds(chosen) for chosen in self.methods)
        )
