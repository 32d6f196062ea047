"""Whatever a file holds, its restore ends in the right rows or in a clear error."""

import bz2
import gzip
import lzma
import sqlite3
from contextlib import closing, suppress
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.awkward import native_dump

from harness.engines import get_engine
from harness.engines.host import Charset
from harness.engines.script import Script
from harness.engines.settings import Settings
from harness.errors import InputError
from harness.stores import dumps
from harness.stores.store import load_store

ENGINES = ["sqlite", "postgres", "mysql"]
SIGNS = [
    *("'", '"', "`", ";", "\n", ";\n", "\r", "--", "-- ", "/*", "*/", "$$", "$a$", "\\", "\\.", "E'", "#", "[", "]", "(", ")", ","),
    *(" x ", "/*!", "CREATE ", "é", "\0", "\udce9", " ", "-", "NULL", "END", "\nDELIMITER ", "USE ", " OWNER TO ", "ALTER ", " RULE "),
]  # fmt: skip
SEEDS = {
    "sqlite": """BEGIN;
CREATE TABLE t (a, b);
CREATE TRIGGER g AFTER INSERT ON t WHEN new.a = 2 BEGIN INSERT INTO t VALUES (0, (SELECT count(*) FROM t)); END;
INSERT INTO t VALUES(1,'a;b');
INSERT INTO t VALUES(2,replace('c\\nd','\\n',char(10)));
INSERT INTO t VALUES(-3.5e2,X'00');
INSERT INTO t VALUES(NULL,'it''s');
INSERT INTO t VALUES(last_insert_rowid(),'e'); -- f
COMMIT;
""",
    "postgres": """\\connect shop
SET client_encoding = 'UTF8';
CREATE TABLE t (a int, b text);
ALTER TABLE t OWNER TO nobody;
CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT 1; END;
COPY t FROM stdin;
1\ta;b
\\.
INSERT INTO t VALUES (2, E'\\''), (3, $a$;$a$); /* c */
""",
    "mysql": """/*!40101 SET NAMES utf8mb4, sql_mode = '' */;
USE `shop`;
CREATE TABLE t (a int, b text);
INSERT INTO t VALUES (1,'a;\\'b'),(2,"c"); # d
DELIMITER ;;
/*!50003 CREATE*/ /*!50017 DEFINER=`a`@`b`*/ /*!50003 TRIGGER g BEFORE INSERT ON t FOR EACH ROW BEGIN SET @a = 1; END */;;
DELIMITER ;
""",
}


@pytest.fixture(params=[1, pytest.param(25, marks=pytest.mark.nightly)], ids=["short", "long"])
def examples(request):
    return lambda number: settings(max_examples=number * request.param)


def damaged(seed, insertions):
    """The seed with a few stretches replaced."""

    def edit(changes):
        text = seed
        for start, length, new in changes:
            text = text[:start] + new + text[start + length :]
        return text

    change = st.tuples(st.sampled_from(range(len(seed))), st.sampled_from([0, 0, 1, 2, 9]), insertions)
    return st.lists(change, min_size=1, max_size=3).map(edit)


def lines_in(text):
    return [f"{line}\n" for line in text.split("\n")]


def split(engine, pieces):
    found = []
    try:
        found.extend(Script("fuzz", pieces).statements(get_engine(engine).lexicon))
    except InputError as error:
        found.append(str(error))
    return found


@pytest.mark.parametrize("engine", ENGINES)
def test_statements_and_their_lines_do_not_depend_on_where_a_piece_ends(engine, examples):
    @examples(40)
    @given(damaged(SEEDS[engine], st.sampled_from(SIGNS)), st.sets(st.integers(1, 12)))
    def check(text, cuts):
        lines = lines_in(text)
        found = split(engine, ["".join(lines[start:end]) for start, end in pairwise([0, *sorted(cuts), None])])
        assert found == split(engine, lines) == split(engine, ["".join(lines)])
        for statement in filter(lambda each: not isinstance(each, str), found):
            assert statement.text.partition("\n")[0] in lines[statement.line - 1]

    check()


