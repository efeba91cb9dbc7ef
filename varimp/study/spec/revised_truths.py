"""Where release 0.1.0 stored another truth. These go by a method's and a population's settings as a store
records them, so that a report can tell too.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from varimp.base.validation import kind_of, settings_classes
from varimp.methods.forest.conditional import ConditionalForestOptions
from varimp.populations.normal.correlations import AnyCorrelations, Structure
from varimp.populations.normal.matrices import with_unit_diagonal

Recorded = dict[str, Any]
Test = Callable[[Recorded, Recorded], bool]

CORRELATIONS = {kind_of(each): each for each in settings_classes(AnyCorrelations)}
_FORESTS = ("forest_permutation", "forest_conditional", "forest_shapley", "forest_drop_one")
_MARGINS = {"points", "skew", "outcome_points", "outcome_skew"}
_CLEARLY = 1e-6  # far beyond rounding, so that every machine decides alike


def has_margins(method: Recorded, population: Recorded) -> bool:
    bent = not _MARGINS.isdisjoint(population.get("measurement", ()))
    return method["kind"] in _FORESTS and bent and "nonlinear" not in population


def holds_too_few(method: Recorded, population: Recorded) -> bool:
    """Unless every predictor is held together with all that tell anything more about it."""
    if method["kind"] != "forest_conditional" or population.keys() & {"data", "nonlinear"}:
        return False
    threshold = method.get("threshold", ConditionalForestOptions().threshold)
    kind = CORRELATIONS.get(population["correlations"]["kind"])
    if not threshold or kind is None or not issubclass(kind, Structure):
        return bool(threshold)
    given = kind(**population["correlations"]).build(population["predictors"])
    scales = np.sqrt(np.full(len(given), population.get("measurement", {}).get("reliability", 1.0)))
    measured = with_unit_diagonal(given * np.outer(scales, scales))
    telling = np.abs(np.linalg.inv(measured)) > _CLEARLY
    np.fill_diagonal(telling, False)
    return bool((telling & (np.abs(measured) < threshold + _CLEARLY)).any())


def is_forest_on_table(method: Recorded, population: Recorded) -> bool:
    return "data" in population and method["kind"] in _FORESTS


def may_correct(method: Recorded, population: Recorded) -> bool:
    return "measurement" in population and ":" in method["kind"]


REVISED: dict[str, tuple[Test, ...]] = {
    "measured": (has_margins, holds_too_few, is_forest_on_table),
    "error_free": (holds_too_few, may_correct),
}
