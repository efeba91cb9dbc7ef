"""The linear methods against other software, published figures and closed forms."""

import json
from collections import Counter
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import brentq

from tests.linear_oracles import METHODS, random_problems
from tests.paths import BESIDE, TESTS
from varimp.methods.linear.relative_weights import relative_weights
from varimp.methods.linear.shapley import shapley
from varimp.methods.samples import Samples

REFERENCE = TESTS / "reference"
SHARED_DATA = BESIDE / "shared" / "data"
CASES = json.loads((REFERENCE / "cases.json").read_text())


def case_samples(case):
    """A case's correlations, with any controls partialled out."""
    path = SHARED_DATA / Path(case["file"]).name if "/" in case["file"] else REFERENCE / case["file"]
    if not path.exists():
        pytest.skip(f"{path.name} is not distributed")
    table = pd.read_csv(path, sep=";" if path.name == "wine.csv" else ",")
    options = case["options"]
    groups = [options.get("groups", {}).get(name, [name]) for name in case["importance"]["shapley"]]
    controls, weights = options.get("controls", []), [options["weights"]] if "weights" in options else []
    table = table.dropna(subset=[*np.concatenate(groups), *controls, *weights, case["target"]])
    assert len(table) == case["rows_used"]
    blocks = [pd.get_dummies(table[group], drop_first=True).to_numpy(float) for group in groups]
    outcome = np.log(table[case["target"]]) if options.get("log_target") else table[case["target"]]
    columns = np.column_stack([*blocks, outcome, table[controls].to_numpy(float)])
    joint = np.cov(columns.T, aweights=table[weights[0]] if weights else None)
    joint /= np.sqrt(np.outer(joint.diagonal(), joint.diagonal()))
    for _ in controls:
        joint = joint[:-1, :-1] - np.outer(joint[-1, :-1], joint[-1, :-1]) / joint[-1, -1]
    spans = np.split(np.arange(len(joint) - 1), np.cumsum([block.shape[1] for block in blocks])[:-1])
    return Samples(joint[None, :-1, :-1], joint[None, -1, :-1], tuple(tuple(span.tolist()) for span in spans))


@pytest.mark.parametrize("name", CASES)
def test_every_method_matches_r(name):
    samples = case_samples(CASES[name])
    for method, expected in CASES[name]["importance"].items():
        expected = [expected[player] for player in CASES[name]["importance"]["shapley"]]
        assert_allclose(METHODS[method](samples).importance[0], expected, rtol=0, atol=1e-10, err_msg=method)


def three(rho12, rho13, rho23, beta):
    correlations = np.array([[1, rho12, rho13], [rho12, 1, rho23], [rho13, rho23, 1]])
    return correlations, correlations @ beta


def correlation_sweep(rho12):
    return three(rho12, 0.5, 0.5, [0.5, -0.2, 0.05])


def coefficient_sweep(beta1):
    return three(0.5, 0.2, -0.3, [beta1, 0.1, -0.4])


def test_shapley_matches_azen_and_budescu():
    correlations = [[1, 0.8, 0.1, 0.3], [0.8, 1, 0.1, 0.1], [0.1, 0.1, 1, 0.5], [0.3, 0.1, 0.5, 1]]
    values = shapley(correlations, [0.6, 0.3, 0.4, 0.5])
    assert_allclose(values, [0.292176, 0.075861, 0.094911, 0.121404], rtol=0, atol=5e-7)


def test_shapley_matches_displayrs_example():
    """The article gives the subsets' R². Those of one and two predictors fix the correlations."""
    validities = np.sqrt([0.1064, 0.1254, 0.1288])
    correlations = np.eye(3)
    for (i, j), fit in {(0, 1): 0.1807, (0, 2): 0.1700, (1, 2): 0.1873}.items():
        a, b = validities[[i, j]]
        correlations[i, j] = correlations[j, i] = np.roots([fit, -2 * a * b, a * a + b * b - fit]).min()
    assert_allclose(shapley(correlations, validities), [0.0606, 0.0787, 0.0751], rtol=0, atol=1e-4)


def test_both_methods_match_the_correlation_sweep_at_one_point():
    problem = correlation_sweep(0.3)
    assert_allclose(shapley(*problem), [0.2047922, 0.0185922, 0.0241156], rtol=0, atol=5e-8)
    assert_allclose(relative_weights(*problem), [0.2033402, 0.0170671, 0.0270928], rtol=0, atol=5e-8)