@pytest.mark.parametrize("engine", ["sqlite", "libsql"])
def test_a_damaged_script_gives_the_rows_that_sqlite_itself_gets_from_it(lab, engine, examples):
    def rows(connection):
        tables = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        return repr([connection.execute(f"SELECT * FROM '{name}'").fetchall() for (name,) in tables])

    @examples(60)
    @given(damaged(SEEDS["sqlite"], st.sampled_from(SIGNS)))
    def check(text):
        expected = ours = None
        with closing(sqlite3.connect(":memory:")) as connection, suppress(sqlite3.Error, ValueError):
            connection.executescript(text)
            expected = None if connection.in_transaction else rows(connection)
        database = lab.shared.host(engine).create(Charset())
        try:
            database.engine.restore(database, Script("fuzz", [text]))
        except InputError as error:
            # SQLite lets a comment run to the end, and a comment hold anything.
            assert expected is None or "is not closed" in str(error) or "\udce9" in text or "\0" in text  # noqa: PT017
        else:
            with closing(sqlite3.connect(database.name)) as connection:
                ours = rows(connection)
            assert ours == expected or "\udce9" in text or "\0" in text

    check()


def test_a_damaged_script_ends_on_a_server_in_an_error_with_its_line(lab, server_engine, examples):
    host = lab.shared.host(server_engine)
    database = host.login(host.create(Charset()), Settings())
    cascade = " CASCADE" * (server_engine == "postgres")

    @examples(25)
    @given(damaged(SEEDS[server_engine], st.sampled_from(SIGNS)))
    def check(text):
        lab.run(database, f"DROP TABLE IF EXISTS t{cascade};\nDROP FUNCTION IF EXISTS f")
        try:
            database.engine.restore(database, Script("fuzz", [text]))
        except InputError as error:
            assert 1 <= int(str(error).removeprefix("fuzz, line ").partition(":")[0]) <= text.count("\n") + 1  # noqa: PT017

    check()


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress])
def test_a_damaged_packed_file_never_gives_other_text(lab, pack, examples):
    @examples(20)
    @given(damaged(pack(SEEDS["sqlite"].encode("utf-16")), st.binary(max_size=2)))
    def check(content):
        with suppress(InputError):
            text = "".join(dumps.text_of(lab.write("dump", content)))
            assert text == SEEDS["sqlite"] or "CREATE TABLE" not in text

    check()


def test_a_damaged_archive_or_sqlite_file_is_restored_or_named(lab, examples):
    sql = "CREATE TABLE t (a text PRIMARY KEY);\nINSERT INTO t VALUES ('x')"
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript(f"PRAGMA page_size = 512; {sql}")
        seeds = [connection.serialize(), native_dump(lab.database("postgres", sql), "--format=custom")]

    @examples(8)
    @given(st.one_of(damaged(seed, st.binary(max_size=2)) for seed in seeds))
    def check(content):
        try:
            store = load_store(lab.write("dump", content))
            lab.shared.restore(store, *store.dumps, superuser=False)
        except InputError as error:
            assert str(error).startswith(str(lab.folder / "dump"))  # noqa: PT017

    check()


def test_a_tools_dump_that_is_cut_anywhere_is_refused(lab, server_engine):
    original = lab.database(server_engine, "CREATE TABLE t (a text)")
    text, lexicon = (
        native_dump(original, *["--no-defaults"] * (server_engine == "mysql")).decode(),
        original.engine.lexicon,
    )
    text = text.replace("\\.\n", "")  # rows are for the restore to read
    for end in range(text.index("SET "), text.index(lexicon.footer) + len(lexicon.footer), 13):
        assert "the dump is cut short" in split(server_engine, [text[:end]])[-1]
