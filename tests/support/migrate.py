"""A migration tool that shares no code with the harness: it runs a file of SQL through the bare driver, once."""

import os
import sqlite3
from pathlib import Path
from urllib.parse import urlsplit


def connect(dsn):
    url = urlsplit(dsn)
    if url.scheme == "sqlite":
        return sqlite3.connect(dsn.removeprefix("sqlite:///"), isolation_level=None)
    if url.scheme == "sqlite+libsql":
        import libsql

        return libsql.connect(dsn.removeprefix("sqlite+libsql:///"), isolation_level=None)
    if url.scheme.startswith("postgresql"):
        import psycopg

        return psycopg.connect(dsn.replace("+psycopg", ""), autocommit=True)
    import pymysql

    return pymysql.connect(
        host=url.hostname,
        port=url.port,
        user=url.username,
        password=url.password,
        database=url.path[1:],
        autocommit=True,
        ssl_disabled=True,
    )


def statements(sql):
    """A semicolon ends a statement only at the end of a line."""
    return [statement for statement in f"{sql}\n".split(";\n") if statement.strip()]


def main(dsn, file, ledger="ledger"):
    connection = connect(dsn)
    cursor = connection.cursor()
    if ledger == "ledger":
        cursor.execute("CREATE TABLE IF NOT EXISTS schema_migrations (version integer)")
        cursor.execute("SELECT version FROM schema_migrations")
        if cursor.fetchall():
            return
    for statement in statements(Path(file).read_text()):
        text = statement.strip()
        if text.startswith("IF POSTURE "):
            _, _, posture, text = text.split(" ", 3)
            if os.environ.get("POSTURE") != posture:
                continue
        try:
            cursor.execute(text.removeprefix("TRY "))
        except Exception:
            if not text.startswith("TRY "):
                raise
    if ledger == "ledger":
        cursor.execute("INSERT INTO schema_migrations VALUES (2)")
    connection.close()
