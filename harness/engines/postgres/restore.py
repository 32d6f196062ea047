"""Run a plain `pg_dump` in one scratch database, whatever databases and roles it names."""

import logging
import re
import selectors
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import pairwise

from harness.engines.base import Database, Session
from harness.engines.postgres import roles
from harness.engines.postgres.languages import UntrustedFunctions
from harness.engines.postgres.privileged import DENIED, Privileged, extension_in, is_declaration
from harness.engines.postgres.statements import after, joined_names, name_of, tokens_of, words_of
from harness.engines.script import Lexicon, Script, Statement
from harness.engines.session import DatabaseError
from harness.errors import HarnessError
from harness.wording import counted

logger = logging.getLogger(__name__)

_END_OF_LINE = re.compile(r"[^\S\n]*(--.*)?(\n|\Z)")
_END_OF_ROWS = re.compile(r"\\\.(?<![^\n]\\\.)\r*(\n|\Z)")  # its line's start is tested second, which is faster
_HARMLESS_COMMANDS = ("restrict", "unrestrict", "set", "unset", "echo", "timing", "encoding", "pset")
_CONNECT_COMMANDS = ("c", "connect")
_OUTSIDE_THE_DATABASE = (
    *(
        (verb, kind)
        for verb in ("CREATE", "DROP", "ALTER")
        for kind in ("DATABASE", "ROLE", "USER", "GROUP", "TABLESPACE")
    ),
    ("ALTER", "SYSTEM"),
    ("UPDATE", "PG_CATALOG.PG_DATABASE"),
    ("REASSIGN", "OWNED"),
    ("DROP", "OWNED"),
    ("SET", "SESSION", "AUTHORIZATION"),
    ("SET", "ROLE"),
    ("SET", "LOCAL", "ROLE"),
    ("SET", "DEFAULT_TABLESPACE"),
    ("SET", "DEFAULT_WITH_OIDS"),
    ("CREATE", "PROCEDURAL", "LANGUAGE", "PLPGSQL"),
    ("CREATE", "OR", "REPLACE", "PROCEDURAL", "LANGUAGE"),
    ("CREATE", "LANGUAGE", "PLPGSQL"),
    ("SET", "TRANSACTION_TIMEOUT"),  # pg_dump 17 writes it, and older servers do not know it
    ("DROP", "EXTENSION", "IF", "EXISTS", "PLPGSQL"),
    ("DROP", "EXTENSION", "PLPGSQL"),
    *(("COMMENT", "ON", kind) for kind in ("DATABASE", "ROLE", "TABLESPACE", "EXTENSION", "SCHEMA")),
)
# Each of these would connect to another server, or needs a module that only the dump's own server had.
_NOT_RESTORED: Mapping[tuple[str, ...], str] = {
    **{(verb, "SUBSCRIPTION"): "subscription" for verb in ("CREATE", "ALTER", "DROP")},
    **{(verb, "USER", "MAPPING"): "user mapping" for verb in ("CREATE", "ALTER")},
    ("COMMENT", "ON", "SUBSCRIPTION"): "subscription",
    ("SECURITY", "LABEL"): "security label",
}
# Where the dump's role may not run these, the tables and rows are the same without them.
_OPTIONAL: Mapping[tuple[str, ...], str] = {
    ("SET",): "server setting",
    ("RESET",): "server setting",
    ("COMMENT", "ON"): "comment",
    ("CREATE", "PUBLICATION"): "publication",
    ("ALTER", "PUBLICATION"): "publication",
}
_ROUTINES = tuple(
    (*verb, kind) for verb in (("CREATE",), ("CREATE", "OR", "REPLACE")) for kind in ("FUNCTION", "PROCEDURE")
)
_SHARED_OBJECTS = ("DATABASE", "TABLESPACE", "PARAMETER")
_CHANGE = re.compile(r"\b(?:CREATE|ALTER|DROP|INSERT|UPDATE|DELETE|TRUNCATE|PERFORM|CALL|COPY)\s+(\w+)", re.I)
_HAS_TABLES = "SELECT EXISTS (SELECT FROM pg_tables WHERE tableowner = current_user)"
_UNDEFINED, _NO_SCHEMA = "42704", "3F000"
_UNTRUSTED_LANGUAGE = re.compile(r"for language pl\w+u\b")
_NEEDS_RIGHTS = (
    "A dump runs without a superuser's rights, under --superuser too, so that it cannot reach another database. "
    "Remove the statement from the dump"
)


