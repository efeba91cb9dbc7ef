"""Sampled Shapley values beside ls-spa, at equal error. Both sides start from the rows."""

import sys
from collections.abc import Iterator
from functools import partial

import numpy as np
from ls_spa import ls_spa

from benchmarks.timing import Comparison
from varimp.base.arrays import Floats
from varimp.methods.linear.sampled_shapley import sampled_shapley_scores
from varimp.methods.samples import Samples, single_players
from varimp.numerics.streams import stage_streams

_PREDICTORS, _ROWS, _FACTORS = 100, 2000, 5
_PEER_ORDERS = 1024
_SEEDS = range(3)


def _table() -> Floats:
    """Standardised predictors with a few common factors, of which a tenth matter, and last the outcome."""
    rng = np.random.default_rng(0)
    common = rng.normal(size=(_ROWS, _FACTORS)) @ rng.normal(size=(_FACTORS, _PREDICTORS))
    predictors = common + rng.normal(size=common.shape)
    signal = predictors[:, : _PREDICTORS // 10].sum(axis=1)
    table = np.column_stack([predictors, signal + signal.std() * rng.normal(size=_ROWS)])
    return (table - table.mean(axis=0)) / table.std(axis=0)


def _ours(table: Floats, error: float, seed: int) -> Floats:
    joint = np.corrcoef(table.T)[None]
    samples = Samples(joint[:, :-1, :-1], joint[:, -1, :-1], single_players(_PREDICTORS))
    return sampled_shapley_scores(samples, error, stage_streams(f"{seed:x}", range(1))).importance[0]


def _theirs(table: Floats, orders: str, seed: int) -> Floats:
    """With the training rows as the test rows, ls-spa estimates the same values."""
    x, y = table[:, :-1], table[:, -1]
    return ls_spa(x, x, y, y, max_samples=_PEER_ORDERS, tolerance=0, seed=seed, perms=orders).attribution


def comparisons() -> Iterator[Comparison]:
    table = _table()
    reference = _ours(table, 2e-5, seed=99)

    def distance(estimate: partial[Floats]) -> float:
        return float(np.sqrt(np.mean([np.sum((estimate(seed) - reference) ** 2) for seed in _SEEDS])))

    for orders in "random", "argsort":
        theirs, error = partial(_theirs, table, orders), 1e-3
        to_reach = distance(theirs)
        while (reached := distance(ours := partial(_ours, table, error))) > to_reach:
            error *= 0.8
        print(f"Distance from the true values: {reached:.2g}, and ls-spa's {to_reach:.2g}.", file=sys.stderr)
        work, peer = f"sampled Shapley, p = {_PREDICTORS}", f"ls-spa, {_PEER_ORDERS:,} {orders} pairs"
        yield Comparison(work, peer, partial(ours, 0), partial(theirs, 0), 5)
