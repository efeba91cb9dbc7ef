"""Samples of rows from a user's table."""

from dataclasses import replace
from functools import cache, partial

import numpy as np

from varimp.base.arrays import Floats, Integers, Keys
from varimp.data.cases import Cases
from varimp.data.chance import Costs, Survey, plain_costs
from varimp.data.dataset import Dataset
from varimp.inference.resampling import Units
from varimp.methods.linear.regression import regress
from varimp.methods.samples import Samples
from varimp.numerics.moments import correlations_of, moments_of

_CONSTANT = "The target has the same value in every row of this sample."


def draw_from_table(dataset: Dataset, n: int | None, streams: Keys) -> tuple[Samples, Floats, dict[int, str]]:
    """A sample of n rows for each stream, or else the whole table; its R²; and the failures."""
    if n is None:
        joints = np.repeat(dataset.joint[None], len(streams), axis=0)
        samples = dataset.samples_from(joints)
    else:
        cases = dataset.complete_cases("A study")
        draw = partial(Units(len(cases), cases.respondents).draw, n)
        joints = np.stack([_correlations(cases, draw(stream)[0]) for stream in streams])
        costs = cache(
            lambda: [_costs(dataset, joint, *draw(s)) for joint, s in zip(joints, streams, strict=True)]
        )
        samples = dataset.samples_from(joints, costs)
        samples = replace(samples, rows=lambda place: dataset.rows().drawn(*draw(streams[place])))
    failures = dict.fromkeys(np.flatnonzero(joints[:, -1, -1] == 0).tolist(), _CONSTANT)
    return samples, regress(samples, samples.players).r_squared(), failures


def _correlations(cases: Cases, places: Integers) -> Floats:
    weights = None if cases.weights is None else cases.weights[places]
    values = cases.values.take(places, axis=1)
    return np.asarray(correlations_of(values, weights, cases.indicators, complete=True)[0])


def _costs(dataset: Dataset, joint: Floats, places: Integers, turns: Integers | None) -> Costs:
    """What the columns of one sample, whose correlations are given, explain by chance."""
    cases, n = dataset.complete_cases("A study"), len(places)
    if cases.weights is None and turns is None:
        return plain_costs(joint, dataset.players, n)
    values, weights = cases.values[:, places], None if cases.weights is None else cases.weights[places]
    moments = moments_of(values, None if weights is None else weights[None], complete=True)
    return Survey(lambda rows: values[:, rows], moments, joint, dataset.players, n, weights, turns).costs()
