"""The measures that a report shows. Its speed rests on them, so `ranking.py` has kernels for all of them.

Only a table by predictor calls the two functions.
"""

from varimp.analysis.measures.registry import MEASURES, PerformanceMeasure, measure
from varimp.base.arrays import Floats


@measure("accuracy")
def bias(importance: Floats, truth: Floats) -> Floats:
    return importance - truth


@measure("accuracy")
def rmse(importance: Floats, truth: Floats) -> Floats:
    """The table takes the root of the mean."""
    return (importance - truth) ** 2


_MEAN, _RATE = PerformanceMeasure(), PerformanceMeasure(is_rate=True)
MEASURES["accuracy"] |= {"true_order": _RATE, "true_top": _RATE}
MEASURES["agreement"] |= {
    "kendall_tau": _MEAN,
    "spearman_rho": _MEAN,
    "same_top": _RATE,
    "top_k_overlap": _RATE,
    "same_order": _RATE,
    "reversed_pairs": _RATE,
    "reversals_that_matter": _RATE,
    "rms_difference": _MEAN,
    "max_difference": _MEAN,
}
