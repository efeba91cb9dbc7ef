"""Values that are not measurements, and cells with two readings."""

import numpy as np
import pandas as pd
import pytest

from tests.doubts import TABLES, assert_reads_as, drivers, noted, read, stopped, table
from varimp import explain


@pytest.mark.parametrize(
    ("name", "target", "column", "code"),
    [
        ("ratings_99", "overall", "service", 99),
        ("ratings_99_target", "overall", "overall", 99),
        ("age_999", "y", "age", 999),
    ],
)
def test_a_code_far_off_the_scale_is_missing(name, target, column, code):
    dataset, cells = read(name, target), table(name)
    assert_reads_as(dataset, cells[cells[column] != code], target)
    assert noted(dataset, f"{column} is {code} in", f"as_is=['{column}']")
    assert_reads_as(read(name, target, as_is=column), cells, target)


def test_a_code_near_the_scale_stops_the_run_and_both_readings_work():
    (_, (as_missing, as_number)), cells = stopped("ratings_9", "overall"), table("ratings_9")
    assert_reads_as(read("ratings_9", "overall", **as_missing), cells[cells.service != 9], "overall")
    assert_reads_as(read("ratings_9", "overall", **as_number), cells, "overall")


SCALES = {
    "1 to 5": (
        range(1, 6),
        [[8, 9], [7, 8, 9], [98, 99], [-1], [-9], [-99], [-8, -9], [-1, 99], [88], [100], [9999]],
    ),
    "1 to 7": (range(1, 8), [[9], [97, 98, 99]]),
    "0 to 10": (range(11), [[99], [77, 88], [-9], [999]]),
    "yes or no": (range(2), [[9], [99], [8, 9]]),
    "age": (range(18, 80), [[999], [99], [-1], [998, 999], [-999]]),
    "income": (range(20_000, 90_000, 7), [[999_999], [-1], [9_999_999]]),
    "temperature": (np.arange(-10, 30, 0.1), [[-999], [999.9], [-9999], [-99.9]]),
}


@pytest.mark.parametrize("rows", [150, 6000])
@pytest.mark.parametrize("column", ["x", "y"])
@pytest.mark.parametrize("scale", SCALES)
def test_codes_are_never_taken_as_numbers(scale, column, rows):
    points, code_sets = SCALES[scale]
    for seed, codes in enumerate(code_sets):
        rng = np.random.default_rng(seed)
        cells = pd.DataFrame({column: rng.choice(points, rows).astype(float), "b": rng.normal(size=rows)})
        cells["y" if column == "x" else "x"] = cells[column] / cells[column].std() + rng.normal(size=rows)
        coded = cells.index % 12 == 5
        cells.loc[coded, column] = np.resize(codes, coded.sum())
        try:
            dataset = read(cells)
        except ValueError:
            dataset = read(cells, **stopped(cells)[1][0])
        assert dataset.rows_lost == coded.sum(), codes
        assert_reads_as(dataset, cells[~coded])


def test_codes_are_found_where_the_same_rows_have_them_throughout():
    cells = table("ratings")
    cells.iloc[::20] = 99
    assert_reads_as(read(cells, "overall"), cells[cells.price != 99], "overall")


def test_one_code_among_ratings_is_found():
    cells = table("ratings")
    cells.loc[7, "service"] = 99
    assert_reads_as(read(cells, "overall"), cells.drop(7), "overall")


def test_a_code_goes_before_the_log_is_taken():
    cells = drivers().assign(y=lambda t: np.exp(t.y / 3))
    cells.loc[:9, "y"] = -99
    assert_reads_as(read(cells, log_target=True), cells[10:].assign(y=lambda t: np.log(t.y)))


def test_a_far_value_that_the_target_bears_out_is_a_measurement():
    cells = table("ratings").rename(columns={"service": "size"})
    cells.loc[:9, "size"] = 99
    cells["y"] = cells.pop("overall") + cells["size"]
    assert_reads_as(read(cells), cells)


def test_a_few_codes_in_a_small_table_are_found():
    cells = table("ratings")[:50]
    cells.loc[::13, "service"] = 9
    assert stopped(cells, "overall")[1][0] == {"missing_codes": {"service": [9]}}


@pytest.mark.parametrize(
    "prices", [[9, 19, 29, 99], [0.99, 1.99, 2.49, 99.99, 999], [10, 15, 20, 30, 99], [25, 40, 75, 999]]
)
@pytest.mark.parametrize("name", ["price", "x"])
def test_prices_that_end_in_99_are_measurements(prices, name):
    cells = drivers().assign(**{name: np.resize(prices, 300)})
    cells["y"] -= np.log(cells[name])
    assert_reads_as(read(cells), cells)


