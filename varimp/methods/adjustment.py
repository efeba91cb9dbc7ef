"""Takes chance off the scores of methods that split R² without a game of subsets.

A player j whose columns cost F and B in all (see chance.py) gains F + B·u from the unexplained variance. Its
chance correlation with another player k also hands it B·τ[j, k] of k's true score, which k loses. So

    plain[j] = room·s[j] + F[j] + B[j]·u + Σₖ (B[j] τ[j, k] s[k] - B[k] τ[k, j] s[j])

for the true scores s. Whatever τ is, the solution adds up to the gain in adjusted R².
"""

from dataclasses import replace

import numpy as np

from varimp.core.arrays import Floats
from varimp.methods.chance import Chance
from varimp.methods.regression import Regression, regress
from varimp.methods.samples import Samples
from varimp.methods.whitening import whitened


def without_empty(samples: Samples, chance: Chance | None) -> Samples:
    """The samples in which ranks are to be counted."""
    return replace(samples, correlations=chance.without_empty(samples.correlations)) if chance else samples


def rank_shares(samples: Samples, chance: Chance) -> Floats:
    """(sample, player): each one's independent columns. Players share those that they have in common."""
    return regress(whitened(without_empty(samples, chance)), samples.players).ranks()


def adjusted_total(samples: Samples, chance: Chance) -> Floats:
    """The gain in adjusted R² from all players, by sample."""
    regression = regress(without_empty(samples, chance), samples.players)
    return chance.worth(regression.r_squared(), regression.ranks())


def adjusted_split(
    plain: Floats, regression: Regression, chance: Chance | None, handed: float | Floats
) -> Floats:
    """`regression` gave the plain scores, and `handed` is τ, as one number or (sample, j, k)."""
    if chance is None:
        return plain
    ranks = regression.ranks(chance.empty)
    flat, rate = ranks * chance.flat, ranks * chance.rate
    unexplained = chance.unexplained - chance.worth(plain.sum(axis=1), ranks)
    system = rate[:, :, None] * handed * np.ones(plain.shape[1])
    np.einsum("sjj->sj", system)[:] += chance.room[:, None] - system.sum(axis=1)
    beyond = plain - flat - rate * unexplained[:, None]
    return np.asarray(np.linalg.solve(system, beyond[:, :, None])[:, :, 0], np.float64)
