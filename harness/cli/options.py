"""Make Click's options from the table of options."""

from typing import TYPE_CHECKING, Any

import click

from harness.cli.screen import STDERR
from harness.options import SERVER_OPTIONS, Option

if TYPE_CHECKING:
    from harness.api import ServerPool


def as_click(option: Option) -> click.Option:
    names = [f"--{option.flag}", option.keyword]
    if option.metavar is None:
        return click.Option(names, is_flag=True, help=option.help)
    return click.Option(
        names,
        type=option.type,
        metavar=option.metavar,
        multiple=option.repeats,
        envvar=option.variable,
        help=option.help,
    )


def server_options(command: click.Command) -> click.Command:
    command.params += map(as_click, SERVER_OPTIONS)
    return command


def pool_of(options: dict[str, Any]) -> "ServerPool":
    """Takes the servers' own options out of a command's. An install shows its progress."""
    from harness.api import ServerPool

    return ServerPool(options.pop("servers"), options.pop("server_versions"), progress=STDERR)
