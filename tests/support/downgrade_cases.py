"""Faulty downgrades with the findings that each must give, correct ones, and how to run one."""

import json
from dataclasses import dataclass

from support.lab import ENGINES, in_dialect

MAIN = ("sqlite", "postgres", "mysql")
SERVERS = ("postgres", "mysql")
SQLITE, POSTGRES, MYSQL = ("sqlite",), ("postgres",), ("mysql",)


@dataclass
class Case:
    name: str
    old: str
    up: str
    down: str | None  # the faulty one
    finds: str = ""  # such as "downgrade.failed t.n, downgrade.rows-differ t"
    twin: str | None = None  # a correct downgrade
    engines: tuple = MAIN
    says: str = ""
    suite: str = ""
    # The oracle uses the bare driver: it upgrades, writes `row` and goes down. Then that fails, or `shows` holds.
    row: str = ""
    shows: tuple | None = None  # a query, and its rows
    daily: tuple = SQLITE  # its other engines run at night


def table(columns, rows=""):
    return f"CREATE TABLE t (id integer PRIMARY KEY, {columns});\n" + (
        f"INSERT INTO t VALUES {rows};\n" if rows else ""
    )


def rebuilt(columns, select="*"):
    """The one way to change a column or a constraint that every engine has."""
    copy = "CREATE TABLE kept AS SELECT * FROM t;\nDROP TABLE t;\n"
    return f"{copy}{table(columns)}INSERT INTO t SELECT {select} FROM kept;\nDROP TABLE kept;\n"


COLUMNS = "name varchar(10) NOT NULL, n integer"
EMPTY = table(COLUMNS)
T = table(COLUMNS, "(1, 'ann', 5), (2, 'bob', NULL)")
ADD, REMOVE = "ALTER TABLE t ADD COLUMN extra integer;\n", "ALTER TABLE t DROP COLUMN extra;\n"
DROP_NAME = "ALTER TABLE t DROP COLUMN name;\n"
NAME_IS_LOST = 'drop = [{ table = "t", columns = "name" }]'
NAME_COMES_BACK = rebuilt(COLUMNS, "id, '', n")
NULLABLE = rebuilt("name varchar(10), n integer")
WIDER = rebuilt("name varchar(40) NOT NULL, n integer")
LONG_NAME = "INSERT INTO t VALUES (3, 'Maximiliane Musterfrau', 1)"
NEW_TABLE = "CREATE TABLE tag (id integer PRIMARY KEY, label varchar(20));\n"
UNIQUE = "CREATE UNIQUE INDEX one_name ON t (name);\n"
STATES = "state varchar(10) NOT NULL, CONSTRAINT known CHECK (state IN ({}))"
TWO_STATES, FOUR_STATES = STATES.format("'open', 'paid'"), STATES.format("'open', 'paid', 'held', 'void'")
CENTS = 'rewrite = [{ table = "t", columns = "n" }]'
MOVED = """
drop = [{ table = "t", columns = "name" }]
move = [{ name = "names", table = "t", old = "SELECT id, name FROM t", new = "SELECT id, name FROM person" }]
"""
MOVE = "CREATE TABLE person (id integer PRIMARY KEY, name varchar(10) NOT NULL);\n"
MOVE += "INSERT INTO person SELECT id, name FROM t;\n" + DROP_NAME
SEED = "INSERT INTO t VALUES (9, 'system', 0);\n"
CHILD = "CREATE TABLE c (id integer PRIMARY KEY, t_id integer NOT NULL{});\n"
KEY = ", CONSTRAINT to_t FOREIGN KEY (t_id) REFERENCES t (id)"


def child_rebuilt(key, where=""):
    copy = "CREATE TABLE kept AS SELECT * FROM c;\nDROP TABLE c;\n"
    return f"{copy}{CHILD.format(key)}INSERT INTO c SELECT * FROM kept {where};\nDROP TABLE kept;\n"


