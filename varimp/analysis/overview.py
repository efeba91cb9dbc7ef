"""Everything that a study's report shows, gathered in one pass over its results."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import xarray as xr

from varimp.analysis.accuracy import AccuracyTables, Truth, true_scores
from varimp.analysis.agreement import AgreementTables, Comparison, all_pairs
from varimp.analysis.common import CommonAgreement, CommonSums, SharedTruths, well_covered
from varimp.analysis.disagreement import Drivers, WorstCases
from varimp.analysis.levels import Factor, varying_factors
from varimp.analysis.pooling import Pool
from varimp.analysis.profiles import Profiles
from varimp.analysis.ranking import TrueScores
from varimp.analysis.summary import DrawTables
from varimp.analysis.sweeps import SWEEP_POINTS, SweepCurves, sweep_curves
from varimp.analysis.tiles import Tile, tiles
from varimp.base.arrays import Floats, Integers
from varimp.store.catalog import Catalog, Tally
from varimp.store.view import coordinate, open_view
from varimp.study.spec.design import Design

_MOST_FACTORS, _MOST_LEVELS = 8, 60
_WORST_CASES = 12  # shared among the methods
_CANDIDATES = 40  # for each method, since conditions that share their samples repeat a case
_MOST_RANKS = 12
_POINTS, _POINTS_IN_ALL = 1500, 9000


class RankTables:
    """Counts as (method, its rank, the reference's rank), in the conditions with one predictor count.

    Tied predictors all take the best of their places. The last rank holds all later ones.
    """

    def __init__(self, methods: int, reference: int, predictors: int) -> None:
        self._reference, self.predictors = reference, predictors
        ranks = min(predictors, _MOST_RANKS)
        self.counts = np.zeros((methods, ranks, ranks), np.int64)

    def add(self, tile: Tile) -> None:
        if tile.predictors != self.predictors:
            return
        for method, counts in enumerate(self.counts):
            if method != self._reference:
                tile.ranked.count_places(method, self._reference, counts)


class ShareSample:
    """A seeded random sample of predictors from all replications, with their shares under each method."""

    def __init__(self, methods: int, available: int) -> None:
        self.fraction = min(1.0, min(_POINTS, _POINTS_IN_ALL / methods) / max(available, 1))
        self._random = np.random.default_rng(0)
        self._parts = [np.empty((methods, 0))]

    def add(self, tile: Tile) -> None:
        shape, size = tile.scores.shape[1:], tile.scores[0].size
        chosen = self._random.choice(size, self._random.binomial(size, self.fraction), replace=False)
        picked = tile.ranked.shares_at(*np.unravel_index(chosen, shape))
        self._parts.append(picked[:, np.count_nonzero(~np.isnan(picked), axis=0) > 1])

    @property
    def shares(self) -> Floats:
        """(method, point)"""
        return np.concatenate(self._parts, axis=1)


@dataclass(frozen=True)
class Breakdown:
    """One table over all conditions, and one for each factor of the overview."""

    overall: pd.DataFrame
    by_factor: list[pd.DataFrame]


@dataclass(frozen=True)
class Agreement:
    """All but `pairs` compare each other method with the reference."""

    comparison: Comparison
    pairs: pd.DataFrame
    with_reference: Breakdown
    common: CommonAgreement | None  # None unless two methods have enough results beside the reference's
    drivers: pd.DataFrame
    worst: pd.DataFrame
    ranks: RankTables
    sample: ShareSample
    met_ties: bool  # whether predictors may have tied in a population, and so stood in any order


@dataclass
class FailureCount:
    """One method's failures for one reason, and the first of them."""

    method: str
    reason: str
    condition: int
    replication: int
    count: int = 0


@dataclass(frozen=True)
class Overview:
    design: Design
    tally: Tally
    failures: list[FailureCount]  # the commonest first
    factors: list[Factor]
    factors_left_out: list[str]
    draws: Breakdown
    seconds: dict[str, float]  # for one replication, by method
    common_seconds: CommonSums
    agreement: Agreement | None  # None with one method
    accuracy: dict[Truth, Breakdown]  # no "measured" without a sample, where scores are their own truth
    withheld: dict[Truth, list[int]]  # methods whose stored truths have since been found wrong
    shared_truths: dict[Truth, dict[tuple[int, int], Integers]]
    profiles: Profiles
    sweep: SweepCurves | None


def _failures(catalog: Catalog) -> list[FailureCount]:
    found: dict[tuple[int, str], FailureCount] = {}
    for method, condition, reason, replications in catalog.failures():
        first = FailureCount(catalog.design.methods[method], reason, condition, replications[0])
        found.setdefault((method, reason), first).count += len(replications)
    return sorted(found.values(), key=lambda failure: -failure.count)


def _truths(results: xr.Dataset, design: Design) -> list[Truth]:
    sampled = any(keys.has_sample for keys in design.conditions)
    present: dict[Truth, bool] = {"measured": sampled, "error_free": "has_measurement" in results.coords}
    return [truth for truth, is_present in present.items() if is_present]


def _without(truth: TrueScores, methods: list[int]) -> TrueScores:
    if not methods:
        return truth
    values = truth.values.copy()
    values[methods] = np.nan
    return truth._replace(values=values)


def _breakdown(table: Callable[[int], pd.DataFrame], factors: list[Factor]) -> Breakdown:
    return Breakdown(table(0), [table(1 + index) for index in range(len(factors))])


class _AgreementGatherer:
    def __init__(self, results: xr.Dataset, design: Design, factors: list[Factor], tally: Tally) -> None:
        self._factors = factors
        methods, reference = len(design.methods), design.methods.index(design.reference)
        self._all = Comparison(design.methods, all_pairs(methods, reference))
        own = replace(self._all, pairs=self._all.pairs[: methods - 1])
        self._others = AgreementTables(
            results, replace(self._all, pairs=self._all.pairs[methods - 1 :]), [None]
        )
        self._own = AgreementTables(results, own, [None, *(factor.column for factor in factors)])
        self._drivers = Drivers(results, own)
        self._worst = WorstCases(results, own, _CANDIDATES)
        counts = results["predictor_count"].values
        each_pair = np.minimum(tally.done[reference], np.delete(tally.done, reference, axis=0))
        paired = each_pair.max(axis=0)
        covered = np.isin([method for method, _ in own.pairs], well_covered(tally.done.sum(axis=1)))
        compared = well_covered(each_pair.sum(axis=1) * covered)
        self._common = CommonAgreement(results, compared) if len(compared) > 1 else None
        self._ranks = RankTables(methods, reference, int(counts[paired > 0].max(initial=1)))
        self._sample = ShareSample(methods, int(paired @ counts))
        self._met_ties = False

    def add(self, tile: Tile) -> None:
        measured = self._all.measure(tile)
        self._met_ties |= bool(np.isnan(tile.carried.untied))
        count = len(self._own.comparison.pairs)
        own = {name: values[:count] for name, values in measured.items()}
        if self._others.comparison.pairs:
            self._others.add(tile, {name: values[count:] for name, values in measured.items()})
        for gatherer in (self._own, self._drivers, self._worst, self._common):
            if gatherer:
                gatherer.add(tile, own)
        self._ranks.add(tile)
        self._sample.add(tile)

    def _worst_cases(self) -> pd.DataFrame:
        cases = self._worst.table().drop_duplicates(
            ["method", "replication", "kendall_tau", "rms_difference"]
        )
        return cases.groupby("method").head(max(2, _WORST_CASES // len(self._own.comparison.pairs)))

    def agreement(self) -> Agreement:
        names = {factor.column: factor.name for factor in self._factors}
        drivers = self._drivers.table()
        drivers["factors"] = [[names[part] for part in term.split(" × ")] for term in drivers["term"]]
        drivers["term"] = [" × ".join(factors) for factors in drivers["factors"]]
        own = _breakdown(self._own.table, self._factors)
        pairs = (
            pd.concat([own.overall, self._others.table()]) if self._others.comparison.pairs else own.overall
        )
        return Agreement(
            self._all,
            pairs,
            own,
            self._common,
            drivers,
            self._worst_cases(),
            self._ranks,
            self._sample,
            self._met_ties,
        )


def overview_of(catalog: Catalog) -> Overview:
    design, tally, stored = catalog.design, catalog.tally(), open_view(catalog, timings=True)
    varying = varying_factors(design, SWEEP_POINTS if "sweep" in stored.attrs else _MOST_LEVELS)
    factors = varying[:_MOST_FACTORS]
    columns = {factor.column: coordinate("condition", factor.codes) for factor in factors}
    results = stored.drop_vars(design.factors).assign_coords(columns).assign_attrs(factors=list(columns))
    groupings = [None, *columns]

    draws, costs = DrawTables(results, groupings), Pool(results, [None])
    accuracy = {truth: AccuracyTables(results, groupings, truth) for truth in _truths(results, design)}
    withheld = {truth: design.outdated_truths.get(truth, []) for truth in accuracy}
    shared = {truth: SharedTruths(results) for truth in accuracy}
    seconds = CommonSums(results, well_covered(tally.done.sum(axis=1)), 1)
    profiles = Profiles(results, design, factors, tally.done)
    agreement = _AgreementGatherer(results, design, factors, tally) if len(design.methods) > 1 else None
    for tile in tiles(results):
        for truth, tables in accuracy.items():
            true = _without(true_scores(tile, truth), withheld[truth])
            shared[truth].add(true, tables.add_standard(tile, true)["true_top"])
        costs.add(tile, {"seconds": tile.read("seconds")})
        seconds.add(tile, tile.read("seconds")[..., None])
        for gatherer in (draws, profiles, agreement):
            if gatherer:
                gatherer.add(tile)

    return Overview(
        design,
        tally,
        _failures(catalog),
        factors,
        [factor.name for factor in varying[_MOST_FACTORS:]],
        _breakdown(draws.table, factors),
        dict(zip(design.methods, costs.means("seconds").mean.ravel().tolist(), strict=True)),
        seconds,
        agreement.agreement() if agreement else None,
        {truth: _breakdown(tables.table, factors) for truth, tables in accuracy.items()},
        withheld,
        {truth: each.counts for truth, each in shared.items()},
        profiles,
        sweep_curves(stored, design),
    )
