"""What an upgrade can do to a SQLite file, and to no database on a server."""

import sys
from pathlib import Path

import pytest
from support.lab import SQLITE_FAMILY, codes

from harness.engines import database_at

OLD = "CREATE TABLE t (id integer PRIMARY KEY, v text);\nINSERT INTO t VALUES (1, 'a'), (2, 'é');\n"


def judged(lab, program):
    lab.write("old.sql", OLD)
    lab.write("upgrade.py", program)
    lab.write(
        "upgrade-harness.toml", f'stores = "old.sql"\n[subject]\nupgrade = "{sys.executable} upgrade.py {{path}}"'
    )
    return lab.cells()[0].result


def test_a_second_run_that_writes_only_to_the_log_is_seen(lab):
    program = """
        import os, sqlite3, sys
        file = sqlite3.connect(sys.argv[1], isolation_level=None)
        is_second = file.execute("PRAGMA journal_mode").fetchone() == ("wal",)
        file.execute("PRAGMA journal_mode = WAL")
        file.execute("INSERT INTO t (v) VALUES ('seed')")
        if is_second:
            os._exit(0)
    """
    assert codes(judged(lab, program)) == {"rerun.rows-changed t", "rows.inserted t"}


def test_rows_are_compared_across_a_change_of_encoding(lab):
    program = """
        import os, sqlite3, sys
        script = "\\n".join(sqlite3.connect(sys.argv[1]).iterdump()).replace("'a'", "'b'")
        os.remove(sys.argv[1])
        sqlite3.connect(sys.argv[1]).executescript(f"PRAGMA encoding = 'UTF-16'; {script}")
    """
    assert [found.message for found in judged(lab, program).findings] == [
        "column v changed in 1 row: id=1 was 'a', is 'b'"
    ]


@pytest.mark.parametrize("ledger", ["path.with_name('ledger')", "path.with_suffix('.ledger')"])
def test_a_ledger_beside_the_database_reaches_the_rerun_and_no_other_cell(lab, ledger):
    program = f"""
        import pathlib, sqlite3, sys
        path = pathlib.Path(sys.argv[1])
        if not {ledger}.exists():
            sqlite3.connect(path).execute("ALTER TABLE t ADD w")
            {ledger}.touch()
    """
    assert [codes(judged(lab, program)) for _ in range(2)] == [set(), set()]


@pytest.mark.parametrize("engine", SQLITE_FAMILY)
def test_a_users_folder_is_not_copied_and_a_clones_folder_goes_with_it(lab, engine):
    host = lab.shared.host(engine)
    theirs = lab.write("app/app.db", Path(lab.database(engine, OLD).name).read_bytes())
    lab.write("app/secret", "theirs")
    clone = host.clone(database_at(f"file:{theirs}"))
    path = Path(clone.name)
    assert (clone.is_scratch, list(path.parent.iterdir())) == (True, [path])
    path.with_name("ledger").touch()
    host.drop(clone)
    assert not path.parent.exists()
