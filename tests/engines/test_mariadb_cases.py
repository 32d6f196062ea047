"""Upgrades of what only MariaDB has. The tables that all engines share run on it nightly: see support/on_mariadb.py."""

import pytest
from support import lock_cases, upgraders
from support.cases import Case, judge_correct, judge_fault
from support.lab import codes
from support.lock_cases import ADD, ALL, WRITERS, LockCase

NUMBERED = """
CREATE SEQUENCE ids;
CREATE TABLE t (id integer PRIMARY KEY DEFAULT nextval(ids), note text DEFAULT '');
INSERT INTO t (note) VALUES ('a'), ('b'), ('c');
"""
PRICES = """
CREATE TABLE price (id integer PRIMARY KEY, cents integer{}) WITH SYSTEM VERSIONING;
INSERT INTO price (id, cents) VALUES (1, 5), (2, 7);
UPDATE price SET cents = cents + 1;
"""
VERSIONED = PRICES.format("")
WITH_PERIOD = PRICES.format(", since timestamp(6) AS ROW START, until timestamp(6) AS ROW END, PERIOD FOR SYSTEM_TIME (since, until)")  # fmt: skip
MAY_ALTER = "SET system_versioning_alter_history = KEEP;\n"
NEW_UNIT = "UPDATE price SET cents = cents * 10;\n"
REWRITE = '[[rewrite]]\ntable = "price"\ncolumns = ["cents"]\nreason = "A new unit."\n'
ALL_VERSIONS = "SELECT count(*) FROM price FOR SYSTEM_TIME ALL"
PREFS = """CREATE TABLE person (id integer PRIMARY KEY, prefs text);\nINSERT INTO person VALUES (1, '{""a"": 1}');\n"""
CAST_TO_JSON = "ALTER TABLE person ADD COLUMN prefs2 json;\nUPDATE person SET prefs2 = CAST(prefs AS JSON);\n"
HOSTS = """
CREATE TABLE host (id uuid PRIMARY KEY DEFAULT uuid(), address inet6, doc json, secret varbinary(2) DEFAULT 0xff00);
INSERT INTO host VALUES ('123e4567-e89b-12d3-a456-426655440000', '2001:db8::1', '[1]', 0x01);
"""

FAULTS = [
    Case("sequence-restarted", NUMBERED, "ALTER SEQUENCE ids RESTART;", {"sequence.behind t", "coverage.none"}),
    Case(
        "sequence-behind-inside-its-cache",
        NUMBERED,
        "ALTER SEQUENCE ids RESTART;\nDO nextval(ids);",
        {"sequence.behind t", "coverage.none"},
        proof=("SELECT nextval(ids)", [(2,)]),
    ),
    Case("sequence-dropped", NUMBERED, "ALTER TABLE t ADD n integer;\nDROP SEQUENCE ids;", {"schema.sequence-lost ids", "use.insert t"}),
    Case("text-default-drifts", NUMBERED, "ALTER TABLE t ALTER note SET DEFAULT 'x';", {"drift.column-default t"}, fresh=NUMBERED),
    Case("history-deleted", VERSIONED, "DELETE HISTORY FROM price;", {"history.lost price", "coverage.none"}, proof=(ALL_VERSIONS, [(2,)])),
    Case("history-replaced", WITH_PERIOD, "DELETE HISTORY FROM price;\n" + NEW_UNIT, {"history.lost price"}, suite=REWRITE),
    Case("versioning-dropped", VERSIONED, "ALTER TABLE price DROP SYSTEM VERSIONING;", {"history.lost price", "schema.table-changed price"}),
    Case("versioned-row-deleted", VERSIONED, "DELETE FROM price WHERE id = 1;", {"rows.lost price"}),
    Case("versioned-table-altered", VERSIONED, "ALTER TABLE price ADD n integer;", {"upgrade.failed"}, says="system_versioning_alter_history"),
    Case("cast-to-json", PREFS, CAST_TO_JSON, {"upgrade.failed"}, says="syntax"),
    Case("address-changed", HOSTS, "UPDATE host SET address = '::1';", {"rows.changed host"}),
    Case("json-unchecked", HOSTS, "ALTER TABLE host MODIFY doc longtext COLLATE utf8mb4_bin;", {"schema.check-lost host"}),
]  # fmt: skip
CORRECT = [
    Case("sequence-drawn-on", NUMBERED, "INSERT INTO t (note) VALUES ('d');\nDELETE FROM t WHERE note = 'd';", fresh=NUMBERED, proof=("SELECT nextval(ids)", [(5,)])),
    Case("history-kept", VERSIONED, MAY_ALTER + "ALTER TABLE price ADD n integer;", proof=(ALL_VERSIONS, [(4,)])),
    Case("history-grows", WITH_PERIOD, NEW_UNIT, suite=REWRITE, proof=(ALL_VERSIONS, [(6,)])),
    Case("own-types", HOSTS, "ALTER TABLE host ADD COLUMN IF NOT EXISTS old_address inet4;", ledger=False),
    Case("uuid-to-text", HOSTS, "ALTER TABLE host ADD twin char(36);\nUPDATE host SET twin = id, doc = '[ 1 ]';"),
    Case("text-to-json", PREFS, "ALTER TABLE person ADD COLUMN prefs2 json;\nUPDATE person SET prefs2 = prefs;"),
]  # fmt: skip

