"""The settings of games in which a forest or another learner is refitted on each subset."""

from typing import Literal

from pydantic import Field

from varimp.base.errors import SettingError
from varimp.base.settings import Whole
from varimp.games.pairs import fewest_fits
from varimp.methods.learners.options import LearnerOptions

MOST_FITS = 200_000

_USUAL_FITS, _USUAL_FITS_EACH, _USUAL_BATCHES = 1024, 40, 4


class RefitOptions(LearnerOptions):
    """A forest that is grown anew on each subset of the predictors, and scored out of bag."""

    trees: Whole = Field(default=100, ge=1, le=1_000_000, description="Trees in each forest.")
    game: Literal["forest", "raw_forest"] = Field(
        default="forest",
        description="`forest` keeps the predictors that are left out, shuffled, so that a useless one is "
        "worth nothing. `raw_forest` drops them.",
    )

    def check_players(self, players: int) -> None:
        """Raise SettingError unless these options suit that many players."""


class ForestShapleyOptions(RefitOptions):
    """Shapley values of the refitted forest's out-of-bag R²."""

    fits: Whole | None = Field(
        default=None,
        ge=2,
        le=MOST_FITS,
        description="Forests to grow. With one for every subset, all subsets are fitted, in two batches or "
        f"more. By default {_USUAL_BATCHES} for each subset, up to {_USUAL_FITS:,} or {_USUAL_FITS_EACH} "
        "for each predictor.",
    )

    def budget(self, players: int) -> int:
        return self.fits or min(_USUAL_BATCHES << players, max(_USUAL_FITS, _USUAL_FITS_EACH * players))

    def check_players(self, players: int) -> None:
        if self.budget(players) < fewest_fits(players):
            raise SettingError(f"{players} predictors need at least {fewest_fits(players)} fits.", "fits")


class ForestDropOneOptions(RefitOptions):
    """The loss in out-of-bag R² when the forest is refitted without a predictor."""

    batches: Whole = Field(
        default=10,
        ge=2,
        le=10_000,
        description="Independent forests for each subset. Their spread gives the error.",
    )
