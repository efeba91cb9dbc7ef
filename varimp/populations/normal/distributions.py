"""The distributions of random coefficients."""

import math
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from varimp.base.arrays import Floats, Keys
from varimp.base.errors import SettingError
from varimp.base.settings import Number, Settings, Whole
from varimp.numerics.streams import normals, uniforms
from varimp.populations.normal.checks import MOST_PREDICTORS, kinds_of
from varimp.populations.normal.matrices import permutations

_KEY = ("outcome", "distribution")

Coefficient = Annotated[Number, Field(ge=-1e9, le=1e9)]


class Normal(Settings):
    """Independent normal coefficients."""

    kind: Literal["normal"]
    mean: Coefficient = Field(default=0.0, description="Their mean.")
    sd: Number = Field(default=1.0, ge=1e-9, le=1e9, description="Their standard deviation.")

    def check(self, predictors: int) -> None:
        """Any mean and SD will do."""

    def draw(self, streams: Keys, predictors: int) -> Floats:
        return self.mean + self.sd * normals(streams, predictors)


class Uniform(Settings):
    """Independent uniform coefficients."""

    kind: Literal["uniform"]
    low: Coefficient = Field(default=0.0, description="The lower end of their range.")
    high: Coefficient = Field(default=1.0, description="The upper end of their range.")

    def check(self, predictors: int) -> None:
        if self.low >= self.high:
            raise SettingError(f"{self.low:g} must be below 'high', which is {self.high:g}.", *_KEY, "low")

    def draw(self, streams: Keys, predictors: int) -> Floats:
        return self.low + (self.high - self.low) * uniforms(streams, predictors)


class Sparse(Settings):
    """Normal coefficients for some predictors, chosen at random, and 0 for the rest."""

    kind: Literal["sparse"]
    nonzero: Whole | None = Field(
        default=None, ge=1, le=MOST_PREDICTORS, description="How many are not 0. By default half, rounded up."
    )
    mean: Coefficient = Field(default=0.0, description="The mean of those that are not 0.")
    sd: Number = Field(
        default=1.0, ge=0, le=1e9, description="The standard deviation of those that are not 0."
    )

    def check(self, predictors: int) -> None:
        if self.nonzero and self.nonzero > predictors:
            problem = f"There are only {predictors} predictors, so it can be at most {predictors}."
            raise SettingError(problem, *_KEY, "nonzero")
        if self.mean == self.sd == 0:
            raise SettingError("With mean 0 and sd 0 all coefficients are 0. Change either.", *_KEY, "sd")

    def draw(self, streams: Keys, predictors: int) -> Floats:
        chosen = permutations(streams, predictors) < (self.nonzero or math.ceil(predictors / 2))
        return np.where(chosen, self.mean + self.sd * normals(streams, predictors), 0.0)


AnyDistribution = Normal | Uniform | Sparse
DISTRIBUTIONS: dict[str, type[Settings]] = kinds_of(AnyDistribution)
