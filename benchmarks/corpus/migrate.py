"""Run a file of SQL as a careful tool would: each transaction commits together with its row in the ledger."""

import re
from collections.abc import Iterator
from pathlib import Path

import psycopg

_PIECE = re.compile(r"/\*.*?\*/|--[^\n]*|\$\$.*?\$\$|'[^']*'|.", re.S)
_RUNS_ALONE = re.compile(r"^(SET|VACUUM)\b|\bCONCURRENTLY\b")


def statements(text: str) -> Iterator[str]:
    statement = ""
    for piece in _PIECE.findall(text):
        if piece == ";":
            yield statement.strip()
            statement = ""
        elif not piece.startswith(("--", "/*")):
            statement += piece


def main(dsn: str, file: str) -> None:
    """A retry goes on after the last transaction, so it repeats the statements that cannot be in one."""
    script = list(statements(Path(file).read_text()))
    with psycopg.connect(dsn, autocommit=True) as connection:
        done = {version for (version,) in connection.execute("SELECT version FROM schema_migrations")}
        last = max((number for number in range(len(script) + 1) if str(number) in done), default=-1)
        is_in_transaction = False
        for number, statement in enumerate(script):
            stamp = f"INSERT INTO schema_migrations VALUES ('{number}')"
            if number <= last and not re.match(r"SET (?!LOCAL)", statement):
                continue
            if statement == "COMMIT":
                steps = [stamp, statement]
            elif is_in_transaction or statement == "BEGIN" or _RUNS_ALONE.search(statement):
                steps = [statement]
            else:
                steps = ["BEGIN", statement, stamp, "COMMIT"]
            is_in_transaction = statement == "BEGIN" or (is_in_transaction and statement != "COMMIT")
            for step in steps:
                connection.execute(step)
        if last < len(script):
            connection.execute(f"INSERT INTO schema_migrations VALUES ('{len(script)}')")
