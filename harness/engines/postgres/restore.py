"""Run a plain `pg_dump` in one scratch database, whatever databases and roles it names."""

import logging
import re
from collections import Counter

from harness.engines.base import Database, Session
from harness.engines.postgres import roles
from harness.engines.postgres.copy_in import copy_in
from harness.engines.postgres.languages import UntrustedFunctions
from harness.engines.postgres.lexicon import LEXICON
from harness.engines.postgres.privileged import DENIED, Privileged, extension_in, is_declaration
from harness.engines.postgres.statement_kinds import (
    OUTSIDE_THE_DATABASE,
    ROUTINES,
    is_drop,
    optional_kind,
    unrestored_kind,
)
from harness.engines.postgres.statements import after, joined_names, name_of, tokens_of, words_of
from harness.engines.script import Script, Statement
from harness.engines.session import DatabaseError
from harness.errors import HarnessError
from harness.wording import counted

logger = logging.getLogger(__name__)

_HARMLESS_COMMANDS = ("restrict", "unrestrict", "set", "unset", "echo", "timing", "encoding", "pset")
_CONNECT_COMMANDS = ("c", "connect")
_SHARED_OBJECTS = ("DATABASE", "TABLESPACE", "PARAMETER")
_HAS_TABLES = "SELECT EXISTS (SELECT FROM pg_tables WHERE tableowner = current_user)"
_UNDEFINED, _NO_SCHEMA = "42704", "3F000"
_UNTRUSTED_LANGUAGE = re.compile(r"for language pl\w+u\b")
_NEEDS_RIGHTS = (
    "A dump runs without a superuser's rights, under --superuser too, so that it cannot reach another database. "
    "Remove the statement from the dump"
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
            _run_client_command(self.script, statement)
            return
        missing = self.roles.provide(roles.named_in(statement))
        if kind := unrestored_kind(statement):
            self.skipped[kind] += 1
        elif statement.starts_with(roles.GRANTS):
            self._grant(statement, missing)
        elif missing and statement.starts_with(roles.POLICIES):
            self.missing_roles.update(missing)
            self.skipped_policies.append(name_of(tokens_of(statement.text)[2]))
        elif statement.starts_with(OUTSIDE_THE_DATABASE) or roles.new_owner(statement):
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
        if not self.has_created and statement.is_terminated and is_drop(statement):
            # pg_dump --clean, like many a typed schema, starts by dropping what an empty database lacks.
            if error := self._attempt(statement.encoded):
                logger.debug("Line %d of %s drops nothing: %s", statement.line, self.script.name, error)
        elif action := self.privileged.action_for(statement):
            if self._is_refused(statement, DENIED):
                self.privileged.perform(action, statement)
        elif kind := optional_kind(statement):
            self._run_if_allowed(statement, kind)
        elif statement.words[:1] == ("COPY",) and "STDIN" in words_of(statement.text):
            copy_in(self.session, statement, self.script)
        elif statement.words[:2] == ("CREATE", "SCHEMA"):
            self._create_schema(statement)
        elif self.superuser and statement.starts_with(ROUTINES):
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
        elif is_declaration(statement) or (statement.starts_with(ROUTINES) and _UNTRUSTED_LANGUAGE.search(str(error))):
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


def _run_client_command(script: Script, statement: Statement) -> None:
    name, *words = statement.text[1:].split() or [""]
    rest = " ".join(words)
    if name not in _HARMLESS_COMMANDS + _CONNECT_COMMANDS or any(sign in rest for sign in "\\`"):
        raise script.refuse(statement)
    if name in _CONNECT_COMMANDS and words[:1] not in ([], ["-"]):
        script.database = rest.removeprefix("-reuse-previous=on ").strip('";')
