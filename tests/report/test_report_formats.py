"""One set of results in every format, each read back by a parser of its own."""

import csv
import html
import io
import json
import re
import tomllib
import unicodedata
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from support.runs import LOST, TRIALS, all_text, cell, census, run, unavailable

from harness.errors import InputError
from harness.report import files, layout, saved, terminal
from harness.report.text import printable
from harness.results import Cell, Finding, Race

FOR_PEOPLE = ["terminal", "md", "csv", "xml", "html"]
HOSTILE = (
    "=1+1 <script>alert(1)</script> | [x](y) *b* `c` ]]> \"q\" 'r' &amp; {{ 7*7 }} \x1b[2J\x00\u202e\udc80\uffff\nend"
)


def shown(measurement, form):
    text = terminal.render(measurement) if form == "terminal" else files.render(measurement, form)
    return " ".join(html.unescape(text).replace("\\", "").split())


def columns(line):
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in line)


@pytest.mark.parametrize("form", FOR_PEOPLE)
def test_each_names_the_versions_the_stores_and_what_did_not_run(form):
    measurement = run(
        cell(),
        unavailable(),
        no_dump=("v1 has no cell on postgres: it is a SQLite file",),
        missing=(Cell("v2", "single", "sqlite"),),
        incomplete=True,
        left_out=(Cell("v1", "walled", "sqlite"),),
    )
    text = shown(measurement, form)
    for fact in (
        *("3.40.1", "shop 2.0", "recorded", "Recorded from the release."),
        "Incomplete. Missing: v2-single-sqlite.",
        "mysql was unavailable, so 1 cell did not run.",
        "v1 has no cell on postgres",
        "Not selected: 1 cell of the suite (posture walled).",
        "Not checked: crashes; races.",
    ):
        assert fact in text
    assert ("0.1.0" in text) == (form != "terminal")


@pytest.mark.parametrize("form", FOR_PEOPLE)
def test_each_shows_the_trials(form):
    text = shown(run(cell(**TRIALS)), form)
    assert "2 of 140 points tried (seed 4711): 1 recovered, 1 failed in the retry; kills were only timed" in text
    for fact in (
        "both upgraders read the store before either wrote; exit statuses 0 and 1",
        "312",
        "1.250 s",
        "UPDATE orders SET org",
    ):
        assert fact in text
    assert "Not checked" not in text


def test_a_count_of_statements_says_how_many_cells_it_is_of():
    assert "Statements: 312, counted in 1 of 2 cells." in shown(run(cell(**TRIALS), cell("v2")), "terminal")


@pytest.mark.parametrize(
    ("race", "says"),
    [
        (Race("wire", (0, 0), False), "one upgrader wrote before the other had read the store"),
        (Race("timed", (0, None), True), "not known"),
    ],
)
def test_a_race_claims_no_more_than_was_seen(race, says):
    assert says in shown(run(cell(race=race)), "terminal")


def test_text_stays_text_in_markdown():
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(files.render(all_text(HOSTILE), "md"))
    inline = [child for token in tokens for child in token.children or ()]
    assert {(child.type, child.content) for child in inline if child.type != "text"} == {("html_inline", "<br>")}
    assert {"end", printable(HOSTILE).removesuffix("\nend")} <= {child.content for child in inline}
    assert not [token for token in tokens if token.type == "html_block"]


@pytest.mark.parametrize("text", [HOSTILE, "+1", "-1+1", "@SUM(A1)", "\t=1", " =1", "\r=1"])
def test_text_is_no_formula_in_csv(text):
    rows = list(csv.reader(io.StringIO(files.render(all_text(text), "csv"))))
    assert [len(row) for row in rows] == [len(rows[0])] * 3
    assert not [value for row in rows for value in row if value.lstrip().startswith(("=", "+", "-", "@"))]


def test_text_stays_text_in_junit_and_the_terminal_and_is_exact_in_json(tmp_path):
    measurement = all_text(HOSTILE)
    files.write(measurement, tmp_path)
    failure = ElementTree.parse(tmp_path / "measurement.xml").find(".//failure")
    assert "<script>alert(1)</script>" in failure.text
    assert terminal.render(measurement).replace("\n", "").isprintable()
    assert saved.read(tmp_path) == measurement


def test_csv_has_one_row_a_cell_with_its_counts():
    measurement = run(cell(findings=[LOST]), missing=(Cell("v2", "single", "sqlite"),))
    first, second = csv.DictReader(io.StringIO(files.render(measurement, "csv")))
    wanted = {"verdict": "fail", "null_rows_before": "40", "null_rows_after": "0", "findings": "rows.lost orders"}
    assert wanted.items() <= first.items()
    assert (second["store"], second["verdict"], second["null_rows_after"]) == ("v2", "missing", "")


