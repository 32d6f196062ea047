"""The package in examples/extension adds a check and a trial, with their codes, options and parts of the reports."""

import json
import subprocess
import sys

import pytest
from support.lab import MIGRATE, ROOT
from support.pytests import run_pytest

OLD = "CREATE TABLE t (id integer PRIMARY KEY, n integer);\nINSERT INTO t VALUES (1, 1);\n"
KEYED, KEYLESS = "CREATE TABLE u (id integer PRIMARY KEY);", "CREATE TABLE u (id integer);"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The variables under which it is installed."""
    folder = tmp_path_factory.mktemp("site")
    install = ["pip", "install", "--quiet", "--offline", "--no-build-isolation", "--python", sys.executable]
    subprocess.run([sys.executable, "-m", "uv", *install, "--target", folder, ROOT / "examples/extension"], check=True)
    return {"PYTHONPATH": str(folder)}


def write_suite(lab, upgrade, boot="SELECT 1;", top="", more=""):
    lab.write("boot.sql", boot)
    suite = lab.suite("sqlite", OLD, upgrade, more=f"boot = {json.dumps(MIGRATE + ' {url} boot.sql none')}\n{more}")
    suite.write_text(f"{top}\n{suite.read_text()}")


def errors(lab):
    return [found["code"] for found in lab.measurement()["cells"][0]["findings"] if found["severity"] == "error"]


def test_its_check_fails_a_run_and_has_a_suite_key_and_a_code_to_accept(lab, installed):
    write_suite(lab, KEYLESS)
    result = lab.cli("run", **installed)
    assert (result.returncode, errors(lab)) == (1, ["keys.missing"])
    assert all(word in result.stdout.partition("Not checked")[2] for word in ("crashes", "races", "restarts"))
    write_suite(lab, KEYLESS, top='keyless = ["u"]')
    assert lab.cli("run", **installed).returncode == 0
    assert "unknown key keyless" in lab.cli("run").stderr
    write_suite(lab, KEYLESS, more='[[accept]]\ncode = "keys.missing"\ntable = "u"\nreason = "A log."')
    assert lab.cli("run", **installed).returncode == 0


@pytest.mark.nightly
def test_its_trial_has_a_flag_and_a_part_in_all_six_reports_even_where_it_is_not_installed(lab, installed):
    write_suite(lab, KEYED)
    assert "--restarts N" in lab.cli("run", "--help", **installed).stdout
    result = lab.cli("run", "--restarts", "2", **installed)
    assert (result.returncode, lab.measurement()["cells"][0]["trials"]["restarts"]["data"]) == (0, {"served": 2})
    again = lab.cli("report", "--out", "again")
    texts = [result.stdout, again.stdout, *(path.read_text() for path in (lab.folder / "again").glob("measurement.*"))]
    assert ["2 of 2 served" in text for text in texts] == [True] * 7


def test_its_trial_has_a_pytest_option_and_finds_a_boot_that_does_harm(lab, installed):
    write_suite(lab, KEYED, boot="UPDATE t SET n = n + 1;", more='[[rewrite]]\ntable = "t"\ncolumns = "id"')
    status, printed = run_pytest(lab, "--harness-restarts", "1", **installed)
    assert (status, "restarts.harmed" in errors(lab)) == (1, True)
    assert "pytest --harness-restarts=1 -k" in printed


def test_an_extension_that_cannot_be_loaded_is_named_and_nothing_passes(lab):
    write_suite(lab, KEYED)
    lab.write("extra-1.dist-info/METADATA", "Name: extra\nVersion: 1\n")
    lab.write("extra-1.dist-info/entry_points.txt", "[upgrade_harness.checks]\nmine = no_such_module:Mine\n")
    result = lab.cli("run")
    assert (result.returncode, "Mend or uninstall extra" in result.stderr) == (3, True)
