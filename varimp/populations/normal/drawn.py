"""A batch of drawn populations."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from varimp.base.arrays import Flags, Floats, Integers


@dataclass(frozen=True)
class Populations:
    """Joint correlations of predictors and an outcome. A failed draw holds a valid placeholder."""

    correlations: Floats  # (draw, predictor, predictor)
    validities: Floats  # (draw, predictor)
    r2: Floats
    failures: dict[int, str]  # the reason, by place in the batch

    def __len__(self) -> int:
        return len(self.r2)

    def take(self, indices: ArrayLike) -> "Populations":
        """These draws, in this order; one may be taken many times."""
        rows = np.arange(len(self))[np.asarray(indices, np.int64)]
        failed = np.flatnonzero(np.isin(rows, list(self.failures))).tolist() if self.failures else []
        failures = {place: self.failures[int(rows[place])] for place in failed}
        return Populations(self.correlations[rows], self.validities[rows], self.r2[rows], failures)

    def put(self, rows: Integers, others: "Populations") -> None:
        """Replace draws that have not failed."""
        self.correlations[rows], self.validities[rows] = others.correlations, others.validities
        self.r2[rows] = others.r2
        self.failures.update({int(rows[place]): reason for place, reason in others.failures.items()})

    def fail(self, failed: Flags, reason: str) -> None:
        """Record a reason for those draws that have none yet, and put placeholders in them."""
        if not failed.any():
            return
        for place in np.flatnonzero(failed).tolist():
            self.failures.setdefault(place, reason)
        predictors, r2 = self.validities.shape[1], 0.01
        self.correlations[failed] = np.eye(predictors)
        self.validities[failed] = np.sqrt(r2 / predictors)
        self.r2[failed] = r2
