"""The settings of a population, their check, and the draw."""

from collections import Counter
from typing import Any

import numpy as np
from pydantic import Field

from varimp.core.arrays import Integers, Keys
from varimp.core.errors import SettingError
from varimp.core.settings import Settings, Whole
from varimp.core.streams import stage_streams
from varimp.populations.checks import MOST_PREDICTORS
from varimp.populations.correlations import CORRELATIONS, AnyCorrelations
from varimp.populations.drawn import Populations
from varimp.populations.matrices import factorise, inner
from varimp.populations.matrix_kernel import LEAST_VARIANCE
from varimp.populations.outcomes import OUTCOMES, AnyOutcome

__all__ = ["CORRELATIONS", "OUTCOMES", "Population", "Populations"]

_SINGULAR = "The predictors' correlation matrix is singular to working precision."
_MATRICES = 100  # tried for one draw, where the outcome allows more than one
_MOST_R2 = 1 - 10 * LEAST_VARIANCE


class Population(Settings):
    """The joint distribution of the predictors and the outcome, drawn anew for each replication."""

    predictors: Whole = Field(ge=2, le=MOST_PREDICTORS, description="The number of predictors.")
    correlations: AnyCorrelations = Field(discriminator="kind", description="How the predictors correlate.")
    outcome: AnyOutcome = Field(discriminator="kind", description="How the outcome relates to them.")

    @property
    def is_random(self) -> bool:
        return self.correlations.is_random or self.outcome.is_random

    def draw_settings(self) -> dict[str, Any]:
        """The settings that a draw depends on. Conditions that differ only in measurement share draws."""
        return {key: value for key, value in self.canonical().items() if key != "measurement"}

    def draw(self, streams: Keys) -> Populations:
        """One error-free population for each stream."""
        drawn = self._draw_once(streams)
        for _ in range(
            _MATRICES - 1 if self.outcome.redraws_correlations and self.correlations.is_random else 0
        ):
            if not len(rows := np.flatnonzero(drawn.r2 >= _MOST_R2)):
                break
            remaining = streams[rows]
            again = self._draw_once(remaining)
            streams[rows] = remaining
            drawn.correlations[rows], drawn.validities[rows] = again.correlations, again.validities
            drawn.coefficients[rows], drawn.r2[rows] = again.coefficients, again.r2
        drawn.fail(drawn.r2 >= _MOST_R2, self.outcome.failure)
        return drawn

    def _draw_once(self, streams: Keys) -> Populations:
        correlations = self.correlations.draw(streams, self.predictors)
        factors, definite = factorise(correlations)
        validities, coefficients = self.outcome.draw(streams, correlations, factors)
        drawn = Populations(correlations, validities, coefficients, inner(validities, coefficients), {})
        drawn.fail(~definite, _SINGULAR)
        return drawn

    def check(self) -> list[str]:
        self.correlations.check(self.predictors)
        self.outcome.check(self.predictors, self.correlations.known_mean())
        return []

    def seconds(self) -> float:
        return self.correlations.seconds(self.predictors) + self.outcome.seconds(self.predictors)
