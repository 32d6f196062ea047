"""The wheel, installed outside the checkout."""

import os
import subprocess
import sys
import sysconfig

from support.lab import ROOT


def test_the_installed_package_runs_the_bundled_suite(lab):
    site = lab.folder / "site"
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-build-isolation", "--target", site]
    subprocess.run([*install, ROOT], check=True)
    # Without `site`, the editable install's path file is not read, so only the wheel can be found.
    path = os.pathsep.join([str(site), sysconfig.get_path("purelib")])
    arguments = ["run", "--suite", "ownership", "--engine", "sqlite", "--posture", "single"]
    result = subprocess.run(
        [sys.executable, "-S", site / "bin/upgrade-harness", *arguments],
        cwd=lab.folder,
        env=lab.environment(PYTHONPATH=path),
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert {"fixture-17.4.0", "fixture-18.0", "fixture-18.0.0", "fresh"} <= set(lab.measurement()["stores"])
    assert (site / "harness/ownership/fixtures/fixture-18.0/mysql.sql").is_file()
    assert (site / "harness/py.typed").is_file()
