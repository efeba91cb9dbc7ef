"""The sums over replications from which `pooling.py` gets a mean and its error."""

from varimp.base.arrays import Floats, Integers
from varimp.jit.compiled import kernel
from varimp.jit.vectors import LANES, lane_sum, spread, vectors_in, where


@kernel
def add_moments(
    values: Floats, weights: Floats, members: Integers, starts: Integers, moments: Floats
) -> None:
    """Add to (set of siblings, row, 5) the sums of t, w, t², tw and w² over replications.

    `values` is (row, condition, replication), in whole vectors. Within a replication, t and w are the totals
    of the values and weights of the conditions members[starts[siblings]:starts[siblings + 1]].
    NaN weighs nothing. Any other value weighs 1, if `weights` has no rows.
    """
    rows, conditions, replications = values.shape
    blocks, own_values, own_weights = replications // LANES, vectors_in(values), vectors_in(weights)
    for row in range(rows):
        for siblings in range(len(starts) - 1):
            totals = sum_of_weights = total_squares = products = weight_squares = spread(0.0)
            for block in range(blocks):
                total = weight = spread(0.0)
                for member in range(starts[siblings], starts[siblings + 1]):
                    at = (row * conditions + members[member]) * blocks + block
                    value = own_values[at]
                    total += where(value == value, value, 0.0)
                    weight += where(value == value, own_weights[at] if len(weights) else spread(1.0), 0.0)
                totals += total
                sum_of_weights += weight
                total_squares += total * total
                products += total * weight
                weight_squares += weight * weight
            for moment, sums in enumerate((totals, sum_of_weights, total_squares, products, weight_squares)):
                moments[siblings, row, moment] += lane_sum(sums)
