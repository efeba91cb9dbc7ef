"""Finds the interval of a swept setting in which a fixed population stays valid."""

from collections.abc import Callable

import numpy as np

from varimp.base.errors import SettingError
from varimp.study.spec.builder import ConditionBuilder
from varimp.study.spec.factors import Combination, Grid, Level, spaced

_FAR = 1000.0
_PRECISION = 1e-10


def _edge(valid: Callable[[float], bool], inside: float, outside: float) -> float:
    while abs(outside - inside) > _PRECISION:
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if valid(middle) else (inside, middle)
    return round(inside, 8) + 0.0


def valid_interval(builder: ConditionBuilder, combination: Combination, name: str) -> list[float]:
    """The ends of the interval. Valid matrices form a convex set, so there is only one."""
    refusals: list[SettingError] = []

    def valid(value: float) -> bool:
        try:
            population = builder.population(combination | {name: Level(value, value)})
        except SettingError as error:
            refusals.append(error)
            return False
        if population.settings.is_random:
            problem = "only a fixed population has one valid interval. Add 'from' and 'to'."
            raise SettingError(problem, "factors", name)
        return True

    trials = sorted(np.linspace(-2, 2, 4001).tolist(), key=abs)
    inside = next((value for value in trials if valid(value)), None)
    if inside is None:
        raise SettingError(
            f"no value of {name} gives a valid population. At 0: {refusals[0]}", *refusals[0].key
        )
    if valid(-_FAR) or valid(_FAR):
        raise SettingError("the population is valid without bound. Add 'from' and 'to'.", "factors", name)
    return [_edge(valid, inside, -_FAR), _edge(valid, inside, _FAR)]


def levels_within(interval: list[float], grid: Grid) -> list[Level]:
    """The grid's points inside the open interval."""
    return spaced(interval[0], interval[1], grid.points + 2)[1:-1]
