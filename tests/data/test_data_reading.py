"""Tables and matrices as people save them give the clean file's result, or a message that names the cause."""

import gzip
from datetime import datetime, time, timedelta

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

from tests.paths import TESTS
from varimp import InputError
from varimp.data.options import data_options
from varimp.data.prepare import prepare
from varimp.data.read.matrix import read_matrix
from varimp.report.files import write_csv

SWISS = pd.read_csv(TESTS / "reference" / "swiss.csv")
CLEAN = SWISS.to_csv(index=False)
CORRELATIONS = SWISS.corr()
LOWER = np.tril(np.ones((6, 6), bool))


def load(tmp_path, content, target="Fertility", **options):
    path = tmp_path / "data.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return prepare(path, data_options(target, **options))


def column_of(tmp_path, cells, separator=";", **options):
    lines = [f"{cell}{separator}{place * place % 7}" for place, cell in enumerate(cells)]
    return load(tmp_path, "\n".join([f"x{separator}y", *lines]).encode("utf-8"), "y", **options)


SAVED = {
    "semicolons and decimal commas": SWISS.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": SWISS.to_csv(index=False, decimal=","),
    "tabs in UTF-16": SWISS.to_csv(index=False, sep="\t").encode("utf-16"),
    "a title in Windows-1252": ("Fécondité, Suisse, 1888\n\n" + CLEAN).encode("cp1252"),
    "a byte-order mark and CRLF": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "Excel's separator line": "sep=|\n" + CLEAN.replace(",", "|"),
    "empty rows and columns": CLEAN.replace("\n", ",,\n,,,,,,,\n\n"),
    "a separator after each row but the header": CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "very many empty lines": CLEAN + "\n" * 10_000,
    "a separator and a space after each line": CLEAN.replace("\n", ", \n"),
    "stray spaces": CLEAN.replace(",", " ,  "),
    "aligned with spaces": SWISS.to_string(index=False),
    "R's row names": SWISS.to_csv(index_label=False),
    "an index column": SWISS.to_csv(),
    "a footnote": CLEAN + "\nSource: Mosteller and Tukey\n",
    "a repeated header": CLEAN.replace("\n92.5", "\n" + CLEAN.splitlines()[0] + "\n92.5"),
    "a total": SWISS.to_csv() + "Total," + ",".join(map(str, SWISS.sum())),
    "a total without a label": CLEAN + ",".join(map(str, SWISS.sum())),
    "a rounded total in other words": SWISS.rename(index="province {}".format).to_csv()
    + "All,"
    + ",".join(f"{total:.0f}" for total in SWISS.sum()),
    "means without a label": CLEAN + ",".join(f"{mean:.2f}" for mean in SWISS.mean()),
    "sums and then means": CLEAN + SWISS.agg(["sum", "mean"]).to_csv(index=False, header=False),
    "sums beside means": CLEAN + ",".join(map(str, [*SWISS.mean()[:2], *SWISS.sum()[2:5], ""])),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, form):
    dataset = load(tmp_path, SAVED[form])
    order = [*SWISS.columns[1:], "Fertility"]
    assert (list(dataset.column_names), dataset.rows_used, dataset.rows_lost) == (order, 47, 0)
    np.testing.assert_allclose(dataset.joint, SWISS[order].corr(), atol=1e-13)


def test_excel_and_parquet_give_the_frames_result(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"About": ["Swiss provinces"]}).to_excel(book, sheet_name="Notes")
        SWISS.to_excel(book, sheet_name="Data", startrow=3, startcol=1, index=False)
    SWISS.to_parquet(tmp_path / "table.parquet")
    expected = prepare(SWISS, data_options("Fertility")).joint
    for name in ("book.xlsx", "table.parquet"):
        np.testing.assert_array_equal(prepare(tmp_path / name, data_options("Fertility")).joint, expected)
    with pytest.raises(InputError, match="no sheet 'Dat'"):
        prepare(tmp_path / "book.xlsx", data_options("Fertility", sheet="Dat"))


