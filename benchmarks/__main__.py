"""`python -m benchmarks [SUITE ...]` prints a Markdown table of varimp beside its peers, on one core."""

import argparse
import importlib
import os

from threadpoolctl import threadpool_limits

from benchmarks.timing import best_times

SUITES = ("linear", "sampled", "forest", "study", "explain")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(SUITES)}")
    suites = parser.parse_args().suites or SUITES
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    print("| work | beside | varimp, ms | peer, ms | ratio | target |\n|---|---|--:|--:|--:|--:|")
    for suite in suites:
        for comparison in importlib.import_module(f"benchmarks.{suite}").comparisons():
            with threadpool_limits(1):
                ours, theirs = best_times(comparison)
            times = f"{ours * 1e3:,.3f} | {theirs * 1e3:,.3f} | {theirs / ours:,.1f}×"
            print(
                f"| {comparison.work} | {comparison.peer} | {times} | {comparison.target:,g}× |", flush=True
            )


main()
