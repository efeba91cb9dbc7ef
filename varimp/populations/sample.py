"""Samples from drawn populations. Their settings alone decide whether cross-products or rows come first."""

from functools import partial

import numpy as np
from pydantic import Field

from varimp.core.arrays import Flags, Floats, Keys
from varimp.core.errors import SettingError
from varimp.core.settings import Settings, Whole
from varimp.core.streams import normals, substreams
from varimp.methods.samples import Rows, Samples, single_players
from varimp.populations import rows_kernel
from varimp.populations.drawn import Populations
from varimp.populations.matrices import factorise, inner, regress, with_unit_diagonal
from varimp.populations.matrix_kernel import LEAST_VARIANCE
from varimp.populations.measurement import Measurement
from varimp.populations.population import Population, measured
from varimp.populations.wishart import correlate, draw_triangles, wishart_seconds

_SINGULAR = "A predictor is a linear function of the others in this sample."
_CONSTANT = "A variable has the same value in every row of this sample."


class Sample(Settings):
    """The independent rows drawn from each population."""

    n: Whole = Field(ge=4, le=10**12, description="The number of rows; at least 2 more than the predictors.")

    def check(self, population: Population) -> None:
        if self.n < (least := population.predictors + 2):
            problem = (
                f"{self.n} rows are too few for {population.predictors} predictors. Use at least {least}."
            )
            raise SettingError(problem, "n")


def draw_samples(
    population: Population, drawn: Populations, sample: Sample | None, streams: Keys
) -> tuple[Samples, Floats, dict[int, str]]:
    """A measured sample of each error-free population, its R², and the failures of both."""
    players = single_players(population.predictors)
    if sample is None:
        result, rows = measured(population, drawn), None
    elif population.is_normal:
        observed = measured(population, drawn)
        rows = partial(_rows_for_cross_products, observed, sample.n, streams.copy())
        result = _draw_cross_products(observed, sample.n, streams.copy())
    else:
        rows = partial(_rows_again, population, drawn, sample.n, streams.copy())
        result = _summarise(_draw_rows(population, drawn, sample.n, streams.copy(), keep=False)[0])
    samples = Samples(result.correlations, result.validities, players, rows)
    return samples, result.r2, result.failures | drawn.failures


def sample_seconds(population: Population, sample: Sample | None, with_rows: bool) -> float:
    """The cost of one sample."""
    size, measuring = population.predictors + 1, population.measuring_seconds()
    if sample is None:
        return measuring
    if population.is_normal:
        rows = 5e-5 + sample.n * size * (5e-9 + 5e-11 * size) + 1e-10 * size**3
        return measuring + 2 * wishart_seconds(size) + with_rows * rows
    summing = wishart_seconds(size) + sample.n * size * (1.1e-8 + 2.5e-10 * size)
    return summing + with_rows * (5e-5 + summing)


def _joint_factors(drawn: Populations, outcome_variance: float = 1.0) -> Floats:
    """Cholesky factors of the covariances of the predictors and, last, the outcome."""
    size = drawn.validities.shape[1] + 1
    joint = np.full((len(drawn), size, size), outcome_variance)
    joint[:, :-1, :-1], joint[:, -1, :-1] = drawn.correlations, drawn.validities
    return factorise(joint)[0]


def _split(joint: Floats, factors: Floats, singular: Flags) -> Populations:
    """Joint correlations as the populations that they estimate, given the predictors' Cholesky factors."""
    validities = joint[:, -1, :-1].copy()
    coefficients = regress(factors, validities)
    result = Populations(
        joint[:, :-1, :-1].copy(), validities, coefficients, inner(validities, coefficients), {}
    )
    result.fail(singular, _SINGULAR)
    return result


def _draw_cross_products(drawn: Populations, n: int, streams: Keys) -> Populations:
    factors = _joint_factors(drawn)
    factors = factors @ draw_triangles(streams, factors.shape[1], n - 1)
    joint, of_predictors = correlate(factors), factors[:, :-1, :-1]
    least_pivots = of_predictors.diagonal(axis1=1, axis2=2).min(axis=1)
    return _split(joint, of_predictors, least_pivots**2 <= LEAST_VARIANCE)


def _rows_for_cross_products(drawn: Populations, n: int, streams: Keys, place: int) -> Rows:
    """Normal rows' mean, cross-products and orientation are independent, so the other two are drawn now."""
    stream, factor = streams[[place]], _joint_factors(drawn.take([place]))[0]
    triangle = draw_triangles(stream, len(factor), n - 1)[0]
    noise = normals(substreams(stream, 0), len(factor), n)[0]
    means = noise.mean(axis=1, keepdims=True)
    noise -= means
    transform = factor @ triangle @ np.linalg.inv(np.linalg.cholesky(noise @ noise.T))
    predictors = noise.T @ transform[:-1].T
    predictors += (factor[:-1] @ means).T
    return Rows(predictors, transform[-1] @ noise + factor[-1] @ means)


def _draw_rows(
    population: Population, drawn: Populations, n: int, streams: Keys, *, keep: bool
) -> tuple[Floats, Floats]:
    """Lower triangles of the centred cross-products, and if asked the rows of the last sample."""
    count, size = len(drawn), population.predictors + 1
    measurement, nonlinear = population.measurement or Measurement(), population.nonlinear
    if nonlinear:
        factors, forms = _joint_factors(drawn, 1 - nonlinear.share), nonlinear.forms(drawn.correlations)
        offsets = -inner(forms, drawn.correlations).sum(axis=1)
    else:
        factors, forms, offsets = _joint_factors(drawn), np.empty((count, 0, 0)), np.zeros(count)
    of_predictors, of_outcome = ((margin.thresholds, margin.bend) for margin in measurement.margins())
    products, kept = np.zeros((count, size, size)), np.empty((n * keep, size))
    rows_kernel.draw_rows(
        streams,
        n,
        factors,
        forms,
        offsets,
        measurement.reliabilities(population.predictors),
        (of_predictors, of_outcome),
        np.empty(size),
        np.zeros((count, size)),
        products,
        kept,
    )
    return products, kept


def _summarise(products: Floats) -> Populations:
    spreads = np.sqrt(products.diagonal(axis1=1, axis2=2))
    constant = (spreads == 0).any(axis=1)
    spreads[constant] = 1
    joint = with_unit_diagonal((products + products.mT) / (spreads[:, :, None] * spreads[:, None, :]))
    factors, definite = factorise(joint[:, :-1, :-1])
    result = _split(joint, factors, ~definite & ~constant)
    result.fail(constant, _CONSTANT)
    return result


def _rows_again(population: Population, drawn: Populations, n: int, streams: Keys, place: int) -> Rows:
    _, rows = _draw_rows(population, drawn.take([place]), n, streams[[place]], keep=True)
    return Rows(rows[:, :-1].copy(), rows[:, -1].copy())
