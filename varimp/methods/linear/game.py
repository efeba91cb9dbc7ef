"""The linear game: a subset is worth the R², or adjusted R², of a regression on it."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from varimp.base.arrays import Flags, Floats, Keys
from varimp.methods.linear.adjustment import without_empty
from varimp.methods.linear.chance import Chance
from varimp.methods.linear.triangle_kernel import NEGLIGIBLE_VARIANCE
from varimp.methods.samples import Players, Samples, column_bounds, joint_matrix

_MOST_CELLS = 1 << 23  # in one stack of matrices
_MOST_TABLED_PLAYERS = 20


@dataclass(frozen=True)
class LinearGame:
    sample: Samples  # a batch of one
    chance: Chance | None = None

    @property
    def noisy(self) -> bool:
        return False

    @property
    def seconds(self) -> float:
        """About how long one fit takes."""
        return float(1e-6 + 2e-9 * self.sample.validities.shape[1] ** 3)

    def values(self, subsets: Flags, streams: Keys) -> Floats:
        players = self.sample.players
        joint, prices, values = self._joint(players), self._prices(players), []
        for block in np.array_split(subsets, 1 + len(subsets) * joint.size // _MOST_CELLS):
            stack = np.broadcast_to(joint, (len(block), *joint.shape))
            columns = block.repeat(list(map(len, players)), axis=1)
            for entering in columns.T:
                stack, entering[:] = _without_first(stack, entering)
            values.append(self._measured(stack[:, 0, 0], columns @ prices))
        return np.concatenate(values)

    @property
    def table_is_affordable(self) -> bool:
        players = self._widest_first()
        left = self.sample.validities.shape[1] + 1 - column_bounds(players)
        return len(players) <= _MOST_TABLED_PLAYERS and all(
            int(size) ** 2 << decided <= _MOST_CELLS for decided, size in enumerate(left)
        )

    def table(self) -> Floats:
        """Every subset's value. Bit i of a place marks player i."""
        players = self._widest_first()
        stack, prices = self._joint(players)[None], self._prices(players)
        costs = np.zeros((1, prices.shape[1]))
        for start, end in pairwise(column_bounds(players)):
            within, more = stack, costs
            for price in prices[start:end]:
                within, entered = _without_first(within, np.ones(len(stack), np.bool_))
                more = more + entered[:, None] * price
            costs = np.concatenate([costs, more])
            stack = np.concatenate([stack[:, end - start :, end - start :], within])
        # The first axis is the highest bit.
        axes = [players[::-1].index(player) for player in reversed(self.sample.players)]
        return self._measured(stack[:, 0, 0], costs).reshape((2,) * len(players)).transpose(axes).ravel()

    def _widest_first(self) -> Players:
        return tuple(sorted(self.sample.players, key=len, reverse=True))

    def _measured(self, unexplained: Floats, costs: Floats) -> Floats:
        if self.chance is None:
            return 1 - unexplained
        left, freedom = self.chance.left + unexplained - 1 + costs[:, 0], self.chance.freedom - costs[:, 1]
        values: Floats = self.chance.unexplained - left / freedom
        return values

    def _joint(self, players: Players) -> Floats:
        return joint_matrix(without_empty(self.sample, self.chance), 0, players)

    def _prices(self, players: Players) -> Floats:
        """(column, flat cost or rate), in the order of these players. Plain R² has neither."""
        places = [self.sample.players.index(player) for player in players for _ in player]
        return (
            self.chance.for_kernel(places)[0, 2:].reshape(-1, 2)
            if self.chance
            else np.empty((len(places), 0))
        )


def _without_first(stack: Floats, entering: Flags) -> tuple[Floats, Flags]:
    """Drop each matrix's first variable, after regressing it out of the others where it enters.

    Also tells where it entered as an independent column.
    """
    pivots, column = stack[:, 0, 0], stack[:, 1:, 0]
    entered = entering & (pivots > NEGLIGIBLE_VARIANCE)
    slopes = column * (entered / pivots.clip(NEGLIGIBLE_VARIANCE))[:, None]
    return stack[:, 1:, 1:] - slopes[:, :, None] * column[:, None, :], entered
