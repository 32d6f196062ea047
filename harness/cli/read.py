"""`measure` and `diff`, which only read."""

import json
from typing import Any

import click

from harness.cli.options import pool_of, server_options
from harness.report.text import printable

_engine = click.option("--engine", metavar="E", help="A dump's engine, when it does not show it.")
_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


@server_options
@click.command()
@click.argument("source")
@_engine
@click.option(
    "--tenant-column", metavar="COL", default="organization_id", show_default=True, help="The owner's column."
)
@_json
def measure(as_json: bool, **options: Any) -> None:
    """Count tables, rows, tenant columns and NULL rows.

    SOURCE is a database URL, a store folder, a dump or a SQLite file. It is only read.
    """
    from dataclasses import asdict

    from harness import api
    from harness.report import terminal

    with pool_of(options) as pool:
        census = api.measure(**options, pool=pool)
    click.echo(json.dumps(asdict(census), indent=2) if as_json else terminal.census(census, options["tenant_column"]))


@server_options
@click.command()
@click.argument("first")
@click.argument("second")
@_engine
@_json
def diff(as_json: bool, **options: Any) -> int:
    """Compare two schemas by meaning. Exits 1 if they differ in more than names and order.

    Each is a database URL, a store folder, a dump or a SQLite file. They are only read.
    """
    from dataclasses import asdict

    from harness import api
    from harness.report import terminal

    with pool_of(options) as pool:
        findings = api.diff(**options, pool=pool)
    if as_json:
        click.echo(json.dumps({"format": 1, "findings": [asdict(found) for found in findings]}, indent=2))
    else:
        click.echo(printable("\n".join(map(terminal.describe, findings))) or "No difference.")
    return int(any(found.fails for found in findings))
