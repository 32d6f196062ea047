"""What an upgrade does to the schema: each case with exactly the findings that it must give."""

import pytest
from support.cases import REPLAY, TENANT, Case, each, judge_correct, judge_fault
from support.lab import codes
from support.stores import (
    ADD_NOTE,
    MYSQL,
    NEW_USERS,
    POSTGRES,
    REBUILD_USERS,
    SQLITE,
    TRIGGER,
    USERS,
    rebuild,
)

NOTES = """
    CREATE TABLE note_content (n integer PRIMARY KEY, words text, owner text);
    INSERT INTO note_content VALUES (4, 'buy milk', 'eve');
    CREATE VIRTUAL TABLE note USING fts5(words, content = note_content, content_rowid = n);
    INSERT INTO note (note) VALUES ('rebuild');
"""
LISTED = "s IN ('a', 'b')"
LISTED_AS_DUMPED = "((s)::text = ANY (ARRAY[('a'::character varying)::text, ('b'::character varying)::text]))"
WITH_A_LIST = """
    CREATE TABLE t (s varchar(9), n integer, CONSTRAINT c CHECK ({1}));
    CREATE FUNCTION is_listed(s varchar) RETURNS boolean LANGUAGE sql RETURN {0};
    CREATE MATERIALIZED VIEW m AS SELECT s FROM t;
    CREATE INDEX listed ON m (s) WHERE {0};
    CREATE RULE quiet AS ON DELETE TO t DO ALSO SELECT s FROM t WHERE {0};
"""

