"""`fill` from a source to a store."""

import json
import tomllib

import pytest
from support.lab import FIXTURES, in_dialect

from harness import api
from harness.engines import get_engine
from harness.generate import Rule
from harness.stores.store import load_store

SCHEMA = """
CREATE TABLE schema_migrations (version integer);
INSERT INTO schema_migrations VALUES (1);
CREATE TABLE person (id SERIAL, name varchar(30) NOT NULL, born timestamp DEFAULT CURRENT_TIMESTAMP, token varchar(40) DEFAULT (RANDOM_ID));
INSERT INTO person VALUES (5, 'Ann', '2001-02-03 04:05:06', NULL);
CREATE TABLE audit (person int NOT NULL, at CLOCK, mark varchar(40) DEFAULT (RANDOM_ID));
"""
OWN = {
    "sqlite": (
        "lower(hex(randomblob(16)))",
        "text DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ', 'now'))",
        "CREATE TRIGGER noted AFTER INSERT ON person BEGIN INSERT INTO audit (person) VALUES (new.id); END;",
    ),
    "postgres": (
        "gen_random_uuid()",
        "timestamptz DEFAULT now()",
        "CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO audit (person) VALUES (new.id); new.born = now(); RETURN new; END $$;\n"
        "CREATE TRIGGER noted BEFORE INSERT OR UPDATE ON person FOR EACH ROW EXECUTE FUNCTION note();",
    ),
    "mysql": (
        "uuid()",
        "datetime(6) DEFAULT CURRENT_TIMESTAMP(6)",
        "CREATE TRIGGER noted AFTER INSERT ON person FOR EACH ROW INSERT INTO audit (person) VALUES (new.id);",
    ),
}


def schema_for(engine):
    random_id, clock, trigger = OWN[get_engine(engine).dialect]
    return in_dialect(SCHEMA.replace("RANDOM_ID", random_id).replace("CLOCK", clock) + trigger + "\n", engine)


def restored(lab, path, engine):
    database = lab.shared.restore(load_store(path), engine, superuser=False)
    return lambda sql: lab.run(database, sql)


def test_a_seed_gives_one_dump_whatever_the_clock_and_chance(lab, engine):
    source = lab.write("old.sql", schema_for(engine))
    dumps = []
    for name, seed in {"first": 1, "again": 1, "other": 2}.items():
        store = api.fill(source, out=lab.folder / name, seed=seed, engines=[engine], pool=lab.shared)
        (path,) = store.written.values()
        dumps.append(path.read_text())
        assert store.warnings == []
    assert dumps[0] == dumps[1] != dumps[2]
    ask = restored(lab, lab.folder / "first", engine)
    assert ask("SELECT version FROM schema_migrations") == [(1,)]
    assert [(name, str(born)) for name, born in ask("SELECT name, born FROM person WHERE id = 5")] == [
        ("Ann", "2001-02-03 04:05:06")
    ]
    assert ask("SELECT person FROM audit ORDER BY 1") == [(6,), (7,), (8,)]
    ask("INSERT INTO person (name) VALUES ('next')")
    assert ask("SELECT max(person) FROM audit") == [(9,)]  # the sequence is ahead, and the trigger is still on


def test_a_live_database_is_only_read_and_the_listed_rows_work_as_an_overlay(lab, server_engine):
    schema = """CREATE TABLE shop (id SERIAL, boss int NOT NULL);
    CREATE TABLE clerk (id SERIAL, shop int NOT NULL, FOREIGN KEY (shop) REFERENCES shop (id));
    ALTER TABLE shop ADD FOREIGN KEY (boss) REFERENCES clerk (id);"""
    live = lab.database(server_engine, schema)
    api.fill(live.placeholders()["url"], out=lab.folder / "filled", pool=lab.shared)
    assert lab.run(live, "SELECT count(*) FROM shop") == [(0,)]
    lab.write(f"base/{live.engine.dump_name}", in_dialect(schema, server_engine) + "\n")
    lab.write("over/manifest.json", '{"format": 1, "base": "base"}')
    lab.write("over/overlay.sql", (lab.folder / f"filled/generated.{server_engine}.sql").read_text())
    joined = "SELECT * FROM shop s JOIN clerk c ON c.id = s.boss ORDER BY s.id"
    rows = restored(lab, lab.folder / "filled", server_engine)(joined)
    assert len(rows) >= 3
    assert restored(lab, lab.folder / "over", server_engine)(joined) == rows


