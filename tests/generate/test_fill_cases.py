"""Schemas that stop other seeders. The bare driver looks at what was inserted."""

import json
from datetime import datetime
from uuid import UUID

import pytest
from support.lab import ENGINES, SQLITE_FAMILY

from harness.generate import DEFAULT, Generator, Guidance, Rule, as_sql
from harness.generate.filling import fill

SERVERS = ("postgres", "mysql")
# Each case has its engines, its schema, and queries that must find no row.
CASES = {
    "overlapping uniques": (
        ENGINES,
        """CREATE TABLE a (id SERIAL);
        CREATE TABLE b (id SERIAL);
        CREATE TABLE ab (a int NOT NULL, b int NOT NULL, flag boolean NOT NULL, code char(1) NOT NULL, UNIQUE (a, b), UNIQUE (b, flag), UNIQUE (a, code), FOREIGN KEY (a) REFERENCES a (id), FOREIGN KEY (b) REFERENCES b (id));
        CREATE TABLE single (a int PRIMARY KEY, FOREIGN KEY (a) REFERENCES a (id));""",
        [
            "SELECT 1 FROM ab WHERE a NOT IN (SELECT id FROM a)",
            "SELECT 1 FROM (SELECT count(*) AS n FROM ab) x WHERE n < 3",
        ],
    ),
    "self-references": (
        ENGINES,
        """CREATE TABLE node (id int PRIMARY KEY, root int NOT NULL, up int, FOREIGN KEY (root) REFERENCES node (id), FOREIGN KEY (up) REFERENCES node (id));
        CREATE TABLE pair (id int PRIMARY KEY, other int NOT NULL, CHECK (other <> id), FOREIGN KEY (other) REFERENCES pair (id));""",
        [
            "SELECT 1 FROM node WHERE root NOT IN (SELECT id FROM node)",
            "SELECT 1 FROM pair WHERE other NOT IN (SELECT id FROM pair)",
        ],
    ),
    "a cycle of NOT NULL keys": (
        SERVERS,
        """CREATE TABLE shop (id SERIAL, boss int NOT NULL UNIQUE);
        CREATE TABLE desk (id SERIAL, shop int NOT NULL, FOREIGN KEY (shop) REFERENCES shop (id));
        CREATE TABLE clerk (id SERIAL, desk int NOT NULL, grade int NOT NULL CHECK (grade > 700), FOREIGN KEY (desk) REFERENCES desk (id));
        ALTER TABLE shop ADD FOREIGN KEY (boss) REFERENCES clerk (id);""",
        [
            "SELECT 1 FROM shop WHERE boss NOT IN (SELECT id FROM clerk)",
            "SELECT 1 FROM desk WHERE shop NOT IN (SELECT id FROM shop)",
            "SELECT 1 FROM clerk WHERE desk NOT IN (SELECT id FROM desk)",
        ],
    ),
    "a cycle of NOT NULL keys in a file": (
        SQLITE_FAMILY,
        """CREATE TABLE shop (id SERIAL, boss int NOT NULL UNIQUE REFERENCES clerk);
        CREATE TABLE clerk (id SERIAL, shop int NOT NULL REFERENCES SHOP (ID) DEFERRABLE INITIALLY DEFERRED);""",
        ["PRAGMA foreign_key_check"],
    ),
    "checks": (
        ENGINES,
        """CREATE TABLE owner (id int PRIMARY KEY);
        CREATE TABLE t (id SERIAL, state varchar(9) NOT NULL CHECK (state IN ('new', 'it''s old')), age int NOT NULL CHECK (age BETWEEN 180 AND 182), debt decimal(8,2) NOT NULL CHECK (debt < -1000), share float NOT NULL CHECK (share > 0 AND share < 1), code varchar(20) NOT NULL UNIQUE CHECK (code LIKE 'AB-%-Z'), iso varchar(9) NOT NULL CHECK (length(iso) = 3 AND iso = upper(iso)), hash varchar(99) NOT NULL UNIQUE CHECK (length(hash) = 64), tens int NOT NULL CHECK (tens % 17 = 0 AND tens > 0), ends date NOT NULL, starts date NOT NULL, due date NOT NULL CHECK (due > '2031-05-05'), CHECK (starts < ends));
        CREATE TABLE line (price int NOT NULL CHECK (price > 10), quantity int NOT NULL CHECK (quantity > 1), total int NOT NULL, CHECK (total = price * quantity));
        CREATE TABLE either (kind varchar(5) NOT NULL, a int, b int, CHECK ((kind = 'a' AND a IS NOT NULL AND b IS NULL) OR (kind = 'b' AND b IS NOT NULL AND a IS NULL)), FOREIGN KEY (a) REFERENCES owner (id), FOREIGN KEY (b) REFERENCES owner (id));
        CREATE TABLE high (owner int NOT NULL CHECK (owner > 5000), FOREIGN KEY (owner) REFERENCES owner (id));
        CREATE TABLE computed (a int NOT NULL, twice int GENERATED ALWAYS AS (a * 2) STORED, CHECK (twice > 9000));""",
        ["SELECT 1 FROM high WHERE owner NOT IN (SELECT id FROM owner)"],
    ),
    "tenants": (
        ENGINES,
        """CREATE TABLE team (id SERIAL, org varchar(12) NOT NULL, name varchar(30), UNIQUE (org, id));
        CREATE TABLE task (id SERIAL, org varchar(12), team int NOT NULL, FOREIGN KEY (team) REFERENCES team (id));
        CREATE TABLE note (org varchar(12) NOT NULL, team int NOT NULL, task_id int, FOREIGN KEY (org, team) REFERENCES team (org, id));
        CREATE TABLE pairing (team_id int NOT NULL, task_id int NOT NULL);
        CREATE TABLE setting (org varchar(12) PRIMARY KEY);""",
        [
            "SELECT 1 FROM task c JOIN team p ON p.id = c.team WHERE c.org IS NULL OR c.org <> p.org",
            "SELECT 1 FROM note c LEFT JOIN task p ON p.id = c.task_id AND p.org = c.org WHERE p.id IS NULL",
            "SELECT 1 FROM pairing LEFT JOIN team a ON a.id = team_id LEFT JOIN task b ON b.id = task_id AND a.org = b.org WHERE b.id IS NULL",
            "SELECT 1 FROM (SELECT count(DISTINCT org) AS n FROM task) x WHERE n < 2",
        ],
    ),
    "a table of tenants": (
        ENGINES,
        """CREATE TABLE company (id SERIAL);
        CREATE TABLE team (id SERIAL, org int NOT NULL, FOREIGN KEY (org) REFERENCES company (id));
        CREATE TABLE task (org int NOT NULL, team_id int NOT NULL);""",
        [
            "SELECT 1 FROM task WHERE org NOT IN (SELECT id FROM company)",
            "SELECT 1 FROM task c JOIN team p ON p.id = team_id WHERE p.org <> c.org",
            "SELECT 1 FROM (SELECT count(DISTINCT org) AS n FROM task) x WHERE n < 2",
        ],
    ),
    "many checks in one table": (
        ENGINES,
        "CREATE TABLE t ("
        + ", ".join(f"c{n} int NOT NULL CHECK (c{n} > {n}000 AND c{n} < {n}009)" for n in range(1, 81))
        + ");",
        [],
    ),
    "keys that the engine decides": (
        ["postgres"],
        """CREATE TABLE a (id uuid PRIMARY KEY, email text NOT NULL, folded text GENERATED ALWAYS AS (upper(email)) STORED UNIQUE);
        CREATE TABLE b (folded text NOT NULL REFERENCES a (folded));
        CREATE TABLE c (code text PRIMARY KEY);
        CREATE FUNCTION shout() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN new.code = upper(new.code); RETURN new; END $$;
        CREATE TRIGGER shout BEFORE INSERT ON c FOR EACH ROW EXECUTE FUNCTION shout();
        CREATE TABLE d (code text PRIMARY KEY REFERENCES c DEFERRABLE INITIALLY DEFERRED, later timestamptz NOT NULL CHECK (later > now()));
        CREATE TABLE e (extra int NOT NULL) INHERITS (c);
        CREATE TABLE f (a int NOT NULL, b int NOT NULL, c int NOT NULL, CHECK (a + b + c = 100), x uuid REFERENCES a, y text REFERENCES c, CHECK (num_nonnulls(x, y) = 1));
        CREATE TABLE g (email varchar(99) NOT NULL UNIQUE CHECK (email ~* '^[a-z0-9._%+-]+@[a-z0-9.-]+[.][a-z]{2,}$'), color text NOT NULL CHECK (color SIMILAR TO '#[0-9a-f]{6}'), day date NOT NULL CHECK (extract(day FROM day) = 1), span interval NOT NULL CHECK (span < '2 hours'), t time NOT NULL CHECK (t BETWEEN '09:00' AND '09:05'), digest bytea NOT NULL CHECK (length(digest) = 32), pair int[] NOT NULL CHECK (cardinality(pair) = 2));""",
        [],
    ),
    "awkward names": (
        ENGINES,
        """CREATE TABLE "order by" ("select" int PRIMARY KEY, "it's; é" varchar(3) NOT NULL UNIQUE, "a%s" text);
        CREATE TABLE "Group" ("From" int NOT NULL, FOREIGN KEY ("From") REFERENCES "order by" ("select"));""",
        [],
    ),
    "PostgreSQL's own": (
        ["postgres"],
        r"""CREATE SCHEMA side;
        CREATE TYPE mood AS ENUM ('sad', 'so "so"');
        CREATE TYPE place AS (x int, y text);
        CREATE DOMAIN zip AS text CHECK (VALUE ~ '^\d{5}(-[[:upper:]]{2})?$');
        CREATE DOMAIN side.far AS zip NOT NULL CHECK (length(VALUE) > 6);
        CREATE TABLE side.t (id bigint GENERATED ALWAYS AS IDENTITY (START 500), down int GENERATED BY DEFAULT AS IDENTITY (INCREMENT -1), a mood NOT NULL, b mood[] NOT NULL, c side.far, d place NOT NULL, e int[][] NOT NULL, f jsonb NOT NULL CHECK (f ? 'version'), g inet NOT NULL, h cidr NOT NULL, i macaddr NOT NULL, j tstzrange NOT NULL, k interval NOT NULL, l money NOT NULL, m bit(5) NOT NULL, n xml, o point NOT NULL, p tsvector NOT NULL, q bytea[] NOT NULL, r timetz NOT NULL, s numeric(3,3) NOT NULL, u zip[] NOT NULL, v json NOT NULL CHECK (json_typeof(v) = 'array'), w int4multirange NOT NULL, x "char" NOT NULL, y text[] NOT NULL CHECK (y <@ ARRAY['r', 'w']), EXCLUDE USING gist (j WITH &&));
        CREATE UNIQUE INDEX ON side.t (lower(c)) WHERE id > 0;
        CREATE TABLE nothing ();
        CREATE TABLE event (id serial, at date NOT NULL, region text NOT NULL) PARTITION BY RANGE (at);
        CREATE TABLE event_old PARTITION OF event FOR VALUES FROM ('1999-01-01') TO ('1999-01-03');
        CREATE TABLE event_new PARTITION OF event FOR VALUES FROM ('2040-01-01') TO (MAXVALUE) PARTITION BY LIST (region);
        CREATE TABLE event_eu PARTITION OF event_new FOR VALUES IN ('eu');
        CREATE TABLE event_us PARTITION OF event_new FOR VALUES IN ('us');
        CREATE TABLE spread (id int PRIMARY KEY) PARTITION BY HASH (id);
        CREATE TABLE spread_3 PARTITION OF spread FOR VALUES WITH (MODULUS 8, REMAINDER 3);
        CREATE TABLE guarded (org text NOT NULL);
        ALTER TABLE guarded ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
        CREATE POLICY own ON guarded USING (org = current_setting('app.org'));""",
        [
            "SELECT 1 FROM side.t HAVING min(id) < 500 OR max(id) >= nextval('side.t_id_seq') OR min(down) <= nextval('side.t_down_seq')",
            "SELECT 1 FROM event HAVING max(id) >= nextval('event_id_seq')",
        ],
    ),
    "MySQL's own": (
        ["mysql"],
        """CREATE TABLE t (id tinyint unsigned PRIMARY KEY AUTO_INCREMENT, a enum('x', 'it''s') NOT NULL, b set('p', 'q') NOT NULL, c bit(3) NOT NULL, d year NOT NULL, e json NOT NULL CHECK (json_type(e) = 'ARRAY'), f point NOT NULL SRID 4326, g multipolygon NOT NULL, h binary(4) NOT NULL, i time(3) NOT NULL, j float(3,2) NOT NULL, k varchar(20) CHARACTER SET ascii NOT NULL CHECK (k REGEXP '^[A-F]{3}[0-9]+$'), l text NOT NULL, m timestamp NOT NULL, UNIQUE (l(2)));
        CREATE TABLE listed (region int NOT NULL) PARTITION BY LIST (region) (PARTITION p VALUES IN (7001, 7002));
        CREATE TABLE dated (at date NOT NULL) PARTITION BY RANGE (year(at)) (PARTITION p VALUES LESS THAN (1995));
        CREATE TABLE guarded (n int NOT NULL);
        CREATE TRIGGER guard BEFORE INSERT ON guarded FOR EACH ROW IF new.n < 4000 THEN SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'too low'; END IF;""",
        [],
    ),
    "SQLite's own": (
        SQLITE_FAMILY,
        """CREATE TABLE t (a, b blob NOT NULL, c text NOT NULL CHECK (json_valid(c)), d text NOT NULL CHECK (d GLOB '[A-Z][0-9][0-9]'), e text NOT NULL CHECK (e IS date(e)), PRIMARY KEY (a, b)) WITHOUT ROWID;
        CREATE TABLE hard (a int NOT NULL, b any NOT NULL, c blob NOT NULL, d real NOT NULL) STRICT;
        CREATE TABLE kept (flag boolean UNIQUE ON CONFLICT REPLACE, note text);
        INSERT INTO kept VALUES (0, 'recorded'), (NULL, 'other');
        CREATE VIRTUAL TABLE words USING fts5(body);
        CREATE TABLE guarded (n int NOT NULL);
        CREATE TRIGGER guard BEFORE INSERT ON guarded WHEN new.n < 4000 BEGIN SELECT RAISE(ROLLBACK, 'too low'); END;
        CREATE TABLE quiet (n int NOT NULL);
        CREATE TRIGGER drop_it BEFORE INSERT ON quiet WHEN new.n < 4000 BEGIN SELECT RAISE(IGNORE); END;""",
        ["SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM kept WHERE flag = 0 AND note = 'recorded')"],
    ),
}


