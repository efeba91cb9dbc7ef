"""A table's typed columns in their parts, in all rows: what the readers make and the checks mend."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from varimp.base.arrays import Flags
from varimp.data.columns import Column, complete_rows
from varimp.data.doubt import Doubt
from varimp.data.options import DataOptions
from varimp.data.roles import grouped_columns
from varimp.data.table import RawTable


@dataclass(frozen=True)
class Draft:
    table: RawTable
    options: DataOptions
    target: Column  # numbers: two classes are 0 and 1, and no log is taken yet
    classes: tuple[str, ...]  # the target's, if it has two
    predictors: tuple[Column, ...]
    controls: tuple[Column, ...]
    weights: Column | None
    respondent: Column | None
    notes: tuple[Doubt, ...]

    @property
    def model(self) -> tuple[Column, ...]:
        return (*self.predictors, *self.controls, self.target)

    @property
    def design_columns(self) -> list[Column]:
        return [column for column in (self.weights, self.respondent) if column is not None]

    @property
    def unasked(self) -> list[Column]:
        """The predictors that are there only because the table has them."""
        named = asked_for(self.options)
        return [column for column in self.predictors if column.name not in named]

    @cached_property
    def eligible(self) -> Flags:
        """The rows that count as cases, whatever the model's columns lack."""
        rows = complete_rows(self.design_columns, np.ones(len(self.table), np.bool_))
        return rows if self.weights is None else rows & (self.weights.values > 0)

    @cached_property
    def used(self) -> Flags:
        if self.options.missing != "pairwise":
            return complete_rows(self.model, self.eligible)
        present = np.zeros(len(self.table), np.int16)
        for column in self.model:
            present += ~column.absent
        return self.eligible & (present >= 2)

    def with_column(self, new: Column) -> "Draft":
        """In the place of the one that has its name."""

        def among(columns: tuple[Column, ...]) -> tuple[Column, ...]:
            return tuple(new if column.name == new.name else column for column in columns)

        (target,) = among((self.target,))
        return replace(self, target=target, predictors=among(self.predictors), controls=among(self.controls))

    def without(self, name: str) -> "Draft":
        def among(columns: tuple[Column, ...]) -> tuple[Column, ...]:
            return tuple(column for column in columns if column.name != name)

        return replace(self, predictors=among(self.predictors), controls=among(self.controls))


def asked_for(options: DataOptions) -> set[str]:
    return {*(options.predictors or ()), *grouped_columns(options), *options.categorical, *options.as_is}
