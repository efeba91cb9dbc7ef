"""Giles Hooker's analysis of Beijing house prices, and its stable counterpart.

    python workflows/beijing.py beijing.csv

The file is a table of Lianjia listings, such as ruiqurm's "Housing price in Beijing" on Kaggle. Pages,
pictures and tables go to results/beijing. The fits are kept there too, so running again continues.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import varimp

TARGET = "totalPrice"
PREDICTORS = [
    *("Lng", "Lat", "district", "subway", "followers", "fiveYearsProperty"),
    *("square", "livingRoom", "drawingRoom", "kitchen", "bathRoom", "renovationCondition"),
    *("buildingType", "buildingStructure", "constructionTime", "ladderRatio", "elevator"),
]
NOISE = "noise"

ANALYSES = {
    "stable": {},
    "original": {"game": "raw_forest", "estimator": "permutations"},
    "linear": {"game": "linear"},
}


def read_sales(path: Path, rows: int) -> pd.DataFrame:
    """A random sample of the complete rows, and a column of noise that should get no edge."""
    # Only numbers are used, so the encoding of the file's Chinese text does not matter.
    table = pd.read_csv(path, usecols=[*PREDICTORS, TARGET], encoding="latin-1", dtype=str)
    table = table[[*PREDICTORS, TARGET]].apply(pd.to_numeric, errors="coerce").dropna()
    table = table[table[TARGET] > 0]
    table = table.sample(min(rows, len(table)), random_state=0)
    return table.assign(**{NOISE: np.random.default_rng(0).normal(size=len(table))})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--rows", type=int, default=2000, help="how many sales to use (default: 2000)")
    parser.add_argument("--fits", type=int, help="for each forest analysis (default: varimp's)")
    parser.add_argument("--out", type=Path, default=Path("results/beijing"), help="the folder for results")
    parser.add_argument("--scheduler", help="the address of a Dask cluster")
    arguments = parser.parse_args()
    try:
        sales = read_sales(arguments.file, arguments.rows)
    except (OSError, ValueError) as error:
        parser.error(f"{arguments.file}: {error}")

    for name, options in ANALYSES.items():
        found = varimp.interplay(
            sales,
            TARGET,
            log_target=True,
            fits=None if name == "linear" else arguments.fits,
            store=arguments.out / f"{name}.zarr",
            client=arguments.scheduler,
            progress=True,
            **options,
        )
        print(f"\n{name}\n{found}\n")
        for ending in ("html", "svg", "csv", "graphml"):
            varimp.write_interplay(found, arguments.out / f"{name}.{ending}")
        varimp.write_interplay(found, arguments.out / f"{name}-predictors.csv", "predictors")
        if found.gains is not None:
            varimp.write_interplay(found, arguments.out / f"{name}-gains.csv", "gains")
    print(f"Open {arguments.out / 'stable.html'}")


if __name__ == "__main__":
    try:
        main()
    except (varimp.InputError, varimp.RunError) as error:
        raise SystemExit(str(error)) from None