@pytest.mark.parametrize("name", ["bad.xlsx", "bad.parquet", "bad.csv", "bad.gz", "bad.xz", "absent.csv"])
def test_a_damaged_file_is_named(tmp_path, name):
    if name.startswith("bad"):
        (tmp_path / name).write_bytes(bytes(range(256)))
    with pytest.raises(InputError, match=name):
        prepare(tmp_path / name, data_options("y"))


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.234,5", "950", "12,25", "−3"], [1234.5, 950, 12.25, -3]),
        (["$1,234.50", "(20)", "7", "1,000,000"], [1234.5, -20, 7, 1e6]),
        (["1 234", "12\u00a0000", "5", "1'500"], [1234, 12000, 5, 1500]),
        (["10%", "0.5", "35 %", "1e-1"], [0.1, 0.5, 0.35, 0.1]),
        (["31/01/2024", "01/02/2024", "11/02/2024", "03/02/2024"], [0, 1, 11, 3]),
        (["13/01/2024 9:30", "13/01/2024 21:00", "14/01/2024", "13/01/2024 10:00:36"], [9.5, 21, 24, 10.01]),
        (["1/13/2024 9:30 AM", "1/13/2024 9:00 PM", "1/13/2024 12:00 AM"], [9.5, 21, 0]),
        (["2024-01-31", "2024-02-01", "2024-02-11", "2024-02-03"], [0, 1, 11, 3]),
    ],
)
def test_numbers_and_dates_are_read_as_people_write_them(tmp_path, cells, values):
    expected = (values - np.mean(values)) / np.std(values)
    np.testing.assert_allclose(column_of(tmp_path, cells).cases.values[0], expected, atol=1e-12)


def test_a_mark_that_could_be_decimal_or_thousands_is_not_guessed(tmp_path):
    cells = ["950", "1.234", "2.500", "12"]
    with pytest.raises(InputError, match=r"line 3: '1.234' in x .* decimal=','"):
        column_of(tmp_path, cells)
    assert column_of(tmp_path, cells, decimal=",").cases.values[0].argmax() == 2
    assert column_of(tmp_path, cells, decimal=".").cases.values[0].argmax() == 0


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("45.1", "unknown"), "line 3: Agriculture holds numbers, but 'unknown'"),
        (CLEAN.replace("45.1", '"45,1"'), "line 3: '45,1' in Agriculture"),
        (CLEAN.replace("45.1", "45,1"), "line 3: there are more cells"),
        (CLEAN.replace("45.1", '"45.1'), "line 3: a cell does not end"),
        (CLEAN.replace("Catholic", "Education"), "2 columns named 'Education'"),
        (CLEAN.split("\n", 1)[1], "has no header"),
        (CLEAN.replace("Fertility", "Fertilty"), "Did you mean 'Fertilty'"),
        ("", "is empty"),
    ],
    ids=lambda value: value[:30],
)
def test_a_faulty_table_is_refused_with_the_place_and_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, content)


def test_none_and_na_are_categories_among_text_and_missing_among_numbers(tmp_path):
    text = column_of(tmp_path, ["None", "Brick", "NA", ""] * 5)
    assert (text.rows_used, len(text.players[0])) == (15, 2)
    assert any("missing_codes={'x': ['NA']}" in note for note in text.notes)
    assert column_of(tmp_path, ["1", "2.5", "NA", "n/a"] * 5).rows_used == 10


MATRICES = {
    "whole": CORRELATIONS.to_csv(),
    "covariances": SWISS.cov().to_csv(sep=";", decimal=","),
    "lower triangle": "Table 1\n" + CORRELATIONS.where(LOWER).to_csv() + "Note: N = 47\n",
    "upper triangle": CORRELATIONS.where(LOWER.T).to_csv(sep="\t"),
    "header only": CORRELATIONS.to_csv(index=False),
    "from R": CORRELATIONS.to_csv(index_label=False),
    "from R with spaces": CORRELATIONS.to_csv(index_label=False, sep=" "),
    "columns in another order": CORRELATIONS.iloc[:, ::-1].to_csv(),
    "with means": CORRELATIONS.assign(M=SWISS.mean()).to_csv(),
    "as in an article": "Variable,1,2,3,4,5,6\n"
    + "\n".join(
        ",".join([f"{row + 1}. {name}", *(f"{r}**" for r in CORRELATIONS[name][:row]), "—"])
        for row, name in enumerate(CORRELATIONS)
    ),
}


@pytest.mark.parametrize("form", MATRICES)
def test_a_matrix_gives_its_tables_correlations(tmp_path, form):
    dataset = load(tmp_path, MATRICES[form], matrix=True)
    order = list(dataset.column_names)
    assert sorted(order) == sorted(SWISS.columns)
    np.testing.assert_allclose(dataset.joint, CORRELATIONS.loc[order, order], atol=1e-13)


