"""Faults that only some rows show, each beside its fix. Every store here is empty, or holds only tame rows."""

from dataclasses import dataclass

SQLITE, POSTGRES, MYSQL = ("sqlite",), ("postgres",), ("mysql",)
SERVERS = (*POSTGRES, *MYSQL)
ALL = (*SQLITE, *SERVERS)


@dataclass(frozen=True)
class Fault:
    name: str
    engines: tuple
    old: str
    faulty: str
    fixed: str
    finding: str  # as "code table"
    says: str  # of the witness
    suite: str = ""  # for both upgrades
    declared: str = ""  # for the fix alone
    has_rule: bool = True


def deletion(table, where):
    return f'[[delete]]\ntable = "{table}"\nwhere = "{where}"\n'


def move(old, new):
    return f'[[move]]\nname = "moved"\ntable = "t"\nold = "{old}"\nnew = "{new}"\n'


def table(columns, *rows):
    inserts = "".join(f"INSERT INTO t VALUES ({number}, {row});\n" for number, row in enumerate(rows, 1))
    return f"CREATE TABLE t (id integer PRIMARY KEY, {columns});\n{inserts}"


def rebuild(columns, selected="*"):
    return (
        f"CREATE TABLE t2 (id integer PRIMARY KEY, {columns});\nINSERT INTO t2 SELECT {selected} FROM t;\n"
        "DROP TABLE t;\nALTER TABLE t2 RENAME TO t;\n"
    )


FAMILY = (
    "CREATE TABLE teams (id integer PRIMARY KEY, region varchar(20));\n"
    "CREATE TABLE t (id integer PRIMARY KEY, team_id integer NOT NULL, FOREIGN KEY (team_id) REFERENCES teams (id));\n"
)
LOOSE_FAMILY = "CREATE TABLE teams (id integer PRIMARY KEY);\n" + table("team_id integer")
TAGS = (
    "CREATE TABLE traces (id integer PRIMARY KEY);\n"
    'CREATE TABLE t (trace_id integer NOT NULL, "key" varchar(50) NOT NULL, "value" varchar(500) NOT NULL,\n'
    '  PRIMARY KEY ("key", trace_id), FOREIGN KEY (trace_id) REFERENCES traces (id));\n'
    "INSERT INTO traces VALUES (1);\n"
    "INSERT INTO t VALUES (1, 'app.title', 'answer'), (1, 'app.usage', '[3]');\n"
)
TITLES = "ALTER TABLE traces ADD title varchar(500);\nUPDATE traces SET title = (SELECT {} FROM t WHERE {});\n"
IS_TITLE = "t.trace_id = traces.id AND t.key = 'app.title'"
INDEX = "CREATE INDEX t_plain ON t (id);\n"

