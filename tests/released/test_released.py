"""What users stored with an earlier release still opens whole, and gives the same verdict."""

import json
import os
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest
from support.lab import FIXTURES

from harness.ownership.registry import load_registry

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/upgrade-harness.toml"))
ENGINES = ("sqlite", "postgres", "mysql")


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def released(request, lab):
    shutil.copytree(request.param, lab.folder, dirs_exist_ok=True)
    return lambda name: json.loads((lab.folder / name).read_text())


def holds_all_of(now, then):
    """A later release may add keys."""
    if isinstance(then, dict):
        return all(key in now and holds_all_of(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds_all_of, now, then))
    return now == then


def errors(report):
    return [
        (cell["engine"], found["code"], found["table"], found["accepted"])
        for cell in report["cells"]
        for found in cell["findings"]
        if found["severity"] == "error"
    ]


def test_its_suite_still_passes_on_its_store_and_is_no_worse_than_its_report(lab, released):
    result = lab.cli("run", engines=ENGINES)
    assert result.returncode == 0, result.stdout
    now, then = lab.measurement(), released("reports/passing.json")
    assert errors(now) == errors(then)
    for counts in ("before", "after"):
        assert holds_all_of(*([cell[counts] for cell in report["cells"]] for report in (now, then)))
    compared = lab.cli("report", "--baseline", "reports/passing.json")
    assert (compared.returncode, "nothing worse" in compared.stdout) == (0, True), compared.stdout


def test_the_suite_that_its_init_wrote_still_fails_in_the_same_ways(lab, released):
    flags = ("--config", "init.toml", "--engine", "sqlite", "--engine", "postgres", "--crash", "--race")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])  # its `python` needs the drivers
    assert lab.cli("run", *flags, engines=ENGINES, PATH=path).returncode == 1
    assert set(errors(lab.measurement())) == set(errors(released("reports/failing.json")))
    compared = lab.cli("report", "--baseline", "reports/failing.json")
    assert (compared.returncode, "nothing worse" in compared.stdout) == (0, True), compared.stdout


@pytest.mark.parametrize(("name", "status"), [("passing", 0), ("failing", 1)])
def test_its_reports_are_read_whole_and_written_in_every_format(lab, released, name, status):
    assert lab.cli("report", f"reports/{name}.json", "--out", "again").returncode == status
    assert holds_all_of(released("again/measurement.json"), released(f"reports/{name}.json"))
    written = {path.suffix for path in (lab.folder / "again").glob("measurement.*")}
    assert written == {".json", ".md", ".csv", ".xml", ".html"}


def test_its_ownership_plan_is_applied_and_its_registry_read(lab, released):
    with closing(sqlite3.connect(lab.folder / "copy.db")) as connection:
        connection.executescript((FIXTURES / "fixture-18.0/database.sql").read_text())
    where = {"OS_DATABASE_URL": "file:copy.db", "OS_TENANCY_POSTURE": "single"}
    lab.cli("ownership", "boot", "--this-is-a-copy", **where)
    flags = ("--plan-file", "ownership-plan.json", "--backup-taken", "--this-is-a-copy")
    applied = lab.cli("ownership", "apply", *flags, **where)
    assert applied.returncode == 0, applied.stdout
    assert "app_order" in load_registry(lab.folder / "ownership-registry.toml").tables
