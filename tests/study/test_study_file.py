import re

import numpy as np
import pytest

from tests.studies import CONFIGS, cli, small, snapshot
from varimp import InputError
from varimp.base.text_files import read_text
from varimp.study.spec.study import load_study

STUDY = """\
name: demo
seed: 1
replications: 5
factors:
  predictors: [3, 4]
  n: [50, 100]
population:
  predictors: $predictors
  correlations: {kind: mean_sd, mean: 0.3, sd: 0.1}
  outcome: {kind: sphere, r2: 0.5}
sample: {n: $n}
methods:
  shapley: {}
  forest_permutation: {trees: 10}
"""
MATRIX = "{kind: mean_sd, mean: 0.3, sd: 0.1}"
OUTCOME = "{kind: sphere, r2: 0.5}"


def load(folder, text, *overrides):
    (folder / "study.yaml").write_text(text, encoding="utf-8")
    return load_study("study.yaml", overrides)


def identity(study):
    return study.design.seed, study.design.replications, study.design.conditions


@pytest.mark.parametrize(
    ("old", "new", "start", "words"),
    [
        ("replications", "replicatons", "3: replicatons", "Did you mean 'replications'"),
        ("trees", "tress", "14: methods.forest_permutation.tress", "Did you mean 'trees'"),
        ("sd: 0.1", "sdd: 0.1", "9: population.correlations.sdd", "Did you mean 'sd'"),
        ("mean_sd", "meansd", "9: population.correlations.kind", "Did you mean 'mean_sd'"),
        ("shapley:", "shapely:", "13: methods.shapely", "Did you mean 'shapley'"),
        ("kind: sphere, ", "", "10: population.outcome", "'kind' is missing"),
        ("seed: 1", "seed: 1\nseed: 2", "3: seed", "already on line 2"),
        ("{n: $n}", "{n: 50}", "6: factors.n", "never used"),
        ("$predictors", "$predictor", "8: population.predictors", "Did you mean 'predictors'"),
        ("[50, 100]", "[50, 50]", "6: factors.n", "twice"),
        ("[50, 100]", "[]", "6: factors.n", "no levels"),
        ("[50, 100]", "[50, 4]", "11: sample.n", "condition predictors=3, n=4"),
        ("[50, 100]", "[50, 8]", "14: methods.forest_permutation.min_leaf", "too few"),
        ("sample: {n: $n}", "sample: {n: $n}\nreference: car", "12: reference", "not among the methods"),
        ("sample: {n: $n}", "sample: {n: $n}\nexclude: [{n: 60}]", "12: exclude[1].n", "not a level"),
        ("sample: {n: $n}", "sample: {n: $n}\nexclude: [{n: [50, 100]}]", "12: exclude", "every condition"),
        ("{n: $n}", "{n: $n.size}", "11: sample.n", "no key 'size'"),
        ("replications: 5", "replications: 2.5", "3: replications", "whole number"),
        ("replications: 5", "replications: 1,000", "3: replications", "without quotes, % or commas"),
        ("replications: 5", "replications: true", "3: replications", "whole number"),
        ("replications: 5\n", "", "1: replications", "missing"),
        ("r2: 0.5", "r2: .nan", "10: population.outcome.r2", "finite"),
        ("{n: $n}", "$n", "11: sample", "a mapping, such as {key: value}"),
        ("{n: $n}", "{n: [$n, 200]}", "11: sample.n", "list them as a factor"),
        (OUTCOME, "sphere", "10: population.outcome", "such as {kind: ...}"),
        ("seed: 1", "exclude: [steep]", "2: exclude[1]", "a mapping"),
        ("[50, 100]", "{from: 50, to: 100, by: 10}", "6: factors.n.by", "from, to, points"),
        ("r2: 0.5", "r2: 1", "10: population.outcome.r2", "at most"),
        ("name: demo", "name: ../demo", "1: name", "slash"),
        ("mean: 0.3", "mean: -0.4", "9: population.correlations.mean", "condition predictors=4"),
        (
            MATRIX,
            "{kind: fixed, matrix: [[1, .9, -.9], [.9, 1, .9], [-.9, .9, 1]]}",
            "9: population.corr",
            "matrix",
        ),
        (
            OUTCOME,
            "{kind: coefficients, values: [0.9, 0.9, 0.9]}",
            "10: population.outcome.values",
            "below 1",
        ),
        (
            OUTCOME,
            "{kind: validities, mean: 0.9, sd: 0.01}",
            "10: population.outcome",
            "condition predictors=3",
        ),
        ("trees: 10", "trees: 0", "14: methods.f", "at least 1"),
        ("  shapley: {}", "\tshapley: {}", "13", "tab"),
        ("[3, 4]", "[3, 4", "6", "from line 5"),
        ("seed: 1", "seed: !!python/name:os.system", "2: seed", "tag"),
    ],
)
def test_bad_study_is_refused_with_file_line_key_and_remedy(folder, old, new, start, words):
    (folder / "study.yaml").write_text(STUDY.replace(old, new))
    result = cli("run", "study.yaml")
    assert result.exit_code == 2
    assert f"study.yaml:{start}" in result.stderr
    assert words in result.stderr
    assert not result.stdout
    assert [path.name for path in folder.iterdir()] == ["study.yaml"]


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        (["predictors=60", "methods={pmvd: {}}", "n=100"], "could never finish"),
        (["replications=1e9", "n=1e7"], "could never finish"),
        (["n={from: 100, to: 1000099, points: 100000}"], "limit is 100,000"),
        (["methods.shapley.trees=3"], "overrides=['methods.shapley.trees=3']: methods.shapley.trees"),
        (["replications"], "key=value"),
        (["seed.x=1"], "has no keys"),
        (["sample=null", "factors={predictors: [3]}"], "needs rows"),
    ],
)
def test_impossible_override_is_refused(folder, overrides, words):
    with pytest.raises(InputError, match=re.escape(words)):
        load(folder, STUDY, *overrides)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "a study has keys"),
        ("a: " + "[" * 5000, "nested more than"),
        ("a: &a [*a]", "nested more than"),
        ("a0: &a0 [1, 1]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(25)), "aliases"),
        ("#" * 2_000_000, "larger than the limit"),
    ],
    ids=["empty", "deep", "circular", "aliases", "large"],
)
def test_file_past_a_limit_is_refused(folder, text, words):
    with pytest.raises(InputError, match=words):
        load(folder, text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_study_reads_alike_however_it_was_saved(folder, encoding, newline):
    text = STUDY.replace("[50, 100]", "{wenig: 50, größer: 100}")
    clean = load(folder, text)
    (folder / "saved.yaml").write_text(text, encoding=encoding, newline=newline)
    saved = load_study("saved.yaml")
    assert identity(saved) == identity(clean)
    assert saved.design.factors["n"][:2] == ["wenig", "größer"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("sd: 0.1", "sd: 1e-1"),
        ("replications: 5", "replications: 5.0"),
        ("[50, 100]", "[5e1, 1e2]"),
        ("[50, 100]", "{from: 50, to: 100, points: 2}"),
        ("[50, 100]", "{few: 50, many: 100}"),
        ("[50, 100]", "{points: 50, more: 100}"),
        ("sample:", "  measurement: {reliability: 1}\n  nonlinear: {products: 0}\nsample:"),
        ("shapley: {}", "shapley:"),
        ("shapley: {}", "lmg: {kind: shapley}"),
        ("{trees: 10}", "{trees: 10, min_leaf: 5}"),
        ("{trees: 10}", "{<<: {trees: 20, min_leaf: 5}, trees: 10}"),
        ("seed: 1", "seed:\xa01"),
    ],
)
def test_spelling_labels_and_defaults_change_no_key(folder, old, new):
    assert identity(load(folder, STUDY.replace(old, new))) == identity(load(folder, STUDY))


