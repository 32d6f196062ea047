"""`run` and `check`, and `open` for what they kept."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import AbstractContextManager, closing, nullcontext
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from harness.checking.options import CHECK_OPTIONS, OF_THE_TOOL
from harness.cli.options import as_click
from harness.cli.screen import STDERR, show, with_progress
from harness.report.text import printable

if TYPE_CHECKING:
    from harness.api import Cell, Run

_PROGRAM = "upgrade-harness"


class _RunCommand(click.Command):
    """Checks and trials add options, and are slow to import, so they are loaded only for this command."""

    @cached_property
    def _from_the_table(self) -> list[click.Parameter]:
        from harness.extensions import all_options

        return list(map(as_click, all_options()))

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        return [*self._from_the_table, *super().get_params(ctx)]


class _CheckCommand(_RunCommand):
    @cached_property
    def _from_the_table(self) -> list[click.Parameter]:
        from harness.extensions import all_options

        parameters: list[click.Parameter] = []
        for option in (*CHECK_OPTIONS, *all_options()):
            if option.keyword == "downgrade":
                help = "Try the way back too: with CMD, or else with the tool's own command."
                parameters.append(
                    click.Option(["--downgrade"], is_flag=False, flag_value=OF_THE_TOOL, metavar="[CMD]", help=help)
                )
            elif option.keyword != "suite":
                parameters.append(as_click(option))
        return parameters


@click.command(cls=_RunCommand)
def run(**options: Any) -> int:
    """Upgrade every store, judge the result, and print the table."""
    from harness.api import Run

    running = Run(options, progress=STDERR, default_out=Path("reports/latest"))
    return _shown(running, running, "run", options["out"] or Path("reports/latest"))


@click.command(cls=_CheckCommand)
def check(**options: Any) -> int:
    """Judge this branch against its base, with no suite file and no store.

    The old store is built by the base's migrations, and filled with generated rows.
    """
    from harness.checking.opening import opened_check

    def say(line: str) -> None:
        click.echo(printable(line))

    with opened_check(options, Path.cwd(), say, progress=STDERR, writes_reports=True) as running:
        click.echo()
        return _shown(running, nullcontext(), "check", Path(os.path.relpath(running.journal.folder or "")))


def _shown(running: "Run", servers: AbstractContextManager[object], command: str, folder: Path) -> int:
    def command_for(cell: "Cell") -> str:
        return f"{_program()} {command} {running.flags_for(cell)}"

    running.journal.start(running.cells)
    try:
        with servers, closing(running.results()) as results:
            for _ in with_progress(results, len(running.cells)):
                continue
    finally:  # however it ends, the cells that finished are reported
        measurement = running.journal.finish()
        show(measurement, folder, command_for)
    return measurement.exit_status


def _program() -> str:
    """As a shell will find it, also from an environment that nobody activated."""
    beside_python = Path(sys.executable).with_name(_PROGRAM)
    if shutil.which(_PROGRAM) or not beside_python.exists():
        return _PROGRAM
    return shlex.quote(str(beside_python))


@click.command("open")
@click.argument("folder", type=Path)
@click.argument("database")
@click.argument("arguments", nargs=-1)
def open_kept(folder: Path, database: str, arguments: tuple[str, ...]) -> int:
    """Open a database on a server that `run --keep` left.

    ARGUMENTS, after --, go to the client. The server stops when the client does.
    """
    from harness.servers.account import unprivileged
    from harness.servers.local import local_spec_of, reopened

    with reopened(folder) as (admin, programs):
        environment, (client, *words) = local_spec_of(admin.engine).client(admin.named(database).url)
        signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is for the client
        program = programs / client if (programs / client).exists() else client
        return subprocess.run([program, *words, *arguments], env=os.environ | environment, **unprivileged()).returncode
