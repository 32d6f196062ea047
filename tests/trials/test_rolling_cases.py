"""Upgrades that break the old release, and twins that keep it working.

The oracle is a statement of the old release's, written out in each case and sent through the bare driver.
"""

from dataclasses import dataclass

import pytest
from support.lab import ENGINES, SQLITE_FAMILY, in_dialect

PG, MY, LITE = ("postgres",), ("mysql",), SQLITE_FAMILY
SERVERS = PG + MY
OLD = """
    CREATE TABLE team (id integer PRIMARY KEY, title varchar(40) NOT NULL);
    CREATE TABLE person (
        id SERIAL, mail varchar(40) NOT NULL, nick varchar(20), age integer NOT NULL DEFAULT 1, team_id integer,
        CONSTRAINT person_mail UNIQUE (mail));
    INSERT INTO team VALUES (1, 'red'), (2, 'blue');
    INSERT INTO person (mail, nick, age, team_id) VALUES ('a@example.com', 'al', 30, 1), ('b@example.com', 'bo', 40, 2);
"""
INSERT = "INSERT INTO person (mail) VALUES ('c@example.com')"
UPSERT = f"{INSERT} ON CONFLICT (mail) DO UPDATE SET nick = 'cy'"
READ = "SELECT nick FROM person"
COPY = "ALTER TABLE person ADD COLUMN handle varchar(20);\nUPDATE person SET handle = nick;\n"


def insert(column, value):
    return f"INSERT INTO person (mail, {column}) VALUES ('c@example.com', {value})"


def rebuilt(nick="varchar(20)", age="integer NOT NULL DEFAULT 1", more=", UNIQUE (mail)", values=""):
    """As SQLite changes a table."""
    return f"""
        CREATE TABLE next (id SERIAL, mail varchar(40) NOT NULL, nick {nick}, age {age}, team_id integer{more});
        INSERT INTO next SELECT *{values} FROM person;
        DROP TABLE person;
        ALTER TABLE next RENAME TO person;
    """


def sync(*events):
    """Triggers that keep `handle` equal to `nick`."""
    postgres = f"""
        CREATE FUNCTION sync() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.handle := NEW.nick; RETURN NEW; END';
        CREATE TRIGGER sync BEFORE {" OR ".join(events)} ON person FOR EACH ROW EXECUTE FUNCTION sync();
    """
    mysql = "CREATE TRIGGER on_{0} BEFORE {0} ON person FOR EACH ROW SET NEW.handle = NEW.nick;\n"
    sqlite = "CREATE TRIGGER on_{0} AFTER {0} ON person BEGIN UPDATE person SET handle = nick WHERE id = NEW.id; END;\n"
    return {
        PG: COPY + postgres,
        MY: COPY + "".join(map(mysql.format, events)),
        LITE: COPY + "".join(map(sqlite.format, events)),
    }


@dataclass
class Case:
    name: str
    upgrade: str | dict  # for all engines, or by some
    findings: str = ""  # each as "code table.object", with * for a name that differs between engines
    refused: str | None = None  # a statement that only the old store takes
    taken: str = INSERT  # if there is none, one that both take
    old: str = ""
    keys: str = ""
    by_day: tuple = ("sqlite",)

    def upgrades(self):
        by_engines = self.upgrade if isinstance(self.upgrade, dict) else {ENGINES: self.upgrade}
        return {engine: sql for engines, sql in by_engines.items() for engine in engines}


NOT_NULL = {
    PG: "ALTER TABLE person ALTER nick SET NOT NULL",
    MY: "ALTER TABLE person MODIFY nick varchar(20) NOT NULL",
    LITE: rebuilt(nick="varchar(20) NOT NULL"),
}
CHECK = {
    SERVERS: "ALTER TABLE person ADD CONSTRAINT born CHECK (age > 0)",
    LITE: rebuilt(more=", UNIQUE (mail), CONSTRAINT born CHECK (age > 0)"),
}
ADD_FIELD = "ALTER TABLE person ADD COLUMN score integer NOT NULL DEFAULT 0;\n"
RENAME = "ALTER TABLE team RENAME TO squad;\n"
VIEW = RENAME + "CREATE VIEW team AS SELECT * FROM squad;\n"
TEAM = "INSERT INTO team VALUES (3, 'green')"
KEY = "FOREIGN KEY (team_id) REFERENCES team (id)"
PETS = (
    "CREATE TABLE pet (id integer PRIMARY KEY, owner integer NOT NULL, FOREIGN KEY (owner) REFERENCES team (id){});\n"
)
LOG = """
    CREATE TABLE log (day integer NOT NULL, line text) PARTITION BY LIST (day);
    CREATE TABLE log_1 PARTITION OF log FOR VALUES IN (1);
    CREATE TABLE log_2 PARTITION OF log FOR VALUES IN (2);
"""
CYCLE = """
    CREATE TABLE hen (id integer PRIMARY KEY, egg integer NOT NULL);
    CREATE TABLE egg (id integer PRIMARY KEY, hen integer NOT NULL, FOREIGN KEY (hen) REFERENCES hen (id));
    ALTER TABLE hen ADD FOREIGN KEY (egg) REFERENCES egg (id);
"""

