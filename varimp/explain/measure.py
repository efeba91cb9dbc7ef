"""The measure whose value the linear methods share out in one table."""

from collections.abc import Iterator
from typing import NamedTuple

from varimp.base.errors import InputError, suggest
from varimp.base.messages import option
from varimp.base.text import listed
from varimp.data.dataset import Dataset
from varimp.methods.linear.adjustment import adjusted_total, rank_shares
from varimp.methods.linear.measures import ADJUSTED, PLAIN, Measure
from varimp.methods.linear.options import MEASURES

_LEAST_ROOM = 1e-9
_ROWS_PER_COLUMN = 5  # below this, chance accounts for much of R²


class Fit(NamedTuple):
    whole: float
    controls: float


def check_measure(name: object) -> None:
    if name is not None and not (isinstance(name, str) and name in MEASURES):
        raise InputError(f"There is no measure {name!r}. {suggest(name, MEASURES)}")


def fair_measure(dataset: Dataset) -> Measure:
    """Chance favours a predictor with more columns. A matrix does not say by how much."""
    return ADJUSTED if "groups" in dataset.features.has and dataset.cases is not None else PLAIN


def measure_for(dataset: Dataset, name: str | None) -> Measure:
    measure = fair_measure(dataset) if name is None else MEASURES[name]
    if measure is PLAIN:
        return measure
    if dataset.cases is None:
        raise InputError(
            f"{dataset.source}: {measure.words} needs the rows, and a matrix has none. Give the table "
            "itself, or leave " + option("measure") + " out."
        )
    sample = dataset.as_sample()
    if (chance := measure.chance(sample)) is not None:
        room = chance.room[0] - rank_shares(sample, chance)[0] @ chance.rate[0].clip(0)
        if not room > _LEAST_ROOM:
            raise InputError(
                f"{dataset.source}: the rows are too few for {len(dataset.joint) - 1} columns, which would "
                "fit any target by chance. Use fewer predictors, or merge a category's rare levels."
            )
    return measure


def fit_by(measure: Measure, dataset: Dataset) -> Fit:
    sample = dataset.as_sample()
    if (chance := measure.chance(sample)) is None:
        return Fit(dataset.r2, dataset.controls_r2)
    controls = float(1 - chance.unexplained[0])
    return Fit(controls + float(adjusted_total(sample, chance)[0]), controls)


def notes_on_chance(measure: Measure, dataset: Dataset) -> Iterator[str]:
    wide = [name for name, player in zip(dataset.names, dataset.players, strict=True) if len(player) > 1]
    if measure is PLAIN and wide:
        remedy = (
            "A matrix does not tell how much: give the table itself."
            if dataset.cases is None
            else option("measure", ADJUSTED.name) + " takes that off."
        )
        yield f"Plain R² favours {listed(wide)}, as every column explains a little by chance. " + remedy
    if dataset.counted_cases:
        yield (
            f"{dataset.options.weights} is taken to count cases, {dataset.counted_cases:,} in all, as the "
            "rows list combinations of values."
        )
    elif measure is not PLAIN and dataset.options.weights:
        yield (
            f"Adjusted R² takes each row for one case, whatever its {dataset.options.weights}. If the "
            "weights count cases, repeat the rows instead."
        )
    rows, columns = dataset.counted_cases or dataset.rows_used or 0, len(dataset.joint) - 1
    if columns + 1 < rows < _ROWS_PER_COLUMN * columns:
        yield (
            f"With {rows:,} rows for {columns:,} columns, chance alone would give a plain R² near "
            f"{columns / (rows - 1):.2f}. Judge the ranking by bootstrap intervals."
        )
