"""Subjects and stores whose SQLite is newer than Python's. APSW plays the subject's."""

import sqlite3
import sys
from contextlib import closing

import apsw
import pytest
from support.lab import codes
from support.recording import record, restored

from harness.engines.sqlite import versions

OLD = """CREATE TABLE t (id integer PRIMARY KEY, a text, b text);
INSERT INTO t VALUES (1, 'x', CAST(x'ff00' AS text)), (2, 'y', 'z');
"""
VIEW = "CREATE VIEW IF NOT EXISTS v AS SELECT string_agg(a, ',') FROM t;"
NEW = [
    VIEW,
    "CREATE INDEX IF NOT EXISTS i ON t (concat(a, id));",
    "CREATE VIEW IF NOT EXISTS v AS SELECT group_concat(a ORDER BY id) FROM t;",
]
OTHER = "CREATE TABLE IF NOT EXISTS other (a);"
UPGRADERS = {
    "newer": "import apsw; apsw.Connection(path).execute(sql)",
    "ours": "sqlite3.connect(path).executescript(sql)",
}
OURS_IS_OLD = sqlite3.sqlite_version_info < (3, 44)


def judged(lab, sql, old=OLD, by="newer"):
    lab.write("old", old)
    lab.write("upgrade.py", f"import sqlite3, sys\npath, sql = sys.argv[1], {sql!r}\n{UPGRADERS[by]}")
    lab.write("upgrade-harness.toml", f'stores = "old"\n[subject]\nupgrade = "{sys.executable} upgrade.py {{path}}"')
    return lab.cells(engines=["sqlite"])[0].result


def file_of(lab, sql):
    with closing(apsw.Connection(str(lab.folder / "made.db"))) as connection:
        connection.execute(sql)
    return (lab.folder / "made.db").read_bytes()


@pytest.mark.parametrize("sql", NEW)
def test_what_only_a_newer_sqlite_reads_is_no_finding_and_harm_beside_it_is_one(lab, sql):
    assert codes(judged(lab, sql)) == set()
    harm = "DELETE FROM t WHERE id = 2; CREATE VIEW IF NOT EXISTS w AS SELECT no_such_function(a) FROM t;"
    assert codes(judged(lab, sql + harm)) == {"rows.lost t", "integrity.broken-view w"}


@pytest.mark.parametrize("sql", NEW)
@pytest.mark.parametrize("kind", ["dump", "file"])
def test_a_store_of_a_newer_sqlite_is_upgraded_and_recorded(lab, sql, kind):
    old = f"BEGIN;\n{OLD}{sql}\nCOMMIT;" if kind == "dump" else file_of(lab, OLD + sql)
    assert codes(judged(lab, OTHER, old)) == set()
    record(lab, lab.folder / "old")
    with restored(lab, "sqlite").connect(read_only=True) as session:
        assert list(session.stream("SELECT b FROM t")) == [("\udcff\0",), ("z",)]


def test_a_newer_stores_view_is_blamed_only_on_an_upgrade_that_breaks_it(lab):
    assert codes(judged(lab, OTHER, file_of(lab, OLD + VIEW), by="ours")) == set()
    assert "integrity.broken-view v" in codes(judged(lab, "DROP TABLE IF EXISTS t;" + OTHER, OLD + VIEW))


def test_a_view_that_the_subjects_own_sqlite_cannot_read_is_broken(lab):
    assert codes(judged(lab, VIEW, by="ours")) == ({"integrity.broken-view v"} if OURS_IS_OLD else set())


@pytest.mark.skipif(not OURS_IS_OLD, reason="This Python's SQLite reads all of these.")
def test_without_apsw_the_versions_are_named_only_where_they_matter(lab, monkeypatch):
    monkeypatch.setitem(sys.modules, "apsw", None)
    for sql in NEW:
        (found,) = judged(lab, sql).findings
        assert found.code == "run.error"
        assert all(word in found.message for word in (apsw.sqlite_lib_version(), sqlite3.sqlite_version, "install"))
    (found,) = judged(lab, OTHER, OLD + NEW[1]).findings
    assert (found.code, "3.44.0 or later" in found.message) == ("run.error", True)
    assert codes(judged(lab, "CREATE VIEW IF NOT EXISTS w AS SELECT gone FROM t")) == {"integrity.broken-view w"}


def test_an_apsw_that_is_too_old_gives_no_finding(lab, monkeypatch):
    monkeypatch.setattr(versions, "writer_of", lambda path: (3, 999, 0))
    (found,) = judged(lab, "CREATE VIEW v AS SELECT from_the_future(a) FROM t").findings
    assert (found.code, "3.999.0" in found.message) == ("run.error", True)
