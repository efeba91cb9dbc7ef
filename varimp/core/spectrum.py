"""Eigenvalues, eigenvectors and square roots of stacks of positive semi-definite matrices."""

import numpy as np

from varimp.core.arrays import Floats


def spectrum(matrices: Floats) -> tuple[Floats, Floats]:
    """Eigenvalues (matrix, k) and eigenvectors (matrix, row, k), in no particular order or sign."""
    values, vectors = np.linalg.eigh(matrices)
    return values, vectors


def matrix_root(matrices: Floats) -> Floats:
    """The symmetric square root of each matrix."""
    values, vectors = spectrum(matrices)
    scaled = vectors * np.sqrt(np.maximum(values, 0))[:, None, :]
    return scaled @ vectors.transpose(0, 2, 1)
