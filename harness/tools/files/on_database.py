"""Run this project's own commands on the database at a URL, whichever database its settings name.

    python on_database.py URL alembic upgrade head
    python on_database.py URL manage.py migrate then manage.py loaddata demo

A command is a module or a .py file with its arguments, `cd FOLDER`, Alembic's `create-all [ALEMBIC_INI]`, or Django's
`apply-models`. Every SQLAlchemy engine and every Django connection goes to URL. Code that calls a driver itself is
stopped, unless it asks for that database. A Django alias gets a scratch database of its own if the suite's `databases`
lists it, and `migrate` then runs for each.

`upgrade-harness init` wrote this file. It runs in the project's Python, which need not have upgrade-harness.
"""

# mypy: disable-error-code="import-untyped"

from __future__ import annotations

import os
import re
import runpy
import sys
import tempfile
from contextlib import suppress
from functools import reduce, wraps
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

# The project's connection options that bear on what a migration does. Others may say where to connect, and are dropped.
KEPT_OPTIONS = {
    "sqlite": ("check_same_thread", "transaction_mode"),
    "postgresql": ("options", "server_settings", "isolation_level"),
    "mysql": ("init_command", "sql_mode", "charset", "isolation_level"),
}
# Tried in turn, after the project's own.
DRIVERS = {"sqlite": ["pysqlite"], "postgresql": ["psycopg", "psycopg2"], "mysql": ["pymysql", "mysqldb"]}
ASYNC_DRIVERS = {"sqlite": ["aiosqlite"], "postgresql": ["asyncpg", "psycopg"], "mysql": ["aiomysql", "asyncmy"]}
# A Django backend with one of these in its name is for that kind of database, as PostGIS is for PostgreSQL.
DJANGO_BACKENDS = {"sqlite": ("sqlite3", "spatialite"), "postgresql": ("postgresql", "postg"), "mysql": ("mysql",)}
# By module, the functions through which a driver connects.
CONNECTORS = {
    "psycopg": ("connect", "Connection.connect", "AsyncConnection.connect"),
    "psycopg2": ("_connect",),
    "asyncpg.connect_utils": ("_connect",),
    "pg8000.core": ("CoreConnection.__init__",),
    "pymysql.connections": ("Connection.__init__",),
    "MySQLdb.connections": ("Connection.__init__",),
    "mysql.connector": ("connect",),
    "aiomysql.connection": ("Connection.__init__",),
}


def refuse(driver: str) -> None:
    sys.exit(
        f"Stopped: the project called {driver} itself, for a database that is not the scratch one. "
        "Connect through SQLAlchemy or Django, or to the address in DATABASE_URL."
    )


class DriverGuard:
    """An import hook. It lets a driver connect only when it is given a name of ours, which no other database has."""

    def __init__(self, names: list[str]) -> None:
        self.names = names

    def find_spec(self, module: str, path: Any, target: Any = None) -> Any:
        spec: Any = PathFinder.find_spec(module, path) if module in CONNECTORS else None
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_guard(loaded: Any) -> None:
                execute(loaded)
                self.guard(module, loaded)

            spec.loader.exec_module = execute_and_guard
        return spec

    def guard(self, module: str, loaded: Any) -> None:
        for connector in CONNECTORS[module]:
            *above, name = connector.split(".")
            owner = reduce(getattr, above, loaded)
            own = vars(owner).get(name)
            if isinstance(own, classmethod):
                setattr(owner, name, classmethod(self.guarded(module, own.__func__)))
            elif own:
                setattr(owner, name, self.guarded(module, own))

    def guarded(self, module: str, connect: Any) -> Any:
        @wraps(connect)
        def connect_to_ours(*positional: Any, **named: Any) -> Any:
            chosen = [named[key] for key in ("dbname", "database", "db") if named.get(key)]
            given = [each for each in (*positional, *named.values()) if isinstance(each, (str, bytes))]
            if not any(name in str(chosen or given) for name in self.names):
                refuse(module.partition(".")[0])
            return connect(*positional, **named)

        return connect_to_ours


def guard_sqlite(names: list[str]) -> None:
    """A library may keep a file of its own, as a task queue does. It gets an empty one, which goes when we end."""
    spare = tempfile.TemporaryDirectory()

    def is_anothers(database: Any) -> bool:
        file = unquote(os.fsdecode(database))
        return bool(file) and not any(mark in file for mark in (*names, spare.name, ":memory:", "mode=memory"))

    def on_event(event: str, arguments: Any) -> None:
        if event == "sqlite3.connect" and is_anothers(arguments[0]):
            refuse("sqlite3")

    def connect(database: Any, *positional: Any, **named: Any) -> Any:
        if is_anothers(database) and "-packages" in sys._getframe(1).f_code.co_filename:
            database = Path(spare.name, Path(os.fsdecode(database)).name.partition("?")[0])
        return own_connect(database, *positional, **named)

    sys.addaudithook(on_event)
    with suppress(ImportError):  # Python may be built without it
        own_connect = import_module("sqlite3").connect
        vars(import_module("sqlite3"))["connect"] = connect


