"""A throwaway PostgreSQL server: nothing that it writes needs to survive a crash."""

from __future__ import annotations

import re
import signal
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from harness.engines.base import Session
from harness.engines.postgres.settings import PostgresSettingRules
from harness.engines.server_spec import Command, LocalServerSpec

if TYPE_CHECKING:
    from sqlalchemy import URL

_SETTINGS = (
    "fsync=off",
    "synchronous_commit=off",
    "full_page_writes=off",
    "wal_level=minimal",
    "max_wal_senders=0",
    "autovacuum=off",
    "jit=off",
    "max_locks_per_transaction=256",
    "timezone=UTC",
    "log_checkpoints=off",
    "log_min_error_statement=panic",  # we show the end of the log, and a statement may hold secrets
)
_FLAGS = list(chain.from_iterable(("-c", setting) for setting in _SETTINGS))
_CREATE_EXTENSION = re.compile(r'create\s+extension\s+(?:if\s+not\s+exists\s+)?"?([\w-]+)')
_PACKAGE_OF_EXTENSION = {
    "postgis": "postgis",
    "postgis_raster": "postgis",
    "postgis_topology": "postgis",
    "postgis_tiger_geocoder": "postgis",
    "address_standardizer": "postgis",
    "address_standardizer_data_us": "postgis",
    "vector": "pgvector",
    "pgrouting": "pgrouting",
    "plpython3u": "postgresql-plpython",
    "rdkit": "rdkit-postgresql",
}


class PostgresServerSpec(LocalServerSpec):
    default_version = "17"
    oldest_major = 14
    program = "postgres"
    usual_folders = (
        "/usr/lib/postgresql/*/bin",
        "/usr/pgsql-*/bin",
        "/opt/homebrew/opt/postgresql@*/bin",
        "/usr/local/opt/postgresql@*/bin",
    )
    packages = ("postgresql",)
    image = "postgres"
    setting_rules = PostgresSettingRules()
    extension_packages = _PACKAGE_OF_EXTENSION
    stop_at_once = signal.SIGQUIT
    stop_cleanly = signal.SIGINT

    def version_in(self, banner: str) -> str | None:
        found = re.search(r"\(PostgreSQL\) ([\d.]+)", banner)
        return found[1] if found else None

    def admin_url(self, host: str, port: int, password: str) -> str:
        return f"postgresql://postgres:{password}@{host}:{port}/postgres"

    def secret(self, password: str) -> str:
        return password

    def initialise(self, programs: Path, folder: Path) -> Command:
        return [
            *(programs / "initdb", "--no-sync", "--pgdata", folder / "data", "--username=postgres"),
            *("--auth=scram-sha-256", "--pwfile", folder / "secret", "--encoding=UTF8", "--locale=C"),
        ]

    def serve(self, programs: Path, folder: Path, port: int) -> Command:
        return [programs / "postgres", "-D", folder / "data", "-h", "127.0.0.1", "-p", str(port), "-k", "", *_FLAGS]

    def container(self, password: str) -> tuple[dict[str, str], list[str]]:
        return {"POSTGRES_PASSWORD": password, "POSTGRES_INITDB_ARGS": "--encoding=UTF8 --locale=C"}, _FLAGS

    def extensions_in(self, sql: str) -> set[str]:
        text, found = sql.lower(), set()
        for match in _CREATE_EXTENSION.finditer(text):
            line_start = text.rfind("\n", 0, match.start()) + 1
            if not text.startswith("--", line_start):
                found.add(match[1])
        return found

    def extensions_called(self, names: Iterable[str]) -> tuple[str, ...]:
        """People also call an extension by its package's name, as with pgvector."""
        extensions = set()
        for name in map(str.lower, names):
            of_the_package = [extension for extension, package in _PACKAGE_OF_EXTENSION.items() if package == name]
            extensions.add(of_the_package[0] if of_the_package else name)
        return tuple(sorted(extensions))

    def available_extensions(self, session: Session) -> set[str]:
        return set(session.values("SELECT lower(name) FROM pg_available_extensions"))

    def client(self, url: URL) -> tuple[dict[str, str], list[str]]:
        where = ["-h", url.host or "localhost", "-p", str(url.port or 5432), "-U", url.username or "postgres"]
        return {"PGPASSWORD": url.password or ""}, ["psql", *where, url.database or ""]
