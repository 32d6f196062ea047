"""Run a `.dump` or a plain script in one SQLite file, and no other."""

import logging
import re
import sqlite3
from pathlib import Path

from harness.engines.address import Address
from harness.engines.base import Database, Session
from harness.engines.script import Script, Statement
from harness.engines.sqlite import literals, versions
from harness.engines.sqlite.lexicon import LEXICON
from harness.errors import InputError
from harness.schema.tokens import tokenize

logger = logging.getLogger(__name__)

_HARMLESS_COMMANDS = (".bail", ".dbconfig", ".echo", ".header", ".headers", ".mode", ".print", ".timeout")
_FILE_PRAGMAS = ("temp_store_directory", "data_store_directory")
_SESSION_PRAGMAS = (
    *("synchronous", "journal_mode", "foreign_keys", "ignore_check_constraints", "writable_schema"),
    *("recursive_triggers", "legacy_alter_table"),
)
# SQLite makes these itself, and only some builds keep every kind of statistics.
_OWN_TABLES = re.compile(r"internal use: sqlite_(sequence|stat\d)\b|no such table: sqlite_stat\d\b")
_NEWER_SHELLS = re.compile(r"no such function: unistr\b|no such column: Inf\b")
# Lines that each put a row of constants in the same table. Nothing in one can depend on the rows before it.
_SIGNS = r"[0-9,.+()|eEX ]*"
_ROW = rf"\({_SIGNS}(?:(?:'[^'\n\0]*'|NULL|-(?!-)|char\(|replace\(|unistr\(){_SIGNS}){{0,500}}(?<=\));"
_PLAIN_INSERTS = re.compile(
    rf"""\n(INSERT INTO (?:\w+|"[^"\n\0]+"|`[^`\n\0]+`) VALUES ?){_ROW}(?:\n\1{_ROW}){{0,200}}"""
)


def restore(database: Database, script: Script) -> None:
    with database.connect() as session:
        session.execute("PRAGMA synchronous = OFF")
        session.execute("PRAGMA journal_mode = MEMORY")
        if session.engine.module == sqlite3.__name__:  # libSQL's package has no authorizer
            session.connection.set_authorizer(_this_file_only)
        if isinstance(session.connection, sqlite3.Connection):
            session.connection.create_function("unistr", 1, _unistr)
        for statement in script.statements(LEXICON):
            _run(session, script, statement)
            if statement.text.startswith("INSERT"):
                _run_plain_inserts(session, script)
        if session.connection.in_transaction:
            raise script.cut_short("its transaction has no COMMIT")
        if not isinstance(session.connection, sqlite3.Connection):
            return
        # SQLite creates a view without looking at the functions that it calls.
        problem = versions.what_ours_cannot_read(session.connection)
    if problem and (newer := versions.apsw_version()) and versions.what_apsw_cannot_read(_uri(database)) != problem:
        versions.note_writer(database.name, newer)


def _uri(database: Address) -> str:
    return Path(database.name).absolute().as_uri()


def _run(session: Session, script: Script, statement: Statement) -> None:
    if statement.is_command:
        if statement.text.split()[0] not in _HARMLESS_COMMANDS:
            raise script.refuse(statement)
        return
    try:
        if not statement.text.startswith("INSERT"):
            _check(script, statement)
        _execute(session, statement.text)
    except (sqlite3.Error, ValueError) as error:
        if not (versions.may_be_too_new(error) and _switch_to_newer(session)):
            raise _explained(script, statement, session.engine.name, error) from None
        _run(session, script, statement)


def _switch_to_newer(session: Session) -> bool:
    """For the rest of the dump. Returns whether there was a newer SQLite to switch to."""
    ours = session.connection
    if not isinstance(ours, sqlite3.Connection) or (newer := versions.apsw_version()) is None:
        return False
    settings = [f"PRAGMA {name} = {session.value(f'PRAGMA {name}')}" for name in _SESSION_PRAGMAS]
    if ours.in_transaction:
        session.execute("COMMIT")
        settings.append("BEGIN")
    ours.close()
    session.connection = versions.open_newer(_uri(session.database))
    session.connection.set_authorizer(_this_file_only)
    for setting in settings:
        session.execute(setting)
    versions.note_writer(session.database.name, newer)
    return True


