"""The game that a caller chose, on a table and on resamples of its rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from varimp.api.explain_methods import Choice, choose
from varimp.core.arrays import Floats
from varimp.core.errors import InputError, suggest
from varimp.core.text import counted
from varimp.data.dataset import Dataset
from varimp.data.fingerprint import fingerprint
from varimp.data.validity import are_valid
from varimp.games.game import Game
from varimp.methods.learner import Learner, find_learner
from varimp.methods.linear_game import LinearGame
from varimp.methods.refit_game import RefitGame
from varimp.methods.refit_options import RefitOptions

GAMES = ("forest", "raw_forest", "linear")
MAX_PREDICTORS = 60

_DEFINITION = 1  # raise it in a release that gives other fits for the same data and options


def choose_game(game: object, given: Mapping[str, object]) -> Choice:
    """The method whose options and limits the game shares. A learner may stand for the game."""
    if hasattr(game, "fit"):
        game, given = "forest", {**given, "learner": game}
    if game not in GAMES:
        raise InputError(f"There is no game {game!r}. {suggest(game, GAMES)} Name a learner with --learner.")
    for key in given:
        if key not in RefitOptions.model_fields:
            raise InputError(f"There is no option '{key}'. {suggest(key, RefitOptions.model_fields)}")
        if game == "linear":
            raise InputError(f"--{key.replace('_', '-')} has no effect on the linear game. Leave it out.")
    chosen = (
        choose(["shapley"], {}) if game == "linear" else choose(["forest_shapley"], {**given, "game": game})
    )
    return replace(chosen[0], name=f"The {game} game")


@dataclass(frozen=True)
class DataGame:
    dataset: Dataset
    options: RefitOptions | None  # None for the linear game
    learner: Learner | None

    @classmethod
    def of(cls, choice: Choice, dataset: Dataset) -> "DataGame":
        if not 2 <= len(dataset.players) <= MAX_PREDICTORS:
            raise InputError(
                f"{dataset.source}: interplay needs 2 to {MAX_PREDICTORS} predictors, not "
                f"{len(dataset.players)}. Choose them with --predictors or --group."
            )
        options = choice.suited_to(dataset).options
        if not isinstance(options, RefitOptions):
            return cls(dataset, None, None)
        return cls(dataset, options, find_learner(options) if options.learner else None)

    @property
    def name(self) -> str:
        return self.options.game if self.options else "linear"

    @property
    def words(self) -> str:
        if self.options is None:
            return "the R² of linear regressions"
        left_out = "shuffled" if self.name == "forest" else "dropped"
        model = (
            f"the R² of {self.learner.code.name} on {self.options.folds} held-out folds"
            if self.learner
            else f"the out-of-bag R² of forests of {counted(self.options.trees, 'tree')}"
        )
        return f"{model}, with the predictors that are left out {left_out}"

    @property
    def units(self) -> int:
        """How many independent rows or clusters there are."""
        clusters = self.dataset.clusters
        return (self.dataset.rows_used or 0) if clusters is None else int(clusters.max()) + 1

    @property
    def closeness(self) -> Floats:
        """(player, player): the largest absolute correlation between their columns."""
        starts, size = [player[0] for player in self.dataset.players], self.dataset.player_columns
        by_column = np.abs(self.dataset.joint[:size, :size]).round(9)
        return np.maximum.reduceat(np.maximum.reduceat(by_column, starts), starts, axis=1)

    def game(self, counts: Floats | None = None) -> Game:
        """`counts` says how often a resample holds each row. They act as weights, so no row is copied."""
        dataset = self.dataset
        if self.options is not None:
            rows = dataset.rows() if counts is None else dataset.rows().resampled(counts)
            return RefitGame(rows, dataset.players, self.options, self.learner)
        if counts is None or dataset.cases is None:
            return LinearGame(dataset.samples_from(dataset.joint[None]))
        joints = dataset.cases.correlations(counts[None])
        if not (dataset.cases.complete or are_valid(joints).all()):
            raise InputError("Pairwise deletion gave a resample an impossible matrix. Use fewer predictors.")
        return LinearGame(dataset.samples_from(joints))

    def identity(self) -> dict[str, Any]:
        """All that a subset's value depends on, besides its stream."""
        identity: dict[str, Any] = {
            "data": fingerprint(self.dataset),
            "game": self.name,
            "definition": _DEFINITION,
        }
        if self.options is not None:
            identity |= self.options.model_dump(exclude={"learner_options", "fits"})
        if self.learner is not None:
            identity["learner_options"] = repr(sorted(self.learner.arguments.items()))
            identity["learner_code"] = self.learner.code.fingerprint
        return identity
