"""The settings of the Shapley method, which say when it is exact and when it is sampled."""

from typing import Self

from pydantic import Field, model_validator

from varimp.base.errors import SettingError
from varimp.base.settings import Number
from varimp.methods.linear.measures import LinearOptions

EXACT_UP_TO = 30


class ShapleyOptions(LinearOptions):
    """Exact where that is quick, and otherwise sampled to a stated error."""

    exact: bool | None = Field(
        default=None,
        description=f"By default values are exact for up to {EXACT_UP_TO} predictors, and sampled for more. "
        "`true` is always exact, which takes about half a second of one core for each sample of 30 "
        "predictors and doubles with each one more. `false` always samples.",
    )
    error: Number = Field(
        default=0.0005,
        ge=1e-5,
        le=0.1,
        description="Sampling goes on until no standard error exceeds this share of R². "
        "Half the error takes four times as long.",
    )

    @model_validator(mode="after")
    def _error_needs_sampling(self) -> Self:
        if self.exact and "error" in self.model_fields_set:
            raise SettingError("exact values have no error. Leave out `error` or `exact`.", "error")
        return self

    def is_exact(self, predictors: int) -> bool:
        return predictors <= EXACT_UP_TO if self.exact is None else self.exact
