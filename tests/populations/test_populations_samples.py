"""Samples are those of plain rows, and measured populations are what large samples tend to."""

import numpy as np
import pytest
from scipy import stats

from tests.population_cases import (
    ar1,
    assert_follows,
    assert_same_distributions,
    coefficients,
    entries,
    equal,
    population,
    streams,
)
from varimp.populations.normal.population import NormalPopulation
from varimp.populations.normal.sample import draw_samples

OUTCOME = coefficients(values=[0.5, -0.2, 0.3])
ALTERED = [
    {"measurement": {"reliability": [0.9, 0.5, 1], "outcome_reliability": 0.7}},
    {"measurement": {"points": 5, "skew": -1, "reliability": 0.8, "outcome_skew": 1.5}},
    {"measurement": {"skew": -1.5, "outcome_points": 2, "outcome_reliability": 0.6}},
    {"nonlinear": {"products": 0.2, "squares": 0.1}},
    {"nonlinear": {"squares": 0.4, "squared": [2]}, "measurement": {"skew": 1, "reliability": 0.7}},
    {"nonlinear": {"products": 0.4}, "measurement": {"points": 3, "skew": 1, "outcome_reliability": 0.5}},
]


def sampled(n, count=1, correlations=None, **more):
    case = population(3, correlations or ar1(0.6), OUTCOME, **more)
    case.check()
    drawn = case.draw(streams(1)).take([0] * count)
    return case.measured(drawn), *draw_samples(case, drawn, n, streams(count, "2"))


def joint(batch, place=0):
    validities = batch.validities[place]
    return np.block([[batch.correlations[place], validities[:, None]], [validities, 1]])


def table(rows):
    return np.c_[rows.predictors, rows.outcome]


def r2_of(matrix):
    return 1 - 1 / np.linalg.inv(matrix)[..., -1, -1]


@pytest.mark.parametrize("n", [5, 40])
def test_samples_are_distributed_as_those_of_plain_normal_rows(n):
    truth, samples, r2, failures = sampled(n, 4000)
    rows = np.random.default_rng(0).multivariate_normal(np.zeros(4), joint(truth), (4000, n))
    scores = stats.zscore(rows, axis=1)
    expected = scores.mT @ scores / n
    assert not failures
    assert_same_distributions(
        np.c_[entries(samples.correlations), samples.validities, r2],
        np.c_[entries(expected), r2_of(expected)],
    )


def test_rows_made_for_cross_products_are_independent_normal_rows():
    truth, samples, _, _ = sampled(6, 1500)
    rows = np.array([table(samples.rows(place)) for place in range(1500)])
    white = rows @ np.linalg.inv(np.linalg.cholesky(joint(truth))).T
    assert_follows(white.reshape(1500, -1), stats.norm)
    assert_follows(white.sum(axis=1), stats.norm(scale=6**0.5))
    assert np.abs(np.cov(white.reshape(1500, -1).T) - np.eye(24)).max() < 0.13


@pytest.mark.parametrize("more", [{}, *ALTERED])
def test_rows_have_the_samples_correlations_on_every_call(more):
    _, samples, r2, _ = sampled(50, 3, **more)
    rows = table(samples.rows(2))
    assert np.corrcoef(rows.T) == pytest.approx(joint(samples, 2), abs=1e-12)
    assert r2[2] == pytest.approx(r2_of(np.corrcoef(rows.T)))
    assert np.array_equal(rows, table(samples.rows(2)))


@pytest.mark.parametrize("more", ALTERED)
def test_measured_population_is_the_limit_of_large_samples(more):
    truth, samples, _, _ = sampled(2_000_000, **more)
    assert joint(samples) == pytest.approx(joint(truth), abs=0.003)


def test_without_a_sample_methods_get_the_measured_population():
    case = population(3, equal(0.5), OUTCOME, measurement={"reliability": 0.64, "outcome_reliability": 0.25})
    drawn = case.draw(streams(1))
    samples, r2, _ = draw_samples(case, drawn, None, streams(1))
    assert entries(samples.correlations) == pytest.approx(0.32)
    assert samples.validities == pytest.approx(0.4 * drawn.validities)
    assert r2 == pytest.approx(r2_of(joint(samples)))


def test_measurement_leaves_the_draw_alone():
    plain, with_error = population(3), population(3, measurement={"points": 5})
    drawn = plain.draw(streams(3))
    assert NormalPopulation(with_error).draw_key == NormalPopulation(plain).draw_key
    assert np.array_equal(with_error.draw(streams(3)).validities, drawn.validities)
    assert plain.measured(drawn) is drawn


@pytest.mark.parametrize("rho", [-0.4, 0.3, 0.9, 0.999])
def test_median_splits_follow_the_arcsine_law(rho):
    case = population(2, equal(rho), measurement={"points": 2})
    split = case.measured(case.draw(streams(1))).correlations[0, 0, 1]
    assert split == pytest.approx(2 / np.pi * np.arcsin(rho), abs=1e-12)


@pytest.mark.parametrize("points", [None, 2, 7])
def test_margins_have_the_stated_skewness_and_points(points):
    measurement = {"points": points, "skew": -1, "outcome_points": points, "outcome_skew": 0.5}
    rows = table(sampled(300_000, measurement=measurement)[1].rows(0))
    assert stats.skew(rows) == pytest.approx([-1, -1, -1, 0.5], abs=0.03)
    assert not points or set(np.unique(rows)) == set(range(1, points + 1))


@pytest.mark.parametrize(("rho", "expected"), [(0, {"product": 0.2, "square": 0.1}), (0.6, {})])
def test_products_and_squares_explain_their_shares(rho, expected):
    nonlinear = {"products": 0.2, "pairs": [[1, 2]], "squares": 0.1, "squared": [3]}
    truth, samples, _, _ = sampled(500_000, correlations=ar1(rho), nonlinear=nonlinear)
    first, second, third, outcome = table(samples.rows(0)).T
    terms = {"product": first * second, "square": third**2}
    assert (outcome.mean(), outcome.var()) == pytest.approx((0, 1), abs=0.01)
    explained = r2_of(np.corrcoef([first, second, third, *terms.values(), outcome]))
    assert explained == pytest.approx(truth.r2[0] + 0.3, abs=0.005)
    for name, share in expected.items():
        assert np.corrcoef(terms[name], outcome)[0, 1] ** 2 == pytest.approx(share, abs=0.005)


def test_constant_and_dependent_columns_are_failures():
    _, samples, r2, failures = sampled(6, 200, measurement={"points": 2, "skew": 1})
    for place in range(200):
        predictors = samples.rows(place).predictors
        constant = (np.ptp(predictors, axis=0) == 0).any()
        assert (place in failures) == (np.linalg.matrix_rank(predictors - predictors[0]) < 3)
        assert ("same value" in failures.get(place, "")) == constant
    assert len(set(failures.values())) == 2
    assert np.isfinite(r2).all() and np.linalg.eigvalsh(samples.correlations).min() > 0
