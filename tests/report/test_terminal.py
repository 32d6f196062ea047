"""The terminal shows what applies, and the verdict last."""

from dataclasses import replace
from pathlib import Path

import pytest
from support.runs import LOST, cell, run, unavailable

from harness.report import terminal
from harness.results import Comparison, Coverage, Drift, Finding, Statements, TimedStatement


def plain(**changes):
    """Of a project with no tenants, no postures and no planner."""
    made = cell(**{"posture": "default", "drift": None} | changes)
    return run(made, tenant_column=None, subject_version=None)


def test_one_passing_cell_is_a_few_lines():
    quick = Statements(4, (TimedStatement("ALTER TABLE orders", 0.2),))
    assert terminal.render(plain(statements=quick), folder=Path("out")).splitlines() == [
        "Not checked: crashes; races.",
        "Ran on sqlite 3.40.1.",
        "Reports: out",
        "",
        "store  engine  tables  rows     verdict",
        "-----  ------  ------  -------  -------",
        "v1     sqlite  2 > 2   53 > 53  pass",
        "",
        "PASS. 1 cell: 1 pass",
    ]


@pytest.mark.parametrize(
    ("change", "shows"),
    [
        ({"posture": "walled"}, ["posture", "walled"]),
        ({"drift": Drift(0, 0, 0)}, ["s/c/d", "0/0/0", "the subject's own plan"]),
        ({"findings": [Finding("drift.name", "warning", "t", "Renamed.")]}, ["judge's", "from a fresh install"]),
        ({"coverage": Coverage(3, 1, 1)}, ["tested", "1+1/3", "with generated ones"]),
        ({"outcome": "refused"}, ["outcome", "refused"]),
        ({"source": "ported"}, ["v1 (ported). Recorded from the release."]),
        ({"statements": Statements(4, (TimedStatement("UPDATE t", 1.5),))}, ["Statements: 4.", "1.500 s: UPDATE t"]),
    ],
)
def test_a_column_or_a_note_comes_when_it_applies(change, shows):
    with_it, without = terminal.render(plain(**change)), terminal.render(plain())
    assert [words for words in shows if words in with_it and words not in without] == shows


def test_a_table_of_tenants_keeps_every_column():
    row = terminal.render(run(cell(posture="default", drift=None))).splitlines()[-3]
    assert " ".join(row.split()) == "v1 default sqlite 1 > 0 40 > 0 0 > 0 - 0 1/1 upgraded pass"


@pytest.mark.parametrize(
    ("measurement", "last"),
    [
        (run(cell(), cell("v2", findings=[LOST])), "FAIL. 2 cells: 1 pass, 1 fail"),
        (run(cell(), findings=(LOST,)), "FAIL. 1 cell: 1 pass; 1 error in the suite"),
        (run(unavailable()), "NO VERDICT. 1 cell: 1 unavailable"),
        (run(cell(), incomplete=True), "NO VERDICT. 1 cell: 1 pass; the run is incomplete"),
        (
            replace(run(cell(findings=[LOST])), comparison=Comparison(1, (), (), (), ()), exit_status=0),
            "PASS. 1 cell: 1 fail; nothing worse than the baseline",
        ),
    ],
)
def test_the_last_line_is_the_exit_status_in_words(measurement, last):
    assert terminal.render(measurement).splitlines()[-1] == last