def test_a_trigger_has_only_the_subjects_rights(lab):
    source = lab.write(
        "old.sql",
        """CREATE TABLE t (is_super text, who text);
        CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN new.is_super = current_setting('is_superuser'); RETURN new; END $$;
        CREATE TRIGGER noted BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION note();""",
    )
    api.fill(source, out=lab.folder / "out", engines=["postgres"], pool=lab.shared)
    assert restored(lab, lab.folder / "out", "postgres")("SELECT DISTINCT is_super FROM t") == [("off",)]


def test_the_command_names_what_it_could_not_fill(lab):
    lab.write(
        "old.sql",
        "CREATE TABLE t (size text);\nCREATE TABLE version (n int);\nCREATE TABLE never (n int NOT NULL CHECK (n <> n));\n",
    )
    lab.write(
        "suite.toml",
        'stores = "old.sql"\n[[ledger]]\ntable = "version"\n[[generate]]\ntable = "t"\ncolumn = "size"\nvalues = "XL"\n',
    )
    result = lab.cli("fill", "old.sql", "--out", "out", "--engine", "sqlite", "--config", "suite.toml", "--seed", "7")
    assert result.returncode == 1
    assert result.stdout.splitlines() == [
        "Wrote out/database.sql: 1 table gained 3 rows, restored and compared.",
        "  Ledgers, left as they were: version",
        "  Not filled: never: CHECK constraint failed: n <> n",
    ]
    manifest = json.loads((lab.folder / "out/manifest.json").read_text())
    assert (manifest["format"], manifest["dumps"]["sqlite"]["source"]) == (1, "reconstructed")
    assert "generated rows, with the seed 7" in manifest["made"]
    assert (lab.folder / "out/generated.sqlite.sql").read_text() == 'INSERT INTO "t" ("size") VALUES (\'XL\');\n' * 3


@pytest.mark.parametrize(
    ("entry", "says"),
    [
        ('table = "ordres", check = "1 = 1"', "Did you mean 'orders'"),
        ('table = "orders", column = "sise", min = 1', "Did you mean 'size'"),
        ('table = "orders", check = "nothing > 1"', "cannot be run on orders"),
        ('table = "orders", min = 1', "`min` needs a `column`"),
        ('table = "orders", column = "size"', "give a `check`"),
        ('table = "orders", column = "size", min = 3, max = 1', "`min` is above `max`"),
        ('table = "orders", column = "size", min = "small"', "numbers, or dates"),
        ('table = "orders", column = "size", pattern = "("', "no regular expression"),
        ('table = "orders", column = "size", value = 1', "Did you mean 'values'"),
    ],
)
def test_a_bad_entry_is_explained_and_nothing_is_written(lab, entry, says):
    source = lab.write("old.sql", "CREATE TABLE orders (size int);\n")
    config = lab.write("suite.toml", f"generate = [{{ {entry} }}]")
    with pytest.raises(api.InputError, match=says):
        api.fill(source, out=lab.folder / "out", engines=["sqlite"], config=config, pool=lab.shared)
    assert not (lab.folder / "out").exists()