ROUND_TRIPS = [
    Case(
        "it names a table that is not there",
        T,
        ADD,
        "DROP TABLE extras;\n",
        "downgrade.failed",
        twin=REMOVE,
        engines=ENGINES,
        says="extras",
    ),
    Case(
        "a NOT NULL column comes back with no default",
        T,
        DROP_NAME,
        "ALTER TABLE t ADD COLUMN name varchar(10) NOT NULL;\n",
        "downgrade.failed t.name",
        twin=NAME_COMES_BACK,
        engines=("sqlite", "postgres"),  # MySQL makes a value up
        suite=NAME_IS_LOST,
    ),
    Case(
        "a NOT NULL column comes back nullable",
        T,
        DROP_NAME,
        "ALTER TABLE t ADD COLUMN name varchar(10);\n",
        "downgrade.schema-differs t.name",
        twin="ALTER TABLE t ADD COLUMN name varchar(10) NOT NULL DEFAULT '';\n",
        suite=NAME_IS_LOST,
        shows=("SELECT name FROM t", [(None,), (None,)]),
    ),
    Case(
        "a column stays",
        T,
        ADD,
        "",
        "downgrade.schema-differs t.extra, downgrade.redo-failed t.extra",
        twin=REMOVE,
        engines=ENGINES,
        shows=("SELECT count(extra) FROM t", [(0,)]),
        daily=ENGINES,
    ),
    Case(
        "a rebuild forgets an index",
        T + UNIQUE,
        ADD,
        rebuilt(COLUMNS, "id, name, n"),
        "downgrade.schema-differs t.one_name, downgrade.redo-differs t",
        twin=rebuilt(COLUMNS, "id, name, n") + UNIQUE,
        shows=("INSERT INTO t VALUES (3, 'ann', 1);\nSELECT count(*) FROM t WHERE name = 'ann'", [(2,)]),
    ),
    Case(
        "an enum's type stays",
        T,
        "CREATE TYPE mood AS ENUM ('low', 'high');\nALTER TABLE t ADD COLUMN extra mood;\n",
        REMOVE,
        "downgrade.schema-differs mood, downgrade.redo-failed mood",
        twin=REMOVE + "DROP TYPE mood;\n",
        engines=POSTGRES,
        shows=("SELECT count(*) FROM pg_type WHERE typname = 'mood'", [(1,)]),
    ),
    Case(
        "a row is lost",
        T,
        ADD,
        REMOVE + "DELETE FROM t WHERE n IS NULL;\n",
        "downgrade.rows-differ t",
        twin=REMOVE,
        engines=ENGINES,
        says="1 row lost: id=2",
        shows=("SELECT id FROM t", [(1,)]),
    ),
    Case(
        "a rename is undone by a drop and an add",
        T,
        "ALTER TABLE t RENAME COLUMN n TO amount;\n",
        "ALTER TABLE t DROP COLUMN amount;\nALTER TABLE t ADD COLUMN n integer;\n",
        "downgrade.rows-differ t.n",
        twin="ALTER TABLE t RENAME COLUMN amount TO n;\n",
        suite='rename = [{ table = "t", column = "n", to = "amount" }]',
        shows=("SELECT count(n) FROM t", [(0,)]),
    ),
    Case(
        "a renamed table keeps its new name",
        T,
        "ALTER TABLE t RENAME TO u;\n",
        "",
        "downgrade.schema-differs t, downgrade.schema-differs u, downgrade.redo-failed",
        twin="ALTER TABLE u RENAME TO t;\n",
        engines=SQLITE,
        suite='rename = [{ table = "t", to = "u" }]',
        shows=("SELECT count(*) FROM u", [(2,)]),
    ),
    Case(
        "a seeded row stays",
        T,
        SEED,
        "",
        "downgrade.rows-differ t, downgrade.redo-failed",
        twin="DELETE FROM t WHERE id = 9;\n",
        shows=("SELECT count(*) FROM t", [(3,)]),
    ),
    Case(
        "moved values do not come back",
        T,
        MOVE,
        NAME_COMES_BACK + "DROP TABLE person;\n",
        "downgrade.rows-differ t.names, downgrade.redo-differs person",
        twin=rebuilt(COLUMNS, "id, COALESCE((SELECT name FROM person WHERE person.id = kept.id), ''), n")
        + "DROP TABLE person;\n",
        suite=MOVED,
        shows=("SELECT name FROM t", [("",), ("",)]),
    ),
    Case(
        "a rewrite is not undone, so the next upgrade applies it twice",
        T,
        "UPDATE t SET n = n * 100;\n",
        "",
        "downgrade.redo-differs t",
        twin="UPDATE t SET n = n / 100;\n",
        suite=CENTS,
        says="has 50000, not 500",
        shows=("SELECT n FROM t WHERE id = 1", [(500,)]),
    ),
    Case(
        "filled NULLs stay filled",
        T,
        rebuilt(COLUMNS + " NOT NULL", "id, name, COALESCE(n, 0)"),
        rebuilt(COLUMNS),
        "downgrade.backfill-stays t.n",
        twin=rebuilt(COLUMNS, "id, name, NULLIF(n, 0)"),
        shows=("SELECT n FROM t WHERE id = 2", [(0,)]),
    ),
    Case(
        "the downgrade fills NULLs",
        T,
        ADD,
        REMOVE + "UPDATE t SET n = 0 WHERE n IS NULL;\n",
        "downgrade.rows-differ t.n",
        twin=REMOVE,
        shows=("SELECT n FROM t WHERE id = 2", [(0,)]),
    ),
    Case(
        "ids start again",
        "CREATE TABLE t (id SERIAL, n integer);\nINSERT INTO t (n) VALUES (1), (2), (3);\nDELETE FROM t WHERE n = 3;\n",
        ADD,
        REMOVE + "UPDATE sqlite_sequence SET seq = 2;\n",
        "downgrade.damaged t.id, downgrade.redo-differs t",
        twin=REMOVE,
        engines=SQLITE,
        shows=("INSERT INTO t (n) VALUES (4);\nSELECT max(id) FROM t", [(3,)]),
    ),
]

