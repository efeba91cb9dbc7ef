"""The top level of a study file."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, field_validator

from varimp.base.settings import Settings, Whole

MAX_REPLICATIONS = 10**9

_Name = Annotated[str, BeforeValidator(lambda value: str(value) if type(value) in (int, float) else value)]


class Outline(Settings):
    """A study crosses its factors into conditions, and runs every method on each replication of each."""

    name: _Name | None = Field(None, description="Names the default store. By default, the file's name.")
    seed: Whole = Field(0, ge=0, description="The one source of all random numbers.")
    replications: Whole = Field(
        ge=1, le=MAX_REPLICATIONS, description="How many populations and samples each condition draws."
    )
    factors: dict[str, Any] | None = Field(
        None, description="Settings with several levels, all crossed. `$name` stands for a factor's level."
    )
    exclude: list[dict[str, Any]] | None = Field(
        None, description="Combinations of levels to leave out, such as `- {predictors: 10, n: [20, 30]}`."
    )
    population: Any = Field(
        description="How many predictors there are, and how their correlations are drawn."
    )
    sample: Any = Field(
        None, description="The sample from each population. Without it, the population itself."
    )
    methods: dict[str, Any] = Field(
        min_length=1, description="Each method's label, and its options, such as `shapley: {}`."
    )
    reference: _Name | None = Field(
        None, description="The method that the others are compared with. By default, the first."
    )
    time_limit: float | None = Field(
        None,
        gt=0,
        description="The seconds that one call of your own function, or one fit of a learner, may take. "
        "A call that takes longer is stopped, and its job stays pending. By default there is no limit.",
    )

    @field_validator("methods", mode="before")
    @classmethod
    def _names_alone(cls, methods: Any) -> Any:
        """A list of names stands for those methods with their default options."""
        if isinstance(methods, list) and all(isinstance(name, str) for name in methods):
            return {name: {} for name in methods}
        return methods

    @field_validator("exclude", mode="before")
    @classmethod
    def _one_rule(cls, rules: Any) -> Any:
        return [rules] if isinstance(rules, dict) else rules

    @field_validator("name")
    @classmethod
    def _fits_a_file_name(cls, name: str | None) -> str | None:
        if name is not None and (not name.strip(". ") or len(name) > 100 or set(name) & set("/\\\0\n")):
            raise ValueError("the name is used for a file, so it needs 1 to 100 characters and no slash.")
        return name
