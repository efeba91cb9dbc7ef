"""Budescu's dominance analysis of the linear R² game, from one pass over the subsets."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from varimp.core.arrays import Flags, Floats
from varimp.core.errors import InputError
from varimp.core.threads import map_in_order
from varimp.methods.dominance_kernel import Tally, Walk, tally_gains
from varimp.methods.joint import block_room, column_bounds, joint_matrix
from varimp.methods.samples import Players, Samples

DOMINANCE_MAX_PREDICTORS = 30

_BLOCK_SUBSETS = 1 << 16


@dataclass(frozen=True)
class Dominance:
    conditional: Floats  # (sample, player, k): the mean gain in R² after k other players
    complete: (
        Flags  # (sample, a, b): after any subset of the others a gains as much as b, and after some more
    )

    @property
    def importance(self) -> Floats:
        """General dominance, which is the Shapley value, as (sample, player)."""
        return np.asarray(self.conditional.mean(axis=2))


def dominance(samples: Samples) -> Dominance:
    """Time doubles with each player, and memory does not. The number of workers changes no result."""
    count = len(samples.players)
    if count > DOMINANCE_MAX_PREDICTORS:
        raise InputError(
            f"Dominance takes at most {DOMINANCE_MAX_PREDICTORS} predictors, not {count}: it compares them "
            "in every subset, so its time doubles with each. Use fewer, or put some in groups."
        )
    by_width = np.argsort([len(player) for player in samples.players], kind="stable")
    players, back = tuple(samples.players[player] for player in by_width), by_width.argsort()
    conditional, complete = (
        np.empty((len(samples), count, count)),
        np.empty((len(samples), count, count), bool),
    )
    for place in range(len(samples)):
        means, wins = _compare(joint_matrix(samples, place, players), players, samples.workers)
        conditional[place], complete[place] = means[back], (wins & ~wins.T)[np.ix_(back, back)]
    return Dominance(conditional, complete)


def _compare(joint: Floats, players: Players, workers: int) -> tuple[Floats, Flags]:
    """Mean gains as (player, subset size), and as (a, b) whether a ever gains more than b."""
    count, total = len(players), _empty_tally(len(players))
    firsts = range(0, 1 << count, _BLOCK_SUBSETS)
    for part in map_in_order(partial(_tally_block, joint, players), firsts, min(workers, len(firsts))):
        total = Tally(total.sums + part.sums, total.beaten_by | part.beaten_by)
    subsets = np.array([math.comb(count - 1, size) for size in range(count)])
    return total.sums[:-1].T / subsets, (total.beaten_by >> np.arange(count)[:, None] & 1).astype(bool)


def _empty_tally(players: int) -> Tally:
    return Tally(np.zeros((players + 1, players)), np.zeros(players, np.int64))


def _tally_block(joint: Floats, players: Players, first: int) -> Tally:
    count, size = len(players), len(joint)
    walk = Walk(
        bounds=column_bounds(players),
        singles=sum(len(player) == 1 for player in players),
        matrices=np.empty((count + 1, size, size)),
        variances=np.empty((count + 1, size)),
        gains=np.zeros(count),
        block=block_room(players),
    )
    walk.matrices[0], walk.variances[0] = joint, joint.diagonal()
    tally = _empty_tally(count)
    tally_gains(walk, first, min(1 << count, _BLOCK_SUBSETS), tally)
    return tally
