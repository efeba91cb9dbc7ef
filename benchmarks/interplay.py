"""How stable is the graph? On 2,000 Beijing sales, with 17 predictors and a column of noise.

    python -m benchmarks.interplay beijing.csv

Runs at default settings are timed and compared with each other. Their mean is then the long run against
which both estimators are judged at equal fits. Every run has its own seed, for subsets and forests alike.
"""

import argparse
import time
from itertools import combinations
from pathlib import Path

import numpy as np

import varimp
from workflows.beijing import NOISE, TARGET, read_sales

ROWS = 2000


def edge_set(found):
    return {frozenset(pair) for pair in zip(found.edges["a"], found.edges["b"], strict=True)}


def overlaps(runs):
    return [
        len(first & second) / len(first | second) for first, second in combinations(map(edge_set, runs), 2)
    ]


def off_diagonal_rms(matrices):
    return np.sqrt(np.mean(np.square(matrices)[:, ~np.eye(len(matrices[0]), dtype=bool)]))


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def default_runs(run, count):
    print("| seed | fits | edges | edges to noise | Shapley value of noise | seconds | core-seconds |")
    print("|--:|--:|--:|--:|--:|--:|--:|")
    runs = []
    for seed in range(count):
        start, start_of_cores = time.perf_counter(), time.process_time()
        runs.append(found := run(seed=seed))
        seconds, core_seconds = time.perf_counter() - start, time.process_time() - start_of_cores
        edges = edge_set(found)
        counts = (seed, found.batches, len(edges), sum(NOISE in edge for edge in edges))
        print_row(*counts, f"{found.shapley[NOISE]:.4f}", round(seconds), round(core_seconds))
    shares = ", ".join(f"{each:.2f}" for each in overlaps(runs)) or "needs two runs"
    print(f"\nJaccard overlap of two runs' edges: {shares}\n")
    return runs


def compare_estimators(run, reference, fits, repeats):
    print("| estimator | fits | edge RMSE | with both directions averaged | stated error | overlap |")
    print("|---|--:|--:|--:|--:|--:|")
    errors = {}
    for estimator in ("paired", "permutations"):
        runs = [run(estimator=estimator, fits=fits, seed=1000 + repeat) for repeat in range(repeats)]
        misses = np.array([found.strength - reference for found in runs])
        errors[estimator] = off_diagonal_rms(misses)
        averaged, stated = (misses + misses.mT) / 2, [found.standard_error for found in runs]
        figures = (f"{off_diagonal_rms(each):.5f}" for each in (misses, averaged, stated))
        print_row(estimator, runs[0].batches, *figures, f"{np.mean(overlaps(runs)):.2f}")
    print(f"\nRatio of the edge errors: {errors['paired'] / errors['permutations']:.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--game", default="forest", choices=["forest", "raw_forest"])
    parser.add_argument("--trees", type=int)
    parser.add_argument("--runs", type=int, default=3, help="at default settings")
    parser.add_argument("--fits", type=int, default=1400, help="at which the estimators are compared")
    parser.add_argument("--repeats", type=int, default=4, help="of each estimator")
    parser.add_argument("--keep", type=Path, help="a folder for the fits; kept ones add nothing to the times")
    arguments = parser.parse_args()
    sales = read_sales(arguments.file, ROWS)

    def run(seed, **options):
        name = f"{arguments.game}-{options.get('estimator', 'default')}-{seed}.zarr"
        options |= {"trees": arguments.trees, "store": arguments.keep and arguments.keep / name}
        return varimp.interplay(sales, TARGET, arguments.game, seed=seed, log_target=True, **options)

    runs = default_runs(run, arguments.runs)
    reference = sum(found.strength for found in runs) / len(runs)
    compare_estimators(run, reference, arguments.fits, arguments.repeats)


if __name__ == "__main__":
    main()
