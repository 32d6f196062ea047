"""Whole runs in the set-up that `init` writes: the fresh install replays the migrations, so drift sees nothing."""

from dataclasses import dataclass, replace

from support.lab import ENGINES
from support.nights import each_by_night
from support.stores import MYSQL, POSTGRES, SQLITE, rebuild

SERVERS = (*POSTGRES, *MYSQL)
NEWEST = ("postgres@18",)


@dataclass
class Verdict:
    """Findings are written as "code table" or "code table.object", with "; " between them."""

    name: str
    engines: tuple
    old: str
    upgrade: str
    errors: str = ""
    warnings: str = ""  # those that fail a strict run
    advice: str = ""
    suite: str = ""
    fresh: str | None = None
    says: str = ""


def table(columns, rows, name="t"):
    return f"CREATE TABLE {name} ({columns});\nINSERT INTO {name} VALUES {rows};\n"


def declared(kind, **keys):
    return f"[[{kind}]]\n" + "".join(f'{key} = "{value}"\n' for key, value in keys.items())


def also(case, engines, **changes):
    """The case, and the same kind of thing as other engines spell it."""
    return case, replace(case, engines=engines, **changes)


ID = "id integer PRIMARY KEY"
PLAIN = table(ID, "(1)")
ADD_X = "ALTER TABLE t ADD x integer;"
COPIES = table("a integer, b integer", "(1, 1), (1, 1), (1, 1), (2, 2)")
FIRST_COPY = "{0} NOT IN (SELECT min({0}) FROM t GROUP BY a, b)"
VARIABLE = table(f"{ID}, value VARCHAR", "(1, 'plain')")
LOWERED = (
    table(f"{ID}, email text, n integer", "(1, 'a', NULL)")
    + "CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN NEW.email := lower(NEW.email); RETURN NEW; END$$;\n"
    + "CREATE TRIGGER g BEFORE INSERT OR UPDATE ON t FOR EACH ROW EXECUTE FUNCTION f();\n"
)
MAIL = table(f"{ID}, email text", "(1, 'a')")
LITE_TRIGGER = "CREATE TRIGGER g AFTER INSERT ON t BEGIN UPDATE t SET email = lower(email) WHERE id = NEW.id; END;\n"
SEARCH = "CREATE VIRTUAL TABLE f USING fts5(body, content='t', content_rowid='id'{});\n"
DOCUMENT = table(f"{ID}, body text", "(1, 'green apple'), (2, 'red pear')")
LAST_ID = table("id serial PRIMARY KEY", "({0})") + "SELECT setval('t_id_seq', {0});\n"
SECURED = table(f"{ID}, org text", "(1, 'a'), (2, 'b')") + (
    "ALTER TABLE t ENABLE ROW LEVEL SECURITY;\nALTER TABLE t FORCE ROW LEVEL SECURITY;\n"
    "CREATE POLICY p ON t USING (org = current_setting('app.org', true));\n"
    "CREATE VIEW v WITH (security_invoker = true) AS SELECT * FROM t;\nGRANT SELECT ON t TO PUBLIC;\n"
)
DELETED_AT = table(f"{ID}, deleted_at timestamp NULL", "(1, NULL), (2, '2020-01-01')")
TWO_LETTERS = table(f"{ID}, e varchar(9)", "(1, 'A'), (2, 'B')")
ORPHAN = table(ID, "(1)", "p") + table(f"{ID}, p integer, FOREIGN KEY (p) REFERENCES p (id)", "(1, 1), (2, 99)", "c")
BETWEEN = table(f"{ID}, n integer, CONSTRAINT c CHECK ((((n >= 0) AND (n <= 9)) AND (n <> 5)))", "(1, 1)")
SIZES = table(f"{ID}, s varchar(9)", "(1, 'a')") + (
    "CREATE FUNCTION small(s varchar) RETURNS boolean LANGUAGE sql RETURN {0};\n"
    "CREATE MATERIALIZED VIEW m AS SELECT id, s FROM t;\nCREATE INDEX i ON m (id) WHERE {0};\n"
)
DUMPED_IN = "((s)::text = ANY ((ARRAY['a'::character varying, 'b'::character varying])::text[]))"

