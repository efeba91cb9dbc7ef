"""Ridge regression of a game's values on families of terms, with a penalty tuned for each family."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from varimp.base.arrays import Flags, Floats, Integers
from varimp.games.terms import Terms

_TUNING_STEPS = 4


@dataclass(frozen=True)
class Ridge:
    families: Sequence[Terms]
    coefficients: Floats
    residuals: Floats
    leverage: Floats
    resolution: float  # about the smallest coefficient that shows above the residuals

    def predict(self, subsets: Flags) -> Floats:
        return np.hstack([family.values(subsets) for family in self.families]) @ self.coefficients

    def term_indices(self, sets: Flags) -> Floats:
        """(set, term)"""
        return np.hstack([family.indices(sets) for family in self.families])


def fit_ridge(subsets: Flags, values: Floats, weights: Floats, families: Sequence[Terms]) -> Ridge:
    """The penalties follow MacKay's updates towards the greatest marginal likelihood."""
    families = [each for each in families if len(each)]
    features = np.hstack([each.values(subsets) for each in families])
    family = np.repeat(np.arange(len(families)), [len(each) for each in families])
    penalty = np.concatenate(
        [(each.prior.sum() / each.prior).repeat(len(each.profiles)) for each in families]
    )
    weighted = features.T * weights
    gram, moment = weighted @ features, weighted @ values
    # The floor and the limits keep the equations well conditioned where a game is fitted exactly.
    floor = 1e-8 * float(values @ values) / len(values) + 1e-24
    for step in range(_TUNING_STEPS + 1):
        inverse = np.linalg.inv(gram + np.diag(penalty))
        coefficients = inverse @ moment
        residuals = values - features @ coefficients
        determined = (1 - inverse.diagonal() * penalty).clip(0)
        noise = float(weights @ residuals**2) / max(len(values) - determined.sum(), 1) + floor
        if step < _TUNING_STEPS:
            found = _sums_by(family, coefficients**2 * penalty / noise)
            penalty = (penalty * (_sums_by(family, determined) + 0.01) / (found + 0.01)).clip(1e-3, 1e12)
    leverage = np.einsum("ot,to->o", features, inverse @ weighted).clip(0, 1 - 1e-9)
    resolution = float(np.sqrt(noise / weights.sum()))
    return Ridge(families, coefficients, residuals, leverage, resolution)


def _sums_by(groups: Integers, values: Floats) -> Floats:
    """For each value, the sum over its group."""
    return np.bincount(groups, values).astype(np.float64)[groups]
