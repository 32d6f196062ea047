"""The table of engines. Each engine's package adds itself when it is imported."""

from harness.engines.base import Database, Engine
from harness.errors import InputError, unknown

_engines: dict[str, Engine] = {}
_defaults: list[str] = []


def register(engine: Engine, *, is_default: bool = False) -> None:
    """A suite that names no engine runs on the default ones."""
    if engine.name in _engines:
        raise ValueError(f"An engine named {engine.name} is already registered.")
    _engines[engine.name] = engine
    if is_default:
        _defaults.append(engine.name)


def engine_names() -> tuple[str, ...]:
    return tuple(_engines)


def default_engines() -> tuple[str, ...]:
    return tuple(_defaults)


def dump_kinds() -> tuple[str, ...]:
    return tuple(dict.fromkeys(engine.dump_kind for engine in _engines.values()))


def get_engine(label: str) -> Engine:
    """A label is a name, or a name and a server's version: postgres@16."""
    name, at, version = label.partition("@")
    if name not in _engines:
        raise unknown("engine", name, engine_names())
    engine = _engines[name]
    if at and not (engine.server_spec and engine.server_spec.takes_version(version)):
        raise InputError(f"{label!r} names no server version. Write postgres@16, mysql@8.0 or libsql-remote@v0.24.32.")
    return engine


def database_at(address: str) -> Database:
    """The database at a URL, whichever driver the URL names."""
    files = {"file://": "sqlite", "file:": "sqlite", "sqlite:///": "sqlite", "sqlite+libsql:///": "libsql"}
    for prefix, name in files.items():
        if address.startswith(prefix):  # the rest is a path as it stands, whatever signs it has
            return Database(get_engine(name), address.removeprefix(prefix))
    from sqlalchemy import make_url
    from sqlalchemy.exc import ArgumentError

    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        # The address stays out of the message: it may hold a password.
        raise InputError(
            "That is not a database URL. Write sqlite:///PATH, postgresql://USER:PASSWORD@HOST:PORT/NAME "
            "or mysql://USER:PASSWORD@HOST:PORT/NAME, with signs in the password percent-encoded."
        ) from None
    engines: dict[str, Engine] = {}
    for engine in _engines.values():
        for scheme in engine.schemes:
            engines.setdefault(scheme, engine)
    if url.get_backend_name() not in engines:
        raise unknown("URL scheme", url.get_backend_name(), sorted(engines))
    engine = engines[url.get_backend_name()]
    if engine.server_spec is None:
        return Database(engine, url.database or "")
    return Database(engine, url.set(drivername=engine.driver or url.drivername))


def as_served(database: Database) -> Database:
    """With the engine that answers at its address: applications reach MariaDB by mysql:// too."""
    return Database(get_engine(database.engine.name_of_server(database)), database.address)
