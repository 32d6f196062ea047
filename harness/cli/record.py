"""`record`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from harness.cli.options import pool_of, server_options
from harness.report.text import printable
from harness.wording import counted

if TYPE_CHECKING:
    from harness.api import Recording
    from harness.stores.manifest import DumpEntry


@server_options
@click.command()
@click.argument("source", required=False)
@click.option("--out", metavar="FOLDER", required=True, type=click.Path(path_type=Path), help="The store to write.")
@click.option("--populate", metavar="CMD", multiple=True, help="Fills an empty database, or a copy of SOURCE.")
@click.option("--database", "databases", metavar="NAME[=SOURCE]", multiple=True, help="Another database of the store.")
@click.option("--engine", "engines", metavar="E", multiple=True, help="Where to populate, or a dump's engine.")
@click.option("--release", metavar="TEXT", default="", help="The release that wrote the data.")
@click.option("--mask", "masks", metavar="TABLE.COLUMN", multiple=True, help="Replace its values. * matches any text.")
@click.option("--force", is_flag=True, help="Replace the folder's dumps for these engines.")
@click.option("--made", metavar="TEXT", help="How the store was made, for its manifest.")
@click.option(
    "--as",
    "as_",
    type=click.Choice(["recorded", "reconstructed", "ported", "given"]),
    help="The manifest's `source`. Recorded means that a real release wrote the data.",
)
@click.option("--timeout", metavar="SECONDS", type=click.FloatRange(0, min_open=True), help="For each CMD.")
@click.option("--reads-database-url", is_flag=True, help="CMD takes its database from DATABASE_URL.")
def record(**options: Any) -> None:
    """Write a store folder, and check that it restores.

    SOURCE is a database URL, a store folder, a dump or a SQLite file. It is only read. With --populate instead, an
    old release's own command fills an empty database on each engine. With both, the command runs on a copy of the
    store, which moves it forward to the command's release.
    """
    from harness import api

    with pool_of(options) as pool:
        recording = api.record(**options, pool=pool)
    click.echo(describe(recording))
    for warning in recording.warnings:
        click.echo(printable(f"Warning: {warning}"), err=True)


def describe(recording: "Recording") -> str:
    from harness.stores.store import dump_name

    lines = []
    for kind in recording.manifest.dumps:
        if kind not in recording.written:
            lines.append(f"Kept the folder's {kind} dump as it was.")
            continue
        for database, entries in recording.manifest.entries.items():
            if kind in entries:
                lines.append(_written(recording.written[kind].with_name(dump_name(kind, database)), entries[kind]))
    return printable("\n".join(lines))


def _written(file: Path, entry: "DumpEntry") -> str:
    rows = (entry.tables or {}).values()
    masked = f" Masked: {', '.join(entry.masked)}." if entry.masked else ""
    return f"Wrote {file}: {counted(len(rows), 'table')}, {counted(sum(rows), 'row')}, restored and compared.{masked}"
