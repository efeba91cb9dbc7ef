"""The findings about single predictors, from mean shares over the replications that all methods have."""

from collections.abc import Iterator

import numpy as np

from varimp.analysis.facts import Base, Fact, IdleCredit, Leaders, WidestGap
from varimp.analysis.overview import Overview
from varimp.base.arrays import Flags, Floats, Integers

_NOTABLE_SHARE, _NOTABLE_GAP = 0.02, 0.01


def _mean_shares(overview: Overview, chosen: Flags) -> Floats:
    """(method, predictor), each over its own choice of (condition, predictor). 0 where that has nothing."""
    common = overview.profiles.common
    return np.asarray(np.einsum("cmp,cp->mp", common.sums, chosen) / np.maximum(common.counts @ chosen, 1))


def _asked(overview: Overview) -> Integers:
    return np.array([keys.replications for keys in overview.design.conditions])


def _labels(overview: Overview) -> list[str]:
    return [overview.design.methods[method] for method in overview.profiles.common.methods]


def idle_credit(overview: Overview) -> IdleCredit | None:
    """The predictor without an effect that gets most, and the strongest with one that it overtakes.

    Where it overtakes none, the rival is the weakest. Only conditions in which both hold are pooled.
    """
    profiles, counts = overview.profiles, overview.profiles.common.counts
    idle = profiles.without_effect & profiles.with_effect.any(axis=1, keepdims=True)
    if (highest := _mean_shares(overview, idle)).max(initial=0) < _NOTABLE_SHARE:
        return None
    method, favoured = map(int, np.unravel_index(highest.argmax(), highest.shape))
    beside = idle[:, favoured, None] & profiles.with_effect
    rivals = np.flatnonzero(counts @ beside)
    theirs = _mean_shares(overview, beside)
    own = profiles.common.sums[:, :, favoured].T @ beside / np.maximum(counts @ beside, 1)
    overtaken = rivals[theirs[method, rivals] < own[method, rivals]]
    rival = (
        max(overtaken, key=theirs[method].item) if len(overtaken) else min(rivals, key=theirs[method].item)
    )
    labels, conditions = _labels(overview), int(beside[:, rival].sum())
    shares = {labels[each]: (own[each, rival], theirs[each, rival]) for each in np.argsort(-own[:, rival])}
    base = Base(int(counts @ beside[:, rival]), int(_asked(overview) @ beside[:, rival]))
    return IdleCredit(favoured, int(rival), shares, conditions, base)


def predictor_findings(overview: Overview) -> Iterator[Fact]:
    profiles, design, counts = overview.profiles, overview.design, overview.profiles.common.counts
    if profiles.by_place or profiles.mixes_predictors or not counts.any():
        return
    if credit := idle_credit(overview):
        yield credit
    # Shares of pure noise say nothing, and predictors are compared where the population has them all.
    sizes = np.array([keys.predictors for keys in design.conditions])
    telling = (counts > 0) & (profiles.without_effect.sum(axis=1) < sizes)
    if not telling.any():
        return
    chosen = telling & (sizes == sizes[telling].max())
    shares = profiles.common.sums[chosen, :, : sizes[chosen][0]].sum(axis=0) / counts[chosen].sum()
    labels, base = _labels(overview), Base(int(counts[chosen].sum()), int(_asked(overview).sum()))
    if len(labels) == 1:
        leaders = np.argsort(-shares[0], kind="stable")[: np.sum(shares > shares.max() - _NOTABLE_GAP)]
        yield Leaders(labels[0], {int(each): shares[0, each] for each in leaders}, base)
    elif (gaps := np.ptp(shares, axis=0)).max() >= _NOTABLE_GAP:
        widest = int(gaps.round(12).argmax())
        yield WidestGap(
            widest, {labels[each]: shares[each, widest] for each in np.argsort(-shares[:, widest])}, base
        )
