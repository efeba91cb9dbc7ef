"""What a method on rows fits: the built-in forest, or a learner. It is judged on rows it has not seen."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from varimp.base.arrays import Floats, Integers, Keys
from varimp.methods.features import Features
from varimp.methods.samples import Players, Rows
from varimp.usercode.function import UserFunction, find_function

FindCode = Callable[[str], UserFunction]

Shuffles = list[tuple[list[int], Integers]]
"""Sets of columns, and with each, for every row, the row whose values it gets."""


def find_in_working_folder(spelling: str) -> UserFunction:
    return find_function(spelling, Path.cwd())


class Estimate(NamedTuple):
    """One sample's scores, by player."""

    importance: Floats
    standard_error: Floats
    oob_r2: float = np.nan  # where they all come from one forest


class Refits(Protocol):
    """One sample, made ready for many fits. The columns are the model's own: a category may be one."""

    @property
    def columns(self) -> int: ...

    def columns_of(self, player: tuple[int, ...]) -> list[int]: ...

    def r2(self, columns: list[int], shuffles: Shuffles, stream: Keys) -> float: ...


class Model(Protocol):
    @property
    def name(self) -> str | None:
        """As the user gave it; None for the built-in forest."""

    @property
    def code(self) -> UserFunction | None: ...

    @property
    def unseen(self) -> str:
        """The word for the rows on which it is judged, such as "out-of-bag"."""

    @property
    def words(self) -> str:
        """Its fit, for the reader of a result."""

    @property
    def identity(self) -> dict[str, str]:
        """What its fits depend on that its options do not spell out."""

    @property
    def takes_weights(self) -> bool: ...

    def check(self, features: Features) -> None:
        """Raise a SettingError if it cannot be fitted to such data."""

    def r2(self, rows: Rows, stream: Keys, workers: int) -> float:
        """With all columns."""

    def permutation(self, rows: Rows, players: Players, stream: Keys, workers: int) -> Estimate:
        """The rise in squared error when each player is shuffled."""

    def refits(self, rows: Rows) -> Refits:
        """Of rows that all have some weight."""

    def columns_in(self, rows: Rows) -> int:
        """How many columns it makes of these."""

    def permutation_seconds(self, rows: int, columns: int) -> float: ...

    def refit_seconds(self, rows: int, columns: int) -> float: ...
