"""Complements and substitutes among the predictors of one table."""

import math
import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache, partial
from numbers import Integral, Real
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from varimp.base.errors import InputError, suggest
from varimp.base.messages import option
from varimp.base.progress import note, progress_bar
from varimp.cluster.connection import ClientInput, Where
from varimp.data.options import Codes, Names, data_options_among
from varimp.data.prepare import prepare
from varimp.data.read.sources import as_path
from varimp.data.table import Source
from varimp.games.game import Game
from varimp.interplay.edges import USUAL_THRESHOLD, EdgeRule, threshold_above_noise
from varimp.interplay.estimate import Estimator
from varimp.interplay.fits import JOBS_WANTED, StoredFits
from varimp.interplay.game import DataGame, choose_game
from varimp.interplay.result import Interplay
from varimp.interplay.tables import interplay_of
from varimp.methods.refit.shapley import MOST_FITS
from varimp.numerics.streams import check_seed
from varimp.store.store import Store

ESTIMATORS = ("paired", "permutations")

_FEWEST_RESAMPLES, _MOST_RESAMPLES, _MOST_ORDERS = 5, 1000, 10_000

Place = str | os.PathLike[str]


def interplay(
    data: Source,
    target: str,
    game: Any = "forest",
    estimator: str = "paired",
    fits: int | None = None,
    seed: int = 0,
    *,
    measure: str | None = None,
    threshold: float | None = None,
    orders: int | None = None,
    lasso: bool = False,
    bootstrap: int = 0,
    predictors: Names | None = None,
    exclude: Names | None = None,
    groups: Mapping[str, Names] | None = None,
    controls: Names | None = None,
    categorical: Names | None = None,
    weights: str | None = None,
    respondent: str | None = None,
    missing: str = "listwise",
    missing_codes: Codes | None = None,
    log_target: bool = False,
    matrix: bool = False,
    decimal: str | None = None,
    sheet: str | None = None,
    hidden_rows: str | None = None,
    diagonal: str | None = None,
    as_is: Names | None = None,
    store: Place | None = None,
    client: ClientInput = None,
    cluster: Place | None = None,
    workers: int | None = None,
    keys: Place | None = None,
    wait: float | None = None,
    progress: bool = False,
    **game_options: object,
) -> Interplay:
    """Find which predictors of `target` substitute for each other, and which complement each other.

    game: "forest", "raw_forest", "linear", or a scikit-learn regressor.
    estimator: "paired", or "permutations" for regressions over random orders.
    fits: the most subsets to fit. By default, until the edges settle or 10,000 fits are spent.
    measure: for the linear game, as in `varimp.explain`.
    threshold: the least strength of an edge, in units of R². By default 0.003, or more with few rows.
    orders, lasso: for "permutations", the number of orders (100), and whether the LASSO cuts the edges.
    bootstrap: a number of resamples of the rows, which the standard errors then cover too.
    predictors ... as_is: as in `varimp.explain`.
    store: a folder or URL that keeps the fits, so that a run resumes and a larger budget reuses them.
    client ... wait: where the fits run, as in `varimp.run`.
    game_options: `trees` (100), `features_per_split`, `min_leaf`, `max_depth`; or `learner`,
        `learner_options`, `folds`.
    """
    _check(estimator, fits, seed, threshold, orders, lasso, bootstrap)
    where = Where(client, cluster, workers, keys, wait)
    choice = choose_game(
        game, {key: value for key, value in game_options.items() if value is not None}, measure
    )
    options = data_options_among(locals())
    # One BLAS thread, so that the number of cores changes no result.
    with threadpool_limits(1, "blas"):
        chosen = DataGame.of(choice, prepare(data, options), measure)
        rule = _edge_rule(chosen, estimator, threshold, lasso)
        resampled = chosen.resampled_games(int(bootstrap), int(seed)) if bootstrap else []
        _try_one_fit(chosen, resampled)
        identity = chosen.identity() | {"estimator": estimator, "seed": int(seed)}
        with _stored_fits(chosen, identity, store, where, progress) as stored:
            spender = Estimator(stored, int(seed), note if progress else lambda text: None)
            if estimator == "paired":
                found = spender.paired(chosen.game(), fits and int(fits), rule)
            else:
                found = spender.permutations(chosen.game(), fits, orders)
            if resampled:
                found = spender.with_resamples(found, resampled)
        result = interplay_of(chosen, found, rule, lasso, len(resampled))
    return (
        replace(result, data_file=as_path(data).absolute()) if isinstance(data, str | os.PathLike) else result
    )


def _check(
    estimator: str,
    fits: object,
    seed: object,
    threshold: object,
    orders: object,
    lasso: bool,
    bootstrap: object,
) -> None:
    if estimator not in ESTIMATORS:
        raise InputError(f"There is no estimator {estimator!r}. {suggest(estimator, ESTIMATORS)}")
    if estimator == "paired" and (lasso or orders is not None):
        raise InputError(
            option("lasso", True)
            + " and "
            + option("orders")
            + " belong to the original experiment. Add "
            + option("estimator", "permutations")
            + "."
        )
    for name, value, lowest, highest in (
        ("fits", fits, 2, MOST_FITS),
        ("orders", orders, 2, _MOST_ORDERS),
        ("bootstrap", bootstrap or None, _FEWEST_RESAMPLES, _MOST_RESAMPLES),
    ):
        if value is not None and not (isinstance(value, Integral) and lowest <= int(value) <= highest):
            raise InputError(f"{name} is {value!r}. Give a whole number from {lowest} to {highest:,}.")
    check_seed(seed)
    if threshold is not None and not (isinstance(threshold, Real) and 0 <= float(threshold) < math.inf):
        raise InputError(
            f"threshold is {threshold!r}. Give a strength from 0, in units of R², such as 0.003."
        )


def _edge_rule(chosen: DataGame, estimator: str, threshold: float | None, lasso: bool) -> EdgeRule:
    if threshold is not None:
        return EdgeRule(float(threshold))
    least = 0.0 if lasso else USUAL_THRESHOLD
    if estimator == "paired" and chosen.name == "forest":
        least = threshold_above_noise(chosen.units, len(chosen.dataset.players))
    return EdgeRule(least, chosen.chance_correlation)


def _try_one_fit(chosen: DataGame, resampled: list[Game]) -> None:
    """A learner that cannot fit these data is bad input, and is refused before a store is made."""
    if chosen.model and chosen.model.code:
        if resampled and not chosen.model.takes_weights:
            raise InputError(
                option("bootstrap") + f" needs case weights, and {chosen.model.code.name} takes none."
            )
        chosen.game().values(np.ones((1, len(chosen.dataset.players)), np.bool_), np.zeros((1, 2), np.uint64))


@contextmanager
def _stored_fits(
    chosen: DataGame, identity: Mapping[str, Any], store: Place | None, where: Where, progress: bool
) -> Iterator[StoredFits]:
    """One cluster serves all rounds, and starts only if there is work."""
    with ExitStack() as stack:
        if store is None:
            # A queue's nodes share the working folder, but seldom the temporary one.
            folder = None if where.cluster is None else "."
            store = stack.enter_context(
                TemporaryDirectory(".zarr", "varimp-", folder, ignore_cleanup_errors=True)
            )
        connect = cache(lambda: stack.enter_context(where.connect(JOBS_WANTED)))
        bar = partial(progress_bar, shown=progress)
        yield StoredFits(Store(store, holds="interplay"), identity, chosen.dataset.names, connect, bar)
