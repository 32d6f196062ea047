"""Run a `mysqldump` in one scratch database, whatever databases and users it names."""

import logging
import re
from collections import Counter
from dataclasses import replace
from itertools import product

from harness.engines.base import Database, Session
from harness.engines.mysql import programs, qualifiers
from harness.engines.mysql.tablespaces import without_tablespaces
from harness.engines.script import Script, Statement
from harness.engines.session import DatabaseError
from harness.errors import HarnessError
from harness.wording import counted

logger = logging.getLogger(__name__)

# A versioned comment is code to the server and a comment to a tokenizer, so these two clauses are cut as text.
_ACCOUNT = r"""(?:`(?:[^`]|``)*`|'[^']*'|"[^"]*"|[\w.%-]+)"""
_DEFINER = re.compile(rf"""\A([^'"`(]*?)\bDEFINER\s*=\s*{_ACCOUNT}(?:@{_ACCOUNT}|\(\))?""", re.I)
_RETIRED_MODE = re.compile(r",NO_AUTO_CREATE_USER|NO_AUTO_CREATE_USER,?")
_OUTSIDE_THE_DATABASE = (
    *product(("CREATE", "DROP", "ALTER"), ("DATABASE", "SCHEMA")),
    *product(("START", "STOP", "RESET"), ("REPLICA", "SLAVE")),
    *((verb, "TABLESPACE") for verb in ("CREATE", "DROP", "ALTER")),
    ("FLUSH",),
    ("CHANGE",),
    ("SET", "@@GLOBAL.GTID_PURGED"),
    ("SET", "@@SESSION.SQL_LOG_BIN"),
    ("SET", "@@SQL_LOG_BIN"),
    ("SET", "SESSION", "SQL_LOG_BIN"),
    ("SET", "SQL_LOG_BIN"),
)
_ACCOUNTS = (
    *product(("CREATE", "DROP", "ALTER"), ("USER", "ROLE")),
    ("GRANT",),
    ("REVOKE",),
    ("SET", "PASSWORD"),
    ("SET", "DEFAULT", "ROLE"),
)
_SERVER_SETTING = re.compile(r"(@@)?(GLOBAL|PERSIST|PERSIST_ONLY)\b")
_FEDERATED = re.compile(r"\bENGINE\s*=?\s*\W?FEDERATED\b", re.I)
_SYSTEM_DATABASES = ("mysql", "information_schema", "performance_schema", "sys")
_OWN_TABLES = "SELECT lower(table_name) FROM information_schema.tables WHERE table_schema = DATABASE()"
_READING_SETTINGS = ("sql_mode", "character_set_client", "collation_connection")  # a program keeps them
_UNKNOWN_TABLE, _NOT_LOCKED = "1051", "1100"
_DENIED = ("1044", "1045", "1142", "1143", "1227", "1370")
_NEEDS_RIGHTS = (
    "A dump has rights on its own database alone, under --superuser too. Remove the statement from the dump, or if "
    "it names the dump's own database, start the dump with USE and that name"
)
_HEAD = 200  # characters of an INSERT that are enough to hold its table's name
_OPENS, _CLOSES = [("START", "TRANSACTION"), ("BEGIN",)], [("COMMIT",), ("ROLLBACK",)]


def restore(login: Database, admin: Database, script: Script) -> None:
    """The dump's text runs as `login`. `admin` is the same database, for what we do on the dump's behalf."""
    with login.connect() as session:
        _MysqlRestore(session, admin, script).run()


