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

from varimp.analysis.explanation import Bootstrap
from varimp.analysis.intervals import difference_intervals, score_intervals, tail_share
from varimp.api.explain_methods import Choice
from varimp.api.progress import progress_bar
from varimp.core.arrays import Floats
from varimp.core.errors import InputError
from varimp.core.text import counted
from varimp.core.threads import map_in_order
from varimp.data.cases import Cases
from varimp.data.columns import Numbers
from varimp.data.dataset import Dataset
from varimp.data.validity import are_valid
from varimp.methods.samples import Rows, Scores

MAX_RESAMPLES = 100_000
MOST_FAILED = 0.05  # beyond this share, the resamples that are left are a biased selection

_STEADY_RESAMPLES, _STEADY_UNITS = 200, 30
_BATCH_SECONDS, _BATCH_RESAMPLES = 0.5, 128
_BATCH_COUNTS, _BATCH_CORRELATIONS = 64_000_000, 2_000_000


@dataclass(frozen=True)
class Resampling:
    dataset: Dataset
    choices: Sequence[Choice]
    resamples: int
    confidence: float
    seed: int

    @property
    def cases(self) -> Cases:
        if self.dataset.cases is None:
            raise InputError("--bootstrap resamples rows, and a matrix has none. Give the table itself.")
        return self.dataset.cases

    @property
    def unit(self) -> str:
        return "row" if self.cases.respondents is None else "respondent"

    @cached_property
    def units(self) -> int:
        return len(self.cases) if self.cases.respondents is None else int(self.cases.respondents.max()) + 1

    def run(self, importance: pd.DataFrame, workers: int, progress: bool) -> tuple[Bootstrap, list[str]]:
        """The intervals around `importance`, whose rows are in the players' order, and notes on them."""
        if self.units < 3:
            raise InputError(f"--bootstrap needs at least 3 {self.unit}s, and there are {self.units}.")
        tail, notes = tail_share(self.confidence, self.units), self._cautions()
        intervals, differences, failed = {}, {}, {}
        for name, (draws, reasons) in self._score_all(workers, progress).items():
            failed[name] = reasons.total()
            if refused := failed[name] > MOST_FAILED * self.resamples:
                draws = draws[:0]
            if reasons:
                verdict = "too many, so it has no intervals" if refused else "its intervals leave them out"
                notes.append(
                    f"{name} could not analyse {failed[name]:,} of {self.resamples:,} resamples: {verdict}. "
                    f"The usual cause: {reasons.most_common(1)[0][0]}"
                )
            given = (self.dataset.names, importance[name].to_numpy(), draws, tail)
            intervals[name] = score_intervals(*given).sort_values("rank", kind="stable")
            differences[name] = difference_intervals(*given)
        tables = _stacked(intervals), _stacked(differences)
        return Bootstrap(self.resamples, self.confidence, self.unit, failed, *tables), notes

    def _cautions(self) -> list[str]:
        notes = []
        if self.resamples < _STEADY_RESAMPLES:
            notes.append(f"Intervals from {self.resamples} resamples are rough. Use 1,000 or more to report.")
        if self.units < _STEADY_UNITS:
            notes.append(f"With only {counted(self.units, self.unit)}, the intervals may be too narrow.")
        return notes

    def _score_all(self, workers: int, progress: bool) -> dict[str, tuple[Floats, Counter[str]]]:
        """By method: the scores of the resamples that it could analyse, and why it failed on the others."""
        seconds = sum(choice.seconds(self.dataset) for choice in self.choices)
        room = min(_BATCH_COUNTS / len(self.cases), _BATCH_CORRELATIONS / self.dataset.joint.size)
        size = max(1, int(min(_BATCH_SECONDS / seconds, room, _BATCH_RESAMPLES)))
        draws = range(1, self.resamples + 1)
        batches = [draws[start : start + size] for start in range(0, len(draws), size)]
        scored = []
        with progress_bar(len(batches), progress) as advance:
            for batch in map_in_order(self._score, batches, workers):
                scored.append(batch)
                advance(1)
        return {
            choice.name: (
                np.concatenate([np.delete(part.importance, list(part.failures), axis=0) for part in parts]),
                Counter(reason for part in parts for reason in part.failures.values()),
            )
            for choice, parts in zip(self.choices, zip(*scored, strict=True), strict=True)
        }

    def counts(self, draw: int) -> Floats:
        units, respondents = self.units, self.cases.respondents
        drawn = np.random.default_rng([self.seed, draw]).integers(units, size=units)
        counts = np.bincount(drawn, minlength=units).astype(np.float64)
        return counts if respondents is None else counts[respondents]

    def _score(self, draws: range) -> list[Scores]:
        counts = np.empty((len(draws), len(self.cases)), np.uint8)  # no unit is ever drawn 256 times
        for place, draw in enumerate(draws):
            counts[place] = self.counts(draw)
        joints = self.cases.correlations(counts)
        faults = self._faults(joints)
        joints[list(faults)] = self.dataset.joint  # stand-ins, whose scores are dropped
        too_few = np.flatnonzero(
            [np.count_nonzero(each) <= len(self.dataset.joint) for each in counts]
        ).tolist()
        saturated = dict.fromkeys(too_few, "too few different rows for so many predictors. Use fewer.")

        samples, results = self.dataset.samples_from(joints), []
        for choice in self.choices:
            rows = partial(self._repeated_rows if choice.learner else self._weighted_rows, counts)
            scores = choice.score(replace(samples, rows=rows), self.seed, draws)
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
        """Why no method can analyse some resamples, by their place in the batch."""
        dataset, faults = self.dataset, {}
        if not self.cases.complete:
            invalid = np.flatnonzero(~are_valid(joints)).tolist()
            faults = dict.fromkeys(
                invalid, "pairwise deletion gave an impossible matrix. Use fewer predictors."
            )
        varies = np.einsum("sii->si", joints) != 0
        for name, columns in zip((*dataset.names, dataset.target), (*dataset.players, (-1,)), strict=True):
            constant = np.flatnonzero(~varies[:, columns].any(axis=1)).tolist()
            faults |= dict.fromkeys(constant, f"{name} was constant, as few rows differ in it. Leave it out.")
        return faults


def _stacked(by_method: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(by_method, names=["method"]).reset_index("method").reset_index(drop=True)
