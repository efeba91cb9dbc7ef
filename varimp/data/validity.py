"""Whether any data could have a matrix of correlations, and which columns are at fault if not."""

from collections.abc import Sequence

import numpy as np

from varimp.core.arrays import Flags, Floats
from varimp.core.errors import InputError
from varimp.core.messages import option
from varimp.data.dataset import Dataset
from varimp.data.wording import listed

_TOLERANCE = 1e-11
_USABLE_EIGENVALUE = 0.05  # a matrix that is only just valid has an R² near 1 that means nothing


def are_valid(joints: Floats) -> Flags:
    finite = np.isfinite(joints).all(axis=(1, 2))
    return np.asarray(finite & (np.linalg.eigvalsh(np.nan_to_num(joints))[:, 0] > -_TOLERANCE))


def is_barely_valid(joint: Floats) -> bool:
    return bool(np.linalg.eigvalsh(joint)[0] <= _USABLE_EIGENVALUE)


def check_validity(dataset: Dataset, cause: str, other_remedy: str) -> None:
    joint = dataset.joint
    if are_valid(joint[None])[0]:
        return
    if are_valid(joint[None, :-1, :-1])[0]:
        fault = f"together with {dataset.target} they imply an R² above 1"
    else:
        fault = f"their matrix has the negative eigenvalue {np.linalg.eigvalsh(joint[:-1, :-1])[0]:.2g}"
    culprits = _culprits(joint, dataset.column_names)
    raise InputError(
        f"{dataset.source}: no data could have these correlations: {fault}. {cause} Most at fault: "
        f"{listed(culprits, 4)}. {other_remedy}, or leave out the misfits: " + option("exclude", culprits)
    )


def _culprits(joint: Floats, column_names: Sequence[str]) -> list[str]:
    """Those that weigh most in the worst direction are dropped, one by one unless there are very many."""
    names, kept, dropped = np.array(column_names), np.ones(len(joint), np.bool_), list[str]()
    while kept.sum() > 2:
        values, vectors = np.linalg.eigh(joint[np.ix_(kept, kept)])
        if values[0] > _USABLE_EIGENVALUE:
            break
        worst = np.argsort(-np.abs(vectors[:-1, 0]), kind="stable")[: max(len(values) // 50, 1)]
        dropped += dict.fromkeys(names[kept][worst].tolist())
        kept &= ~np.isin(names, dropped)
    return dropped
