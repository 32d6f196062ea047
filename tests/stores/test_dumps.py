"""Dumps as the engines' tools write them and as people save them."""

import bz2
import gzip
import json
import lzma
import shutil
import sqlite3
import subprocess
from contextlib import closing
from itertools import chain, repeat

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.awkward import client_program, native_dump
from support.lab import FIXTURES

from harness.engines import DatabaseError, get_engine
from harness.engines.script import Script
from harness.errors import InputError
from harness.schema.diff import diff
from harness.stores.store import find_stores, load_store

AWKWARD = 'it\'s; -- a /* b */ \\ $$ "c"\nCOMMIT;\n\\.\n.shell é😀'

SQLITE_DUMP = """PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE t (id integer PRIMARY KEY, "a;b" text); -- the only table
INSERT INTO t VALUES(1,'two
lines; é');
CREATE TRIGGER g AFTER INSERT ON t BEGIN
  SELECT CASE WHEN 1 THEN 2 END; SELECT 3;
END;
COMMIT;
"""
SAVED = {
    "as it is": str.encode,
    "gzip": lambda text: gzip.compress(text.encode()),
    "bzip2": lambda text: bz2.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode()),
    "with a BOM": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "no last newline": lambda text: text.rstrip().encode(),
    "no last semicolon": lambda text: text.rstrip(";\n").encode(),
}


def restored(lab, content, engine=None, name="dump"):
    store = load_store(lab.write(name, content), [engine] if engine else [])
    (found,) = store.dumps
    return lab.shared.restore(store, engine or found, superuser=False)


@pytest.mark.parametrize("how", SAVED)
def test_a_dump_gives_the_same_rows_however_it_was_saved(lab, how):
    database = restored(lab, SAVED[how](SQLITE_DUMP))
    assert lab.run(database, "SELECT * FROM t") == [(1, "two\nlines; é")]
    assert [trigger.name for trigger in lab.catalog(database).of_kind("trigger")] == ["g"]


def test_a_real_pg_dump_comes_back_whole(lab):
    original = lab.database(
        "postgres",
        """
        CREATE SCHEMA s;
        CREATE TYPE mood AS ENUM ('a', 'b');
        CREATE TABLE s.t (id serial PRIMARY KEY, v varchar(99) CHECK (v NOT IN ('x', 'y')), m mood, b bytea);
        CREATE INDEX ON s.t (id) WHERE v IN ('p', 'q');
        CREATE VIEW v AS SELECT id FROM s.t WHERE v IN ('p', 'q');
        CREATE FUNCTION f() RETURNS int LANGUAGE plpgsql AS $f$ BEGIN RETURN 1; /* a; */ END $f$;
        CREATE FUNCTION g() RETURNS int BEGIN ATOMIC SELECT CASE WHEN true THEN 1 END; SELECT 2; END;
        CREATE RULE r AS ON DELETE TO s.t DO ALSO (NOTIFY one; NOTIFY two);
        GRANT SELECT ON s.t TO PUBLIC;
        """,
    )
    with original.connect() as session:
        session.execute(f"INSERT INTO s.t (v, b) VALUES ({session.literal(AWKWARD)}, '\\x00ff'), (NULL, NULL)")
    for flags in ([], ["--inserts", "--clean"], ["--create", "--clean"]):
        dump = native_dump(original, *flags)
        copy = restored(lab, dump.replace(original.url.username.encode(), b"a_role_that_does_not_exist"))
        assert lab.run(copy, "SELECT v, b FROM s.t ORDER BY id") == [(AWKWARD, b"\0\xff"), (None, None)]
        assert diff(lab.catalog(copy), lab.catalog(original)) == []