FAULTS = [
    Case(
        "a rebuild loses a trigger",
        USERS + TRIGGER,
        REBUILD_USERS,
        {"drift.trigger-missing users", "schema.trigger-lost users"},
        SQLITE,
        NEW_USERS + TRIGGER,
        proof=("SELECT name FROM sqlite_master WHERE type = 'trigger'", []),
    ),
    Case("so does the replay", USERS + TRIGGER, REBUILD_USERS, {"schema.trigger-lost users"}, SQLITE, REPLAY),
    Case(
        "a partial index loses its predicate",
        USERS + "    CREATE UNIQUE INDEX adults ON users (email) WHERE age > 17;",
        "DROP INDEX adults;\nCREATE UNIQUE INDEX adults ON users (email);",
        {"drift.index-changed users", "schema.predicate-lost users"},
        SQLITE + POSTGRES,
        USERS + "    CREATE UNIQUE INDEX adults ON users (email) WHERE age > 17;",
    ),
    Case(
        "an expression index becomes plain",
        USERS + "    CREATE UNIQUE INDEX by_email ON users (lower(email));",
        "DROP INDEX by_email;\nCREATE UNIQUE INDEX by_email ON users (email);",
        {"drift.index-changed users", "schema.index-lost users"},
        SQLITE + POSTGRES,
        USERS + "    CREATE UNIQUE INDEX by_email ON users (lower(email));",
    ),
    Case(
        "a functional index becomes plain",
        USERS + "    CREATE UNIQUE INDEX by_email ON users ((lower(email)));",
        "ALTER TABLE users DROP INDEX by_email, ADD UNIQUE by_email (email);",
        {"schema.index-lost users"},
        MYSQL,
        REPLAY,
    ),
    Case(
        "a rebuild loses an expression index",
        USERS + "    CREATE INDEX by_email ON users (lower(email));",
        REBUILD_USERS,
        {"schema.index-lost users"},
        SQLITE,
        REPLAY,
    ),
    Case(
        "a rebuild loses a check, a default, a key and NOT NULL",
        """
        CREATE TABLE p (id integer PRIMARY KEY);
        CREATE TABLE t (a integer NOT NULL CHECK (a > 0), b integer DEFAULT 3, c integer, FOREIGN KEY (c) REFERENCES p (id));
        CREATE VIEW v AS SELECT id FROM p;
        INSERT INTO t VALUES (1, 2, NULL);
        """,
        "    DROP VIEW v;" + rebuild("t", "a integer, b integer, c integer"),
        {f"schema.{lost}-lost t" for lost in ("check", "default", "foreign-key", "not-null")} | {"schema.view-lost v"},
    ),
    Case(
        "libSQL drops a default that is not restated",
        "CREATE TABLE t (id integer PRIMARY KEY, n integer DEFAULT 3);\nINSERT INTO t VALUES (1, 1);",
        "ALTER TABLE t ALTER COLUMN n TO n integer NOT NULL;",
        {"schema.default-lost t"},
        ("libsql",),
    ),
    Case(
        "row security is switched off",
        USERS + "    ALTER TABLE users ENABLE ROW LEVEL SECURITY;\n    CREATE POLICY adults ON users USING (age > 17);",
        "DROP POLICY adults ON users;\nALTER TABLE users DISABLE ROW LEVEL SECURITY;",
        {"schema.policy-lost users"},
        POSTGRES,
    ),
    Case(
        "the version is stamped and nothing ran",
        USERS,
        NEW_USERS.replace("TABLE", "TABLE IF NOT EXISTS"),
        {"drift.column-missing users"},
        fresh=NEW_USERS,
    ),
    Case(
        "a column is nullable only when upgraded",
        USERS,
        "ALTER TABLE users ADD COLUMN note text;\nUPDATE users SET note = '';",
        {"drift.column-nullability users"},
        fresh=NEW_USERS.replace("note text", "note text NOT NULL"),
    ),
    Case(
        "a rebuild forgets that the key numbers itself",
        "CREATE TABLE t (id SERIAL, a text);\nINSERT INTO t (a) VALUES ('x');",
        rebuild("t", "id int NOT NULL PRIMARY KEY, a text"),
        {"schema.default-lost t", "use.id t"},
    ),
    Case(
        "an empty column is dropped",
        USERS + "    " + ADD_NOTE,
        "ALTER TABLE users DROP COLUMN note;",
        {"schema.column-dropped users"},
    ),
    Case(
        "forced row security is lifted, and a view no longer runs as its reader",
        USERS
        + """
    ALTER TABLE users ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
    CREATE VIEW v WITH (security_invoker) AS SELECT id FROM users;
    """,
        "ALTER TABLE users NO FORCE ROW LEVEL SECURITY;\nALTER VIEW v RESET (security_invoker);",
        {"schema.table-changed users", "schema.view-changed v"},
        POSTGRES,
        REPLAY,
    ),
    Case(
        "a rebuild loses a grant that the dump had",
        USERS + "    GRANT SELECT ON users TO reporting;",
        REBUILD_USERS,
        {"schema.grant-lost users"},
        POSTGRES,
    ),
    Case(
        "only a fresh install grants, and only the upgrade does",
        USERS,
        ADD_NOTE + "\nGRANT DELETE ON users TO PUBLIC;",
        {"drift.grant-missing users", "drift.grant-extra users"},
        POSTGRES,
        NEW_USERS + "    GRANT SELECT ON users TO PUBLIC;",
    ),
    Case(
        "an index stands in for a constraint",
        USERS,
        "CREATE UNIQUE INDEX one_email ON users (email);",
        {"drift.index-constraint users"},
        POSTGRES,
        USERS + "    ALTER TABLE users ADD CONSTRAINT one_email UNIQUE (email);",
    ),
    Case(
        "an application's table has the name of a shadow table",
        NOTES,
        "UPDATE note_content SET owner = 'nobody';",
        {"rows.changed note_content"},
        SQLITE,
    ),
    Case(
        "row security is forced with no policy",
        USERS,
        "ALTER TABLE users ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;",
        {"schema.rows-hidden users"},
        POSTGRES,
        REPLAY,
    ),
    Case(
        "the owner revokes its own rights",
        USERS,
        "REVOKE ALL ON users FROM CURRENT_USER;",
        {"schema.grant-lost users"},
        POSTGRES,
        REPLAY,
        says="the grant to the owner on table users is only in the old store: DELETE, INSERT, SELECT, UPDATE",
    ),
    Case(
        "an object is met and not compared",
        USERS,
        "CREATE STATISTICS related ON email, age FROM users;",
        {"schema.not-compared public.related"},
        POSTGRES,
    ),
]
CORRECT = [
    Case(
        "a search index's table gains a column", NOTES, "ALTER TABLE note_content ADD COLUMN x integer;", engines=SQLITE
    ),
    Case(
        "conditions are spelt as a dump spells them",
        WITH_A_LIST.format(LISTED_AS_DUMPED, "((n >= 1) AND (n <= 7)) AND (n <> 2)")
        + "    INSERT INTO t VALUES ('a', 1);",
        "ALTER TABLE t ADD COLUMN x integer;",
        engines=POSTGRES,
        fresh=WITH_A_LIST.format(LISTED, "n BETWEEN 1 AND 7 AND n <> 2") + "    ALTER TABLE t ADD COLUMN x integer;",
    ),
    Case(
        "the store has lost what its owner revoked from itself",
        USERS,
        ADD_NOTE,
        engines=POSTGRES,
        fresh=NEW_USERS + "    REVOKE DELETE ON users FROM CURRENT_USER;",
    ),
    Case(
        "an installation has granted to a role of its own",
        USERS + "    GRANT SELECT ON users TO reporting;",
        ADD_NOTE,
        engines=POSTGRES,
        fresh=NEW_USERS,
    ),
    Case(
        "an event is made again at another moment",
        USERS + "    CREATE EVENT e ON SCHEDULE EVERY 1 DAY STARTS '2030-01-01' DO DELETE FROM users WHERE id < 0;",
        ADD_NOTE,
        engines=MYSQL,
        fresh=NEW_USERS + "    CREATE EVENT e ON SCHEDULE EVERY 1 DAY DO DELETE FROM users WHERE id < 0;",
    ),
    Case("a column is added", USERS, ADD_NOTE, fresh=NEW_USERS),
    Case(
        "a table and an index are added",
        USERS,
        "CREATE TABLE t (a integer);\nCREATE INDEX i ON users (age);",
        fresh=REPLAY,
    ),
    Case(
        "an empty column is dropped as declared",
        USERS + "    " + ADD_NOTE,
        "ALTER TABLE users DROP COLUMN note;",
        suite='[[drop]]\ntable = "users"\ncolumns = "note"\n',
    ),
    Case(
        "an empty table is dropped as declared",
        USERS + "    CREATE TABLE spare (a integer);",
        f"DROP TABLE spare;\n{ADD_NOTE}",
        suite='[[drop]]\ntable = "spare"\n',
        says="coverage.untested",
    ),
    Case(
        "a rebuild restores its trigger, spelt otherwise",
        USERS + TRIGGER,
        REBUILD_USERS
        + '    create trigger "lower_email" after insert on [users] begin update users set EMAIL=LOWER(email); end;',
        engines=SQLITE,
        fresh=NEW_USERS + TRIGGER,
    ),
    Case(
        "a check survives a restore that respells it",
        """
        CREATE TABLE t (s varchar(9), CONSTRAINT c CHECK (((s)::text = ANY (ARRAY[('a'::character varying)::text, ('b'::character varying)::text]))));
        INSERT INTO t VALUES ('a');
        """,
        "ALTER TABLE t ADD COLUMN n integer;",
        engines=POSTGRES,
        fresh="CREATE TABLE t (s varchar(9), n integer, CONSTRAINT c CHECK (s IN ('a', 'b')));",
    ),
    Case(
        "a restore has made a foreign key's index permanent",
        """
        CREATE TABLE p (id integer PRIMARY KEY);
        CREATE TABLE c (p integer, n integer, KEY p (p), CONSTRAINT c_ibfk_1 FOREIGN KEY (p) REFERENCES p (id));
        INSERT INTO c VALUES (NULL, 1);
        """,
        "CREATE INDEX both_columns ON c (p, n);",
        engines=MYSQL,
        fresh="""
        CREATE TABLE p (id integer PRIMARY KEY);
        CREATE TABLE c (p integer, n integer, FOREIGN KEY (p) REFERENCES p (id));
        CREATE INDEX both_columns ON c (p, n);
        """,
    ),
    Case(
        "views, triggers and routines come through a clone",
        USERS
        + """
    CREATE FUNCTION twice(x integer) RETURNS integer DETERMINISTIC RETURN x * 2;
    CREATE VIEW z_inner AS SELECT id, twice(age) AS doubled FROM users;
    CREATE VIEW a_outer AS SELECT doubled FROM z_inner;
    CREATE TRIGGER grown BEFORE INSERT ON users FOR EACH ROW SET NEW.age = NEW.age + 1;
    """,
        ADD_NOTE,
        engines=MYSQL,
        fresh=REPLAY,
    ),
    Case("a unique meets no duplicates", USERS, "CREATE UNIQUE INDEX by_email ON users (email);", fresh=REPLAY),
    Case(
        "NOT NULL follows a backfill",
        USERS,
        rebuild(
            "users", "id integer PRIMARY KEY, email varchar(50), age integer NOT NULL", "id, email, COALESCE(age, 0)"
        ),
        fresh=REPLAY,
    ),
    Case(
        "a partial index is rebuilt with its predicate",
        USERS + "    CREATE UNIQUE INDEX adults ON users (email) WHERE age > 17;",
        f"DROP INDEX adults;\nCREATE UNIQUE INDEX adults ON users (EMAIL) WHERE (AGE>17);\n{ADD_NOTE}",
        engines=SQLITE + POSTGRES,
        fresh=REPLAY,
    ),
    Case(
        "a COALESCE unique becomes plain once its column is NOT NULL",
        "CREATE TABLE t (org varchar(9), n integer);\nCREATE UNIQUE INDEX u ON t ((COALESCE(org, '')), n);\nINSERT INTO t VALUES ('a', 1);",
        rebuild("t", "org varchar(9) NOT NULL, n integer") + "    CREATE UNIQUE INDEX u ON t (org, n);",
        suite=TENANT,
    ),
    Case(
        "an index is added beside a view",
        USERS + "    CREATE VIEW v AS SELECT id FROM users;",
        "CREATE INDEX i ON users (age);",
        fresh=REPLAY,
    ),
]


@each(FAULTS)
def test_fault(lab, case, engine):
    judge_fault(lab, case, engine)


@each(CORRECT)
def test_correct_upgrade(lab, case, engine):
    judge_correct(lab, case, engine)


def test_a_fresh_install_without_the_ledger_is_only_a_warning(lab):
    lab.suite("sqlite", USERS + "    CREATE TABLE alembic_version (version_num text);", ADD_NOTE, NEW_USERS)
    (run,) = lab.cells()
    assert (run.result.verdict, codes(run.result)) == ("pass", {"drift.table-extra alembic_version"})


@pytest.mark.nightly
def test_a_period_key_is_marked(lab):
    database = lab.database(
        "postgres@18",
        """
        CREATE TABLE p (id int4range, during tsrange, UNIQUE (id, during WITHOUT OVERLAPS), n integer UNIQUE);
        CREATE TABLE c (id int4range, during tsrange, n integer, CONSTRAINT plain FOREIGN KEY (n) REFERENCES p (n),
            CONSTRAINT within FOREIGN KEY (id, PERIOD during) REFERENCES p (id, PERIOD during));
        """,
    )
    assert [key.period for key in lab.catalog(database).tables["c"].foreign_keys] == [False, True]
