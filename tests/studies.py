"""Small studies, and ways to run them as users do."""

import copy
import subprocess
import sys
from pathlib import Path

from click.testing import CliRunner

import varimp
from varimp.cli.main import command

CONFIGS = Path(__file__).parents[1] / "configs"

SMALL = {
    "name": "small",
    "seed": 3,
    "replications": 12,
    "factors": {"predictors": [3, 5], "n": [30, 60]},
    "population": {
        "predictors": "$predictors",
        "correlations": {"kind": "lkj"},
        "outcome": {"kind": "sphere", "r2": 0.5},
    },
    "sample": {"n": "$n"},
    "methods": {"shapley": {}, "relative_weights": {}, "forest_permutation": {"trees": 10}},
}


def small(**changes):
    return copy.deepcopy(SMALL | changes)


def run(study, store, **options):
    return varimp.run(study, store, progress=False, **options).load()


def cli(*arguments):
    """The command in this process. Anything but a clean exit raises."""
    return CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)


def start(*arguments, **options):
    """The command as a process of its own."""
    line = [sys.executable, "-m", "varimp", *map(str, arguments)]
    return subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def chunks(store):
    return sorted(Path(store).glob("plan-*/segment-*/values/c.*.0"))


def snapshot(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}