def test_one_word_in_several_spellings_is_one_level():
    towns, genes = (
        np.resize(["North", "South", "NORTH", "south", "North.", "West"], 300),
        np.resize(["AA", "Aa", "aa", "AaBbCc", "AABBCC"], 300),
    )
    assert [*map(len, read(drivers().assign(town=towns, gene=genes)).players)] == [1, 1, 2, 4]
    assert len(read(drivers().assign(town=towns), as_is="town").players[-1]) == 5
    assert read(drivers().assign(y=np.resize(["Yes", "no", "yes", "No"], 300))).classes == ("no", "Yes")


def test_a_doubt_that_the_answer_does_not_depend_on_passes():
    cells = drivers(2000).assign(idle=np.resize([1, 2, 3, 4, 5, 9], 2000))
    assert not read(cells).notes


def test_lists_of_choices_are_not_decimals():
    message, offered = stopped("multi_select")
    assert "line 3: '3,4' in channels looks like a list of choices" in message
    as_levels, without, as_decimals = (read("multi_select", **each) for each in offered)
    assert len(as_levels.players[-1]) == 9 and "channels" not in without.names
    assert_reads_as(as_decimals, table("multi_select", decimal=","))


@pytest.mark.parametrize(
    "cells",
    [
        ["1", "2,1", "3,1", "1,2", "3"],
        ["1,2,3", "2", "1,3", "2,3"],
        ["2", "1, 2", "2, 3", "1, 3"],
        ["10,12", "3", "2,11", "11", "1,10"],
    ],
)
def test_lists_of_choices_in_other_forms_stop_too(cells):
    assert "list of choices" in stopped(drivers().assign(x=np.resize(cells, 300)))[0]


@pytest.mark.parametrize(
    "values", [np.arange(1, 5.1, 0.5), np.arange(10, 50) / 10, [1, 1.3, 1.7, 2, 2.3, 2.7, 3]]
)
def test_decimal_commas_are_not_lists(values):
    clean = drivers().assign(x=np.resize(values, 300))
    assert_reads_as(read(clean.assign(x=[f"{x:g}".replace(".", ",") for x in clean.x])), clean)


def test_a_column_of_choices_does_not_decide_anothers_decimal_mark(tmp_path):
    clean = drivers().assign(a=lambda t: (t.a + 9).round(3), b=range(0, 900, 3), y=lambda t: t.y.round())
    clean.assign(
        x=np.resize(["1,2", "1,3", "2,3"], 300),
        a=clean.a.clip(1, 9.9).map("{:.3f}".format).mask(clean.index == 0, "5"),
    ).to_csv(tmp_path / "t.csv", index=False)
    clean["a"] = clean.a.clip(1, 9.9).mask(clean.index == 0, 5)
    assert_reads_as(read(tmp_path / "t.csv", exclude="x"), clean)


def test_numbers_with_and_without_a_per_cent_sign_have_one_unit():
    cells = table("mixed_percent")
    assert_reads_as(read("mixed_percent"), cells.assign(discount=cells.discount.str.rstrip("%").astype(int)))


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["5%", "12.5", "80", "0"], [5, 12.5, 80, 0]),
        (["5%", "0.125", "80%", "1"], [5, 12.5, 80, 100]),
        (["1.5%", "2.5", "4", "0.5"], [1.5, 2.5, 4, 0.5]),
        (["120%", "1.3", "95%", "0.9"], [120, 130, 95, 90]),
        (["0.5%", "0.7", "0.2%", "0.4"], None),
        (["40%", "0.4", "40", "0.3"], None),
    ],
)
def test_the_sizes_of_bare_numbers_tell_their_unit_or_else_the_user_must(cells, values):
    made = drivers().assign(x=np.resize(cells, 300))
    if values:
        assert_reads_as(read(made), made.assign(x=np.resize(values, 300)))
    else:
        message, (offered,) = stopped(made)
        assert "lacks the %" in message and read(made, **offered).rows_used == 300


@pytest.mark.parametrize("tick", [1, 3, "x", "Had a problem", True])
def test_a_column_of_ticks_and_blanks_is_yes_or_no(tick):
    cells = table("checkbox")
    ticked = cells.had_problem.notna()
    dataset = read(cells.assign(had_problem=ticked.map({True: tick})))
    assert_reads_as(dataset, cells.assign(had_problem=1 * ticked))
    assert noted(dataset, "had_problem", "tick box")


def test_the_ticked_driver_comes_first():
    found = explain(TABLES / "checkbox.csv", "y")
    assert (found.importance.index[0], found.direction.iloc[0], found.rows_used) == ("had_problem", "-", 400)


def test_a_constant_with_a_few_gaps_is_no_tick_box():
    assert read(drivers().assign(year=np.where(np.arange(300) < 5, np.nan, 2024))).names == ("a", "b")


