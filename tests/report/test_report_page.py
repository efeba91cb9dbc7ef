"""The page, charts and tables that all reports share."""

import html
import json
import re

import numpy as np

from varimp.report.charts import Chart, Panel, axis, method_styles, numbers, panel_chart, plain
from varimp.report.page import Page, Section, render
from varimp.report.tables import TextTable, estimate


def page_of(*blocks):
    return render(Page("title", "subtitle", [], [Section("section", blocks)])).decode()


def test_plain_text_has_no_tag_or_template_and_decodes_to_the_name():
    name = "<a href='x'>%{y}</a> &lt;"
    assert not {"<", ">", "%"} & set(plain(name))
    assert html.unescape(plain(name)) == name


def test_long_names_keep_both_ends():
    short = plain("a" * 50 + "z", 20)
    assert (len(short), short[0], short[-1]) == (20, "a", "z")


def test_numbers_that_json_lacks_become_null():
    assert json.dumps(numbers([[1 / 3, np.nan], [np.inf, -2]], 3)) == "[[0.333, null], [null, -2.0]]"


def test_ten_methods_have_ten_colours():
    assert len({style.colour for style in method_styles("abcdefghij").values()}) == 10


def test_estimates_show_an_error_only_where_there_is_one():
    assert estimate(0.5, 0.012, 1, percent=True).split() == ["50.0", "±", "1.2%"]
    assert estimate(-1e-9, np.nan) == "0.000"


def test_script_data_cannot_end_its_script():
    text = "</script><!--<script>"
    page = page_of(Chart("title", [{"meta": text}], {}))
    data = re.search(r'<script type="application/json">(.*?)</script>', page)[1]
    assert json.loads(data)["data"][0]["meta"] == text


def test_plotly_is_inlined_once_and_only_for_charts():
    chart = Chart("title", [], {})
    assert page_of(chart, chart).count("* plotly.js v") == 1
    assert len(page_of("text")) < 10_000


def test_a_long_table_says_what_it_leaves_out():
    page = page_of(TextTable("title", ["n"], [[f"row {n}."] for n in range(1234)], most_rows=3))
    assert "row 2." in page
    assert "row 3." not in page
    assert "first 3 of 1,234 rows" in page


def test_a_method_has_one_legend_entry_over_all_panels():
    styles = method_styles("ab").values()
    panel = Panel("panel", [style.trace(y=[1]) for style in styles], axis(), axis())
    traces = panel_chart("title", [panel] * 5).figure["data"]
    assert [trace["name"] for trace in traces if trace["showlegend"]] == ["a", "b"]
