"""`record`."""

from pathlib import Path
from typing import Any

import click

from harness.cli.options import server_options
from harness.report.text import printable
from harness.wording import counted


@click.command()
@click.argument("source", required=False)
@click.option("--out", metavar="FOLDER", required=True, type=click.Path(path_type=Path), help="The store to write.")
@click.option("--populate", metavar="CMD", multiple=True, help="Fills an empty database. Several run in order.")
@click.option("--engine", "engines", metavar="E", multiple=True, help="Where to populate, or a dump's engine.")
@click.option("--release", metavar="TEXT", default="", help="The release that wrote the data.")
@click.option("--mask", "rules", metavar="TABLE.COLUMN", multiple=True, help="Replace its values. * matches any text.")
@click.option("--force", is_flag=True, help="Replace the folder's dumps for these engines.")
@click.option("--made", metavar="TEXT", help="How the store was made, for its manifest.")
@click.option(
    "--as",
    "kind",
    type=click.Choice(["recorded", "reconstructed", "ported", "given"]),
    help="The manifest's `source`. Recorded means that a real release wrote the data.",
)
@click.option("--timeout", metavar="SECONDS", type=click.FloatRange(0, min_open=True), help="For each CMD.")
@click.option("--reads-database-url", is_flag=True, help="CMD takes its database from DATABASE_URL.")
@server_options
def record(
    source: str | None,
    out: Path,
    populate: list[str],
    engines: list[str],
    release: str,
    rules: list[str],
    force: bool,
    made: str | None,
    kind: Any,
    timeout: float | None,
    reads_database_url: bool,
    servers: str,
    versions: list[str],
    superuser: bool,
) -> None:
    """Write a store folder, and check that it restores.

    SOURCE is a database URL, a store folder, a dump or a SQLite file. It is only read. With --populate instead, an
    old release's own command fills an empty database on each engine.
    """
    if bool(source) == bool(populate):
        raise click.UsageError("Give either SOURCE or --populate CMD.")

    from dataclasses import replace

    from harness.engines import get_engine
    from harness.run.recording import origins
    from harness.run.recording.recorder import Recorder
    from harness.servers.choice import Choice
    from harness.stores.folder import Target

    engines = list(dict.fromkeys(engines))
    if source:
        found = origins.of_source(source, engines, superuser)
    else:
        found = origins.of_commands(populate, engines, superuser, timeout, reads_database_url)
    found = [replace(origin, made=made or origin.made, source=kind or origin.source) for origin in found]
    warnings: list[str] = []
    written = Recorder(Choice.parse(servers, versions), warnings.append, rules, superuser).record(
        found, Target(out, release, force)
    )
    for warning in dict.fromkeys(warnings):
        click.echo(printable(f"Warning: {warning}"), err=True)
    for dialect, entry in written.dumps.items():
        path, rows = out / get_engine(dialect).dump_name, (entry.tables or {}).values()
        if any(origin.dialect == dialect for origin in found):
            masked = f" Masked: {', '.join(entry.masked)}." if entry.masked else ""
            counts = f"{counted(len(rows), 'table')}, {counted(sum(rows), 'row')}"
            click.echo(printable(f"Wrote {path}: {counts}, restored and compared.{masked}"))
        else:
            click.echo(printable(f"Kept the folder's {dialect} dump as it was."))
