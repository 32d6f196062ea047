"""Run a `mysqldump` in one scratch database, whatever databases and users it names."""

import re

from harness.engines.database import Database
from harness.engines.script import Lexicon, Script, Statement
from harness.engines.session import DatabaseError, Session

# A versioned comment is code to the server and a comment to a tokenizer, so these two clauses are cut as text.
_ACCOUNT = r"""(?:`(?:[^`]|``)*`|'[^']*'|"[^"]*"|[\w.%-]+)"""
_DEFINER = re.compile(rf"""\A([^'"`(]*?)\bDEFINER\s*=\s*{_ACCOUNT}(?:@{_ACCOUNT}|\(\))?""", re.I)
_RETIRED_MODE = re.compile(r",NO_AUTO_CREATE_USER|NO_AUTO_CREATE_USER,?")
_OUTSIDE_THE_DATABASE = (
    *((verb, kind) for verb in ("CREATE", "DROP", "ALTER") for kind in ("DATABASE", "SCHEMA", "USER")),
    *((verb, kind) for verb in ("START", "STOP") for kind in ("REPLICA", "SLAVE")),
    ("GRANT",),
    ("REVOKE",),
    ("FLUSH",),
    ("CHANGE",),
    ("SET", "@@GLOBAL.GTID_PURGED"),
    ("SET", "GLOBAL"),
    ("SET", "@@SESSION.SQL_LOG_BIN"),
)
_OPENS, _CLOSES = [("START", "TRANSACTION"), ("BEGIN",)], [("COMMIT",), ("ROLLBACK",)]

HEADER = "-- MySQL dump, written by upgrade-harness"
LEXICON = Lexicon(
    quotes={"'": r"[^'\\]*(?:\\.[^'\\]*)*'", '"': r'[^"\\]*(?:\\.[^"\\]*)*"', "`": "[^`]*`"},
    signs="'\"`#-/\\",
    command=r"(delimiter|source|system|tee|pager|connect)(?!\S)|use[ \t][^;\n]*;?[ \t]*$|\\",
    stray_command=r"\\[^N]",
    line_comment=r"#|--(?!\S)",
    allows_nul=True,
    block_comment=r"/\*(?!!(?!999999))",
    headers=("-- MySQL dump 1", "-- MariaDB dump 1", HEADER),
    footer="-- Dump completed",
)


def restore(database: Database, script: Script) -> None:
    with database.connect() as session:
        session.execute("SET sql_mode = DEFAULT")
        session.connection.encoding = "latin1"  # answers come in the dump's character set, and this reads any
        is_open = False  # the server cannot tell us, for every CREATE commits
        for statement in script.statements(LEXICON):
            if statement.is_command or statement.words[:1] == ("USE",):
                _obey(script, statement)
            elif not statement.starts_with(_OUTSIDE_THE_DATABASE):
                script.keep_to_one_database(statement)
                if statement.starts_with(_OPENS + _CLOSES):
                    is_open = statement.starts_with(_OPENS)
                with script.blaming(statement, "mysql"):
                    _run(session, _portable(statement))
        if is_open:
            raise script.cut_short("its transaction has no COMMIT")
        session.execute("COMMIT")


def without_definer(text: str) -> str:
    return _DEFINER.sub(r"\1", text, count=1)


def _run(session: Session, statement: Statement) -> None:
    with session.engine.translating_errors(), session.connection.cursor() as cursor:
        cursor.execute(statement.encoded)
        has_warnings = cursor.warning_count
    # A dump turns strict mode off, and then the server cuts a text at its first bad byte.
    for _, _, warning in session.connection.show_warnings() if has_warnings else ():
        if warning.startswith("Incorrect string value"):
            raise DatabaseError(f"{warning}. Save the dump in the character set that its SET NAMES gives")


def _obey(script: Script, statement: Statement) -> None:
    name, *arguments = statement.text.split()
    if statement.words[:1] == ("USE",):
        script.database = statement.text[len("USE") :].removesuffix(script.delimiter).strip("`; \t\n")
    elif name.upper() != "DELIMITER":
        raise script.refuse(statement)
    elif not arguments or any(sign in arguments[0] for sign in "\\'\"`"):
        raise script.error(statement.line, "DELIMITER needs a word after it, with no quote or backslash.")
    else:
        script.delimiter = arguments[0]


def _portable(statement: Statement) -> Statement:
    if statement.words[:1] == ("CREATE",) and "TABLE" not in statement.words[1:3]:
        return Statement(without_definer(statement.text), statement.line)
    if statement.words[:2] == ("SET", "SQL_MODE"):
        return Statement(_RETIRED_MODE.sub("", statement.text), statement.line)
    return statement
