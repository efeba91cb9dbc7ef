"""The methods that a caller chose, with their options, checked against the data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import ValidationError

from varimp.core.errors import InputError, SettingError, suggest
from varimp.core.settings import Options, digest
from varimp.core.streams import stage_streams
from varimp.data.dataset import Dataset
from varimp.data.wording import listed
from varimp.methods.samples import Samples, Scores
from varimp.methods.table import METHODS, Method

DEFAULT_METHODS = ("shapley", "relative_weights")


@dataclass(frozen=True)
class Choice:
    name: str
    method: Method
    options: Options

    def score(self, samples: Samples, seed: int, draws: range) -> Scores:
        """Draw 0 is the data themselves, and resamples follow."""
        return self.method.score(samples, self.options, stage_streams(digest(seed, self.name), draws))

    def seconds(self, dataset: Dataset) -> float:
        return self.method.seconds(self.options, dataset.rows_used or 0, len(dataset.players))

    def check(self, dataset: Dataset) -> None:
        players, limit = len(dataset.players), self.method.max_predictors
        if limit is not None and players > limit:
            raise InputError(
                f"{self.name} takes at most {limit} predictors, not {players}. "
                "Use --predictors or --group to have fewer, or another method."
            )
        columns = len(dataset.joint) - 1
        if self.method.needs_rows:
            dataset.complete_cases(self.name)
        elif dataset.rows_used is not None and dataset.rows_used <= columns + 1:
            raise InputError(
                f"{dataset.source}: {dataset.rows_used} rows are too few for {columns} columns, which would "
                "fit any target exactly. Use fewer predictors. If this is a correlation matrix, add --matrix."
            )
        try:
            self.options.check(columns if self.method.needs_rows else players)
        except SettingError as error:
            raise InputError(f"{self.name}: {_flag(error.key)}{error}") from None


def choose(names: Sequence[str], given: Mapping[str, object]) -> list[Choice]:
    """Each option goes to every chosen method that has it. One that none has is refused."""
    names = list(dict.fromkeys(part.strip().replace("-", "_") for name in names for part in name.split(",")))
    if not names:
        raise InputError(f"No method is chosen. {suggest('', METHODS)}")
    for name in names:
        if name not in METHODS:
            raise InputError(f"There is no method '{name}'. {suggest(name, METHODS)}")
    for key in given:
        takers = [name for name, method in METHODS.items() if key in method.options.model_fields]
        if not takers:
            known = {key for method in METHODS.values() for key in method.options.model_fields}
            raise InputError(f"There is no option '{key}'. {suggest(key, sorted(known))}")
        if not set(takers) & set(names):
            raise InputError(
                f"{_flag([key])}this is an option of {listed(takers)}, not of {listed(names)}. "
                "Add such a method with --methods, or leave the option out."
            )
    return [Choice(name, METHODS[name], _options(METHODS[name].options, given)) for name in names]


def _options(model: type[Options], given: Mapping[str, object]) -> Options:
    own = {key: value for key, value in given.items() if key in model.model_fields}
    try:
        return model.model_validate({k: v.item() if isinstance(v, np.generic) else v for k, v in own.items()})
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{_flag(first['loc'])}{first['msg'].removeprefix('Value error, ')}.") from None


def _flag(key: Sequence[str | int]) -> str:
    return f"--{str(key[0]).replace('_', '-')}: " if key else ""
