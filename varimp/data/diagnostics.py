"""What an analyst should know before trusting a ranking."""

from collections.abc import Iterator

import numpy as np

from varimp.base.messages import option
from varimp.data.dataset import Dataset
from varimp.data.wording import listed
from varimp.methods.linear.triangle_kernel import NEGLIGIBLE_VARIANCE


def dependent_sets(dataset: Dataset) -> list[list[str]]:
    """The sets of predictors and controls within which one is an exact combination of the others."""
    values, vectors = dataset.spectrum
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
            f"Exactly dependent: {listed(names, 12)}. The data cannot tell which of them deserves the "
            "credit for what they have in common."
        )
    for name, correlation in zip(dataset.column_names[:-1], dataset.joint[-1], strict=False):
        if abs(correlation) > 0.9999:
            yield (
                f"{name} all but copies the target. If it is no driver, use "
                + option("exclude", [name])
                + "."
            )
