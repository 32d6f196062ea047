"""Databases that are hard to dump, and what the engines' own tools say of one."""

import re
import sqlite3
import subprocess
from contextlib import closing

from harness.engines import get_engine
from harness.servers import conda

# A statement ends with a semicolon at the end of a line.
SQLITE = r"""
PRAGMA user_version = 7;
PRAGMA application_id = 99;
CREATE TABLE "odd ""name"";" (id integer PRIMARY KEY AUTOINCREMENT, v, twice AS (v || v), kept AS (length(v)) STORED);
INSERT INTO "odd ""name"";" (v) VALUES (NULL), (0.1), (-0.0), (1e999), (-1e999), (5e-324), (1.7976931348623157e308), (1.0), (1), ('1'),
  (-9223372036854775808), (x''), (x'00ff'), (''), ('a' || char(0) || 'b'), (CAST(x'ff41' AS TEXT)), ('it''s' || char(13, 10) || '😀; --'),
  (replace(hex(zeroblob(300)), '00', char(10, 13) || '\0:n')), ('gone');
DELETE FROM "odd ""name"";" WHERE v = 'gone';
CREATE TABLE emptied (id integer PRIMARY KEY AUTOINCREMENT);
INSERT INTO emptied VALUES (41);
DELETE FROM emptied;
CREATE TABLE hen (id text PRIMARY KEY, egg REFERENCES egg) WITHOUT ROWID;
CREATE TABLE egg (id integer PRIMARY KEY, hen text REFERENCES hen, n any CHECK (n > 0)) STRICT;
PRAGMA ignore_check_constraints = ON;
INSERT INTO hen VALUES ('b', 1), ('a', 404);
INSERT INTO egg VALUES (1, 'b', -1);
CREATE TABLE log (line text);
INSERT INTO log VALUES ('first'), ('same'), ('same'), ('needle');
DELETE FROM log WHERE line = 'first';
CREATE VIRTUAL TABLE search USING fts5(line, content=log);
INSERT INTO search (search) VALUES ('rebuild');
CREATE VIRTUAL TABLE words USING fts5(body);
INSERT INTO words VALUES ('hay'), ('stack');
CREATE UNIQUE INDEX part ON egg (lower(hen) DESC) WHERE n > 5 -- why
;
CREATE VIEW top AS SELECT * FROM low;
CREATE VIEW low AS SELECT id FROM egg;
CREATE TRIGGER z AFTER INSERT ON egg BEGIN INSERT INTO log VALUES ('z;'); END;
CREATE TRIGGER a AFTER INSERT ON egg BEGIN INSERT INTO log VALUES ('a'); END;
"""

