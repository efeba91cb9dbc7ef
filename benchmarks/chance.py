"""`python -m benchmarks.chance` prints how `explain` treats a category of pure noise beside real drivers."""

import argparse
from dataclasses import dataclass

import numpy as np
import pandas as pd

import varimp

METHODS = ("shapley", "relative_weights")
_REAL_SHARE = 0.3  # of R²


@dataclass(frozen=True)
class Setting:
    """Numeric drivers of falling strength, a real category and a category of noise."""

    rows: int
    levels: int  # of the noise
    r2: float
    real_levels: int = 6
    twist: str = ""

    @property
    def correlations(self) -> np.ndarray:
        count, rho = (8, 0.5) if self.twist == "eight drivers" else (2, 0.3)
        return rho + (1 - rho) * np.eye(count)

    @property
    def names(self) -> list[str]:
        return [*(f"x{number}" for number in range(len(self.correlations))), "real", "noise"]

    @property
    def slopes(self) -> np.ndarray:
        slopes = np.linspace(1, 0.5, len(self.correlations))
        return slopes * np.sqrt(self.r2 * (1 - _REAL_SHARE) / (slopes @ self.correlations @ slopes))

    def truth(self, method: str) -> pd.Series:
        """The categories are independent of all else, so a number that explains as much scores alike."""
        joint, names = np.eye(len(self.names)), [*self.names[:-1], "y"]
        joint[:-2, :-2] = self.correlations
        joint[-1, :-1] = joint[:-1, -1] = [*(self.correlations @ self.slopes), np.sqrt(_REAL_SHARE * self.r2)]
        found = varimp.explain(pd.DataFrame(joint, names, names), "y", method, matrix=True)
        return found.importance[method].reindex(self.names, fill_value=0.0)

    def draw(self, rng: np.random.Generator) -> tuple[pd.DataFrame, dict]:
        """A table, and the options that it needs."""
        rows, options, error = self.rows, {}, rng.normal(size=self.rows)
        drivers = rng.normal(size=(rows, len(self.slopes))) @ np.linalg.cholesky(self.correlations).T
        effects = np.linspace(-1, 1, self.real_levels)
        real, noise = rng.integers(self.real_levels, size=rows), rng.integers(self.levels, size=rows)
        more = {}
        if self.twist == "weights":
            more["w"], options = rng.lognormal(0, 0.6, rows), {"weights": "w"}
        elif self.twist == "respondents":  # four rows each, with one level of noise and half the error
            more["who"], options = np.arange(rows) // 4, {"respondent": "who"}
            noise, error = noise[more["who"]], (error + rng.normal(size=rows)[more["who"]]) / np.sqrt(2)
        elif self.twist == "controls":  # half of the error
            more["age"], options = rng.normal(size=rows), {"controls": "age"}
            error = (error + more["age"]) / np.sqrt(2)
        elif self.twist == "skewed levels":
            sizes = 1 / np.arange(1, self.levels + 1)
            noise = rng.choice(self.levels, rows, p=sizes / sizes.sum())
        elif self.twist == "skewed target":
            error = rng.exponential(size=rows) - 1
        target = drivers @ self.slopes + np.sqrt(1 - self.r2) * error
        target += effects[real] * np.sqrt(_REAL_SHARE * self.r2) / effects.std()
        labels = np.array([f"level {number}" for number in range(max(self.levels, self.real_levels))], object)
        table = pd.DataFrame(drivers, columns=self.names[:-2]).assign(real=labels[real], noise=labels[noise])
        if self.twist == "pairwise":
            table, options = table.mask(rng.random(table.shape) < 0.1), {"missing": "pairwise"}
        return table.assign(y=target, **more), options


def simulate(
    setting: Setting, tables: int, resamples: int, methods: tuple[str, ...] = METHODS, seed: int = 0
) -> pd.DataFrame:
    """By method: each predictor's bias and, with resamples, its coverage and the share of false claims."""
    rng, truths, records = np.random.default_rng(seed), {name: setting.truth(name) for name in methods}, []
    for number in range(tables):
        table, options = setting.draw(rng)
        found = varimp.explain(
            table, "y", methods, setting.names, bootstrap=resamples, seed=number, workers=1, **options
        )
        for method, truth in truths.items():
            record = {"method": method, **(found.importance[method] - truth).add_suffix(" bias")}
            if resamples:
                bounds = found.intervals.query("method == @method").set_index("predictor").loc[truth.index]
                clear = found.differences.query("method == @method and clear")
                record |= dict(truth.between(bounds["score_low"], bounds["score_high"]).add_suffix(" held"))
                record["noise above"] = (clear["a"] == "noise").any()
            records.append(record)
    return pd.DataFrame(records).groupby("method", sort=False).mean()


_TWISTS = "eight drivers", "weights", "controls", "pairwise", "skewed levels", "skewed target"
SETTINGS = [
    Setting(300, 50, 0.1),
    Setting(300, 50, 0.8),
    Setting(300, 2, 0.4, real_levels=2),
    Setting(300, 3, 0.1),
    Setting(300, 10, 0.8),
    Setting(180, 30, 0.4, real_levels=30),
    *(Setting(180, 30, 0.6, twist=each) for each in _TWISTS),
    Setting(400, 16, 0.6, twist="respondents"),
    Setting(600, 100, 0.4),
]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=300)
    parser.add_argument("--resamples", type=int, default=200)
    given = parser.parse_args()
    print("| rows | levels: noise, real | R² | also | mean score of noise | noise | real | drivers | above |")
    print("|--:|--:|--:|---|--:|--:|--:|--:|--:|")
    for seed, each in enumerate(SETTINGS):
        figures = simulate(each, given.tables, given.resamples, seed=seed)
        figures["drivers held"] = figures.filter(regex=r"x\d held").mean(axis=1)
        cells = [each.rows, f"{each.levels}, {each.real_levels}", each.r2, each.twist]
        cells.append(", ".join(f"{bias:.3f}" for bias in figures["noise bias"]))
        for column in "noise held", "real held", "drivers held", "noise above":
            cells.append(", ".join(f"{100 * share:.1f}" for share in figures[column]))
        print(f"| {' | '.join(map(str, cells))} |", flush=True)
