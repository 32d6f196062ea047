"""Try each provider of a server in turn, and say what was tried when none serves."""

import logging
import os
import secrets
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from harness.engines import Database, Engine, database_at
from harness.engines.registry import as_served
from harness.engines.server_spec import LocalServerSpec
from harness.errors import HarnessError, InputError, UnavailableError
from harness.servers import conda, container, local
from harness.servers.needs import USUAL, Needs, differing_settings, missing_extensions
from harness.servers.options import ServerOptions
from harness.servers.running import Running, ServerStoppedError

logger = logging.getLogger(__name__)


class ServerFaultError(HarnessError):
    """A named server answers, and is set so that no run can use it."""


@dataclass(frozen=True)
class Offer:
    what: str
    downloads: bool = False  # so it cannot be known to work until it is tried
    cautions: tuple[str, ...] = ()  # what would stop only some stores or postures


@dataclass(frozen=True)
class Provider:
    """Both raise the reason why it does not serve. `look` starts, installs and writes nothing."""

    look: Callable[[], Offer]
    start: Callable[[], AbstractContextManager[Running]]


@contextmanager
def provide(engine: Engine, options: ServerOptions, folder_name: str, needs: Needs = USUAL) -> Iterator[Running]:
    """The settings in `needs` are server-wide ones."""
    tried: dict[str, Exception] = {}
    for name, provider in providers(engine, options, folder_name, needs).items():
        logger.debug("Trying the provider %s for %s", name, engine.name)
        with ExitStack() as stack:
            try:
                running = stack.enter_context(provider.start())
                _check(running, needs, options.versions.get(engine.name))
            except (InputError, ServerFaultError):
                raise
            except (HarnessError, OSError) as error:
                if needs.settings and isinstance(error, ServerStoppedError):
                    listed = ", ".join(f"{setting} = {value}" for setting, value in needs.settings)
                    raise InputError(f"A posture sets {listed}. Correct that, for with it {error}") from None
                logger.info("The provider %s does not serve %s: %s", name, engine.name, error)
                tried[name] = error
                continue
            logger.info("The provider %s serves %s at %s", name, engine.name, running.admin.label)
            if needs.image and "container" in tried:
                print(f"The provider {name} stands in for {needs.image}: {tried['container']}", file=sys.stderr)
            yield running
            return
    wanted = f" with the extension {', '.join(needs.extensions)}" if needs.extensions else ""
    reasons = [f"  {name}: {error}" for name, error in tried.items()]
    raise UnavailableError("\n".join([f"No {engine.name} server{wanted} could be had. Tried:", *reasons]))


def providers(
    engine: Engine, options: ServerOptions, folder_name: str = "", needs: Needs = USUAL
) -> dict[str, Provider]:
    """By name, in the order in which they are tried."""
    spec, asked = engine.server_spec, options.versions.get(engine.name)
    assert spec
    version, password = asked or spec.default_version, secrets.token_hex(16)
    image = needs.image or f"{spec.image}:{version}"
    settings = dict(needs.settings)
    additions = spec.packages_for(needs.extensions)

    def start(programs: Path) -> AbstractContextManager[Running]:
        return local.started(engine, programs, password, folder_name, options.keep, settings)

    def binaries(find: Callable[[LocalServerSpec], Path]) -> Provider:
        def look() -> Offer:
            spec = local.local_spec_of(engine)
            return Offer(str(find(spec) / spec.program))

        return Provider(look, lambda: start(find(local.local_spec_of(engine))))

    def of_the_version(spec: LocalServerSpec) -> Path:
        cached = conda.installed(spec.packages, version, additions) if spec.packages else None
        if additions and cached:  # other binaries may lack the extensions
            return cached
        return local.find(spec, version, cached)

    found = {
        "url": Provider(
            lambda: _named_offer(engine, asked),
            lambda: nullcontext(Running(_named(engine, asked)[0], disposable=False, is_ours=False)),
        ),
        "container": Provider(
            lambda: _container_offer(image, options.keep),
            lambda: container.started(engine, image, password, options.keep, spec.flags(settings)),
        ),
        "local": binaries(of_the_version),
        "conda": Provider(
            lambda: _conda_offer(local.local_spec_of(engine), version),
            lambda: start(conda.install(_packages_of(local.local_spec_of(engine)), version, additions)),
        ),
    }
    if options.provider != "auto":
        found = {options.provider: found[options.provider]}
    elif os.environ.get(engine.url_variable):
        found = {"url": found["url"]}  # a server that the user named is the one to test on
    if "local" in found and isinstance(spec, LocalServerSpec) and not asked:
        found["local, any version"] = binaries(lambda spec: local.find(spec, "", None))
    return found