@pytest.mark.parametrize("text", ["1,.5\n.5,1", "1\n0.5 1", "1,0;0,5\n0,5;1,0", ",0,1\n0,1,.5\n1,.5,1"])
def test_a_matrix_needs_no_labels(tmp_path, text):
    (tmp_path / "m.txt").write_text(text)
    assert read_matrix(tmp_path / "m.txt") == [[1, 0.5], [0.5, 1]]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("a,b,y\n1,.2,.9\n.2,1,-.9\n.9,-.9,1", {}, "together with y they imply an R² above 1"),
        ("a,b,y\n1,.2,.3\n.4,1,.1\n.3,.1,1", {}, "a and b is 0.2 above the diagonal and 0.4 below"),
        ("a,b,y\n1,2,.3\n2,1,.1\n.3,.1,1", {}, "a correlation of 2"),
        ("a,b,y\n1,.2,.3\n.2,1\n.3,.1,1", {}, "line 3: found 2 numbers"),
        ("a,y\n1,.2\n.2,1", {"log_target": True}, "no rows of cases. Leave log_target= out"),
    ],
)
def test_a_faulty_matrix_is_refused_with_the_cause(tmp_path, text, options, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, text, "y", matrix=True, **options)


def workbook(tmp_path, rows, merges=(), target="y", **options):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(list(row))
    for cells in merges:
        book.active.merge_cells(cells)
    book.save(tmp_path / "book.xlsx")
    return prepare(tmp_path / "book.xlsx", data_options(target, **options))


@pytest.mark.parametrize("error", ["#DIV/0!", "#N/A", "#VALUE!", "#REF!", "#NAME?", "#NUM!"])
def test_error_cells_are_missing_in_a_workbook_and_in_its_csv(tmp_path, error):
    table = SWISS.astype(object)
    table.loc[3, "Catholic"] = error
    expected = prepare(SWISS.drop(3), data_options("Fertility")).joint
    book = workbook(tmp_path, [table.columns, *table.to_numpy()], target="Fertility")
    for dataset in (book, load(tmp_path, table.to_csv(index=False))):
        assert dataset.rows_lost == 1
        np.testing.assert_allclose(dataset.joint, expected, atol=1e-13)


def test_merged_cells_stand_in_every_row_that_they_span(tmp_path):
    table = SWISS.iloc[:, :3].set_axis(["y", "a", "b"], axis=1).assign(area=["west"] * 20 + ["east"] * 27)
    head = [["A title"], ["y", "Ratings", None, "area"], [None, "a", "b"]]
    merges = ["A1:D1", "A2:A3", "B2:C2", "D2:D3", "D4:D23", "D24:D50"]
    dataset = workbook(tmp_path, [*head, *table.to_numpy()], merges)
    assert (dataset.names, dataset.rows_used) == (("a", "b", "area"), 47)
    np.testing.assert_allclose(dataset.joint, prepare(table, data_options("y")).joint, atol=1e-13)


@pytest.mark.parametrize(
    "cell", [lambda x: datetime(2024, 1, 1) + timedelta(hours=12 * x), lambda x: time(x, 30), timedelta]
)
def test_a_workbooks_dates_times_and_durations_are_numbers(tmp_path, cell):
    dataset = workbook(tmp_path, [["x", "y"], *([cell(x), x] for x in (1, 2, 7, 4, 20))])
    np.testing.assert_allclose(dataset.joint, np.ones((2, 2)))


def test_columns_may_be_named_by_numbers_or_tuples():
    expected = prepare(SWISS, data_options("Fertility")).joint
    for names in (pd.Index(np.arange(6) ** 2), pd.MultiIndex.from_product([[*"pq"], [*"abc"]])):
        dataset = prepare(SWISS.set_axis(names, axis=1), data_options(names[0]))
        np.testing.assert_array_equal(dataset.joint, expected)


def test_ids_are_told_from_predictors_with_like_names():
    rng = np.random.default_rng(0)
    ids = {name: rng.choice(10**5, 47, replace=False) for name in ("index", "No.", "#", "customer", "id2")}
    real = {"participant": rng.integers(2, size=47), "rank": rng.permutation(47) + 1}
    real |= {"Index": rng.normal(size=47), "number": rng.integers(5, size=47)}
    dataset = prepare(SWISS.assign(**ids, **real), data_options("Fertility"))
    assert dataset.names == (*SWISS.columns[1:], *real)


