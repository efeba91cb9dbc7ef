"""Rows that must enter or miss a tree's bag together: copies of a row, and rows of one respondent."""

import numpy as np
import pandas as pd

from varimp.base.arrays import Integers
from varimp.data.cases import Cases

_CHANCE_OF_A_TWIN = 0.1  # above this, an equal row is to be expected
_LARGEST_CLUSTER = 0.1  # as a share of the rows


def clusters_of(cases: Cases) -> Integers | None:
    """Each row's cluster, from 0, or None where every row stands alone."""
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
        places, distinct = pd.factorize(column)
        patterns = pd.factorize(patterns * len(distinct) + places)[0]
        if patterns.max() == len(cases) - 1:
            return None
        expected *= (np.bincount(places)[places] - 1) / (len(cases) - 1)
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
