"""Samples from drawn populations."""

from functools import partial

import numpy as np
from pydantic import Field

from varimp.core.arrays import Floats, Keys
from varimp.core.errors import SettingError
from varimp.core.settings import Settings, Whole
from varimp.core.streams import normals, substreams
from varimp.methods.samples import Rows, Samples, single_players
from varimp.populations.drawn import Populations
from varimp.populations.matrices import factorise
from varimp.populations.matrix_kernel import LEAST_VARIANCE
from varimp.populations.population import Population
from varimp.populations.wishart import correlate, draw_triangles, wishart_seconds

_SINGULAR = "A predictor is a linear function of the others in this sample."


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
    """A sample of each population, its R², and the failures, those of the populations included."""
    players = single_players(population.predictors)
    if sample is None:
        return Samples(drawn.correlations, drawn.validities, players), drawn.r2, dict(drawn.failures)
    rows = partial(_normal_rows, drawn, sample.n, streams.copy())
    factors = _joint_factors(drawn) @ draw_triangles(streams, population.predictors + 1, sample.n - 1)
    joint = correlate(factors)
    unexplained = factors.diagonal(axis1=1, axis2=2) ** 2
    singular = np.flatnonzero(unexplained[:, :-1].min(axis=1) <= LEAST_VARIANCE).tolist()
    samples = Samples(joint[:, :-1, :-1].copy(), joint[:, -1, :-1].copy(), players, rows)
    return samples, 1 - unexplained[:, -1], dict.fromkeys(singular, _SINGULAR) | drawn.failures


def _joint_factors(drawn: Populations) -> Floats:
    size = drawn.validities.shape[1] + 1
    joint = np.ones((len(drawn), size, size))
    joint[:, :-1, :-1], joint[:, -1, :-1] = drawn.correlations, drawn.validities
    return factorise(joint)[0]


def _normal_rows(drawn: Populations, n: int, streams: Keys, place: int) -> Rows:
    stream, factor = streams[[place]], _joint_factors(drawn.take([place]))[0]
    triangle = draw_triangles(stream, len(factor), n - 1)[0]
    noise = normals(substreams(stream, 0), len(factor), n)[0]
    means = noise.mean(axis=1, keepdims=True)
    noise -= means
    columns = factor @ triangle @ np.linalg.inv(np.linalg.cholesky(noise @ noise.T)) @ noise + factor @ means
    return Rows(columns[:-1].T.copy(), columns[-1].copy())


def sample_seconds(population: Population, sample: Sample | None, with_rows: bool) -> float:
    if sample is None:
        return 0.0
    size = population.predictors + 1
    return 2 * wishart_seconds(size) + with_rows * (6e-5 + sample.n * size * (6e-9 + 1e-10 * size))