@pytest.mark.parametrize("pack", [bytes, pytest.param(lzma.compress, marks=pytest.mark.nightly)])
def test_pg_dumps_custom_format_comes_back_whole_unless_it_is_cut(lab, pack):
    original = lab.database("postgres", "CREATE TABLE t AS SELECT md5(n::text) FROM generate_series(1, 999) n")
    archive = native_dump(original, "--format=custom")
    assert lab.run(restored(lab, pack(archive)), "TABLE t") == lab.run(original, "TABLE t")
    with pytest.raises(InputError, match="dump is cut short or damaged"):
        restored(lab, pack(archive[: len(archive) // 2]))


def test_a_real_mysqldump_comes_back_whole(lab):
    original = lab.database(
        "mysql",
        """
        CREATE TABLE t (id SERIAL, v varchar(99), b blob, CHECK (v <> 'it''s'), KEY ((concat(v, 'x'))));
        CREATE VIEW w AS SELECT id FROM t;
        CREATE TRIGGER g BEFORE UPDATE ON t FOR EACH ROW BEGIN SET NEW.v = 'a;b'; SET NEW.b = NULL; END;
        CREATE PROCEDURE p() BEGIN SELECT 1; SELECT 2; END;
        """,
    )
    with original.connect() as session:
        session.insert("t", {"v": AWKWARD, "b": b"\0\xff'\\\n"})
    environment, (_, *where, name) = original.engine.server_spec.client(original.url)
    flags = ["--no-defaults", "--routines", "--no-tablespaces", "--add-drop-database", *where, "--databases", name]
    dump = subprocess.check_output([client_program("mysql", "mysqldump"), *flags], env=environment)
    copy = restored(lab, dump.replace(original.url.username.encode(), b"nobody"))
    assert lab.run(copy, "SELECT v, b FROM t") == lab.run(original, "SELECT v, b FROM t") == [(AWKWARD, b"\0\xff'\\\n")]
    assert diff(lab.catalog(copy), lab.catalog(original)) == []


@pytest.mark.nightly
def test_a_servers_dump_gives_the_same_rows_however_it_was_saved(lab, server_engine):
    original = lab.database(server_engine, "CREATE TABLE t (v text);\nINSERT INTO t VALUES ('two\nlines é'), (NULL)")
    usual, latin1 = {
        "postgres": ([], "--encoding=LATIN1"),
        "mysql": (["--no-defaults", "--no-tablespaces"], "--default-character-set=latin1"),
    }[server_engine]
    text = native_dump(original, *usual).decode()
    for content in (native_dump(original, *usual, latin1), *(save(text) for save in SAVED.values())):
        assert lab.run(restored(lab, content), "SELECT v FROM t") == [("two\nlines é",), (None,)]


def test_pythons_iterdump_comes_back_whole(lab):
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript(SQLITE_DUMP)
        dump = "\n".join(connection.iterdump())
    assert lab.run(restored(lab, dump), "SELECT * FROM t") == [(1, "two\nlines; é")]


@pytest.mark.parametrize("engine", ["sqlite", "libsql"])
def test_what_newer_sqlite_shells_write_loads(lab, engine):
    dump = r"""
        CREATE TABLE t (id integer PRIMARY KEY AUTOINCREMENT, v);
        INSERT INTO t VALUES(1,unistr('a\u000a\\n€'));
        INSERT INTO t VALUES(2,-Inf);
        INSERT INTO t VALUES(3,'Inf, unistr(''x'')');
        ANALYZE sqlite_schema;
        INSERT INTO sqlite_stat4 VALUES('t','i','1','0','0',x'0209');
        CREATE TABLE IF NOT EXISTS sqlite_sequence(name,seq);
        """
    found = lab.run(restored(lab, dump, engine), "SELECT v FROM t")
    assert found == [("a\n\\n€",), (float("-inf"),), ("Inf, unistr('x')",)]


@pytest.mark.parametrize(
    "dump",
    [
        "/*M!999999\\- enable the sandbox mode */\n-- MariaDB dump 10.19\nCHANGE MASTER TO MASTER_USE_GTID=slave_pos;\n"
        "/*!50003 SET sql_mode = 'NO_AUTO_CREATE_USER,NO_ENGINE_SUBSTITUTION' */ ;\nBODY-- Dump completed\n",
        "SET @@SESSION.SQL_LOG_BIN= 0;\nSET @@GLOBAL.GTID_PURGED=/*!80000 '+'*/ 'a:1-5,\nb:1';\nSTOP REPLICA;\nBODY",
        "-- phpMyAdmin SQL Dump\n-- Host: localhost\nSTART TRANSACTION;\nBODYCOMMIT;\n",
        "create /* it */ database shop; use shop; DELIMITER_LINES\nBODY",
    ],
    ids=["MariaDB", "GTID", "phpMyAdmin", "by hand"],
)
def test_what_other_mysql_tools_write_loads(lab, dump):
    body = "CREATE TABLE t (a text);\nINSERT INTO t VALUES ('é');\nCREATE VIEW v AS SELECT a, 'DEFINER=x' b FROM t;\n"
    dump = dump.replace("BODY", body).replace("DELIMITER_LINES", "\nDELIMITER $$\nUSE `shop`$$\nDELIMITER ;")
    assert lab.run(restored(lab, dump, "mysql"), "SELECT * FROM v") == [("é", "DEFINER=x")]


def test_a_sqlite_file_is_read_with_its_wal_and_left_as_it_was(lab):
    with closing(sqlite3.connect(lab.folder / "live", isolation_level=None)) as live:
        live.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (a); INSERT INTO t VALUES (1);")
        (lab.folder / "saved").mkdir()
        for suffix in ("", "-wal"):
            shutil.copy(lab.folder / f"live{suffix}", lab.folder / f"saved/my #1?.db{suffix}")
    before = {path: path.read_bytes() for path in (lab.folder / "saved").iterdir()}
    (store,) = find_stores(lab.folder / "saved", [])
    assert lab.run(lab.shared.restore(store, "sqlite", superuser=False), "SELECT a FROM t") == [(1,)]
    assert {path: path.read_bytes() for path in (lab.folder / "saved").iterdir()} == before


T = "CREATE TABLE t (a text);\n"
REFUSED = [
    ("sqlite", T + ".shell touch made\n", "line 2: the client command .shell is not run"),
    ("sqlite", T + "ATTACH 'FOLDER/made' AS other;", "line 2: a dump may not attach or write another file"),
    ("sqlite", T + "VACUUM INTO 'FOLDER/made';", "line 2: a dump may not attach or write another file"),
    ("libsql", T + "/* */ attach 'FOLDER/made' AS other;", "line 2: a dump may not attach or write another file"),
    ("libsql", T + "VACUUM main /* */ INTO 'FOLDER/made';", "line 2: a dump may not attach or write another file"),
    ("libsql", T + "INSERT INTO u VALUES (1);", "line 2: libsql refused this statement: no such table: u"),
    ("sqlite", "BEGIN;\n" + T, "cut short: its transaction has no COMMIT"),
    ("sqlite", T + "INSERT INTO t VALUES ('a", "line 2: the dump is cut short"),
    ("sqlite", T + "\nINSERT INTO u VALUES (1);", "line 3: sqlite refused this statement: no such table: u"),
    (
        "sqlite",
        "CREATE TABLE t (a UNIQUE);\n" + "".join(f"INSERT INTO t VALUES({n % 700});\n" for n in range(999)),
        "line 702: sqlite refused",
    ),
    ("libsql", T + "INSERT INTO t VALUES('a\0');", "line 2: this statement holds a zero byte"),
    (
        "postgres",
        f"\\connect a\n{T}\\connect b\nSET jit = off;\nDROP TABLE t;",
        "line 5: the dump holds two databases, a and b",
    ),
    ("postgres", T + "DROP TABLE u;", "line 2: postgres refused"),
    ("mysql", f"USE `a`;\n{T}USE `b`;\nDROP TABLE t;", "line 4: the dump holds two databases, a and b"),
    ("mysql", T + "\\! touch FOLDER/made\n", "line 2: the client command \\! is not run"),
    ("mysql", "START TRANSACTION;\n" + T, "cut short: its transaction has no COMMIT"),
    (
        "mysql",
        T + "SET sql_mode = '';\nINSERT INTO t VALUES ('caf\udce9 noir');",
        "line 3: mysql refused this statement: Incorrect string",
    ),
    ("sqlite", "-- nothing\n", "creates no table"),
    ("postgres", T + "\\! touch FOLDER/made\n", "line 2: the client command \\! is not run"),
    ("postgres", T + "SELECT 1 \\g FOLDER/made\n", "line 2: the client command \\g is not run"),
    ("postgres", T + "COPY t FROM stdin;\nx\n", "cut short: the rows of a COPY do not end"),
    ("postgres", "-- PostgreSQL database dump\n" + T, "cut short: it lacks its last comment"),
    ("postgres", T + "COPY t TO 'FOLDER/made';", "line 2: postgres refused this statement: permission denied"),
    ("mysql", T + "system touch FOLDER/made\n", "line 2: the client command system is not run"),
    ("mysql", "-- MySQL dump 10.13\n" + T, "cut short: it lacks its last comment"),
    ("mysql", T + "INSERT INTO t VALUES ('a'), (", "cut short: the statement of line 2 does not end"),
]


@pytest.mark.parametrize(("engine", "dump", "says"), REFUSED, ids=lambda value: ascii(value[-40:]))
def test_a_bad_dump_is_refused_with_its_line(lab, engine, dump, says):
    with pytest.raises(InputError) as refusal:
        restored(lab, dump.replace("FOLDER", str(lab.folder)).encode(errors="surrogateescape"), engine)
    assert says in str(refusal.value)
    assert not (lab.folder / "made").exists()


@pytest.mark.parametrize(
    ("content", "says"),
    [
        (gzip.compress(SQLITE_DUMP.encode())[:-20], "is cut short"),
        (b"PGDMP\x01", "pg_restore"),
        (b"toc.dat\0\0", "tar format"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"SQLite format 3\0" + b"\xff" * 200, "cannot be read as a database"),
        (T.encode() + b"INSERT INTO t VALUES ('\xe9');", "line 2: this is not UTF-8"),
    ],
)
def test_a_file_that_is_no_dump_is_named_for_what_it_is(lab, content, says):
    with pytest.raises(InputError, match=says):
        restored(lab, content)


@pytest.mark.parametrize(("engine", "old", "new"), [("sqlite", b"TABLE", b"T\xffBLE"), ("libsql", b"text", b"t\xffxt")])
def test_a_sqlite_file_with_a_damaged_schema_is_named(lab, engine, old, new):
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(T)
        content = connection.serialize().replace(old, new)
    with pytest.raises(InputError, match="dump cannot be read as a database"):
        restored(lab, content, engine)


def test_a_dump_cannot_reach_another_database(lab):
    other = lab.shared.host("mysql").admin
    name = f"bystander_{lab.shared.folder.run_id}"
    with other.connect() as session:
        session.execute(f"CREATE DATABASE {name}")
        try:
            copy = restored(lab, f"DROP DATABASE {name};\nCREATE DATABASE {name};\nUSE {name};\n{T}", "mysql")
            assert list(lab.catalog(copy).tables) == ["t"]
            with pytest.raises(InputError, match="denied"):
                restored(lab, f"USE shop;\nCREATE TABLE {name}.t (a int);", "mysql")
            assert session.rows(f"SHOW TABLES IN {name}") == []
        finally:
            session.execute(f"DROP DATABASE {name}")


def test_a_superusers_restore_leaves_alone_the_database_that_the_dump_names(lab, server_engine):
    bystander = lab.database(server_engine, "CREATE TABLE kept (a int)")
    name, switch = bystander.name, {"postgres": "\\connect", "mysql": "USE"}[server_engine]
    dump = lab.write("dump", f"drop /* the old */\ndatabase {name};\nCREATE DATABASE {name};\n{switch} {name}\n{T}")
    copy = lab.shared.restore(load_store(dump, [server_engine]), server_engine, superuser=True)
    assert [list(lab.catalog(each).tables) for each in (copy, bystander)] == [["t"], ["kept"]]


def test_a_dump_for_another_engine_is_refused_with_its_line(lab):
    result = lab.cli("measure", FIXTURES / "fixture-17.4.0/postgres.sql", "--engine", "sqlite")
    assert result.returncode == 2
    assert "line 2 shows that it is a postgres dump" in result.stderr


def edited_copy(lab, old, new):
    folder = shutil.copytree(FIXTURES / "fixture-18.0", lab.folder / "store")
    dump = folder / "database.sql"
    assert old in dump.read_text()
    dump.write_text(dump.read_text().replace(old, new))
    return folder


def test_a_dump_that_fails_its_manifest_names_the_table(lab):
    result = lab.cli("measure", edited_copy(lab, "COMMIT;", "DELETE FROM shop_order WHERE id = 'order_1';\nCOMMIT;"))
    assert result.returncode == 2
    assert "the table shop_order has 4 rows, and the manifest says it has 5 rows" in result.stderr


def test_an_edited_value_fails_the_checksum_and_new_line_endings_do_not(lab):
    assert "not its checksum" in lab.cli("measure", edited_copy(lab, "Zürich", "Zurich")).stderr
    shutil.rmtree(lab.folder / "store")
    assert lab.cli("measure", edited_copy(lab, "\n", "\r\n")).returncode == 0


def test_a_collation_that_the_server_lacks_is_traced_to_the_manifest(lab):
    lab.write("old/postgres.sql", T)
    lab.write("old/manifest.json", '{"format": 1, "dumps": {"postgres": {"collation": "xx_YY.UTF-8"}}}')
    with pytest.raises(DatabaseError, match=r"xx_YY.*remove the key"):
        lab.shared.restore(load_store(lab.folder / "old"), "postgres", superuser=False)


def test_objectstacks_own_folder_loads_as_it_is(lab):
    lab.write("theirs/database.sql", T + "INSERT INTO t VALUES ('x');")
    lab.write("theirs/manifest.json", json.dumps({"ref": "main", "sha": "abc", "generated": "x", "tables": {"t": 1}}))
    store = load_store(lab.folder / "theirs")
    assert (store.source("sqlite"), store.runs_on("postgres")) == ("recorded", False)
    assert lab.run(lab.shared.restore(store, "sqlite", superuser=False), "SELECT a FROM t") == [("x",)]


def test_an_overlay_adds_to_its_base_and_may_not_be_its_own(lab):
    lab.write("base/database.sql", T)
    lab.write("more/overlay.sql", "INSERT INTO t VALUES ('x');")
    lab.write("more/manifest.json", '{"format": 1, "base": "base"}')
    assert lab.run(lab.shared.restore(load_store(lab.folder / "more"), "sqlite", False), "SELECT a FROM t") == [("x",)]
    lab.write("more/manifest.json", '{"format": 1, "base": "more"}')
    with pytest.raises(InputError, match="an overlay on itself"):
        load_store(lab.folder / "more")


PIECES = ["'", '"', "`", ";", "\n", "--", "/*", "*/", "$$", "$a$", "\\", "E'", "#", "[", "]", " x ", "/*!", "CREATE "]


@given(st.sampled_from(["sqlite", "postgres", "mysql"]), st.lists(st.sampled_from(PIECES), max_size=40))
def test_the_splitter_ends_in_statements_or_a_clear_error(engine, pieces):
    text = "".join(pieces)
    try:
        statements = list(Script("fuzz", text.splitlines(keepends=True)).statements(get_engine(engine).lexicon))
    except InputError as error:
        assert str(error).startswith("fuzz, line ")  # noqa: PT017
    else:
        assert all(statement.text in text for statement in statements)


@given(st.sampled_from(["sqlite", "postgres", "mysql"]), st.lists(st.text("".join(PIECES)), min_size=1, max_size=4))
def test_no_text_escapes_its_quotes(engine, texts):
    doubled = [text.replace("\\", "\\\\") if engine == "mysql" else text for text in texts]
    written = ["SELECT '" + text.replace("'", "''") + "'" for text in doubled]
    script = Script("fuzz", "; /* ; */ -- ;\n".join(written).splitlines(keepends=True))
    assert [statement.text for statement in script.statements(get_engine(engine).lexicon)] == written


def test_a_quote_that_never_ends_does_not_fill_the_memory(monkeypatch):
    monkeypatch.setattr("harness.engines.reader.MAX_STATEMENT", 1000)
    endless = Script("long", chain(["\n", "SELECT '\n"], repeat("more\n")))
    with pytest.raises(InputError, match="line 2: this statement is over the limit"):
        list(endless.statements(get_engine("sqlite").lexicon))


def test_a_line_of_many_thousand_values_is_one_statement():
    long = "INSERT INTO t VALUES " + ",".join(["('a;b', 'it''s')"] * 5000)
    for engine in ("sqlite", "postgres", "mysql"):
        statements = Script("long", [f"{long}; SELECT 1;"]).statements(get_engine(engine).lexicon)
        assert [statement.text for statement in statements] == [long, "SELECT 1"]