@pytest.mark.parametrize("options", [{"sheet": "Data"}, {"matrix": True, "decimal": ","}])
def test_a_reading_option_that_does_not_apply_is_refused(options):
    with pytest.raises(InputError, match=r"Leave \w+= out"):
        prepare(CORRELATIONS, data_options("Fertility", **options))


def test_a_decimal_comma_leaves_a_workbooks_own_numbers_alone(tmp_path):
    rows = [["x", "y"], [1.125, 1125], [2, 2000], ["3,5", 3500], [4, 4000]]
    np.testing.assert_allclose(workbook(tmp_path, rows, decimal=",").joint, np.ones((2, 2)))


def test_a_frames_durations_are_numbers():
    table = SWISS.assign(Catholic=pd.to_timedelta(SWISS.Catholic, "h"))
    expected = prepare(SWISS, data_options("Fertility")).joint
    np.testing.assert_allclose(prepare(table, data_options("Fertility")).joint, expected, atol=1e-12)


def test_a_frames_dates_are_time():
    days = pd.to_datetime(SWISS.Education.mask(SWISS.index == 0), unit="D", utc=True)
    dataset = prepare(SWISS.assign(Education=days), data_options("Fertility"))
    np.testing.assert_allclose(dataset.joint, prepare(SWISS[1:], data_options("Fertility")).joint, atol=1e-12)
    assert "Education holds dates, and is taken as time." in dataset.notes


def test_the_misfits_that_a_wide_tables_refusal_names_are_enough():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(300, 150))).mask(rng.random((300, 150)) < 0.5)
    with pytest.raises(InputError, match="no data could have") as refusal:
        prepare(table, data_options(0, missing="pairwise"))
    misfits = refusal.value.message.options[-1].value
    assert len(prepare(table, data_options(0, missing="pairwise", exclude=misfits)).names) > 30


def test_none_among_counts_is_not_silently_missing(tmp_path):
    notes = column_of(tmp_path, ["None", "1", "2", "3"] * 5).notes
    assert any("'None' in x is taken as missing, in 5 rows" in note for note in notes)


def test_a_block_of_summaries_is_no_case(tmp_path):
    summaries = "".join(f"{word},1,2,3,4,5,6\n" for word in ("Mean", "Median", "Std. dev."))
    assert load(tmp_path, SWISS.rename(index="province {}".format).to_csv() + summaries).rows_used == 47


def test_a_second_header_is_named_as_the_cause(tmp_path):
    with pytest.raises(InputError, match=r"line 2: .* second header"):
        load(tmp_path, CLEAN.replace("\n", "\n" + ",".join(["How much?"] * 6) + "\n", 1))


@pytest.mark.parametrize(("scale", "noted"), [(1, True), (70, False)])
def test_a_column_that_may_hold_case_weights_is_named(scale, noted):
    table = SWISS.assign(weight=scale * np.random.default_rng(0).uniform(0.5, 1.5, 47))
    assert (
        any("weights='weight'" in note for note in prepare(table, data_options("Fertility")).notes) == noted
    )


@pytest.mark.parametrize(
    ("codes", "idle"),
    [({"x": "Dont know"}, True), ([99], True), ({"x": "Don't know"}, False), ({"y": 4}, False), ([4], False)],
)
def test_missing_codes_that_match_nothing_are_named(tmp_path, codes, idle):
    notes = column_of(tmp_path, ["yes", "no", "Don't know"] * 9, missing_codes=codes).notes
    assert any("Check the codes" in note for note in notes) == idle


def test_bytes_that_are_no_text_are_refused():
    with pytest.raises(InputError, match="photo holds bytes"):
        prepare(SWISS.assign(photo=[b"\xff"] * 47), data_options("Fertility"))


@pytest.mark.parametrize("ending", ["gz", "bz2", "xz"])
def test_compressed_text_reads_as_plain_text(tmp_path, ending):
    SWISS.to_csv(path := tmp_path / f"table.csv.{ending}", index=False)
    np.testing.assert_array_equal(prepare(path, data_options("Fertility")).joint, load(tmp_path, CLEAN).joint)


