"""`python -m benchmarks.chance` prints how `explain` treats a category of pure noise beside real drivers."""

import argparse
from dataclasses import dataclass

import numpy as np
import pandas as pd

import varimp

METHODS = ("shapley", "relative_weights")
SHARES = {"strong": 0.5, "weak": 0.2, "real": 0.3, "noise": 0.0}  # of R²
_CORRELATION = 0.3  # of the two numeric drivers


@dataclass(frozen=True)
class Setting:
    """Two numeric drivers, a real category and a category of noise. Every linear method has a known value."""

    rows: int
    levels: int  # of the noise
    r2: float
    real_levels: int = 6
    twist: str = ""  # weights, respondents, pairwise, controls, skewed levels or skewed target

    @property
    def slopes(self) -> np.ndarray:
        slopes = np.sqrt([SHARES["strong"], SHARES["weak"]])
        variance = slopes @ slopes + 2 * _CORRELATION * slopes.prod()
        return slopes * np.sqrt(self.r2 * (1 - SHARES["real"]) / variance)

    def truth(self, method: str) -> pd.Series:
        """The categories are independent of all else, so they get what they explain alone."""
        joint = np.eye(4)
        joint[0, 1] = joint[1, 0] = _CORRELATION
        joint[3, :3] = joint[:3, 3] = [*(joint[:2, :2] @ self.slopes), np.sqrt(SHARES["real"] * self.r2)]
        names = ["strong", "weak", "real", "y"]
        found = varimp.explain(pd.DataFrame(joint, names, names), "y", method, matrix=True)
        return found.importance[method].reindex(list(SHARES), fill_value=0.0)

    def draw(self, rng: np.random.Generator) -> tuple[pd.DataFrame, dict]:
        """A table, and the options that it needs."""
        rows, options = self.rows, {}
        first, second, error = rng.normal(size=(3, rows))
        second = _CORRELATION * first + np.sqrt(1 - _CORRELATION**2) * second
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
        target = self.slopes @ [first, second] + np.sqrt(1 - self.r2) * error
        target += effects[real] * np.sqrt(SHARES["real"] * self.r2) / effects.std()
        labels = np.array([f"level {number}" for number in range(max(self.levels, self.real_levels))], object)
        table = pd.DataFrame({"strong": first, "weak": second, "real": labels[real], "noise": labels[noise]})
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
            table, "y", methods, list(SHARES), bootstrap=resamples, seed=number, workers=1, **options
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


SETTINGS = [
    *(Setting(300, levels, r2) for levels in (3, 10, 50) for r2 in (0.1, 0.8)),
    Setting(300, 2, 0.4, real_levels=2),
    Setting(300, 50, 0.4, real_levels=50),
    Setting(120, 20, 0.4),
    Setting(600, 100, 0.1),
    Setting(600, 100, 0.8),
    *(
        Setting(300, 50, 0.4, twist=each)
        for each in ("weights", "controls", "skewed levels", "skewed target")
    ),
    Setting(600, 25, 0.4, twist="respondents"),
    Setting(600, 25, 0.4, twist="pairwise"),
]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=400)
    parser.add_argument("--resamples", type=int, default=200)
    given = parser.parse_args()
    print("| rows | levels: noise, real | R² | also | mean score of noise | noise | real | drivers | above |")
    print("|--:|--:|--:|---|--:|--:|--:|--:|--:|")
    for each in SETTINGS:
        figures = simulate(each, given.tables, given.resamples)
        figures["drivers held"] = (figures["strong held"] + figures["weak held"]) / 2
        cells = [each.rows, f"{each.levels}, {each.real_levels}", each.r2, each.twist]
        cells.append(", ".join(f"{bias:.3f}" for bias in figures["noise bias"]))
        for column in "noise held", "real held", "drivers held", "noise above":
            cells.append(", ".join(f"{100 * share:.1f}" for share in figures[column]))
        print(f"| {' | '.join(map(str, cells))} |", flush=True)
