"""Games in which a subset is worth the fit, on unseen rows, of a forest or a learner refitted on it.

A flexible model scores below 0 on useless predictors, and worse the fewer there are. So in the default game
the players that are left out stay in the table, each shuffled on its own. The model is then the same for
every subset, and a player that is pure noise is worth as much in as out.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from varimp.base.arrays import Flags, Floats, Integers, Keys
from varimp.methods.forest.fit import fit_forest
from varimp.methods.forest.permutation import forest_seconds
from varimp.methods.forest.ranked_rows import RankedRows, rank_rows, weighted_rows
from varimp.methods.learners.held_out import deal_folds, held_out_r2, held_out_seconds
from varimp.methods.learners.learner import Learner
from varimp.methods.refit.options import RefitOptions
from varimp.methods.samples import Players, Rows
from varimp.numerics.streams import substreams

Shuffles = list[tuple[list[int], Integers]]  # some columns, and for each row the row whose values it gets


def refit_seconds(options: RefitOptions, rows: int, columns: int) -> float:
    """About how long one fit takes."""
    columns = columns if options.game == "forest" else (columns + 1) // 2
    if options.learner:
        return held_out_seconds(options.folds, rows, columns)
    return 3e-4 + 0.7 * forest_seconds(options, rows, columns)


@dataclass(frozen=True)
class RefitGame:
    """Columns that belong to no player are controls, and are in every fit."""

    rows: Rows
    players: Players
    options: RefitOptions
    learner: Learner | None = None

    @property
    def noisy(self) -> bool:
        return True

    @property
    def seconds(self) -> float:
        rows, columns = self.rows.predictors.shape
        indicators = 0 if self.learner else sum(len(category) - 1 for category in self.rows.categories)
        return refit_seconds(self.options, rows, columns - indicators)

    def values(self, subsets: Flags, streams: Keys) -> Floats:
        return np.array(
            [self._value(subset, stream) for subset, stream in zip(subsets, streams, strict=True)]
        )

    @cached_property
    def _used(self) -> Rows:
        return weighted_rows(self.rows)

    @cached_property
    def _ranked(self) -> RankedRows:
        return rank_rows(self._used)

    def _value(self, subset: Flags, stream: Keys) -> float:
        left_out = tuple(player for player, is_in in zip(self.players, subset, strict=True) if not is_in)
        if self.learner is None:
            own = list(map(self._ranked.columns_of, left_out))
            columns, shuffles = self._without(own, self._ranked.columns, stream)
            sample = _shuffled_ranks(self._ranked.select(columns), shuffles)
            return fit_forest(sample, self.options, stream).oob_r2 if columns else 0.0
        columns, shuffles = self._without(list(map(list, left_out)), self.rows.predictors.shape[1], stream)
        if not columns:
            return 0.0
        folds = deal_folds(_shuffled_rows(self._used, shuffles), self.options.folds, stream)
        return held_out_r2(folds, self.learner, columns)

    def _without(self, left_out: list[list[int]], width: int, stream: Keys) -> tuple[list[int], Shuffles]:
        """The columns that a fit keeps when some players' are left out, and how they are shuffled."""
        if self.options.game == "raw_forest":
            return sorted(set(range(width)).difference(*left_out)), []
        random = np.random.default_rng(substreams(stream[None], 99)[0, 0])
        return list(range(width)), [(each, self._donors(random)) for each in left_out]

    def _donors(self, random: np.random.Generator) -> Integers:
        """A shuffle of the rows. Clusters go to clusters, as far as their sizes allow."""
        rows, clusters = len(self._used.outcome), self._used.clusters
        if clusters is None:
            return random.permutation(rows)

        def lined_up() -> Integers:
            mixed = random.permutation(rows)
            return mixed[random.permutation(rows)[clusters[mixed]].argsort(kind="stable")]

        donors = np.empty(rows, np.int64)
        donors[lined_up()] = lined_up()
        return donors


def _shuffled_rows(rows: Rows, shuffles: Shuffles) -> Rows:
    predictors = rows.predictors.copy()
    for columns, donors in shuffles:
        predictors[:, columns] = predictors[:, columns][donors]
    return replace(rows, predictors=predictors)


def _shuffled_ranks(sample: RankedRows, shuffles: Shuffles) -> RankedRows:
    """Changes the sample. Its lists stay sorted, and only name other rows."""
    table, order = sample.table, sample.table.order[:, : sample.rows]
    takers = np.empty(sample.rows, np.uint32)
    for columns, donors in shuffles:
        takers[donors] = np.arange(sample.rows)
        for column in columns:
            table.ranks[column] = table.small_ranks[column] = table.ranks[column].take(donors)
            order[column] = takers.take(order[column])
    return sample