def test_compressed_text_is_refused_if_cut_short_or_too_large_unpacked(tmp_path, monkeypatch):
    packed, path = gzip.compress(CLEAN.encode()), tmp_path / "table.csv.gz"
    path.write_bytes(packed[:-20])
    with pytest.raises(InputError, match="cannot be read: Compressed file ended"):
        prepare(path, data_options("Fertility"))
    path.write_bytes(packed)
    monkeypatch.setattr("varimp.data.read.lines.MAX_TEXT_BYTES", len(packed))
    with pytest.raises(InputError, match="larger than the limit"):
        prepare(path, data_options("Fertility"))


def test_a_frames_total_is_left_out_with_a_note():
    table = SWISS.assign(Catholic=SWISS.Catholic.mask(SWISS.index < 3))
    dataset = prepare(pd.concat([table, table.agg(["sum"])]), data_options("Fertility", missing="pairwise"))
    assert dataset.notes[0].startswith("Left out row sum, which holds the sums of the rows above")
    order = list(dataset.column_names)
    np.testing.assert_allclose(dataset.joint, table[order].corr(), atol=1e-13)


def test_a_case_is_not_taken_for_a_total():
    rng = np.random.default_rng(0)
    ratings = np.vstack([rng.integers(1, 6, (300, 12)), np.full(12, 3)])
    rare = np.vstack([rng.random((3000, 4)) < 0.001, np.zeros(4)])
    corners = np.array([[a, b, c] for a in (-1, 1) for b in (-1, 1) for c in (-1, 1)] + [[0, 0, 0]])
    with_centre = np.column_stack([corners @ [1.5, 2, 0.25] + 7.125, corners])
    one_outlier = np.vstack([SWISS, [SWISS.Fertility.sum(), *SWISS.iloc[0, 1:]]])
    cut_anywhere = [SWISS.to_numpy()[:rows, :columns] for rows in range(6, 48) for columns in (2, 6)]
    in_own_units = with_centre * [1, 50, 30, 100] + [0, 150, 50, 400]
    doubling = np.column_stack([rng.normal(size=10), 2 ** np.arange(10), 2 ** np.arange(1, 11)])
    for values in ratings, rare, with_centre, in_own_units, doubling, one_outlier, *cut_anywhere:
        assert prepare(pd.DataFrame(values), data_options(0)).rows_used == len(values)


ODD_LINES = [
    *(
        "",
        "  ",
        ",,",
        "A remark",
        "A remark,,",
        "x,y,kind",
        "1,2",
        "1,2,a,b",
        "1,2,a,,",
        "1,oops,a",
        "NA,2,a",
    ),
    *('1,2,"a\nb"', '"a\r\n\nnote"', '1,2,"a,""b"""', '1,2, "a,b"', '1,"2,a', '1,2,5" nail', " 1 , 2 , a"),
]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_text_split_in_bulk_reads_as_it_does_line_by_line(tmp_path, monkeypatch, ending):
    def outcome(text):
        try:
            dataset = load(tmp_path, text, "y")
        except InputError as error:
            return str(error)
        return dataset.notes, list(dataset.cases.table_labels[dataset.cases.used]), dataset.joint.tolist()

    rng, texts = np.random.default_rng(0), []
    for odd in ODD_LINES:
        lines = [f"{rng.normal():.2f},{rng.integers(9)},{rng.choice([*'ab'])}" for _ in range(120)]
        lines[110:110], lines[5:5] = [odd], [rng.choice(ODD_LINES[:6])]
        texts.append(ending.join(["Title", "x,y,kind", *lines, ""]))
    in_bulk = [*map(outcome, texts)]
    monkeypatch.setattr("varimp.data.read.body.split_in_bulk", lambda *_: None)
    assert in_bulk == [*map(outcome, texts)]


