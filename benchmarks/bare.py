"""What one would do without the harness: the drivers alone, and SQLAlchemy."""

import sqlite3
import warnings
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from operator import itemgetter
from typing import Any
from unittest.mock import patch

import sqlalchemy as sa

from harness.engines import Database, Session

Contents = dict[str, tuple[list[str], Sequence[Any]]]  # each table's columns and rows

_MULTI_STATEMENTS = 1 << 16


def replay(database: Database, dump: str) -> None:
    """In one batch."""
    if database.engine.dump_kind == "sqlite":
        with closing(sqlite3.connect(database.name)) as file:
            file.executescript(dump if "COMMIT;" in dump[-100:] else f"BEGIN; {dump}; COMMIT")
        return
    with closing(_engine(database, client_flag=_MULTI_STATEMENTS).raw_connection()) as server:
        cursor = server.cursor()
        cursor.execute(dump)
        while cursor.nextset():
            pass
        server.commit()


def reflect(database: Database) -> list[str]:
    """Returns the tables' names."""
    metadata = sa.MetaData()
    with _engine(database).connect() as connection, warnings.catch_warnings(action="ignore"):  # of unread indexes
        metadata.reflect(connection)
    return list(metadata.tables)


def fetch(database: Database, tables: Sequence[str]) -> Contents:
    found = {}
    with closing(_engine(database).raw_connection()) as connection:
        cursor = connection.cursor()
        for table in tables:
            cursor.execute(f"SELECT * FROM {database.engine.quote(table)}")
            found[table] = [column[0] for column in cursor.description], cursor.fetchall()
    return found


def changed(before: Contents, after: Contents) -> int:
    """How many old rows have no equal, in the columns that both sides have."""
    count = 0
    for table, (names, rows) in before.items():
        new_names, new_rows = after.get(table, (names, []))
        shared = [name for name in names if name in new_names]
        was = itemgetter(*map(names.index, shared))
        now = itemgetter(*map(new_names.index, shared))
        by_id = {row[0]: now(row) for row in new_rows}
        count += sum(by_id.get(row[0]) != was(row) for row in rows)
    return count


def _engine(database: Database, **options: int) -> sa.Engine:
    url = database.url.set(drivername="sqlite") if database.engine.dump_kind == "sqlite" else database.url
    options = {"ssl_disabled": True, **options} if database.engine.name == "mysql" else {}
    return sa.create_engine(url, connect_args=options, poolclass=sa.NullPool)


@contextmanager
def recorded(database: Database) -> Iterator[list[str]]:
    """The statements that this process sends to it."""
    sent: list[str] = []
    cursor, stream = Session._cursor, Session.stream

    def noting(original: Any) -> Any:
        def send(session: Session, sql: str) -> Any:
            if session.database.name == database.name:
                sent.append(sql)
            return original(session, sql)

        return send

    with patch.object(Session, "_cursor", noting(cursor)), patch.object(Session, "stream", noting(stream)):
        yield sent


def send(database: Database, statements: Sequence[str]) -> None:
    """On one connection of the driver's, fetching each answer."""
    with closing(database.engine.open(database, False)) as connection:
        cursor = connection.cursor()
        for statement in statements:
            cursor.execute(statement)
            if cursor.description:
                cursor.fetchall()
