"""The measures of fit that a linear method can share out."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from varimp.base.settings import Options
from varimp.methods.linear.chance import Chance
from varimp.methods.samples import Samples

MeasureName = Literal["r2", "adjusted_r2"]


@dataclass(frozen=True)
class Measure:
    name: MeasureName
    words: str
    meaning: str  # for the reader of its scores
    chance: Callable[[Samples], Chance | None]  # what it takes off R²; a population owes nothing to chance


PLAIN = Measure("r2", "R²", "Linear methods measure plain R².", lambda samples: None)
ADJUSTED = Measure(
    "adjusted_r2",
    "adjusted R²",
    "Linear methods measure adjusted R²: chance fit is taken off, so a score can be below 0.",
    lambda samples: samples.chance() if samples.chance else None,
)

MEASURES: dict[str, Measure] = {each.name: each for each in (PLAIN, ADJUSTED)}


class LinearOptions(Options):
    """What every linear method takes."""

    measure: MeasureName = Field(
        default="r2",
        description="`r2`, or `adjusted_r2`, which takes off what each column explains by chance and so is "
        "fair to categories and groups. In a population the two are the same.",
    )
