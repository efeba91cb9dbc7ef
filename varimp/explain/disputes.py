"""How far the methods agree on one table, and which ranks they dispute."""

import numpy as np
import pandas as pd

from varimp.base.text import listed
from varimp.numerics.ranks import rank, rank_correlations


def kendall_taus(importance: pd.DataFrame) -> pd.DataFrame:
    """Kendall's tau-b, method by method."""
    taus = rank_correlations(rank(importance.to_numpy().T).ranks)
    np.fill_diagonal(taus, 1)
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
