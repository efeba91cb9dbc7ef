"""Bootstrap intervals for one sample's scores, shares, ranks and differences.

They are Hesterberg's expanded percentile intervals: the tails are those that a normal distribution has
beyond a t interval, which makes up for the bootstrap's narrowness in small samples.

To its resamples, a sample's chance fit is real. They centre on the plain score, and vary as a real effect of
that size does. So a linear method's resamples are moved and scaled to suit the adjusted score, with a
variance that runs in a straight line from that of noise, at 0, to theirs, at the plain score.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from varimp.base.arrays import Floats
from varimp.methods.linear.noise import NullScores
from varimp.numerics.ranks import ABSOLUTE_TIE, rank

_UNBOUNDED_SHARE = 1e6


def tail_share(confidence: float, units: int) -> float:
    """The share of resamples left out on each side, for so many independent rows or respondents."""
    from scipy.special import ndtr, stdtrit  # slow to load, and most runs have no resamples

    return float(ndtr(np.sqrt(units / (units - 1)) * stdtrit(units - 1, (1 - confidence) / 2)))


def shares_of(scores: Floats, adds_up: bool) -> Floats:
    """Of the total where scores add up to a fit, and else of the total of their sizes; NaN without one."""
    total = (scores if adds_up else np.abs(scores)).sum(axis=-1, keepdims=True)
    return scores / np.where(total > ABSOLUTE_TIE, total, np.nan)


def _bounds(draws: Floats, tail: float) -> Floats:
    """(low or high, ...). Without any draws, NaN."""
    if not len(draws):
        return np.full((2, *draws.shape[1:]), np.nan)
    return np.quantile(draws, [tail, 1 - tail], axis=0, method="weibull")


def _noise_reach(null: NullScores, tail: float) -> Floats:
    """The plain score that noise exceeds as often as an interval may miss: it cannot miss 0 from below."""
    from scipy.special import chdtri

    reach: Floats = null.mean * chdtri(null.degrees, 2 * tail) / null.degrees
    return reach


@dataclass(frozen=True)
class Intervals:
    """One method's scores in a sample and in its resamples, and the bounds that follow."""

    scores: Floats
    draws: Floats  # (resample, predictor); none if too many failed
    bounds: Floats  # (low or high, predictor)
    tail: float
    failures: Counter[str]  # the resamples that could not be analysed, by reason

    @classmethod
    def of(cls, scores: Floats, draws: Floats, tail: float, failures: Counter[str]) -> Self:
        return cls(scores, draws, _bounds(draws, tail), tail, failures)

    def down_to_zero(self, null: NullScores) -> Self:
        """For plain scores. Squares are never 0, so the bound is 0 wherever noise could score as much."""
        low, high = self.bounds
        low = np.where(self.scores <= _noise_reach(null, self.tail), np.minimum(low, 0), low)
        return replace(self, bounds=np.stack([low, high]))

    def moved(self, adjusted: Floats, null: NullScores) -> Self:
        """For resamples of adjusted scores."""
        draws, tail = self.draws, self.tail
        middle, plain = np.median(draws, axis=0), adjusted + null.mean
        draws = middle + (draws - middle) / null.narrowing
        centre = adjusted + null.mean / null.columns  # as likely to be too low as too high
        of_noise, of_draws = 2 * null.mean**2 / null.degrees, draws.var(axis=0)
        way = _ratio(centre.clip(0), np.maximum(plain, centre))
        variance = of_noise + (of_draws - of_noise).clip(0) * np.where(centre < -null.mean, 1, way)
        moved = centre + (draws - middle) * np.sqrt(_ratio(variance, of_draws))
        low, high = _bounds(moved, tail)

        # The lower bound leaves 0 just where noise is ruled out, and ends as the resamples' own.
        first = _noise_reach(null, tail) - (plain - centre)
        last = middle - _bounds(draws, tail)[0]
        beyond = _ratio((centre - first).clip(0), (plain - first).clip(0))
        margin = np.sqrt(first**2 + (last**2 - first**2) * beyond)
        low = np.where(centre > first, centre - margin, np.minimum(low, 0))
        if not null.signed:
            high = np.maximum(high, (high - centre) / 4)
        return replace(self, draws=moved, bounds=np.stack([low, high]))

    def of_scores(self, names: Sequence[str], adds_up: bool) -> pd.DataFrame:
        """Each predictor's score, share and rank, with their bounds."""
        scores, total = (
            self.scores,
            (self.draws if adds_up else np.abs(self.draws)).sum(axis=1, keepdims=True),
        )
        shares = _bounds(self.draws / total.clip(ABSOLUTE_TIE), self.tail)
        shares[0] = np.where(self.bounds[0] <= 0, np.minimum(shares[0], 0), shares[0])
        shares[:, (np.abs(shares) > _UNBOUNDED_SHARE).any(axis=0)] = np.nan  # the total may be 0
        low, high = _bounds(rank(self.draws).ranks, self.tail)
        table = pd.DataFrame({"predictor": names})
        for name, estimate, bounds in (
            ("score", scores, self.bounds),
            ("share", shares_of(scores, adds_up), shares),
            ("rank", rank(scores).ranks, np.stack([np.floor(low), np.ceil(high)])),
        ):
            table[name] = estimate
            table[f"{name}_low"], table[f"{name}_high"] = _holding(estimate, bounds)
        return table

    def of_differences(self, names: Sequence[str]) -> pd.DataFrame:
        """Every pair once, with `a` the higher. It is `clear` if its interval lies above 0."""
        scores, draws, order = self.scores, self.draws, np.argsort(-self.scores, kind="stable")
        first, second = (order[places] for places in np.triu_indices(len(order), 1))
        parts = [_bounds(draws[:, [a]] - draws[:, order[at + 1 :]], self.tail) for at, a in enumerate(order)]
        differences, labels = scores[first] - scores[second], np.array(names, dtype=object)
        low, high = _holding(differences, np.concatenate(parts, axis=1))
        return pd.DataFrame(
            {
                "a": labels[first],
                "b": labels[second],
                "difference": differences,
                "low": low,
                "high": high,
                "clear": low > 1e-12,  # copies differ by rounding alone
            }
        )


def _holding(estimates: Floats, bounds: Floats) -> tuple[Floats, Floats]:
    """No interval rules out its own estimate."""
    return np.minimum(bounds[0], estimates), np.maximum(bounds[1], estimates)


def _ratio(part: Floats, whole: Floats) -> Floats:
    """1 where the whole is not above 0."""
    return np.where(whole > 0, part / np.where(whole > 0, whole, 1), 1)
