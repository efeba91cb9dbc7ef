"""Stacks of correlation matrices."""

import numpy as np

from varimp.base.arrays import Flags, Floats, Integers, Keys
from varimp.jit.memory import kernel_ready
from varimp.numerics.streams import uniforms
from varimp.populations.normal import matrix_kernel


def factorise(matrices: Floats) -> tuple[Floats, Flags]:
    """Cholesky factors, and which matrices are positive definite. The others get the identity."""
    factors, definite, size = np.empty(matrices.shape), np.empty(len(matrices)), matrices.shape[1]
    matrix_kernel.factorise(kernel_ready(matrices), factors, definite)
    factors[definite == 0] = np.eye(size)
    return factors, definite == 1


def coefficients_of(factors: Floats, validities: Floats) -> Floats:
    """Standardised coefficients, from the Cholesky factors of the predictors' correlations."""
    coefficients = np.empty(validities.shape)
    matrix_kernel.solve_factored(kernel_ready(factors), kernel_ready(validities), coefficients)
    return coefficients


def apply(matrices: Floats, vectors: Floats) -> Floats:
    """Each matrix times its vector."""
    return (matrices @ vectors[:, :, None])[:, :, 0]


def inner(left: Floats, right: Floats) -> Floats:
    """Each pair of vectors' inner product."""
    products: Floats = np.einsum("...i,...i", left, right)
    return products


def with_unit_diagonal(matrices: Floats) -> Floats:
    """Set the diagonal of a matrix or a stack to 1, in place."""
    places = np.arange(matrices.shape[-1])
    matrices[..., places, places] = 1
    return matrices


def permutations(streams: Keys, size: int) -> Integers:
    return uniforms(streams, size).argsort(axis=1)


def shuffle_variables(streams: Keys, matrices: Floats) -> Floats:
    orders = permutations(streams, matrices.shape[1])
    return matrices[np.arange(len(orders))[:, None, None], orders[:, :, None], orders[:, None, :]]


def repeat(values: Floats, count: int) -> Floats:
    return np.repeat(values[None], count, axis=0)
