"""The rows in use as one array of numbers, and their correlations under any weights."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from varimp.base.arrays import Flags, Floats, Integers
from varimp.data.columns import Numbers
from varimp.data.moments import Moments, blocks, moments_of, total


@dataclass(frozen=True)
class Cases:
    """The players' columns, then the controls', then the target."""

    values: Floats  # (column, row): centred and scaled; NaN only under pairwise deletion
    labels: pd.Index  # the line numbers or labels by which the user knows the rows
    weights: Floats | None
    respondents: Integers | None
    indicators: Flags  # columns that stand for one of a category's three or more levels
    complete: bool

    def __len__(self) -> int:
        return len(self.labels)

    def correlations(self, counts: Numbers | None = None) -> Floats:
        """(resample, column, column), from how often each resample holds each row; by default all once."""

        def moments(rows: slice) -> Moments:
            weights = None if self.weights is None else self.weights[None, rows]
            if counts is not None:
                weights = counts[:, rows] * (1.0 if weights is None else weights)
            return moments_of(self.values[:, rows], weights, self.complete)

        return total(map(moments, blocks(len(self), len(self.values)))).correlations(self.indicators)


def standardise(values: Floats) -> None:
    """Mean 0 and variance 1, in place, at any scale and offset. NaN stays."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    np.ldexp(values, -np.frexp(max(-low, high))[1], out=values)  # exact, and keeps squares finite
    whole = not np.isnan(values.sum())
    values -= values.mean() if whole else np.nanmean(values)
    values /= np.sqrt(values @ values / len(values) if whole else np.nanmean(values * values)) or 1.0
