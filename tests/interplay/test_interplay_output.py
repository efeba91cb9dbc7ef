"""The command, its files and its page."""

import io
from xml.etree import ElementTree

import pandas as pd
import pytest
from click.testing import CliRunner

import varimp
from tests.interplay.test_interplay import SWISS
from tests.report_browser import CHROMIUM, chromium
from varimp.cli.main import command

AWKWARD = "<b>&\"x'</script>"


def interplay(*arguments):
    return CliRunner().invoke(command, ["interplay", str(SWISS), "--target", "Fertility", *arguments])


@pytest.fixture(scope="module")
def found():
    table = pd.read_csv(SWISS).rename(columns={"Education": AWKWARD, "Catholic": "=1+1"})
    return varimp.interplay(table, "Fertility", "linear", threshold=0.015)


def test_the_command_prints_sentences_and_writes_every_kind_of_file(folder):
    names = ["g.html", "g.svg", "g.csv", "g.graphml"]
    result = interplay("--game", "linear", *(f"--output={name}" for name in names))
    assert result.exit_code == 0
    assert "Examination and Education (-0.114)" in result.stdout
    assert "for this data set" in result.stdout
    assert sorted(path.name for path in folder.iterdir()) == sorted(names)


def test_the_command_gives_the_matrix_of_gains():
    options = "--game raw_forest --estimator permutations --orders 20 --trees 5 --min-leaf 3 --seed 2"
    result = interplay(*options.split(), "--format", "csv", "--table", "gains")
    assert pd.read_csv(io.StringIO(result.stdout)).shape == (20, 5)


@pytest.mark.parametrize(
    "arguments", [("-o", "g.png"), ("-o", str(SWISS)), ("--table", "gains"), ("--fits", "3")]
)
def test_bad_arguments_end_with_status_2(arguments, folder):
    assert interplay(*arguments).exit_code == 2


def test_files_hold_the_drawn_edges_under_any_names(found, tmp_path):
    for ending in ("svg", "graphml", "csv"):
        varimp.write_interplay(found, tmp_path / f"g.{ending}")
    picture = ElementTree.parse(tmp_path / "g.svg")
    shown = picture.findall(".//{*}g[@data-kind='edge'][@display='inline']")
    assert len(shown) == len(found.edges) == 5
    assert AWKWARD in [each.text for each in picture.findall(".//{*}text")]
    edges = ElementTree.parse(tmp_path / "g.graphml").findall(".//{*}edge")
    assert [each.get("target") for each in edges] == found.edges["a"].tolist()
    assert [float(each.find("{*}data[@key='strength']").text) for each in edges] == found.edges[
        "strength"
    ].tolist()
    table = pd.read_csv(tmp_path / "g.csv")
    assert (len(table), table["drawn"].sum()) == (10, 5)
    assert "'=1+1" in set(table["b"])


@pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium")
def test_the_page_works_offline_and_its_slider_cuts_edges(found, tmp_path):
    varimp.write_interplay(found, page := tmp_path / "g.html")
    count = "document.querySelectorAll('[data-kind=edge][display=inline]').length"
    slide = "threshold.value = {}; threshold.dispatchEvent(new Event('input')); " + count
    with chromium(tmp_path / "profile") as browser:
        browser.open(page)
        assert browser.evaluate(count) == 5
        assert browser.evaluate(slide.format(0)) == 10
        assert browser.evaluate(slide.format(0.9)) == 1
        saved = browser.download("document.getElementById('save').click()", tmp_path)
        assert len(ElementTree.parse(saved).findall(".//{*}g[@data-kind='edge'][@display='inline']")) == 1
        assert browser.errors == []
        assert browser.requests == [page.as_uri()]
