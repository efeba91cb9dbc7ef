"""Whether any data could have a matrix of correlations, and which columns are at fault if not."""

from collections.abc import Iterator, Sequence

import numpy as np

from varimp.base.arrays import Flags, Floats
from varimp.base.errors import InputError
from varimp.base.messages import option
from varimp.data.dataset import Dataset
from varimp.data.wording import listed

_TOLERANCE = 1e-11
_USABLE_EIGENVALUE = 0.05  # a matrix that is only just valid has an R² near 1 that means nothing


def are_valid(joints: Floats) -> Flags:
    finite = np.isfinite(joints).all(axis=(1, 2))
    return np.asarray(finite & (np.linalg.eigvalsh(np.nan_to_num(joints))[:, 0] > -_TOLERANCE))


def check_pairs(dataset: Dataset) -> Iterator[str]:
    """Refuse what pairwise deletion has made impossible; else say how firm the correlations are."""
    assert dataset.design is not None
    common = dataset.design.moments.counts[0]
    first, second = (dataset.column_names[place] for place in np.argwhere(common == common.min())[-1])
    if common.min() < 3:
        raise InputError(
            f"{dataset.source}: fewer than 3 rows have both {first} and {second}, "
            "so they have no correlation. Leave one out with " + option("exclude") + "."
        )
    cause = "Pairwise deletion causes this, as it takes each correlation from different rows."
    check_validity(dataset, cause, "Choose fewer predictors")
    yield (
        f"Each correlation uses the rows that have both columns: typically {np.median(common):,.0f}, "
        f"and as few as {common.min():,.0f} for {first} with {second}."
    )
    if np.linalg.eigvalsh(dataset.joint)[0] <= _USABLE_EIGENVALUE:
        yield (
            "These correlations are only just possible together, so R² may be inflated. "
            "Fewer predictors give a firmer result."
        )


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
