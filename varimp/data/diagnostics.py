"""What an analyst should know before trusting a ranking."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from varimp.data.cases import Cases
from varimp.data.columns import Column
from varimp.data.dataset import Dataset
from varimp.data.screening import is_whole
from varimp.data.wording import listed, option
from varimp.methods.triangle_kernel import NEGLIGIBLE_VARIANCE

_MOST_CODES = 50
_CLEAR_GAIN = 0.02  # in R², beyond what as many meaningless categories would gain


def dependent_sets(dataset: Dataset) -> list[list[str]]:
    """The sets of predictors and controls within which one is an exact combination of the others."""
    values, vectors = np.linalg.eigh(dataset.joint[:-1, :-1])
    null = vectors[:, values <= NEGLIGIBLE_VARIANCE]
    linked = np.abs(null @ null.T) > 1e-7
    sets: list[set[int]] = []
    for column in np.flatnonzero(linked.diagonal()):
        partners = set(np.flatnonzero(linked[column]).tolist())
        sets = [each for each in sets if not each & partners] + [
            partners.union(*(s for s in sets if s & partners))
        ]
    return [list(dict.fromkeys(dataset.column_names[column] for column in sorted(each))) for each in sets]


def dependencies(dataset: Dataset) -> Iterator[str]:
    for names in dependent_sets(dataset):
        yield (
            f"Exactly dependent: {listed(names, 12)}. They share the credit for what they have in common, "
            "unless a control takes it."
        )
    for name, correlation in zip(dataset.column_names[:-1], dataset.joint[-1], strict=False):
        if abs(correlation) > 0.9999:
            yield f"{name} all but copies the target. If it is no driver, use {option('exclude', [name])}."


def better_as_categories(predictors: Sequence[Column], cases: Cases) -> Iterator[str]:
    """Columns of whole numbers that may be codes, since their means explain far more than a line does."""
    for column in predictors:
        if column.levels is not None or len(pd.unique(column.values[:1000])) > _MOST_CODES:
            continue
        rows = ~column.absent & ~np.isnan(cases.values[-1])
        values, outcome = column.values[rows], cases.values[-1, rows]
        places, codes = pd.factorize(values)
        if not (3 <= len(codes) <= min(_MOST_CODES, len(values) / 5) and is_whole(codes)):
            continue
        weights = np.ones(len(values)) if cases.weights is None else cases.weights[rows]
        outcome = outcome - np.average(outcome, weights=weights)
        sizes, sums = np.bincount(places, weights), np.bincount(places, weights * outcome)
        total = weights @ np.square(outcome) or 1.0
        centred = (codes - np.average(codes, weights=sizes)) / np.ptp(codes)
        as_line = (centred @ sums) ** 2 / (sizes @ np.square(centred)) / total
        as_categories = sums @ (sums / sizes) / total
        by_chance = (len(codes) + 5 * np.sqrt(2 * len(codes))) * (1 - as_categories) / len(values)
        if as_categories - by_chance > 2 * as_line + _CLEAR_GAIN:
            yield (
                f"{column.name} fits far better as categories: alone it has R² {as_line:.4f} as a number and "
                f"{as_categories:.3f} as {len(codes)} categories. To take it so, use "
                f"{option('categorical', [column.name])}."
            )
