"""Which engine a typed schema is for."""

import logging

import pytest

from harness.run import sources
from harness.run.server_pool import ServerPool
from harness.stores.store import load_store

PLAIN = "CREATE TABLE t (id int PRIMARY KEY, v text);\n"
SURE = [
    ("postgres", "CREATE TABLE t (id int, v text DEFAULT 'a'::text);"),
    ("postgres", "CREATE TYPE mood AS ENUM ('a');\n" + PLAIN),
    ("postgres", "CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY);"),
    ("postgres", PLAIN + "DO $$ BEGIN PERFORM 1; END $$;"),
    ("mysql", "CREATE TABLE t (id int NOT NULL AUTO_INCREMENT, PRIMARY KEY (id));"),
    ("mysql", "# it's ours\nCREATE TABLE t (id int) ENGINE = InnoDB;"),
    ("mysql", PLAIN + "INSERT INTO t VALUES (1, 'it\\'s a::b');\nCREATE TABLE u (a int, UNIQUE KEY k (a));"),
    ("sqlite", "CREATE TABLE t (id integer PRIMARY KEY AUTOINCREMENT, v jsonb);"),
    ("sqlite", "CREATE TABLE t (id serial PRIMARY KEY) WITHOUT ROWID;"),
]
GUESSED = [
    ("postgres", "CREATE TABLE t (id SERIAL PRIMARY KEY);"),
    ("postgres", "CREATE TABLE t (id int, doc JSONB);"),
    ("postgres", "CREATE TABLE t (at timestamp DEFAULT now());"),
    ("mysql", "CREATE TABLE t (at datetime DEFAULT now());"),
    ("mysql", "CREATE TABLE t (size ENUM('s', 'm'));"),
    ("sqlite", "CREATE TABLE t (doc JSONB, at DATETIME);"),
    ("sqlite", "CREATE TABLE `t` (`id` integer, `who` uuid);"),
    ("sqlite", "CREATE TABLE t (\nserial int,\njsonb text,\npragma text,\ndelimiter text,\nengine text);"),
    ("sqlite", "CREATE TABLE t (serial int);\nCREATE VIEW v AS SELECT count(DISTINCT serial) FROM t;"),
    ("sqlite", "-- was ENGINE=InnoDB\n/* id SERIAL,\n a::text */\n" + PLAIN + "-- MySQL dump 10.13\n"),
    ("sqlite", PLAIN + "INSERT INTO t VALUES (1, 'C:\\'), (2, '\nSET search_path = a;\nAUTO_INCREMENT');"),
    ("sqlite", 'CREATE TABLE t ("a::b" int, [without rowid] int);'),
]


@pytest.mark.parametrize(("engine", "sql"), SURE + GUESSED)
def test_a_typed_schema_is_recognised_in_any_letter_case_and_loads_there(lab, engine, sql):
    for spelling in (sql.upper(), sql.lower(), sql):
        store = load_store(lab.write("old.sql", spelling))
        assert list(store.dumps) == [engine]
        assert ("--engine" in store.hint) == ("a guess" in store.made) == ((engine, sql) in GUESSED)
    assert "t" in lab.catalog(lab.shared.restore(store, engine, superuser=False)).tables


def test_only_a_sure_mark_contradicts_the_user(lab):
    for _, sql in GUESSED:
        store = load_store(lab.write("old.sql", sql), ["libsql", "mysql"])
        assert (list(store.dumps), store.hint) == (["sqlite", "mysql"], "")
    for engine, sql in SURE:
        assert list(load_store(lab.write("old.sql", sql), ["sqlite", "postgres", "mysql"]).dumps) == [engine]


def test_a_late_mark_is_found_with_its_line_past_a_long_value(lab):
    rows = "INSERT INTO t VALUES(1,'a');\n" * 9000 + "INSERT INTO t VALUES(2,'" + "a::text\n" * 40000 + "');\n"
    store = load_store(lab.write("old.sql", PLAIN + rows + "lock tables t write;\n"))
    assert store.why_not == "line 49003 shows that it is a mysql dump"


def test_a_guess_is_warned_of_and_yields_to_a_partner_that_is_sure(lab, caplog):
    guessed, sure = str(lab.write("a.sql", GUESSED[0][1])), str(lab.write("b.sql", SURE[-1][1]))
    with caplog.at_level(logging.WARNING):
        with sources.opened([guessed, sure], None, ServerPool(), superuser=False) as databases:
            assert ([each.main.engine_name for each in databases], caplog.text) == (["sqlite", "sqlite"], "")
        sources.find(guessed, [])
    assert "postgres is a guess: line 1 suggests it" in caplog.text
