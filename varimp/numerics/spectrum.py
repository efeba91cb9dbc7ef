"""Eigenvalues and eigenvectors of stacks of symmetric matrices."""

import numpy as np

from varimp.base.arrays import Floats
from varimp.jit.memory import kernel_ready
from varimp.numerics.spectrum_kernel import spectra

KERNEL_MAX_SIZE = 64
"""Smaller matrices go side by side through a kernel, and larger ones to LAPACK."""


def spectrum(matrices: Floats) -> tuple[Floats, Floats]:
    """Eigenvalues (matrix, k) and eigenvectors (matrix, row, k), in no particular order or sign."""
    count, size, _ = matrices.shape
    if not 0 < size <= KERNEL_MAX_SIZE:
        return np.linalg.eigh(matrices)
    values, vectors = np.empty((count, size)), np.empty((count, size, size))
    spectra(kernel_ready(matrices), values, vectors)
    return values, vectors.mT


def compose(values: Floats, vectors: Floats) -> Floats:
    """The symmetric matrices that have these eigenvalues and eigenvectors."""
    return (vectors * values[:, None, :]) @ vectors.mT
