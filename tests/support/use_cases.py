"""Upgrades that leave a database unusable, with the `use` findings that each must give, and how to run one."""

from dataclasses import dataclass

from support.lab import ENGINES, codes
from support.stores import MYSQL, POSTGRES

SQLITE = ("sqlite", "libsql")
# libSQL shares SQLite's prober, and differs only in how its driver reports errors.
MAIN = ("sqlite", "postgres", "mysql")


@dataclass
class Case:
    name: str
    old: str
    upgrade: str
    findings: str = ""  # such as "use.insert t, use.update t"
    engines: tuple = MAIN
    says: str = ""
    twin: str | None = None  # added to the upgrade, it mends the fault
    fails: str | None = None  # a statement that shows through the bare driver that the fault is real
    suite: str = ""


def trigger(name, event, table, body):
    """One line, which `written_for` turns into the engine's own statements."""
    return f"TRIGGER|{name}|{event}|{table}|{body}\n"


def written_for(engine, sql):
    lines = []
    for line in sql.splitlines():
        if line.startswith("TRIGGER|"):
            line = _trigger(engine, *line.split("|", 4)[1:])
        elif line.startswith("DROP TRIGGER") and engine != "postgres":
            line = line.partition(" ON ")[0] + ";"
        lines.append(line)
    return "\n".join(lines) + "\n"


def _trigger(engine, name, event, table, body):
    refusals = {"postgres": "RAISE 'not allowed'", "mysql": "SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'not allowed'"}
    body = body.replace("REFUSE", refusals.get(engine, "SELECT RAISE(ABORT, 'not allowed')"))
    head = f"CREATE TRIGGER {name} {event} ON {table} FOR EACH ROW"
    if engine == "mysql":
        return f"{head} {body};"
    if engine != "postgres":
        return f"{head} BEGIN {body}; END;"
    function = f"CREATE OR REPLACE FUNCTION run_{name}() RETURNS trigger LANGUAGE plpgsql"
    return f"{function} AS $$BEGIN {body}; RETURN coalesce(NEW, OLD); END$$;\n{head} EXECUTE FUNCTION run_{name}();"


EMPTY = "CREATE TABLE t (id SERIAL, email varchar(40) NOT NULL UNIQUE, password varchar(40), n integer);\n"
T = EMPTY + "INSERT INTO t (email, password, n) VALUES ('ann@x.org', 'hunter2', 0), ('bob@x.org', 'hunter2', 2);\n"
LOG = "CREATE TABLE log (what varchar(40));\n"
WRITE_LOG = "INSERT INTO log (what) VALUES ('changed')"
AUDIT = LOG + trigger("audit", "AFTER INSERT", "t", WRITE_LOG)
CHILD = (
    "CREATE TABLE c (id integer PRIMARY KEY, t_id integer NOT NULL, FOREIGN KEY (t_id) REFERENCES t (id));\n"
    "INSERT INTO c VALUES (1, 1), (2, 2);\n"
)
TOUCH = "ALTER TABLE t ADD COLUMN extra integer;\n"
INSERT = "INSERT INTO t (email) VALUES ('new@x.org')"
DOCS = "CREATE TABLE doc (id integer PRIMARY KEY, body text);\nINSERT INTO doc VALUES (1, 'green tea'), (2, 'rye');\n"
FTS = "CREATE VIRTUAL TABLE f USING fts5(body, content='doc', content_rowid='id');\n"
REBUILD = "INSERT INTO f (f) VALUES ('rebuild');\n"
INVOICES = (
    "CREATE SEQUENCE s;\nCREATE TABLE t (number text PRIMARY KEY DEFAULT 'INV-' || nextval('s'), n integer);\n"
    "INSERT INTO t (n) VALUES (1), (2), (3);\n"
)