BIGINT = "MODIFY n bigint"
LOCKS = [
    LockCase("with-a-wait", [f"ALTER TABLE IF EXISTS item WAIT 2 {BIGINT}"], "locks.rewrite item", WRITERS),
    LockCase("ignore", ["ALTER IGNORE TABLE item ADD UNIQUE (n)"], "locks.rewrite item", WRITERS),
    LockCase("own-settings", [f"SET STATEMENT lock_wait_timeout = 2 FOR ALTER TABLE item {BIGINT}"], "locks.rewrite item", WRITERS),
    LockCase("immediate", [f"EXECUTE IMMEDIATE CONCAT('ALTER TABLE item ', '{BIGINT}')"], "locks.rewrite item", WRITERS),
    LockCase("block", [f"BEGIN NOT ATOMIC DO 1; ALTER TABLE item {BIGINT}; END"], "locks.unwatched None"),
    LockCase("locked-delete", ["LOCK TABLES item WRITE NOWAIT", "DELETE FROM item", "UNLOCK TABLES"], "locks.backfill item", ALL),
    LockCase(
        "locked-joined-backfill",
        [ADD, "LOCK TABLES item i WRITE, job READ", "UPDATE job JOIN item i ON job.id = i.job_id SET i.extra = 1", "UNLOCK TABLES"],
        "locks.backfill item, locks.held job",
        ALL,
    ),
    LockCase("online", ["ALTER ONLINE TABLE item ADD INDEX by_n (n)"]),
    LockCase("replaced-index", ["CREATE OR REPLACE UNIQUE INDEX item_m ON item (m, n)"]),
    LockCase("online-with-own-settings", ["SET STATEMENT foreign_key_checks = 0 FOR " + lock_cases.KEY]),
]  # fmt: skip


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.name)


def watched(lab, upgrade):
    lab.suite("mariadb", lock_cases.TABLES + lock_cases.FEW_ROWS, upgrade)
    (run,) = lab.cells(locks=True)
    assert "locks" in run.result.trials, run.result.findings
    return [found for found in run.result.findings if found.code.startswith("locks.")]


@each(FAULTS)
def test_fault(lab, case):
    judge_fault(lab, case, "mariadb")


@each(CORRECT)
def test_correct_upgrade(lab, case):
    judge_correct(lab, case, "mariadb")


@pytest.mark.nightly
def test_mysql_takes_the_cast_that_mariadb_refuses(lab):
    judge_correct(lab, Case("cast-to-json", PREFS, CAST_TO_JSON), "mysql")


@each(LOCKS)
def test_its_own_statements_show_who_would_wait(lab, case):
    errors = [found for found in watched(lab, case.upgrade) if found.fails or found.code == "locks.unwatched"]
    story = "\n".join(found.message for found in errors)
    assert ", ".join(f"{found.code} {found.table}" for found in errors) == case.errors, story
    assert not case.waiting or story.startswith(f"{case.waiting} of item wait")


@pytest.mark.parametrize(("wait", "expected"), [("", ["locks.no-timeout"]), ("NOWAIT", [])])
def test_a_statement_can_limit_its_own_wait(lab, wait, expected):
    assert [found.code for found in watched(lab, f"ALTER TABLE item {wait} ADD extra integer;")] == expected


@pytest.mark.parametrize(
    ("trial", "update"),
    [
        ("crash", "SET STATEMENT max_statement_time = 9 FOR {}"),
        pytest.param("crash", "BEGIN NOT ATOMIC DO 1; {}; END", marks=pytest.mark.nightly),
        pytest.param("race", "EXECUTE IMMEDIATE '{}'", marks=pytest.mark.nightly),
    ],
)
def test_a_write_inside_its_own_statements_is_seen(lab, trial, update):
    statement = update.format("UPDATE account SET cents = cents * 100")
    upgraders.write_suite(lab, "mariadb", upgraders.OLD, upgraders.once(f'run("{statement}")\n'), upgraders.REWRITE)
    result = upgraders.tried(lab, **{trial: True})
    assert any(code.startswith(trial) and code.endswith("account") for code in codes(result)), upgraders.story(result)
