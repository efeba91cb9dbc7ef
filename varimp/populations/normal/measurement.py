"""Measures as they really are: with error, on rating scales, and skewed."""

from typing import Annotated

import numpy as np
from pydantic import Field

from varimp.base.arrays import Floats
from varimp.base.errors import SettingError
from varimp.base.settings import Number, Settings, Whole
from varimp.populations.normal.checks import check_length
from varimp.populations.normal.drawn import Populations
from varimp.populations.normal.margins import Margin, margin, transformed_correlations
from varimp.populations.normal.matrices import factorise, inner, regress, with_unit_diagonal
from varimp.populations.normal.nonlinear import Nonlinear

_KEY = "measurement"

Reliability = Annotated[Number, Field(gt=0, le=1)]
Points = Annotated[Whole, Field(ge=2, le=101)]
Skew = Annotated[Number, Field(ge=-20, le=20)]


class Measurement(Settings):
    """How the variables are observed: error is added first, and then each gets its margin."""

    reliability: Reliability | list[Reliability] = Field(
        default=1.0,
        description="The share of a predictor's variance that is not error: one for all, or one for each.",
    )
    points: Points | None = Field(
        default=None, description="Rate the predictors on a scale from 1 to this number."
    )
    skew: Skew = Field(default=0.0, description="The skewness of each predictor, on its scale if it has one.")
    outcome_reliability: Reliability = Field(default=1.0, description="As reliability, for the outcome.")
    outcome_points: Points | None = Field(default=None, description="As points, for the outcome.")
    outcome_skew: Skew = Field(default=0.0, description="As skew, for the outcome.")

    @property
    def is_normal(self) -> bool:
        return not (self.points or self.skew or self.outcome_points or self.outcome_skew)

    def margins(self) -> tuple[Margin, Margin]:
        """Of the predictors and of the outcome."""
        return margin(self.points, self.skew), margin(self.outcome_points, self.outcome_skew)

    def reliabilities(self, predictors: int) -> Floats:
        """Of each predictor and then the outcome."""
        return np.append(np.full(predictors, self.reliability), self.outcome_reliability)

    def check(self, predictors: int, nonlinear: Nonlinear | None) -> None:
        if isinstance(self.reliability, list):
            check_length(self.reliability, predictors, _KEY, "reliability")
        if nonlinear and (self.outcome_points or self.outcome_skew):
            name = "outcome_points" if self.outcome_points else "outcome_skew"
            raise SettingError(
                "An outcome with products or squares is not normal, so it has no exact correlations once it "
                f"is put on a scale or skewed. Remove '{name}' or 'nonlinear'.",
                _KEY,
                name,
            )

    def with_errors_alone(self, drawn: Populations) -> Populations:
        """The normal variables behind the margins."""
        errors = Measurement(reliability=self.reliability, outcome_reliability=self.outcome_reliability)
        return errors.apply(drawn, None)

    def apply(self, drawn: Populations, nonlinear: Nonlinear | None) -> Populations:
        """The exact correlations of the measured variables."""
        predictors = drawn.validities.shape[1]
        scales = np.sqrt(self.reliabilities(predictors))
        correlations = drawn.correlations * np.outer(scales[:-1], scales[:-1])
        validities = drawn.validities * (scales[:-1] * scales[-1])
        if not self.is_normal:
            of_predictors, of_outcome = self.margins()
            rows, columns = np.tril_indices(predictors, -1)
            entries = transformed_correlations(correlations[:, rows, columns], of_predictors, of_predictors)
            correlations[:, rows, columns] = correlations[:, columns, rows] = entries
            validities = transformed_correlations(validities, of_predictors, of_outcome)
            if nonlinear:
                # A margin's second Hermite term, (x² − 1) / √2, has covariance √2·(RAR)ⱼⱼ with x'Ax.
                overlap = inner(drawn.correlations @ nonlinear.forms(drawn.correlations), drawn.correlations)
                validities += np.sqrt(2) * of_predictors.weights[1] * scales[-1] * scales[:-1] ** 2 * overlap
        r2 = inner(validities, regress(factorise(with_unit_diagonal(correlations))[0], validities))
        return Populations(correlations, validities, r2, dict(drawn.failures))
