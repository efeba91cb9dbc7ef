"""Eigenvalues and eigenvectors of stacks of symmetric matrices."""

import numpy as np

from varimp.core.arrays import Floats
from varimp.core.lanes import kernel_ready, lane_rows
from varimp.core.spectrum_kernel import jacobi_spectra

JACOBI_MAX_SIZE = 24


def spectrum(matrices: Floats) -> tuple[Floats, Floats]:
    """Eigenvalues (matrix, k) and eigenvectors (matrix, row, k), in no particular order or sign.

    Small positive definite matrices go side by side through a kernel, and the rest to LAPACK. Which
    way a matrix goes depends on that matrix alone.
    """
    count, size, _ = matrices.shape
    if not 0 < size <= JACOBI_MAX_SIZE:
        return np.linalg.eigh(matrices)
    values, vectors = np.empty((count, size)), np.empty((count, size, size))
    jacobi_spectra(
        kernel_ready(matrices), lane_rows(size * size), lane_rows(size), lane_rows(2), values, vectors
    )
    left_over = np.isnan(values[:, -1])
    if left_over.any():
        values[left_over], vectors[left_over] = np.linalg.eigh(matrices[left_over])
    return values, vectors


def compose(values: Floats, vectors: Floats) -> Floats:
    """The symmetric matrices that have these eigenvalues and eigenvectors."""
    return (vectors * values[:, None, :]) @ vectors.mT
