"""Rows so extreme that they decide a score.

Rows that hold much of a column's variance are suspects. They are named if the Relative Weights, which are
quick at any size, change much without them.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from varimp.core.arrays import Floats, Integers
from varimp.data.cases import Cases
from varimp.data.dataset import Dataset
from varimp.data.validity import are_valid
from varimp.data.wording import listed
from varimp.methods.relative_weights import relative_weights_scores

_FEW_ROWS = 5
_FAR_OUT = 4  # standard deviations
_SHARE_OF_VARIANCE = 0.04
_MOST_COLUMNS_TRIED = 12
_NOTICEABLE = 0.01  # as a share of R²


def deciding_rows(dataset: Dataset) -> Iterator[str]:
    cases = dataset.cases
    if cases is None or not (suspects := list(islice(_suspects(cases), _MOST_COLUMNS_TRIED))):
        return
    owners = [place for place, player in enumerate(dataset.players) for _ in player]
    before = _weights(dataset, dataset.joint[None])
    for column, rows in suspects:
        joint = cases.without(rows).correlations()
        if not are_valid(joint)[0]:
            continue
        after = _weights(dataset, joint)
        change = np.abs(after - before)
        decided = change > np.maximum(np.minimum(before, after), _NOTICEABLE * max(before.sum(), after.sum()))
        player = owners[column] if column < len(owners) else int((change * decided).argmax())
        if decided[player]:
            one = len(rows) == 1
            yield (
                f"{dataset.row_word.capitalize()}{'' if one else 's'} {listed(cases.labels[rows])}, where "
                f"{dataset.column_names[column]} is extreme, decide{'s' if one else ''} the score of "
                f"{dataset.names[player]}: without {'it' if one else 'them'} its relative weight is "
                f"{after[player]:.2g}, not {before[player]:.2g}. Check {'that row' if one else 'those rows'}."
            )


def _weights(dataset: Dataset, joint: Floats) -> Floats:
    weights: Floats = relative_weights_scores(dataset.samples_from(joint)).importance[0]
    return weights


def _suspects(cases: Cases) -> Iterator[tuple[int, Integers]]:
    """Columns with their extreme rows, the most extreme first, and rare levels of categories last."""
    limit = max(_FAR_OUT, np.sqrt(_SHARE_OF_VARIANCE * len(cases)))
    leverage = 1 if cases.weights is None else np.sqrt(cases.weights / cases.weights.mean())
    found = []
    for place, column in enumerate(cases.values):
        scaled = column if cases.weights is None else column * leverage
        farthest = max(np.fmax.reduce(scaled), -np.fmin.reduce(scaled))
        if farthest > limit:
            distances = np.nan_to_num(np.abs(scaled))
            rows = np.flatnonzero(distances > limit)
            rows = np.sort(rows[np.argsort(-distances[rows])[:_FEW_ROWS]])
            found.append((bool(cases.indicators[place]), -farthest, place, rows))
    return ((place, rows) for _, _, place, rows in sorted(found))