CASES = [
    Case("nullable-column", "ALTER TABLE person ADD COLUMN extra integer", by_day=("sqlite", *PG)),
    Case("index", "CREATE INDEX by_age ON person (age)"),
    Case("dropped-column", "ALTER TABLE person DROP COLUMN nick", "rolling.read person.nick", READ),
    Case("renamed-column", "ALTER TABLE person RENAME COLUMN nick TO handle", "rolling.read person.nick", READ),
    Case(
        "renamed-required-column",
        "ALTER TABLE team RENAME COLUMN title TO label",
        "rolling.read team.title",
        TEAM.replace("team", "team (id, title)"),
        keys='rename = [{ table = "team", column = "title", to = "label" }]',
    ),
    Case("renamed-table", RENAME, "rolling.read team", TEAM),
    Case("table-behind-a-view", {SERVERS: VIEW}, taken=TEAM, by_day=PG),
    Case("view-without-triggers", {LITE: VIEW}, "rolling.insert team", TEAM),
    Case(
        "view-with-triggers",
        {
            LITE: f"""{VIEW}
            CREATE TRIGGER i INSTEAD OF INSERT ON team BEGIN INSERT INTO squad VALUES (NEW.id, NEW.title); END;
            CREATE TRIGGER u INSTEAD OF UPDATE ON team BEGIN UPDATE squad SET title = NEW.title WHERE id = OLD.id; END;
            CREATE TRIGGER d INSTEAD OF DELETE ON team BEGIN DELETE FROM squad WHERE id = OLD.id; END;
            """
        },
        "rolling.view-upsert team.*",
        taken=TEAM,
    ),
    Case(
        "view-loses-a-column",
        "DROP VIEW roll;\nCREATE VIEW roll AS SELECT id FROM person",
        "rolling.read roll.nick",
        "SELECT nick FROM roll",
        old="CREATE VIEW roll AS SELECT id, nick FROM person",
    ),
    Case(
        "django-drops-the-default",
        {
            SERVERS: ADD_FIELD + "ALTER TABLE person ALTER COLUMN score DROP DEFAULT",
            LITE: rebuilt(more=", score integer NOT NULL, UNIQUE (mail)", values=", 0"),
        },
        "rolling.insert person.score",
        INSERT,
        by_day=("sqlite", *PG),
    ),
    Case("django-keeps-the-default", ADD_FIELD),
    Case(
        "old-default-dropped",
        {SERVERS: "ALTER TABLE person ALTER COLUMN age DROP DEFAULT", LITE: rebuilt(age="integer NOT NULL")},
        "rolling.insert person.age",
        INSERT,
    ),
    Case("not-null", NOT_NULL, "rolling.insert person.nick", INSERT),
    Case(
        "not-null-as-the-application-writes",
        NOT_NULL,
        taken=insert("nick", "'cy'"),
        keys='generate = [{ table = "person", column = "nick", null = false }]',
    ),
    Case(
        "not-null-with-a-default",
        {
            PG: "ALTER TABLE person ALTER nick SET NOT NULL, ALTER nick SET DEFAULT 'x'",
            MY: "ALTER TABLE person MODIFY nick varchar(20) NOT NULL DEFAULT 'x'",
            LITE: rebuilt(nick="varchar(20) NOT NULL DEFAULT 'x'"),
        },
        "rolling.insert person.nick",
        insert("nick", "NULL"),
    ),
    Case("check", CHECK, "rolling.insert person.born", insert("age", 0)),
    Case("check-as-the-application-writes", CHECK, keys='generate = [{ table = "person", column = "age", min = 1 }]'),
    Case(
        "check-on-a-length",
        {
            SERVERS: "ALTER TABLE person ADD CONSTRAINT brief CHECK (length(nick) <= 15)",
            LITE: rebuilt(more=", UNIQUE (mail), CONSTRAINT brief CHECK (length(nick) <= 15)"),
        },
        "rolling.insert person.brief",
        insert("nick", "'abcdefghijklmnop'"),
    ),
    Case(
        "check-that-old-rows-break",
        {PG: "ALTER TABLE person ADD CONSTRAINT young CHECK (age < 35) NOT VALID"},
        "rolling.update person.young",
        "UPDATE person SET nick = 'x' WHERE id = 2",
    ),
    Case(
        "shorter-text",
        {PG: "ALTER TABLE person ALTER nick TYPE varchar(15)", MY: "ALTER TABLE person MODIFY nick varchar(15)"},
        "rolling.insert person.nick",
        insert("nick", "'abcdefghijklmnop'"),
    ),
    Case(
        "smaller-number",
        {PG: "ALTER TABLE person ALTER team_id TYPE smallint", MY: "ALTER TABLE person MODIFY team_id smallint"},
        "rolling.insert person.team_id",
        insert("team_id", 40000),
    ),
    Case("longer-text", {MY: "ALTER TABLE person MODIFY nick varchar(80)", LITE: rebuilt(nick="varchar(80)")}),
    Case(
        "label-renamed",
        {PG: "ALTER TYPE mood RENAME VALUE 'odd' TO 'strange'"},
        "rolling.insert diary.*",
        "INSERT INTO diary VALUES (1, 'odd')",
        old="CREATE TYPE mood AS ENUM ('a', 'b', 'c', 'd', 'e', 'f', 'g', 'odd');\nCREATE TABLE diary (id integer, m mood)",
    ),
    Case(
        "label-dropped",
        {MY: "ALTER TABLE diary MODIFY m enum('a', 'b', 'c')"},
        "rolling.insert diary.m",
        "INSERT INTO diary VALUES (1, 'odd')",
        old="CREATE TABLE diary (id integer, m enum('a', 'b', 'c', 'odd'))",
    ),
    Case(
        "new-unique", "CREATE UNIQUE INDEX one_nick ON person (nick)", "rolling.insert person.*", insert("nick", "'al'")
    ),
    Case(
        "unique-as-the-application-writes",
        "CREATE UNIQUE INDEX one_nick ON person (nick)",
        keys='generate = [{ table = "person", column = "nick", unique = true }, { table = "*", check = "later > 0" }]',
    ),
    Case(
        "key-as-the-application-writes",
        {SERVERS: f"ALTER TABLE person ADD CONSTRAINT member {KEY}"},
        keys='generate = [{ table = "person", column = "team_id", orphans = false }]',
    ),
    Case(
        "cascade-removed",
        {PG: "ALTER TABLE pet DROP CONSTRAINT pet_owner_fkey, ADD CONSTRAINT kept FOREIGN KEY (owner) REFERENCES team"},
        "rolling.delete team.kept",
        "DELETE FROM team WHERE id = 1",
        old=PETS.format(" ON DELETE CASCADE") + "INSERT INTO pet VALUES (1, 1)",
    ),
    Case("sequence-renamed", {PG: "ALTER SEQUENCE person_id_seq RENAME TO people;\n" + sync("INSERT", "UPDATE")[PG]}),
    Case("wider-unique", "CREATE UNIQUE INDEX pair ON person (mail, nick)"),
    Case(
        "unique-dropped",
        {PG: "ALTER TABLE person DROP CONSTRAINT person_mail", LITE: rebuilt(more="")},
        "rolling.upsert person.*",
        UPSERT,
    ),
    Case(
        "new-key",
        {SERVERS: f"ALTER TABLE person ADD CONSTRAINT member {KEY}"},
        "rolling.delete team.member, rolling.insert person.member",
        "DELETE FROM team WHERE id = 1",
        by_day=PG,
    ),
    Case(
        "new-children-hold-their-parent",
        {SERVERS: PETS.format("") + "INSERT INTO pet SELECT id, id FROM team"},
        "rolling.delete team.*",
        "DELETE FROM team WHERE id = 1",
    ),
    Case(
        "new-children-go-with-their-parent",
        PETS.format(" ON DELETE CASCADE") + "INSERT INTO pet SELECT id, id FROM team",
        taken="DELETE FROM team WHERE id = 1",
    ),
    Case(
        "guard-on-deletes",
        {
            LITE: "CREATE TRIGGER keep BEFORE DELETE ON team BEGIN SELECT RAISE(ABORT, 'teams stay'); END",
            MY: "CREATE TRIGGER keep BEFORE DELETE ON team FOR EACH ROW SIGNAL SQLSTATE '45000'",
        },
        "rolling.delete team",
        "DELETE FROM team WHERE id = 1",
    ),
    Case("rows-added", "INSERT INTO team VALUES (3, 'c'), (4, 'd'), (5, 'e'), (6, 'f'), (7, 'g'), (8, 'h')"),
    Case(
        "parents-deleted",
        "DELETE FROM team",
        old=PETS.format(""),
        keys='delete = [{ table = "team" }]',
    ),
    Case(
        "partition-detached",
        {PG: "ALTER TABLE log DETACH PARTITION log_1"},
        "rolling.insert log.*",
        "INSERT INTO log VALUES (1)",
        old=LOG,
    ),
    Case("partition-added", {PG: "CREATE TABLE log_3 PARTITION OF log FOR VALUES IN (3)"}, old=LOG),
    Case("cycle", {SERVERS: "ALTER TABLE hen ADD COLUMN extra integer"}, old=CYCLE),
    Case(
        "cycle-with-a-required-column",
        {PG: "ALTER TABLE hen ADD COLUMN extra integer NOT NULL"},
        "rolling.insert hen.extra",
        "WITH one AS (INSERT INTO hen VALUES (1, 1)) INSERT INTO egg VALUES (1, 1)",
        old=CYCLE,
    ),
    Case("values-copied", COPY, "rolling.moved person.nick"),
    Case("values-copied-and-inserts-follow", sync("INSERT"), "rolling.moved person.nick"),
    Case("values-copied-and-all-writes-follow", sync("INSERT", "UPDATE")),
    Case(
        "values-computed",
        "ALTER TABLE person ADD COLUMN months integer;\nUPDATE person SET months = age * 12",
        "rolling.moved person.months",
    ),
    Case(
        "values-generated",
        {MY + LITE: "ALTER TABLE person ADD COLUMN months integer GENERATED ALWAYS AS (age) VIRTUAL"},
    ),
    Case(
        "values-computed-over-a-default", ADD_FIELD + "UPDATE person SET score = age * 2", "rolling.moved person.score"
    ),
    Case(
        "values-copied-under-a-default-of-their-own",
        {SERVERS: "ALTER TABLE person ADD COLUMN luck float DEFAULT (pi());\nUPDATE person SET luck = age"},
    ),
    Case("same-words-in-a-new-table", "CREATE TABLE word (spelt varchar(9));\nINSERT INTO word VALUES ('al'), ('bo')"),
    Case("one-value-for-all", "ALTER TABLE person ADD COLUMN tier integer;\nUPDATE person SET tier = 1"),
    Case(
        "values-copied-to-a-new-table",
        "CREATE TABLE profile AS SELECT id, nick AS handle FROM person",
        "rolling.moved person.nick",
    ),
]


