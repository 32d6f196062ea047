"""Subjects for the crash and race trials. Each is a Python body that gets `run`, `connection` and `url`."""

import json
import textwrap
from pathlib import Path

from harness.engines import get_engine
from support import migrate
from support.lab import in_dialect

_HEAD = """\
import datetime, fcntl, os, random, sys, time, uuid
from migrate import connect

def main(url):
    connection = connect(url)
    def run(sql):
        cursor = connection.cursor()
        cursor.execute(sql)
        return [tuple(row) for row in cursor.fetchall()] if cursor.description else []
"""
OLD = """
    CREATE TABLE account (id SERIAL, cents integer);
    INSERT INTO account (cents) VALUES (5), (7);
    CREATE TABLE schema_migrations (version integer);
"""
UNLESS_DONE = 'if run("SELECT * FROM schema_migrations"): return\n'
STAMP = 'run("INSERT INTO schema_migrations VALUES (2)")\n'
REWRITE = '[[rewrite]]\ntable = "account"\ncolumns = ["cents"]\nreason = "A new unit."\n'

ADD_COLUMNS = """
run("ALTER TABLE account ADD COLUMN note text")
run("ALTER TABLE account ADD COLUMN memo text")
"""
SCALE = 'run("UPDATE account SET cents = cents * 100")\n'


def once(body):
    return UNLESS_DONE + body + STAMP


def atomic(body):
    return f'{UNLESS_DONE}run("BEGIN")\n{body}{STAMP}run("COMMIT")\n'


def write_suite(lab, engine, old, body, more=""):
    lab.write("old.sql", in_dialect(old, engine))
    lab.write("migrate.py", Path(migrate.__file__).read_text())
    serial = in_dialect("SERIAL", engine)
    lab.write("subject.py", _HEAD + textwrap.indent(textwrap.dedent(body).replace("SERIAL", serial), "    "))
    preload = json.dumps(["subject", get_engine(engine).module])
    head = f'stores = "old.sql"\nengines = ["{engine}"]\n[subject]\npreload = {preload}\ntimeout = 60\n'
    lab.write("upgrade-harness.toml", head + 'upgrade = { call = "subject:main" }\n' + textwrap.dedent(more))


def tried(lab, subject=None, **trials):
    """The one cell's result. Its points run one at a time unless `jobs` says otherwise."""
    (run,) = lab.cells(**(subject or {}), **{"jobs": 1} | trials)
    return run.result


def story(result):
    return "\n".join(f"{found.code}: {found.message}" for found in result.findings)
