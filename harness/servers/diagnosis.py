"""Whether a run could have an engine, and from where, found out without starting or installing anything."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from harness.engines import Engine, get_engine
from harness.engines.server_spec import LocalServerSpec
from harness.errors import HarnessError
from harness.servers.folder import new_run_id
from harness.servers.options import ServerOptions
from harness.servers.providers import providers

State = Literal["ready", "download", "unavailable"]


@dataclass(frozen=True)
class Diagnosis:
    state: State
    summary: str  # where it would come from, or how to get it
    others: tuple[str, ...] = ()  # what each of the other providers says, and the chosen one's cautions


def diagnose(label: str, options: ServerOptions) -> Diagnosis:
    engine = get_engine(label)
    try:
        engine.dbapi  # noqa: B018  without its driver, no provider is of use
        if engine.server_spec:
            return _of_server(engine, options.of(label))
        return _of_library(engine)
    except HarnessError as error:
        return Diagnosis("unavailable", str(error))


def _of_library(engine: Engine) -> Diagnosis:
    with tempfile.TemporaryDirectory() as folder:
        version = engine.host(new_run_id(), Path(folder), None, "").version()
    return Diagnosis("ready", f"version {version}, embedded")


def _of_server(engine: Engine, options: ServerOptions) -> Diagnosis:
    """A download may fail, so the providers after one are looked at too."""
    chosen: tuple[State, str] | None = None
    others = []
    for name, provider in providers(engine, options).items():
        try:
            offer = provider.look()
        except (HarnessError, OSError) as error:
            others.append(f"{name}: {error}")
            continue
        if chosen:
            others.append(f"{name}, if the download fails: {offer.what}")
        else:
            chosen = ("download" if offer.downloads else "ready", f"{name}: {offer.what}")
            others += offer.cautions
        if not offer.downloads:
            break
    if chosen is None:
        return Diagnosis("unavailable", _way_out(engine, options), tuple(others))
    return Diagnosis(*chosen, tuple(others))


def _way_out(engine: Engine, options: ServerOptions) -> str:
    variable = engine.url_variable
    if options.provider != "auto":
        return f"Only the provider {options.provider} was tried. Without --servers and HARNESS_SERVERS, all are."
    if os.environ.get(variable):
        return f"Mend {variable}, or unset it. While it is set, no other server is tried."
    spec = engine.server_spec
    install = f", put {spec.program} on PATH" if isinstance(spec, LocalServerSpec) else ""
    return f"Set {variable} to a server's URL{install}, or run Docker with the 'containers' extra installed."