def filled(lab, database, rules=(), seed=0):
    admin = (
        lab.shared.host(database.engine_name).admin.named(database.name) if database.engine.server_spec else database
    )
    with database.connect() as writer, admin.connect(read_only=True) as reader:
        return fill(writer, reader, reader.catalog(), Guidance([Rule(**rule) for rule in rules], "org"), (), seed)


@pytest.mark.parametrize(("engine", "name"), [(engine, name) for name, case in CASES.items() for engine in case[0]])
def test_every_table_gains_rows(lab, engine, name):
    _, schema, faults = CASES[name]
    database = lab.database(engine, schema)
    result = filled(lab, database)
    assert result.unfilled == {}
    for table in lab.catalog(database).tables.values():
        if "forced row security" not in table.options:
            assert lab.run(database, f"SELECT count(*) FROM {table.source}")[0][0] > 0, table.name
    assert [sql for sql in faults if lab.run(database, sql)] == []


def test_a_table_that_cannot_be_filled_has_the_engines_reason(lab, engine):
    database = lab.database(
        engine,
        """CREATE TABLE never (id int PRIMARY KEY, CONSTRAINT absurd CHECK (id > 5 AND id < 3));
        CREATE TABLE child (never int NOT NULL, FOREIGN KEY (never) REFERENCES never (id));
        CREATE TABLE free (never int, never_id int NOT NULL, FOREIGN KEY (never) REFERENCES never (id));""",
    )
    result = filled(lab, database)
    assert result.empty == ["child", "never"]
    assert "absurd" in result.unfilled["never"]
    assert "needs a row of never" in result.unfilled["child"]
    assert "absurd" in result.unfilled["child"]
    assert result.gained == {"free": 3}