def each_case():
    for case in CASES:
        for engine in case.upgrades():
            marks = [] if engine in case.by_day else [pytest.mark.nightly]
            yield pytest.param(case, engine, id=f"{case.name}-{engine}", marks=marks)


@pytest.mark.parametrize(("case", "engine"), list(each_case()))
def test_what_the_old_release_meets(lab, case, engine):
    suite = lab.suite(engine, OLD + case.old, case.upgrades()[engine])
    suite.write_text(f"{case.keys}\n{suite.read_text()}")
    (run,) = lab.cells(rolling=True)
    story = "\n".join(f"{found.code}: {found.message}" for found in run.result.findings)
    assert "rolling" in run.result.trials, story
    ours = [found for found in run.result.findings if found.code.startswith("rolling.")]
    found = set()
    for each in ours:
        name = f"{each.code} {each.table}"
        if each.code != "rolling.prepared":  # it has tests of its own
            found.add(f"{name}.*" if f"{name}.*" in case.findings else ".".join(filter(None, [name, each.object])))
    assert ", ".join(sorted(found)) == case.findings, story

    statement = in_dialect(case.refused or case.taken, engine)
    lab.run(lab.database(engine, OLD + case.old), statement)
    if case.refused:
        assert run.result.verdict == "fail"
        with pytest.raises(Exception):  # noqa: B017, PT011 (each driver has its own)
            lab.run(run.upgraded.main, statement)
    else:
        assert not any(each.fails for each in run.result.findings if each.code.startswith(("rolling.", "use."))), story
        lab.run(run.upgraded.main, statement)