POSTGRES = r"""
CREATE SCHEMA "Other s";
CREATE EXTENSION citext;
CREATE TYPE mood AS ENUM ('sad', 'ok');
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
CREATE TYPE pair AS (a int, b text);
CREATE TABLE "Other s"."odd ""name"";*" (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, r real, d float8, n numeric, t text,
  b bytea, z timestamptz, tz timetz, i interval, j json, jb jsonb, a text[], m mood, p positive, c pair, ci citext, x xml, ch char(4),
  twice text GENERATED ALWAYS AS (t || t) STORED, CHECK (ch IN ('a', 'b')));
INSERT INTO "Other s"."odd ""name"";*" (r, d, n, t, b, z, tz, i, j, jb, a, m, p, c, ci, x, ch) VALUES
  (1.2345678, 0.1, 1.10, E'\\.\r\n\t\\N 😀', '\x00ff', '2020-03-29 02:30:00.000001+05:45', '01:02+03', '-1 mon +2 days -3 sec',
   '{"b":  1, "b": 2}', '{"a": 1.50}', '[0:1]={NULL,"a,b"}', 'ok', 1, (1, 'x'), 'Ab', 'a<b/>', 'a'),
  ('NaN', '-0', 'NaN', '', '', 'infinity', NULL, NULL, 'null', 'null', '{}', NULL, NULL, NULL, NULL, NULL, NULL),
  ('-Infinity', 5e-324, 1e-40, E'\\.', NULL, '4713-01-01 BC', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
CREATE SEQUENCE free INCREMENT -3;
SELECT nextval('free'), nextval('free');
CREATE SEQUENCE unused START 9;
CREATE TABLE hen (id serial PRIMARY KEY, egg int NOT NULL);
CREATE TABLE egg (id serial PRIMARY KEY, hen int NOT NULL REFERENCES hen);
INSERT INTO hen VALUES (2, 1), (1, 404);
INSERT INTO egg VALUES (1, 2);
SELECT setval('egg_id_seq', 77);
ALTER TABLE hen ADD FOREIGN KEY (egg) REFERENCES egg NOT VALID;
ALTER TABLE hen ADD CHECK (egg < 9) NOT VALID;
CREATE TABLE split (k int, id serial, v text) PARTITION BY RANGE (k);
CREATE TABLE low PARTITION OF split FOR VALUES FROM (0) TO (10);
CREATE TABLE rest PARTITION OF split DEFAULT;
INSERT INTO split (k, v) VALUES (50, 'x'), (1, 'y');
CREATE TABLE log (line text);
CREATE TABLE more_log (extra int) INHERITS (log);
INSERT INTO log VALUES ('same'), ('same');
INSERT INTO more_log VALUES ('child', 1);
CREATE TABLE no_columns ();
INSERT INTO no_columns DEFAULT VALUES;
SELECT lo_from_bytea(4242, '\x0001');
CREATE VIEW v AS SELECT id FROM hen WHERE egg IN (1, 2);
CREATE MATERIALIZED VIEW mv AS SELECT * FROM v;
CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $f$ BEGIN INSERT INTO log VALUES ('x'); RETURN NEW; END
-- the end
$f$;
CREATE TRIGGER g AFTER INSERT ON egg FOR EACH ROW EXECUTE FUNCTION note();
CREATE POLICY mine ON egg USING (hen = 1);
ALTER TABLE egg ENABLE ROW LEVEL SECURITY;
COMMENT ON TABLE egg IS 'first?';
"""

