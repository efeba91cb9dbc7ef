"""How far pairs of methods agree."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Literal

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from varimp.analysis.measures.registry import Measured, evaluate, rates
from varimp.analysis.pooling import By, Pool
from varimp.analysis.tiles import Tile, checked, method_index, method_labels, tiles
from varimp.base.arrays import Floats
from varimp.base.errors import InputError
from varimp.study.spec.design import DONE, FAILED

ALL_PAIRS = "all"
COUNTS = {  # the columns that count replications, in words
    "done": "done",
    "failed": "failed",
    "pending": "pending",
    "undefined_tau": "undefined tau",
    "undefined_top": "all tie in the population",
}

Scale = Literal["share", "score"]


@dataclass(frozen=True)
class Comparison:
    """Which methods are compared, and how."""

    labels: list[str]
    pairs: list[tuple[int, int]]  # a method, and the one that it is compared with
    top_k: int = 3
    tolerance: float = 0.01
    scale: Scale = "share"

    def __post_init__(self) -> None:
        if not isinstance(self.top_k, int | np.integer) or self.top_k < 1:
            raise InputError(f"top_k must be a whole number from 1, not {self.top_k}.")
        if not self.tolerance >= 0:
            raise InputError(f"tolerance must be 0 or more, not {self.tolerance}.")
        if self.scale not in ("share", "score"):
            raise InputError(f"scale must be 'share' or 'score', not '{self.scale}'.")

    @property
    def names(self) -> pd.DataFrame:
        named = [(self.labels[first], self.labels[second]) for first, second in self.pairs]
        return pd.DataFrame(named, columns=["method", "reference"])

    def status(self, tile: Tile) -> NDArray[np.int8]:
        """(pair, condition, replication): failed where either method is, and done where both are."""
        if (tile.status == DONE).all():
            return np.full((len(self.pairs), *tile.status.shape[1:]), DONE, np.int8)
        first, second = tile.status[np.array(self.pairs, np.int64).reshape(-1, 2).T]
        highest = np.maximum(first, second)
        return np.asarray(np.where(highest == FAILED, highest, np.minimum(first, second)))

    def measure(self, tile: Tile) -> Measured:
        """The standard measures, with a first axis of pairs."""
        seconds, truth = [second for _, second in self.pairs], None
        if (
            seconds
            and "truth" in tile.results
            and tile.may_tie_in_truth(slice(min(seconds), max(seconds) + 1))
        ):
            truth = tile.true_scores
        return tile.ranked.compare(self.pairs, int(self.top_k), self.tolerance, self.scale == "share", truth)

    def named(self, tile: Tile, name: str) -> Floats:
        """What a measure asks for: of each pair's first method, or of its `reference_`."""
        own = name.removeprefix("reference_")
        return tile.named(own)[[first if own == name else second for first, second in self.pairs]]


def all_pairs(methods: int, reference: int) -> list[tuple[int, int]]:
    """Each other method with the reference, and then those among themselves."""
    others = [method for method in range(methods) if method != reference]
    return [(method, reference) for method in others] + [(b, a) for a, b in combinations(others, 2)]


def method_pairs(results: xr.Dataset, reference: str | None) -> list[tuple[int, int]]:
    """Each method with the reference; for "all", every pair once, with the study's reference second."""
    labels = method_labels(results)
    own = results.attrs.get("reference")
    if reference is None or (reference == ALL_PAIRS and ALL_PAIRS not in labels):
        base = labels.index(own) if own in labels else 0
    else:
        base, reference = method_index(results, reference), None
    return all_pairs(len(labels), base)[: None if reference else len(labels) - 1]


class AgreementTables:
    def __init__(self, results: xr.Dataset, comparison: Comparison, groupings: Sequence[By]) -> None:
        self.comparison = comparison
        self._pool = Pool(results, groupings, comparison.names, rates("agreement"))

    def add(self, tile: Tile, measured: Measured) -> None:
        statistics = dict(measured)
        weights = {"reversals_that_matter": statistics.pop("reversals")}
        self._pool.add(tile, statistics, self.comparison.status(tile), weights)

    def table(self, grouping: int = 0) -> pd.DataFrame:
        return self._pool.table(grouping, {"undefined_tau": "kendall_tau", "undefined_top": "same_top"})


def agreement(
    results: xr.Dataset,
    by: By = None,
    *,
    reference: str | None = None,
    top_k: int = 3,
    tolerance: float = 0.01,
    scale: Scale = "share",
) -> pd.DataFrame:
    """Each method's agreement with a reference, with Monte Carlo standard errors in the `_se` columns.

    Predictors that tie in the population may stand in any order, except for tau, rho and the sizes.

    by: factors to group by, or "condition". By default all conditions are pooled.
    reference: a method's label, or "all" for every pair. By default, the study's reference.
    top_k: how many leading predictors `top_k_overlap` compares.
    tolerance: a reversal matters where the reference puts the two predictors further apart than this.
    scale: totals differ, so sizes are compared as each method's "share"; or else as its raw "score".
    """
    results = checked(results)
    comparison = Comparison(method_labels(results), method_pairs(results, reference), top_k, tolerance, scale)
    tables = AgreementTables(results, comparison, [by])
    for tile in tiles(results):
        tables.add(tile, comparison.measure(tile) | evaluate("agreement", partial(comparison.named, tile)))
    return tables.table()
