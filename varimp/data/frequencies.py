"""Tells a frequency table, whose weights count cases, from cases with sampling weights.

Raw cases that take few values repeat each other at least as often as independent columns would make them. A
frequency table lists each combination once, so its rows repeat far less, also if some columns are not used.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from varimp.base.arrays import Floats, Integers
from varimp.data.columns import Numbers

_DOUBT = 0.01  # the chance that raw cases repeat so little
_FEW_ROWS = 30  # too few for a weighted survey, so a table near this size needs less proof


def counted_cases(weights: Floats, columns: Iterable[Numbers]) -> int | None:
    """The number of cases in a frequency table, and None for any other."""
    if weights.max() <= 1 or (weights % 1).any():
        return None
    from scipy.special import pdtr  # slow to load, and few weights are whole numbers

    patterns = np.zeros(len(weights), np.int64)
    pairs = expected = _equal_pairs(patterns)
    for column in columns:
        places, distinct = pd.factorize(column, use_na_sentinel=False)
        expected *= _equal_pairs(places) / pairs
        if expected < 1:
            return None
        patterns = pd.factorize(patterns * len(distinct) + places)[0]
    doubt = max(_DOUBT, (_FEW_ROWS / len(weights)) ** 2)
    return int(weights.sum()) if pdtr(_equal_pairs(patterns), expected) < doubt else None


def _equal_pairs(codes: Integers) -> float:
    sizes = np.bincount(codes).astype(np.float64)
    return float(sizes @ (sizes - 1) / 2)