def _check(running: Running, needs: Needs, version: str | None) -> None:
    """Raise unless a server that has just started is what was asked for."""
    admin = running.admin
    if needs.image and version and isinstance(admin.engine.server_spec, LocalServerSpec):
        with admin.connect() as session:
            found = admin.engine.version(session)
        if not local.is_version(found, version):
            raise UnavailableError(f"the image {needs.image} holds version {found}, not {version}.")
    if missing := missing_extensions(admin, needs.extensions):
        raise UnavailableError(f"its server lacks the extension {', '.join(missing)}.")
    if differing := differing_settings(admin, needs.settings):
        raise InputError(
            f"The {admin.engine.name} server did not take a posture's value: it started with {'; '.join(differing)}. "
            "Give a value that it takes."
        )


def _named(engine: Engine, version: str | None) -> tuple[Database, str]:
    """The server in the engine's variable, and its version."""
    variable = engine.url_variable
    if not os.environ.get(variable):
        raise UnavailableError(f"{variable} is not set.")
    try:
        database = database_at(os.environ[variable])
    except InputError as error:
        raise InputError(f"{variable}: {error}") from None
    if database.engine.driver != engine.driver:
        raise InputError(f"{variable} names a {database.engine_name} database. Give it a {engine.name} URL.")
    if engine.default_database and not database.name:
        database = database.named(engine.default_database)
    served = as_served(database).engine
    if served is not engine:
        raise InputError(
            f"{variable} names a {served.name} server. Put that URL in {served.url_variable}, and give --engine "
            f"{served.name}."
        )
    database = Database(engine, database.address)
    try:
        with database.connect(read_only=True) as session:
            found, faults = engine.version(session), engine.faults(session)
    except HarnessError as error:
        raise UnavailableError(f"{variable}: {error}") from None
    if version and not local.is_version(found, version):
        raise UnavailableError(f"{variable} names a server of version {found}, not {version}.")
    if faults:
        raise ServerFaultError(f"{variable}: {' '.join(faults)}")
    return database, found


def _named_offer(engine: Engine, version: str | None) -> Offer:
    database, found = _named(engine, version)
    with database.connect(read_only=True) as session:
        cautions = tuple(engine.cautions(session))
    return Offer(f"version {found} at {database.label}, from {engine.url_variable}", cautions=cautions)


def _container_offer(image: str, keep: bool) -> Offer:
    if container.has_image(image, keep):
        return Offer(f"the image {image}")
    return Offer(f"Docker will pull the image {image}", downloads=True)


def _packages_of(spec: LocalServerSpec) -> tuple[str, ...]:
    if not spec.packages:
        raise UnavailableError(f"conda-forge has no {spec.program}. Install it from your system's packages.")
    return spec.packages


def _conda_offer(spec: LocalServerSpec, version: str) -> Offer:
    if programs := conda.installed(_packages_of(spec), version):
        return Offer(str(programs / spec.program))
    conda.check_installer()
    cache = conda.cache_folder()
    nearest = next(folder for folder in (cache / "servers", cache, *cache.parents) if os.access(folder, os.F_OK))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise UnavailableError(f"{cache} cannot be written. Set HARNESS_CACHE_DIR to a folder that can.")
    return Offer(f"{spec.packages[0]} {version} will be installed from conda-forge into {cache}", downloads=True)
