"""Scratch databases and roles on a PostgreSQL server."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import ClassVar

from harness.engines.address import Address
from harness.engines.base import Database, Session
from harness.engines.host import Charset
from harness.engines.postgres.faults import OWN_SERVER
from harness.engines.postgres.privileged import DENIED
from harness.engines.postgres.queries import RELATIONS
from harness.engines.postgres.restore import restore
from harness.engines.postgres.settings import set_for_role
from harness.engines.postgres.wire import PostgresConversation
from harness.engines.script import Script
from harness.engines.server_host import ServerHost
from harness.engines.session import DatabaseError
from harness.engines.settings import Settings
from harness.errors import HarnessError

# Since version 15 a session hands in its counts before it leaves the list. A superuser could switch them off.
_COUNTS_ARE_WHOLE = """
    SELECT current_setting('server_version_num')::int >= 150000 AND current_setting('track_counts')::bool
        AND NOT current_setting('is_superuser')::bool
        AND (SELECT count(*) = 1 FROM pg_catalog.pg_stat_activity WHERE datname = current_database())"""
# DDL writes rows of the catalog, which have no name here. A sequence changes in place, so any look at one counts.
_WRITTEN = f"""{RELATIONS}
    SELECT r.name FROM pg_class c LEFT JOIN r ON r.oid = c.oid AND r.relkind = 'r' AND NOT r.relispartition
    WHERE NOT c.relisshared AND 0 < CASE c.relkind WHEN 'S' THEN pg_stat_get_blocks_fetched(c.oid) ELSE
        pg_stat_get_tuples_inserted(c.oid) + pg_stat_get_tuples_updated(c.oid) + pg_stat_get_tuples_deleted(c.oid)
    END"""


class PostgresHost(ServerHost):
    conversation = PostgresConversation
    without_tls: ClassVar[Mapping[str, str]] = {"PGSSLMODE": "disable"}  # Go's lib/pq requires TLS by default

    def create(self, charset: Charset, *, keep: bool = False) -> Database:
        literal = self.admin.engine.literal
        encoding = charset.name or "UTF8"
        # Only the C locale goes with every encoding.
        locale = charset.collation or (None if encoding.upper().replace("-", "") == "UTF8" else "C")
        options = f"ENCODING {literal(encoding)}" + (f" LOCALE {literal(locale)}" if locale else "")
        return self._create("template0", options, keep)

    def clone(self, source: Database, *, keep: bool = False) -> Database:
        return self._create(source.name, "", keep)

    def restore(self, database: Database, script: Script, settings: Settings) -> None:
        login = self.login(database, Settings())
        restore(login, database, script, is_our_server=self.is_ours, superuser=settings.superuser)

    def tables_written(self, login: Database) -> set[str] | None:
        with login.connect(read_only=True) as session:
            if not session.value(_COUNTS_ARE_WHOLE):
                return None
            written = set(session.values(_WRITTEN))
        return None if None in written else written

    @contextmanager
    def claimed(self, *, disposable: bool) -> Iterator[None]:
        if self.is_ours:
            self._hash_password_once()
        with super().claimed(disposable=disposable):
            yield

    def _hash_password_once(self) -> None:
        """SCRAM's 4,096 rounds are over half of each connection, and add nothing to our 128 random bits."""
        with self.admin.connect() as session:
            session.execute("SELECT set_config(name, '1', false) FROM pg_settings WHERE name = 'scram_iterations'")
            url = self.admin.url
            session.execute(
                f"ALTER ROLE CURRENT_USER PASSWORD {_hashed(session, str(url.username), str(url.password))}"
            )

    def client_defaults(self) -> dict[str, str]:
        return {} if self._has_tls else dict(self.without_tls)

    @cached_property
    def _has_tls(self) -> bool:
        with self.admin.connect() as session:
            return bool(session.connection.pgconn.ssl_in_use)

    def prepare(self, settings: Settings, probe: Database) -> None:
        try:
            super().prepare(settings, probe)
        except DatabaseError as error:
            if error.code != DENIED:
                raise
            asked = "`superuser` or --superuser" if settings.superuser else "a setting of the posture"
            raise HarnessError(
                f"The user of {self.admin.label} is no superuser, and {asked} needs one: {str(error).rstrip('.')}. "
                f"Do without it, name a superuser in the URL, or {OWN_SERVER}."
            ) from None

    def _create(self, template: str, options: str, keep: bool) -> Database:
        name = self.new_name(keep)
        with self.admin.connect() as session:
            # Copying files is quicker, but takes checkpoints, which cost nothing only without fsync.
            if session.connection.info.server_version >= 150000 and session.value("SHOW fsync") == "off":
                options += " STRATEGY FILE_COPY"
            session.execute(f"CREATE DATABASE {name} OWNER {self.owner} TEMPLATE {template} {options}")
            session.execute(f"REVOKE ALL ON DATABASE {name} FROM PUBLIC")
        return self.admin.named(name)

    def drop(self, database: Address) -> None:
        with self.admin.connect() as session:
            session.execute(f"DROP DATABASE IF EXISTS {database.name} WITH (FORCE)")

    def create_role(self, session: Session, role: str, settings: Settings) -> None:
        rights = "SUPERUSER" if settings.superuser else ""
        member = "" if role == self.owner else f"IN ROLE {self.owner}"
        session.execute(f"CREATE ROLE {role} LOGIN {rights} PASSWORD {_hashed(session, role, self.password)} {member}")
        if session.value("SHOW is_superuser") == "off":
            session.execute(f"GRANT {role} TO CURRENT_USER")
        if member and not settings.superuser:
            session.execute(f"ALTER ROLE {role} SET role = {self.owner}")
        set_for_role(session, role, settings)

    def drop_role(self, session: Session, role: str) -> None:
        session.execute(f"DROP ROLE IF EXISTS {role}")

    def lock_role(self, session: Session, role: str) -> None:
        session.execute(f"ALTER ROLE {role} NOLOGIN")

    def databases(self, session: Session) -> list[str]:
        return session.values("SELECT datname FROM pg_database")

    def roles(self, session: Session) -> list[str]:
        return session.values("SELECT rolname FROM pg_roles")

    def hold(self, session: Session, run_id: str) -> None:
        session.execute(f"SET idle_session_timeout = 0; SELECT pg_advisory_lock({int(run_id, 16)})")

    def is_live(self, session: Session, run_id: str) -> bool:
        # pg_locks shows every database's locks, and the other run may have come in through another one.
        high, low = divmod(int(run_id, 16), 2**32)
        held = f"SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND classid = {high} AND objid = {low}"
        return bool(session.value(held))


def _hashed(session: Session, role: str, password: str) -> str:
    """As a literal. The password travels hashed, so that it reaches no server log."""
    return session.literal(session.connection.pgconn.encrypt_password(password.encode(), role.encode()).decode())
