"""The linear game: a subset is worth the R² of a regression on it."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from varimp.core.arrays import Flags, Floats, Keys
from varimp.methods.joint import column_bounds, joint_matrix
from varimp.methods.samples import Players, Samples
from varimp.methods.triangle_kernel import NEGLIGIBLE_VARIANCE

_MOST_CELLS = 1 << 23  # in one stack of matrices
_MOST_TABLED_PLAYERS = 20


@dataclass(frozen=True)
class LinearGame:
    sample: Samples  # a batch of one

    @property
    def noisy(self) -> bool:
        return False

    @property
    def seconds(self) -> float:
        """About how long one fit takes."""
        return float(1e-6 + 2e-9 * self.sample.validities.shape[1] ** 3)

    def values(self, subsets: Flags, streams: Keys) -> Floats:
        players = self.sample.players
        joint, values = joint_matrix(self.sample, 0, players), []
        for block in np.array_split(subsets, 1 + len(subsets) * joint.size // _MOST_CELLS):
            stack = np.broadcast_to(joint, (len(block), *joint.shape))
            for entering in block.repeat(list(map(len, players)), axis=1).T:
                stack = _without_first(stack, entering)
            values.append(1 - stack[:, 0, 0])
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
        stack = joint_matrix(self.sample, 0, players)[None]
        for start, end in pairwise(column_bounds(players)):
            within = stack
            for _ in range(start, end):
                within = _without_first(within, np.ones(len(stack), np.bool_))
            stack = np.concatenate([stack[:, end - start :, end - start :], within])
        # The first axis is the highest bit.
        axes = [players[::-1].index(player) for player in reversed(self.sample.players)]
        return 1 - stack.reshape((2,) * len(players)).transpose(axes).ravel()

    def _widest_first(self) -> Players:
        return tuple(sorted(self.sample.players, key=len, reverse=True))


def _without_first(stack: Floats, entering: Flags) -> Floats:
    """Drop each matrix's first variable, after regressing it out of the others where it enters."""
    pivots, column = stack[:, 0, 0], stack[:, 1:, 0]
    slopes = (
        column * ((entering & (pivots > NEGLIGIBLE_VARIANCE)) / pivots.clip(NEGLIGIBLE_VARIANCE))[:, None]
    )
    rest: Floats = stack[:, 1:, 1:] - slopes[:, :, None] * column[:, None, :]
    return rest
