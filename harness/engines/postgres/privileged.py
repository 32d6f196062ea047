"""Do for a dump the few things that its own role may not.

The administrator never runs the dump's text. Each statement is built again here, from quoted names and literals.
"""

import re
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from harness.engines.base import Session
from harness.engines.postgres.statements import after, joined_names, name_of, tokens_of
from harness.engines.script import Script, Statement
from harness.engines.session import DatabaseError
from harness.errors import HarnessError
from harness.schema.tokens import Token

DENIED = "42501"

# What these give to every role stays inside its database. Extensions that PostgreSQL trusts need no help from us.
_CONTAINED = re.compile(
    r"postgis\w*|address_standardizer\w*|pgrouting|h3\w*|vector|vectorscale|earthdistance|bloom|rum|hll|ip4r|semver"
    r"|autoinc|insert_username|moddatetime|refint|intagg|sslinfo|xml2|amcheck|pageinspect|pgrowlocks|pgstattuple"
    r"|pg_(stat_statements|buffercache|freespacemap|prewarm|visibility|walinspect|bigm|uuidv7|hashids|jsonschema)"
    r"|hypopg|pgtap|pgjwt|plpgsql_check|cube|citext|fuzzystrmatch|hstore|pgcrypto|pg_trgm|ltree|uuid-ossp"
)
_CONNECTING = ("dblink", "postgres_fdw")  # they reach other databases, but not once `_confine` has run
_EXTENSIONS = "SELECT extname FROM pg_extension"
_MEMBERS = """
    SELECT objid FROM pg_depend JOIN pg_extension e ON e.oid = refobjid
    WHERE deptype = 'e' AND refclassid = 'pg_extension'::regclass AND classid = '{catalog}'::regclass
        AND extname = {name}"""
_DUMPED_TABLES = """
    SELECT c.oid::regclass::text, relkind = 'S', relnamespace::regnamespace::text,
        has_schema_privilege({role}, relnamespace, 'USAGE')
    FROM pg_extension e JOIN pg_class c ON c.oid = ANY (extconfig) WHERE extname = {name}"""
_DECLARATIONS = (
    ("CREATE", "CAST"),
    ("CREATE", "OPERATOR", "CLASS"),
    ("CREATE", "OPERATOR", "FAMILY"),
    ("ALTER", "OPERATOR", "FAMILY"),
)
_PLAIN_WORD = re.compile(r"\w+|[(),.\[\]]|(?!.*(--|/\*))[-+*/<>=~!@#%^&|?]+")
_REPLICATION_ROLE = re.compile(r"\bsession_replication_role\b", re.I)
_TRIGGER_SWITCH = re.compile(r"\b(DIS|EN)ABLE\s+TRIGGER\s+ALL\s*\Z", re.I)

Action = Callable[[Sequence[Token]], None]


