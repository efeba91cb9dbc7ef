"""The changes of definition since the first release, so that a store never mixes results of two definitions.

Add a revision whenever the same settings come to give another importance, error or truth. Keep its reach
narrow: a store that holds results which it applies to stays readable, but can no longer be run on.
"""

from collections.abc import Callable
from typing import NamedTuple

from varimp.methods.bind import BoundMethod
from varimp.populations.table.population import TablePopulation
from varimp.study.spec import revised_truths
from varimp.study.spec.condition import Condition


class Revision(NamedTuple):
    change: str  # completes "Since then, ..."
    applies: Callable[[BoundMethod, Condition], bool]  # from settings and counts, never from computed floats


def _forest_on_table(chosen: BoundMethod, condition: Condition) -> TablePopulation | None:
    """The table on which the method grows varimp's own forest, if it does."""
    is_own = chosen.method.model is not None and not chosen.is_users
    return condition.table if is_own else None


def _splits_on_categories(chosen: BoundMethod, condition: Condition) -> bool:
    table = _forest_on_table(chosen, condition)
    return table is not None and table.load().terms < table.columns


def _weighs_rows(chosen: BoundMethod, condition: Condition) -> bool:
    table = _forest_on_table(chosen, condition)
    return table is not None and table.settings.weights is not None


def _conditions_beyond_correlation(chosen: BoundMethod, condition: Condition) -> bool:
    if chosen.name != "forest_conditional" or chosen.canonical().get("threshold") == 1:
        return False
    population = condition.population.settings
    return isinstance(population, TablePopulation) or bool(
        population.measurement and population.measurement.skew
    )


def _by_settings(test: revised_truths.Test, chosen: BoundMethod, condition: Condition) -> bool:
    return test(chosen.canonical(), condition.population.settings.canonical())


def _forest_has(test: revised_truths.Test) -> Callable[[BoundMethod, Condition], bool]:
    return lambda chosen, condition: (
        bool(chosen.method.true_effects) and _by_settings(test, chosen, condition)
    )


def _is_random_on_table(chosen: BoundMethod, condition: Condition) -> bool:
    return condition.table is not None and chosen.method.truth is None


def _had_error_free_truth(chosen: BoundMethod, condition: Condition) -> bool:
    return chosen.is_users and chosen.method.truth is not None and condition.population.is_measured


def _table_is_repaired(chosen: BoundMethod, condition: Condition) -> bool:
    return condition.table is not None and bool(condition.table.load().repairs)


def _dependence_is_settled(chosen: BoundMethod, condition: Condition) -> bool:
    return condition.table is not None and not chosen.method.needs_rows and condition.table.load().was_settled


REVISIONS: dict[str, Revision] = {
    "near-dependence": Revision(
        "columns that depend on each other up to rounding count as dependent in every method",
        _dependence_is_settled,
    ),
    "table-repairs": Revision(
        "the table is read in another way, as the study's notes say", _table_is_repaired
    ),
    "forest-categories": Revision("forests split on a category as one predictor", _splits_on_categories),
    "forest-weights": Revision(
        "case weights decide the size of a forest's leaves, and its shuffles", _weighs_rows
    ),
    "forest-dependence": Revision(
        "forest_conditional also conditions on dependence that a correlation misses",
        _conditions_beyond_correlation,
    ),
    "truth-margins": Revision(
        "a forest's truth ignores the predictors' skew, and there is none with ratings or a skewed outcome",
        _forest_has(revised_truths.has_margins),
    ),
    "truth-threshold": Revision(
        "the truth of forest_conditional follows its threshold", _forest_has(revised_truths.holds_too_few)
    ),
    "truth-runs": Revision(
        "a random method's truth in a table is its mean over many runs", _is_random_on_table
    ),
    "truth-corrections": Revision("a function of your own has no error-free truth", _had_error_free_truth),
}
"""By the names that plans record. A released name never changes."""


def revisions_of(chosen: BoundMethod, condition: Condition) -> str:
    return " ".join(sorted(name for name, each in REVISIONS.items() if each.applies(chosen, condition)))
