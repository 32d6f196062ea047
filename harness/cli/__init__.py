"""The command line. Each command imports what it needs when it runs, so that `--help` is quick."""

import io
import logging
import signal
import sys
import tempfile
import traceback
from importlib.metadata import entry_points

import click

from harness import __version__, logs
from harness.cli.comment import comment
from harness.cli.doctor import doctor
from harness.cli.fill import fill
from harness.cli.init import init
from harness.cli.read import diff, measure
from harness.cli.record import record
from harness.cli.report import report
from harness.cli.run import check, open_kept, run
from harness.errors import HarnessError
from harness.report.text import printable, without_passwords

_COMMANDS = "upgrade_harness.commands"


class _Commands(click.Group):
    """Ours, and those that installed subjects add by entry point."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*self.commands, *sorted(entry_points(group=_COMMANDS).names)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in self.commands:
            return self.commands[cmd_name]
        return next((point.load() for point in entry_points(group=_COMMANDS, name=cmd_name)), None)


def _log_more(context: click.Context, parameter: click.Parameter, verbose: bool) -> None:
    if verbose:
        logging.getLogger("harness").setLevel(logging.DEBUG)


_verbose = click.option(
    "--verbose", is_flag=True, expose_value=False, callback=_log_more, help="Log what the harness does."
)


@click.group(
    cls=_Commands,
    commands=[
        _verbose(command)
        for command in (check, run, init, doctor, record, fill, measure, diff, report, comment, open_kept)
    ],
    context_settings={"max_content_width": 100},
)
@click.version_option(__version__, prog_name="upgrade-harness")
@_verbose
def cli() -> None:
    """Will this upgrade carry the databases that our users really have?"""


def main() -> None:
    for stop in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a table's name may be beyond the terminal's encoding
            stream.reconfigure(errors="backslashreplace")
    logs.show(verbose=False)
    try:
        status = cli.main(prog_name="upgrade-harness", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        status = 2
    except click.Abort:
        click.echo("Interrupted.", err=True)
        status = 130
    except (HarnessError, OSError) as error:
        click.echo(f"Error: {printable(without_passwords(str(error)))}", err=True)
        status = getattr(error, "exit_status", 3)
    except Exception as error:
        click.echo(f"Error: {_report_fault(error)}", err=True)
        status = HarnessError.exit_status
    sys.exit(status)


def _report_fault(error: Exception) -> str:
    """A bug of ours. Its traceback goes to a file, for a bug report."""
    with tempfile.NamedTemporaryFile("w", prefix="upgrade-harness-fault.", suffix=".txt", delete=False) as file:
        file.write(printable(without_passwords("".join(traceback.format_exception(error)))))
    return printable(without_passwords(f"The harness failed: {error!r}. Its traceback is in {file.name}"))
