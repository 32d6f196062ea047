"""`fill`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from harness.cli.options import pool_of, server_options
from harness.report.text import printable
from harness.wording import counted

if TYPE_CHECKING:
    from harness.api import FilledStore


@server_options
@click.command()
@click.argument("source")
@click.option("--out", metavar="FOLDER", required=True, type=click.Path(path_type=Path), help="The store to write.")
@click.option(
    "--seed", metavar="N", type=int, default=0, show_default=True, help="One seed always gives the same rows."
)
@click.option("--engine", "engines", metavar="E", multiple=True, help="Fill only these, or a dump's engine.")
@click.option("--tenant-column", metavar="COL", help="The owner's column. By default the suite's, or organization_id.")
@click.option("--config", metavar="FILE", help="A suite file, for its generate, tenant and ledger keys.")
@click.option("--force", is_flag=True, help="Replace the folder's dumps for these engines.")
def fill(**options: Any) -> int:
    """Write a store in which every table has gained generated rows. Exits 1 if one stays empty.

    SOURCE is a database URL, a store folder, a dump or a SQLite file. It is only read.
    """
    from harness import api

    with pool_of(options) as pool:
        store = api.fill(**options, pool=pool)
    click.echo(describe(store))
    for warning in store.warnings:
        click.echo(printable(f"Warning: {warning}"), err=True)
    return int(any(filled.empty for filled in store.filled.values()))


def describe(store: "FilledStore") -> str:
    lines = []
    for engine, filled in store.filled.items():
        counts = f"{counted(len(filled.gained), 'table')} gained {counted(sum(filled.gained.values()), 'row')}"
        lines.append(f"Wrote {store.written[engine]}: {counts}, restored and compared.")
        if filled.ledgers:
            lines.append(f"  Ledgers, left as they were: {', '.join(filled.ledgers)}")
        lines += [f"  Not filled: {table}: {reason}" for table, reason in filled.unfilled.items()]
    return printable("\n".join(lines))