def test_in_a_suite_with_an_upgrade_an_entry_may_be_about_what_that_creates(lab):
    source = lab.write("old.sql", "CREATE TABLE orders (size int);\n")
    entries = [
        '{ table = "tags", column = "label", null = false }',
        '{ table = "orders", check = "added > 1" }',
        '{ table = "orders", column = "size", values = 7 }',
    ]
    config = lab.write("suite.toml", f'generate = [{", ".join(entries)}]\n[subject]\nupgrade = "true"\n')
    store = api.fill(source, out=lab.folder / "out", engines=["sqlite"], config=config, pool=lab.shared)
    no_table, no_column = store.warnings
    assert "names no table" in no_table
    assert "cannot be run on orders" in no_column
    assert [row.values for row in store.filled["sqlite"].rows] == [{"size": 7}] * 3


@pytest.mark.nightly
def test_a_table_whose_trigger_may_call_another_server_gets_no_row(lab):
    """This dblink_exec is the test's own, and connects to nothing."""
    source = lab.write(
        "old.sql",
        """
        CREATE TABLE told (id integer PRIMARY KEY);
        CREATE TABLE child (told integer NOT NULL REFERENCES told);
        CREATE TABLE plain (n integer);
        CREATE FUNCTION dblink_exec() RETURNS integer LANGUAGE sql AS 'SELECT 1';
        CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN PERFORM dblink_exec(); RETURN NEW; END$$;
        CREATE TRIGGER tell AFTER INSERT ON told FOR EACH ROW EXECUTE FUNCTION tell();
        """,
    )
    filled = api.fill(source, out=lab.folder / "out", engines=["postgres"], pool=lab.shared).filled["postgres"]
    assert (filled.gained, sorted(filled.empty)) == ({"plain": 3}, ["child", "told"])
    assert all("another server" in reason for reason in filled.unfilled.values())


def test_a_rule_prints_as_a_line_that_reads_back():
    rule = Rule(table="t", column=["a", "b"], values=['say "é"\n', 1.5, True], null=False)
    assert Rule(**tomllib.loads(f"generate = [{rule.line()}]")["generate"][0]) == rule


def test_nothing_is_replaced_unasked_and_the_source_never(lab):
    dump = lab.write("old/database.sql", "CREATE TABLE t (n int);\n")
    for source in (dump, dump.parent):
        with pytest.raises(api.InputError, match="only read"):
            api.fill(source, out=dump.parent, force=True, pool=lab.shared)
    assert dump.read_text() == "CREATE TABLE t (n int);\n"
    api.fill(dump.parent, out=lab.folder / "out", pool=lab.shared)
    with pytest.raises(api.InputError, match="--force"):
        api.fill(dump.parent, out=lab.folder / "out", pool=lab.shared)
    with pytest.raises(api.InputError, match="No table has the tenant column"):
        api.fill(dump.parent, out=lab.folder / "out", force=True, tenant_column="org", pool=lab.shared)
    again = api.fill(lab.folder / "out", out=lab.folder / "twice", pool=lab.shared)
    assert again.manifest.dumps["sqlite"].tables == {"t": 6}


@pytest.mark.nightly
def test_every_table_of_a_real_store_gains_rows(lab, engine):
    source, dialect = FIXTURES / "fixture-17.4.0", get_engine(engine).dialect
    before = json.loads((source / "manifest.json").read_text())["dumps"][dialect]["tables"]
    after = api.fill(source, out=lab.folder / "out", engines=[engine], pool=lab.shared).manifest.dumps[dialect].tables
    assert [table for table, rows in before.items() if after[table] <= rows] == []


def test_a_secret_in_a_live_database_is_warned_of_and_a_made_up_one_is_not(lab):
    schema = (
        "CREATE TABLE a (password text);\nINSERT INTO a VALUES ('hunter2-hunter2');\nCREATE TABLE b (password text);"
    )
    url = lab.database("postgres", schema).placeholders()["url"]
    (warning,) = api.fill(url, out=lab.folder / "out", pool=lab.shared).warnings
    assert warning.endswith("`record` made with --mask a.password")
