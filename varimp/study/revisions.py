"""The changes of definition since the first release, so that a store never mixes results of two definitions.

Add a revision whenever the same settings come to give another importance, error or truth. Keep its reach
narrow: a store that holds results which it applies to stays readable, but can no longer be run on.
"""

from collections.abc import Callable
from typing import NamedTuple

from varimp.methods.forest_options import ConditionalForestOptions
from varimp.study.condition import ChosenMethod, Condition
from varimp.study.table_population import TablePopulation


class Revision(NamedTuple):
    change: str  # completes "Since then, ..."
    applies: Callable[[ChosenMethod, Condition], bool]  # from settings and counts, never from computed floats


def _forest_on_table(chosen: ChosenMethod, condition: Condition) -> TablePopulation | None:
    """The table on which the method grows varimp's own forest, if it does."""
    is_own = chosen.kind.startswith("forest_") and not chosen.is_users
    return condition.table if is_own else None


def _splits_on_categories(chosen: ChosenMethod, condition: Condition) -> bool:
    table = _forest_on_table(chosen, condition)
    return table is not None and table.load().terms < table.columns


def _weighs_rows(chosen: ChosenMethod, condition: Condition) -> bool:
    table = _forest_on_table(chosen, condition)
    return table is not None and table.settings.weights is not None


def _conditions_beyond_correlation(chosen: ChosenMethod, condition: Condition) -> bool:
    if not isinstance(chosen.options, ConditionalForestOptions) or chosen.options.threshold == 1:
        return False
    population = condition.population.settings
    return isinstance(population, TablePopulation) or bool(
        population.measurement and population.measurement.skew
    )


REVISIONS: dict[str, Revision] = {
    "forest-categories": Revision("forests split on a category as one predictor", _splits_on_categories),
    "forest-weights": Revision(
        "case weights decide the size of a forest's leaves, and its shuffles", _weighs_rows
    ),
    "forest-dependence": Revision(
        "forest_conditional also conditions on dependence that a correlation misses",
        _conditions_beyond_correlation,
    ),
}
"""By the names that plans record. A released name never changes."""


def revisions_of(chosen: ChosenMethod, condition: Condition) -> str:
    return " ".join(sorted(name for name, each in REVISIONS.items() if each.applies(chosen, condition)))