def _is_complete(text: str) -> bool:
    """A rule's actions and a BEGIN ATOMIC body hold semicolons outside any quote."""
    upper = text[:6].upper() == "CREATE" and text.upper()
    if not upper or not ("ATOMIC" in upper or "RULE" in upper):
        return True
    words = words_of(text)
    if "RULE" in words[1:4]:
        return words.count("(") <= words.count(")")
    return ("BEGIN", "ATOMIC") not in pairwise(words) or words.count("CASE") < words.count("END")


HEADER = "-- PostgreSQL database dump"
LEXICON = Lexicon(
    quotes={
        r"(?<=(?<![\w$])[eE])'": r"[^'\\]*(?:(?:\\.|'')[^'\\]*)*'(?!')",
        r"(?<!(?<![\w$])[eE])'": "[^']*'",
        '"': '[^"]*"',
        r"(?<![\w$])(\$(?:[^\W\d]\w*)?\$)": r".*?\1",
    },
    signs="'\"$-/\\",
    command=r"\\",
    stray_command=r"\\",
    nested_comments=True,
    is_complete=_is_complete,
    headers=(HEADER,),
    footer="-- PostgreSQL database dump complete",
)


def restore(
    login: Database, admin: Database, script: Script, *, is_our_server: bool = False, superuser: bool = False
) -> None:
    """The dump's text runs as `login`. `admin` is the same database, for what we do on the dump's behalf."""
    with login.connect() as session, admin.connect() as admin_session:
        _PostgresRestore(session, admin_session, script, is_our_server, superuser).run()