class Privileged:
    def __init__(self, admin: Session, loader: Session, script: Script, *, is_trusted: bool) -> None:
        """`is_trusted` allows what stays in the database only if its author meant well, such as any extension."""
        self.admin, self.loader, self.script, self.is_trusted = admin, loader, script, is_trusted
        self.role = loader.connection.info.user
        self._revocations: list[str] = []
        admin.execute("SET search_path = pg_catalog")
        if admin.value("SELECT count(*) FROM pg_event_trigger"):
            self._silence_event_triggers()

    def action_for(self, statement: Statement) -> Action | None:
        """What to do if the dump's own role is denied this statement."""
        words = statement.words
        if words[:2] == ("CREATE", "EXTENSION"):
            return self._create_extension
        if words[:2] == ("ALTER", "TABLE") and _TRIGGER_SWITCH.search(statement.text):
            return self._switch_triggers
        if words[:1] in (("SET",), ("RESET",), ("SELECT",)) and _REPLICATION_ROLE.search(statement.text, 0, 200):
            return self._set_replication_role
        if words[:3] == ("CREATE", "EVENT", "TRIGGER"):
            return self._create_event_trigger
        if words[:3] == ("ALTER", "EVENT", "TRIGGER"):
            return self._switch_event_trigger
        if is_declaration(statement) and self.is_trusted:
            return self._declare
        return None

    def perform(self, action: Action, statement: Statement) -> None:
        try:
            action(tokens_of(statement.text))
        except DatabaseError as error:
            if error.code != DENIED:
                raise
            raise HarnessError(
                f"{self.script.name}, line {statement.line}: the server's user may not do this for the dump: {error}. "
                "Name a superuser in HARNESS_POSTGRES_URL, or unset it so that the harness starts a server."
            ) from None

    def revoke(self) -> None:
        """Take back what was granted for the load alone."""
        for statement in self._revocations:
            self.admin.execute(statement)

    @contextmanager
    def _between_transactions(self) -> Iterator[None]:
        """The administrator's session cannot see what the dump has not committed."""
        is_open = bool(self.loader.connection.info.transaction_status)
        if is_open:
            self.loader.execute("COMMIT")
        yield
        if is_open:
            self.loader.execute("BEGIN")

    def _qualified(self, tokens: Sequence[Token]) -> str:
        return ".".join(map(self.admin.quote, joined_names(tokens, ".")))

    def _run_in_the_dumps_schema(self, sql: str) -> None:
        schemas = self.loader.value("SELECT pg_catalog.current_schemas(false)")
        with self._between_transactions(), self.admin.transaction():
            self.admin.execute(f"SET LOCAL search_path = {self.admin.names(schemas or ['pg_catalog'])}")
            self.admin.execute(sql)

    def _create_extension(self, tokens: Sequence[Token]) -> None:
        admin = self.admin
        name, options = extension_in(tokens)
        if not (self.is_trusted or _CONTAINED.fullmatch(name) or name in _CONNECTING):
            raise DatabaseError(f"the extension {name} may act outside its database. To create it, give --superuser")
        sql = f"CREATE EXTENSION IF NOT EXISTS {admin.quote(name)}"
        if schema := after(options, "SCHEMA"):
            sql += f" SCHEMA {admin.quote(name_of(schema[0]))}"
        if version := after(options, "VERSION"):
            sql += f" VERSION {admin.literal(version[0].text)}"
        if any(token.word == "CASCADE" for token in options):
            sql += " CASCADE"
        before = set(admin.values(_EXTENSIONS))
        with self._between_transactions():
            self._run_in_the_dumps_schema(sql)
            for created in set(admin.values(_EXTENSIONS)) - before:
                self._open_dumped_tables(created)
                if not _CONTAINED.fullmatch(created):
                    self._confine(created)

    def _open_dumped_tables(self, extension: str) -> None:
        """A dump has rows for some of an extension's own tables, such as PostGIS's spatial_ref_sys."""
        literal = self.admin.literal
        query = _DUMPED_TABLES.format(role=literal(self.role), name=literal(extension))
        for table, is_sequence, schema, may_use_schema in self.admin.rows(query):
            if not may_use_schema:
                self._grant_for_the_load(f"USAGE ON SCHEMA {schema}")
            if is_sequence:
                self._grant_for_the_load(f"USAGE, UPDATE ON SEQUENCE {table}")
            else:
                self._grant_for_the_load(f"INSERT, UPDATE, DELETE ON TABLE {table}")

    def _confine(self, extension: str) -> None:
        """For good: a dump can bring the password of another database, and then no right of ours would stop it."""
        admin, name = self.admin, self.admin.literal(extension)
        members = _MEMBERS.format(catalog="pg_proc", name=name)
        acting = f"SELECT oid::regprocedure::text FROM pg_proc WHERE provolatile = 'v' AND oid IN ({members})"
        if routines := admin.values(acting):
            admin.execute(f"REVOKE EXECUTE ON ROUTINE {', '.join(routines)} FROM PUBLIC")
        members = _MEMBERS.format(catalog="pg_foreign_data_wrapper", name=name)
        for wrapper in admin.values(f"SELECT fdwname FROM pg_foreign_data_wrapper WHERE oid IN ({members})"):
            admin.execute(f"ALTER FOREIGN DATA WRAPPER {admin.quote(wrapper)} NO HANDLER")
            self._grant_for_the_load(f"USAGE ON FOREIGN DATA WRAPPER {admin.quote(wrapper)}")
        if routines:
            self.script.notify(
                f"{self.script.name}: the extension {extension} could reach outside its database, so only a "
                "superuser may call its volatile functions, and its foreign tables cannot be read or written."
            )

    def _grant_for_the_load(self, right: str) -> None:
        self.admin.execute(f"GRANT {right} TO {self.role}")
        self._revocations.append(f"REVOKE {right} FROM {self.role} CASCADE")

    def _switch_triggers(self, tokens: Sequence[Token]) -> None:
        if any(token.word == "," for token in tokens):
            raise DatabaseError("switch the triggers in a statement of their own")
        target = after(tokens, "ONLY") or after(tokens, "IF", "EXISTS") or tokens[2:]
        written = self.loader.literal(self._qualified(target))
        oid = self.loader.value(f"SELECT {written}::pg_catalog.regclass::pg_catalog.oid")
        only = "ONLY" if after(tokens, "ONLY") else ""
        switch = "DISABLE" if tokens[-3].word == "DISABLE" else "ENABLE"
        with self._between_transactions():
            table = self.admin.value(
                f"SELECT oid::regclass::text FROM pg_class WHERE oid = {int(oid)} "
                "AND relnamespace <> 'pg_catalog'::regnamespace"
            )
            if table is None:
                raise DatabaseError("a dump may not switch the triggers of a system table")
            self.admin.execute(f"ALTER TABLE {only} {table} {switch} TRIGGER ALL")

    def _set_replication_role(self, tokens: Sequence[Token]) -> None:
        """It must be set in the dump's own session, so a function that does only that is lent for one call."""
        words = [token.text.lower() for token in tokens]
        if words[0] == "select":
            if "set_config" not in words[1:4] or words.count("(") > 1:
                raise DatabaseError("write this as SET session_replication_role")
            is_local = "true" in words
        else:
            is_local = words[1] == "local"
        value = "replica" if "replica" in words else "origin"
        schema = f"harness_{secrets.token_hex(8)}"
        self.admin.execute(
            f"CREATE SCHEMA {schema}; GRANT USAGE ON SCHEMA {schema} TO {self.role};"
            f"CREATE FUNCTION {schema}.apply() RETURNS text LANGUAGE sql SECURITY DEFINER "
            f"RETURN set_config('session_replication_role', '{value}', {is_local});"
            f"GRANT EXECUTE ON FUNCTION {schema}.apply() TO {self.role}"
        )
        try:
            self.loader.execute(f"SELECT {schema}.apply()")
        finally:
            self.admin.execute(f"DROP SCHEMA {schema} CASCADE")

    def _silence_event_triggers(self) -> None:
        """Their functions are the dump's code, which must not run in the administrator's session."""
        self.admin.execute("SET session_replication_role = replica")

    def _create_event_trigger(self, tokens: Sequence[Token]) -> None:
        admin = self.admin
        name, event = name_of(tokens[3]), name_of(tokens[5])
        if event == "login":
            raise DatabaseError("a login trigger would run with the rights of the harness. Remove it from the dump")
        tags = [token.text for token in tokens if token.kind == "literal"]
        condition = f"WHEN TAG IN {admin.among(tags)}" if tags else ""
        function = self._qualified(after(tokens, "EXECUTE")[1:])
        self._silence_event_triggers()
        self._run_in_the_dumps_schema(
            f"CREATE EVENT TRIGGER {admin.quote(name)} ON {admin.quote(event)} {condition} "
            f"EXECUTE FUNCTION {function}()"
        )

    def _switch_event_trigger(self, tokens: Sequence[Token]) -> None:
        switch = " ".join(token.word for token in tokens[4:])
        if switch not in ("ENABLE", "DISABLE"):
            raise DatabaseError("a dump may only ENABLE or DISABLE an event trigger. Remove this from the dump")
        self._run_in_the_dumps_schema(f"ALTER EVENT TRIGGER {self.admin.quote(name_of(tokens[3]))} {switch}")

    def _declare(self, tokens: Sequence[Token]) -> None:
        """Casts and operator classes are lists of names and numbers, and creating one runs no code."""
        sql, end = "", 0
        for token in tokens:
            if token.kind != "name" and not (token.kind == "word" and _PLAIN_WORD.fullmatch(token.text)):
                raise DatabaseError("only names, operators and numbers may stand here")
            # An operator such as <-> can be several tokens, with no space between them.
            if token.start != end:
                sql += " "
            sql += self.admin.quote(token.text) if token.kind == "name" else token.text
            end = token.end
        self._run_in_the_dumps_schema(sql)


def is_declaration(statement: Statement) -> bool:
    return statement.starts_with(_DECLARATIONS)


def extension_in(tokens: Sequence[Token]) -> tuple[str, Sequence[Token]]:
    """The name in a CREATE EXTENSION, and what follows it."""
    rest = after(tokens, "IF", "NOT", "EXISTS") or tokens[2:]
    return (name_of(rest[0]) if rest else ""), rest[1:]