def test_text_keeps_the_form_that_its_values_default_or_name_suggest(lab, engine):
    database = lab.database(
        engine,
        """CREATE TABLE shop_person (id varchar(20) PRIMARY KEY);
        INSERT INTO shop_person VALUES ('p_8Hq2ZkL0x');
        CREATE TABLE t (a varchar(99) UNIQUE, b text, c varchar(99) UNIQUE, d varchar(9) DEFAULT '[]', e text, author varchar(20), email varchar(99), seen_at text, row_uuid text, stripe_person_id varchar(20));
        INSERT INTO t (a, b, c, d, e, author, stripe_person_id) VALUES ('{"k": 1}', '2019-03-04T05:06:07.123Z', '0b0e7a0c-9d0f-4c56-8f0a-3c1f6d1f2a11', NULL, 'paid', 'p_8Hq2ZkL0x', 'cus_1');""".replace(
            '"k"', '""k""' if engine == "mysql" else '"k"'
        ),
    )
    filled(lab, database)
    people = {key for (key,) in lab.run(database, "SELECT id FROM shop_person")}
    rows = lab.run(database, "SELECT * FROM t WHERE email IS NOT NULL")
    assert len(rows) == 3
    for a, b, c, d, e, author, email, seen_at, row_uuid, outside in rows:
        assert isinstance(json.loads(a), dict)
        assert datetime.strptime(b, "%Y-%m-%dT%H:%M:%S.%fZ") < datetime(2025, 1, 1)
        assert [str(UUID(c)), str(UUID(row_uuid)), str(datetime.fromisoformat(seen_at))] == [c, row_uuid, seen_at]
        assert (d, e, outside) == ("[]", "paid", "cus_1")
        assert author in people
        assert email.endswith("@example.com")


