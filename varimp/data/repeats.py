"""What equal rows mean: copies, which must stay together, or the lack of them, as in a frequency table.

Raw cases that take few values repeat each other at least as often as independent columns would make them.
Copies repeat far more. A frequency table lists each combination once, so its rows repeat far less.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from varimp.base.arrays import Floats, Integers
from varimp.data.cases import Cases
from varimp.data.columns import Numbers

_CHANCE_OF_A_TWIN = 0.1  # above this, an equal row is to be expected
_LARGEST_CLUSTER = 0.1  # as a share of the rows
_DOUBT = 0.01  # the chance that raw cases repeat so little
_FEW_ROWS = 30  # too few for a weighted survey, so a table near this size needs less proof


def clusters_of(cases: Cases) -> Integers | None:
    """Each row's cluster of copies or of one respondent, from 0, or None where every row stands alone."""
    copies = _copies(cases)
    if copies is None or cases.respondents is None:
        return cases.respondents if copies is None else copies
    joined = _joined(cases.respondents, copies)
    # Equal answers that chain respondent to respondent are not copies.
    largest = max(_LARGEST_CLUSTER * len(cases), 2 * np.bincount(cases.respondents).max())
    return joined if np.bincount(joined).max() <= largest else cases.respondents


def _copies(cases: Cases) -> Integers | None:
    """Equal rows are copies if columns that were independent would seldom give that row a twin."""
    patterns, expected = np.zeros(len(cases), np.int64), np.full(len(cases), len(cases) - 1.0)
    for column in cases.values:
        value_of_row, distinct = pd.factorize(column)
        patterns = pd.factorize(patterns * len(distinct) + value_of_row)[0]
        if patterns.max() == len(cases) - 1:
            return None
        expected *= (np.bincount(value_of_row)[value_of_row] - 1) / (len(cases) - 1)
    apart = len(cases) + np.arange(len(cases))
    clusters: Integers = pd.factorize(np.where(expected < _CHANCE_OF_A_TWIN, patterns, apart))[0]
    return clusters if clusters.max() < len(cases) - 1 else None


def _joined(first: Integers, second: Integers) -> Integers:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    size = 2 * len(first)
    links = coo_array((np.ones(len(first)), (first, len(first) + second)), shape=(size, size))
    joined: Integers = pd.factorize(connected_components(links, directed=False)[1][first])[0]
    return joined


def counted_cases(weights: Floats, columns: Iterable[Numbers]) -> int | None:
    """The number of cases in a frequency table, and None for any other."""
    if weights.max() <= 1 or (weights % 1).any():
        return None
    from scipy.special import pdtr  # slow to load, and few weights are whole numbers

    patterns = np.zeros(len(weights), np.int64)
    pairs = expected = _equal_pairs(patterns)
    for column in columns:
        value_of_row, distinct = pd.factorize(column, use_na_sentinel=False)
        expected *= _equal_pairs(value_of_row) / pairs
        if expected < 1:
            return None
        patterns = pd.factorize(patterns * len(distinct) + value_of_row)[0]
    doubt = max(_DOUBT, (_FEW_ROWS / len(weights)) ** 2)
    return int(weights.sum()) if pdtr(_equal_pairs(patterns), expected) < doubt else None


def _equal_pairs(codes: Integers) -> float:
    sizes = np.bincount(codes).astype(np.float64)
    return float(sizes @ (sizes - 1) / 2)
