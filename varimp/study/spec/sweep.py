"""Which factor a study sweeps, and the interval in which a fixed population stays valid."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from varimp.base.errors import SettingError
from varimp.study.spec.condition import ConditionBuilder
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
        if population.is_random:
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


def swept_factor(
    builder: ConditionBuilder, factors: dict[str, list[Level] | Grid], combined: list[Combination]
) -> str | None:
    """The open grid, or the continuous factor with the most levels."""
    levels = {
        name: list({each[name].label: each[name] for each in combined}.values()) for name in combined[0]
    }
    for name in sorted(levels, key=lambda name: (not isinstance(factors[name], Grid), -len(levels[name]))):
        if len(levels[name]) > 1 and all(type(level.label) in (int, float) for level in levels[name]):
            first, second = (level.value for level in levels[name][:2])
            between = first + 1e-6 * (second - first)
            with suppress(SettingError):
                builder.condition(combined[0] | {name: Level(between, between)})
                return name
    return None
