"""What `upgrade-harness ownership` does: each command opens a database, works, and gives a result to print."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.engines import database_at, get_engine
from harness.ownership import boot as booting
from harness.ownership import ceremony, walls
from harness.ownership.account import account, listed
from harness.ownership.application import registry_of
from harness.ownership.deployment import Deployment
from harness.ownership.dialects import dialect_of
from harness.ownership.dialects.base import BUSY_SECONDS
from harness.ownership.differ import Differ, RegistryDrift
from harness.ownership.inventory import load_inventory
from harness.ownership.plan import make_plan
from harness.ownership.registry import load_registry
from harness.ownership.rehearsal import rehearse
from harness.ownership.repair import repair
from harness.ownership.steps import not_null
from harness.ownership.steps.step import Choices
from harness.ownership.terms import RefusalError, posture_in

_BOOT_WAIT_SECONDS = 120


@dataclass(frozen=True)
class CommandTarget:
    database_url: str
    registry: Path | None = None
    fate_supplement: Path | None = None
    this_is_a_copy: bool = False

    @contextmanager
    def opened(self, *, wait_to_write: int | None = None) -> Iterator[Deployment]:
        database = database_at(self.database_url)
        declared = (load_registry(self.registry), load_inventory(self.fate_supplement), posture_in())
        if wait_to_write and not (database.is_scratch or self.this_is_a_copy):
            raise RefusalError(
                "not-a-copy",
                f"The harness did not create {database.label}. This ceremony is for rehearsal, and production takes "
                "the platform's own. If that database is a copy that you can lose, give --this-is-a-copy.",
            )
        with database.connect(read_only=not wait_to_write) as session:
            deployment = Deployment(session, *declared)
            if wait_to_write and not deployment.dialect.take_turn(session, wait_to_write):
                raise RefusalError("database-busy", "Another process is using the database. Stop it, or wait for it.")
            deployment.registry = registry_of(deployment, self.registry)
            yield deployment


@dataclass(frozen=True)
class CommandResult:
    data: dict[str, Any]
    lines: list[str]
    status: int = 0
    is_sql: bool = False  # then its lines are printed as they are


def boot(target: CommandTarget, *, development: bool) -> CommandResult:
    with target.opened(wait_to_write=_BOOT_WAIT_SECONDS) as deployment:
        warnings = booting.boot(deployment, development=development)
    return CommandResult(
        {"served": True, "warnings": warnings}, [*(f"warning: {text}" for text in warnings), "The store is served."]
    )


def plan(target: CommandTarget, out: Path | None) -> CommandResult:
    _require_new(out)
    with target.opened() as deployment:
        made = make_plan(deployment)
    _write(out, made, "plan-unwritable")
    tables = made["tables"]

    def total(key: str) -> int:
        return sum(table[key] for table in tables)

    lines = [
        f"Under {made['posture']}: {total('attributable')} rows get an owner, {total('leaving')} move or go, and "
        f"{total('unattributableCount')} stay without one. {total('dropsColumn')} tables lose the column, and "
        f"{sum(table['notNull']['willReceive'] for table in tables)} become NOT NULL.",
    ]
    for table in tables:
        if table["unattributable"]:
            lines.append(_listed(table["physical"], table["unattributable"], table["unattributableCount"]))
    for each in made["collisions"]:
        lines.append(f"Collision in {each['table']}: {' and '.join(each['ids'])} would have {each['key']}")
    for kind, groups in made["conflicts"].items():
        lines += [f"--{kind}-choice picks one of: {', '.join(ids)}" for ids in groups]
    return CommandResult({"file": out and str(out), "plan": made}, lines)


def statements(target: CommandTarget) -> CommandResult:
    with target.opened() as deployment:
        made, blockers = rehearse(deployment)
    lines = [f"{statement};" for statement in made]
    lines += [
        f"-- blocked: {each['table']} {each['id'] or ''}: {each['reason']}".replace("\n", " ") for each in blockers
    ]
    return CommandResult({"statements": made, "blockers": blockers}, lines, is_sql=True)


def hidden(target: CommandTarget) -> CommandResult:
    with target.opened() as deployment:
        tables = list(walls.hidden_rows(deployment))
    lines = [_listed(table["table"], table["rows"], table["count"]) for table in tables]
    total = f"Under {deployment.posture}, {sum(table['count'] for table in tables)} rows are hidden from every tenant."
    return CommandResult({"posture": deployment.posture, "tables": tables}, [total, *lines])


def apply(
    target: CommandTarget, plan_file: Path | None, out: Path | None, choices: Choices, *, backup_taken: bool
) -> CommandResult:
    if plan_file is None:
        raise RefusalError("plan-file-required", "Give --plan-file, as `plan --out` wrote it.")
    try:
        planned = json.loads(plan_file.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise RefusalError("plan-file-unusable", f"Cannot read {plan_file}: {error}. Plan again.") from None
    if not backup_taken:
        raise RefusalError("backup-unacknowledged", "This cannot be undone. Take a backup, then give --backup-taken.")
    _require_new(out)
    with target.opened(wait_to_write=BUSY_SECONDS) as deployment:
        report = ceremony.apply(deployment, planned, choices)
    _write(out, report, "report-unwritable")
    lines = list(account(report, deployment.inventory, deployment.posture))
    return CommandResult({"file": out and str(out), "report": report}, lines, status=1 if report["blocking"] else 0)


def drift(target: CommandTarget) -> CommandResult:
    with target.opened() as deployment:
        differ = Differ(deployment, equivalence=os.environ.get("OWNERSHIP_EQUIVALENCE") != "off")
        changes, pending = differ.changes(), list(differ.pending())
        nullable = list(not_null.nullable_tenant_columns(deployment))
    data = {
        "total": len(changes),
        "pending": pending,
        "changes": _fields(changes),
        "nullableTenantColumns": {"columns": nullable},
        "warnings": differ.warnings,
    }
    lines = [*differ.warnings, *map(_line, changes)]
    return CommandResult(
        data, [*lines, f"{len(changes)} changes, and {len(pending)} tables that the next boot adds or extends."]
    )


def apply_drift(target: CommandTarget, categories: list[str], *, is_gate: bool = False) -> CommandResult:
    """A gate has nobody to ask, so it fails while any change is left."""
    with target.opened(wait_to_write=BUSY_SECONDS) as deployment:
        applied, left = repair(deployment, categories)
    lines = [*(f"applied {change.op}: {change.table}, {change.name}" for change in applied), *map(_line, left)]
    lines.append(f"{len(applied)} changes applied, and {len(left)} left.")
    is_refused = is_gate and bool(left)
    if is_refused:
        lines.append("The gate refuses while any is left. Review them, and apply them with `drift --apply`.")
    data = {"applied": _fields(applied), "skipped": _fields(left), "total": len(left), "changes": _fields(left)}
    return CommandResult(data, lines, status=1 if is_refused else 0)


def migration(engine: str, registry: Path | None) -> CommandResult:
    dialect, made = dialect_of(get_engine(engine)), []
    for spec in load_registry(registry).tables.values():
        made += dialect.create_table(spec)
    return CommandResult({"engine": engine, "statements": made}, [f"{statement};" for statement in made], is_sql=True)


def _fields(changes: list[RegistryDrift]) -> list[dict[str, Any]]:
    return [{name: value for name, value in vars(change).items() if name != "statements"} for change in changes]


def _line(change: RegistryDrift) -> str:
    return f"{change.category} {change.op}: {change.message}"


def _listed(table: str, rows: list[dict[str, str]], count: int) -> str:
    return listed(table, [row["id"] for row in rows], count)


def _require_new(out: Path | None) -> None:
    if out and out.exists():
        raise RefusalError("out-exists", f"{out} exists, and --out never overwrites. Give another name.")
    if out and not os.access(out.absolute().parent, os.W_OK):
        raise RefusalError("out-unwritable", f"Cannot write in {out.absolute().parent}. Give another --out.")


def _write(out: Path | None, data: dict[str, Any], reason: str) -> None:
    try:
        if out:
            with out.open("x", encoding="utf-8") as file:
                file.write(json.dumps(data, indent=1) + "\n")
    except OSError as error:
        raise RefusalError(reason, f"Cannot write {out}: {error.strerror}.") from None
