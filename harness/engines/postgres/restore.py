"""Run a plain `pg_dump` in one scratch database, whatever databases and roles it names."""

import re
import selectors
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

from harness.engines.database import Database
from harness.engines.script import Lexicon, Script, Statement
from harness.engines.session import DatabaseError, Session
from harness.schema.tokens import UnreadableError, tokenize

_END_OF_LINE = re.compile(r"[^\S\n]*(--.*)?(\n|\Z)")
_END_OF_ROWS = re.compile(r"\\\.(?<![^\n]\\\.)\r*(\n|\Z)")  # its line's start is tested second, which is faster
_HARMLESS_COMMANDS = ("restrict", "unrestrict", "set", "unset", "echo", "timing", "encoding", "pset")
_CONNECT_COMMANDS = ("c", "connect")
_OUTSIDE_THE_DATABASE = (
    *((verb, kind) for verb in ("CREATE", "DROP", "ALTER") for kind in ("DATABASE", "ROLE", "USER", "TABLESPACE")),
    ("ALTER", "SYSTEM"),
    ("UPDATE", "PG_CATALOG.PG_DATABASE"),
    ("GRANT",),
    ("REVOKE",),
    ("ALTER", "DEFAULT", "PRIVILEGES"),
    ("SET", "SESSION", "AUTHORIZATION"),
    ("SET", "ROLE"),
    ("SET", "DEFAULT_TABLESPACE"),
    ("SET", "TRANSACTION_TIMEOUT"),  # pg_dump 17 writes it, and older servers do not know it
    ("DROP", "EXTENSION", "IF", "EXISTS", "PLPGSQL"),
    ("DROP", "EXTENSION", "PLPGSQL"),
    *(("COMMENT", "ON", kind) for kind in ("DATABASE", "ROLE", "TABLESPACE", "EXTENSION", "SCHEMA")),
)


def _words(text: str) -> list[str]:
    """None if it cannot be read, and then the server has its say."""
    try:
        return [token.word for token in tokenize(text, "postgres")]
    except UnreadableError:
        return []


def _is_complete(text: str) -> bool:
    """A rule's actions and a BEGIN ATOMIC body hold semicolons outside any quote."""
    upper = text[:6].upper() == "CREATE" and text.upper()
    if not upper or not ("ATOMIC" in upper or "RULE" in upper):
        return True
    words = _words(text)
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


def restore(database: Database, script: Script) -> None:
    with database.connect() as session:
        session.execute("RESET ALL")
        has_created = False
        for statement in script.statements(LEXICON):
            if statement.is_command:
                _obey(script, statement)
            elif not _is_outside(statement):
                script.keep_to_one_database(statement)
                has_created = has_created or statement.words[:1] == ("CREATE",)
                # pg_dump --clean starts by dropping what an empty database lacks.
                cleans = script.is_from_tool and not has_created and _drops(statement)
                with suppress(DatabaseError) if cleans else script.blaming(statement, "postgres"):
                    _run(session, script, statement)
        if session.connection.info.transaction_status:
            raise script.cut_short("its transaction has no COMMIT")


def _obey(script: Script, statement: Statement) -> None:
    name, *words = statement.text[1:].split() or [""]
    rest = " ".join(words)
    if name not in _HARMLESS_COMMANDS + _CONNECT_COMMANDS or any(sign in rest for sign in "\\`"):
        raise script.refuse(statement)
    if name in _CONNECT_COMMANDS and words[:1] not in ([], ["-"]):
        script.database = rest.removeprefix("-reuse-previous=on ").strip('";')


def _run(session: Session, script: Script, statement: Statement) -> None:
    if statement.words[:1] == ("COPY",) and "STDIN" in _words(statement.text):
        _copy(session, statement, _rows(script))
    elif statement.text == "CREATE SCHEMA public":
        session.execute("CREATE SCHEMA IF NOT EXISTS public")
    else:
        session.execute(statement.encoded)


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


def _is_outside(statement: Statement) -> bool:
    if statement.starts_with(_OUTSIDE_THE_DATABASE):
        return True
    if statement.words[:1] != ("ALTER",) or "OWNER" not in statement.text.upper():
        return False
    words = _words(statement.text)
    return words[-3:-1] == ["OWNER", "TO"] and "RENAME" not in words


def _drops(statement: Statement) -> bool:
    return statement.words[:1] == ("DROP",) or (statement.words[:1] == ("ALTER",) and "DROP" in _words(statement.text))