NEW_ROWS = [
    Case(
        "one value became a list, and the downgrade expects one",
        table(COLUMNS, "(1, 'ann', 5)"),
        "CREATE TABLE c (id SERIAL, t_id integer NOT NULL, n integer" + KEY + ");\n"
        "INSERT INTO c (t_id, n) SELECT id, n FROM t;\nALTER TABLE t DROP COLUMN n;\n",
        "ALTER TABLE t ADD COLUMN n integer;\nUPDATE t SET n = (SELECT n FROM c WHERE t_id = t.id);\nDROP TABLE c;\n",
        "downgrade.row-refused c",
        twin="ALTER TABLE t ADD COLUMN n integer;\nUPDATE t SET n = (SELECT min(n) FROM c WHERE t_id = t.id);\nDROP TABLE c;\n",
        engines=SERVERS,  # SQLite takes the first row
        suite='drop = [{ table = "t", columns = "n" }]',
        row="INSERT INTO c (t_id, n) VALUES (1, 6)",
    ),
    Case(
        "a downgrade empties a table that the store has no rows in",
        EMPTY,
        ADD,
        "DROP TABLE t;\n" + EMPTY,
        "downgrade.value-cut t",
        twin=REMOVE,
        row="INSERT INTO t VALUES (1, 'ann', 5, 5)",
        shows=("SELECT count(*) FROM t", [(0,)]),
    ),
    Case(
        "a NOT NULL column comes back with no default, and the store is empty",
        EMPTY,
        DROP_NAME,
        "ALTER TABLE t ADD COLUMN name varchar(10) NOT NULL;\n",
        "downgrade.row-refused t.name",
        twin=NAME_COMES_BACK,
        engines=("sqlite", "postgres"),
        suite=NAME_IS_LOST,
        row="INSERT INTO t VALUES (1, 1)",
        daily=MAIN,
    ),
    Case(
        "NULL in a column that was NOT NULL",
        T,
        NULLABLE,
        rebuilt(COLUMNS),
        "downgrade.row-refused t.name",
        twin=rebuilt(COLUMNS, "id, COALESCE(name, ''), n"),
        engines=ENGINES,
        says="name=NULL",
        row="INSERT INTO t VALUES (3, NULL, 1)",
        daily=ENGINES,
    ),
    Case(
        "rows with a NULL are deleted",
        T,
        NULLABLE,
        "DELETE FROM t WHERE name IS NULL;\n" + rebuilt(COLUMNS),
        "downgrade.value-cut t.name",
        twin=rebuilt(COLUMNS, "id, COALESCE(name, ''), n"),
        says="the row is gone",
        row="INSERT INTO t VALUES (3, NULL, 1)",
        shows=("SELECT count(*) FROM t", [(2,)]),
    ),
    Case(
        "rows with a NULL are deleted with the seeds",
        T,
        NULLABLE + SEED,
        "DELETE FROM t WHERE id = 9 OR name IS NULL;\n" + rebuilt(COLUMNS),
        "downgrade.value-cut t.name",
        twin="DELETE FROM t WHERE id = 9;\n" + rebuilt(COLUMNS, "id, COALESCE(name, ''), n"),
        row="INSERT INTO t VALUES (3, NULL, 1)",
        shows=("SELECT count(*) FROM t", [(2,)]),
    ),
    Case(
        "a longer text is refused",
        T,
        WIDER,
        rebuilt(COLUMNS),
        "downgrade.row-refused t.name",
        engines=SERVERS,
        row=LONG_NAME,
    ),
    Case(
        "a longer text is cut",
        T,
        WIDER,
        rebuilt(COLUMNS, "id, substr(name, 1, 10), n"),
        "downgrade.value-cut t.name",
        says="from 'xxxxxxxxxxx' to 'xxxxxxxxxx'",
        row=LONG_NAME,
        shows=("SELECT name FROM t WHERE id = 3", [("Maximilian",)]),
    ),
    Case(
        "a cast cuts a longer text",
        T,
        "ALTER TABLE t ALTER name TYPE text;\n",
        "ALTER TABLE t ALTER name TYPE varchar(10) USING name::varchar(10);\n",
        "downgrade.value-cut t.name",
        engines=POSTGRES,
        row=LONG_NAME,
        shows=("SELECT name FROM t WHERE id = 3", [("Maximilian",)]),
    ),
    Case(
        "a larger number",
        T,
        rebuilt("name varchar(10) NOT NULL, n bigint"),
        rebuilt(COLUMNS),
        "downgrade.row-refused t.n",
        engines=SERVERS,
        row="INSERT INTO t VALUES (3, 'cy', 3000000000)",
    ),
    Case(
        "a finer number is rounded",
        table("price decimal(8, 2)", "(1, 1.25)"),
        rebuilt("price decimal(10, 4)"),
        rebuilt("price decimal(8, 2)"),
        "downgrade.value-cut t.price",
        engines=SERVERS,
        row="INSERT INTO t VALUES (2, 1.0049)",
        shows=("SELECT price FROM t WHERE id = 2", [(1,)]),
    ),
    Case(
        "fractions of a second are rounded",
        table("seen datetime", "(1, '2020-01-02 03:04:05')"),
        "ALTER TABLE t MODIFY seen datetime(6);\n",
        "ALTER TABLE t MODIFY seen datetime;\n",
        "downgrade.value-cut t.seen",
        engines=MYSQL,
        row="INSERT INTO t VALUES (2, '2020-01-02 03:04:05.25')",
        shows=("SELECT count(DISTINCT seen) FROM t", [(1,)]),
    ),
    Case(
        "a time of day is cut",
        table("seen date", "(1, '2020-01-02')"),
        "ALTER TABLE t ALTER seen TYPE timestamp;\n",
        "ALTER TABLE t ALTER seen TYPE date;\n",
        "downgrade.value-cut t.seen",
        engines=POSTGRES,
        row="INSERT INTO t VALUES (2, '2020-01-02 03:04:05')",
        shows=("SELECT count(DISTINCT seen) FROM t", [(1,)]),
    ),
    Case(
        "text where there were numbers",
        T,
        "ALTER TABLE t ALTER n TYPE text;\n",
        "ALTER TABLE t ALTER n TYPE integer USING n::integer;\n",
        "downgrade.row-refused t.n",
        engines=POSTGRES,
        row="INSERT INTO t VALUES (3, 'cy', 'many')",
    ),
    Case(
        "a character that the old set lacks",
        table("name varchar(10) CHARACTER SET utf8mb3", "(1, 'ann')"),
        "ALTER TABLE t MODIFY name varchar(10) CHARACTER SET utf8mb4;\n",
        "ALTER TABLE t MODIFY name varchar(10) CHARACTER SET utf8mb3;\n",
        "downgrade.row-refused t.name",
        engines=MYSQL,
        row="INSERT INTO t VALUES (2, '\N{GRINNING FACE}')",
    ),
    Case(
        "a new label of a MySQL enum",
        table("state enum('open', 'paid')", "(1, 'open')"),
        "ALTER TABLE t MODIFY state enum('open', 'paid', 'held');\n",
        "ALTER TABLE t MODIFY state enum('open', 'paid');\n",
        "downgrade.row-refused t.state",
        engines=MYSQL,
        row="INSERT INTO t VALUES (2, 'held')",
    ),
    Case(
        "a new label of a PostgreSQL enum",
        "CREATE TYPE state AS ENUM ('open', 'paid');\n" + table("state state", "(1, 'open')"),
        "ALTER TYPE state ADD VALUE 'held';\n",
        "ALTER TYPE state RENAME TO wide;\nCREATE TYPE state AS ENUM ('open', 'paid');\n"
        "ALTER TABLE t ALTER state TYPE state USING state::text::state;\nDROP TYPE wide;\n",
        "downgrade.row-refused t.state",
        engines=POSTGRES,
        row="INSERT INTO t VALUES (2, 'held')",
    ),
    Case(
        "one of a check's new values is forgotten",
        table(TWO_STATES, "(1, 'open')"),
        rebuilt(FOUR_STATES),
        rebuilt(TWO_STATES, "id, CASE state WHEN 'held' THEN 'open' ELSE state END"),
        "downgrade.row-refused t.known, downgrade.value-cut t.known",
        says="state='void'",
        row="INSERT INTO t VALUES (2, 'void')",
    ),
    Case(
        "a check was dropped",
        table("n integer, CONSTRAINT positive CHECK (n > 0)", "(1, 5)"),
        rebuilt("n integer"),
        rebuilt("n integer, CONSTRAINT positive CHECK (n > 0)"),
        "downgrade.row-refused t.positive",
        row="INSERT INTO t VALUES (2, 0)",
    ),
    Case(
        "a unique was dropped",
        T + UNIQUE,
        rebuilt(COLUMNS),
        UNIQUE,
        "downgrade.row-refused t.one_name",
        says="two rows with the same name",
        row="INSERT INTO t VALUES (3, 'ann', 1)",
    ),
    Case(
        "a unique came to hold within a tenant",
        T + UNIQUE,
        rebuilt(COLUMNS + ", org integer NOT NULL", "id, name, n, 1") + UNIQUE.replace("(name)", "(org, name)"),
        rebuilt(COLUMNS, "id, name, n") + UNIQUE,
        "downgrade.row-refused t.one_name",
        row="INSERT INTO t VALUES (3, 'ann', 1, 2)",
    ),
    Case(
        "a foreign key was dropped",
        T + CHILD.format(KEY) + "INSERT INTO c VALUES (1, 1);\n",
        child_rebuilt(""),
        child_rebuilt(KEY),
        "downgrade.row-refused c.to_t",
        engines=SERVERS,
        row="INSERT INTO c VALUES (2, 77)",
    ),
    Case(
        "a foreign key comes back over an orphan",
        T + CHILD.format(KEY) + "INSERT INTO c VALUES (1, 1);\n",
        child_rebuilt(""),
        child_rebuilt(KEY),
        "downgrade.damaged c.t_id",
        engines=SQLITE,
        row="INSERT INTO c VALUES (2, 77)",
        shows=("SELECT count(*) FROM pragma_foreign_key_check", [(1,)]),
    ),
    Case(
        "a column is filled from one that may be NULL",
        T,
        "ALTER TABLE t ADD COLUMN label varchar(10);\nUPDATE t SET label = name;\n" + DROP_NAME,
        rebuilt(COLUMNS, "id, label, n"),
        "downgrade.row-refused t.label",
        twin=rebuilt(COLUMNS, "id, COALESCE(label, ''), n"),
        suite=NAME_IS_LOST,
        row="INSERT INTO t VALUES (3, 1, NULL)",
    ),
]

