"""Bartlett's draw of cross-products, which serves both samples and the LKJ distribution."""

import numpy as np

from varimp.core.arrays import Floats, Keys
from varimp.populations import wishart_kernel


def draw_triangles(streams: Keys, size: int, degrees: float) -> Floats:
    """Cholesky factors of the cross-products of so many independent standard normal rows."""
    triangles = np.zeros((len(streams), size, size))
    wishart_kernel.draw_triangles(streams, float(degrees), triangles)
    return triangles


def correlate(triangles: Floats) -> Floats:
    """The correlations of cross-products. Their factors are rescaled in place to be those of the result."""
    correlations = np.empty(triangles.shape)
    wishart_kernel.correlate(triangles, correlations)
    return correlations


def wishart_seconds(size: int) -> float:
    return 3e-8 * size + 4e-9 * size**2 + 6e-11 * size**3
