"""The package, installed with no extras in an environment of its own, outside the checkout."""

import subprocess
import sys

import pytest
from support.lab import FIXTURES, ROOT

from harness import __version__


def built(kind, folder):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", kind, "-d", folder], cwd=ROOT, check=True)
    return next(folder.iterdir())


def installed(lab, requirement, installer):
    """Gives a function that runs the environment's commands."""
    home = lab.folder / "environment"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", home], check=True)
    python = ["--python", home / "bin/python"]
    words = ["uv", "pip", "install", *python] if installer == "uv" else ["pip", *python, "install"]
    subprocess.run([sys.executable, "-m", *words, "--quiet", requirement], cwd=lab.folder, check=True)

    def run(command, *arguments):
        environment = lab.environment(PYTHONPATH="")
        done = subprocess.run(
            [home / "bin" / command, *arguments], cwd=lab.folder, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.mark.nightly
def test_the_wheel_runs_the_bundled_suite_on_sqlite(lab):
    run = installed(lab, built("wheel", lab.folder / "dist"), "uv")
    assert run("upgrade-harness", "--version") == f"upgrade-harness, version {__version__}\n"
    one_cell = ["--store", "fixture-18.0", "--posture", "single"]
    assert "needs the 'postgres' extra" in run("upgrade-harness", "run", "--suite", "ownership", *one_cell)
    verdicts = {(cell["engine"], cell["verdict"]) for cell in lab.measurement()["cells"]}
    assert verdicts == {("sqlite", "pass"), *((engine, "unavailable") for engine in ("postgres", "mysql", "libsql"))}
    stores = {manifest.parent.name for manifest in FIXTURES.glob("*/manifest.json")}
    assert {cell["store"] for cell in lab.measurement()["left_out"]} == stores
    assert (lab.folder / "reports/latest/measurement.html").is_file()
    (package,) = lab.folder.glob("environment/lib/*/site-packages/harness")
    assert (package / "ownership/fixtures/fixture-18.0/mysql.sql").is_file()
    assert (package / "py.typed").is_file()


@pytest.mark.nightly
@pytest.mark.parametrize("source", ["wheel", "sdist", "git"])
def test_pip_installs_it_and_both_front_doors_work(lab, source):
    run = installed(lab, f"git+{ROOT.as_uri()}" if source == "git" else built(source, lab.folder / "dist"), "pip")
    assert "27 cells: 27 pass" in run("upgrade-harness", "run", "--suite", "ownership", "--engine", "sqlite")
    assert "1 cell: 1 pass" in run("pytest", "--harness-suite=ownership", "-k", "[fixture_18_0-single-sqlite]")
