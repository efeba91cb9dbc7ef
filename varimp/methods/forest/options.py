"""The settings of a forest."""

import math
from typing import Annotated, Literal

from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, field_validator

from varimp.base.errors import SettingError
from varimp.base.settings import Options, Whole

Count = Annotated[int, Field(ge=1)]
Fraction = Annotated[float, Field(gt=0, lt=1)]


class ForestOptions(Options):
    """A regression forest, grown as scikit-learn's RandomForestRegressor grows it."""

    trees: Whole = Field(default=500, ge=1, le=1_000_000, description="Trees in the forest.")
    features_per_split: Count | Fraction | Literal["sqrt", "all"] | None = Field(
        default=None,
        description="Predictors tried at each split: a count, a fraction, `sqrt` or `all`. "
        "By default a third of them. Rounded down, and at least 1.",
    )
    min_leaf: Whole = Field(default=5, ge=1, le=10**9, description="Fewest distinct rows in a leaf.")
    max_depth: Whole | None = Field(
        default=None, ge=1, le=10**9, description="Most splits from the root to a leaf. By default no limit."
    )

    @field_validator("features_per_split", mode="wrap")
    @classmethod
    def _one_message_for_all_forms(cls, value: object, validate: ValidatorFunctionWrapHandler) -> object:
        if isinstance(value, float) and value.is_integer():
            value = "all" if value == 1 else int(value)  # as a fraction, 1.0 is all of them
        try:
            return validate(value)
        except ValidationError:
            raise ValueError(
                "should be a count from 1, a fraction above 0 and up to 1.0, 'sqrt' or 'all'"
            ) from None

    def check(self, predictors: int) -> None:
        """Raise SettingError unless these options suit that many predictors."""
        if isinstance(self.features_per_split, int) and self.features_per_split > predictors:
            raise SettingError(
                f"{self.features_per_split} is more than the number of predictors, {predictors}. "
                "Use a smaller count, a fraction or 'all'.",
                "features_per_split",
            )

    def check_rows(self, rows: int) -> None:
        """Raise SettingError if no tree could split that many rows."""
        if rows < 2 * self.min_leaf:
            raise SettingError(
                f"{rows} rows are too few for two leaves of {self.min_leaf}. "
                "Use more rows or a smaller min_leaf.",
                "min_leaf",
            )

    def features_tried(self, predictors: int) -> int:
        """How many of the predictors at hand are tried at each split."""
        match self.features_per_split:
            case None:
                count = predictors // 3
            case "sqrt":
                count = math.isqrt(predictors)
            case "all":
                count = predictors
            case float(fraction):
                count = int(fraction * predictors + 1e-9)
            case int(count):
                pass
        return max(1, min(count, predictors))
