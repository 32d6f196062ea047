"""A cell of 1,100 tables against one of 110. The upgrade adds a column to every tenth.

python -m benchmarks.tables [ENGINE ...]
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.cell import first_cell
from benchmarks.measuring import ENGINES, Ratio, medians, show
from harness.api import Run

SUITE = """
stores = "old.sql"
[subject]
preload = ["subject"]
upgrade = { call = "subject:upgrade" }
fresh = { call = "subject:fresh" }
[tenant]
column = "org"
"""
SUBJECT = """
from harness.engines import database_at

def upgrade(url):
    with database_at(url).connect() as session:
        if "memo" not in session.columns_of("t0"):
            for statement in open("upgrade.sql"):
                session.execute(statement)

def fresh(url):
    with database_at(url).connect() as session, session.transaction():
        for statement in open("old.sql"):
            session.execute(statement)
    upgrade(url)
"""


def table(number: int) -> str:
    parent = f", FOREIGN KEY (parent) REFERENCES t{number - 1} (id)" * (number % 10 > 0)
    rows = ", ".join(f"({row}, 'acme', 'name {row}', {row}, {row * 7})" for row in range(1, 6))
    return (
        f"CREATE TABLE t{number} (id integer PRIMARY KEY, org varchar(40) NOT NULL, name varchar(80), parent integer, "
        f"cents{number} bigint DEFAULT 0, UNIQUE (org, name){parent});\nINSERT INTO t{number} VALUES {rows};\n"
    )


def run_of(tables: int, engine: str, folder: Path) -> Run:
    folder.mkdir()
    files = {
        "old.sql": "".join(map(table, range(tables))),
        "upgrade.sql": "".join(f"ALTER TABLE t{number} ADD COLUMN memo text\n" for number in range(0, tables, 10)),
        "subject.py": SUBJECT,
        "upgrade-harness.toml": SUITE,
    }
    for name, text in files.items():
        (folder / name).write_text(text)
    return Run({"engines": engine}, folder=folder)


def ratio(engine: str) -> Ratio:
    with (
        tempfile.TemporaryDirectory() as folder,
        run_of(1100, engine, Path(folder, "many")) as many,
        run_of(110, engine, Path(folder, "few")) as few,
    ):
        large, small = medians(3, lambda: first_cell(many), lambda: first_cell(few))
    return Ratio(f"A cell of 1,100 tables on {engine}", large, "110 tables", small, 12)


if __name__ == "__main__":
    show(map(ratio, sys.argv[1:] or ENGINES))
