"""Taking controls out of correlations, so that R² is the gain over them."""

from typing import NamedTuple

import numpy as np

from varimp.base.arrays import Flags, Floats
from varimp.methods.linear.dependence import inverse_root
from varimp.methods.linear.triangle_kernel import NEGLIGIBLE_VARIANCE
from varimp.methods.samples import Players, Samples


class BeyondControls(NamedTuple):
    samples: Samples
    left: Floats  # (sample,): the outcome's variance that the controls leave
    empty: Flags  # (sample, column): nothing is left of it, so it has become unrelated to all else


def beyond_controls(joints: Floats, players: Players) -> BeyondControls:
    """From the correlations of players, controls and outcome. A predictor becomes what the controls leave."""
    size = sum(map(len, players))
    if size + 1 < joints.shape[1]:
        loadings = joints[:, :, size:-1] @ inverse_root(*np.linalg.eigh(joints[:, size:-1, size:-1]))
        joints = joints - loadings @ loadings.mT
    variances = np.einsum("sii->si", joints)[:, :size]
    scales = (variances > NEGLIGIBLE_VARIANCE) / np.sqrt(variances.clip(NEGLIGIBLE_VARIANCE))
    correlations = joints[:, :size, :size] * (scales[:, :, None] * scales[:, None, :])
    np.einsum("sii->si", correlations)[:] = 1
    samples = Samples(correlations, joints[:, :size, -1] * scales, players)
    return BeyondControls(samples, joints[:, -1, -1], scales == 0)
