"""The methods that a caller chose, with their options, checked against the data."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from pydantic import ValidationError

from varimp.base.arrays import Keys
from varimp.base.errors import InputError, SettingError, suggest
from varimp.base.keys import digest
from varimp.base.messages import option
from varimp.base.settings import Options
from varimp.base.text import listed
from varimp.data.dataset import Dataset
from varimp.methods.forest.fit import fit_forest
from varimp.methods.forest.options import ForestOptions
from varimp.methods.forest.ranked_rows import rank_rows
from varimp.methods.learners.held_out import deal_folds, held_out_r2
from varimp.methods.learners.learner import find_learner
from varimp.methods.learners.options import LearnerOptions
from varimp.methods.linear.measures import LinearOptions, Measure
from varimp.methods.refit.options import RefitOptions
from varimp.methods.registry import METHODS, Feature, Method
from varimp.methods.samples import Samples, Scores
from varimp.numerics.streams import stage_streams

DEFAULT_METHODS = ("shapley", "relative_weights")

_FEATURES: dict[Feature, str] = {
    "groups": "groups, or categories of three or more levels. Leave them out.",
    "controls": "controls. Leave " + option("controls") + " out.",
    "weights": "case weights. Leave " + option("weights") + " out.",
    "clusters": "rows grouped by respondent. Leave " + option("respondent") + " out.",
    "matrix": "a matrix, as it needs rows. Give the table itself.",
    "pairwise": "pairwise deletion, as it needs complete rows. Leave "
    + option("missing", "pairwise")
    + " out.",
}


@dataclass(frozen=True)
class Choice:
    name: str
    method: Method
    options: Options

    @property
    def learner(self) -> str | None:
        return getattr(self.options, "learner", None)

    @property
    def is_linear(self) -> bool:
        return isinstance(self.options, LinearOptions)

    def measuring(self, measure: Measure) -> "Choice":
        """A forest has a measure of its own."""
        if not self.is_linear:
            return self
        return replace(self, options=self.options.model_copy(update={"measure": measure.name}))

    def score(self, samples: Samples, seed: int, draws: range) -> Scores:
        """Draw 0 is the data themselves, and resamples follow."""
        return self.method.score(samples, self.options, self._streams(seed, draws))

    def oob_r2(self, dataset: Dataset, scores: Scores, seed: int, threads: int) -> float | None:
        """How well the forest or learner predicts rows that it has not seen; None for a linear method."""
        if scores.oob_r2 is not None:
            return float(scores.oob_r2[0])
        if not isinstance(self.options, LearnerOptions):
            return None
        rows, stream = dataset.rows(), self._streams(seed, range(1))[0]
        if not self.learner:
            return fit_forest(rank_rows(rows), self.options, stream, workers=threads).oob_r2
        folds = deal_folds(rows, self.options.folds, stream)
        return held_out_r2(folds, find_learner(self.options), range(rows.predictors.shape[1]))

    def total(self, dataset: Dataset, scores: Scores) -> str:
        """What the scores add up to, in words, where that is not the linear model's fit."""
        if not (self.method.adds_up and isinstance(self.options, RefitOptions)):
            return ""
        fit = f"the {'held-out' if self.learner else 'out-of-bag'} R² of refits with all predictors"
        if self.options.game == "forest":
            fit += ", less that with all of them shuffled" + ", which is usually below 0" * (
                not dataset.options.controls
            )
        elif dataset.options.controls:
            fit += ", less that with the controls alone"
        return f"The scores of {self.name} add up to {scores.importance.sum():.4f}: {fit}."

    def _streams(self, seed: int, draws: range) -> Keys:
        return stage_streams(digest(seed, self.name), draws)

    def seconds(self, dataset: Dataset) -> float:
        return self.method.seconds(self.options, dataset.rows_used or 0, len(dataset.players))

    def suited_to(self, dataset: Dataset) -> "Choice":
        """The method as it holds for these data, or an InputError that says what it cannot honour."""
        players, columns = len(dataset.players), len(dataset.joint) - 1
        try:
            method = self.method.given(self.options, players)
            self.options.check(dataset.terms if method.needs_rows else players)
            if isinstance(self.options, ForestOptions) and dataset.rows_used:
                self.options.check_rows(dataset.rows_used)
        except SettingError as error:
            raise InputError(
                f"{self.name}: " + _named(error.key, self.options.model_dump()) + error.message
            ) from None
        for feature in sorted(dataset.features - method.honours):
            able = [name for name, each in METHODS.items() if dataset.features <= each.honours]
            raise InputError(
                f"{self.name} is not defined for "
                + _FEATURES[feature]
                + f" Or use one of {listed(able, 20)}."
            )
        if method.max_predictors is not None and players > method.max_predictors:
            if getattr(self.options, "exact", None):
                raise InputError(
                    f"Exact Shapley values of {players} predictors would never finish: the limit is "
                    f"{method.max_predictors}. Leave " + option("exact", True) + " out, and they are sampled "
                    "to a small, stated error."
                )
            raise InputError(
                f"{self.name} takes at most {method.max_predictors} predictors, not {players}. Use "
                + option("predictors")
                + " or "
                + option("groups")
                + " to have fewer, or another method."
            )
        if not method.needs_rows and dataset.rows_used is not None and dataset.rows_used <= columns + 1:
            raise InputError(
                f"{dataset.source}: {dataset.rows_used} rows are too few for {columns} columns, which would "
                "fit any target exactly. Use fewer predictors. If this is a correlation matrix, add "
                + option("matrix", True)
                + "."
            )
        return replace(self, method=method)


