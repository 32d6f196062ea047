"""What an upgrade can do to a SQLite file, and to no database on a server."""

import sys

from support.lab import codes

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
    assert codes(judged(lab, program)) == {"rerun.rows-changed t"}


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
