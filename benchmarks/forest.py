"""Forest permutation importance beside Intel's oneDAL, on one core and with the same settings."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import daal4py
import numpy as np
import pandas as pd

from benchmarks.timing import Comparison
from varimp.core.arrays import Floats
from varimp.methods.forest_public import forest_permutation

TREES, MIN_LEAF = 100, 5
BEIJING = Path(__file__).parents[2] / "shared" / "data" / "beijing.csv"
NOT_PREDICTORS = ["Cid", "tradeTime", "floor", "communityAverage"]


def tables() -> Iterator[tuple[str, Floats, Floats]]:
    """Linear outcomes of correlated normal predictors, and house prices where that file is at hand."""
    for rows, columns in [(200, 5), (1_000, 10), (10_000, 18)]:
        random = np.random.default_rng(rows)
        predictors = 0.7**0.5 * random.normal(size=(rows, columns)) + 0.3**0.5 * random.normal(size=(rows, 1))
        signal = predictors @ random.normal(size=columns)
        yield f"{rows:,}×{columns}", predictors, signal / signal.std() + random.normal(size=rows)
    if BEIJING.exists():
        houses = pd.read_csv(BEIJING, index_col=0).drop(columns=NOT_PREDICTORS).dropna()
        price = houses.pop("totalPrice").to_numpy()
        yield "beijing.csv", np.ascontiguousarray(houses, np.float64), np.log(price)


def onedal_forest(predictors: Floats, outcome: Floats) -> object:
    training = daal4py.decision_forest_regression_training(
        method="hist",
        nTrees=TREES,
        bootstrap=True,
        featuresPerNode=max(1, predictors.shape[1] // 3),
        minObservationsInLeafNode=MIN_LEAF,
        varImportance="MDA_Raw",
        resultsToCompute="computeOutOfBagError",
    )
    return training.compute(predictors, outcome[:, None])


def comparisons() -> Iterator[Comparison]:
    daal4py.daalinit(1)
    for name, predictors, outcome in tables():
        yield Comparison(
            work=f"forest permutation importance, {TREES} trees, {name}",
            peer="oneDAL",
            ours=partial(forest_permutation, predictors, outcome, TREES, min_leaf=MIN_LEAF, workers=1),
            theirs=partial(onedal_forest, predictors, outcome),
            target=6,
        )
