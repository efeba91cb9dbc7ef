"""The measures of fit that a linear method can share out. options.py lists them."""

from collections.abc import Callable
from dataclasses import dataclass

from varimp.methods.linear.chance import Chance
from varimp.methods.samples import Samples


@dataclass(frozen=True)
class Measure:
    name: str
    words: str
    summary: str  # follows its name in the reference
    meaning: str  # for the reader of its scores
    chance: Callable[[Samples], Chance | None]  # what it takes off R²; a population owes nothing to chance


PLAIN = Measure("r2", "R²", "is plain R².", "Linear methods measure plain R².", lambda samples: None)
ADJUSTED = Measure(
    "adjusted_r2",
    "adjusted R²",
    "takes off what each column explains by chance, and so is fair to categories and groups.",
    "Linear methods measure adjusted R²: chance fit is taken off, so a score can be below 0.",
    lambda samples: samples.chance() if samples.chance else None,
)
