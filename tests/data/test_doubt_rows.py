"""Rows that are not cases, and deletion that changes who is analysed."""

from zipfile import ZipFile

import numpy as np
import openpyxl
import pandas as pd
import pytest

import varimp
from tests.doubts import TABLES, assert_reads_as, drivers, noted, read, stopped, table

SHOPS = table("subtotals").query("not region.str.contains('Total')").reset_index(drop=True)
NUMBERS = ["ads", "staff", "area", "y"]


def test_subtotals_are_no_cases():
    dataset = read("subtotals")
    assert (dataset.rows_used, round(dataset.r2, 3)) == (120, 0.777)


def with_summaries(label, how="sum", above=False, shops=SHOPS):
    parts = []
    for region, rows in shops.groupby("region", sort=False):
        summary = pd.DataFrame([{"region": label.format(region), **rows[NUMBERS].agg(how)}])
        parts += [summary, rows] if above else [rows, summary]
    return pd.concat(parts, ignore_index=True)


def with_total(cells, first=False, label="Alle"):
    total = pd.DataFrame([{"region": label, **SHOPS[NUMBERS].sum()}])
    return pd.concat([total, cells] if first else [cells, total], ignore_index=True)


def nested():
    halves = [SHOPS[:60], SHOPS[60:]]
    totals = [pd.DataFrame([{"region": "Land", **half[NUMBERS].sum()}]) for half in halves]
    return with_total(
        pd.concat(
            [with_summaries("", shops=halves[0]), totals[0], with_summaries("", shops=halves[1]), totals[1]]
        )
    )


SUMMARISED = {
    "labelled": lambda: with_summaries("{} Total"),
    "in another language": lambda: with_total(with_summaries("{} Ergebnis")),
    "without labels": lambda: with_summaries(""),
    "above their rows": lambda: with_total(with_summaries("{}", above=True), first=True),
    "one word for all": lambda: with_summaries("Total"),
    "means": lambda: with_summaries("Average", "mean"),
    "means by name": lambda: with_summaries("{} Average", "mean"),
    "a column that does not add up": lambda: with_summaries(
        "", {"ads": "sum", "staff": "mean", "area": "sum", "y": "sum"}
    ),
    "nested": nested,
    "shuffled": lambda: with_summaries("Total").sample(frac=1, random_state=0),
    "a total first": lambda: with_total(SHOPS, first=True),
    "a total anywhere": lambda: with_total(SHOPS).sample(frac=1, random_state=0),
}


@pytest.mark.parametrize("form", SUMMARISED)
def test_summary_rows_are_left_out_in_any_form(tmp_path, form):
    SUMMARISED[form]().to_csv(tmp_path / "t.csv", index=False)
    SUMMARISED[form]().to_parquet(tmp_path / "t.parquet", index=False)
    for name in ["t.csv"] + ["t.parquet"] * (form != "means by name"):
        dataset = read(tmp_path / name)
        assert (dataset.rows_used, dataset.rows_lost) == (120, 0) and noted(dataset, "Left out")
        assert dataset.r2 == pytest.approx(read(SHOPS).r2, abs=1e-12)


def test_a_subtotals_label_may_stand_among_numbers():
    years = SHOPS.assign(region=SHOPS.region.str.replace("R", "201"))
    assert_reads_as(read(with_summaries("Total", shops=years)), years.astype({"region": int}))


def test_subtotals_of_long_runs_are_found():
    long = pd.concat([SHOPS] * 200).sort_values("region")
    assert read(with_summaries("", shops=long)).rows_used == len(long)


def test_cases_that_are_named_like_totals_stay():
    names = np.resize(["Total", "Colgate", "Colgate Total", "Average", "Mean Girls", "All"], 120)
    assert read(SHOPS.assign(region=names)).rows_used == 120


def test_hidden_rows_stop_the_run_and_both_readings_work():
    path = TABLES / "filtered.xlsx"
    (message, (use, skip)), cells = stopped(path), pd.read_excel(path, engine="openpyxl")
    assert "hides 300 of its rows" in message
    assert read(path, **use).r2 == pytest.approx(read(cells).r2, abs=1e-12)
    assert_reads_as(read(path, **skip), cells[cells.market == "UK"].drop(columns="market"))


def test_only_hidden_cases_of_the_sheet_in_use_count(tmp_path):
    book, cells = openpyxl.Workbook(), drivers(20)
    book.active.append(["About"])
    book.active.row_dimensions[5].hidden = True
    sheet = book.create_sheet("R&D")
    for row in [["A title"], list(cells), *cells.to_numpy().tolist()]:
        sheet.append(row)
    sheet.row_dimensions[1].hidden = sheet.row_dimensions[40].hidden = True
    book.save(path := tmp_path / "book.xlsx")
    assert read(path).rows_used == 20
    sheet.row_dimensions[4].hidden = True
    book.save(path)
    assert_reads_as(read(path, **stopped(path)[1][1]), cells.drop(1))


