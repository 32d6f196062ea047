"""Run a plain `pg_dump` in one scratch database, whatever databases and roles it names."""

from collections.abc import Iterator

from harness.engines.base import Database
from harness.engines.script import Lexicon, Script, Statement
from harness.engines.session import Session
from harness.schema.tokens import UnreadableError, tokenize

_CHUNK = 2**16
_HARMLESS_COMMANDS = ("restrict", "unrestrict", "set", "unset", "echo", "timing", "encoding", "pset")
_CONNECT_COMMANDS = ("c", "connect")
_OUTSIDE_THE_DATABASE = (
    *((verb, kind) for verb in ("CREATE", "DROP", "ALTER") for kind in ("DATABASE", "ROLE", "TABLESPACE")),
    ("CREATE", "USER"),
    ("GRANT",),
    ("REVOKE",),
    ("ALTER", "DEFAULT", "PRIVILEGES"),
    ("SET", "SESSION", "AUTHORIZATION"),
    ("SET", "ROLE"),
    ("SET", "DEFAULT_TABLESPACE"),
    ("SET", "TRANSACTION_TIMEOUT"),  # pg_dump 17 writes it, and older servers do not know it
    ("DROP", "EXTENSION", "IF", "EXISTS", "PLPGSQL"),
    ("DROP", "EXTENSION", "PLPGSQL"),
    ("COMMENT", "ON", "DATABASE"),
    ("COMMENT", "ON", "EXTENSION"),
    ("COMMENT", "ON", "SCHEMA"),
)


def _is_complete(text: str) -> bool:
    """A rule's actions and a BEGIN ATOMIC body hold semicolons outside any quote."""
    upper = text.lstrip()[:6].upper() == "CREATE" and text.upper()
    if not upper or not ("ATOMIC" in upper or "RULE" in upper):
        return True
    try:
        words = [token.word for token in tokenize(text, "postgres")]
    except UnreadableError:
        return True
    opened = words.count("ATOMIC") + words.count("CASE") if "BEGIN" in words else 0
    return words.count("(") <= words.count(")") and opened <= words.count("END")


LEXICON = Lexicon(
    quotes={
        r"(?<=(?<![\w$])[eE])'": r"[^'\\]*(?:(?:\\.|'')[^'\\]*)*'(?!')",
        r"(?<!(?<![\w$])[eE])'": "[^']*'",
        '"': '[^"]*"',
        r"(?<![\w$])(\$(?:[^\W\d]\w*)?\$)": r".*?\1",
    },
    signs="'\"$-/\\",
    command=r"\s*\\",
    stray_command=r"\\",
    nested_comments=True,
    is_complete=_is_complete,
    marks=(
        r"^-- PostgreSQL database dump",
        r"\bpg_catalog\.",
        r"^SET (statement_timeout|client_encoding|search_path)",
        r"^\\(c|connect|restrict) ",
        r"^COPY .* FROM stdin;",
    ),
    header="-- PostgreSQL database dump",
    footer="-- PostgreSQL database dump complete",
)


def restore(database: Database, script: Script) -> None:
    with database.connect() as session:
        session.execute("RESET ALL")
        for statement in script.statements(LEXICON):
            with script.blaming(statement, "postgres"):
                _run(session, script, statement)
        if session.connection.info.transaction_status:
            raise script.cut_short("its transaction has no COMMIT")


def _run(session: Session, script: Script, statement: Statement) -> None:
    if statement.is_command:
        name, *rest = statement.text[1:].split() or [""]
        if name not in _HARMLESS_COMMANDS + _CONNECT_COMMANDS or any(sign in "".join(rest) for sign in "\\`"):
            raise script.refuse(statement)
    elif statement.words[:1] == ("COPY",) and "STDIN" in statement.text.upper():
        with (
            session.engine.translating_errors(),
            session.connection.cursor() as cursor,
            cursor.copy(statement.encoded) as copy,
        ):
            for chunk in _chunks(script.data_until("\\.")):
                copy.write(chunk)
    elif statement.words[:3] == ("CREATE", "SCHEMA", "PUBLIC"):
        session.execute("CREATE SCHEMA IF NOT EXISTS public")
    elif not _is_outside(statement):
        session.execute(statement.encoded)


def _is_outside(statement: Statement) -> bool:
    if any(statement.words[: len(words)] == words for words in _OUTSIDE_THE_DATABASE):
        return True
    if statement.words[:1] != ("ALTER",) or "OWNER" not in statement.text.upper():
        return False
    words = [token.word for token in tokenize(statement.text, "postgres")]
    return words[-3:-1] == ["OWNER", "TO"] and "RENAME" not in words


def _chunks(lines: Iterator[str]) -> Iterator[bytes]:
    held, size = [], 0
    for line in lines:
        held.append(line)
        size += len(line)
        if size >= _CHUNK:
            yield "".join(held).encode(errors="surrogateescape")
            held, size = [], 0
    yield "".join(held).encode(errors="surrogateescape")