class _PostgresRestore:
    def __init__(self, session: Session, admin: Session, script: Script, is_our_server: bool, superuser: bool) -> None:
        self.session, self.admin, self.script, self.superuser = session, admin, script, superuser
        self.privileged = Privileged(admin, session, script, is_trusted=is_our_server or superuser)
        self.roles = roles.Roles(admin, may_create=is_our_server)
        self.untrusted = UntrustedFunctions(admin, session)
        self.has_created = bool(session.value(_HAS_TABLES))  # an overlay starts with its base's
        self.skipped: Counter[str] = Counter()  # statements, by what they are about
        self.skipped_policies: list[str] = []
        self.missing_roles: set[str] = set()

    def run(self) -> None:
        # The server's limits are meant for an application's queries. pg_dump lifts them too.
        self.session.execute("RESET ALL; SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0")
        self.admin.execute("SET statement_timeout = 0; SET idle_session_timeout = 0")
        for statement in self.script.statements(LEXICON):
            try:
                self._take(statement)
            except DatabaseError as error:
                raise self._explained(statement, error) from None
        if self.session.connection.info.transaction_status:
            raise self.script.cut_short("its transaction has no COMMIT")
        self.privileged.revoke()
        self.untrusted.enable()
        self._report()

    def _take(self, statement: Statement) -> None:
        if statement.is_command:
            _obey(self.script, statement)
            return
        missing = self.roles.provide(roles.named_in(statement))
        if kind := _kind_in(_NOT_RESTORED, statement):
            self.skipped[kind] += 1
        elif statement.starts_with(roles.GRANTS):
            self._grant(statement, missing)
        elif missing and statement.starts_with(roles.POLICIES):
            self.missing_roles.update(missing)
            self.skipped_policies.append(name_of(tokens_of(statement.text)[2]))
        elif statement.starts_with(_OUTSIDE_THE_DATABASE) or roles.new_owner(statement):
            if statement.starts_with(roles.DEFINITIONS):
                self.missing_roles.update(missing)
        else:
            self.script.keep_to_one_database(statement)
            self._run(statement)

    def _run(self, statement: Statement) -> None:
        if statement.words[:1] == ("CREATE",):
            self.has_created = True
        if statement.words[:2] == ("CREATE", "EXTENSION"):
            self._prepare_for_extension(statement)
        if not self.has_created and statement.is_terminated and _drops(statement):
            # pg_dump --clean, like many a typed schema, starts by dropping what an empty database lacks.
            if error := self._attempt(statement.encoded):
                logger.debug("Line %d of %s drops nothing: %s", statement.line, self.script.name, error)
        elif action := self.privileged.action_for(statement):
            if self._is_refused(statement, DENIED):
                self.privileged.perform(action, statement)
        elif kind := _optional_kind(statement):
            self._run_if_allowed(statement, kind)
        elif statement.words[:1] == ("COPY",) and "STDIN" in words_of(statement.text):
            _copy(self.session, statement, _rows(self.script))
        elif statement.words[:2] == ("CREATE", "SCHEMA"):
            self._create_schema(statement)
        elif self.superuser and statement.starts_with(_ROUTINES):
            refusal = self._attempt(statement.encoded)
            if refusal and not (refusal.code == DENIED and self.untrusted.create(statement)):
                raise refusal
        else:
            self.session.execute(statement.encoded)

    def _run_if_allowed(self, statement: Statement, kind: str) -> None:
        codes = [DENIED]
        if kind in ("comment", "publication") and (self.skipped or self.skipped_policies):
            codes.append(_UNDEFINED)  # it may be about something that was skipped
        if self._is_refused(statement, *codes):
            self.skipped[kind] += 1

    def _attempt(self, sql: bytes) -> DatabaseError | None:
        """A refusal is returned, and leaves the dump's transaction usable."""
        is_in_transaction = self.session.connection.info.transaction_status
        if is_in_transaction:
            self.session.execute("SAVEPOINT harness_attempt")
        refusal = None
        try:
            self.session.execute(sql)
        except DatabaseError as error:
            if self.session.engine.remedy(error):
                raise
            refusal = error
        if is_in_transaction:
            if refusal:
                self.session.execute("ROLLBACK TO harness_attempt")
            self.session.execute("RELEASE harness_attempt")
        return refusal

    def _is_refused(self, statement: Statement, *codes: str) -> bool:
        """Runs it. An error with another code is raised."""
        error = self._attempt(statement.encoded)
        if error and error.code not in codes:
            raise error
        return error is not None

    def _grant(self, statement: Statement, missing: list[str]) -> None:
        tokens = tokens_of(statement.text)
        target = after(tokens, "ON")
        if not target or target[0].word in _SHARED_OBJECTS:  # membership of a role, or a right outside the database
            return
        if missing:
            self.missing_roles.update(missing)
            self.skipped["grant"] += 1
            return
        text = statement.text
        if statement.words[0] == "ALTER" and (owners := after(tokens, "FOR", "ROLE") or after(tokens, "FOR", "USER")):
            # One role of ours owns everything, so the defaults of the dump's owner become its defaults.
            last = owners[2 * len(joined_names(owners, ",")) - 2]
            text = text[: tokens[-len(owners) - 2].start] + text[last.end :]
        if error := self._attempt(Statement(text, statement.line).encoded):
            logger.debug("The grant in line %d of %s is skipped: %s", statement.line, self.script.name, error)
            self.skipped["grant"] += 1

    def _create_schema(self, statement: Statement) -> None:
        tokens = tokens_of(statement.text)
        text = statement.text
        if owner := after(tokens, "AUTHORIZATION"):
            keyword = tokens[-len(owner) - 1]
            has_name = tokens[-len(owner) - 2].word not in ("SCHEMA", "EXISTS")
            text = text[: keyword.start] + text[owner[0].end if has_name else keyword.end :]
        if len(tokens) == (5 if owner else 3) and name_of(tokens[2]) == "public":
            text = "CREATE SCHEMA IF NOT EXISTS public"
        self.session.execute(Statement(text, statement.line).encoded)

    def _prepare_for_extension(self, statement: Statement) -> None:
        name, options = extension_in(tokens_of(statement.text))
        available = self.admin.values("SELECT name FROM pg_available_extensions")
        if name and name not in available and statement.is_terminated:
            raise HarnessError(
                f"{self.script.name}, line {statement.line}: the server lacks the extension {name}. The harness "
                "installs those that conda-forge has, unless HARNESS_POSTGRES_URL is set. For another, name a "
                "container image that has it under `images` in the suite, or set that variable to a server that has it."
            )
        # Some dumps leave out the schema that holds only extensions.
        if schema := after(options, "SCHEMA"):
            quoted = self.session.quote(name_of(schema[0]))
            if not self.session.value(f"SELECT pg_catalog.to_regnamespace({self.session.literal(quoted)})"):
                self.session.execute(f"CREATE SCHEMA {quoted}")

    def _explained(self, statement: Statement, error: DatabaseError) -> HarnessError:
        if remedy := self.session.engine.remedy(error):
            return self.script.servers_fault(statement, error, remedy)
        if error.code == _NO_SCHEMA:
            way_out = (
                "If the dump was made without that schema, as Supabase makes them, put the schema's dump before it"
            )
        elif error.code != DENIED:
            return self.script.failure(statement, "postgres", error)
        elif is_declaration(statement) or (statement.starts_with(_ROUTINES) and _UNTRUSTED_LANGUAGE.search(str(error))):
            way_out = "To create it, give --superuser"
        else:
            way_out = _NEEDS_RIGHTS
        return self.script.failure(statement, "postgres", DatabaseError(f"{str(error)[:300].rstrip('.')}. {way_out}."))

    def _report(self) -> None:
        name, notify = self.script.name, self.script.notify
        if self.missing_roles:
            notify(
                f"{name} names roles that the server lacks, and they were skipped: "
                f"{', '.join(sorted(self.missing_roles))}. The harness creates a dump's roles only on a server that "
                "it starts. Create them, or unset HARNESS_POSTGRES_URL."
            )
        if self.skipped_policies:
            notify(f"{name}: skipped the policies that name a missing role: {', '.join(self.skipped_policies)}.")
        for kind, count in self.skipped.items():
            notify(f"{name}: skipped {counted(count, f'{kind} statement')}.")