def name_in(address: str, kind: str) -> str:
    return address.partition(":///")[2] if kind == "sqlite" else unquote(urlsplit(address).path[1:])


def other_addresses(address: str) -> dict[str, str]:
    """By their variables. Only a scratch database counts, for a shell may have such a variable too."""
    return {
        variable: other
        for variable, other in os.environ.items()
        if variable.startswith("DATABASE_URL_")
        and (name := re.search(r"/harness_\w+", urlsplit(other).path))
        and name[0] not in address
    }


def guard_drivers(address: str, kind: str) -> None:
    names = [name_in(each, kind) for each in (address, *other_addresses(address).values())]
    guard_sqlite(names)
    guard = DriverGuard(names)
    sys.meta_path.insert(0, guard)
    for module in CONNECTORS.keys() & sys.modules.keys():
        guard.guard(module, sys.modules[module])


def kept(options: Any, kind: str) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name in KEPT_OPTIONS[kind]}


def redirect_sqlalchemy(address: str, kind: str) -> None:
    import sqlalchemy
    from sqlalchemy.engine import create, make_url

    create_engine, target = create.create_engine, make_url(address)

    def redirected(url: Any, **options: Any) -> Any:
        own, is_async = make_url(url), options.get("_is_async", False)
        drivers = [f"{kind}+{driver}" for driver in (ASYNC_DRIVERS if is_async else DRIVERS)[kind]]
        if own.get_backend_name().replace("mariadb", "mysql") == kind:
            drivers[:0] = [own.drivername] if "+" in own.drivername else []
            own_arguments = kept({**own.query, **options.get("connect_args", {})}, kind)
            options = {name: options[name] for name in options.keys() - {"creator", "async_creator", "pool"}}
        else:
            own_arguments, options = {}, {name: options[name] for name in options.keys() & {"_is_async", "future"}}

        # With a creator, no do_connect listener of the project's runs, so none can put in another host or database.
        def connect() -> Any:
            positional, named = engine.dialect.create_connect_args(engine.url)
            return engine.dialect.connect(*positional, **{**named, **own_arguments})

        for driver in drivers:
            with suppress(ImportError, sqlalchemy.exc.NoSuchModuleError):
                engine = create_engine(target.set(drivername=driver), creator=connect, **options)
                return engine
        sys.exit(f"{sys.executable} has no driver for {kind}. Install that of {' or '.join(dict.fromkeys(drivers))}.")

    for module in (sqlalchemy, sqlalchemy.engine, create, import_module("sqlalchemy.future.engine")):
        vars(module)["create_engine"] = redirected
    vars(sqlalchemy.future)["create_engine"] = redirected


def redirect_django(address: str, kind: str) -> None:
    from django.conf import settings
    from django.db.utils import ConnectionHandler, ConnectionRouter

    configure, others = ConnectionHandler.configure_settings, other_addresses(address)
    own_addresses: dict[str, str] = {}  # by alias. The rest share the default's
    if kind == "mysql" and not find_spec("MySQLdb") and find_spec("pymysql"):
        import_module("pymysql").install_as_MySQLdb()

    def place_of(address: str) -> dict[str, Any]:
        url = urlsplit(address)
        login = {"USER": unquote(url.username or ""), "PASSWORD": unquote(url.password or "")}
        return {"NAME": name_in(address, kind), "HOST": url.hostname or "", "PORT": url.port or "", **login}

    def redirected(handler: Any, databases: Any) -> Any:
        databases = settings.DATABASES if databases is None else databases
        default = databases.setdefault("default", {})
        for alias, database in databases.items():
            is_replica = database.get("TEST", {}).get("MIRROR") or database.get("NAME") == default.get("NAME")
            if not is_replica and (own := others.get(f"DATABASE_URL_{alias.upper().replace('-', '_')}")):
                own_addresses[alias] = own
        for alias, database in databases.items():
            if not any(name in database.get("ENGINE", "") for name in DJANGO_BACKENDS[kind]):
                database.update(ENGINE=f"django.db.backends.{DJANGO_BACKENDS[kind][0]}", OPTIONS={})
            options = kept(database.get("OPTIONS", {}), kind)
            database.update(place_of(own_addresses.get(alias, address)), OPTIONS=options)
        return configure(handler, databases)

    # Two connections to one database would wait for each other's locks, so its aliases share one.
    def shared(handler: Any, alias: str) -> Any:
        return connection_of(handler, "default" if alias in handler.settings and alias not in own_addresses else alias)

    def allowed_anywhere(router: Any, alias: str, app: str, **hints: Any) -> bool:
        sharing = [each for each in settings.DATABASES if each not in own_addresses]
        return any(is_allowed(router, each, app, **hints) for each in (sharing if alias in sharing else [alias]))

    connection_of, is_allowed = ConnectionHandler.__getitem__, ConnectionRouter.allow_migrate
    ConnectionHandler.configure_settings = redirected
    ConnectionHandler.__getitem__ = shared
    ConnectionRouter.allow_migrate = allowed_anywhere


