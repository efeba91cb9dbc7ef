"""The bootstrap of any methods on one sample: all score the same resamples, and intervals follow."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from varimp.base.arrays import Flags, Floats
from varimp.base.errors import InputError
from varimp.base.messages import option
from varimp.base.progress import progress_bar
from varimp.base.threads import map_in_order
from varimp.inference.intervals import Intervals, tail_share
from varimp.inference.resampling import Resampler, resample_streams
from varimp.methods.bind import BoundMethod
from varimp.methods.linear.measures import ADJUSTED, PLAIN
from varimp.methods.samples import Samples, Scores

MOST_FAILED = 0.05  # beyond this share, the resamples that are left are a biased selection

_BATCH_SECONDS, _BATCH_RESAMPLES = 0.5, 128
_BATCH_COUNTS, _BATCH_CORRELATIONS = 64_000_000, 2_000_000


def bootstrap(
    resampler: Resampler,
    methods: Sequence[BoundMethod],
    scores: Sequence[Floats],
    resamples: int,
    confidence: float,
    seed: int,
    progress: bool = False,
) -> list[Intervals]:
    """Around each method's scores of the sample. In a study, the key of a stream serves as the seed."""
    sample, units = resampler.sample, resampler.units
    if len(units) < 3:
        raise InputError(
            option("bootstrap") + f" needs at least 3 {units.name}s, and there are {len(units)}."
        )
    fair = [_fair(each, sample) for each in methods]
    batches, scored = _batches(resampler, methods, resamples), []
    with progress_bar(len(batches), progress) as advance:
        for batch in map_in_order(partial(_score, resampler, fair, seed), batches, sample.workers):
            scored.append(batch)
            advance(1)
    found, tail = [], tail_share(confidence, len(units))
    for method, own, parts in zip(methods, scores, zip(*scored, strict=True), strict=True):
        failures = Counter(reason for part in parts for reason in part.failures.values())
        draws = np.concatenate([np.delete(part.importance, list(part.failures), axis=0) for part in parts])
        if failures.total() > MOST_FAILED * resamples:
            draws = draws[:0]
        found.append(_corrected(Intervals.of(own, draws, tail, failures), method, sample, seed))
    return found


def _fair(method: BoundMethod, sample: Samples) -> BoundMethod:
    """In the population all measures agree. Plain R² favours players of many columns."""
    is_equal = all(len(player) == 1 for player in sample.players)
    return method if is_equal and method.measure is PLAIN else method.measuring(ADJUSTED)


def _batches(resampler: Resampler, methods: Sequence[BoundMethod], resamples: int) -> list[range]:
    (columns, rows), draws = resampler.values.shape, range(1, resamples + 1)
    seconds = sum(each.seconds(rows, len(resampler.sample.players)) for each in methods)
    limits = (
        _BATCH_SECONDS / seconds,
        _BATCH_RESAMPLES,
        _BATCH_COUNTS / rows,
        _BATCH_CORRELATIONS / columns**2,
    )
    size = max(1, int(min(limits)))
    return [draws[start : start + size] for start in range(0, resamples, size)]


def _score(resampler: Resampler, methods: Sequence[BoundMethod], seed: int, draws: range) -> list[Scores]:
    """A predictor that is constant in a resample, as a rare level can be, explains nothing there."""
    counts = resampler.units.counts(resample_streams(seed, draws))
    joints = resampler.joints(counts)
    faults = _reasons(
        resampler.are_impossible(joints), "pairwise deletion gave an impossible matrix. Use fewer predictors."
    ) | _reasons(joints[:, -1, -1] == 0, f"{resampler.outcome} was constant, as few rows differ in it.")
    if faults:
        joints[list(faults)] = resampler.joints()  # stand-ins, whose scores are dropped
    saturated = _reasons(
        np.count_nonzero(counts, axis=1) <= np.count_nonzero(np.einsum("sii->si", joints), axis=1),
        "too few different rows for so many predictors. Use fewer.",
    )
    samples = replace(resampler.samples(joints), rows=lambda place: resampler.weighted_rows(counts[place]))
    repeated = replace(samples, rows=lambda place: resampler.repeated_rows(counts[place]))
    found = []
    for method in methods:
        scores = method.score(repeated if method.is_users else samples, method.streams(seed, draws))
        failures = scores.failures | ({} if method.method.needs_rows else saturated) | faults
        found.append(replace(scores, failures=failures))
    return found


def _reasons(failed: Flags, reason: str) -> dict[int, str]:
    return dict.fromkeys(np.flatnonzero(failed).tolist(), reason)


def _corrected(found: Intervals, method: BoundMethod, sample: Samples, seed: int) -> Intervals:
    """For what a linear method gives a predictor by chance."""
    noise = method.method.noise
    if noise is None or not len(found.draws) or (chance := ADJUSTED.chance(sample)) is None:
        return found
    plain, adjusted = (
        found.scores
        if method.measure is each
        else method.measuring(each).score(sample, method.streams(seed, range(1))).importance[0]
        for each in (PLAIN, ADJUSTED)
    )
    null = noise.in_sample(sample, chance, plain, adjusted)
    return found.down_to_zero(null) if _fair(method, sample).measure is PLAIN else found.moved(adjusted, null)
