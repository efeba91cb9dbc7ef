"""Sums over the replications of conditions that share their populations."""

from varimp.core.arrays import Floats, Integers
from varimp.core.compiled import kernel


@kernel
def add_moments(values: Floats, members: Integers, starts: Integers, sums: Floats, moments: Floats) -> None:
    """Add to (unit, series, statistic, 5) the sums of t, w, t², tw and w² over replications.

    `values` is (series, condition, replication, statistic, 2). Within a replication, t and w are the totals
    and the weights of the conditions members[starts[unit]:starts[unit + 1]]. `sums` is room for them.
    """
    for unit in range(len(starts) - 1):
        for series in range(values.shape[0]):
            target = moments[unit, series]
            for replication in range(values.shape[2]):
                for statistic in range(values.shape[3]):
                    sums[statistic, 0] = sums[statistic, 1] = 0.0
                for member in range(starts[unit], starts[unit + 1]):
                    source = values[series, members[member], replication]
                    for statistic in range(values.shape[3]):
                        sums[statistic, 0] += source[statistic, 0]
                        sums[statistic, 1] += source[statistic, 1]
                for statistic in range(values.shape[3]):
                    total, weight = sums[statistic, 0], sums[statistic, 1]
                    target[statistic, 0] += total
                    target[statistic, 1] += weight
                    target[statistic, 2] += total * total
                    target[statistic, 3] += total * weight
                    target[statistic, 4] += weight * weight
