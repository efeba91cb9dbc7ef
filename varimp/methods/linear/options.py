"""The list of measures, the option that chooses one, and the record of a method that shares it out."""

from collections.abc import Callable
from functools import partial
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from varimp.base.arrays import Keys
from varimp.base.settings import Options
from varimp.methods.features import EVERY_FEATURE
from varimp.methods.linear.chance import Chance
from varimp.methods.linear.measures import PLAIN, Measure
from varimp.methods.linear.regression import regression_seconds
from varimp.methods.method import Method
from varimp.methods.samples import Samples, Scores

_RECORDS = (
    "varimp.methods.linear.measures:PLAIN",
    "varimp.methods.linear.measures:ADJUSTED",
)

MEASURES: dict[str, Measure] = {measure.name: measure for measure in map(resolve_name, _RECORDS)}

if TYPE_CHECKING:
    MeasureName = str
else:
    MeasureName = Literal[*MEASURES]

LinearScores = Callable[[Samples, Chance | None], Scores]


class LinearOptions(Options):
    """What every linear method takes."""

    measure: MeasureName = Field(
        default=PLAIN.name,
        description=" ".join(f"`{name}` {each.summary}" for name, each in MEASURES.items())
        + " In a population they are the same.",
    )

    def chance(self, samples: Samples) -> Chance | None:
        return MEASURES[self.measure].chance(samples)


def linear_method(
    name: str,
    summary: str,
    scores: LinearScores,
    seconds: Callable[[int], float] = regression_seconds,
    **more: Any,
) -> Method:
    """`scores` takes off whatever chance it is given, and `more` are other fields of the record."""
    usual: dict[str, Any] = {
        "options": LinearOptions,
        "honours": EVERY_FEATURE,
        "truth": partial(_in_populations, scores),
    }
    return Method(name, summary, partial(_score, scores), partial(_seconds, seconds), **usual | more)


def _score(scores: LinearScores, samples: Samples, options: LinearOptions, streams: Keys) -> Scores:
    return scores(samples, options.chance(samples))


def _in_populations(scores: LinearScores, populations: Samples) -> Scores:
    return scores(populations, None)


def _seconds(seconds: Callable[[int], float], options: Options, rows: int, players: int) -> float:
    return seconds(players)
