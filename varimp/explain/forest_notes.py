"""What `explain` and `interplay` say where a forest's scores may mislead."""

from collections.abc import Mapping

from varimp.base.messages import option
from varimp.base.text import listed
from varimp.data.dataset import Dataset
from varimp.methods.forest.twins import unmarked_twins
from varimp.methods.samples import Scores

_FAIR_FIT, _LITTLE_LEFT = 0.1, 0.1  # an out-of-bag R², and a share of it


def notes_on_twins(dataset: Dataset) -> list[str]:
    twins = None if dataset.options.respondent else unmarked_twins(dataset.rows())
    if twins is None:
        return []
    traits = listed(dataset.column_names[column] for column in twins.traits)
    return [
        f"The rows come in {twins.sets:,} sets with the same {traits}. A forest can recognise a set by that, "
        f"and most of the importance of {traits} is gone once each set is held out whole. If a set is one "
        "site or person, mark it in a column and name that with " + option("respondent") + "."
    ]


def notes_on_conditioning(scores: Mapping[str, Scores]) -> list[str]:
    found = scores.get("forest_conditional")
    if found is None or found.oob_r2 is None or found.oob_r2[0] < _FAIR_FIT:
        return []
    if (total := found.importance[0].sum()) >= _LITTLE_LEFT * found.oob_r2[0]:
        return []
    return [
        f"The scores of forest_conditional add up to only {total:.2g}, beside an out-of-bag R² of "
        f"{found.oob_r2[0]:.2f}. A predictor that depends on many others can hardly be shuffled, so a strong "
        "one may rank low. A higher " + option("threshold") + " conditions on fewer."
    ]
