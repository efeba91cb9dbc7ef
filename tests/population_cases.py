"""Short ways to write populations and to compare distributions."""

import numpy as np
from scipy import stats

from varimp.numerics.streams import stage_streams
from varimp.populations.normal.settings import NormalSettings

LKJ = {"kind": "lkj"}
SPHERE = {"kind": "sphere", "r2": 0.5}
UNLIKELY = 1e-4


def population(predictors, correlations=LKJ, outcome=SPHERE, **more):
    settings = {"predictors": predictors, "correlations": correlations, "outcome": outcome}
    return NormalSettings.model_validate(settings | more)


def mean_sd(mean, sd):
    return {"kind": "mean_sd", "mean": mean, "sd": sd}


def equal(rho):
    return {"kind": "equal", "rho": rho}


def ar1(rho):
    return {"kind": "ar1", "rho": rho}


def validities(mean, sd):
    return {"kind": "validities", "mean": mean, "sd": sd}


def coefficients(**settings):
    return {"kind": "coefficients", **settings}


def streams(count, key="1"):
    return stage_streams(key, range(count))


def entries(matrices):
    rows, columns = np.tril_indices(matrices.shape[-1], -1)
    return matrices[..., rows, columns]


def assert_same_distributions(first, second):
    """Column by column, by the Kolmogorov-Smirnov test."""
    assert stats.ks_2samp(first, second, method="asymp").pvalue.min() > UNLIKELY


def assert_follows(values, distribution):
    assert np.min(stats.kstest(values, distribution.cdf).pvalue) > UNLIKELY
