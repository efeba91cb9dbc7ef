"""Shapley values and Relative Weights beside NumPy and pingouin."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from benchmarks.timing import Comparison
from varimp.core.arrays import Floats
from varimp.methods.relative_weights import relative_weights
from varimp.methods.shapley import shapley

STACK = 10_000


def numpy_shapley(correlations: Floats, validities: Floats) -> Floats:
    """The kernel's recursion, a level at a time, with all subsets and samples along the last axes."""
    count, predictors = validities.shape
    # Row i holds variable i's covariances with the outcome and with variables 0..i, as (entry, subset, sample).
    rows = [
        np.vstack([validities[:, i], correlations[:, i, : i + 1].T])[:, None, :] for i in range(predictors)
    ]
    sizes = np.zeros(1, np.intp)
    credits, debits = [], []
    for earlier in range(predictors):
        last = rows.pop()
        slopes = last[:-1] / last[-1]
        gains = slopes[0] * last[0]
        weights = np.array([1 / ((earlier + 1) * math.comb(earlier, t)) for t in range(earlier + 1)] + [0])
        credits.append(gains * (weights[:-1] + weights[1:])[sizes, None])
        debits.append(weights[1:][sizes] @ gains)
        for i, row in enumerate(rows):
            rows[i] = np.empty((i + 2, 2 * len(sizes), count))
            without, included = rows[i][:, : len(sizes)], rows[i][:, len(sizes) :]
            without[...] = row
            np.subtract(row, np.multiply(slopes[i + 1], last[: i + 2], out=included), out=included)
        if rows:
            sizes = np.concatenate([sizes, sizes + 1])
    values, below = [credits[-1].sum(axis=0)], credits.pop()
    for credit in reversed(credits):
        credit += below[len(credit) :]
        values.append(credit.sum(axis=0))
        below = credit + below[: len(credit)]
    return (np.array(values) - np.cumsum(debits[::-1], axis=0)).T


def numpy_relative_weights(correlations: Floats, validities: Floats) -> Floats:
    values, vectors = np.linalg.eigh(correlations)
    roots = np.sqrt(values)[:, None, :]
    coefficients = vectors @ (validities[:, None, :] @ vectors / roots).mT
    return (((vectors * roots) @ vectors.mT) ** 2 @ coefficients**2)[:, :, 0]


def _tables(count: int, predictors: int) -> Floats:
    """Correlated columns, the outcome last, as (table, row, column)."""
    random = np.random.default_rng(predictors)
    rows = 20 + 5 * predictors
    return random.normal(size=(count, rows, predictors + 1)) + random.normal(size=(count, rows, 1))


def _correlations(tables: Floats) -> tuple[Floats, Floats]:
    centred = tables - tables.mean(axis=1, keepdims=True)
    scaled = centred / np.linalg.norm(centred, axis=1, keepdims=True)
    joint = scaled.mT @ scaled
    return joint[:, :-1, :-1].copy(), joint[:, :-1, -1].copy()


def _checked(
    work: str, peer: str, ours: Callable[[], Floats], theirs: Callable[[], Floats], target: float
) -> Comparison:
    np.testing.assert_allclose(ours(), theirs(), rtol=0, atol=1e-10, err_msg=f"{work}: {peer} disagrees")
    return Comparison(work, peer, ours, theirs, target)


def _against_pingouin() -> Comparison:
    """Both start from the rows."""
    import pandas as pd
    import pingouin

    tables = _tables(1, 15)
    predictors, outcome = pd.DataFrame(tables[0, :, :-1]).add_prefix("x"), pd.Series(tables[0, :, -1])

    def theirs() -> Floats:
        return pingouin.linear_regression(predictors, outcome, relimp=True)["relimp"].to_numpy()[None, 1:]

    return _checked(
        "Shapley, p = 15", "pingouin", lambda: shapley(*_correlations(tables), workers=1), theirs, 1000
    )


def comparisons() -> Iterator[Comparison]:
    serial_shapley = partial(shapley, workers=1)
    cases = [("Shapley, p = 20", 1, 20, serial_shapley, numpy_shapley, 25)]
    for name, ours, theirs, target in (
        ("Shapley", serial_shapley, numpy_shapley, 5),
        ("Relative Weights", relative_weights, numpy_relative_weights, 2),
    ):
        cases += [(f"{name}, {STACK:,} × p = {p}", STACK, p, ours, theirs, target) for p in (3, 5, 10)]
    for work, count, predictors, ours, theirs, target in cases:
        inputs = _correlations(_tables(count, predictors))
        yield _checked(work, "NumPy", partial(ours, *inputs), partial(theirs, *inputs), target)
    yield _against_pingouin()
