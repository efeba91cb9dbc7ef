"""A sample's categories, and the order that each tree gives their levels."""

import numpy as np

from varimp.base.arrays import Integers, Keys
from varimp.methods.forest.cut_kernel import Counts, Indices
from varimp.methods.forest.grow_kernel import Categories
from varimp.methods.forest.levels_kernel import Units, draw_keys, room_for_sums
from varimp.methods.forest.ranked_rows import RankedRows
from varimp.numerics.streams import substreams

_NO_CATEGORIES = Categories(*np.empty((2, 0), np.uint32), *np.empty((2, 0, 0), np.uint32))


class LevelOrders:
    """Serves all trees of a forest."""

    def __init__(self, sample: RankedRows) -> None:
        self.categories = _categories(sample) if sample.is_category.any() else _NO_CATEGORIES
        self._units = [_units(sample, levels.astype(np.int64)) for levels in self.categories.level_of]

    def draw(self, bags: Counts, streams: Keys) -> Indices:
        """Each level's rank, as (tree, category, level). The trees' own streams do not advance."""
        ranks = np.empty((len(bags), *self.categories.level_sizes.shape), np.uint32)
        for category, units in enumerate(self._units):
            count = int(self.categories.level_counts[category])
            keys = np.empty((len(bags), count))
            draw_keys(units, bags, substreams(streams, category), room_for_sums(count), keys)
            ranks[np.arange(len(bags))[:, None], category, keys.argsort()] = np.arange(count, dtype=np.uint32)
        return ranks


def _categories(sample: RankedRows) -> Categories:
    level_of = sample.table.ranks[sample.is_category]
    counts = level_of.max(axis=1) + 1
    sizes = np.array([np.bincount(levels, minlength=counts.max()) for levels in level_of], np.uint32)
    return Categories(np.flatnonzero(sample.is_category).astype(np.uint32), counts, level_of, sizes)


def _units(sample: RankedRows, levels: Integers) -> Units:
    weights, outcome = sample.table.weights, sample.table.outcome
    if sample.clusters is None:
        return Units(np.arange(sample.rows), levels, weights, outcome)
    _, rows, unit_of = np.unique(sample.clusters * sample.rows + levels, True, True)
    sizes = np.bincount(unit_of, weights).astype(np.float64)
    return Units(rows, levels[rows], sizes, np.bincount(unit_of, weights * outcome) / sizes)
