"""Interplay in the terminal."""

from dataclasses import replace

from varimp.cli.explain_output import print_report_table
from varimp.cli.terminal import print_text
from varimp.interplay.result import Interplay
from varimp.report.interplay.page import edge_table, predictor_table, triple_table

_MOST_EDGES, _MOST_TRIPLES = 15, 5


def print_interplay(found: Interplay) -> None:
    print_text(f"Interplay among the predictors of {found.target}", style="bold")
    print_text(f"{found.method}\n")
    edges, triples = edge_table(found), triple_table(found)
    if len(edges.rows) > _MOST_EDGES:
        title = f"The strongest {_MOST_EDGES} of {len(edges.rows):,} edges"
        edges = replace(edges, title=title, rows=edges.rows[:_MOST_EDGES])
    for table in (predictor_table(found), edges, replace(triples, rows=triples.rows[:_MOST_TRIPLES])):
        if table.rows:
            print_text(table.title, style="bold")
            print_report_table(table)
    for sentence in (*found.findings, "", found.rule, found.coverage):
        print_text(sentence)
