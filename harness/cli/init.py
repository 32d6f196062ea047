"""`init`."""

from pathlib import Path

import click

from harness.report.text import printable


@click.command()
@click.option("--upgrade", metavar="CMD", help="Upgrades the database at {url}. Default: by the project's tool.")
@click.option("--fresh", metavar="CMD", help="Installs the new release on an empty database.")
@click.option("--store", metavar="PATH", help="A store that you already have, or a folder of them.")
@click.option("--tool", metavar="NAME", help="The migration tool, where a project has several.")
@click.option("--force", is_flag=True, help="Replace the files if they exist.")
def init(upgrade: str | None, fresh: str | None, store: str | None, tool: str | None, force: bool) -> None:
    """Write a commented suite file in this folder.

    It holds the commands of the project's migration tool. No database is opened.
    """
    from harness.cli.starter.files import Starter, write
    from harness.errors import InputError
    from harness.tools.noticing import find_projects, none_found

    root = Path.cwd()
    projects = [] if upgrade else find_projects(root, tool)
    project = projects[0] if projects else None
    starter = Starter(project, upgrade, fresh, store)
    if starter.is_sample and (fresh or store or tool):
        raise InputError(f"{none_found(tool)} Give the project's command with --upgrade too.")
    if store and not Path(store).exists():
        raise InputError(f"The store {store} does not exist.")
    files = starter.files()
    write(files, root, force)

    lines = []
    if project:
        lines += [f"Found {project.tool.name}, by {project.sign_file}.", *project.notes()]
    lines += [f"Left out {other.sign_file}: for that one, run init in its project's folder." for other in projects[1:]]
    if starter.is_sample:
        lines.append(f"{none_found(tool)} So the suite is a sample.")
    lines += [f"Wrote {' and '.join(files)}.", "", "Next:"]
    lines += [f"{number}. {step}" for number, step in enumerate(starter.next_steps(), 1)]
    click.echo(printable("\n".join(lines)))
