"""Notes on a model whose data are not in doubt: what was taken as what, and what the user might prefer."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from varimp.base.messages import option
from varimp.base.text import listed, quoted
from varimp.data.cases import Cases, Term
from varimp.data.checks.codes import better_as_categories
from varimp.data.columns import Column
from varimp.data.draft import Draft
from varimp.data.read.labels import words_of
from varimp.data.read.numbers import EXCEL_ERRORS

_CASE_WEIGHTS = re.compile(r"((case|survey|sample|sampling|final|design) ?)?(weights?|wgt|wght)")
_MISSING_LOOKALIKES = {"na", "n/a", "nan", "null", "<na>", "?", ".", *EXCEL_ERRORS}


def remarks(draft: Draft, predictors: Sequence[Term], cases: Cases) -> Iterator[str]:
    for column in draft.unasked:
        if draft.weights is None and _may_be_case_weights(column):
            advice = "If it holds case weights, use " + option("weights", column.name) + "."
            yield f"{column.name} is ranked as a predictor. " + advice
    if unused := set(draft.options.categorical) - {column.name for column in draft.model}:
        yield option("categorical") + f" has no effect on {listed(sorted(unused))}, which the model lacks."
    categories = [term for term in predictors if term.marked]
    if sizes := [f"{term.column.name} ({term.width + 1 + bool(term.shares)})" for term in categories]:
        yield f"Taken as categories, with their numbers of levels: {listed(sizes)}."
    for term in categories:
        yield from _on_levels(term.column)
    yield from better_as_categories(draft.predictors, cases)


def _may_be_case_weights(column: Column) -> bool:
    """By its name, and by a mean near 1, which the weight of a parcel seldom has."""
    named = column.levels is None and bool(_CASE_WEIGHTS.fullmatch(words_of(column.name)))
    return named and bool(column.present.min() >= 0 and 0.5 < column.present.mean() < 2)


def _on_levels(column: Column) -> Iterator[str]:
    name, levels = column.name, column.levels or ()
    for place, level in enumerate(levels):
        if level.lower() in _MISSING_LOOKALIKES and place != column.not_applicable:
            advice = "If it means missing, use " + option("missing_codes", {name: [level]}) + "."
            yield f"'{level}' in {name} is taken as a category. " + advice
    folded = Counter(level.casefold() for level in levels)
    if alike := [quoted(level) for level in levels if folded[level.casefold()] > 1]:
        yield f"{listed(alike)} in {name} count as different categories. If they are one, spell them alike."
