"""A run that is cut short reports the cells that it finished, and is never taken for a pass."""

import os
import signal
import subprocess
import sys
import time

import pytest
from support.pytests import OLD, UPGRADE, run_pytest
from support.runs import cell, run

from harness.report import files, saved

STALL = """
import os, pathlib, time
def main(url):
    if os.environ.get("STALL"):
        pathlib.Path("stalled").touch()
        time.sleep(60)
"""
SUITE = 'boot = { call = "stall:main" }\n[postures.quick]\n[postures.slow]\nenv = { STALL = 1 }\n'
PYTEST = ["pytest", "-p", "no:cacheprovider", "-p", "no:pytest_alembic"]


@pytest.mark.parametrize(
    ("words", "stop", "status"),
    [
        (["harness", "run", "--jobs", "1"], signal.SIGINT, 130),
        (["harness", "run", "--jobs", "2"], signal.SIGTERM, 130),
        (["harness", "run", "--jobs", "1"], signal.SIGKILL, -9),
        (PYTEST, signal.SIGINT, 2),
        pytest.param([*PYTEST, "-n", "1"], signal.SIGINT, 2, marks=pytest.mark.nightly),
        pytest.param(PYTEST, signal.SIGTERM, -15, marks=pytest.mark.nightly),
    ],
)
def test_a_signal(lab, words, stop, status):
    lab.suite("sqlite", OLD, UPGRADE, "CREATE TABLE t (id integer PRIMARY KEY, n integer);", more=SUITE)
    lab.write("stall.py", STALL)
    out = lab.folder / "reports/latest"
    files.write(run(cell("an-earlier-run")), out)
    with subprocess.Popen(
        [sys.executable, "-m", *words],
        cwd=lab.folder,
        env=lab.environment(),
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits SIG_IGN
    ) as process:
        deadline = time.monotonic() + 50
        while not ((lab.folder / "stalled").exists() and [c.posture for c in saved.read(out).cells] == ["quick"]):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        os.killpg(process.pid, stop)
        printed = process.communicate()[0]
    measurement = saved.read(out)
    assert (process.returncode, measurement.incomplete, measurement.exit_status) == (status, True, 3)
    assert [(each.id, each.verdict) for each in measurement.cells] == [("old-quick-sqlite", "pass")]
    assert [each.id for each in measurement.missing] == ["old-slow-sqlite"]
    if status > 0:
        for text in (printed, (out / "measurement.md").read_text(), (out / "measurement.html").read_text()):
            assert "1 cell: 1 pass; 1 missing; the run is incomplete" in text
    else:
        assert [path.name for path in out.glob("*.*")] == ["measurement.json"]


def test_pytest_stopping_at_the_first_failure_leaves_the_rest_missing(lab):
    lab.suite("sqlite", OLD, UPGRADE, more='[postures.bad]\nenv = { POSTURE = "bad" }\n[postures.b]\n[postures.c]')
    assert run_pytest(lab, "-x", "-k", "not old-c")[0] == 1
    measurement = saved.read(lab.folder / "reports/latest")
    assert [[each.posture for each in cells] for cells in (measurement.missing, measurement.left_out)] == [["b"], ["c"]]


def test_a_cell_that_the_project_skips_is_left_out_and_not_missing(lab):
    lab.suite("sqlite", OLD, UPGRADE, more="[postures.a]\n[postures.b]")
    lab.write(
        "conftest.py", "import pytest\ndef pytest_runtest_setup(item):\n    if 'old-b' in item.name: pytest.skip()"
    )
    status, printed = run_pytest(lab)
    assert (status, "Not selected: 1 cell of the suite (posture b)" in printed) == (0, True)
