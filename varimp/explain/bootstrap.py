"""Resamples of a table, scored by every method.

A resample is a count for each row, used as a weight. So no rows are copied, linear methods get their
correlations from one matrix product, and a forest never has a row both in and out of a bag.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from varimp.base.arrays import Floats
from varimp.base.errors import InputError
from varimp.base.messages import option
from varimp.base.progress import progress_bar
from varimp.base.text import counted
from varimp.base.threads import map_in_order
from varimp.data.cases import Cases
from varimp.data.columns import Numbers
from varimp.data.dataset import Dataset
from varimp.data.moments import are_valid
from varimp.explain.explanation import Bootstrap
from varimp.explain.intervals import Resampled, tail_share
from varimp.explain.measure import fair_measure
from varimp.methods.bind import BoundMethod
from varimp.methods.linear.measures import ADJUSTED, PLAIN, Measure
from varimp.methods.samples import Rows, Scores

MAX_RESAMPLES = 100_000
MOST_FAILED = 0.05  # beyond this share, the resamples that are left are a biased selection

_STEADY_RESAMPLES, _STEADY_UNITS = 200, 30
_BATCH_SECONDS, _BATCH_RESAMPLES = 0.5, 128
_BATCH_COUNTS, _BATCH_CORRELATIONS = 64_000_000, 2_000_000


@dataclass(frozen=True)
class Resampling:
    dataset: Dataset
    choices: Sequence[BoundMethod]
    resamples: int
    confidence: float
    seed: int
    measure: Measure = PLAIN  # that of the choices

    @property
    def cases(self) -> Cases:
        if self.dataset.cases is None:
            raise InputError(
                option("bootstrap") + " resamples rows, and a matrix has none. Give the table itself."
            )
        return self.dataset.cases

    @cached_property
    def _counted_cases(self) -> int | None:
        """Those of a frequency table, if they are resampled. Forests and learners need whole rows."""
        only_linear = self.choices and all(choice.is_linear for choice in self.choices)
        return self.dataset.counted_cases if only_linear else None

    @property
    def unit(self) -> str:
        if self._counted_cases:
            return "case"
        return "row" if self.cases.respondents is None else "respondent"

    @cached_property
    def units(self) -> int:
        if self._counted_cases:
            return self._counted_cases
        return len(self.cases) if self.cases.respondents is None else int(self.cases.respondents.max()) + 1

    def run(self, importance: pd.DataFrame, workers: int, progress: bool) -> tuple[Bootstrap, list[str]]:
        """The intervals around `importance`, whose rows are in the players' order, and notes on them."""
        if self.units < 3:
            raise InputError(
                option("bootstrap") + f" needs at least 3 {self.unit}s, and there are {self.units}."
            )
        tail, notes = tail_share(self.confidence, self.units), self._cautions()
        intervals, differences, failed = {}, {}, {}
        for choice, (draws, reasons) in zip(
            self._fair_choices, self._score_all(workers, progress), strict=True
        ):
            name = choice.name
            failed[name] = reasons.total()
            if refused := failed[name] > MOST_FAILED * self.resamples:
                draws = draws[:0]
            if reasons:
                verdict = "too many, so it has no intervals" if refused else "its intervals leave them out"
                notes.append(
                    f"{name} could not analyse {failed[name]:,} of {self.resamples:,} resamples: {verdict}. "
                    f"The usual cause: {reasons.most_common(1)[0][0]}"
                )
            names, scores = self.dataset.names, importance[name].to_numpy()
            resampled = self._resampled(choice, scores, draws, tail)
            table = resampled.score_intervals(names, scores, choice.method.adds_up)
            intervals[name] = table.sort_values("rank", kind="stable")
            differences[name] = resampled.difference_intervals(names, scores)
        tables = _stacked(intervals), _stacked(differences)
        return Bootstrap(self.resamples, self.confidence, self.unit, failed, *tables), notes

    @cached_property
    def _fair_measure(self) -> Measure:
        """Both measures have one value in the population, and intervals are for that."""
        return fair_measure(self.dataset) if self.measure is PLAIN else self.measure

    @cached_property
    def _fair_choices(self) -> list[BoundMethod]:
        return [choice.measuring(self._fair_measure) for choice in self.choices]

    def _resampled(self, choice: BoundMethod, scores: Floats, draws: Floats, tail: float) -> Resampled:
        sample, noise = self.dataset.as_sample(), choice.method.noise
        if noise is None or not len(draws) or (chance := ADJUSTED.chance(sample)) is None:
            return Resampled.as_drawn(draws, tail)
        plain, adjusted = (
            scores
            if each is self.measure
            else choice.measuring(each).score(sample, choice.streams(self.seed, range(1))).importance[0]
            for each in (PLAIN, ADJUSTED)
        )
        null = noise.in_sample(sample, chance, plain, adjusted)
        if self._fair_measure is PLAIN:
            return Resampled.of_single_columns(plain, draws, null, tail)
        return Resampled.of_adjusted(adjusted, draws, null, tail)

    def _cautions(self) -> list[str]:
        notes = []
        if self._fair_measure is not self.measure and any(choice.is_linear for choice in self.choices):
            notes.append(
                "The linear methods' intervals are for the population, where chance explains nothing. "
                "They are widened to hold the plain scores."
            )
        if self.resamples < _STEADY_RESAMPLES:
            notes.append(f"Intervals from {self.resamples} resamples are rough. Use 1,000 or more to report.")
        if self.units < _STEADY_UNITS:
            notes.append(f"With only {counted(self.units, self.unit)}, the intervals may be too narrow.")
        return notes

    def _score_all(self, workers: int, progress: bool) -> list[tuple[Floats, Counter[str]]]:
        """By method: the scores of the resamples that it could analyse, and why it failed on the others."""
        seconds = sum(
            choice.seconds(self.dataset.rows_used, len(self.dataset.players)) for choice in self.choices
        )
        room = min(_BATCH_COUNTS / len(self.cases), _BATCH_CORRELATIONS / self.dataset.joint.size)
        size = max(1, int(min(_BATCH_SECONDS / seconds, room, _BATCH_RESAMPLES)))
        draws = range(1, self.resamples + 1)
        batches = [draws[start : start + size] for start in range(0, len(draws), size)]
        scored = []
        with progress_bar(len(batches), progress) as advance:
            for batch in map_in_order(self._score, batches, workers):
                scored.append(batch)
                advance(1)
        return [
            (
                np.concatenate([np.delete(part.importance, list(part.failures), axis=0) for part in parts]),
                Counter(reason for part in parts for reason in part.failures.values()),
            )
            for parts in zip(*scored, strict=True)
        ]

    def counts(self, draw: int) -> Floats:
        units, respondents = self.units, self.cases.respondents
        random, weights = np.random.default_rng([self.seed, draw]), self.cases.weights
        if self._counted_cases and weights is not None:
            shares = weights / weights.sum()
            return np.asarray(random.multinomial(units, shares) / (units * shares))
        drawn = random.integers(units, size=units)
        counts = np.bincount(drawn, minlength=units).astype(np.float64)
        return counts if respondents is None else counts[respondents]

    def _score(self, draws: range) -> list[Scores]:
        kind = np.float32 if self._counted_cases else np.uint8  # no row is ever drawn 256 times
        counts = np.empty((len(draws), len(self.cases)), kind)
        for place, draw in enumerate(draws):
            counts[place] = self.counts(draw)
        joints = self.cases.correlations(counts)
        faults = self._faults(joints)
        joints[list(faults)] = self.dataset.joint  # stand-ins, whose scores are dropped
        varying = np.count_nonzero(np.einsum("sii->si", joints), axis=1)
        too_few = np.flatnonzero(np.count_nonzero(counts, axis=1) <= varying).tolist()
        saturated = dict.fromkeys(too_few, "too few different rows for so many predictors. Use fewer.")

        samples, results = self.dataset.as_sample(joints), []
        for choice in self._fair_choices:
            rows = partial(self._repeated_rows if choice.is_users else self._weighted_rows, counts)
            scores = choice.score(replace(samples, rows=rows), choice.streams(self.seed, draws))
            failures = scores.failures | ({} if choice.method.needs_rows else saturated) | faults
            results.append(replace(scores, failures=failures))
        return results

    def _weighted_rows(self, counts: Numbers, place: int) -> Rows:
        return self.dataset.rows().resampled(counts[place].astype(np.float64))

    def _repeated_rows(self, counts: Numbers, place: int) -> Rows:
        """Many learners take no weights. They get copies of rows, which are held out together."""
        whole = self.dataset.rows()
        rows = np.repeat(np.arange(len(whole.outcome)), counts[place].astype(np.int64))
        clusters = pd.factorize(rows if whole.clusters is None else whole.clusters[rows])[0]
        return whole.take(rows, clusters)

    def _faults(self, joints: Floats) -> dict[int, str]:
        """Why no method can analyse some resamples, by their place in the batch.

        A predictor that is constant in one, as a rare level can be, explains nothing there.
        """
        faults = {}
        if not self.cases.complete:
            invalid = np.flatnonzero(~are_valid(joints)).tolist()
            faults = dict.fromkeys(
                invalid, "pairwise deletion gave an impossible matrix. Use fewer predictors."
            )
        constant = np.flatnonzero(joints[:, -1, -1] == 0).tolist()
        return faults | dict.fromkeys(
            constant, f"{self.dataset.target} was constant, as few rows differ in it."
        )


def _stacked(by_method: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(by_method, names=["method"]).reset_index("method").reset_index(drop=True)
