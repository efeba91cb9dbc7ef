"""Bootstrap intervals for one table's scores, shares, ranks and differences.

They are Hesterberg's expanded percentile intervals: the tails are those that a normal distribution has
beyond a t interval, which makes up for the bootstrap's narrowness in small samples.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from varimp.analysis.ranks import rank
from varimp.core.arrays import Floats


def tail_share(confidence: float, units: int) -> float:
    """The share of resamples left out on each side, for so many independent rows or respondents."""
    from scipy.special import ndtr, stdtrit  # slow to load, and most runs have no resamples

    return float(ndtr(np.sqrt(units / (units - 1)) * stdtrit(units - 1, (1 - confidence) / 2)))


def _bounds(draws: Floats, tail: float) -> Floats:
    """(low or high, ...). Without any draws, NaN."""
    if not len(draws):
        return np.full((2, *draws.shape[1:]), np.nan)
    return np.quantile(draws, [tail, 1 - tail], axis=0, method="weibull")


def score_intervals(names: Sequence[str], scores: Floats, draws: Floats, tail: float) -> pd.DataFrame:
    """From one method's scores (predictor) and those of its resamples (resample, predictor)."""
    found, resampled = rank(scores), rank(draws)
    table = pd.DataFrame({"predictor": names})
    for name, estimate, values in (
        ("score", scores, draws),
        ("share", found.shares, np.nan_to_num(resampled.shares)),
        ("rank", found.ranks, resampled.ranks),
    ):
        table[name] = estimate
        table[f"{name}_low"], table[f"{name}_high"] = _bounds(values, tail)
    return table.assign(rank_low=np.floor(table["rank_low"]), rank_high=np.ceil(table["rank_high"]))


def difference_intervals(names: Sequence[str], scores: Floats, draws: Floats, tail: float) -> pd.DataFrame:
    """Every pair once, with `a` the higher. It is `clear` if its interval lies above 0."""
    order = np.argsort(-scores, kind="stable")
    first, second = (order[places] for places in np.triu_indices(len(order), 1))
    parts = [_bounds(draws[:, [a]] - draws[:, order[place + 1 :]], tail) for place, a in enumerate(order)]
    low, high = np.concatenate(parts, axis=1)
    labels = np.array(names, dtype=object)
    return pd.DataFrame(
        {
            "a": labels[first],
            "b": labels[second],
            "difference": scores[first] - scores[second],
            "low": low,
            "high": high,
            "clear": low > 1e-12,  # copies differ by rounding alone
        }
    )
