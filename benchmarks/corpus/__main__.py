"""python -m benchmarks.corpus BENCH [ID ...]

BENCH is the folder `bench` of a checkout of mickelsamuel/migrationpilot at 6aceb21. squawk must be on the PATH.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tabulate import tabulate

from harness import api
from harness.results import Finding

HERE = Path(__file__).parent
SETTING = tomllib.loads((HERE / "setting.toml").read_text())
SUBJECT = """
[subject]
preload = ["migrate"]
upgrade = { call = "migrate:main", args = ["{dsn}", "upgrade.sql"] }
"""
# u20 loads a file that the corpus lacks. Its second row has no parent, which is the harm that the label describes.
BULK = "id,user_id,customer_id,amount,country_code,refunded_at,created_at\n4,1,1,10,DE,,\n5,99,1,10,DE,,\n"


@dataclass(frozen=True)
class Migration:
    path: Path
    id: str
    verdict: str
    hazards: list[str]
    version: str


def read(path: Path) -> Migration:
    labels = dict(re.findall(r"^(\w+): (.*)$", path.read_text().partition("--- */")[0], re.M))
    hazards = re.findall(r"[\w-]+", labels["hazards"])
    return Migration(path, labels["id"], labels["verdict"], hazards, labels.get("pg_version", "17").strip('"'))


def findings_of(migration: Migration, pool: api.ServerPool, declared: str = "") -> list[Finding]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)  # the server reads bulk.csv
        more = [base["sql"] for base in SETTING["base"] if migration.id in base["files"]]
        text = migration.path.read_text()
        (folder / "old.sql").write_text("\n".join([(HERE / "base.sql").read_text(), *more]))
        (folder / "bulk.csv").write_text(BULK)
        (folder / "upgrade.sql").write_text(text.replace("/tmp/bulk.csv", str(folder / "bulk.csv")))
        (folder / "upgrade-harness.toml").write_text(f'stores = "old.sql"\n{declared}\n{SUBJECT}')
        shutil.copy(HERE / "migrate.py", folder)
        engine = "postgres" if migration.version == "17" else f"postgres@{migration.version}"
        trials: dict[str, Any] = {
            "locks": True,
            "rolling": True,
            "crash": True,
            "budget": 0,
            "superuser": "bulk.csv" in text,
        }
        measurement = api.run(folder=folder, pool=pool, engines=[engine], strict=True, **trials)
    (cell,) = measurement.cells
    assert cell.is_judged, cell.findings
    return [*cell.findings, *measurement.findings]


def ours(migration: Migration, pool: api.ServerPool) -> tuple[bool, str, str]:
    """Whether it is flagged, by which codes, and what still fails once the suite has said what is meant."""
    findings = findings_of(migration, pool)
    if migration.verdict == "dangerous":
        pattern = re.compile("|".join(SETTING["hazards"][hazard] for hazard in migration.hazards), re.S)
        named = {found.code for found in findings if pattern.match(f"{found.code} {found.table} {found.message}")}
        return bool(named), ", ".join(sorted(named)), ""
    failing = still = failing_codes(findings)
    if failing and migration.id in SETTING["declared"]:
        still = failing_codes(findings_of(migration, pool, SETTING["declared"][migration.id]))
    return bool(failing), failing, still


def failing_codes(findings: list[Finding]) -> str:
    return ", ".join(sorted({found.code for found in findings if found.fails}))


def squawks(migration: Migration, bench: Path) -> bool:
    """As the corpus's own map of squawk's rules scores it."""
    known = json.loads((bench / "rule-map.json").read_text())["tools"]["squawk"]["rules"]
    words = ["squawk", "--reporter", "json", "--pg-version", f"{migration.version}.0", str(migration.path)]
    reported = json.loads(subprocess.run(words, capture_output=True, text=True).stdout)
    names = {each["rule_name"] for each in reported}
    if unknown := names - known.keys():
        print(f"{migration.id}: the corpus does not class squawk's {', '.join(sorted(unknown))}", file=sys.stderr)
    rules = [known[name] for name in names & known.keys()]
    if migration.verdict == "dangerous":
        return any(set(rule.get("hazards", ())) & set(migration.hazards) for rule in rules)
    return any(rule["bucket"] == "hazard" for rule in rules)


def main(bench: Path, chosen: list[str]) -> None:
    migrations = [read(path) for path in sorted(bench.glob("corpus/*/*.sql"))]
    rows = []
    with api.ServerPool() as pool:
        for migration in migrations:
            if migration.id in chosen or not chosen:
                rows.append((migration.id, migration.verdict, squawks(migration, bench), *ours(migration, pool)))
                print(*rows[-1], file=sys.stderr)
    print(tabulate(rows, ["File", "Label", "squawk", "Ours", "By", "With declarations"], "github"))
    for verdict in ("dangerous", "safe", "context-dependent"):
        labelled = [row for row in rows if row[1] == verdict]
        by_squawk, by_us, still = (sum(bool(row[column]) for row in labelled) for column in (2, 3, 5))
        ending = f", or {still} with declarations" if verdict == "safe" else ""
        print(f"Of {len(labelled)} {verdict} files, squawk flags {by_squawk} and the harness {by_us}{ending}.")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), sys.argv[2:])
