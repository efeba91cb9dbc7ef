"""How each method spreads importance over the predictors: mean shares, curves and boxes.

Where the design treats all predictors alike, x1 is just like x2. Predictors are then told apart by their
*place* in the reference's order in each replication's population.
"""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from varimp.analysis.common import CommonSums, well_covered
from varimp.analysis.levels import Factor, spread_out
from varimp.analysis.pooling import Means, Pool
from varimp.analysis.summary import QUANTILES, quantiles
from varimp.analysis.tiles import Tile
from varimp.base.arrays import Flags, Floats, Integers
from varimp.study.spec.design import DONE, Design

_CURVE_PLACES = 3
_BOX_CONDITIONS = 3
BOX_REPLICATIONS = 2000
MEDIAN = list(QUANTILES).index("median")


def _effects(design: Design, predictors: int) -> Floats:
    """(condition, predictor): 1 with an effect, 0 without, and NaN where that is not known."""
    effects = np.full((len(design.conditions), predictors), np.nan)
    for own, keys in zip(effects, design.conditions, strict=True):
        if known := design.populations[keys.population]["effects"]:
            own[: len(known)] = known
    return effects


def _curve_factors(factors: list[Factor], counts: Integers) -> tuple[Factor | None, Factor | None]:
    """The factor along the curves, and one to split them by: by choice, one that sets the predictor count."""

    def sets_count(factor: Factor) -> bool:
        pairs = set(zip(factor.codes.tolist(), counts.tolist(), strict=True))
        return bool(np.ptp(counts)) and len(pairs) == len(factor.labels)

    numeric = [factor for factor in factors if factor.values is not None]
    along = max(numeric, key=lambda factor: (not sets_count(factor), len(factor.labels)), default=None)
    others = [factor for factor in factors if along and factor is not along]
    return along, max(others, key=lambda factor: (sets_count(factor), factor.values is None), default=None)


def _in_order(values: Floats, keys: Floats) -> Floats:
    """(..., replication, predictor), from the largest key down. A key of NaN picks NaN."""
    order = np.arange(len(keys))[:, None], np.argsort(-keys, kind="stable")
    return np.where(np.isnan(keys[order]), np.nan, values[..., *order])


@dataclass(frozen=True)
class Boxes:
    """One condition's scores."""

    condition: int
    quantiles: Floats  # (method, predictor, quantile)
    truth: Floats  # (method, predictor): the median value in the population
    is_partial: bool  # whether later replications are left out


@dataclass(frozen=True)
class Profiles:
    by_place: bool
    mixes_predictors: bool  # whether one place holds different columns of a table in different conditions
    without_effect: Flags  # (condition, predictor); neither this nor the next where that is not known
    with_effect: Flags
    common: CommonSums  # of shares; empty if `by_place`
    along: Factor | None
    split: Factor | None
    shares: Means  # over all conditions
    curves: Means  # the same, by `split` and `along`
    pooled_curves: Means  # by `along` alone
    boxes: list[Boxes]


class ProfileGatherer:
    def __init__(self, results: xr.Dataset, design: Design, factors: list[Factor], done: Integers) -> None:
        """`done` counts the results of (method, condition)."""
        predictors, started = results.sizes["predictor"], np.flatnonzero(done.any(axis=0))
        self._reference = design.methods.index(design.reference)
        self._by_place = all(facts["is_exchangeable"] for facts in design.populations.values())
        names = design.predictor_names(predictors)
        own_names = (facts["names"] for facts in design.populations.values())
        self._mixes_predictors = any(own != names[: len(own)] for own in own_names)
        self._effects = _effects(design, predictors)
        compared = well_covered(done.sum(axis=1))
        self._common = CommonSums(results, compared[:0] if self._by_place else compared, predictors)
        self._along, self._split = _curve_factors(factors, results["predictor_count"].values)
        self._width = min(predictors, _CURVE_PLACES) if self._by_place else predictors
        columns = [factor.column for factor in (self._split, self._along) if factor]
        self._pool = Pool(results, [None, columns, columns[-1:]], predictors=self._width)
        boxed = spread_out(started, _BOX_CONDITIONS if design.replications > 1 else 0)
        self._kept: dict[int, list[Floats]] = {condition: [] for condition in boxed.tolist()}

    def _keys(self, tile: Tile) -> Floats:
        """What gives predictors their places, as (condition, replication, predictor)."""
        keys: Floats = tile.truth[self._reference]
        unknown = np.isnan(keys[..., :1])
        return np.where(unknown, tile.scores[self._reference], keys) if unknown.any() else keys

    def add(self, tile: Tile) -> None:
        if self._by_place:
            shares = tile.ranked.leading_shares(self._keys(tile), min(self._width, tile.predictors))
        else:
            shares = tile.ranked.shares
            self._common.add(tile, shares)
        self._pool.add(tile, {"share": shares})
        for index, condition in enumerate(tile.conditions.tolist()):
            kept = self._kept.get(condition)
            if kept is not None and sum(part.shape[2] for part in kept) <= BOX_REPLICATIONS:
                done = np.flatnonzero((tile.status[:, index] == DONE).any(axis=0))[: BOX_REPLICATIONS + 1]
                both = np.stack([each[:, index, done] for each in (tile.scores, tile.truth)])
                kept.append(_in_order(both, self._keys(tile)[index, done]) if self._by_place else both)

    def _boxes(self, condition: int) -> Boxes:
        kept = np.concatenate(self._kept[condition], axis=2)
        scores, truth = quantiles(np.moveaxis(kept[:, :, :BOX_REPLICATIONS], 2, -1))[..., 0]
        return Boxes(condition, scores, truth[..., MEDIAN], kept.shape[2] > BOX_REPLICATIONS)

    def profiles(self) -> Profiles:
        return Profiles(
            self._by_place,
            self._mixes_predictors,
            self._effects == 0,
            self._effects == 1,
            self._common,
            self._along,
            self._split,
            self._pool.means("share", 0),
            self._pool.means("share", 1),
            self._pool.means("share", 2),
            [self._boxes(condition) for condition in self._kept],
        )
