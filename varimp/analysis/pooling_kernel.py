"""Sums over the replications of conditions that share their populations."""

from varimp.base.arrays import Floats, Integers
from varimp.jit.compiled import kernel
from varimp.jit.vectors import lane_sum, spread, vectors_in, where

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


@kernel
def add_common(
    values: Floats, series: Integers, conditions: Integers, room: Floats, sums: Floats, counts: Floats
) -> None:
    """Add to (condition, series, item) the replications in which none of these series starts with NaN.

    `values` is (series, condition, block, item, lane), for the given `conditions` of `sums` and `counts`.
    """
    _, _, blocks, items, _ = values.shape
    vectors, totals = vectors_in(values), vectors_in(room)
    for place, condition in enumerate(conditions):
        count = spread(0.0)
        for item in range(len(series) * items):
            totals[item] = count
        for block in range(blocks):
            unknown = spread(0.0)
            for each in series:
                unknown *= vectors[((each * len(conditions) + place) * blocks + block) * items]
            count += where(unknown == 0, 1.0, 0.0)
            for row, each in enumerate(series):
                own = vectors[((each * len(conditions) + place) * blocks + block) * items :]
                for item in range(items):
                    totals[row * items + item] += where(unknown == 0, own[item], 0.0)
        counts[condition] += lane_sum(count)
        for row in range(len(series)):
            for item in range(items):
                sums[condition, row, item] += lane_sum(totals[row * items + item])
