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

Method = Callable[[Floats, Floats], Floats]


def numpy_shapley(correlations: Floats, validities: Floats) -> Floats:
    """The kernel's recursion as NumPy is usually written: a level at a time, on a stack of matrices."""
    matrices, vectors = correlations[None], validities[None]
    gains = []
    for _ in range(validities.shape[1]):
        last, pivots = matrices[..., -1, :-1], matrices[..., -1, -1]
        slopes, coefficients = last / pivots[..., None], vectors[..., -1] / pivots
        gains.append(coefficients * vectors[..., -1])
        matrices, vectors = matrices[..., :-1, :-1], vectors[..., :-1]
        matrices = np.concatenate([matrices, matrices - slopes[..., :, None] * last[..., None, :]])
        vectors = np.concatenate([vectors, vectors - coefficients[..., None] * last])
    return _share_out(gains)


def tuned_numpy_shapley(correlations: Floats, validities: Floats) -> Floats:
    """The same in the kernel's layout: triangles only, subsets and samples innermost, no temporaries."""
    count, predictors = validities.shape
    # Row i holds the covariances of i with the outcome and with 0..i, as (entry, subset, sample).
    rows = [
        np.vstack([validities[:, i], correlations[:, i, : i + 1].T])[:, None, :] for i in range(predictors)
    ]
    gains = []
    while rows:
        last = rows.pop()
        slopes, subsets = last[:-1] / last[-1], last.shape[1]
        gains.append(slopes[0] * last[0])
        for i, row in enumerate(rows):
            rows[i] = np.empty((i + 2, 2 * subsets, count))
            without, included = rows[i][:, :subsets], rows[i][:, subsets:]
            without[...] = row
            np.subtract(row, np.multiply(slopes[i + 1], last[: i + 2], out=included), out=included)
    return _share_out(gains)


def _share_out(gains: list[Floats]) -> Floats:
    """Shapley values from each player's gains (subset of the earlier players, sample). Overwrites them."""
    sizes = np.bitwise_count(np.arange(len(gains[-1]), dtype=np.uint32)).astype(np.intp)
    values, debits, below = [], 0.0, None
    for earlier, credit in reversed(list(enumerate(gains))):
        subsets = len(credit)
        weights = np.array([1 / ((earlier + 1) * math.comb(earlier, t)) for t in range(earlier + 1)] + [0])
        debits = debits + weights[1:].take(sizes[:subsets]) @ credit
        credit *= (weights[:-1] + weights[1:]).take(sizes[:subsets])[:, None]
        if below is not None:
            credit += below[subsets:]
        values.append(credit.sum(axis=0) - debits)
        if below is not None:
            credit += below[:subsets]
        below = credit
    return np.array(values).T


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


def _against_numpy(
    name: str, ours: Method, peers: dict[str, Method], count: int, predictors: int, target: float
) -> Iterator[Comparison]:
    inputs = _correlations(_tables(count, predictors))
    work = f"{name}, p = {predictors}" + (f", {count:,} matrices" if count > 1 else "")
    for peer, theirs in peers.items():
        yield _checked(work, peer, partial(ours, *inputs), partial(theirs, *inputs), target)


def comparisons() -> Iterator[Comparison]:
    serial_shapley = partial(shapley, workers=1)
    shapley_peers = {"NumPy": numpy_shapley, "NumPy, tuned": tuned_numpy_shapley}
    weights_peers = {"NumPy": numpy_relative_weights}
    yield from _against_numpy("Shapley", serial_shapley, shapley_peers, 1, 20, target=25)
    yield _against_pingouin()
    for predictors in (3, 5, 10):
        yield from _against_numpy("Shapley", serial_shapley, shapley_peers, STACK, predictors, target=5)
    for predictors in (3, 5, 10):
        yield from _against_numpy(
            "Relative Weights", relative_weights, weights_peers, STACK, predictors, target=2
        )
