"""Samples of rows from a user's table."""

from dataclasses import replace
from functools import cache, partial

import numpy as np

from varimp.base.arrays import Floats, Integers, Keys
from varimp.data.cases import Cases
from varimp.data.chance import Costs, Survey, plain_costs
from varimp.data.dataset import Dataset
from varimp.data.moments import correlations_of, moments_of
from varimp.methods.linear.regression import regress
from varimp.methods.samples import Rows, Samples
from varimp.numerics.streams import uniforms

_CONSTANT = "The target has the same value in every row of this sample."


def draw_from_table(dataset: Dataset, n: int | None, streams: Keys) -> tuple[Samples, Floats, dict[int, str]]:
    """A sample of n rows for each stream, or else the whole table; its R²; and the failures."""
    if n is None:
        joints = np.repeat(dataset.joint[None], len(streams), axis=0)
        samples = dataset.samples_from(joints)
    else:
        drawing = _Drawing(dataset.complete_cases("A study"), n)
        joints = np.stack([drawing.correlations(stream) for stream in streams])
        costs = cache(lambda: [drawing.costs(dataset, *each) for each in zip(streams, joints, strict=True)])
        samples = replace(dataset.samples_from(joints, costs), rows=partial(_rows, dataset, drawing, streams))
    failures = dict.fromkeys(np.flatnonzero(joints[:, -1, -1] == 0).tolist(), _CONSTANT)
    return samples, regress(samples, samples.players).r_squared(), failures


class _Drawing:
    """Draws rows with replacement. Respondents are drawn whole, and the last is cut short to make n rows."""

    def __init__(self, cases: Cases, n: int) -> None:
        self._cases, self._n = cases, n
        if cases.respondents is not None:
            self._by_respondent = cases.respondents.argsort(kind="stable")
            self._sizes = np.bincount(cases.respondents)
            self._starts = self._sizes.cumsum() - self._sizes

    def places(self, stream: Keys) -> Integers:
        return self._draw(stream)[0]

    def costs(self, dataset: Dataset, stream: Keys, joint: Floats) -> Costs:
        """What the columns of that sample, whose correlations are given, explain by chance."""
        cases, (places, turns) = self._cases, self._draw(stream)
        if cases.weights is None and turns is None:
            return plain_costs(joint, dataset.players, self._n)
        values, weights = cases.values[:, places], None if cases.weights is None else cases.weights[places]
        moments = moments_of(values, None if weights is None else weights[None], complete=True)
        survey = Survey(
            lambda rows: values[:, rows], moments, joint, dataset.players, self._n, weights, turns
        )
        return survey.costs()

    def _draw(self, stream: Keys) -> tuple[Integers, Integers | None]:
        """The rows, and for each the turn at which its respondent was drawn."""
        fractions = uniforms(stream[None].copy(), self._n)[0]
        if self._cases.respondents is None:
            return np.asarray(fractions * len(self._cases), np.int64), None
        drawn = (fractions * len(self._sizes)).astype(np.int64)
        ends, rows = self._sizes[drawn].cumsum(), np.arange(self._n)
        turns = np.searchsorted(ends, rows, side="right")
        within = rows - (ends - self._sizes[drawn])[turns]
        return np.asarray(self._by_respondent[self._starts[drawn[turns]] + within]), turns

    def correlations(self, stream: Keys) -> Floats:
        cases, places = self._cases, self.places(stream)
        weights = None if cases.weights is None else cases.weights[places]
        values = cases.values.take(places, axis=1)
        return np.asarray(correlations_of(values, weights, cases.indicators, complete=True)[0])


def _rows(dataset: Dataset, drawing: _Drawing, streams: Keys, place: int) -> Rows:
    """A row that is drawn twice is one cluster, as are the table's own copies and a respondent's rows."""
    whole, places = dataset.rows(), drawing.places(streams[place])
    clusters = np.unique(places if whole.clusters is None else whole.clusters[places], return_inverse=True)[1]
    return whole.take(places, clusters)
