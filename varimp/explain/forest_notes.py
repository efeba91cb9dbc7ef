"""What `explain` and `interplay` say where a forest's scores may mislead."""

from varimp.base.messages import option
from varimp.base.text import listed
from varimp.data.dataset import Dataset
from varimp.methods.forest.twins import unmarked_twins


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
