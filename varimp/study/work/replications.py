"""Draws a condition's replications and scores them: populations, then samples, then methods."""

from dataclasses import dataclass

import numpy as np

from varimp.base.arrays import Floats
from varimp.base.keys import digest
from varimp.base.stopwatch import timed
from varimp.methods.bind import BoundMethod
from varimp.methods.samples import Samples
from varimp.numerics.streams import stage_streams
from varimp.populations.normal.population import Populations, measured
from varimp.populations.normal.sample import draw_samples
from varimp.populations.table.population import TablePopulation
from varimp.populations.table.samples import draw_from_table, whole_table
from varimp.study.spec.condition import Condition
from varimp.study.work.truths import truth_variables


@dataclass(frozen=True)
class Draw:
    """A batch of replications, as every method sees it. A fixed population is drawn only once."""

    condition: Condition
    replications: range
    error_free: Populations
    populations: Populations
    samples: Samples
    sample_r2: Floats
    failures: dict[int, str]

    def variables(self) -> dict[str, Floats]:
        columns = self.populations.validities.shape[1]
        pairs = columns * (columns - 1)
        return {
            "population_r2": self.populations.r2,
            "sample_r2": self.sample_r2,
            "mean_collinearity": (self.populations.correlations.sum(axis=(1, 2)) - columns) / pairs,
            "mean_validity": self.populations.validities.mean(axis=1),
        }


def _stream_key(condition: Condition, stage: str, *settings: object) -> str:
    return digest(condition.seed, stage, *settings)


def draw(condition: Condition, replications: range) -> Draw:
    population = condition.population
    key = _stream_key(condition, "sample", population.key, condition.sample_settings)
    sample_streams = stage_streams(key, replications)
    if isinstance(population.settings, TablePopulation):
        dataset, n = population.settings.load(), condition.sample.n if condition.sample else None
        whole = whole_table(dataset)
        return Draw(condition, replications, whole, whole, *draw_from_table(dataset, n, sample_streams))
    distinct = replications if population.settings.is_random else range(1)
    key = _stream_key(condition, "population", population.draw_key)
    error_free = population.settings.draw(stage_streams(key, distinct))
    each = (
        error_free
        if population.settings.is_random
        else error_free.take(np.zeros(len(replications), np.int64))
    )
    samples, r2, failures = draw_samples(population.settings, each, condition.sample, sample_streams)
    populations = measured(population.settings, error_free)
    return Draw(condition, replications, error_free, populations, samples, r2, failures | each.failures)


def score(chosen: BoundMethod, drawn: Draw) -> tuple[dict[str, Floats], dict[int, str]]:
    """One method's variables for a batch, and the reason for each replication that failed."""
    condition, method = drawn.condition, chosen.method
    key = _stream_key(condition, "method", condition.population.key, condition.sample_settings, chosen.key)
    with timed() as watch:
        scores = method.score(drawn.samples, chosen.options, stage_streams(key, drawn.replications))
    seconds = watch.seconds / len(drawn.replications)
    variables = {"importance": scores.importance, "seconds": np.array([seconds])}
    if scores.standard_error is not None:
        variables["standard_error"] = scores.standard_error
    variables |= truth_variables(chosen, condition, scores, drawn.populations, drawn.error_free)
    not_finite = np.flatnonzero(~np.isfinite(scores.importance).all(axis=1)).tolist()
    return variables, dict.fromkeys(
        not_finite, "a score is not a finite number"
    ) | scores.failures | drawn.failures