@pytest.mark.parametrize("text", ["−3", "é", "ß: 1", "ρ", "n²"])
def test_short_utf8_is_never_taken_for_another_encoding(tmp_path, text):
    (tmp_path / "short").write_text(text, encoding="utf-8")
    assert read_text(tmp_path / "short", 100) == text


def test_keys_of_format_one_never_change():
    keys = load_study(small()).design.conditions[0]
    assert (keys.population, keys.sample, keys.methods) == (
        "0a0a599ffc85f61b",
        "5ee8a17087f2cf23",
        ["d949f94f31f77cef", "33d8447eef006518", "23544663aac38d33"],
    )


def test_factors_cross_in_order_and_exclude_drops_combinations(folder):
    design = load(folder, STUDY + "exclude:\n  - {predictors: 4, n: 50}\n").design
    assert design.factors == {"predictors": [3, 3, 4], "n": [50, 100, 100]}


def test_a_level_can_tie_settings_together_and_stand_inside_a_matrix():
    case = {"weak": {"rho": 0.1, "beta": [1, 2]}, "strong": {"rho": 0.8, "beta": [3, 1]}}
    population = {
        "correlations": {"kind": "fixed", "matrix": [[1, "$case.rho"], ["$case.rho", 1]]},
        "outcome": {"kind": "coefficients", "values": "$case.beta", "r2": 0.5},
    }
    study = load_study(small(factors={"case": case}, population=population, sample={"n": 20}))
    settings = [condition.population.settings for condition in study.conditions]
    assert [each.correlations.matrix[1][0] for each in settings] == [0.1, 0.8]
    assert [each.outcome.values for each in settings] == [[1, 2], [3, 1]]


