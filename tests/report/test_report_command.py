"""`report`: saved runs, merged runs and baselines."""

import json
import subprocess
import sys
from dataclasses import replace

import pytest
from click.testing import CliRunner
from support.lab import ROOT
from support.runs import LOST, cell, census, run, unavailable

from harness.cli import cli
from harness.errors import InputError
from harness.report import files, saved
from harness.results import Cell, Crash, Drift, Finding, KillPoint

# As the first release wrote one.
FIRST_RELEASE = (ROOT / "tests/released/0.1.0/reports/failing.json").read_text()


@pytest.fixture
def report(tmp_path, monkeypatch):
    """Saves each run among its arguments, and gives the status and the words printed."""
    monkeypatch.chdir(tmp_path)

    def invoke(*arguments):
        words = []
        for number, argument in enumerate(arguments):
            words.append(argument if isinstance(argument, str) else f"{number}.json")
            if not isinstance(argument, str):
                (tmp_path / words[-1]).write_text(files.as_json(argument))
        result = CliRunner().invoke(cli, ["report", *words], standalone_mode=False, catch_exceptions=False)
        return result.return_value, " ".join(result.output.split())

    return invoke


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_one_that_an_editor_or_a_later_release_touched_reads_the_same(tmp_path, encoding):
    measurement = run(cell("Zürich"))
    data = json.loads(files.as_json(measurement)) | {"added_later": 1}
    (tmp_path / "r.json").write_text(json.dumps(data, indent=2, ensure_ascii=False), encoding, newline="\r\n")
    assert saved.read(tmp_path / "r.json") == measurement


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ('{"format": 2, "rows": []}', "has format 2, and this release reads format 1"),
        (FIRST_RELEASE[:500], "is not valid JSON"),
        ("", "is not valid JSON"),
        ("[]", "must hold one JSON object"),
        ('{"format": 1, "dumps": {}}', "is not a report"),
        ('{"cells": []}', "is damaged: the key format is missing"),
        (FIRST_RELEASE.replace('"fail"', '"fine"'), "is damaged: cells[1].verdict: Input should be 'pass'"),
        (FIRST_RELEASE.replace('"fail"', '"pass"'), "is damaged: 1_0-default-sqlite passes with an error"),
        ('{"format": 1, "cells": ' + "[" * 1_000_000, "nested too deeply"),
    ],
    ids=lambda value: value[:30],
)
def test_a_newer_or_damaged_one_is_refused_by_name(report, tmp_path, text, says):
    (tmp_path / "r.json").write_text(text)
    with pytest.raises(InputError) as error:
        report("r.json")
    assert str(error.value).startswith("r.json ")
    assert says in str(error.value)


def test_one_format_is_printed_alone(report):
    assert json.loads(report(run(cell()), "--format", "json", "--brief")[1])["cells"][0]["steps"] == []
    assert report(run(cell()), "--format", "md")[1].startswith("# Measurement")


def test_parts_by_engine_merge_in_the_order_of_one_run(report, tmp_path):
    left_out = (Cell("a", "single", "mysql"), Cell("a", "single", "libsql"))
    parts = run(cell("b"), cell("a"), left_out=left_out), run(cell("b", engine="mysql"), cell("a", engine="mysql"))
    assert report(*parts, "--out", "all")[0] == 0
    merged = saved.read(tmp_path / "all")
    assert [each.id for each in merged.cells] == [
        "b-single-sqlite",
        "b-single-mysql",
        "a-single-sqlite",
        "a-single-mysql",
    ]
    assert merged.left_out == left_out[1:]


@pytest.mark.parametrize("order", [1, -1])
def test_a_doubled_cell_is_named_and_its_failure_kept(report, order):
    status, printed = report(*[run(cell()), run(cell(findings=[LOST]))][::order])
    assert (status, "Doubled: v1-single-sqlite." in printed, "1 cell: 1 fail" in printed) == (2, True, True)


def test_a_later_part_completes_an_interrupted_run(report):
    cut_short = run(cell(), incomplete=True, missing=(Cell("v2", "single", "sqlite"),))
    assert report(cut_short)[0] == 3
    assert report(cut_short, run(cell("v2")))[0] == 0


def test_runs_of_different_releases_do_not_merge(report):
    with pytest.raises(InputError, match=r"different versions of the subject, 'shop 2\.0' and 'shop 3'"):
        report(run(cell()), run(cell("v2"), subject_version="shop 3"))


def failing(message, code="rows.changed", **changes):
    return cell(findings=[replace(Finding(code, "error", "orders", message), **changes)])


def swept(*outcomes):
    return cell(crash=Crash("wire", 2, tuple(KillPoint(n, "", outcome) for n, outcome in enumerate(outcomes))))