HARM = [
    *also(
        Verdict(
            "removing duplicates removes every copy",
            SQLITE,
            COPIES,
            "DELETE FROM t WHERE a = 1;\nCREATE UNIQUE INDEX u ON t (a, b);",
            errors="rows.lost t",
            suite=declared("delete", table="t", where=FIRST_COPY.format("rowid")),
            says="1 row lost",
        ),
        POSTGRES,  # MySQL has nothing that tells one copy from another
        suite=declared("delete", table="t", where=FIRST_COPY.format("ctid")),
    ),
    Verdict(
        "all rows go with their key, where one was to go",
        ENGINES,
        table(f"{ID}, a text", "(1, 'x'), (2, 'x'), (3, 'x')"),
        "DROP TABLE t;\nCREATE TABLE t (a text);",
        errors="rows.lost t",
        suite=declared("delete", table="t", where="id = 1") + declared("drop", table="t", columns="id"),
        says="2 rows lost",
    ),
    *also(
        quoted := Verdict(
            "an object becomes a JSON string",
            SQLITE,
            table(f"{ID}, d text", """(1, '{"plan":"pro","seats":5}'), (2, '[1,2]')"""),
            rebuild("t", f"{ID}, d JSON", "id, json_quote(d)"),
            errors="rows.changed t.d",
            warnings="schema.column-type t.d",
        ),
        POSTGRES,
        upgrade="ALTER TABLE t ALTER d TYPE jsonb USING to_jsonb(d);",
    ),
    replace(
        quoted,
        name="an object becomes a string in MySQL's own JSON",
        engines=MYSQL,
        old=quoted.old.replace('"', '""'),
        upgrade="UPDATE t SET d = JSON_QUOTE(d);\nALTER TABLE t MODIFY d json;",
    ),
    *also(
        twice := Verdict(
            "a JSON key that came twice loses a value",
            POSTGRES,
            table(f"{ID}, d json", """(1, '{"role":"admin","role":"user"}')"""),
            "ALTER TABLE t ALTER d TYPE jsonb;",
            errors="rows.changed t.d",
            warnings="schema.column-type t.d",
        ),
        MYSQL,
        name="a key that came twice loses a value in MySQL's own JSON",
        old=twice.old.replace('"', '""').replace("json", "text"),
        upgrade="ALTER TABLE t MODIFY d json;",
    ),
    *also(
        Verdict(
            "numbers become texts that only look like them",
            SQLITE,
            table(f"{ID}, n", "(1, 7), (2, 1), (3, 1000)"),
            """UPDATE t SET n = CASE id WHEN 1 THEN '007' WHEN 2 THEN 'true' ELSE '"1e3"' END;""",
            errors="rows.changed t.n",
            says="in 3 rows",
        ),
        SERVERS,
        old=table(f"{ID}, n integer", "(1, 7), (2, 1), (3, 1000)"),
        upgrade=rebuild("t", f"{ID}, n text", "id, CASE id WHEN 1 THEN '007' WHEN 2 THEN 'true' ELSE '1e3' END"),
        warnings="schema.column-type t.n",
    ),
    Verdict(
        "a column claims JSON and holds none",
        SQLITE,
        VARIABLE,
        rebuild("t", f"{ID}, value JSON"),
        errors="integrity.not-json t.value",
        warnings="schema.column-type t.value",
    ),
    Verdict(
        "a table has a ledger's name, but not its columns",
        ENGINES,
        PLAIN + table(f"{ID}, subject text, body text", "(1, 'orders', 'a'), (2, 'orders', 'b')", "schema_version"),
        "DROP TABLE schema_version;\n" + ADD_X,
        errors="rows.table-dropped schema_version",
    ),
    Verdict(
        "the application's table has the name of a search index's own",
        SQLITE,
        PLAIN
        + table(f"{ID}, body text, author text", "(1, 'hello', 'ann'), (2, 'bye', 'bob')", "post_content")
        + "CREATE VIRTUAL TABLE post USING fts5(body, content='post_content', content_rowid='id');\n"
        + "INSERT INTO post(post) VALUES ('rebuild');\n",
        "UPDATE post_content SET author = NULL;\n" + ADD_X,
        errors="rows.changed post_content.author",
    ),
    Verdict(
        "a parent that the suite names is dropped",
        ENGINES,
        table(f"{ID}, org varchar(9) NOT NULL", "(1, 'a')", "p")
        + table(f"{ID}, p integer, org varchar(9) NOT NULL", "(1, 1, 'a')", "c"),
        "DROP TABLE p;",
        errors="rows.table-dropped p",
        suite='[tenant]\ncolumn = "org"\nparents = { "c.p" = "p" }',
    ),
    Verdict(
        "a join gives one old key two rows",
        ENGINES,
        table("id int NOT NULL PRIMARY KEY, cents integer", "(1, 100), (2, 200)")
        + table("pay integer, word text", "(1, 'a'), (1, 'b'), (2, 'c')", "tag"),
        "CREATE TABLE n (id integer NOT NULL, cents integer, word text);\n"
        "INSERT INTO n SELECT id, cents, word FROM t LEFT JOIN tag ON tag.pay = t.id;\nDROP TABLE t;\nALTER TABLE n RENAME TO t;",
        errors="rows.duplicated t",
        suite=declared("alter", table="t", objects="*", code="schema.index-lost"),
    ),
]
BROKEN = [
    Verdict(
        "a wider column keeps its spent sequence",
        POSTGRES,
        LAST_ID.format(2147483647),
        "ALTER TABLE t ALTER id TYPE bigint;",
        errors="use.id t.id",
        warnings="schema.sequence-narrow t.id",
    ),
    *also(
        renamed := Verdict(
            "a trigger names a column that is renamed",
            POSTGRES,
            LOWERED,
            "ALTER TABLE t RENAME COLUMN email TO mail;",
            errors="use.insert t.g; use.update t.g",
            suite=declared("rename", table="t", column="email", to="mail"),
            says="trigger g",
        ),
        MYSQL,
        old=MAIL + "CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW SET NEW.email = lower(NEW.email);\n",
        errors="use.insert t.g",
    ),
    replace(
        renamed,
        engines=SQLITE,
        old=MAIL + LITE_TRIGGER,
        upgrade=rebuild("t", f"{ID}, mail text") + LITE_TRIGGER,
        errors="use.insert t.g",
    ),
    *also(
        Verdict(
            "a trigger drops every new row without an error",
            SQLITE,
            MAIL,
            "CREATE TRIGGER g BEFORE INSERT ON t BEGIN SELECT RAISE(IGNORE); END;",
            errors="use.insert t.g",
            says="stores no row",
        ),
        POSTGRES,
        old=LOWERED,
        upgrade="CREATE OR REPLACE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RETURN NULL; END$$;",
    ),
    Verdict(
        "a trigger gives every new row another key",
        POSTGRES,
        LOWERED,
        "CREATE OR REPLACE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN NEW.id := NEW.id + 9; RETURN NEW; END$$;",
    ),
    Verdict(
        "a search index is made anew and left empty",
        SQLITE,
        DOCUMENT + SEARCH.format("") + "INSERT INTO f(f) VALUES ('rebuild');\n",
        "DROP TABLE f;\n" + SEARCH.format(", tokenize='porter'"),
        errors="use.search f",
        warnings="schema.table-changed f",
    ),
    Verdict(
        "a new search index is never built",
        SQLITE,
        DOCUMENT,
        SEARCH.format("")
        + "CREATE TRIGGER added AFTER INSERT ON t BEGIN INSERT INTO f (rowid, body) VALUES (new.id, new.body); END;\n"
        + "CREATE TRIGGER gone AFTER DELETE ON t BEGIN INSERT INTO f (f, rowid, body) VALUES ('delete', old.id, old.body); END;",
        errors="use.delete t.gone; use.search f",
    ),
]
WEAKER = [
    Verdict(
        "a wider column keeps its narrow sequence",
        POSTGRES,
        LAST_ID.format(7),
        "ALTER TABLE t ALTER id TYPE bigint;",
        warnings="schema.sequence-narrow t.id",
    ),
    Verdict(
        "a trigger is left off",
        POSTGRES,
        LOWERED,
        "ALTER TABLE t DISABLE TRIGGER g;\nUPDATE t SET n = 0;",
        warnings="rows.backfilled t.n; schema.trigger-changed t.g",
    ),
    Verdict(
        "a rebuild loses a collation, AUTOINCREMENT and STRICT",
        SQLITE,
        f"CREATE TABLE t ({ID} AUTOINCREMENT, email text COLLATE NOCASE UNIQUE) STRICT;\nINSERT INTO t VALUES (1, 'A@b.c');\n",
        rebuild("t", f"{ID}, email text UNIQUE, x integer", "*, NULL"),
        warnings="schema.column-collation t.email; schema.column-identity t.id; schema.table-changed t",
    ),
    Verdict(
        "a unique stops being blind to case",
        MYSQL,
        table(f"{ID}, email varchar(50) UNIQUE", "(1, 'A@b.c')"),
        "ALTER TABLE t MODIFY email varchar(50) COLLATE utf8mb4_bin;",
        warnings="schema.column-collation t.email",
    ),
    Verdict(
        "a unique stops being blind to case",
        POSTGRES,
        "CREATE EXTENSION citext;\n" + table(f"{ID}, email citext UNIQUE", "(1, 'A@b.c')"),
        "ALTER TABLE t ALTER email TYPE text;",
        warnings="schema.column-type t.email",
    ),
    Verdict(
        "MODIFY loses ON UPDATE, a length, a character set and the engine",
        MYSQL,
        table(f"{ID}, s varchar(200), u timestamp NOT NULL DEFAULT now() ON UPDATE now()", "(1, 'a', '2020-01-01')"),
        "ALTER TABLE t MODIFY u timestamp NOT NULL DEFAULT now(), MODIFY s varchar(2) CHARACTER SET latin1, ENGINE = MyISAM;",
        warnings="schema.column-changed t.u; schema.column-collation t.s; schema.column-type t.s; schema.table-changed t",
    ),
    *also(
        Verdict(
            "what the application calls is gone",
            POSTGRES,
            PLAIN
            + "CREATE SEQUENCE invoice_no;\nSELECT setval('invoice_no', 1000);\n"
            + "CREATE FUNCTION nxt() RETURNS bigint LANGUAGE sql AS 'SELECT 1';\n",
            "DROP SEQUENCE invoice_no;\nDROP FUNCTION nxt;\n" + ADD_X,
            warnings="schema.routine-lost nxt(); schema.sequence-lost invoice_no",
        ),
        MYSQL,
        old=PLAIN + "CREATE FUNCTION nxt() RETURNS bigint DETERMINISTIC RETURN 1;\n",
        upgrade="DROP FUNCTION nxt;\n" + ADD_X,
        warnings="schema.routine-lost nxt()",
    ),
    Verdict(
        "an event is gone",
        MYSQL,
        PLAIN + "CREATE EVENT e ON SCHEDULE EVERY 1 DAY DO DELETE FROM t WHERE id < 0;\n",
        "DROP EVENT e;\n" + ADD_X,
        warnings="schema.event-lost e",
    ),
    *(
        Verdict(name, POSTGRES, SECURED, upgrade, warnings=warnings)
        for name, upgrade, warnings in [
            ("row security is off", "ALTER TABLE t DISABLE ROW LEVEL SECURITY;", "schema.policy-lost t"),
            ("row security is not forced", "ALTER TABLE t NO FORCE ROW LEVEL SECURITY;", "schema.table-changed t"),
            ("a policy lets all through", "ALTER POLICY p ON t USING (true);", "schema.policy-changed t.p"),
            ("a grant is lost", "REVOKE SELECT ON t FROM PUBLIC;", "schema.grant-lost t.PUBLIC"),
            ("a view runs as its owner", "ALTER VIEW v RESET (security_invoker);", "schema.view-changed v"),
        ]
    ),
    *also(
        Verdict(
            "NULLs become the time of the run",
            (*SQLITE, *POSTGRES),
            DELETED_AT,
            rebuild("t", f"{ID}, deleted_at timestamp NOT NULL", "id, COALESCE(deleted_at, CURRENT_TIMESTAMP)"),
            warnings="rows.backfilled t.deleted_at",
            says="the time of the run",
        ),
        MYSQL,
        upgrade="SET sql_mode = '';\nALTER TABLE t MODIFY deleted_at timestamp NOT NULL DEFAULT CURRENT_TIMESTAMP;",
    ),
    Verdict(
        "only a fresh install has a row",
        ENGINES,
        table("n varchar(9) PRIMARY KEY", "('a')"),
        "SELECT 1;",
        advice="rows.seed-missing t",
        fresh=table("n varchar(9) PRIMARY KEY", "('a'), ('auditor')"),
    ),
    Verdict(
        "a column goes from a table that is empty in this store",
        ENGINES,
        f"CREATE TABLE t ({ID}, a text);\n",
        "ALTER TABLE t DROP COLUMN a;",
        warnings="schema.column-dropped t.a",
    ),
    Verdict(
        "an index stands in for a fresh install's constraint",
        POSTGRES,
        table("id integer, k integer", "(1, 1)"),
        "CREATE UNIQUE INDEX t_k ON t (k);",
        warnings="drift.index-constraint t.t_k",
        fresh="CREATE TABLE t (id integer, k integer, CONSTRAINT t_k UNIQUE (k));",
    ),
    *also(
        Verdict(
            "a check has MySQL's own NOT ENFORCED, and a fresh install's has not",
            MYSQL,
            table("a integer", "(1)"),
            "ALTER TABLE t ADD CONSTRAINT c CHECK (a > 0) NOT ENFORCED;",
            errors="drift.check-changed t.c",
            fresh="CREATE TABLE t (a integer, CONSTRAINT c CHECK (a > 0));",
        ),
        NEWEST,
        name="a check is not enforced, and a fresh install's is only not valid",
        fresh="CREATE TABLE t (a integer);\nALTER TABLE t ADD CONSTRAINT c CHECK (a > 0) NOT VALID;",
    ),
]
DECLARATIONS = [
    Verdict(
        "four declarations name nothing, or never come true",
        ENGINES,
        TWO_LETTERS,
        ADD_X,
        warnings="; ".join(f"suite.idle-declaration {name}" for name in ("nope", "t", "t.e", "ts")),
        suite=declared("delete", table="ts")
        + declared("drop", table="nope")
        + declared("rename", table="t", to="u")
        + declared("rename", table="t", column="e", to="email"),
    ),
    Verdict(
        "a rewrite wipes its column",
        ENGINES,
        TWO_LETTERS,
        "UPDATE t SET e = NULL;",
        warnings="rows.flattened t.e",
        suite=declared("rewrite", table="t", columns="e"),
    ),
    Verdict(
        "every table is called a ledger",
        ENGINES,
        PLAIN,
        "DELETE FROM t;",
        warnings="rows.all-ledgers",
        suite=declared("ledger", table="*"),
    ),
    *also(
        cased := Verdict(
            "names match as the engine matches them",
            (*SQLITE, *POSTGRES),
            table(f"{ID}, Email text, o text", "(1, 'X', 'o')", "Users"),
            "UPDATE Users SET email = lower(email);\nALTER TABLE Users DROP COLUMN o;",
            suite=declared("rewrite", table="users", columns="email") + declared("drop", table="USERS", columns="O"),
        ),
        MYSQL,  # on Linux, it minds the case of tables alone
        suite=cased.suite.replace("users", "Users").replace("USERS", "Users"),
    ),
    Verdict(
        "a star works in columns",
        ENGINES,
        table(f"{ID}, a_at text", "(1, 'X')"),
        "UPDATE t SET a_at = 'y';",
        suite=declared("rewrite", table="*", columns="*_at"),
    ),
    *also(
        Verdict(
            "a star works in a rename",
            (*SQLITE, *MYSQL),
            "".join(table(f"{ID}, a text", "(1, 'x')", name) for name in ("t1_u", "t2_u")),
            "ALTER TABLE t1_u RENAME COLUMN a TO b;\nALTER TABLE t2_u RENAME COLUMN a TO b;",
            suite=declared("rename", table="*_u", column="a", to="b"),
        ),
        POSTGRES,
        old="".join(
            f"CREATE SCHEMA {name};\n" + table(f"{ID}, a text", "(1, 'x')", f"{name}.u") for name in ("t1", "t2")
        ),
        upgrade="ALTER TABLE t1.u RENAME a TO b;\nALTER TABLE t2.u RENAME a TO b;",
        suite=declared("rename", table="*.u", column="a", to="b"),
    ),
]
CORRECT = [
    Verdict(
        "a dump spells BETWEEN in its own way",
        POSTGRES,
        BETWEEN,
        ADD_X,
        fresh=f"CREATE TABLE t ({ID}, n integer, CONSTRAINT c CHECK (n BETWEEN 0 AND 9 AND n <> 5));\n{ADD_X}",
    ),
    Verdict(
        "a dump spells IN in its own way, in a routine and a materialized view's index",
        POSTGRES,
        SIZES.format(DUMPED_IN),
        ADD_X,
        fresh=SIZES.format("s IN ('a', 'b')") + ADD_X,
    ),
    *also(
        Verdict(
            "a float becomes the shortest decimal that gives it",
            POSTGRES,
            table(f"{ID}, price real", "(1, 19.99)"),
            "ALTER TABLE t ALTER price TYPE numeric(10, 2);",
            warnings="schema.column-type t.price",
        ),
        MYSQL,
        old=table(f"{ID}, price float", "(1, 19.99)"),
        upgrade="ALTER TABLE t MODIFY price decimal(10, 2);",
    ),
    *also(
        orphan := Verdict(
            "an old orphan comes through two renames",
            SQLITE,
            ORPHAN,
            "ALTER TABLE p RENAME TO parent;\nALTER TABLE c RENAME COLUMN p TO parent_id;",
            suite=declared("rename", table="p", to="parent")
            + declared("rename", table="c", column="p", to="parent_id"),
        ),
        MYSQL,
        old="SET foreign_key_checks = 0;\n" + ORPHAN,
    ),
    replace(
        orphan,
        engines=POSTGRES,
        old=ORPHAN.replace(", FOREIGN KEY (p) REFERENCES p (id)", "")
        + "ALTER TABLE c ADD FOREIGN KEY (p) REFERENCES p (id) NOT VALID;\n",
    ),
    Verdict(
        "many types change, and no value does",
        POSTGRES,
        table(
            "id serial PRIMARY KEY, m money, a timestamp[], n numeric(6,2)[], ip text, dur text, tags text[], c char(5), e text, b text, ts timestamp, u varchar(36), h text, yn int",
            "(1, 12.5, '{2020-01-01}', '{1.50}', '10.0.0.1', '01:00:00', '{a,b}', 'ab', 'Ann', 't', '2020-01-01 10:00', 'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11', 'x', 1)",
        )
        + "SELECT setval('t_id_seq', 1);\n",
        """
        CREATE EXTENSION citext;
        CREATE EXTENSION pg_trgm;
        CREATE EXTENSION hstore;
        CREATE EXTENSION "uuid-ossp";
        CREATE TYPE k AS ENUM ('x', 'y');
        ALTER TABLE t ALTER id TYPE bigint, ALTER m TYPE numeric(10,2), ALTER a TYPE timestamptz[], ALTER n TYPE numeric(8,3)[],
            ALTER ip TYPE inet USING ip::inet, ALTER dur TYPE interval USING dur::interval, ALTER tags TYPE jsonb USING to_jsonb(tags),
            ALTER c TYPE text, ALTER e TYPE citext, ALTER b TYPE boolean USING b::boolean, ALTER ts TYPE timestamptz,
            ALTER u TYPE uuid USING u::uuid, ALTER h TYPE k USING h::k, ALTER yn TYPE boolean USING yn::boolean,
            ADD uu uuid DEFAULT uuid_generate_v4();
        ALTER SEQUENCE t_id_seq AS bigint;
        ALTER TYPE k ADD VALUE 'z';
        CREATE INDEX ON t USING gin (c gin_trgm_ops);
        """,
        warnings="; ".join(
            f"schema.column-type t.{name}" for name in ["a", "b", "dur", "e", "h", "ip", "m", "tags", "ts", "u", "yn"]
        ),
    ),
    Verdict(
        "many types change, and no value does",
        MYSQL,
        "SET NAMES utf8mb4;\nCREATE TABLE t (id SERIAL, s varchar(9), e enum('a','b'), tm time, d datetime, b bit(1), y varchar(8), z int(5) zerofill, tt time(3)) CHARSET latin1;\n"
        "INSERT INTO t VALUES (1, 'é€', 'b', '09:00:00', '2020-01-01 10:00:00', 1, '09:30:00', 7, '10:00:00.5');\n",
        """
        ALTER TABLE t CONVERT TO CHARACTER SET utf8mb4;
        ALTER TABLE t MODIFY id bigint auto_increment, MODIFY e enum('c','a','b'), MODIFY tm varchar(8), MODIFY d datetime(6),
            MODIFY b tinyint(1), MODIFY y time, MODIFY z int, MODIFY tt time(6), ALTER s SET DEFAULT 'x';
        """,
        warnings="; ".join(f"schema.column-type t.{name}" for name in ["b", "e", "tm", "y", "z"]),
    ),
    *also(
        text := Verdict(
            "plain text is quoted into JSON",
            SQLITE,
            VARIABLE,
            rebuild("t", f"{ID}, value JSON", "id, json_quote(value)"),
            warnings="schema.column-type t.value",
        ),
        POSTGRES,
        upgrade="ALTER TABLE t ALTER value TYPE jsonb USING to_jsonb(value);",
    ),
    replace(
        text,
        name="plain text is quoted into MySQL's own JSON",
        engines=MYSQL,
        old=VARIABLE.replace("VARCHAR", "text"),
        upgrade="UPDATE t SET value = JSON_QUOTE(value);\nALTER TABLE t MODIFY value json;",
    ),
    Verdict(
        "a period lies within its parent's",
        NEWEST,
        "CREATE EXTENSION btree_gist;\n"
        + table("id int, v daterange, PRIMARY KEY (id, v WITHOUT OVERLAPS)", "(1, '[2020-01-01,2021-01-01)')", "room")
        + table(f"{ID}, room int, v daterange", "(1, 1, '[2020-03-01,2020-04-01)')"),
        "ALTER TABLE t ADD CONSTRAINT f FOREIGN KEY (room, PERIOD v) REFERENCES room (id, PERIOD v);",
    ),
]


def listed(findings):
    places = (".".join(filter(None, dict.fromkeys([found.table, found.object]))) for found in findings)
    return "; ".join(sorted(f"{found.code} {place}".strip() for found, place in zip(findings, places, strict=True)))


@each_by_night([*HARM, *BROKEN, *WEAKER, *DECLARATIONS, *CORRECT])
def test_verdict(lab, case, engine):
    schema = "".join(line for line in case.old.splitlines(keepends=True) if not line.startswith(("INSERT", "SELECT")))
    suite = lab.suite(engine, case.old, case.upgrade, case.fresh or schema + case.upgrade, case.suite)
    suite.write_text(suite.read_text().replace('["mysql"]', f'["{lab.serving(engine)}"]'))  # or the run is not full
    run = lab.open_run(jobs=1)
    (cell,) = run.results()
    whole = run.journal.finish()
    found = [*whole.findings, *cell.findings]
    story = "\n".join(f"{each.code}: {each.message}" for each in found)
    assert (
        listed([each for each in found if each.fails]),
        listed([each for each in found if each.fails_if_strict]),
        listed([each for each in found if each.severity == "advice"]),
    ) == (case.errors, case.warnings, case.advice), story
    assert case.says in story
    assert whole.exit_status == bool(case.errors)