CASES = [
    *(
        Case(
            f"a trigger writes to a dropped table on {event}, {state}",
            rows + LOG + trigger("audit", f"AFTER {event}", "t", WRITE_LOG),
            "DROP TABLE log;\n",
            f"use.{event.lower()} t",
            ENGINES,
            says="in the trigger audit",
            twin="DROP TRIGGER audit ON t;" if rows == T else None,
            fails=statement if rows == T else None,
        )
        for event, statement in {"INSERT": INSERT, "UPDATE": "UPDATE t SET n = 5", "DELETE": "DELETE FROM t"}.items()
        for state, rows in {"with rows": T, "with none": EMPTY}.items()
    ),
    Case(
        "a trigger reads a renamed column",
        T + LOG + trigger("audit", "BEFORE INSERT", "t", "INSERT INTO log VALUES (NEW.email)"),
        "ALTER TABLE t RENAME COLUMN email TO mail;\n",
        "use.insert t",
        POSTGRES + MYSQL,
        says="in the trigger audit",
        twin="DROP TRIGGER audit ON t;\n" + trigger("audit", "BEFORE INSERT", "t", "INSERT INTO log VALUES (NEW.mail)"),
        fails="INSERT INTO t (mail) VALUES ('x')",
        suite='[[rename]]\ntable = "t"\ncolumn = "email"\nto = "mail"',
    ),
    Case(
        "a trigger's table gains a column, and it lists none",
        T + CHILD + LOG + trigger("audit", "AFTER INSERT", "t", "INSERT INTO log VALUES ('x')"),
        "ALTER TABLE log ADD COLUMN who text;\n",
        "use.insert t",
        (*SQLITE, "mysql"),
        fails=INSERT,
    ),
    Case(
        "a trigger leaves out a new NOT NULL column",
        T + CHILD + AUDIT,
        "DROP TABLE log;\nCREATE TABLE log (what varchar(40), email varchar(9) NOT NULL);\n",
        "use.insert t",
        ENGINES,
        says="in the trigger audit",
        twin="DROP TABLE log;\nCREATE TABLE log (what varchar(40), email varchar(9) NOT NULL DEFAULT 'x');",
        fails=INSERT,
    ),
    Case(
        "a new check refuses what a trigger always writes",
        T + AUDIT,
        "DROP TABLE log;\nCREATE TABLE log (what varchar(40) CHECK (what IN ('added', 'removed')));\n",
        "use.insert t",
        ENGINES,
        says="in the trigger audit",
        twin="DROP TABLE log;\nCREATE TABLE log (what varchar(40) CHECK (what IN ('added', 'changed')));",
        fails=INSERT,
    ),
    Case(
        "a check refuses what a trigger copies from an old row",
        T,
        "CREATE TABLE log (n integer CHECK (n > 5));\n"
        + trigger("audit", "AFTER INSERT", "t", "INSERT INTO log (n) VALUES (NEW.n)"),
    ),
    Case(
        "a trigger would call another server",
        T,
        trigger("tell", "AFTER INSERT", "t", "PERFORM dblink_exec('elsewhere', 'SELECT 1')"),
        engines=POSTGRES,
    ),
    Case(
        "a table with no key and odd values has a broken trigger",
        'CREATE TABLE "odd one" ("a b" time, f float, s varchar(9));\n'
        "INSERT INTO \"odd one\" VALUES ('23:00:00', 0.1, 'it''s 5%');\n"
        + LOG
        + trigger("audit", "AFTER DELETE", '"odd one"', WRITE_LOG),
        "DROP TABLE log;\n",
        "use.delete odd one",
        twin=LOG,
    ),
    Case(
        "a trigger writes more than a narrowed column holds",
        T + AUDIT,
        "DROP TABLE log;\nCREATE TABLE log (what varchar(3));\n",
        "use.insert t",
        POSTGRES + MYSQL,
        fails=INSERT,
    ),
    Case(
        "the second of two triggers is broken, behind another table",
        T + AUDIT + "CREATE TABLE far (n integer);\n" + trigger("relay", "AFTER INSERT", "log", "DELETE FROM far"),
        "DROP TABLE far;\n",
        "use.insert t, use.insert log",
        says="trigger relay",
    ),
    Case(
        "a trigger breaks only when a value changes",
        T + LOG + trigger("audit", "AFTER UPDATE", "t", f"IF NEW.n <> OLD.n THEN {WRITE_LOG}; END IF"),
        "DROP TABLE log;\n",
        "use.update t",
        POSTGRES,
        fails="UPDATE t SET n = 9",
    ),
    Case(
        "an append-only table can no longer be appended to",
        T + AUDIT + trigger("keep", "BEFORE DELETE", "t", "REFUSE") + trigger("fix", "BEFORE UPDATE", "t", "REFUSE"),
        "DROP TABLE log;\n",
        "use.insert t",
        ENGINES,
        twin=LOG,
    ),
    Case(
        "a new table has a broken trigger",
        T,
        "CREATE TABLE u (id SERIAL, kind varchar(5) NOT NULL CHECK (kind IN ('x', 'y')), day date NOT NULL);\n"
        + trigger("audit", "AFTER INSERT", "u", WRITE_LOG),
        "use.insert u",
        twin=LOG,
    ),
    Case(
        "an empty table with strict checks has a broken trigger",
        "CREATE TABLE u (id SERIAL, code varchar(9) NOT NULL CHECK (code LIKE 'ZQ-%'),\n"
        "  a integer NOT NULL CHECK (a > 500), b integer NOT NULL, total integer NOT NULL, CHECK (total = a * b));\n"
        + LOG
        + trigger("audit", "AFTER INSERT", "u", WRITE_LOG),
        "DROP TABLE log;\n",
        "use.insert u",
        POSTGRES + MYSQL,
        twin=LOG,
    ),
    Case("a trigger was broken before", T + trigger("audit", "AFTER INSERT", "t", WRITE_LOG), TOUCH),
    Case(
        "new guards make a table append-only",
        T,
        "".join(trigger(f"no_{event}", f"BEFORE {event}", "t", "REFUSE") for event in ("update", "delete")),
        engines=ENGINES,
    ),
    Case(
        "a guard takes the code of a real error",
        T,
        trigger("guard", "BEFORE DELETE", "t", "RAISE 'no' USING ERRCODE = 'feature_not_supported'"),
        engines=POSTGRES,
    ),
    Case(
        "a guard rolls back",
        T,
        trigger("guard", "BEFORE DELETE", "t", "SELECT RAISE(ROLLBACK, 'no such table: as it were')"),
        engines=SQLITE,
    ),
    Case(
        "a trigger passes an old NULL to a NOT NULL column",
        T + "UPDATE t SET n = NULL;\n",
        "CREATE TABLE log (n integer NOT NULL);\n"
        + trigger("audit", "AFTER INSERT", "t", "INSERT INTO log (n) VALUES (NEW.n)"),
    ),
    Case(
        "a trigger gives each row one partner",
        T,
        "CREATE TABLE p (id integer PRIMARY KEY);\nINSERT INTO p SELECT id FROM t;\n"
        + trigger("pair", "AFTER INSERT", "t", "INSERT INTO p (id) VALUES (NEW.id)"),
    ),
    Case(
        "constraints are tightened",
        T + CHILD + "CREATE TABLE e (a integer DEFAULT 0, b varchar(9) DEFAULT '', d integer);\n",
        "ALTER TABLE t ADD CHECK (n < 3);\nCREATE UNIQUE INDEX one ON t (n);\nALTER TABLE e ADD CHECK (a > 100);\n"
        "ALTER TABLE e ADD CHECK (b <> '');\nALTER TABLE e ADD z integer NOT NULL;\n"
        "ALTER TABLE e ADD FOREIGN KEY (d) REFERENCES t (id);",
        engines=POSTGRES + MYSQL,
    ),
    Case(
        "a trigger and a default read the application's setting",
        T + LOG,
        "ALTER TABLE t ADD org integer;\n"
        "ALTER TABLE t ALTER org SET DEFAULT current_setting('app.org')::integer;\n"
        + trigger("audit", "AFTER UPDATE", "t", "INSERT INTO log VALUES (current_setting('app.user'))"),
        engines=POSTGRES,
    ),
    Case(
        "row security hides every row",
        T + AUDIT,
        "ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;\n"
        "CREATE POLICY own ON t USING (n = current_setting('app.org')::integer);\nCREATE VIEW v AS SELECT * FROM t;",
        engines=POSTGRES,
    ),
    Case(
        "a trigger relies on the database's search path",
        T,
        "CREATE SCHEMA app;\nCREATE TABLE app.log (what text);\n"
        "DO $$BEGIN EXECUTE format('ALTER DATABASE %I SET search_path = public, app', current_database()); END$$;\n"
        + trigger("audit", "AFTER INSERT", "t", WRITE_LOG),
        engines=POSTGRES,
    ),
    Case(
        "a trigger calls a function that the application brings",
        T + trigger("early", "AFTER DELETE", "t", "SELECT app_hash(OLD.email)"),
        trigger("late", "AFTER INSERT", "t", "SELECT app_hash(NEW.email)"),
        engines=SQLITE,
    ),
    Case(
        "a default calls a function of another engine",
        T,
        "CREATE TABLE u (id SERIAL, at text DEFAULT (now()));\n",
        "use.insert u",
        SQLITE,
        says="in a default",
        fails="INSERT INTO u (id) VALUES (1)",
    ),
    Case(
        "a default's function reads a dropped table",
        "CREATE TABLE k (n integer);\nCREATE FUNCTION f() RETURNS integer LANGUAGE sql AS 'SELECT max(n) FROM k';\n"
        "CREATE TABLE t (id integer, n integer DEFAULT f());\n",
        "DROP TABLE k;\n",
        "use.insert t",
        POSTGRES,
        says="in a default",
        twin="ALTER TABLE t ALTER n SET DEFAULT 0;",
    ),
    Case(
        "a check no longer allows the default",
        "CREATE TABLE t (id integer, state varchar(9) DEFAULT 'new');\nINSERT INTO t VALUES (1, 'open');\n",
        "ALTER TABLE t ADD CONSTRAINT states CHECK (state IN ('open', 'shut'));\n",
        "use.insert t",
        POSTGRES + MYSQL,
        twin="ALTER TABLE t ALTER state SET DEFAULT 'open';",
        fails="INSERT INTO t (id) VALUES (2)",
    ),
    Case(
        "a rebuild leaves a key pointing at the table's old name",
        EMPTY + "CREATE TABLE c (t_id integer REFERENCES t (id));\n",
        "ALTER TABLE t RENAME TO t_old;\n" + EMPTY + "DROP TABLE t_old;\n",
        "use.insert c, use.delete c",
        SQLITE,
        says="when foreign keys are on",
        twin="DROP TABLE c;\nCREATE TABLE c (t_id integer REFERENCES t (id));",
    ),
    Case(
        "a view's trigger is broken",
        T
        + LOG
        + "CREATE VIEW v AS SELECT id, email FROM t;\n"
        + trigger("into_v", "INSTEAD OF INSERT", "v", WRITE_LOG),
        "DROP TABLE log;\n",
        "use.insert v",
        (*SQLITE, "postgres"),
        twin=LOG,
    ),
    Case(
        "a view fails on a row",
        T + "CREATE VIEW v AS SELECT n FROM t;\n",
        "CREATE OR REPLACE VIEW v AS SELECT password::integer AS n FROM t;\n",
        "use.view v",
        POSTGRES,
        twin="CREATE OR REPLACE VIEW v AS SELECT length(password) AS n FROM t;",
        fails="SELECT * FROM v",
    ),
    Case(
        "a view reads text as JSON",
        T,
        "CREATE VIEW v AS SELECT json_extract(email, '$.a') AS a FROM t;",
        "use.view v",
        (*SQLITE, "mysql"),
    ),
    Case("a view failed before", T + "CREATE VIEW v AS SELECT 1 / n AS a FROM t;\n", TOUCH, engines=POSTGRES),
    Case(
        "a view cannot even be planned",
        T + LOG + "CREATE VIEW v AS SELECT * FROM log;\n",
        "DROP TABLE log;",
        engines=SQLITE,
    ),
    Case(
        "a materialized view is left unfilled",
        T + "CREATE MATERIALIZED VIEW v AS SELECT n FROM t;\n",
        "DROP MATERIALIZED VIEW v;\nCREATE MATERIALIZED VIEW v AS SELECT n FROM t WITH NO DATA;\n"
        "CREATE MATERIALIZED VIEW later AS SELECT n FROM t WITH NO DATA;\n",
        "use.view v",
        POSTGRES,
        twin="REFRESH MATERIALIZED VIEW v;",
    ),
    Case(
        "a column is widened, and its sequence is not",
        T + "SELECT setval('t_id_seq', 2147483647);\n",
        "ALTER TABLE t ALTER id TYPE bigint;\n",
        "use.id t",
        POSTGRES,
        twin="ALTER SEQUENCE t_id_seq AS bigint;",
        fails=INSERT,
    ),
    Case(
        "a sequence is past its column's end",
        T + "SELECT setval('t_id_seq', 40000);\n",
        "ALTER TABLE t ALTER id TYPE smallint;\n",
        "use.id t",
        POSTGRES,
        fails=INSERT,
    ),
    Case("one id is left", T + AUDIT, "ALTER SEQUENCE t_id_seq MAXVALUE 3;", engines=POSTGRES),
    Case(
        "AUTO_INCREMENT is at the end of its type",
        T + "INSERT INTO t (id, email) VALUES (127, 'z');\n",
        "ALTER TABLE t MODIFY id tinyint AUTO_INCREMENT;\n",
        "use.id t",
        MYSQL,
        twin="ALTER TABLE t MODIFY id tinyint unsigned AUTO_INCREMENT;",
        fails=INSERT,
    ),
    Case(
        "AUTOINCREMENT is at its end",
        T,
        TOUCH + f"UPDATE sqlite_sequence SET seq = {2**63 - 1};",
        "use.id t",
        SQLITE,
        fails=INSERT,
    ),
    Case(
        "AUTO_INCREMENT is lost",
        T,
        "ALTER TABLE t MODIFY id bigint NOT NULL;\n",
        "use.id t",
        MYSQL,
        twin="ALTER TABLE t MODIFY id bigint AUTO_INCREMENT;",
        fails=INSERT,
    ),
    Case("a sequence in an expression is at its end", INVOICES, "ALTER SEQUENCE s MAXVALUE 3;", "use.id s", POSTGRES),
    Case(
        "an expression draws on a new sequence",
        INVOICES,
        "CREATE SEQUENCE s2;\nALTER TABLE t ALTER number SET DEFAULT 'INV-' || nextval('s2');\n",
        "use.id t",
        POSTGRES,
        says="'INV-1'",
        twin="SELECT setval('s2', 3);",
        fails="INSERT INTO t (n) VALUES (4)",
    ),
    Case(
        "a function's sequence is far behind",
        "CREATE TABLE t (number text UNIQUE);\nINSERT INTO t VALUES ('A05000');\n",
        "CREATE SEQUENCE s;\nCREATE FUNCTION f() RETURNS text LANGUAGE sql AS $$SELECT 'A' || to_char(nextval('s'), 'FM00000')$$;\n"
        "ALTER TABLE t ALTER number SET DEFAULT f();\n",
        "use.id t",
        POSTGRES,
        twin="SELECT setval('s', 5000);",
    ),
    Case(
        "a trigger draws on a new sequence",
        INVOICES,
        "CREATE SEQUENCE s2;\n" + trigger("number", "BEFORE INSERT", "t", "NEW.number := 'INV-' || nextval('s2')"),
        "use.id t",
        POSTGRES,
        twin="SELECT setval('s2', 3);",
        fails="INSERT INTO t (n) VALUES (4)",
    ),
    Case(
        "numbers are computed from a sequence",
        "CREATE TABLE t (id integer PRIMARY KEY, shard integer);\nINSERT INTO t VALUES (1001, 1);\n",
        "CREATE SEQUENCE s START 2;\n"
        "ALTER TABLE t ALTER id SET DEFAULT 1000 + nextval('s'), ALTER shard SET DEFAULT nextval('s') % 4;",
        engines=POSTGRES,
    ),
    Case("a search index is never built", DOCS, FTS, "use.search f", SQLITE, says="MATCH", twin=REBUILD),
    Case(
        "a search index is made anew",
        DOCS + FTS + REBUILD,
        "DROP TABLE f;\n" + FTS,
        "use.search f",
        SQLITE,
        twin=REBUILD,
    ),
    Case(
        "an FTS4 index is never built",
        DOCS,
        "CREATE VIRTUAL TABLE f USING fts4(body, content='doc');\n",
        "use.search f",
        ("sqlite",),
        twin=REBUILD,
    ),
    Case(
        "a search index misses a rewrite",
        DOCS + FTS + REBUILD,
        "UPDATE doc SET body = body || ' 42';\n",
        "use.search f",
        SQLITE,
        says="integrity-check",
        twin=REBUILD,
    ),
    Case(
        "a search index's column is renamed",
        DOCS + FTS + REBUILD,
        "ALTER TABLE doc RENAME body TO words;",
        "use.search f",
        SQLITE,
    ),
    Case(
        "a search index with its own text gets only new rows",
        DOCS,
        "CREATE VIRTUAL TABLE f USING fts5(body);\n"
        + trigger("feed", "AFTER INSERT", "doc", "INSERT INTO f (rowid, body) VALUES (NEW.id, NEW.body)"),
        "use.search f",
        SQLITE,
        twin="INSERT INTO f (rowid, body) SELECT id, body FROM doc;",
    ),
    Case(
        "a search index is meant for some rows",
        DOCS,
        FTS
        + "INSERT INTO f (rowid, body) SELECT id, body FROM doc WHERE id > 1;\n"
        + trigger("feed", "AFTER INSERT", "doc", "INSERT INTO f (rowid, body) SELECT NEW.id, NEW.body WHERE NEW.id > 1")
        + trigger(
            "unfeed",
            "AFTER DELETE",
            "doc",
            "INSERT INTO f (f, rowid, body) SELECT 'delete', OLD.id, OLD.body WHERE OLD.id > 1",
        ),
        engines=SQLITE,
    ),
    Case(
        "a FULLTEXT index loses its parser",
        "CREATE TABLE doc (id integer PRIMARY KEY, body text, FULLTEXT f (body) WITH PARSER ngram);\n"
        "INSERT INTO doc VALUES (1, '数据库管理');\n",
        "ALTER TABLE doc DROP INDEX f;\nALTER TABLE doc ADD FULLTEXT f (body);\n",
        "use.search doc",
        MYSQL,
        twin="ALTER TABLE doc DROP INDEX f;\nALTER TABLE doc ADD FULLTEXT f (body) WITH PARSER ngram;",
    ),
    Case(
        "a tsvector is never filled",
        DOCS,
        "ALTER TABLE doc ADD words tsvector;\n"
        + trigger("fill", "BEFORE INSERT OR UPDATE", "doc", "NEW.words := to_tsvector(NEW.body)"),
        "use.search doc",
        POSTGRES,
        twin="UPDATE doc SET body = body;",
    ),
]


def use(lab, case, engine, upgrade):
    """The cell's run, its `use` findings as "use.insert t", and their messages."""
    lab.suite(engine, written_for(engine, case.old), written_for(engine, upgrade), more=case.suite)
    (run,) = lab.cells()
    story = "\n".join(f"{found.code}: {found.message}" for found in run.result.findings)
    assert run.result.verdict in ("pass", "fail"), story
    assert "upgrade.failed" not in story, story
    assert "hunter2" not in story
    return run, {code for code in codes(run.result) if code.startswith("use.")}, story
