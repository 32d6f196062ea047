"""Put the same faults, and their fixes, before upgrade-harness and pytest-alembic, and print what each says.

python -m benchmarks.faults_caught
"""

import os
import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

from tabulate import tabulate

from harness import api
from harness.engines import Database
from harness.engines.host import Charset
from harness.engines.settings import Settings
from harness.extensions import known_codes
from harness.run.server_pool import ServerPool
from harness.servers import conda, local

BOTH = ("sqlite", "postgres")
FAULTS = {
    "cascade": ("A rebuild cascades into child rows", ("sqlite",)),
    "expression index": ("An expression index becomes plain", BOTH),
    "predicate": ("A partial index loses its predicate", BOTH),
    "trigger": ("A rebuild loses a trigger", ("sqlite",)),
    "truncation": ("A narrowing cast truncates values", ("postgres",)),
    "tenant": ("The backfill gives a row another tenant than its parent's", BOTH),
    "second run": ("A second run seeds its rows again", BOTH),
    "sequence": ("The id counter is set back", BOTH),
}
SET_UPS = {"models": "`fresh` from the models", "replay": "`fresh` replays the migrations"}
SUITE = """
strict = true
stores = "old"
[subject]
upgrade = {{ call = "models:upgrade", args = [] }}
fresh = {{ call = "fresh:install", args = ["{{posture}}"] }}
preload = ["alembic.command", "sqlalchemy.dialects.postgresql", "sqlalchemy.dialects.sqlite", "psycopg"]
env = {{ APP_URL = "{{url}}", FAULT = "{FAULT}", IS_FAULTY = "{IS_FAULTY}" }}
[postures.models]
[postures.replay]
[tenant]
column = "org"
"""


def python(project: Path, environment: dict[str, str], *arguments: str) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-m", *arguments]
    return subprocess.run(command, cwd=project, env=os.environ | environment, capture_output=True, text=True)


def save(database: Database, path: Path) -> None:
    if database.engine.server_spec is None:
        shutil.copy(database.name, path)
        return
    recipe = local.local_spec_of(database.engine)
    environment, (_, *where) = recipe.client(database.url)
    pg_dump = conda.install(recipe.packages, recipe.default_version) / "pg_dump"
    subprocess.run([pg_dump, "--file", path, *where], env=environment, check=True)


def verdicts(scratch: ServerPool, fault: str, engine: str, *, is_faulty: bool) -> list[list[str]]:
    """What the harness fails on with each fresh install, and then what pytest-alembic does."""
    host = scratch.host(engine)
    database = host.login(host.create(Charset()), Settings())
    environment = {"FAULT": fault, "IS_FAULTY": str(is_faulty), "APP_URL": database.placeholders()["url"]}
    with tempfile.TemporaryDirectory() as folder:
        project = Path(shutil.copytree(Path(__file__).with_name("alembic_project"), Path(folder, "project")))
        python(project, environment, "alembic", "upgrade", "one").check_returncode()
        save(database, project / "old")
        failed_tests = failures_of_peer(project, environment)
        (project / "upgrade-harness.toml").write_text(SUITE.format(**environment))
        run = api.run(folder=project, pool=scratch, engines=[engine], jobs=1)
    if run.exit_status not in (0, 1):
        raise SystemExit(str(run.cells))
    codes = {cell.posture: [found.code for found in cell.findings if found.fails] for cell in run.cells}
    return [*(list(dict.fromkeys(codes[posture])) for posture in SET_UPS), failed_tests]


def failures_of_peer(project: Path, environment: dict[str, str]) -> list[str]:
    peer = python(project, environment, "pytest", "-q", "-rf", "--tb=no", "test_migrations.py")
    if peer.returncode not in (0, 1) or " error" in peer.stdout.splitlines()[-1]:
        raise SystemExit(peer.stdout + peer.stderr)
    return [line.split("::")[1].split()[0] for line in peer.stdout.splitlines() if line.startswith("FAILED")]


def fails_without_strict(names: list[str]) -> bool:
    return any(known_codes().get(name, "error") == "error" for name in names)


def main() -> None:
    cases = [(fault, title, engine) for fault, (title, engines) in FAULTS.items() for engine in engines]
    with ServerPool("conda") as scratch:
        faulty = [verdicts(scratch, fault, engine, is_faulty=True) for fault, _, engine in cases]
        fixed = [verdicts(scratch, fault, engine, is_faulty=False) for fault, _, engine in cases]
    rows = []
    for (_, title, engine), tools in zip(cases, faulty, strict=True):
        rows.append([title, engine, *(", ".join(f"`{name}`" for name in names) or "missed" for names in tools)])
    for title, counts, results in (
        ("Caught", bool, faulty),
        ("Caught without strict", fails_without_strict, faulty),
        ("False alarms on the fixes", bool, fixed),
    ):
        rows.append([title, "", *(f"{sum(map(counts, tool))} of {len(tool)}" for tool in zip(*results, strict=True))])
    peer = f"pytest-alembic {version('pytest-alembic')}, Alembic {version('alembic')}"
    print(tabulate(rows, ["Fault", "Engine", *SET_UPS.values(), peer], "github"))


if __name__ == "__main__":
    main()