NUMBERED = "CREATE TABLE plan (id SERIAL, name varchar(10) NOT NULL);\n"
TIMED = "ALTER TABLE t ADD COLUMN extra varchar(40);\nUPDATE t SET extra = CURRENT_TIMESTAMP;\n"

CORRECT = [
    Case(
        "a dropped table numbers its rows afresh",
        T + NUMBERED + "INSERT INTO plan (name) VALUES ('a'), ('b');\n",
        "DROP TABLE plan;\n",
        None,
        twin=NUMBERED,
        suite='drop = [{ table = "plan" }]',
    ),
    Case(
        "a seeded row goes by its name, and comes back with a later id",
        T + NUMBERED,
        "INSERT INTO plan (name) VALUES ('free');\n",
        None,
        twin="DELETE FROM plan WHERE name = 'free';\n",
    ),
    Case("each upgrade writes its time", T, TIMED, None, twin=REMOVE),
    Case(
        "a column comes back last",
        table("n integer, name varchar(10)", "(1, 5, 'ann')"),
        "ALTER TABLE t DROP COLUMN n;\n",
        None,
        twin="ALTER TABLE t ADD COLUMN n integer;\n",
        suite='drop = [{ table = "t", columns = "n" }]',
    ),
    Case(
        "a view and a child table go",
        T,
        CHILD.format(KEY) + "CREATE VIEW v AS SELECT id FROM c;\n",
        None,
        twin="DROP VIEW v;\nDROP TABLE c;\n",
    ),
    Case(
        "a table and its column are renamed back",
        T + UNIQUE,
        "ALTER TABLE t RENAME TO u;\nALTER TABLE u RENAME COLUMN name TO label;\n",
        None,
        twin="ALTER TABLE u RENAME COLUMN label TO name;\nALTER TABLE u RENAME TO t;\n",
        suite='rename = [{ table = "t", to = "u" }, { table = "t", column = "name", to = "label" }]',
    ),
    Case(
        "the application writes NULL only where a new column says why",
        T,
        rebuilt(
            "name varchar(10), n integer, is_hidden integer NOT NULL CHECK (is_hidden IN (0, 1))", "id, name, n, 0"
        ),
        None,
        twin=rebuilt(COLUMNS, "id, CASE is_hidden WHEN 1 THEN COALESCE(name, '') ELSE name END, n"),
        suite='generate = [{ table = "t", check = "name IS NOT NULL OR is_hidden = 1" }]',
    ),
    Case(
        "a flag becomes a boolean",
        table("flag integer NOT NULL", "(1, 0), (2, 1)"),
        "ALTER TABLE t ALTER flag TYPE boolean USING flag <> 0;\n",
        None,
        twin="ALTER TABLE t ALTER flag TYPE integer USING flag::integer;\n",
        engines=POSTGRES,
    ),
    Case(
        "times gain a zone, and text becomes a document",
        table("seen timestamp, doc text", """(1, '2020-01-02 03:04:05', '{"a": 1}')"""),
        "ALTER TABLE t ALTER seen TYPE timestamptz, ALTER doc TYPE jsonb USING doc::jsonb;\n",
        None,
        twin="ALTER TABLE t ALTER seen TYPE timestamp, ALTER doc TYPE text;\n",
        engines=POSTGRES,
    ),
    Case("a new table goes, with its rows", T, NEW_TABLE, None, twin="DROP TABLE tag;\n"),
    Case("SQLite keeps a longer text", T, WIDER, None, twin=rebuilt(COLUMNS), engines=SQLITE),
    Case(
        "the application never writes the longer text",
        T,
        WIDER,
        None,
        twin=rebuilt(COLUMNS),
        engines=SERVERS,
        suite='generate = [{ table = "t", column = "name", max_length = 10 }]',
    ),
    Case(
        "the application never writes NULL",
        T,
        NULLABLE,
        None,
        twin=rebuilt(COLUMNS),
        suite='generate = [{ table = "t", column = "name", null = false }]',
    ),
    Case(
        "a dropped table comes back empty",
        T + NEW_TABLE + "INSERT INTO tag VALUES (1, 'red');\n",
        "DROP TABLE tag;\n",
        None,
        twin=NEW_TABLE,
        suite='drop = [{ table = "tag" }]',
    ),
    Case(
        "deleted rows stay deleted",
        T,
        "DELETE FROM t WHERE id = 2;\n",
        None,
        twin="",
        suite='delete = [{ table = "t", where = "id = 2" }]',
    ),
    Case(
        "a rewrite that has no inverse",
        T,
        "UPDATE t SET name = upper(name);\n",
        None,
        twin="",
        suite='rewrite = [{ table = "t", columns = "name" }]',
    ),
    Case(
        "each upgrade draws other values",
        T,
        "ALTER TABLE t ADD COLUMN extra text;\nUPDATE t SET extra = hex(randomblob(8));\n",
        None,
        twin=REMOVE,
        engines=SQLITE,
    ),
    Case(
        "a unique gives way to one as strict",
        T + UNIQUE,
        rebuilt("name varchar(10) NOT NULL UNIQUE, n integer"),
        None,
        twin=rebuilt(COLUMNS) + UNIQUE,
    ),
    Case(
        "the upgrade is stricter",
        T,
        rebuilt(COLUMNS + ", CONSTRAINT small CHECK (n < 9)") + UNIQUE,
        None,
        twin=rebuilt(COLUMNS),
    ),
]

CASES = [*ROUND_TRIPS, *NEW_ROWS, *CORRECT]


def write_suite(lab, case, engine, down, ledger="DELETE FROM schema_migrations;\n"):
    lab.write("down.sql", in_dialect(down + ledger, engine))
    step = f'downgrade = {{ call = "migrate:main", args = {json.dumps(["{url}", "down.sql", "none"])} }}\n'
    suite = lab.suite(engine, case.old, case.up, more=step)
    suite.write_text(f"{case.suite}\n{suite.read_text()}")


def go_down(lab, **options):
    """The result, the trial's findings that would fail a strict run, and all its messages."""
    (run,) = lab.cells(**options)
    assert run.result.outcome == "upgraded"
    assert "downgrade" in run.result.trials, run.result.findings
    ours = [found for found in run.result.findings if found.code.startswith("downgrade.")]
    faults = [found for found in ours if (found.fails or found.fails_if_strict) and not found.accepted]
    return run.result, set(map(spelt, faults)), "\n".join(f"{spelt(found)}: {found.message}" for found in ours)


def spelt(found):
    place = ".".join(dict.fromkeys(filter(None, [found.table, found.object])))
    return f"{found.code} {place}".strip()
