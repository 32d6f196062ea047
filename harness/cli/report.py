"""`report`, which reads saved runs."""

from pathlib import Path

import click

from harness.cli.screen import show


@click.command()
@click.argument("runs", nargs=-1, type=Path, metavar="[RUN]...")
@click.option("--baseline", type=Path, metavar="RUN", help="Exit 1 only for a new finding or a worse count.")
@click.option("--out", type=Path, metavar="DIR", help="Write every format here.")
@click.option(
    "--format", "suffix", type=click.Choice(["md", "json", "csv", "xml", "html"]), help="Print this, not the table."
)
@click.option("--brief", is_flag=True, help="Leave out times, output and per-table counts, for a file to commit.")
def report(runs: tuple[Path, ...], baseline: Path | None, out: Path | None, suffix: str | None, brief: bool) -> int:
    """Show a saved run, merge shards, or compare with a baseline.

    A RUN is a measurement.json or its folder. Default: reports/latest.
    """
    from harness import api
    from harness.report import files

    measurement = api.report(*runs, baseline=baseline, brief=brief, out=out)
    if suffix:
        click.echo(files.render(measurement, suffix).encode(), nl=False)
    else:
        show(measurement, out)
    return measurement.exit_status