def test_a_level_that_repeats_another_column_takes_none_of_its_credit():
    methods = ["shapley", "relative_weights", "forest_permutation"]
    found = explain(TABLES / "not_applicable.csv", "score", methods, trees=50, measure="r2")
    shared = explain(TABLES / "not_applicable.csv", "score", as_is="tv,music,backup,mail", measure="r2")
    assert (found.importance.idxmax() == "internet").all()
    assert found.importance.loc[["tv", "music", "backup", "mail"], methods[:2]].max().max() < 0.002
    assert found.r2 == pytest.approx(shared.r2, abs=1e-12) and shared.importance.shapley["tv"] > 0.05


@pytest.mark.parametrize("leader", [("no", "yes", "yes"), (0, 1, 1), ("No", "DSL", "Fibre")])
@pytest.mark.parametrize("skipped", ["N/A", "Kein Anschluss", None])
def test_follow_up_questions_are_uncorrelated_with_the_one_they_follow(leader, skipped):
    rng = np.random.default_rng(1)
    kinds = rng.integers(3, size=300)
    asked = {
        name: pd.Series(rng.choice([*"pqrs"[:size]], 300)).where(kinds > 0, skipped)
        for name, size in [("f", 2), ("g", 4)]
    }
    cells = pd.DataFrame({"has": np.take(leader, kinds), **asked, "w": rng.uniform(1, 3, 300)})
    cells["y"] = (kinds > 0) + (cells.f == "p") + rng.normal(size=300)
    dataset, plain = (read(cells, weights="w", missing="level", as_is=names) for names in ([], ["f", "g"]))
    assert dataset.r2 == pytest.approx(plain.r2, abs=1e-12)
    applies = np.cov([*dataset.cases.values[-5:-1], kinds > 0], aweights=cells.w)[-1, :-1]
    np.testing.assert_allclose(applies, 0, atol=1e-12)


@pytest.mark.parametrize("word", ["NA", "n/a", "NULL"])
def test_a_word_for_missing_is_no_third_class_of_the_target(word):
    cells = table("na_target")
    clean = cells.dropna().assign(churn=lambda t: 1 * (t.churn == "Yes"))
    assert_reads_as(read("na_target" if word == "NA" else cells.fillna(word), "churn"), clean, "churn")


def test_the_direction_towards_a_bare_yes_names_the_target():
    assert explain(TABLES / "na_target.csv", "churn").direction["service"] == "- for churn=Yes"


def test_a_third_class_of_the_target_can_be_set_aside_as_the_message_says():
    cells = table("na_target").fillna("Don't know, sorry")
    assert read(cells, "churn", **stopped(cells, "churn")[1][0]).rows_used == 195


@pytest.mark.parametrize(
    ("classes", "direction"),
    [
        (None, "+ for Satisfied"),
        (["Unsatisfied", "Satisfied"], "+ for Satisfied"),
        (["Satisfied", "Unsatisfied"], "- for Unsatisfied"),
    ],
)
def test_the_direction_names_the_class_and_the_datas_order_wins(tmp_path, classes, direction):
    cells = table("polarity")
    if classes:
        cells["satisfaction"] = pd.Categorical(cells.satisfaction, classes, ordered=True)
    cells.to_parquet(tmp_path / "t.parquet")
    for source in cells, tmp_path / "t.parquet":
        assert explain(source, "satisfaction").direction["service"] == direction


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_cells_of_several_lines_do_not_hide_the_separator(tmp_path, separator):
    cells = table("multiline")
    cells.assign(comment=cells.comment + "\nwell, yes; no\n\n\n.").to_csv(
        tmp_path / "t.csv", sep=separator, index=False
    )
    for source in "multiline", tmp_path / "t.csv":
        assert_reads_as(read(source, "nps"), cells.drop(columns="comment"), "nps")


def test_every_way_out_of_words_among_numbers_works():
    cells = drivers().assign(x=np.resize(["1", "2", "3", "4", "5", "6", "refused", "no, never"], 300))
    assert [read(cells, **each).rows_used for each in stopped(cells)[1]] == [226, 300, 300]


@pytest.mark.parametrize("top", [10, 100])
def test_minus_one_beside_a_scale_from_zero_is_doubted_unless_the_rows_bear_it_out(top):
    cells = drivers(500)
    rating = (top * (0.5 + cells.a / 4)).round()
    coded = cells.assign(a=rating.clip(0, top).mask(cells.index < 50, -1))
    assert stopped(coded)[1][0] == {"missing_codes": {"a": [-1]}}
    assert read(cells.assign(a=rating.clip(-1, top))).rows_used == 500


def test_a_free_tier_does_not_make_the_dearest_a_code():
    for seed in range(10):
        plan = np.random.default_rng(seed + 100).choice([0, 9, 29, 99], 300)
        assert read(drivers(300, seed).assign(plan=plan)).rows_used == 300
