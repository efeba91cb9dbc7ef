"""The record of a method that fits a model to each sample's rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from varimp.base.arrays import Keys
from varimp.base.errors import InputError
from varimp.base.settings import Options
from varimp.methods.features import WITH_ROWS, Features
from varimp.methods.method import WITH_ERRORS, Method
from varimp.methods.model import Estimate, FindCode, Model, find_in_working_folder
from varimp.methods.samples import Players, Rows, Samples, Scores


@dataclass(frozen=True)
class Fitting:
    """All that is known when one sample is scored, but for the options."""

    model: Model
    rows: Rows
    players: Players
    stream: Keys
    workers: int


@dataclass(frozen=True)
class _OnRows:
    estimate: Callable[[Fitting, Any], Estimate]
    cost: Callable[[Any, Any, int, int], float]
    model_of: Callable[[Any, FindCode], Model]
    own_adapt: Callable[[Method, Any, Features], Method] | None
    model: Model | None = None  # once it is bound

    def adapt(self, method: Method, options: Options, features: Features, find: FindCode) -> Method:
        model = self.model_of(options, find)
        model.check(features)
        bound, honours = replace(self, model=model), method.honours
        method = replace(
            method,
            score=bound.score,
            seconds=bound.seconds,
            honours=honours if model.takes_weights else honours - {"weights"},
            model=model,
            code=model.code,
        )
        return self.own_adapt(method, options, features) if self.own_adapt else method

    def seconds(self, options: Options, rows: int, players: int) -> float:
        return self.cost(self._model(options), options, rows, players)

    def score(self, samples: Samples, options: Options, streams: Keys) -> Scores:
        importance, error = np.full((2, len(samples), len(samples.players)), np.nan)
        model, oob_r2, failures = self._model(options), np.full(len(samples), np.nan), {}
        for place in range(len(samples)):
            try:
                if samples.rows is None:
                    raise InputError("A forest needs rows, not only correlations. Give it a sample.")
                fitting = Fitting(
                    model, samples.rows(place), samples.players, streams[place], samples.workers
                )
                importance[place], error[place], oob_r2[place] = self.estimate(fitting, options)
            except InputError as problem:
                failures[place] = str(problem)
        return Scores(importance, error, failures, None if np.isnan(oob_r2).all() else oob_r2)

    def _model(self, options: Options) -> Model:
        return self.model or self.model_of(options, find_in_working_folder)


def method_on_rows(
    name: str,
    summary: str,
    estimate: Callable[[Fitting, Any], Estimate],
    seconds: Callable[[Any, Any, int, int], float],
    model: Callable[[Any, FindCode], Model],
    adapt: Callable[[Method, Any, Features], Method] | None = None,
    **more: Any,
) -> Method:
    """`model` makes one from the options, and `seconds` takes that, the options, the rows and the players.

    `more` are other fields of the record. An InputError from `estimate` fails that sample alone.
    """
    parts = _OnRows(estimate, seconds, model, adapt)
    usual: dict[str, Any] = {"honours": WITH_ROWS, "outputs": WITH_ERRORS}
    return Method(name, summary, parts.score, parts.seconds, adapt=parts.adapt, **usual | more)
