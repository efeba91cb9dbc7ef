"""Puts a table through every check."""

from dataclasses import replace

import numpy as np

from varimp.data.checks import copies_of_target, deletion, not_applicable, off_scale, row_names, totals
from varimp.data.checks.check import Check
from varimp.data.doubt import stop
from varimp.data.draft import Draft
from varimp.data.options import DataOptions
from varimp.data.read.parts import read_draft
from varimp.data.table import RawTable

CHECKS: tuple[Check, ...] = (
    row_names.ids_and_constants,
    totals.rows_that_sum_up,
    off_scale.codes_off_the_scale,
    copies_of_target.functions_of_the_target,
    deletion.selective_deletion,
    not_applicable.shared_levels,
)
"""Each sees the columns as those before it have left them."""


def reviewed(table: RawTable, options: DataOptions) -> Draft:
    """The table's columns, mended where the reading is sure. An InputError names the doubts that remain."""
    draft = read_draft(table, options)
    for check in CHECKS:
        with np.errstate(all="ignore"):  # squares of huge values overflow, and then match nothing
            verdicts = list(check(draft))
        if undecided := [verdict.doubt for verdict in verdicts if verdict.mend is None]:
            raise stop(table.name, undecided)
        for doubt, mend in verdicts:
            assert mend is not None
            draft = mend(draft)
            if draft.table is not table:  # without those rows, columns may read in another way
                return reviewed(draft.table.noted(doubt), options)
            draft = replace(draft, notes=(*draft.notes, doubt))
    return draft