def choose(names: Sequence[str], given: Mapping[str, object], keywords: Iterable[str] = ()) -> list[Choice]:
    """Each option goes to every chosen method that has it. One that none has is refused.

    `keywords` are the caller's other options, one of which may have been meant.
    """
    names = list(dict.fromkeys(part.strip().replace("-", "_") for name in names for part in name.split(",")))
    if not names:
        raise InputError(f"No method is chosen. {suggest('', METHODS)}")
    for name in names:
        if name not in METHODS:
            raise InputError(f"There is no method '{name}'. {suggest(name, METHODS)}")
    given = _with_learner_named(given)
    for key in given:
        takers = [name for name, method in METHODS.items() if key in method.options.model_fields]
        if not takers:
            known = {key for method in METHODS.values() for key in method.options.model_fields}
            raise InputError(f"There is no option '{key}'. {suggest(key, sorted({*known, *keywords}))}")
        if not set(takers) & set(names):
            raise InputError(
                _named([key], given) + f"this is an option of {listed(takers)}, not of {listed(names)}. "
                "Add such a method with " + option("methods") + ", or leave the option out."
            )
    return [Choice(name, METHODS[name], _options(METHODS[name].options, given)) for name in names]


def choose_each(
    methods: Mapping[str, object], given: Mapping[str, object], keywords: Iterable[str]
) -> list[Choice]:
    """Methods with options of their own, as a study gives them. These win over the options for all."""
    choose(list(methods), given, keywords)
    choices = []
    for name, own in methods.items():
        if not isinstance(own := {} if own is None else own, Mapping):
            raise InputError(f"The options of {name} are {own!r}. Give a dict, which may be empty.")
        if "measure" in own:
            raise InputError(
                "One measure holds for all methods. Use " + option("measure", own["measure"]) + "."
            )
        for each in choose([name], {}):
            shared = {key: value for key, value in given.items() if key in each.method.options.model_fields}
            choices += choose([each.name], {**shared, **own})
    return choices


def _with_learner_named(given: Mapping[str, object]) -> Mapping[str, object]:
    """A scikit-learn estimator becomes its class's name and its arguments, as a study gives them."""
    learner = given.get("learner")
    if isinstance(learner, type):
        return {**given, "learner": f"{learner.__module__}:{learner.__name__}"}
    if learner is None or not hasattr(learner, "get_params"):
        return given
    if "learner_options" in given:
        raise InputError(
            "The learner is an estimator with its own arguments. Leave " + option("learner_options") + " out."
        )
    return _with_learner_named(
        {**given, "learner": type(learner), "learner_options": learner.get_params(False)}
    )


def _options(model: type[Options], given: Mapping[str, object]) -> Options:
    own = {key: value for key, value in given.items() if key in model.model_fields}
    try:
        return model.model_validate({k: v.item() if isinstance(v, np.generic) else v for k, v in own.items()})
    except ValidationError as error:
        first = error.errors()[0]
        problem = first["msg"].removeprefix("Value error, ").rstrip(".")
        raise InputError(_named(first["loc"], given) + f"{problem}.") from None


def _named(key: Sequence[str | int], values: Mapping[str, object]) -> str:
    return option(str(key[0]), values.get(str(key[0]))) + ": " if key else ""
