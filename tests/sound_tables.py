"""Seeded tables of many shapes, in which nothing is wrong."""

import numpy as np
import pandas as pd
from scipy import stats


def _rating(points, low=1):
    def draw(rng, z):
        cuts = np.sort(rng.normal(rng.uniform(-1, 1), 1, points - 1)) if points < 6 else None
        cuts = np.linspace(-2, 2, points - 1) + rng.uniform(-0.8, 0.8) if cuts is None else cuts
        return np.searchsorted(cuts, z) + low

    return draw


def _from(values):
    return lambda rng, z: np.array(values)[(stats.norm.cdf(z) * len(values) * 0.999999).astype(int)]


MARGINS = {
    "normal": lambda rng, z: z * 10 ** rng.uniform(-3, 4),
    "rounded": lambda rng, z: (50 + 15 * z).round(rng.integers(3)),
    "skewed count": lambda rng, z: rng.poisson(np.exp(rng.uniform(-2, 3) + rng.uniform(0.3, 1.3) * z)),
    "long tail": lambda rng, z: np.floor(stats.norm.sf(z) ** -rng.uniform(0.4, 1)),
    "mostly zero": lambda rng, z: np.exp(2 + z).round() * (rng.random(len(z)) < 0.2),
    "price": lambda rng, z: np.ceil(np.exp(1 + 0.8 * z)) * 100 - 1,
    "small price": lambda rng, z: np.ceil(np.exp(2 + z)) - 0.01,
    "tariff": _from([9, 19, 29, 49, 99]),
    "tiers": _from([4.99, 9.99, 19.99, 99.99]),
    "doses": _from([1, 2, 4, 8]),
    "thirds": _from([1, 3, 9]),
    "score": lambda rng, z: np.clip(rng.uniform(0, 0.6) + z / 2, -1, 1).round(rng.integers(1, 3)),
    "three points": _rating(3, -1),
    "five points": _rating(5),
    "seven points": _rating(7, -3),
    "nine points": _rating(9),
    "eleven points": _rating(11, 0),
    "no middle": _from([-2, -1, 1, 2]),
    "per cent": lambda rng, z: np.floor(100 * stats.norm.cdf(z + rng.uniform(-1, 1)) * 0.9999),
    "flag": lambda rng, z: 1 * (z > rng.uniform(-1.5, 1.5)),
    "age": lambda rng, z: np.clip(45 + 17 * z, 18, 99).round(),
    "words": _from(["Poor", "Average", "Good", "None", "All"]),
    "brands": _from(["Shell", "Total", "Esso"]),
}


def sound_table(seed):
    """The target is y. The columns are related to it by a common cause, and some have gaps by chance."""
    rng = np.random.default_rng(seed)
    rows, kinds = int(10 ** rng.uniform(1.2, 3.8)), rng.choice([*MARGINS], rng.integers(2, 9))
    common = rng.normal(size=rows)

    def column(kind):
        loading = rng.choice([0, 0.3, 0.6, 0.85])
        return MARGINS[kind](rng, loading * common + np.sqrt(1 - loading**2) * rng.normal(size=rows))

    table = pd.DataFrame({f"{kind} {'abcdefgh'[place]}": column(kind) for place, kind in enumerate(kinds)})
    table["y"] = column(rng.choice([*MARGINS][:-2]))
    table = table.mask(rng.random(table.shape) < rng.choice([0, 0, 0.03]))
    return table.sort_values(rng.choice(table.columns)) if rng.random() < 0.3 else table
