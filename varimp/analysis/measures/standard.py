"""The measures that a report shows. Its speed rests on them, so `ranking.py` has kernels for all of them.

Only a table by predictor calls the two functions.
"""

from varimp.analysis.measures.registry import MEASURES, Measure, measure
from varimp.base.arrays import Floats


@measure("accuracy")
def bias(importance: Floats, truth: Floats) -> Floats:
    return importance - truth


@measure("accuracy")
def rmse(importance: Floats, truth: Floats) -> Floats:
    """The table takes the root of the mean."""
    return (importance - truth) ** 2


MEASURES["accuracy"] |= {"true_order": Measure(is_rate=True), "true_top": Measure(is_rate=True)}
MEASURES["agreement"] |= {
    "kendall_tau": Measure(),
    "spearman_rho": Measure(),
    "same_top": Measure(is_rate=True),
    "top_k_overlap": Measure(is_rate=True),
    "same_order": Measure(is_rate=True),
    "reversed_pairs": Measure(is_rate=True),
    "reversals_that_matter": Measure(is_rate=True),
    "rms_difference": Measure(),
    "max_difference": Measure(),
}