@pytest.mark.parametrize(
    ("sweep", "pair", "crossings"),
    [
        (correlation_sweep, [1, 2], (0.129371, 0.039157)),
        (correlation_sweep, [1, 2], (0.628322, 0.689094)),
        (coefficient_sweep, [0, 2], (-0.475881, -0.480208)),
        (coefficient_sweep, [0, 1], (-0.120118, -0.122534)),
        (coefficient_sweep, [0, 1], (0.325189, 0.281926)),
        (coefficient_sweep, [0, 2], (0.404787, 0.402729)),
        (coefficient_sweep, [1, 2], (0.502711, 0.564004)),
    ],
)
def test_ranks_swap_where_they_are_known_to(sweep, pair, crossings):
    def gap(position, method):
        return np.subtract(*method(*sweep(position))[pair])

    for method, crossing in zip((shapley, relative_weights), crossings, strict=True):
        assert brentq(gap, crossing - 0.02, crossing + 0.02, args=(method,)) == pytest.approx(
            crossing, abs=1e-6
        )


def test_shapley_equals_relative_weights_for_two_predictors():
    problems = random_problems(50, 2)
    assert_allclose(shapley(*problems), relative_weights(*problems), rtol=0, atol=1e-13)


def closed_form_numerator(b1, b2, b3, a, b, c):
    """The first predictor's Shapley value times 6 (1-a²)(1-b²)(1-c²), with a, b, c = ρ12, ρ13, ρ23."""
    free_a, free_b, free_c = 1 - a * a, 1 - b * b, 1 - c * c
    alone = b1 + a * b2 + b * b3
    after_second, after_third = free_a * b1 + (b - a * c) * b3, free_b * b1 + (a - b * c) * b2
    determinant = 1 - a * a - b * b - c * c + 2 * a * b * c
    return (
        2 * alone * alone * free_a * free_b * free_c
        + after_second * after_second * free_b * free_c
        + after_third * after_third * free_a * free_c
        + 2 * b1 * b1 * determinant * free_a * free_b
    )


def test_three_predictor_shapley_value_has_the_documented_closed_form():
    for correlations, validities in zip(*random_problems(20, 3), strict=True):
        rhos = correlations[np.triu_indices(3, 1)]
        numerator = closed_form_numerator(*np.linalg.solve(correlations, validities), *rhos)
        expected = numerator / (6 * np.prod(1 - rhos**2))
        assert shapley(correlations, validities)[0] == pytest.approx(expected, abs=1e-13)


def test_three_predictor_relative_weights_have_the_documented_closed_form():
    for correlations, validities in zip(*random_problems(20, 3), strict=True):
        pairs = 3 - np.sum(correlations[np.triu_indices(3, 1)] ** 2)
        third = np.sqrt(np.linalg.det(correlations))
        first = np.roots([1, 0, -6, -8 * third, 9 - 4 * pairs]).real.max()
        second = (first**2 - 3) / 2
        root = (
            first * third * np.eye(3) + (first**2 - second) * correlations - correlations @ correlations
        ) / (first * second - third)
        expected = root**2 @ (root @ np.linalg.solve(correlations, validities)) ** 2
        assert_allclose(relative_weights(correlations, validities), expected, rtol=0, atol=1e-11)


def times(*polynomials):
    """A product of polynomials, each a mapping from a string of one-letter variables to its coefficient."""
    result = Counter()
    for terms in product(*(polynomial.items() for polynomial in polynomials)):
        variables, coefficients = zip(*terms, strict=True)
        result["".join(sorted("".join(variables)))] += np.prod(coefficients)
    return result


def total(*polynomials):
    result = Counter()
    for polynomial in polynomials:
        result.update(polynomial)
    return {variables: coefficient for variables, coefficient in result.items() if coefficient}


def test_the_expanded_three_predictor_shapley_value_has_53_terms():
    """Six times the value is a polynomial and three fractions, in x, y, z = β and a, b, c = ρ12, ρ13, ρ23."""
    r1, r2, r3 = {"x": 1, "ay": 1, "bz": 1}, {"ax": 1, "y": 1, "cz": 1}, {"bx": 1, "cy": 1, "z": 1}
    whole = total(
        *(times({"": weight}, r, r) for weight, r in ((2, r1), (-1, r2), (-1, r3))),
        *(times({beta: 2}, r) for beta, r in zip("xyz", (r1, r2, r3), strict=True)),
    )
    numerators = [
        times({"": weight}, total(times(r, r), times(s, s), times({rho: -2}, r, s)))
        for weight, r, s, rho in ((1, r1, r2, "a"), (1, r1, r3, "b"), (-2, r2, r3, "c"))
    ]
    point = dict(zip("abcxyz", (0.3, 0.5, -0.1, 0.4, -0.2, 0.1), strict=True))
    denominators = [1, *(1 - point[rho] ** 2 for rho in "abc")]
    terms = [
        coefficient * np.prod([point[variable] for variable in variables]) / denominator
        for part, denominator in zip([whole, *numerators], denominators, strict=True)
        for variables, coefficient in part.items()
    ]
    assert sum(terms) / 6 == pytest.approx(shapley(*three(0.3, 0.5, -0.1, [0.4, -0.2, 0.1]))[0], abs=1e-14)
    assert len(terms) == 53