def _kind_in(kinds: Mapping[tuple[str, ...], str], statement: Statement) -> str | None:
    for phrase, kind in kinds.items():
        if statement.words[: len(phrase)] == phrase:
            return kind
    return None


def _optional_kind(statement: Statement) -> str | None:
    if statement.words[:1] == ("DO",):
        changed = {kind.upper() for kind in _CHANGE.findall(statement.text)}
        if changed and changed <= {"ROLE", "USER", "DATABASE", "SYSTEM"}:
            return "role or database"
    if statement.words[:2] in (("SET", "TRANSACTION"), ("SET", "CONSTRAINTS")):  # these do not suit a savepoint
        return None
    return _kind_in(_OPTIONAL, statement)


def _obey(script: Script, statement: Statement) -> None:
    name, *words = statement.text[1:].split() or [""]
    rest = " ".join(words)
    if name not in _HARMLESS_COMMANDS + _CONNECT_COMMANDS or any(sign in rest for sign in "\\`"):
        raise script.refuse(statement)
    if name in _CONNECT_COMMANDS and words[:1] not in ([], ["-"]):
        script.database = rest.removeprefix("-reuse-previous=on ").strip('";')


def _copy(session: Session, statement: Statement, rows: Iterator[str]) -> None:
    wire = session.connection.pgconn
    with (
        session.engine.translating_errors(),
        session.connection.cursor() as cursor,
        cursor.copy(statement.encoded) as copy,
        selectors.DefaultSelector() as socket,
    ):
        socket.register(wire.socket, selectors.EVENT_WRITE)
        for text in rows:
            copy.write(text.encode(errors="surrogateescape"))
            while wire.flush():  # libpq would hold in memory all that the server has not yet taken
                socket.select(timeout=1)


def _rows(script: Script) -> Iterator[str]:
    reader = script.reader
    if not reader.take(_END_OF_LINE):
        raise script.error(script.line, "the rows of a COPY must start on the next line.")
    while reader.has_more():
        start, end = reader.position, reader.find(_END_OF_ROWS)
        yield reader.text[start : end.start() if end else None]
        if end:
            return
    raise script.cut_short("the rows of a COPY do not end")


def _drops(statement: Statement) -> bool:
    if statement.starts_with([("DROP",), ("SELECT", "PG_CATALOG.LO_UNLINK")]):
        return True
    return statement.words[:1] == ("ALTER",) and "DROP" in words_of(statement.text)
