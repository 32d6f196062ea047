"""A run on several machines: shards, and xdist workers that share no folder."""

import shutil
from collections import Counter

import pytest
from support.lab import ROOT
from support.pytests import OLD, UPGRADE, run_pytest

from harness.errors import InputError
from harness.report import saved
from harness.report.merge import merge
from harness.suite.loading import load

POSTURES = '[postures.a]\n[postures.bad]\nenv = { POSTURE = "bad" }\n[postures.c]\n'
ACCEPT = '[[accept]]\ncode = "rows.lost"\ntable = ["t", "unused"]\nreason = "Why."\n'


@pytest.mark.parametrize("count", [1, 4, 21])
def test_shards_share_out_every_cell_once_and_each_engine_evenly(count):
    whole = load({"suite": "ownership"}, ROOT).cells
    shares = [load({"suite": "ownership", "shard": f"{index}/{count}"}, ROOT).cells for index in range(1, count + 1)]
    assert Counter(cell for share in shares for cell in share) == Counter(whole)
    slow = [sum(cell.engine == "mysql" for cell in share) for share in shares]
    assert max(slow) - min(slow) <= 1


@pytest.mark.parametrize("shard", ["0/2", "3/2", "1", "1/0", "a/b", "", "-1/2", "1/2/3", "1/1000"])
def test_a_shard_that_cannot_be(shard):
    with pytest.raises(InputError, match=r"Write I/N|Use at most \d+"):
        load({"suite": "ownership", "shard": shard}, ROOT)


@pytest.mark.nightly
def test_shards_from_both_front_doors_merge_into_the_whole_run(lab):
    lab.suite("sqlite", OLD, UPGRADE, more=POSTURES + ACCEPT)
    assert lab.cli("run", "--out", "whole").returncode == 1  # the acceptance of `unused` is stale
    assert lab.cli("run", "--shard", "1/2", "--out", "one").returncode == 0
    status, printed = run_pytest(lab, "--harness-shard", "2/2", "--harness-out", "two")
    assert (status, "1 passed" in printed, "This is shard 2 of 2" in printed) == (0, True, True)
    for folder in ("one", "two"):
        assert {path.suffix for path in (lab.folder / folder).glob("*.*")} == {".json", ".md", ".csv", ".xml", ".html"}

    assert lab.cli("report", "two", "one", "--out", "merged").returncode == 1
    assert saved.brief(saved.read(lab.folder / "merged")) == saved.brief(saved.read(lab.folder / "whole"))
    alone = merge([saved.read(lab.folder / "one")])
    assert (alone.exit_status, [cell.id for cell in alone.missing], alone.findings) == (3, ["old-bad-sqlite"], ())


@pytest.mark.nightly
def test_workers_with_their_own_folders_report_through_xdist_and_can_share_a_server(lab):
    lab.suite("postgres", OLD, UPGRADE, more='version = { run = "echo 2.0" }\n' + POSTURES)
    lab.write("test_mine.py", "def test_rows(store, cell):\n    assert store.census() == cell.before")
    project = list(lab.folder.iterdir())
    machines = [lab.folder / ".machines" / name for name in ("one", "two")]
    workers = []
    for machine in machines:
        for name in ("work", "temp", "cache"):
            (machine / name).mkdir(parents=True)
        for file in project:
            shutil.copy(file, machine / "work")
        variables = (
            f"env:TMPDIR={machine}/temp//env:XDG_CACHE_HOME={machine}/cache//env:HARNESS_CACHE_DIR={machine}/cache"
        )
        workers += ["--tx", f"popen//chdir={machine}/work//{variables}"]
    (lab.folder / "upgrade.sql").unlink()  # no cell can run in the controller's folder

    url = lab.environment("postgres")["HARNESS_POSTGRES_URL"]
    status, printed = run_pytest(lab, "--dist", "load", *workers, HARNESS_POSTGRES_URL=url)
    assert (status, "1 failed, 5 passed" in printed) == (1, True), printed
    assert all(f"[{worker}] " in printed for worker in ("gw0", "gw1"))
    measurement = saved.read(lab.folder / "reports/latest")
    assert ([cell.verdict for cell in measurement.cells], measurement.subject_version) == (
        ["pass", "fail", "pass"],
        "2.0",
    )
    for machine in machines:
        assert not [*machine.glob("work/reports"), *machine.glob("temp/upgrade-harness-*")]