@pytest.mark.parametrize(
    ("usual", "late", "outcome"),
    [
        ("{}.25", " 7.5 ", 7.5),
        ("{},25", "1.007,5", 1007.5),
        ("{}", "7,5", 7.5),
        ("{}.25", "n/a", np.nan),
        ("{},25", "7.5", "line 2502: '7.5' in x"),
        ("{}", "0x1F", "line 2502: x holds numbers, but '0x1F'"),
        ("{}", "1.500", "line 2502: '1.500' in x could have"),
    ],
)
def test_a_cell_far_down_is_read_as_carefully_as_the_first(tmp_path, usual, late, outcome):
    cells = [*(usual.format(row % 90) for row in range(2500)), late]
    if isinstance(outcome, str):
        with pytest.raises(InputError, match=outcome):
            column_of(tmp_path, cells)
        return
    values = pd.Series([*(float(cell.replace(",", ".")) for cell in cells[:-1]), outcome]).dropna()
    expected = (values - values.mean()) / values.std(ddof=0)
    np.testing.assert_allclose(column_of(tmp_path, cells).cases.values[0], expected, atol=1e-12)


def test_parquet_gives_the_frames_result_for_every_kind_of_column(tmp_path):
    rows = np.arange(47)
    table = SWISS.assign(
        flag=pd.array(np.where(rows == 3, None, rows % 2 == 0), "boolean"),
        small=pd.array(np.where(rows == 5, None, rows % 7), "Int8"),
        kind=pd.Categorical((rows % 3).astype(str)),
        text=np.where(rows == 8, None, np.array([*"abcd"])[rows % 4]),
        day=pd.to_datetime(rows**2, unit="D"),
        month=pd.to_datetime(rows % 5 * 31, unit="D").to_period("M"),
    ).set_axis([f"row {row}" for row in rows])
    table.to_parquet(tmp_path / "table.parquet", row_group_size=10)
    found, expected = (
        prepare(each, data_options("Fertility")) for each in (tmp_path / "table.parquet", table)
    )
    assert (found.column_names, found.notes, found.rows_used) == (expected.column_names, expected.notes, 44)
    np.testing.assert_array_equal(found.joint, expected.joint)


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("separator", [",", " "])
def test_rows_are_not_silently_lost_to_a_stray_quotation_mark(tmp_path, separator, ending):
    def with_comments(comments):
        lines = [f"{row % 7},{row % 5},{comments.get(row, 'ab'[row % 2])}" for row in range(40)]
        return load(tmp_path, "\n".join(["x,y,c", *lines, ""]).translate({44: separator, 10: ending}), "y")

    with pytest.raises(InputError, match="line 12: a cell does not end"):
        with_comments({10: '"fine'})
    assert "line 12: a cell in quotation marks runs on" in with_comments({10: '"ok', 30: '"ok'}).notes[0]
    prose = with_comments({10: '"Well,yes\nand\nno"', 39: '"Thank\nyou"'})
    assert prose.rows_used == 40 and "quotation" not in str(prose.notes)


@pytest.mark.parametrize("kind", ["Int64", "UInt64", "int64[pyarrow]"])
def test_respondents_with_long_ids_stay_apart(tmp_path, kind):
    who = np.arange(46) // 2
    table = SWISS.assign(who=pd.array([*(2**60 + who).tolist(), None], kind))
    table.to_parquet(tmp_path / "table.parquet")
    for source in table, tmp_path / "table.parquet":
        found = prepare(source, data_options("Fertility", respondent="who"))
        np.testing.assert_array_equal(found.cases.respondents, who)


@pytest.mark.parametrize(
    "cells",
    [
        pd.array([[0], [1], [0, 1]], pd.ArrowDtype(pa.list_(pa.int64()))),
        np.array([0, 1, 2], ">i4"),
    ],
    ids=["lists", "big-endian"],
)
def test_cells_that_pandas_cannot_hash_can_be_categories(cells):
    kinds, options = np.arange(47) % 3, data_options("Fertility", categorical="kind")
    found, expected = (prepare(SWISS.assign(kind=each), options) for each in (cells[kinds], kinds))
    np.testing.assert_array_equal(found.joint, expected.joint)


def test_words_that_spell_no_finite_number_are_categories(tmp_path):
    assert column_of(tmp_path, ["INF", "NAN"] * 5).cases.terms[0].contrast == ("INF", "NAN")


def test_equal_values_of_different_kinds_are_written_as_they_are(tmp_path):
    with (tmp_path / "out.csv").open("w") as file:
        write_csv([pd.DataFrame({"value": [1, 1.0, True, None, "=1"], "row": range(5)})], file)
    assert (tmp_path / "out.csv").read_text().split() == [
        "value,row",
        "1,0",
        "1.0,1",
        "True,2",
        ",3",
        "'=1,4",
    ]
