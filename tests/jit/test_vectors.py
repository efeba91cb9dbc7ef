"""Vectors against NumPy, and the spectra that are computed in them against LAPACK."""

import math

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.linear_oracles import random_problems
from varimp.jit.lanes import read_lanes, write_lanes
from varimp.jit.vectors import LANES, any_lane, lane_sum, vectors_in, where
from varimp.numerics.spectrum import KERNEL_MAX_SIZE, compose, spectrum


@numba.njit
def through_lanes(stack, first, last, memory, copy):
    read_lanes(stack, first, last, vectors_in(memory))
    write_lanes(copy, first, last, vectors_in(memory))


@numba.njit
def calculate(inputs, outputs):
    a, b, results = vectors_in(inputs)[0], vectors_in(inputs)[1], vectors_in(outputs)
    results[0] = (1 - a) / (b + 2)
    results[1] = math.copysign(math.sqrt(abs(a)), -b)
    results[2:][0] = where((a < b) & ~(a >= 0.5) | (b > 1), a * b, 7)
    return lane_sum(a), any_lane(a <= -9), any_lane(b == inputs[1, 5])


def test_vectors_calculate_as_numpy_does():
    a, b = inputs = np.random.default_rng(0).normal(size=(2, LANES))
    outputs = np.empty((3, LANES))
    assert calculate(inputs, outputs) == (np.cumsum(a)[-1], False, True)
    chosen = np.where((a < b) & (a < 0.5) | (b > 1), a * b, 7)
    assert_array_equal(outputs, [(1 - a) / (b + 2), np.copysign(np.sqrt(abs(a)), -b), chosen])


@pytest.mark.parametrize("size", [1, 3, 8, 9, 23])
@pytest.mark.parametrize(("first", "last"), [(0, 39), (30, 34), (7, 7)])
def test_lanes_hold_consecutive_items_and_touch_nothing_else(size, first, last):
    stack = np.arange(40.0 * size).reshape(40, size)
    memory, copy = np.full((size + 8, LANES), -1.0), np.full_like(stack, -1)
    through_lanes(stack, first, last, memory, copy)
    items = np.minimum(first + np.arange(LANES), last)
    assert_array_equal(memory, np.vstack([stack[items].T, np.full((8, LANES), -1)]))
    assert_array_equal(copy, np.where(np.isin(np.arange(40), items)[:, None], stack, -1))


def awkward_matrices(size):
    """Repeated, vanishing and negative eigenvalues, and matrices that fall into parts."""
    places, random = np.arange(size), np.random.default_rng(size)
    distance, angles = abs(places[:, None] - places), random.uniform(0, 6, size)
    correlations = random_problems(1, size)[0][0]
    return np.array(
        [
            np.zeros((size, size)),
            np.eye(size),
            np.ones((size, size)),
            0.5 + np.eye(size) / 2,
            1 - 1e-9 + 1e-9 * np.eye(size),
            0.999**distance,
            1e-12**distance,
            1.0 * (distance == 1),
            np.cos(angles[:, None] - angles),
            correlations - np.eye(size),
            correlations * (places[:, None] // 3 == places // 3),
            correlations * (distance % 2 == 0),
        ]
    )


@pytest.mark.parametrize("size", [1, 2, 3, 5, 10, 24, KERNEL_MAX_SIZE, KERNEL_MAX_SIZE + 1])
def test_spectrum_matches_lapack_on_definite_singular_and_indefinite_matrices(size):
    matrices = np.concatenate([random_problems(30, size)[0], awkward_matrices(size)])
    values, vectors = spectrum(matrices)
    assert_allclose(np.sort(values), np.linalg.eigvalsh(matrices), rtol=0, atol=1e-12)
    assert_allclose(compose(values, vectors), matrices, rtol=0, atol=1e-12)
    assert abs(vectors.mT @ vectors - np.eye(size)).max() < 1e-13


@pytest.mark.parametrize("size", [4, 11])
def test_a_spectrum_does_not_depend_on_its_neighbours(size):
    matrices = np.concatenate([awkward_matrices(size), np.full((1, size, size), np.nan)])
    together = spectrum(matrices)
    for place in range(len(matrices) - 1):
        for alone, among in zip(spectrum(matrices[[place]]), together, strict=True):
            assert alone[0].tobytes() == among[place].tobytes()