def test_set_changes_a_key_at_any_depth(folder):
    study = load(folder, STUDY, "replications=1e3", "n=[20, 30, 40]", "methods.forest_permutation.trees=7")
    assert study.design.replications == 1000
    assert study.design.factors["n"][:3] == [20, 30, 40]
    assert study.conditions[0].methods[1].options.trees == 7


def test_a_dict_may_hold_arrays_and_ranges():
    with_arrays = small(factors={"predictors": range(3, 6, 2), "n": np.array([30, 60])})
    assert identity(load_study(with_arrays)) == identity(load_study(small()))


def test_matrix_file_is_identified_by_its_contents(folder):
    (folder / "r.csv").write_text(",a,b,c\na,1,0.2,0.3\nb,0.2,1,0.4\nc,0.3,0.4,1\n")
    text = STUDY.replace("[3, 4]", "[3]")
    inline = load(
        folder, text.replace(MATRIX, "{kind: fixed, matrix: [[1, .2, .3], [.2, 1, .4], [.3, .4, 1]]}")
    )
    assert identity(load(folder, text.replace(MATRIX, "{kind: fixed, matrix: r.csv}"))) == identity(inline)


@pytest.mark.parametrize("text", [",a,b\na,1,0.2\nb,0.2,1\nc,0.3,0.4\n", "１,0.2\n0.2,１\n"])
def test_matrix_file_with_a_lost_column_or_odd_digits_is_refused(folder, text):
    (folder / "r.csv").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=r"study.yaml:9: population.correlations.matrix: r.csv"):
        load(folder, STUDY.replace(MATRIX, "{kind: fixed, matrix: r.csv}"))


@pytest.mark.parametrize("path", sorted(CONFIGS.glob("*.yaml")), ids=lambda path: path.stem)
def test_shipped_study_is_listed_copied_and_planned_without_a_store(folder, path):
    assert re.search(rf"^{path.stem} +\S.*\?", cli("new").stdout, re.MULTILINE)
    assert cli("new", path.stem).exit_code == 0
    planned = cli("plan", path.name)
    assert planned.exit_code == 0
    assert "core-hours" in planned.stdout
    assert snapshot(folder) == {folder / path.name: path.read_bytes()}


def test_new_never_overwrites(folder):
    (folder / "quickstart.yaml").write_text("mine")
    assert cli("new", "quickstart").exit_code == 2
    assert (folder / "quickstart.yaml").read_text() == "mine"
