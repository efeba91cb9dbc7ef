"""Sums over the replications of conditions that share their populations."""

from varimp.core.arrays import Floats, Integers
from varimp.core.compiled import kernel
from varimp.core.vector_kernel import lane_sum, spread, vectors_in, where

UNWEIGHTED = -1


@kernel
def add_moments(
    values: Floats, weighed_by: Integers, members: Integers, starts: Integers, moments: Floats
) -> None:
    """Add to (unit, series, statistic, 5) the sums of t, w, t², tw and w² over replications.

    `values` is (series, condition, block, item, lane), and its first items are the statistics. Within a
    replication, t and w are the totals and weights of the conditions members[starts[unit]:starts[unit + 1]].
    NaN weighs nothing. Any other total weighs 1, unless `weighed_by` names an item that holds its weight.
    """
    _, conditions, blocks, items, _ = values.shape
    vectors = vectors_in(values)
    for unit in range(len(starts) - 1):
        for series in range(len(values)):
            for statistic in range(moments.shape[2]):
                totals = weights = total_squares = products = weight_squares = spread(0.0)
                item = weighed_by[statistic]
                for block in range(blocks):
                    total = weight = spread(0.0)
                    for member in range(starts[unit], starts[unit + 1]):
                        own = vectors[((series * conditions + members[member]) * blocks + block) * items :]
                        value = own[statistic]
                        total += where(value == value, value, 0.0)
                        weight += where(value == value, spread(1.0) if item == UNWEIGHTED else own[item], 0.0)
                    totals += total
                    weights += weight
                    total_squares += total * total
                    products += total * weight
                    weight_squares += weight * weight
                target = moments[unit, series, statistic]
                for place, sums in enumerate((totals, weights, total_squares, products, weight_squares)):
                    target[place] += lane_sum(sums)
