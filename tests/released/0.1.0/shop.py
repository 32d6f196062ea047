"""Release 2 of a small shop. It runs its SQL through the bare drivers."""

import sqlite3
from urllib.parse import urlsplit

UPGRADE = [
    "UPDATE customer SET org_id = (SELECT max(org_id) FROM invoice WHERE customer_id = customer.id) WHERE org_id IS NULL",
    "ALTER TABLE customer RENAME COLUMN name TO full_name",
    "CREATE TABLE contact (customer_id integer PRIMARY KEY, address varchar(60))",
    "INSERT INTO contact SELECT id, email FROM customer",
    "ALTER TABLE customer DROP COLUMN email",
    "ALTER TABLE customer DROP COLUMN fax",
    "DELETE FROM invoice WHERE state = 'void'",
    "UPDATE invoice SET total = total * 100",
    "INSERT INTO shop_version VALUES (2)",
]


def connect(url):
    parts = urlsplit(url)
    if parts.scheme == "sqlite":
        return sqlite3.connect(parts.path[1:], isolation_level=None)
    if parts.scheme == "postgresql":
        import psycopg

        return psycopg.connect(url, autocommit=True)
    import pymysql

    login = {"user": parts.username, "password": parts.password, "database": parts.path[1:]}
    return pymysql.connect(host=parts.hostname, port=parts.port, autocommit=True, **login)


def upgrade(url):
    cursor = connect(url).cursor()
    cursor.execute("CREATE TABLE IF NOT EXISTS shop_version (version integer)")
    cursor.execute("SELECT version FROM shop_version")
    if not cursor.fetchall():
        for statement in UPGRADE:
            cursor.execute(statement)
