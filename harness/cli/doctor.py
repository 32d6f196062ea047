"""`doctor`."""

import click

from harness.options import PROVIDERS
from harness.report.text import printable, without_passwords
from harness.servers.options import ServerOptions


@click.command()
@click.option("--engine", "engines", metavar="E", multiple=True, help="Only this one, which must be available.")
@click.option("--servers", type=click.Choice(PROVIDERS), default="auto", envvar="HARNESS_SERVERS", help="As for run.")
@click.option("--server-version", "versions", metavar="ENGINE=V", multiple=True, help="As for run.")
def doctor(engines: tuple[str, ...], servers: str, versions: list[str]) -> int:
    """Say which engines can be had, and how to get the rest.

    It starts no server, installs nothing and changes nothing.
    """
    from harness.engines import ENGINES
    from harness.errors import UnavailableError
    from harness.servers.diagnosis import diagnose

    options = ServerOptions.parse(servers, versions)
    found = {label: diagnose(label, options) for label in engines or ENGINES}
    width = max(map(len, found))
    for label, diagnosis in found.items():
        lines = [f"{label:{width}}  {diagnosis.state:11}  {diagnosis.summary}"]
        lines += [f"{'':{width}}  {'':11}    {other}" for other in diagnosis.others]
        click.echo(printable(without_passwords("\n".join(lines))))
    missing = [diagnosis.state == "unavailable" for diagnosis in found.values()]
    if all(missing) or (engines and any(missing)):
        return UnavailableError.exit_status
    return 0
