"""The options that say where jobs run. They arrive as the arguments of `Where`."""

from collections.abc import Callable
from typing import Any

import click

workers_option = click.option(
    "--workers", type=click.IntRange(1, 4096), metavar="N", help="Cores to use here.  [default: all]"
)
_OPTIONS = (
    workers_option,
    click.option("--scheduler", "client", metavar="ADDRESS", help="Use this running Dask cluster instead."),
    click.option("--keys", metavar="FOLDER", help="That cluster's TLS keys, as `varimp keys` makes them."),
    click.option(
        "--cluster", metavar="FILE", help="Use a queue system such as SLURM, as this file describes."
    ),
    click.option(
        "--wait",
        type=click.FloatRange(0),
        metavar="SECONDS",
        help="How long a cluster may be without workers.  [default: 120; a day for --cluster]",
    ),
)


def cluster_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