def django_connections() -> list[Any]:
    """One for each database, the default's first. An earlier command sets Django up."""
    from django.db import connections

    return list(dict.fromkeys(connections[alias] for alias in ("default", *connections)))


def apply_models(connection: Any) -> None:
    """Run the migrations that `makemigrations` would write, and write no file."""
    from django.apps import apps
    from django.conf import settings
    from django.core.management import call_command
    from django.db.migrations.autodetector import MigrationAutodetector
    from django.db.migrations.loader import MigrationLoader
    from django.db.migrations.state import ProjectState

    loader = MigrationLoader(None)
    state, pending = loader.project_state(), {}
    detector = MigrationAutodetector(loader.project_state(), ProjectState.from_apps(apps))
    for app, migrations in detector.changes(loader.graph).items():
        for migration in migrations:
            pending[app, migration.name] = migration
            loader.graph.add_node((app, migration.name), migration)
    for key, migration in pending.items():
        for app, name in migration.dependencies:
            needed = (getattr(settings, name).partition(".")[0], "__first__") if app == "__setting__" else (app, name)
            if parent := loader.check_key(needed, key[0]):
                loader.graph.add_dependency(migration, key, parent)
    for key in [each for last in pending for each in loader.graph.forwards_plan(last)]:
        if key in pending:
            with connection.schema_editor() as editor:
                state = pending.pop(key).apply(state, editor)
    if any(apps.get_app_config(app).models for app in loader.unmigrated_apps):
        call_command("migrate", run_syncdb=True, database=connection.alias, interactive=False, verbosity=0)


def create_all(*ini: str) -> None:
    """Install from the models that env.py gives Alembic, and mark the database as current."""
    from alembic.config import main as alembic
    from alembic.runtime.migration import MigrationContext

    run_migrations = MigrationContext.run_migrations

    def install(context: Any, **arguments: Any) -> None:
        models = context.opts.get("target_metadata") or sys.exit("create-all needs target_metadata in env.py.")
        for metadata in models if isinstance(models, (list, tuple)) else [models]:
            metadata.create_all(context.connection)
        run_migrations(context, **arguments)

    MigrationContext.run_migrations = install  # type: ignore[assignment]
    alembic([*(["-c", *ini] if ini else []), "stamp", "heads"])
    MigrationContext.run_migrations = run_migrations  # type: ignore[method-assign]


def run(program: str, *arguments: str) -> None:
    sys.argv = [program, *arguments]
    if program == "cd":
        os.chdir(*arguments)
        sys.path.append(str(Path.cwd()))
    elif program == "create-all":
        create_all(*arguments)
    elif program == "apply-models":
        for connection in django_connections():
            apply_models(connection)
    elif program.endswith(".py"):
        sys.path.insert(0, str(Path(program).resolve().parent))
        runpy.run_path(str(Path(program).resolve()), run_name="__main__")
    elif find_spec(program):
        runpy.run_module(program, run_name="__main__")
    else:
        sys.exit(f"{sys.executable} has no module {program}. Activate the project's environment, or name its Python.")


def run_to_its_end(*command: str) -> None:
    try:
        run(*command)
    except SystemExit as stop:
        if stop.code:
            raise


def main(address: str = "", *words: str) -> None:
    scheme = urlsplit(address).scheme
    kind = scheme.partition("+")[0].replace("mariadb", "mysql")
    if not words or kind not in DRIVERS or "libsql" in scheme:
        sys.exit("Usage: python on_database.py URL COMMAND [then COMMAND]..., with a sqlite, postgresql or mysql URL.")
    # Last, so that a folder of migrations named alembic does not hide the package.
    sys.path[:] = [*sys.path[1:], str(Path.cwd())]
    guard_drivers(address, kind)
    if find_spec("sqlalchemy"):
        redirect_sqlalchemy(address, kind)
    if find_spec("django"):
        redirect_django(address, kind)
    for command in [list(group) for is_then, group in groupby(words, "then".__eq__) if not is_then]:
        run_to_its_end(*command)
        is_migrate = command[1:2] == ["migrate"] and "django.core.management.commands.migrate" in sys.modules
        if is_migrate and not any(word.startswith("--database") for word in command):
            for connection in django_connections()[1:]:
                run_to_its_end(*command, "--database", connection.alias)


if __name__ == "__main__":
    main(*sys.argv[1:])