def test_the_suites_rules_are_obeyed(lab, engine):
    database = lab.database(
        engine,
        """CREATE TABLE p (id int PRIMARY KEY);
        CREATE TABLE t (a text, b int, c text, d varchar(30), e date, f text, g text, lo int, hi int, p int, FOREIGN KEY (p) REFERENCES p (id));
        INSERT INTO t (lo, hi) VALUES (9, 1);""",
    )
    rules = [
        {"column": "a", "values": ["x", "y"]},
        {"column": ["b", "p"], "min": 900, "max": 905},
        {"column": "c", "form": "json-array"},
        {"column": "d", "pattern": r"INV-\d{4}"},
        {"column": "e", "max": "1960-01-01"},
        {"column": "f", "null": True},
        {"column": "g", "max_length": 2},
        {"check": "hi = lo + 100"},
    ]
    assert filled(lab, database, [{"table": "t", **rule} for rule in rules]).gained["t"] == 3
    rows = lab.run(database, "SELECT * FROM t WHERE a IS NOT NULL")
    assert {row[0] for row in rows} == {"x", "y"}
    for _, b, c, d, e, f, g, lo, hi, p in rows:
        assert {b, p} <= set(range(900, 906))
        assert isinstance(json.loads(c), list)
        assert (d[:4], len(d), f, hi - lo) == ("INV-", 8, None, 100)
        assert str(e) <= "1960-01-01"
        assert len(g) <= 2


