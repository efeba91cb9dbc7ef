"""Bartlett's draw of cross-products, which serves both samples and the LKJ distribution."""

import numpy as np

from varimp.base.arrays import Floats, Keys
from varimp.jit.memory import empty_vectors, kernel_ready
from varimp.populations.normal import wishart_kernel
from varimp.populations.normal.drawn import Populations


def draw_lkj(streams: Keys, size: int, eta: float) -> Floats:
    correlations = np.empty((len(streams), size, size))
    wishart_kernel.draw_lkj(streams, float(size - 1 + 2 * eta), empty_vectors(2 * size * size), correlations)
    return correlations


def draw_cross_products(
    streams: Keys, drawn: Populations, n: int, factors: Floats | None = None
) -> tuple[Floats, Floats, Floats]:
    """The correlations, validities and R² of n normal rows. R² is NaN where the predictors are singular.

    `factors` takes the Cholesky factors of the centred cross-products, with the outcome last.
    """
    count, predictors = drawn.validities.shape
    sample = np.empty((count, predictors, predictors)), np.empty((count, predictors)), np.empty(count)
    wishart_kernel.draw_samples(
        streams,
        float(n - 1),
        (kernel_ready(drawn.correlations), kernel_ready(drawn.validities)),
        empty_vectors(2 * (predictors + 1) ** 2),
        sample,
        np.empty((0, 0, 0)) if factors is None else factors,
    )
    return sample


def lkj_seconds(size: int) -> float:
    return 1.3e-8 * size + 1.3e-9 * size**2 + 2e-11 * size**3


def cross_products_seconds(predictors: int) -> float:
    return 2.6e-8 * predictors + 6e-10 * predictors**2 + 5e-11 * predictors**3
