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
_out = click.option("--out", type=Path, metavar="FILE", help="Write the JSON here. It never overwrites.")


def _target(command: Command) -> Command:
    options = (
        click.option(
            "--database-url", envvar="OS_DATABASE_URL", required=True, metavar="URL", help="Or OS_DATABASE_URL."
        ),
        click.option("--registry", type=Path, metavar="FILE", help="The application's tables and names, as TOML."),
        click.option("--fate-supplement", type=Path, metavar="FILE", help="Fates for the host's own tables, as JSON."),
        click.option("--dev", is_flag=True, help="As in development: a boot applies the safe changes."),
        click.option("--json", "as_json", is_flag=True, help="Print JSON."),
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
    )


@ownership.command()
@_target
def drift(dev: bool, **flags: Any) -> int:
    """Compare the database with the registry, as `os migrate plan` does. It only reads."""
    return _answer(flags, "plan_refused", "plan_refused", lambda commands, target: commands.drift(target))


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
    flags: dict[str, Any], refused: str, failed: str, work: Callable[[ModuleType, CommandTarget], CommandResult]
) -> int:
    from harness.engines import DatabaseError
    from harness.ownership import commands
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
        result = commands.CommandResult(
            {"error": kind, "reason": reason, "detail": str(error)}, [f"{kind} ({reason}): {error}"], 1
        )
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
