"""Options that several commands share."""

from collections.abc import Callable
from typing import TypeVar

import click

from harness.servers.choice import PROVIDERS

Command = TypeVar("Command", bound=Callable[..., object])


def server_options(command: Command) -> Command:
    options = (
        click.option(
            "--servers",
            type=click.Choice(PROVIDERS),
            default="auto",
            envvar="HARNESS_SERVERS",
            help="Where servers come from. By default, the first that serves.",
        ),
        click.option("--server-version", "versions", metavar="ENGINE=V", multiple=True, help="Such as postgres=16."),
        click.option("--superuser", is_flag=True, help="Restore and upgrade with full rights on the server."),
    )
    for option in reversed(options):
        command = option(command)
    return command
