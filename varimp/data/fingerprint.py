"""What identifies a user's data: the cells in use as they were read, whose digits no processor changes."""

import hashlib

import numpy as np

from varimp.base.keys import digest
from varimp.data.columns import Numbers
from varimp.data.dataset import Dataset


def fingerprint(dataset: Dataset) -> str:
    content, design = hashlib.blake2b(digest_size=8), dataset.design
    arrays: list[Numbers]
    if design is None:
        arrays = [dataset.joint]  # roots and quotients of the entries, which every processor rounds alike
    else:
        columns = [term.column for term in design.terms]
        arrays = [(each.values if each.as_read is None else each.as_read)[design.used] for each in columns]
        arrays += [np.array([each.not_applicable]) for each in columns if each.not_applicable is not None]
        arrays += [
            np.zeros(0) if each is None else each for each in (design.weights, design.cases.respondents)
        ]
    for array in arrays:
        numbers = np.where(np.isnan(array), np.inf, array + 0.0).astype(
            "<f8"
        )  # NaN and zero have several forms
        content.update(numbers.tobytes() + b",")
    return digest(content.hexdigest(), dataset.players, len(dataset.joint), dataset.options.log_target)