FAULTS = [
    Fault(
        "NOT NULL over a NULL",
        POSTGRES,
        table("note text"),
        "ALTER TABLE t ALTER note SET NOT NULL;\n",
        "UPDATE t SET note = '' WHERE note IS NULL;\nALTER TABLE t ALTER note SET NOT NULL;\n",
        "upgrade.failed t",
        "NULL in note",
    ),
    Fault(
        "a rebuild with NOT NULL",
        ALL,
        table("note varchar(20)", "'a'"),
        rebuild("note varchar(20) NOT NULL"),
        rebuild("note varchar(20) NOT NULL", "id, coalesce(note, '')"),
        "upgrade.failed t",
        "NULL in note",
    ),
    Fault(
        "a filter that forgets NULL",
        ALL,
        table("note varchar(20)", "'a'"),
        rebuild("note varchar(30)").replace("FROM t;", "FROM t WHERE note = note;"),
        rebuild("note varchar(30)"),
        "rows.lost t",
        "NULL in note",
    ),
    Fault(
        "a concatenation with NULL",
        (*SQLITE, *POSTGRES),
        table("given varchar(20) NOT NULL, family varchar(20)", "'Ada', 'Byron'"),
        rebuild("given varchar(20) NOT NULL, family varchar(20), whole text NOT NULL", "*, given || family"),
        rebuild(
            "given varchar(20) NOT NULL, family varchar(20), whole text NOT NULL", "*, given || coalesce(family, '')"
        ),
        "upgrade.failed t",
        "NULL in family",
    ),
    Fault(
        "a backfill from a parent's NULL",
        POSTGRES,
        FAMILY,
        "ALTER TABLE t ADD region text;\nUPDATE t SET region = (SELECT region FROM teams WHERE id = team_id);\n"
        "ALTER TABLE t ALTER region SET NOT NULL;\n",
        "ALTER TABLE t ADD region text;\n"
        "UPDATE t SET region = (SELECT coalesce(region, '') FROM teams WHERE id = team_id);\n"
        "ALTER TABLE t ALTER region SET NOT NULL;\n",
        "upgrade.failed teams",
        "NULL in region",
    ),
    Fault(
        "a unique over duplicates",
        ALL,
        table("email varchar(80) NOT NULL", "'a@example.com'", "'b@example.com'"),
        "CREATE UNIQUE INDEX t_email ON t (email);\n",
        "CREATE INDEX t_email ON t (email);\n",
        "upgrade.failed t",
        "the same email",
    ),
    Fault(
        "a composite unique over duplicates",
        ALL,
        table("room integer NOT NULL, seat integer NOT NULL"),
        "CREATE UNIQUE INDEX t_place ON t (room, seat);\n",
        "CREATE UNIQUE INDEX t_place ON t (room, seat, id);\n",
        "upgrade.failed t",
        "the same room, seat",
    ),
    Fault(
        "a unique that is blind to case",
        (*SQLITE, *POSTGRES),
        table("login varchar(40) NOT NULL UNIQUE"),
        "CREATE UNIQUE INDEX t_login ON t (lower(login));\n",
        "CREATE INDEX t_login ON t (lower(login));\n",
        "upgrade.failed t",
        "differs only in case",
    ),
    Fault(
        "a collation that is blind to accents",
        MYSQL,
        table("login varchar(40) COLLATE utf8mb4_0900_as_ci NOT NULL UNIQUE"),
        "ALTER TABLE t MODIFY login varchar(40) COLLATE utf8mb4_0900_ai_ci NOT NULL;\n",
        "ALTER TABLE t MODIFY login varchar(50) COLLATE utf8mb4_0900_as_ci NOT NULL;\n",
        "upgrade.failed t",
        "differs only in an accent",
    ),
    Fault(
        "a trim under a unique",
        (*SQLITE, *POSTGRES),
        table("login varchar(40) NOT NULL UNIQUE"),
        INDEX + "UPDATE t SET login = trim(login);\n",
        INDEX + "UPDATE t SET login = trim(login) WHERE trim(login) NOT IN (SELECT login FROM t);\n",
        "upgrade.failed t",
        "differs only in a trailing space",
    ),
    Fault(
        "a narrower text",
        POSTGRES,
        table("title varchar(200) NOT NULL", "'short'"),
        "ALTER TABLE t ALTER title TYPE varchar(100);\n",
        "ALTER TABLE t ALTER title TYPE varchar(300);\n",
        "upgrade.failed t",
        "too long for its new type",
    ),
    Fault(
        "a cast that truncates",
        POSTGRES,
        table("title text NOT NULL", "'short'"),
        "ALTER TABLE t ALTER title TYPE varchar(100) USING title::varchar(100);\n",
        "ALTER TABLE t ALTER title TYPE varchar USING title::varchar;\n",
        "rows.changed t",
        "too long for its new type",
    ),
    Fault(
        "an index on long text",
        POSTGRES,
        table("body text NOT NULL", "'short'"),
        "CREATE INDEX t_body ON t (body);\n",
        "CREATE INDEX t_body ON t (md5(body));\n",
        "upgrade.failed t",
        "too long for an index",
    ),
    Fault(
        "three bytes a character",
        MYSQL,
        table("title varchar(50) NOT NULL", "'short'"),
        "ALTER TABLE t MODIFY title varchar(50) CHARACTER SET utf8mb3 NOT NULL;\n",
        "ALTER TABLE t MODIFY title varchar(60) CHARACTER SET utf8mb4 NOT NULL;\n",
        "upgrade.failed t",
        "outside the BMP",
    ),
    Fault(
        "a check against the empty text",
        SERVERS,
        table("title varchar(50) NOT NULL"),
        "ALTER TABLE t ADD CONSTRAINT t_title CHECK (char_length(title) > 0);\n",
        "ALTER TABLE t ADD CONSTRAINT t_title CHECK (char_length(title) <= 50);\n",
        "upgrade.failed t",
        "an empty text",
    ),
    Fault(
        "postal codes become numbers",
        SQLITE,
        table("zip text NOT NULL", "'10115'"),
        rebuild("zip integer NOT NULL"),
        rebuild("zip varchar(20) NOT NULL"),
        "rows.changed t",
        "leading zeros",
    ),
    Fault(
        "a narrower integer",
        POSTGRES,
        table("views bigint NOT NULL", "12"),
        "ALTER TABLE t ALTER views TYPE integer;\n",
        "ALTER TABLE t ALTER views TYPE numeric;\n",
        "upgrade.failed t",
        "too large for its new type",
    ),
    Fault(
        "an unsigned column",
        MYSQL,
        table("balance integer NOT NULL", "12"),
        "ALTER TABLE t MODIFY balance integer unsigned NOT NULL;\n",
        "ALTER TABLE t MODIFY balance bigint NOT NULL;\n",
        "upgrade.failed t",
        "a negative number",
    ),
    Fault(
        "a division by zero",
        POSTGRES,
        table("total integer NOT NULL, parts integer NOT NULL", "12, 3"),
        "ALTER TABLE t ADD share numeric;\nUPDATE t SET share = total::numeric / parts;\n",
        "ALTER TABLE t ADD share numeric;\nUPDATE t SET share = total::numeric / nullif(parts, 0);\n",
        "upgrade.failed t",
        "zero in parts",
    ),
    Fault(
        "cents that overflow",
        POSTGRES,
        table("euros integer NOT NULL", "12"),
        "ALTER TABLE t ADD cents bigint;\nUPDATE t SET cents = euros * 100;\n",
        "ALTER TABLE t ADD cents bigint;\nUPDATE t SET cents = euros::bigint * 100;\n",
        "upgrade.failed t",
        "a very large number",
    ),
    Fault(
        "fewer decimal places",
        MYSQL,
        table("rate decimal(10, 4) NOT NULL", "1.5"),
        "ALTER TABLE t MODIFY rate decimal(12, 2) NOT NULL;\n",
        "ALTER TABLE t MODIFY rate decimal(12, 4) NOT NULL;\n",
        "rows.changed t",
        "all its digits",
    ),
    Fault(
        "a DATETIME becomes a TIMESTAMP",
        MYSQL,
        table("born datetime NOT NULL", "'2001-02-03 04:05:06'"),
        "ALTER TABLE t MODIFY born timestamp NOT NULL;\n",
        "ALTER TABLE t MODIFY born datetime(6) NOT NULL;\n",
        "upgrade.failed t",
        "before 1970",
    ),
    Fault(
        "seconds in 32 bits",
        POSTGRES,
        table("due timestamp NOT NULL", "'2001-02-03 04:05:06'"),
        "ALTER TABLE t ADD due_seconds integer;\nUPDATE t SET due_seconds = extract(epoch FROM due);\n",
        "ALTER TABLE t ADD due_seconds bigint;\nUPDATE t SET due_seconds = extract(epoch FROM due);\n",
        "upgrade.failed t",
        "after 2038",
    ),
    Fault(
        "fractions of a second go",
        SQLITE,
        table("seen datetime NOT NULL", "'2001-02-03 04:05:06'"),
        rebuild("seen timestamp NOT NULL", "id, datetime(seen)") + INDEX,
        rebuild("seen timestamp NOT NULL") + INDEX,
        "rows.changed t",
        "a fraction of a second",
    ),
    Fault(
        "a mapping that forgets a value",
        ALL,
        table("stage varchar(9) NOT NULL CHECK (stage IN ('a', 'b', 'c', 'd', 'e', 'f'))", "'a'"),
        "CREATE TABLE ranks (id integer PRIMARY KEY, place integer NOT NULL);\n"
        "INSERT INTO ranks SELECT id, CASE WHEN stage < 'f' THEN 1 END FROM t;\n",
        "CREATE TABLE ranks (id integer PRIMARY KEY, place integer NOT NULL);\n"
        "INSERT INTO ranks SELECT id, CASE WHEN stage < 'f' THEN 1 ELSE 2 END FROM t;\n",
        "upgrade.failed t",
        "",
    ),
    Fault(
        "an enum loses a label",
        MYSQL,
        table("stage enum('new', 'open', 'held', 'paid', 'void') NOT NULL", "'new'"),
        "ALTER TABLE t MODIFY stage enum('new', 'open', 'held', 'paid') NOT NULL;\n",
        "ALTER TABLE t MODIFY stage enum('new', 'open', 'held', 'paid', 'void', 'lost') NOT NULL;\n",
        "upgrade.failed t",
        "",
    ),
    Fault(
        "a foreign key over orphans",
        SERVERS,
        LOOSE_FAMILY,
        "ALTER TABLE t ADD CONSTRAINT t_team FOREIGN KEY (team_id) REFERENCES teams (id);\n",
        "DELETE FROM t WHERE team_id NOT IN (SELECT id FROM teams);\n"
        "ALTER TABLE t ADD CONSTRAINT t_team FOREIGN KEY (team_id) REFERENCES teams (id);\n",
        "upgrade.failed t",
        "names no row of teams",
        declared=deletion("t", "team_id NOT IN (SELECT id FROM teams)"),
    ),
    Fault(
        "a join that drops orphans",
        ALL,
        LOOSE_FAMILY.replace("team_id integer", "team_id integer NOT NULL"),
        rebuild("team_id bigint NOT NULL", "t.*").replace("FROM t;", "FROM t JOIN teams ON teams.id = team_id;"),
        rebuild("team_id bigint NOT NULL"),
        "rows.lost t",
        "names no row of teams",
    ),
    Fault(
        "a sum over no children",
        ALL,
        FAMILY,
        "CREATE TABLE sizes (team integer PRIMARY KEY, last_member integer NOT NULL);\n"
        "INSERT INTO sizes SELECT id, (SELECT max(t.id) FROM t WHERE team_id = teams.id) FROM teams;\n",
        "CREATE TABLE sizes (team integer PRIMARY KEY, last_member integer);\n"
        "INSERT INTO sizes SELECT id, (SELECT max(t.id) FROM t WHERE team_id = teams.id) FROM teams;\n",
        "upgrade.failed teams",
        "",
        has_rule=False,
    ),
    Fault(
        "one child is taken for granted",
        POSTGRES,
        FAMILY,
        "ALTER TABLE teams ADD lead integer;\nUPDATE teams SET lead = (SELECT id FROM t WHERE team_id = teams.id);\n",
        "ALTER TABLE teams ADD lead integer;\n"
        "UPDATE teams SET lead = (SELECT min(id) FROM t WHERE team_id = teams.id);\n",
        "upgrade.failed t",
        "the same team_id",
    ),
    Fault(
        "a move that cuts one key's value",
        ALL,
        TAGS,
        TITLES.format("substr(t.value, 1, 100)", IS_TITLE),
        TITLES.format("t.value", IS_TITLE),
        "rows.move-differs t",
        "a copy of a stored row",
        move(
            "SELECT trace_id, t.value FROM t WHERE t.key = 'app.title'",
            "SELECT id, title FROM traces WHERE title IS NOT NULL",
        ),
    ),
    Fault(
        "a document that lacks a member",
        SQLITE,
        table("settings text NOT NULL", """'{"theme": "dark"}'"""),
        rebuild("settings text NOT NULL, theme text NOT NULL", "*, json_extract(settings, '$.theme')"),
        rebuild("settings text NOT NULL, theme text", "*, json_extract(settings, '$.theme')"),
        "upgrade.failed t",
        "an empty document",
    ),
    Fault(
        "JSON that is pasted together",
        SQLITE,
        table("title text NOT NULL", "'short'"),
        """ALTER TABLE t ADD doc json;\nUPDATE t SET doc = '{"title": "' || title || '"}';\n""",
        "ALTER TABLE t ADD doc json;\nUPDATE t SET doc = json_object('title', title);\n",
        "integrity.not-json t",
        "quotes and a backslash",
    ),
    Fault(
        "a failed step is passed over",
        (*SQLITE, *POSTGRES),
        table("code varchar(20) NOT NULL", "'a'"),
        INDEX + "TRY CREATE UNIQUE INDEX t_code ON t (code);\n",
        INDEX + "TRY CREATE INDEX t_code ON t (code);\n",
        "drift.index-missing t",
        "the same code",
    ),
]