@pytest.mark.parametrize(
    ("measurement", "expected"),
    [
        (run(cell()), (1, 0, 0, 0)),
        (run(cell(), cell("v2", findings=[LOST]), unavailable()), (3, 1, 0, 1)),
        (run(cell(), unavailable(), named_engines=("mysql",)), (2, 0, 1, 0)),
        (run(unavailable()), (2, 0, 1, 1)),
        (run(cell(), incomplete=True), (2, 0, 1, 0)),
        (run(cell(), incomplete=True, missing=(Cell("v2", "single", "sqlite"),)), (2, 0, 1, 0)),
        (run(cell(), findings=(Finding("suite.stale-acceptance", "error", "t", "Remove it."),)), (2, 1, 0, 0)),
    ],
)
def test_junit_is_green_only_when_the_run_is(measurement, expected):
    suite = ElementTree.fromstring(files.render(measurement, "xml")).find("testsuite")
    assert tuple(int(suite.get(key)) for key in ("tests", "failures", "errors", "skipped")) == expected
    assert tuple(len(suite.findall(f".//{tag}")) for tag in ("testcase", "failure", "error", "skipped")) == expected
    assert bool(expected[1] or expected[2]) == bool(measurement.exit_status)


@pytest.mark.parametrize("store", ["v1", "fixture-18.0.0-orphans", "s" * 70, "顧客" * 60])
@pytest.mark.parametrize("posture", ["single", "p" * 60])
def test_the_terminal_fits_100_columns_and_cuts_no_name(store, posture):
    findings = [Finding("rows.changed", "error", f"{'t' * 60}{n}", "word " * 50 + "\n" + "x" * 300) for n in range(3)]
    big = cell(store, posture, "libsql-remote", findings=findings, before=census(10**9), after=census(10**9), **TRIALS)
    printed = terminal.render(run(big, cell(), unavailable(store)))
    names_to_paste = (f'  "{store}",', f'cells.store = "{store}"')  # TOML cannot break them
    assert max(columns(line) for line in printed.splitlines() if line not in names_to_paste) <= 100
    table = "".join(printed[printed.rindex("verdict") :].split())
    assert f"{store}{posture}libsql-remote1>1{10**9}>{10**9}" in table
    pasted = printed[printed.index("[[accept]]") : printed.index('"TODO"') + 6]
    assert tomllib.loads(pasted)["accept"][0]["table"] == [found.table for found in findings]


@settings(max_examples=60)
@given(st.lists(st.text("ab顧é \n", max_size=150), max_size=4).map("".join))
def test_wrapping_loses_nothing(text):
    wrapped = layout.wrapped(text * 9, "  ", "      ")
    assert max(map(columns, wrapped.split("\n"))) <= 100
    assert "".join(wrapped.split()) == "".join((text * 9).split())


def test_failures_come_first():
    warning = Finding("schema.index-lost", "warning", "orders", "index i is gone")
    printed = terminal.render(run(cell("a", findings=[warning]), unavailable("b"), cell("c", findings=[LOST])))
    assert re.findall(r"^[A-Z]+ (\w)-", printed, re.M) == ["c", "b", "a"]
    assert [line.split()[-1] for line in printed.splitlines() if re.search("(upgraded|not-run)  ", line)] == [
        *("fail", "unavailable", "pass")
    ]


def test_a_write_that_fails_leaves_the_earlier_report_whole(tmp_path, monkeypatch):
    files.write(run(cell()), tmp_path)
    earlier = {path.name: path.read_bytes() for path in tmp_path.glob("*.*")}
    write_text = Path.write_text

    def on_a_full_disk(path, text, **options):
        write_text(path, text[:50], **options)
        if len(text) > 50:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_text", on_a_full_disk)
    with pytest.raises(InputError, match="No space left on device"):
        files.write(run(cell("v2")), tmp_path)
    assert {path.name: path.read_bytes() for path in tmp_path.glob("*.*")} == earlier
    assert set(earlier) == {f"measurement.{suffix}" for suffix in ("json", "md", "csv", "xml", "html")}


def test_cells_with_long_names_have_a_log_each(tmp_path):
    files.write(run(cell("顧" * 120, "a"), cell("顧" * 120, "b")), tmp_path)
    assert len(list((tmp_path / "cells").glob("*.log"))) == 2


@pytest.mark.parametrize("form", ["md", "html"])
def test_the_summary_counts_the_cells_that_started_from_a_recorded_schema(form):
    cells = [replace(cell(name), source=source) for name, source in (("v1", "recorded"), ("v2", "ported"))]
    for text in (files.render(run(*cells), form), terminal.render(run(*cells))):
        assert "1 of 2 cells started from a store that a real release wrote." in text


def test_a_brief_report_keeps_the_table_and_nothing_that_varies():
    marked, accepted = replace(LOST, marks=("00ff",)), replace(LOST, accepted="Meant.")
    measurement = run(cell(findings=[marked, replace(accepted, marks=("00ff",))], idle={"drop[1]": "never came true"}))
    brief = saved.brief(measurement)
    assert (brief.cells[0].idle, brief.cells[0].findings) == ({}, (marked, accepted))
    assert files.render(brief, "md") == files.render(measurement, "md")
    (data,) = json.loads(files.as_json(brief))["cells"]
    assert (data["steps"], data["before"]["by_table"], data["before"]["null_rows"]) == ([], {}, 40)