CHANGED = "column name changed in 1 row: id=1 was 'a', is 'b'"
WORSE = [
    (cell(), cell(findings=[LOST]), "new: error rows.lost orders: 2 rows lost"),
    (cell(), failing("index i is gone", "schema.index-lost", severity="warning"), "new: warning schema.index-lost"),
    (failing(CHANGED, accepted="Why."), failing(CHANGED), "new: error rows.changed"),
    (failing(CHANGED), failing(CHANGED.replace("name", "price")), "new: error rows.changed orders: column price"),
    (failing(CHANGED), failing(CHANGED.replace("1 row", "1,200 rows")), "rows were 1, are 1,200"),
    (failing("column a: int", "drift.column-type"), failing("column a: text", "drift.column-type"), "new: error drift"),
    (cell(after=census(1)), cell(after=census(2)), "NULL rows was 1, is 2"),
    (cell(), cell(after=census(1)), "nullable columns was 0, is 1"),
    (cell(), cell(drift=Drift(1, 0, 1)), "destructive drift was 0, is 1"),
    (cell(), failing("column a", "drift.column-extra", accepted="Why."), "judge's drift was 0, is 1"),
    (cell(), cell(outcome="refused"), "outcome was upgraded, is refused"),
    (cell(), unavailable(engine="sqlite"), "verdict was pass, is unavailable"),
    (unavailable(engine="sqlite"), cell(findings=[LOST]), "new: error rows.lost"),
    (swept("recovered", "retry-failed"), swept("ended-elsewhere", "retry-failed"), "failing kill points was 1, is 2"),
]


@pytest.mark.parametrize(("then", "now", "says"), WORSE, ids=[says for *_, says in WORSE])
def test_worse_than_the_baseline_is_1(report, then, now, says):
    status, printed = report(run(now), "--baseline", run(then))
    assert (status, f"worse v1-single-sqlite: {says}" in printed) == (1, True)


@pytest.mark.parametrize(
    ("then", "now"),
    [
        (cell(findings=[LOST]), cell(findings=[LOST])),
        (cell(findings=[LOST]), cell()),
        (cell(findings=[LOST]), failing("1 row lost: id=7", "rows.lost")),
        (failing(CHANGED), failing(CHANGED.replace("'b'", "'another time'"))),
        (cell(after=census(2)), cell(after=census(1))),
        (cell(), failing("3 rows added", "rows.added", severity="note")),
    ],
)
def test_no_worse_than_the_baseline_is_0(report, then, now):
    status, printed = report(run(now), "--baseline", saved.brief(run(then)))
    assert (status, "nothing worse" in printed) == (0, True)


@pytest.mark.parametrize("form", ["md", "csv", "xml", "html"])
def test_every_format_shows_what_got_worse(report, form):
    assert "NULL rows was 0, is 2" in report(run(cell(after=census(2))), "--baseline", run(cell()), "--format", form)[1]


@pytest.mark.parametrize(("tried", "better"), [(None, 0), ([1], 0), ([2], 2), ([1, 2, 3], 2)])
def test_a_kill_point_is_mended_only_if_it_was_tried_again(report, tried, better):
    found = Finding("crash.retry-failed", "error", None, "killed at point 2 of 3")
    then = cell(findings=[found], crash=Crash("wire", 3, (KillPoint(2, "", "retry-failed"),)))
    now = cell(crash=tried and Crash("wire", 3, tuple(KillPoint(number, "", "recovered") for number in tried)))
    assert f"nothing worse, {better} better" in report(run(now), "--baseline", run(then))[1]


def test_a_baseline_excuses_no_cell_that_it_lacks_and_no_run_cut_short(report):
    status, printed = report(run(cell(), cell("new", findings=[LOST])), "--baseline", run(cell(), cell("gone")))
    assert status == 1
    assert "Not in the baseline: new-single-sqlite. Only in the baseline: gone-single-sqlite." in printed
    assert report(run(cell(findings=[LOST]), incomplete=True), "--baseline", run(cell(findings=[LOST])))[0] == 3
    with pytest.raises(InputError, match="no cell in common"):
        report(run(cell()), "--baseline", run(cell("other")))


def test_ci_sees_a_committed_table_that_is_out_of_date(tmp_path):
    def table(action, measurement):
        files.write_unfinished(measurement, tmp_path / "reports/latest")
        done = subprocess.run(
            [sys.executable, ROOT / ".ci/table.py", action], cwd=tmp_path, capture_output=True, text=True
        )
        return done.returncode, done.stderr

    assert table("write", run(cell())) == (0, "")
    assert table("check", run(cell(engine_version="3.50.0", steps=()))) == (0, "")
    status, said = table("check", run(cell(after=census(1))))
    assert (status, "+v1-single-sqlite after: " in said) == (1, True)
