"""Which rows are used, and what to tell a user who loses many."""

from collections.abc import Sequence

import numpy as np

from varimp.core.arrays import Flags
from varimp.core.errors import InputError
from varimp.core.messages import joined, option
from varimp.core.text import counted
from varimp.data.columns import Column
from varimp.data.dataset import Dataset
from varimp.data.wording import listed

_WORTH_EXCLUDING = 0.6  # the share of the lost rows that must come back


def complete_rows(columns: Sequence[Column], among: Flags) -> Flags:
    rows = among.copy()
    for column in columns:
        if column.has_gaps:
            rows &= ~column.absent
    return rows


def rows_with_a_pair(columns: Sequence[Column], among: Flags) -> Flags:
    present = np.zeros(len(among), np.int16)
    for column in columns:
        present += ~column.absent
    return among & (present >= 2)


def gaps(columns: Sequence[Column]) -> str:
    """The columns with most missing values, and how many."""
    return listed([f"{each.name} ({each.gaps:,})" for each in _by_gaps(columns)], 6)


def ways_out(predictors: Sequence[Column], usable: Flags, rules: Sequence[str]) -> str:
    """The options that keep more rows. `usable` marks the rows that have all but the predictors."""
    ways = []
    numbers = [column for column in predictors if column.levels is None]
    complete = np.count_nonzero(complete_rows(predictors, usable))
    if (kept := int(np.count_nonzero(complete_rows(numbers, usable)))) > complete:
        ways.append(
            option("missing", "level")
            + f" makes missing a category of its own and keeps {counted(kept, 'row')}"
        )
    worst = [column.name for column in _by_gaps(predictors)]
    for count in range(1, min(len(worst), len(predictors) // 2, 12) + 1):
        others = [each for each in predictors if each.name not in worst[:count]]
        kept = int(np.count_nonzero(complete_rows(others, usable)))
        if kept - complete >= _WORTH_EXCLUDING * (np.count_nonzero(usable) - complete):
            ways.append(option("exclude", worst[:count]) + f" keeps {counted(kept, 'row')}")
            break
    if "pairwise" in rules:
        ways.append(
            option("missing", "pairwise") + " takes each correlation from the rows that have both columns"
        )
    return " Ways out: " + joined("; ", ways) + "." if ways else ""


def check_pairs(dataset: Dataset) -> str:
    """Refuse a pair that has no correlation; else say how many rows the correlations rest on."""
    assert dataset.design is not None
    common = dataset.design.moments.counts[0]
    first, second = (dataset.column_names[place] for place in np.argwhere(common == common.min())[-1])
    if common.min() < 3:
        raise InputError(
            f"{dataset.source}: fewer than 3 rows have both {first} and {second}, "
            "so they have no correlation. Leave one out with " + option("exclude") + "."
        )
    return (
        f"Each correlation uses the rows that have both columns: typically {np.median(common):,.0f}, "
        f"and as few as {common.min():,.0f} for {first} with {second}."
    )


def _by_gaps(columns: Sequence[Column]) -> list[Column]:
    return sorted((each for each in columns if each.has_gaps), key=lambda each: -each.gaps)