class _MysqlRestore:
    def __init__(self, session: Session, admin: Database, script: Script) -> None:
        self.session, self.admin, self.script = session, admin, script
        self.shown_database = ""  # the dump's own, where no USE gives it
        self.is_open = False  # a transaction. The server cannot tell us, for every CREATE commits
        self.skipped: Counter[str] = Counter()

    def run(self) -> None:
        session, script = self.session, self.script
        session.execute("SET sql_mode = DEFAULT")
        programs.allow_keyless_tables(session)
        session.connection.encoding = "latin1"  # answers come in the dump's character set, and this reads any
        for statement in script.statements(session.engine.lexicon):
            try:
                self._take(_with_plain_comments(statement))
            except DatabaseError as error:
                raise self._explained(statement, error) from None
        if self.is_open:
            raise script.cut_short("its transaction has no COMMIT")
        session.execute("COMMIT")
        for kind, count in self.skipped.items():
            script.notify(f"{script.name}: skipped {counted(count, f'{kind} statement')}.")

    def _take(self, statement: Statement) -> None:
        words = statement.words
        if statement.is_command or words[:1] == ("USE",):
            _run_client_command(self.script, statement)
        elif statement.starts_with(_OUTSIDE_THE_DATABASE):
            if words[:2] in (("CREATE", "DATABASE"), ("CREATE", "SCHEMA")) and not self.shown_database:
                self.shown_database = _created_database(statement)
        elif statement.starts_with(_ACCOUNTS):
            self.skipped["account or grant"] += 1
        elif words[:1] == ("SET",) and _SERVER_SETTING.match(" ".join(words[1:])):
            self.skipped["server setting"] += 1
        elif "TABLE" in words[:3] and _FEDERATED.search(statement.text):
            raise self.script.error(statement.line, "a FEDERATED table is in another database. Remove it.")
        else:
            self.script.keep_to_one_database(statement)
            if statement.starts_with(_OPENS + _CLOSES):
                self.is_open = statement.starts_with(_OPENS)
            self._run(self._requalified(_portable(statement)))

    def _requalified(self, statement: Statement) -> Statement:
        own = self.script.database or self.shown_database or self.script.dumped_database
        if not own:
            own = self.shown_database = self._database_shown_by(statement)
        if not own or own.lower() in _SYSTEM_DATABASES:
            return statement
        scratch = self.session.quote(self.session.database.name)
        return Statement(qualifiers.requalified(statement.text, own, scratch), statement.line)

    def _database_shown_by(self, statement: Statement) -> str:
        """The one in which it creates or drops something, or in which it names a table that the dump has made."""
        text = statement.text[:_HEAD] if statement.words[:1] in (("INSERT",), ("REPLACE",)) else statement.text
        if "." not in text:
            return ""
        for database, name in qualifiers.qualified_objects(text):
            if database.lower() in _SYSTEM_DATABASES:
                continue
            is_target = statement.words[:1] in (("CREATE",), ("DROP",)) and qualifiers.is_first_object(text, database)
            if is_target or name.lower() in self._tables():
                return database
        return ""

    def _tables(self) -> list[str]:
        return self.session.values(_OWN_TABLES)

    def _run(self, statement: Statement, *, may_unlock: bool = True) -> None:
        try:
            _execute(self.session, statement)
        except DatabaseError as error:
            if error.code == programs.UNDECLARED and (text := programs.declared_as_reading(statement.text)):
                self._run(Statement(text, statement.line))
                self.script.notify(
                    f"{self.script.name}, line {statement.line}: the server's binary log is on, so this function "
                    "is declared READS SQL DATA. To keep it as it is, set log_bin_trust_function_creators = 1."
                )
            elif error.code == _UNKNOWN_TABLE and statement.words[:1] == ("DROP",) and not self._tables():
                logger.debug("Line %d of %s drops nothing: %s", statement.line, self.script.name, error)
            elif error.code == _NOT_LOCKED and may_unlock:  # mariadb-dump does not lock a default's sequence
                self.session.execute("UNLOCK TABLES")
                self._run(statement, may_unlock=False)
            elif error.code != programs.NEEDS_SUPER or not self._create_as_admin(statement):
                raise

    def _create_as_admin(self, statement: Statement) -> bool:
        """False if it is no trigger or function of this database, or the administrator may not create it either."""
        text = programs.with_definer(statement.text, str(self.session.database.url.username), self.session)
        if text is None:
            return False
        settings = {name: self.session.value(f"SELECT @@{name}") for name in _READING_SETTINGS}
        self.session.execute("UNLOCK TABLES")
        with self.admin.connect() as admin:
            admin.execute("SET " + ", ".join(f"{name} = {admin.literal(value)}" for name, value in settings.items()))
            try:
                admin.execute(Statement(text, statement.line).encoded)
            except DatabaseError as error:
                if error.code not in _DENIED:
                    raise
                logger.debug("The server's user may not create it either: %s", error)
                return False
        return True

    def _explained(self, statement: Statement, error: DatabaseError) -> HarnessError:
        if remedy := self.session.engine.remedy(error):
            return self.script.servers_fault(statement, error, remedy)
        if error.code in _DENIED:
            error = DatabaseError(f"{str(error)[:300]}. {_NEEDS_RIGHTS}.")
        elif advice := self.session.engine.advice_on(statement.text, error):
            error = DatabaseError(f"{str(error)[:300]}. {advice}.")
        return self.script.failure(statement, self.session.engine.name, error)


def _with_plain_comments(statement: Statement) -> Statement:
    """MariaDB runs /*M! as it runs /*!, and only the second shows what kind of statement it holds."""
    if statement.text.startswith("/*M!"):
        return replace(statement, text=f"/*!{statement.text.removeprefix('/*M!')}")
    return statement


def _created_database(statement: Statement) -> str:
    for token in qualifiers.tokens_of(statement.text)[2:]:
        if token.word not in ("IF", "NOT", "EXISTS"):
            return token.name
    return ""


def without_definer(text: str) -> str:
    return _DEFINER.sub(r"\1", text, count=1)


def _execute(session: Session, statement: Statement) -> None:
    with session.engine.translating_errors(), session.connection.cursor() as cursor:
        cursor.execute(statement.encoded)
        has_warnings = cursor.warning_count
    # A dump turns strict mode off, and then the server cuts a text at its first bad byte.
    for _, _, warning in session.connection.show_warnings() if has_warnings else ():
        if warning.startswith("Incorrect string value"):
            raise DatabaseError(f"{warning}. Save the dump in the character set that its SET NAMES gives")


def _run_client_command(script: Script, statement: Statement) -> None:
    name, *arguments = statement.text.split()
    if statement.words[:1] == ("USE",):
        script.database = _used_database(statement.text.removesuffix(script.delimiter))
    elif name.upper() != "DELIMITER":
        raise script.refuse(statement)
    elif not arguments or any(sign in arguments[0] for sign in "\\'\"`"):
        raise script.error(statement.line, "DELIMITER needs a word after it, with no quote or backslash.")
    else:
        script.delimiter = arguments[0]


def _used_database(text: str) -> str:
    names = [token.name for token in qualifiers.tokens_of(text)[1:] if token.name]
    if len(names) == 1:
        return names[0]
    return text[len("USE") :].strip("`'; \t\n")  # the client also takes a bare name such as my-shop


def _portable(statement: Statement) -> Statement:
    if statement.words[:1] == ("CREATE",) and "TABLE" not in statement.words[1:3]:
        return Statement(without_definer(statement.text), statement.line)
    if statement.words[:1] == ("CREATE",):
        return Statement(without_tablespaces(statement.text), statement.line)
    if statement.words[:2] == ("SET", "SQL_MODE"):
        return Statement(_RETIRED_MODE.sub("", statement.text), statement.line)
    return statement