def _run_plain_inserts(session: Session, script: Script) -> None:
    """`.dump` writes a statement for each row. Many rows to a statement take half the time."""
    before = script.line
    while found := script.reader.take(_PLAIN_INSERTS):
        lines, head = found[0][1:-1], found[1]
        try:
            _execute(session, lines.replace(f";\n{head}", ","))
        except (sqlite3.Error, ValueError) as error:  # it changed nothing, so one by one they show the line
            logger.debug("The rows after line %d go in one by one, after a %s.", before, type(error).__name__)
            for line, text in enumerate(lines.split(";\n"), before + 1):
                _run(session, script, Statement(text, line))
        before = script.line


def _execute(session: Session, sql: str) -> None:
    try:
        session.connection.execute(sql)
    except (sqlite3.Error, ValueError) as error:
        if _NEWER_SHELLS.search(str(error)):
            session.connection.execute(_in_plain_sql(sql))
        elif _OWN_TABLES.search(str(error)):
            logger.debug("Skipping a statement about one of SQLite's own tables: %s", error)
        else:
            raise


def _check(script: Script, statement: Statement) -> None:
    if _names_a_file(statement):
        raise ValueError("not authorized")
    if statement.words[:1] == ("ROLLBACK",) and "TO" not in statement.words:
        raise script.error(statement.line, "the dump rolls itself back. Its database was damaged.")


def _explained(script: Script, statement: Statement, engine: str, error: Exception) -> Exception:
    if isinstance(error, UnicodeError):
        return script.error(statement.line, "this is not UTF-8 text. Save the dump as UTF-8.")
    if "authoriz" in str(error):
        return script.error(statement.line, "a dump may not attach or write another file. Remove the statement.")
    failure = script.failure(statement, engine, error)
    if not (statement.is_terminated and versions.may_be_too_new(error)):
        return failure
    if needed := versions.needed_for(error):
        return versions.too_old(f"{failure}.", needed)
    if versions.apsw_version() is None:
        way_out = f"If a newer SQLite than {sqlite3.sqlite_version} wrote the dump, run pip install --upgrade apsw."
        return InputError(f"{failure}. {way_out}")
    return failure


def _names_a_file(statement: Statement) -> bool:
    """libSQL's package has no authorizer, so these are also known by their words."""
    first, text = statement.words[:1], statement.text.lower()
    redirects = first == ("PRAGMA",) and any(name in text for name in _FILE_PRAGMAS)
    return first == ("ATTACH",) or (first == ("VACUUM",) and "into" in text) or redirects


def _this_file_only(action: int, first: str | None, *_: str | None) -> int:
    # VACUUM attaches a nameless file of its own; VACUUM INTO attaches the one that it names.
    attaches = action == sqlite3.SQLITE_ATTACH and first != ""
    redirects = action == sqlite3.SQLITE_PRAGMA and (first or "").lower() in _FILE_PRAGMAS
    return sqlite3.SQLITE_DENY if attaches or redirects else sqlite3.SQLITE_OK


def _unistr(text: str) -> str:
    """The shell of SQLite 3.50 and later writes control characters with this function."""
    return text.encode("latin-1", "backslashreplace").decode("unicode_escape")


def _in_plain_sql(sql: str) -> str:
    """Some shells write infinity as a bare word, and libSQL's package takes no functions of ours."""
    tokens = tokenize(sql, "sqlite")
    for position, token in reversed(list(enumerate(tokens))):
        match tokens[position + 1 : position + 4]:
            case [_, text, end] if (token.word, text.kind, end.word) == ("UNISTR", "literal", ")"):
                sql = sql[: token.start] + literals.text(_unistr(text.text)) + sql[end.end :]
            case [after, *_] if token.word == "INF" and after.word in (",", ")") and "VALUES" in sql[: token.start]:
                sql = f"{sql[: token.start]}9e999{sql[token.end :]}"
    return sql