def test_an_open_document_sheets_hidden_rows_are_found(tmp_path):
    def row(cells, marks=""):
        kinds = ('"string"' if isinstance(cell, str) else f'"float" office:value="{cell}"' for cell in cells)
        inner = "".join(
            f"<table:table-cell office:value-type={kind}><text:p>{cell}</text:p></table:table-cell>"
            for kind, cell in zip(kinds, cells, strict=True)
        )
        return f"<table:table-row {marks}>{inner}</table:table-row>"

    cells = drivers(20)
    rows = [row(list(cells)), row([1, 2, 3], 'table:visibility="filter" table:number-rows-repeated="2"')]
    rows += map(row, cells.to_numpy().tolist())
    spaces = " ".join(
        f'xmlns:{each}="urn:oasis:names:tc:opendocument:xmlns:{each}:1.0"'
        for each in ("office", "table", "text")
    )
    with ZipFile(path := tmp_path / "book.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr(
            "content.xml",
            f'<office:document-content {spaces}><office:body><office:spreadsheet><table:table table:name="S">'
            f"{''.join(rows)}</table:table></office:spreadsheet></office:body></office:document-content>",
        )
    assert_reads_as(read(path, **stopped(path)[1][1]), cells)


def test_skip_logic_stops_the_run_and_every_way_out_works():
    message, (exclude, categorical, level, accept) = stopped("skip_logic", "overall")
    assert "resolved is the same in all of them: the gaps in agent" in message
    assert_reads_as(
        read("skip_logic", "overall", **exclude), table("skip_logic").drop(columns="agent"), "overall"
    )
    everyone = read("skip_logic", "overall", **categorical, **level)
    assert everyone.rows_used == 400 and noted(everyone, "only repeats an answer of resolved")
    assert_reads_as(
        read("skip_logic", "overall", **accept),
        table("skip_logic").dropna().drop(columns="resolved"),
        "overall",
    )


@pytest.mark.parametrize("rows", [400, 30_000])
@pytest.mark.parametrize(
    "asked",
    [lambda t: t.y < 0, lambda t: t.a > 0, lambda t: (t.member == "yes") | (t.index % 50 == 0)],
    ids=["by the target", "by a number", "by a category, with slips"],
)
def test_a_question_that_was_put_to_some_is_named(asked, rows):
    cells = drivers(rows).assign(member=lambda t: np.where(t.pop("b") > 0, "yes", "no"))
    noise = drivers(rows, seed=1)
    cells = cells.assign(follow=noise.a.where(asked(cells)), other=noise.b.mask(cells.index % 30 == 1))
    offered = stopped(cells)[1][0]
    assert offered == {"exclude": ["follow"]} and read(cells, **offered).rows_used > 0.95 * rows


def test_gaps_by_chance_or_by_an_idle_column_do_not_stop_the_run():
    cells, rng = drivers(1000), np.random.default_rng(5)
    idle = rng.integers(2, size=1000)
    assert read(cells.assign(b=cells.b.where(rng.random(1000) < 0.2))).names == ("a", "b")
    assert read(cells.assign(idle=idle, b=cells.b.where(idle == 1))).names == ("a", "b")


def test_a_total_on_top_is_found_where_most_columns_are_rates():
    rates = pd.DataFrame(np.random.default_rng(1).random((40, 4)), columns=[*"pqrs"])
    clean = (drivers(40) + 10).join(rates).round(2)
    total = pd.concat([clean[["a", "b", "y"]].sum(), clean[[*"pqrs"]].mean()]).round(2)
    assert_reads_as(read(pd.concat([total.to_frame().T, clean], ignore_index=True)), clean)


def test_pairwise_deletion_is_offered_only_where_every_pair_has_rows():
    cells = drivers().assign(a=lambda t: t.a.mask(t.index < 150), b=lambda t: t.b.mask(t.index >= 150))
    assert "pairwise" not in stopped(cells)[0]
    cells = drivers().assign(c=lambda t: t.a**2)
    for place, name in enumerate("abc"):
        cells.loc[place::3, name] = np.nan
    assert read(cells, missing="pairwise").rows_used == 300
    assert "pairwise" in stopped(cells)[0]


def test_a_row_marked_as_a_summary_is_left_out_of_parquet_too(tmp_path):
    cases = drivers().assign(case=lambda table: "c" + table.index.astype(str))[["case", "a", "b", "y"]]
    marked = pd.concat([cases, cases[["a", "b", "y"]].median().to_frame().T.assign(case="Median")])
    marked.to_parquet(tmp_path / "table.parquet", index=False)
    found = varimp.explain(tmp_path / "table.parquet", "y")
    assert found.rows_used == len(cases)
    np.testing.assert_allclose(found.importance, varimp.explain(cases, "y").importance)
