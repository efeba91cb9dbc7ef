"""Makes each player's columns uncorrelated, so that only the space that they span matters."""

import numpy as np

from varimp.methods.linear.regression import regress, times
from varimp.methods.samples import Samples


def whitened(samples: Samples) -> Samples:
    """Two codings of a player then differ by a rotation. Redundant columns leave null directions."""
    wide = [player for player in samples.players if len(player) > 1]
    if not wide:
        return samples
    correlations, validities = samples.correlations.copy(), samples.validities.copy()
    for player in wide:
        own, transform = list(player), regress(samples, (player,)).power(-0.5)
        correlations[:, own] = transform @ np.ascontiguousarray(correlations[:, own])
        correlations[:, :, own] = np.ascontiguousarray(correlations[:, :, own]) @ transform
        validities[:, own] = times(transform, np.ascontiguousarray(validities[:, own]))
    return Samples(correlations, validities, samples.players)
