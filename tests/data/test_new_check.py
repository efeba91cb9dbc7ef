"""A check is one function, which `review.CHECKS` lists."""

from functools import partial

import pytest

from tests.doubts import assert_reads_as, drivers, read, stopped
from varimp.base.messages import option
from varimp.data import review
from varimp.data.checks.check import Verdict
from varimp.data.table import Draft


def scratch_columns(draft):
    for name in (column.name for column in draft.unasked):
        if name.startswith("_"):
            yield Verdict(f"Left out {name}.", mend=partial(Draft.without, name=name))
        elif name.startswith("tmp"):
            remedies = {"If it is": option("exclude", [name]), "If not": option("as_is", [name])}
            yield Verdict(f"{name} may be scratch.", remedies)


@pytest.fixture(autouse=True)
def with_the_new_check(monkeypatch):
    monkeypatch.setattr(review, "CHECKS", (*review.CHECKS, scratch_columns))


def test_a_sure_verdict_mends_the_table_and_leaves_a_note():
    dataset = read(drivers().rename(columns={"b": "_b"}))
    assert_reads_as(dataset, drivers().drop(columns="b"))
    assert dataset.notes == ("Left out _b.",)


def test_a_verdict_without_a_mend_stops_the_run_and_each_remedy_lifts_the_stop():
    cells = drivers().rename(columns={"b": "tmp"})
    message, remedies = stopped(cells)
    assert message.startswith("The DataFrame: tmp may be scratch. If it is, use ")
    assert [read(cells, **remedy).names for remedy in remedies] == [("a",), ("a", "tmp")]
