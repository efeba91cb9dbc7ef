"""A user's own function as a method. The names of its arguments say what it is given."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import ConfigDict

from varimp.base.arrays import Floats, Keys
from varimp.base.errors import Raised, SettingError
from varimp.base.settings import Options
from varimp.methods.features import EVERY_FEATURE, Feature
from varimp.methods.method import Method
from varimp.methods.samples import Samples, Scores
from varimp.numerics.streams import uniforms
from varimp.usercode.function import UserFunction

_ROWS = ("X", "x", "y")
_INPUTS = (*_ROWS, "correlations", "validities", "rng")
_SECONDS_WITH_ROWS, _SECONDS_WITHOUT = 0.05, 0.002


class UsersOptions(Options):
    model_config = ConfigDict(extra="allow")


@dataclass(frozen=True)
class _Caller:
    function: UserFunction
    inputs: list[str]
    options: dict[str, Any]
    guessed_seconds: float

    def _score_one(self, samples: Samples, place: int, chance: float) -> Floats:
        given: dict[str, Any] = {
            "correlations": samples.correlations[place],
            "validities": samples.validities[place],
        }
        if samples.rows and set(self.inputs) & set(_ROWS):
            rows = samples.rows(place)
            given |= {"X": rows.predictors, "x": rows.predictors, "y": rows.outcome}
        scores = self.function.call({name: given.get(name) for name in self.inputs} | self.options, chance)
        if scores.shape != (len(samples.players),):
            raise Raised(f"the scores have the shape {scores.shape}; return one for each predictor")
        return scores

    def score(self, samples: Samples, options: Options | None = None, streams: Keys | None = None) -> Scores:
        streams = np.zeros((len(samples), 2), np.uint64) if streams is None else streams
        scores = Scores(np.full((len(samples), len(samples.players)), np.nan))
        for place, chance in enumerate(uniforms(streams)):
            try:
                scores.importance[place] = self._score_one(samples, place, chance)
            except Raised as error:
                scores.failures[place] = str(error)
        return scores

    def seconds(self, options: Options, rows: int, predictors: int) -> float:
        return self.guessed_seconds


def users_method(function: UserFunction, given: Options) -> tuple[Method, Options]:
    """The method and its options. `seconds` is the user's guess at its cost, which only sizes jobs."""
    written = given.model_extra or {}
    options = {name: value for name, value in written.items() if name != "seconds"}
    inputs = function.inputs(_INPUTS, options)
    if not set(inputs) - {"rng"}:
        raise SettingError(
            f"{function.name} takes no data. Name its arguments X and y, or correlations and validities."
        )
    needs_rows = any(name in _ROWS for name in inputs)
    seconds = written.get("seconds", _SECONDS_WITH_ROWS if needs_rows else _SECONDS_WITHOUT)
    if type(seconds) not in (int, float) or not seconds > 0:
        raise SettingError("this must be a number above 0: about how long one call takes.", "seconds")
    caller = _Caller(function, inputs, options, seconds)
    truth = None if needs_rows or "rng" in inputs else caller.score
    # Controls and weights are already in the correlations. No function is told of players or weights.
    honours: frozenset[Feature] = frozenset({"clusters"}) if needs_rows else EVERY_FEATURE - {"groups"}
    method = Method(
        function.spelling, "", caller.score, caller.seconds, honours=honours, truth=truth, code=function
    )
    return method, UsersOptions(**options)
