"""`upgrade-harness ownership`: the platform's flags, output and exit codes."""

from __future__ import annotations

import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from types import ModuleType

    from harness.ownership.commands import CommandResult, CommandTarget

Command = TypeVar("Command", bound=Callable[..., object])

_copy = click.option("--this-is-a-copy", is_flag=True, help="Allow a database that the harness did not create.")
_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
_registry = click.option(
    "--registry",
    envvar="OWNERSHIP_REGISTRY",
    type=Path,
    metavar="FILE",
    help="The application's tables and names, as TOML. Or OWNERSHIP_REGISTRY. Default: told from the store.",
)
_out = click.option("--out", type=Path, metavar="FILE", help="Write the JSON here. It never overwrites.")


def _target(command: Command) -> Command:
    options = (
        click.option(
            "--database-url", envvar="OS_DATABASE_URL", required=True, metavar="URL", help="Or OS_DATABASE_URL."
        ),
        _registry,
        click.option(
            "--fate-supplement",
            envvar="OWNERSHIP_FATE_SUPPLEMENT",
            type=Path,
            metavar="FILE",
            help="Fates for the host's own tables, as JSON. Or OWNERSHIP_FATE_SUPPLEMENT.",
        ),
        click.option("--dev", is_flag=True, help="As in development: a boot applies the safe changes."),
        _json,
    )
    for option in reversed(options):
        command = option(command)
    return command


@click.group()
def ownership() -> None:
    """Rehearse ObjectStack's organization-ownership ceremony."""


@ownership.command()
@_target
@_copy
def boot(dev: bool, **flags: Any) -> int:
    """Add missing tables and columns, then serve or refuse as the release would."""
    return _answer(flags, "boot_failed", "boot_failed", lambda commands, target: commands.boot(target, development=dev))


@ownership.command()
@_target
@_out
@click.option("--sql", is_flag=True, help="Print the statements that apply would run instead.")
def plan(out: Path | None, sql: bool, dev: bool, **flags: Any) -> int:
    """Say what the ceremony would do. It only reads."""
    if sql and out:
        raise click.UsageError("--sql prints statements and writes no plan. Leave out --out.")
    return _answer(
        flags,
        "plan_refused",
        "plan_refused",
        lambda commands, target: commands.statements(target) if sql else commands.plan(target, out),
    )


@ownership.command()
@_target
@_out
@_copy
@click.option("--plan-file", type=Path, metavar="FILE", help="As `plan --out` wrote it.")
@click.option("--backup-taken", is_flag=True, help="Say that there is a backup.")
@click.option("--metadata-choice", multiple=True, metavar="ID", help="The sys_metadata row to promote.")
@click.option("--template-choice", multiple=True, metavar="ID", help="The sys_email_template row to keep.")
def apply(out: Path | None, plan_file: Path | None, backup_taken: bool, dev: bool, **flags: Any) -> int:
    """Give every row an owner and make the tenant column NOT NULL."""
    choices = {kind: flags.pop(f"{kind}_choice") for kind in ("metadata", "template")}
    return _answer(
        flags,
        "apply_refused",
        "apply_failed",
        lambda commands, target: commands.apply(target, plan_file, out, choices, backup_taken=backup_taken),
        certifies=True,
    )


@ownership.command()
@_target
@_copy
@click.option("--apply", "applies", is_flag=True, help="Apply the safe changes.")
@click.option("--yes", is_flag=True, help="With --apply: also those that need confirmation.")
@click.option("--allow-destructive", is_flag=True, help="With --apply: all of them.")
def drift(applies: bool, yes: bool, allow_destructive: bool, dev: bool, **flags: Any) -> int:
    """Compare the database with the registry, as `os migrate plan` does. Without --apply, it only reads."""
    if not applies:
        if yes or allow_destructive:
            raise click.UsageError("--yes and --allow-destructive go with --apply.")
        return _answer(flags, "plan_refused", "plan_refused", lambda commands, target: commands.drift(target))
    allowed = {"safe": True, "needs_confirm": yes or allow_destructive, "destructive": allow_destructive}
    categories = [category for category, is_allowed in allowed.items() if is_allowed]
    return _answer(
        flags, "apply_refused", "apply_failed", lambda commands, target: commands.apply_drift(target, categories)
    )


@ownership.command()
@_target
@_copy
def gate(dev: bool, **flags: Any) -> int:
    """For a deployment that nobody attends: apply the safe changes, and refuse while any other is left."""
    return _answer(
        flags,
        "apply_refused",
        "apply_failed",
        lambda commands, target: commands.apply_drift(target, ["safe"], is_gate=True),
    )


@ownership.command()
@click.option("--engine", type=click.Choice(["sqlite", "postgres", "mysql", "libsql"]), required=True)
@_registry
@_json
def migration(engine: str, **flags: Any) -> int:
    """Print the registry's tables and indexes as SQL for an empty database."""
    return _answer(
        {**flags, "database_url": ""},
        "plan_refused",
        "plan_refused",
        lambda commands, target: commands.migration(engine, target.registry),
    )


@ownership.command()
@_target
def hidden(dev: bool, **flags: Any) -> int:
    """List the rows that the posture hides from every tenant. It only reads."""
    return _answer(flags, "plan_refused", "plan_refused", lambda commands, target: commands.hidden(target))


@ownership.command()
@click.argument("store", type=Path)
@click.option("--out", type=Path, required=True, metavar="DIR", help="The new store folder, or STORE itself.")
@click.option("--engine", "engines", type=click.Choice(["postgres", "mysql"]), multiple=True, help="Default: both.")
@click.option("--force", is_flag=True, help="Replace files that are there.")
def port(store: Path, out: Path, engines: tuple[str, ...], force: bool) -> None:
    """Write a SQLite store's dumps for PostgreSQL and MySQL."""
    from harness.ownership.port import port as write_dumps

    write_dumps(store, out, engines or ("postgres", "mysql"), overwrite=force)
    click.echo(f"Wrote {out}.")


def _answer(
    flags: dict[str, Any],
    refused: str,
    failed: str,
    work: Callable[[ModuleType, CommandTarget], CommandResult],
    *,
    certifies: bool = False,
) -> int:
    from harness.engines import DatabaseError
    from harness.ownership import commands
    from harness.ownership.account import NOT_CERTIFIED
    from harness.ownership.terms import RefusalError

    as_json = flags.pop("as_json")
    try:
        result = work(commands, commands.CommandTarget(**flags))
    except (RefusalError, DatabaseError) as error:
        reason = getattr(error, "reason", "database-error")
        if reason == "report-unwritable":
            kind = "apply_report_unwritable"
        elif isinstance(error, RefusalError):
            kind = refused
        else:
            kind = failed
        heading = [NOT_CERTIFIED] if certifies and kind != "apply_report_unwritable" else []
        data = {"error": kind, "reason": reason, "detail": str(error)}
        result = commands.CommandResult(data, [*heading, f"{kind} ({reason}): {error}"], 1)
    if as_json:
        click.echo(json.dumps(result.data))
    elif result.is_sql:
        click.echo("\n".join(result.lines))
    else:
        lines = "\n".join(result.lines).split("\n")
        click.echo("\n".join(line if line.isprintable() else ascii(line) for line in lines))
    return result.status


def main(*arguments: str) -> int:
    """For a suite's `call`."""
    return int(ownership.main(arguments, "upgrade-harness ownership", standalone_mode=False) or 0)
