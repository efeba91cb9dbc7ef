"""Shapley values and Relative Weights beside NumPy and pingouin."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.numpy_peers import Method, numpy_relative_weights, numpy_shapley, tuned_numpy_shapley
from benchmarks.timing import Call, Comparison, Larger
from varimp import relative_weights, shapley
from varimp.base.arrays import Floats

STACK = 10_000

_serial_shapley = partial(shapley, workers=1)
_serial_weights = partial(relative_weights, workers=1)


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


def _call(method: Method, count: int, predictors: int) -> Call:
    return partial(method, *_correlations(_tables(count, predictors)))


def _checked(comparison: Comparison) -> Comparison:
    problem = f"{comparison.work}: {comparison.peer} disagrees"
    np.testing.assert_allclose(comparison.ours(), comparison.theirs(), rtol=0, atol=1e-10, err_msg=problem)
    return comparison


def _against_pingouin() -> Comparison:
    """Both start from the rows. pingouin takes so long that the timed call is also the checked one."""
    import pingouin

    tables = _tables(1, 15)
    predictors, outcome = pd.DataFrame(tables[0, :, :-1]).add_prefix("x"), pd.Series(tables[0, :, -1])

    def ours() -> Floats:
        return _serial_shapley(*_correlations(tables))

    def theirs() -> None:
        found = pingouin.linear_regression(predictors, outcome, relimp=True)["relimp"].to_numpy()
        np.testing.assert_allclose(found[1:], ours()[0], rtol=0, atol=1e-10)

    return Comparison("exact Shapley, p = 15", "pingouin", ours, theirs, 1000, rounds=1)


def _against_numpy(
    name: str, ours: Method, peers: dict[str, Method], count: int, predictors: int, target: float
) -> Iterator[Comparison]:
    work = f"{name}, p = {predictors}" + (f", {count:,} matrices" if count > 1 else "")
    larger: Larger | None = Larger("matrices", partial(_call, ours, 10 * count, predictors))
    for peer, theirs in peers.items():
        calls = _call(ours, count, predictors), _call(theirs, count, predictors)
        yield _checked(Comparison(work, peer, *calls, target, larger))
        larger = None


def _on_two_cores() -> Comparison:
    calls = _call(partial(shapley, workers=2), 1, 30), _call(_serial_shapley, 1, 30)
    larger = Larger("matrices", partial(_call, partial(shapley, workers=2), 10, 30))
    work = "exact Shapley, p = 30, 2 cores"
    return _checked(Comparison(work, "itself on one core", *calls, 1.8, larger, cores=2, most_bytes=50e6))


def comparisons() -> Iterator[Comparison]:
    shapley_peers = {"plain NumPy": numpy_shapley, "tuned NumPy": tuned_numpy_shapley}
    weights_peers = {"plain NumPy": numpy_relative_weights}
    yield from _against_numpy("exact Shapley", _serial_shapley, shapley_peers, 1, 20, target=50)
    yield _against_pingouin()
    yield _on_two_cores()
    for predictors in (3, 5, 10):
        yield from _against_numpy("Shapley", _serial_shapley, shapley_peers, STACK, predictors, target=5)
    for predictors in (3, 5, 10):
        yield from _against_numpy(
            "Relative Weights", _serial_weights, weights_peers, STACK, predictors, target=2
        )
