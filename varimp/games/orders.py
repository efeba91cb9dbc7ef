"""The original experiment: in random orders, each player's gain is regressed on who came before it."""

import math
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from varimp.base.arrays import Flags, Floats
from varimp.base.errors import InputError
from varimp.base.keys import digest
from varimp.games.indices import Indices, SetIndices, sets_of
from varimp.numerics.streams import stage_streams, uniforms

_FOLDS, _PENALTIES, _LOWEST_PENALTY = 10, 40, 1e-3


def fewest_orders(players: int) -> int:
    """Enough for each regression and its errors."""
    return min(2 * players + 4, math.factorial(players))


@dataclass(frozen=True)
class OrderSeries:
    players: int
    seed: int
    complete: bool = False  # every order once, in place of random ones

    @property
    def name(self) -> str:
        return "all-orders" if self.complete else "orders"

    @property
    def width(self) -> int:
        return self.players + 1

    def subsets(self, count: int) -> Flags:
        """The growing subsets of the first orders, as (order, size, player)."""
        if self.complete:
            places = np.array([*permutations(range(self.players))])[:count]
        else:
            streams = stage_streams(digest(self.seed, self.name), range(count))
            places = uniforms(streams, self.players).argsort(axis=1)
        subsets: Flags = places[:, None, :] < np.arange(self.width)[:, None]
        return subsets


class OrderFit:
    """Takes a series' subsets and their values (order, size). The pair (a, b) is a's slope on b."""

    def __init__(self, subsets: Flags, values: Floats, exact: bool) -> None:
        places = (~subsets).sum(axis=1) - 1
        self.gains: Floats = np.take_along_axis(np.diff(values), places, axis=1)  # (order, player)
        # (player, order, other); a player's own column is the intercept's.
        self._indicators: Floats = np.where(places <= places.T[:, :, None], 1.0, -1.0)
        orders, players = self.gains.shape
        if (np.linalg.matrix_rank(self._indicators) < players).any():
            raise InputError(f"These {orders} orders cannot tell all predictors apart. Use more of them.")
        influence = np.linalg.pinv(self._indicators)
        self._slopes = np.einsum("ijo,oi->ij", influence, self.gains)
        self._residuals = self.gains.T - np.einsum("ioj,ij->io", self._indicators, self._slopes)
        leverage = np.einsum("ioj,ijo->io", self._indicators, influence).clip(max=1 - 1e-9)
        self._errors = np.sqrt(np.einsum("ijo,io->ij", influence**2, self._residuals**2 / (1 - leverage)))
        self.exact = exact

    @property
    def intercepts(self) -> Floats:
        return np.diag(self._slopes)

    def indices(self) -> Indices:
        orders, players = self.gains.shape
        sampled, means, spread = not self.exact, self.gains.mean(axis=0), self.gains.var(axis=0)
        shapley = SetIndices(
            sets_of(1, players),
            means,
            sampled * np.sqrt(spread / (orders - 1)),
            np.full(players, orders - 1.0),
        )
        others = ~np.eye(players, dtype=np.bool_)
        degrees = np.full(others.sum(), max(orders - players, 1.0))
        pairs = SetIndices(np.argwhere(others), self._slopes[others], sampled * self._errors[others], degrees)
        unexplained = (self._residuals**2).mean(axis=1) / np.where(spread > 1e-24, spread, np.nan)
        no_triples = SetIndices.exact(sets_of(3, 0), np.empty(0))
        return Indices(shapley, pairs, no_triples, 1 - unexplained)

    def kept_by_lasso(self) -> Flags:
        """For the pairs, in the order of their indices."""
        regressions = enumerate(zip(self._indicators, self.gains.T, strict=True))
        return np.concatenate([lasso_support(np.delete(x, own, axis=1), y) for own, (x, y) in regressions])


def lasso_support(features: Floats, values: Floats) -> Flags:
    """The slopes that the LASSO keeps, at the penalty of cross-validation's one-standard-error rule."""
    from sklearn.linear_model import Lasso, LassoCV  # slow to load, and few runs want it
    from sklearn.model_selection import PredefinedSplit

    largest = np.abs((values - values.mean()) @ features).max() / len(values)
    if largest < 1e-14:
        return np.zeros(features.shape[1], np.bool_)
    values, penalties = values / largest, np.geomspace(1 + 1e-9, _LOWEST_PENALTY, _PENALTIES)
    folds, solver = PredefinedSplit(np.arange(len(values)) % _FOLDS), {"tol": 1e-8, "max_iter": 100_000}
    losses = LassoCV(alphas=penalties, cv=folds, **solver).fit(features, values).mse_path_  # (penalty, fold)
    mean, error = losses.mean(axis=1), losses.std(axis=1, ddof=1) / np.sqrt(losses.shape[1])
    penalty = penalties[np.argmax(mean <= (mean + error)[mean.argmin()])]
    kept: Flags = Lasso(penalty, **solver).fit(features, values).coef_ != 0
    return kept
