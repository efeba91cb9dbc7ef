"""The slopes that the LASSO keeps, at the penalty chosen by cross-validation's one-standard-error rule."""

import numpy as np

from varimp.base.arrays import Flags, Floats

_FOLDS, _PENALTIES, _LOWEST_PENALTY = 10, 40, 1e-3
_MOST_SWEEPS, _TOLERANCE = 1000, 1e-6


def lasso_support(features: Floats, values: Floats) -> Flags:
    """For features (observation, feature) that share one scale. The intercept is not penalised."""
    largest = np.abs((values - values.mean()) @ features).max() / len(values)
    if largest < 1e-14:
        return np.zeros(features.shape[1], np.bool_)
    penalties = largest * np.geomspace(1 + 1e-9, _LOWEST_PENALTY, _PENALTIES)
    folds = min(_FOLDS, len(values))
    held_out = np.arange(len(values)) % folds == np.arange(folds + 1)[:, None]  # the last holds none out
    shares = ~held_out / (~held_out).sum(axis=1, keepdims=True)
    centred, targets = features - (shares @ features)[:, None], values - (shares @ values)[:, None]
    weighted = centred.mT * shares[:, None]
    slopes = lasso_paths(weighted @ centred, (weighted @ targets[..., None])[..., 0], penalties)
    squares = (targets[..., None] - centred @ slopes) ** 2
    losses = np.array([squares[fold, held_out[fold]].mean(axis=0) for fold in range(folds)])
    mean, error = losses.mean(axis=0), losses.std(axis=0, ddof=1) / np.sqrt(folds)
    kept: Flags = slopes[-1, :, np.argmax(mean <= (mean + error)[mean.argmin()])] != 0
    return kept


def lasso_paths(grams: Floats, moments: Floats, penalties: Floats) -> Floats:
    """Coordinate descent on b'Gb / 2 - m'b + penalty · |b|, as (problem, feature, penalty)."""
    slopes = np.zeros((*moments.shape, len(penalties)))
    for _ in range(_MOST_SWEEPS):
        before = slopes.copy()
        for feature in range(moments.shape[1]):
            slopes[:, feature] = 0
            pull = moments[:, feature, None] - (grams[:, feature, None] @ slopes)[:, 0]
            shrunk = pull - pull.clip(-penalties, penalties)
            slopes[:, feature] = shrunk / grams[:, feature, feature, None].clip(1e-12)
        if np.abs(slopes - before).max() <= _TOLERANCE * penalties.max():
            break
    return slopes