SHOP = """CREATE TABLE customer (id SERIAL, org varchar(9) NOT NULL, name varchar(20) NOT NULL);
CREATE TABLE sale (id SERIAL, org varchar(9) NOT NULL, customer int NOT NULL, cents int CHECK (cents >= 0), note text, FOREIGN KEY (customer) REFERENCES customer (id));"""


def test_one_row_comes_with_its_parents_and_as_inserts_that_work_elsewhere(lab, engine):
    database, other = lab.database(engine, SHOP), lab.database(engine, SHOP)
    with database.connect() as session:
        generator = Generator(session, session.catalog(), Guidance(tenant_column="org"))
        insertion = generator.insert("sale", {"note": "it's;\n\\ 😀", "cents": None, "customer": 77})
        assert [row.table.name for row in insertion.rows] == ["customer", "sale"]
        lab.run(other, as_sql(session.engine, insertion.rows))
    joined = "SELECT c.id, s.note, s.cents FROM sale s JOIN customer c ON c.id = s.customer AND c.org = s.org"
    assert lab.run(database, joined) == lab.run(other, joined) == [(77, "it's;\n\\ 😀", None)]
    assert lab.run(other, "INSERT INTO customer (org, name) VALUES ('o', 'n');\nSELECT max(id) FROM customer") == [
        (78,)
    ]


def test_a_pinned_parent_gives_its_tenant_and_a_default_is_left_to_the_engine(lab, engine):
    database = lab.database(engine, f"{SHOP}\nINSERT INTO customer VALUES (1, 'a', 'x'), (2, 'b', 'y');")
    with database.connect() as session:
        generator = Generator(session, session.catalog(), Guidance(tenant_column="org"))
        insertion = generator.insert("sale", {"customer": 2, "id": DEFAULT})
    assert "id" not in insertion.row.values
    assert lab.run(database, "SELECT id, org FROM sale") == [(1, "b")]


def test_a_refused_row_leaves_no_parent_and_the_callers_transaction_goes_on(lab, engine):
    database = lab.database(engine, SHOP)
    with database.connect() as session:
        generator = Generator(session, session.catalog())
        with session.transaction():
            refused = generator.insert("sale", {"cents": -1})
            assert generator.insert("customer").reason is None
    assert (refused.rows, "check" in refused.reason.lower()) == ((), True)
    assert lab.run(database, "SELECT (SELECT count(*) FROM customer), (SELECT count(*) FROM sale)") == [(1, 0)]


def test_a_chain_of_parents_is_made_up_to_its_limit(lab):
    tables = [
        f"CREATE TABLE t{n} (id int PRIMARY KEY, up int NOT NULL REFERENCES t{max(n - 1, 0)});" for n in range(160)
    ]
    with lab.database("sqlite", "\n".join(tables)).connect() as session:
        generator = Generator(session, session.catalog())
        assert "limit of 150" in generator.insert("t159", {"id": 1}).reason
        assert len(generator.insert("t140").rows) == 141
