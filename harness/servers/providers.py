"""Try each source of a server in turn, and say what was tried when none serves."""

import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from harness.engines import Database, Engine, database_at
from harness.engines.recipe import LocalRecipe
from harness.errors import HarnessError, InputError, UnavailableError, missing_extra
from harness.servers import conda, container, local
from harness.servers.choice import Choice
from harness.servers.running import Running


@dataclass(frozen=True)
class Offer:
    what: str
    downloads: bool = False  # so it cannot be known to work until it is tried


@dataclass(frozen=True)
class Source:
    """Both raise the reason why it does not serve. `look` starts, installs and writes nothing."""

    look: Callable[[], Offer]
    start: Callable[[], AbstractContextManager[Running]]


@contextmanager
def provide(engine: Engine, choice: Choice, folder_name: str) -> Iterator[Running]:
    tried = []
    with ExitStack() as stack:
        for name, source in sources(engine, choice, folder_name).items():
            try:
                running = stack.enter_context(source.start())
            except InputError:
                raise
            except (HarnessError, OSError) as error:
                tried.append(f"  {name}: {error}")
            else:
                yield running
                return
    raise UnavailableError("\n".join([f"No {engine.name} server could be had. Tried:", *tried]))


def sources(engine: Engine, choice: Choice, folder_name: str = "") -> dict[str, Source]:
    """By name, in the order in which they are tried."""
    recipe, asked = engine.recipe, choice.versions.get(engine.name)
    assert recipe
    version, password = asked or recipe.default_version, secrets.token_hex(16)

    def start(programs: Path) -> AbstractContextManager[Running]:
        return local.started(engine, programs, password, folder_name, choice.keep)

    def binaries(find: Callable[[LocalRecipe], Path]) -> Source:
        def look() -> Offer:
            recipe = local.recipe_of(engine)
            return Offer(str(find(recipe) / recipe.program))

        return Source(look, lambda: start(find(local.recipe_of(engine))))

    found = {
        "url": Source(
            lambda: _named_offer(engine, asked),
            lambda: nullcontext(Running(_named(engine, asked)[0], disposable=False, is_ours=False)),
        ),
        "container": Source(
            lambda: _container_offer(f"{recipe.image}:{version}", choice.keep),
            lambda: container.started(engine, version, password, choice.keep),
        ),
        "local": binaries(lambda recipe: local.find(recipe, version, conda.installed(recipe.packages, version))),
        "conda": Source(
            lambda: _conda_offer(local.recipe_of(engine), version),
            lambda: start(conda.install(local.recipe_of(engine).packages, version)),
        ),
    }
    if choice.provider != "auto" or os.environ.get(engine.url_variable):
        # A server that the user named is the one to test on: no other stands in for it.
        name = "url" if choice.provider == "auto" else choice.provider
        found = {name: found[name]}
    if "local" in found and isinstance(recipe, LocalRecipe) and not asked:
        found["local, any version"] = binaries(lambda recipe: local.find(recipe, "", None))
    return found


def _named(engine: Engine, version: str | None) -> tuple[Database, str]:
    """The server in the engine's variable, and its version."""
    variable = engine.url_variable
    if not os.environ.get(variable):
        raise UnavailableError(f"{variable} is not set.")
    try:
        database = database_at(os.environ[variable])
    except InputError as error:
        raise InputError(f"{variable}: {error}") from None
    if database.engine is not engine:
        raise InputError(f"{variable} names a {database.engine_name} database. Give it a {engine.name} URL.")
    database = database if database.name or not engine.default_database else database.named(engine.default_database)
    try:
        with database.connect(read_only=True) as session:
            found = engine.version(session)
    except HarnessError as error:
        raise UnavailableError(f"{variable}: {error}") from None
    if version and not local.is_version(found, version):
        raise UnavailableError(f"{variable} names a server of version {found}, not {version}.")
    return database, found


def _named_offer(engine: Engine, version: str | None) -> Offer:
    database, found = _named(engine, version)
    # A run finds this out by trying.
    with database.connect(read_only=True) as session:
        if faults := engine.faults(session):
            raise UnavailableError(f"{engine.url_variable}: {' '.join(faults)}")
    return Offer(f"version {found} at {database.label}, from {engine.url_variable}")


def _container_offer(image: str, keep: bool) -> Offer:
    if container.has_image(image, keep):
        return Offer(f"the image {image}")
    return Offer(f"Docker will pull the image {image}", downloads=True)


def _conda_offer(recipe: LocalRecipe, version: str) -> Offer:
    if programs := conda.installed(recipe.packages, version):
        return Offer(str(programs / recipe.program))
    if not find_spec("rattler"):
        raise missing_extra("Installing a server", "servers")
    cache = conda.cache_folder()
    nearest = next(folder for folder in (cache / "servers", cache, *cache.parents) if os.access(folder, os.F_OK))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise UnavailableError(f"{cache} cannot be written. Set HARNESS_CACHE_DIR to a folder that can.")
    return Offer(f"{recipe.packages[0]} {version} will be installed from conda-forge into {cache}", downloads=True)
