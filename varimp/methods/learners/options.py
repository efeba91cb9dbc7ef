"""The settings that put a scikit-learn regressor in a forest's place."""

from typing import Any, Self

from pydantic import Field, model_validator

from varimp.base.errors import SettingError
from varimp.base.settings import Whole
from varimp.methods.forest.options import ForestOptions


class LearnerOptions(ForestOptions):
    """The built-in forest, scored out of bag, or another regressor, scored on held-out folds."""

    learner: str | None = Field(
        default=None,
        min_length=1,
        description="A regressor in the forest's place: a class name from scikit-learn, such as `Ridge`, "
        "or `module:Class`. The forest's options cannot be given with it.",
    )
    learner_options: dict[str, Any] = Field(default={}, description="Arguments for the learner's class.")
    folds: Whole = Field(default=5, ge=2, le=1000, description="Held-out folds on which a learner is scored.")

    @model_validator(mode="after")
    def _no_option_is_idle(self) -> Self:
        for name in sorted(self.model_fields_set):
            if self.learner and name in ForestOptions.model_fields:
                raise SettingError(
                    f"`{name}` is an option of the built-in forest, which {self.learner} replaces. "
                    "Leave it out, and set the learner's own arguments in `learner_options`.",
                    name,
                )
            if not self.learner and name in ("learner_options", "folds"):
                raise SettingError(f"`{name}` needs a learner. Add `learner`, or leave it out.", name)
        return self

    def check_rows(self, rows: int) -> None:
        if not self.learner:
            super().check_rows(rows)
        elif rows < 2 * self.folds:
            raise SettingError(
                f"{rows} rows are too few for {self.folds} folds of at least 2. Use fewer folds.",
                "folds",
            )
