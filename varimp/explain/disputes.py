"""How far the methods agree on one table, and which ranks they dispute."""

from itertools import combinations

import numpy as np
import pandas as pd

from varimp.analysis.lanes import from_lanes
from varimp.analysis.ranks import compare, rank, rank_in_lanes
from varimp.analysis.ranks_kernel import TAU
from varimp.data.wording import listed


def kendall_taus(importance: pd.DataFrame) -> pd.DataFrame:
    """Kendall's tau-b, method by method."""
    taus = np.eye(importance.shape[1])
    pairs = list(combinations(range(len(taus)), 2))
    ranking = rank_in_lanes(importance.to_numpy().T[:, None])
    statistics = from_lanes(compare(ranking, pairs, 1, 0.0, False), 1)
    for (first, second), tau in zip(pairs, statistics[:, 0, TAU], strict=True):
        taus[first, second] = taus[second, first] = tau
    return pd.DataFrame(taus, importance.columns, importance.columns)


def disputed_ranks(importance: pd.DataFrame) -> dict[tuple[int, int], list[str]]:
    """The runs of ranks (first, last) that the methods fill in different orders, and who is in them."""
    ranks = rank(importance.to_numpy().T).ranks
    order = np.argsort(ranks.mean(axis=0), kind="stable")
    ranks = ranks[:, order]
    # A run ends where no method puts a later predictor above an earlier one.
    worst_so_far = np.maximum.accumulate(ranks, axis=1)[:, :-1]
    best_to_come = np.minimum.accumulate(ranks[:, ::-1], axis=1)[:, ::-1][:, 1:]
    ends = np.flatnonzero((worst_so_far <= best_to_come).all(axis=0)) + 1
    runs = (run for run in np.split(np.arange(len(order)), ends) if len(run) > 1)
    return {(int(run[0]) + 1, int(run[-1]) + 1): list(importance.index[order[run]]) for run in runs}


def agreement_line(importance: pd.DataFrame) -> str:
    """Empty where there is nothing to compare."""
    if min(importance.shape) < 2:
        return ""
    disputes = disputed_ranks(importance)
    if not disputes:
        return "The methods agree on the order of all predictors."
    taus = kendall_taus(importance).to_numpy()[np.triu_indices(importance.shape[1], 1)]
    tau = " to ".join(dict.fromkeys(f"{each:.2f}" for each in (np.nanmin(taus), np.nanmax(taus))))
    settled = min(disputes)[0] - 1
    verdict = (
        f"agree on the top {settled if settled > 1 else 'predictor'}" if settled else "differ at the top"
    )
    runs = [f"{first}-{last} ({listed(names, 4)})" for (first, last), names in disputes.items()]
    return f"The methods {verdict} (Kendall's tau {tau}). They dispute ranks {listed(runs, 4)}."