MYSQL = r"""
ALTER DATABASE CHARACTER SET latin1 COLLATE latin1_german1_ci;
SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES', time_zone = '+05:45', foreign_key_checks = 0;
CREATE TABLE `odd ``name;` (id int PRIMARY KEY AUTO_INCREMENT, f float, d double, n decimal(65, 30), t text CHARSET utf8mb4, l varchar(9),
  s varchar(9) CHARSET cp932, u char(3) CHARSET utf16, b blob, fixed binary(3), bits bit(64), z timestamp(6) NULL, dt datetime, day date, span time(3),
  y year, j json, e enum('a', 'é'), many set('a', 'b'), g point, big bigint unsigned, unseen int INVISIBLE,
  twice text CHARSET utf8mb4 AS (concat(t, t)) STORED, half double AS (d / 2), CHECK (l <> 'it''s'), KEY ((concat(l, 'é'))));
INSERT INTO `odd ``name;` (id, f, d, n, t, l, s, u, b, fixed, bits, z, dt, day, span, y, j, e, many, g, big, unseen) VALUES
  (0, 1.2345678, 0.1, 1.234567890123456789012345e-7, 'a\0b\r\n\\\Z''😀; --', x'81e9', x'ed40', 'é', x'00ff5c27', x'01', 0xffffffffffffffff,
   '2020-03-29 02:30:00.000001', '0000-00-00', '2021-02-31', '-838:59:58.999', 0, '{"a": 1.0, "b": [1e300, 0.1, 18446744073709551615]}', 'é', 'a,b',
   ST_GeomFromText('POINT(1 2)', 4326), 18446744073709551615, 5),
  (7, 3.402823466e38, -0e0, 0, '', '', '', '', '', '', 0, '0000-00-00', '0001-01-01', '2020-00-00', '00:00:01', 2155, 'null', 'none', '', NULL, 0, NULL),
  (8, 1e-45, 5e-324, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
ALTER TABLE `odd ``name;` AUTO_INCREMENT = 77;
CREATE TABLE hen (id int PRIMARY KEY, egg int NOT NULL, FOREIGN KEY (egg) REFERENCES egg (id));
CREATE TABLE egg (id int PRIMARY KEY, hen int NOT NULL, FOREIGN KEY (hen) REFERENCES hen (id));
INSERT INTO hen VALUES (2, 1), (1, 404);
INSERT INTO egg VALUES (1, 2);
CREATE TABLE log (line text) ENGINE = MyISAM;
INSERT INTO log VALUES ('same'), ('same');
CREATE TABLE split (k int) PARTITION BY HASH (k) PARTITIONS 2;
INSERT INTO split VALUES (2), (1);
CREATE VIEW low AS SELECT id, 'é' AS e FROM hen;
CREATE SQL SECURITY INVOKER VIEW above AS SELECT low.id FROM low JOIN egg USING (id);
CREATE TRIGGER z AFTER INSERT ON egg FOR EACH ROW BEGIN INSERT INTO log VALUES (';;'); INSERT INTO log VALUES ('z'); END;
CREATE TRIGGER a AFTER INSERT ON egg FOR EACH ROW INSERT INTO log VALUES ('a');
CREATE EVENT nightly ON SCHEDULE EVERY 1 DAY STARTS '2037-01-01' DO DELETE FROM log;
SET sql_mode = 'ANSI_QUOTES,PIPES_AS_CONCAT';
CREATE FUNCTION f(x int) RETURNS text DETERMINISTIC RETURN x || 'é';
CREATE PROCEDURE p() BEGIN SELECT "id" FROM hen; SELECT 2; END;
"""

AWKWARD = {"sqlite": SQLITE, "postgres": POSTGRES, "mysql": MYSQL}


def client_program(engine, name, version=None):
    spec = get_engine(engine).server_spec
    return conda.install(spec.packages, version or spec.default_version) / name


def native_dump(database, *flags):
    environment, (_, *where) = database.engine.server_spec.client(database.url)
    name = {"postgres": "pg_dump", "mysql": "mysqldump"}[database.engine_name]
    return subprocess.check_output([client_program(database.engine_name, name), *flags, *where], env=environment)


def contents(database):
    """As sorted lines, from code that the harness does not share."""
    if database.engine_name == "sqlite":
        with closing(sqlite3.connect(database.name)) as connection:
            connection.text_factory = bytes
            lines = connection.execute("SELECT type, name, trim(sql, char(10)) FROM sqlite_master").fetchall()
            for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
                table = '"' + name.decode().replace('"', '""') + '"'
                width = len(connection.execute(f"SELECT * FROM {table}").description)
                names = ", ".join(f"c{n}" for n in range(width))
                typed = ", ".join(f"c{n}, typeof(c{n})" for n in range(width))
                lines += [
                    (name, row)
                    for row in connection.execute(f"WITH t({names}) AS (SELECT * FROM {table}) SELECT {typed} FROM t")
                ]
            lines += [
                connection.execute(f"PRAGMA {name}").fetchone()
                for name in ("user_version", "application_id", "encoding")
            ]
        return sorted(map(repr, lines))
    if database.engine_name == "postgres":
        text = native_dump(database, "--no-owner", "--no-privileges")
    else:
        flags = "--no-defaults --routines --events --hex-blob --skip-extended-insert --no-tablespaces --skip-comments"
        text = native_dump(database, *flags.split())
    text = re.sub(rb"DEFINER=\S+|harness_\w+|\\(un)?restrict \w+|CHARACTER SET \w+ (?=COLLATE)", b"", text)
    return sorted(text.splitlines())
