"""The real subjects, by their one command. Each test installs two releases from their registry."""

import json
import shutil
import subprocess
from collections import Counter

import pytest
from support.lab import ROOT
from support.projects import BIN, engines

NIGHTLY = pytest.mark.nightly


def make(lab, example, *on, flags=""):
    """In a copy, so that nothing is taken from an earlier run. Returns the cells."""
    for folder in ("examples", "fixtures/recipes/app"):
        shutil.copytree(ROOT / folder, lab.folder / folder, ignore=shutil.ignore_patterns("build"))
    command = ["make", "-C", "examples", example, f"ENGINES={' '.join(on)}", f"BIN={BIN}", f"ARGS=--jobs 1 {flags}"]
    result = subprocess.run(command, cwd=lab.folder, env=lab.environment(*on), capture_output=True, text=True)
    report = lab.folder / "examples" / example / "build/report/measurement.json"
    assert report.exists(), result.stdout + result.stderr
    cells = json.loads(report.read_text())["cells"]
    assert {(cell["engine"], cell["source"], cell["outcome"]) for cell in cells} == {
        (engine, "recorded", "upgraded") for engine in on
    }, result.stdout
    assert (result.returncode == 0) == all(cell["verdict"] == "pass" for cell in cells)
    return cells


def complaints(cell, *severities):
    return [found for found in cell["findings"] if found["severity"] in severities and not found["accepted"]]


def tables_by_code(cell, severity):
    found = complaints(cell, severity)
    return {one["code"]: {each["table"] for each in found if each["code"] == one["code"]} for one in found}


@pytest.mark.nightly
@pytest.mark.parametrize("engine", engines("sqlite"))
def test_optuna_has_one_misnamed_index_and_nothing_else(lab, engine):
    (cell,) = make(lab, "optuna", engine)
    (found,) = complaints(cell, "error", "warning", "note")
    assert (cell["verdict"], found["code"], found["table"]) == ("pass", "drift.name", "trials")
    assert "trials_study_id_key in the upgraded store, ix_trials_study_id in a fresh install" in found["message"]


@NIGHTLY
@pytest.mark.parametrize(
    ("engine", "points", "failing"),
    [
        ("sqlite", 12, {5: "table _alembic_tmp_", 8: "table _alembic_tmp_", 10: "index trials_study_id_key already"}),
        ("postgres", 3, {}),
        ("mysql", 16, {14: "Duplicate key name"}),
    ],
    ids=["sqlite", "postgres", "mysql"],
)
def test_optuna_recovers_from_every_kill_on_postgres_alone(lab, engine, points, failing):
    (cell,) = make(lab, "optuna", engine, flags="--crash")
    tried = cell["crash"]["tried"]
    failed = {point["number"]: point["detail"] for point in tried if point["outcome"] != "recovered"}
    assert (len(tried), failed.keys()) == (points, failing.keys())
    assert all(words in failed[number] for number, words in failing.items())
    retries = {"crash.retry-failed": {None}} if failing else {}
    assert tables_by_code(cell, "error") == {"crash.ledger-differs": {"version_info"}, **retries}
    assert tables_by_code(cell, "warning") == {"drift.name": {"trials"}}


@pytest.mark.parametrize("engine", engines())
def test_mlflow_loses_three_values_with_workspaces_on_and_off(lab, engine):
    cells = make(lab, "mlflow", engine)
    assert [cell["posture"] for cell in cells] == ["workspaces-off", "workspaces-on"]
    for cell in cells:
        errors = complaints(cell, "error")
        assert [found["code"] for found in errors] == ["rows.move-differs"] * 3
        said = dict(found["message"].split(": ", 1) for found in errors)
        assert [f"({length} long)" in said["trace names"] for length in ("5,000", "4,096")] == [True, True]
        assert "1 row of the new query" in said["sessions"]
        assert all(words.startswith("1 row of the old query") for words in said.values())
        assert [cell["after"][count] for count in ("tenant_columns", "nullable_tenant_columns")] == [26, 0]
        assert complaints(cell, "warning", "advice") == []


@NIGHTLY
def test_objectstack_drifts_where_its_planner_sees_nothing(lab):
    drift = {
        "sqlite": {"drift.column-default": 152, "drift.column-type": 14, "drift.table-extra": 1},
        "postgres": {"drift.column-type": 123, "drift.table-extra": 1},
    }
    cells = make(lab, "objectstack", *drift)
    assert len(cells) == 4
    for cell in cells:
        expected = Counter(drift[cell["engine"]])
        if cell["posture"] == "default":
            expected += {"drift.column-extra": 2, "drift.index-extra": 1}
            # With its plugins listed, it rebuilds the two tables that lose a column.
            expected += {"drift.column-default": 4} if cell["engine"] == "sqlite" else {}
        assert Counter(found["code"] for found in complaints(cell, "error")) == expected
        assert cell["drift"] == {"safe": 0, "needs_confirm": 0, "destructive": 0}
