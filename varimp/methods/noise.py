"""How a linear method scores a player that is pure noise: about as a multiple of χ².

Each of the player's columns correlates by chance with the unexplained part of the outcome, of variance u,
and with each other player, worth φ. The score is a quadratic form in those correlations.
"""

from dataclasses import dataclass
from typing import NamedTuple

from varimp.core.arrays import Floats
from varimp.methods.adjustment import adjusted_total, rank_shares
from varimp.methods.chance import Chance
from varimp.methods.regression import regress
from varimp.methods.samples import Samples


class NullScores(NamedTuple):
    """By player, if it were noise. Its adjusted score would be this χ², less its mean."""

    mean: Floats
    degrees: Floats
    columns: Floats  # independent ones, and at least 1
    signed: bool  # whether a population's value can be below 0


@dataclass(frozen=True)
class Noise:
    joint: float = 0  # the share of φ whose correlations add to that with u before they are squared
    apart: float = 0  # the share whose correlations are squared one by one
    signed: bool = False  # the correlation with u is multiplied by that with the outcome
    inflated: bool = False  # by the player's variance inflation

    def in_sample(self, sample: Samples, chance: Chance, scores: Floats) -> NullScores:
        """For a batch of one, with the method's scores (player)."""
        ranks, total = rank_shares(sample, chance)[0], adjusted_total(sample, chance)[0]
        unexplained, own = max(chance.unexplained[0] - total, 1e-15), scores.clip(0)
        others, reach, rates = (total - own).clip(0), self.joint + self.apart, ranks * chance.rate[0]
        exposed = unexplained + reach * others
        room = (chance.room[0] - (1 - reach) * (rates.sum() - rates)).clip(1e-3)
        mean = (ranks * chance.flat[0] + rates * exposed).clip(0) / room
        if self.inflated:
            mean *= regress(sample, sample.players).inflation()[0]
        squares = (unexplained + self.joint * others) ** 2
        squares += self.apart * (self.apart + 2 * self.joint) * (own @ own - own**2)
        squares += self.signed * unexplained * others / 2
        degrees = ranks.clip(1) * chance.evenness[0] * exposed**2 / squares * (1 - rates / room).clip(0.05)
        return NullScores(mean, degrees, ranks.clip(1), self.signed)
