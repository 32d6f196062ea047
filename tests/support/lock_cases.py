"""Upgrades of two tables, each with what `--locks` must say of it. The large-table oracle runs the same ones."""

from dataclasses import dataclass

import pytest

TABLES = """
CREATE TABLE job (id integer PRIMARY KEY, state varchar(20));
CREATE TABLE item (id integer PRIMARY KEY, job_id integer, n integer, m integer, name varchar(20), seen timestamp NULL);
CREATE INDEX item_m ON item (m);
"""
FEW_ROWS = """
INSERT INTO job VALUES (1, 'new'), (2, 'new'), (3, 'done');
INSERT INTO item (id, job_id, n, m, name) VALUES (1, 1, 1, 1, 'a'), (2, 1, 2, 2, 'b'), (3, 2, 3, 3, 'c');
"""
ALL, WRITERS = "readers and writers", "writers"
ADD = "ALTER TABLE item ADD COLUMN extra integer"
BATCH = "UPDATE item SET extra = n WHERE id IN (SELECT id FROM item WHERE extra IS NULL AND id > 1 ORDER BY id LIMIT 9)"
CHECK = "ALTER TABLE item ADD CONSTRAINT has_n CHECK (n IS NOT NULL)"
KEY = "ALTER TABLE item ADD CONSTRAINT to_job FOREIGN KEY (job_id) REFERENCES job (id)"


@dataclass
class LockCase:
    name: str
    statements: list
    errors: str = ""  # each as "code table", with commas between
    waiting: str | None = None  # of item

    @property
    def upgrade(self):
        return "".join(f"{statement};\n" for statement in self.statements)


def together(*statements):
    return ["BEGIN", *statements, "COMMIT"]


def block(*statements):
    return f"DO $$ BEGIN {'; '.join(statements)}; END $$"


POSTGRES = [
    LockCase("index", ["CREATE INDEX ON item (n)"], "locks.index-build item", WRITERS),
    LockCase("unique", ["ALTER TABLE item ADD UNIQUE (n)"], "locks.index-build item", ALL),
    LockCase("not-null", ["ALTER TABLE item ALTER n SET NOT NULL"], "locks.scan item", ALL),
    LockCase("check", [CHECK], "locks.scan item", ALL),
    LockCase("foreign-key", [KEY], "locks.scan item", WRITERS),
    LockCase("bigint", ["ALTER TABLE item ALTER n TYPE bigint"], "locks.rewrite item", ALL),
    LockCase("volatile-default", ["ALTER TABLE item ADD extra float DEFAULT random()"], "locks.rewrite item", ALL),
    LockCase("backfill-under-lock", together(ADD, "UPDATE item SET extra = n"), "locks.backfill item", ALL),
    LockCase("backfill-in-one-request", [f"{ADD}; UPDATE item SET extra = n"], "locks.backfill item", ALL),
    LockCase("backfill-in-block", [block(ADD, "UPDATE item SET extra = n")], "locks.backfill item", ALL),
    LockCase("block-that-commits", [block(ADD, "UPDATE item SET extra = n", "COMMIT")], "locks.backfill item", ALL),
    LockCase(
        "joined-backfill",
        together(ADD, "UPDATE item SET extra = job.id FROM job WHERE job.id = item.job_id"),
        "locks.backfill item",
        ALL,
    ),
    LockCase(
        "validated-too-soon",
        together(f"{CHECK} NOT VALID", "ALTER TABLE item VALIDATE CONSTRAINT has_n"),
        "locks.scan item",
        ALL,
    ),
    LockCase("vacuum-full", ["VACUUM FULL item"], "locks.rewrite item", ALL),
    LockCase("cluster", ["CLUSTER item USING item_pkey"], "locks.rewrite item", ALL),
    LockCase("reindex", ["REINDEX INDEX item_m"], "locks.index-build item", ALL),
    LockCase(
        "locked-count", together("LOCK item IN SHARE MODE", "SELECT sum(n) FROM item"), "locks.scan item", WRITERS
    ),
    LockCase("add-column", [ADD]),
    LockCase("constant-default", ["ALTER TABLE item ADD extra timestamptz NOT NULL DEFAULT now()"]),
    LockCase("longer-varchar", ["ALTER TABLE item ALTER name TYPE varchar(80)"]),
    LockCase("time-zone-in-utc", ["ALTER TABLE item ALTER seen TYPE timestamptz"]),
    LockCase("index-concurrently", ["CREATE INDEX CONCURRENTLY ON item (n)"]),
    LockCase("reindex-concurrently", ["REINDEX INDEX CONCURRENTLY item_m"]),
    LockCase(
        "proven-not-null",
        [f"{CHECK} NOT VALID", "ALTER TABLE item VALIDATE CONSTRAINT has_n", "ALTER TABLE item ALTER n SET NOT NULL"],
    ),
    LockCase("key-validated-later", [f"{KEY} NOT VALID", "ALTER TABLE item VALIDATE CONSTRAINT to_job"]),
    LockCase("one-row-under-lock", together(ADD, "UPDATE item SET extra = 1 WHERE id = 2")),
    LockCase("one-batch-under-lock", together(ADD, BATCH)),
    LockCase("look-under-lock", together(ADD, "SELECT max(id) FROM item", "SELECT EXISTS (SELECT FROM item)")),
    LockCase("scan-before-lock", [block("PERFORM sum(n) FROM item", ADD)]),
    LockCase("batches-in-block", [block(ADD, "COMMIT", BATCH, "COMMIT", BATCH)]),
    LockCase(
        "new-child",
        together(
            "CREATE TABLE part (item integer)",
            "ALTER TABLE part ADD FOREIGN KEY (item) REFERENCES item",
            "CREATE INDEX ON part (item)",
        ),
    ),
    LockCase("plain-vacuum", ["VACUUM (TRUNCATE false) item", "ANALYZE item"]),
    LockCase("drop-column", ["ALTER TABLE item DROP COLUMN seen"]),
    LockCase("truncate", ["TRUNCATE item"]),
]
MYSQL = [
    LockCase("bigint", ["ALTER TABLE item MODIFY n bigint"], "locks.rewrite item", WRITERS),
    LockCase("foreign-key", [KEY], "locks.rewrite item", WRITERS),
    LockCase("check", [CHECK], "locks.rewrite item", WRITERS),
    LockCase("stored-column", ["ALTER TABLE item ADD extra integer AS (n + 1) STORED"], "locks.rewrite item", WRITERS),
    LockCase("character-set", ["ALTER TABLE item CONVERT TO CHARACTER SET latin1"], "locks.rewrite item", WRITERS),
    LockCase("varchar-past-255-bytes", ["ALTER TABLE item MODIFY name varchar(80)"], "locks.rewrite item", WRITERS),
    LockCase("fulltext", ["CREATE FULLTEXT INDEX words ON item (name)"], "locks.rewrite item", WRITERS),
    LockCase("asked-to-copy", [f"{ADD}, ALGORITHM=COPY"], "locks.rewrite item", WRITERS),
    LockCase("asked-to-lock", ["CREATE INDEX by_n ON item (n, name) LOCK=EXCLUSIVE"], "locks.index-build item", ALL),
    LockCase(
        "prepared",
        ["SET @change = 'ALTER TABLE item MODIFY n bigint'", "PREPARE c FROM @change", "EXECUTE c"],
        "locks.rewrite item",
        WRITERS,
    ),
    LockCase(
        "locked-backfill",
        [ADD, "LOCK TABLES item WRITE", "UPDATE item SET extra = n", "UNLOCK TABLES"],
        "locks.backfill item",
        ALL,
    ),
    LockCase(
        "copied-rows",
        ["CREATE TABLE copy LIKE item", "INSERT INTO copy SELECT * FROM item"],
        "locks.scan item",
        WRITERS,
    ),
    LockCase("add-column", [ADD]),
    LockCase("asked-for-instant", [f"{ADD}, ALGORITHM=INSTANT"]),
    LockCase("index", ["CREATE INDEX by_n ON item (n)"]),
    LockCase("drop-index", ["DROP INDEX item_m ON item"]),
    LockCase("not-null", ["ALTER TABLE item MODIFY n integer NOT NULL"]),
    LockCase("varchar-within-255-bytes", ["ALTER TABLE item MODIFY name varchar(60)"]),
    LockCase("virtual-column", ["ALTER TABLE item ADD extra integer AS (n + 1) VIRTUAL"]),
    LockCase("unchecked-key", ["SET foreign_key_checks = 0", KEY]),
    LockCase("optimize", ["OPTIMIZE TABLE item"]),
    LockCase("there-and-back", ["ALTER TABLE job RENAME TO task", "RENAME TABLE task TO job"]),
    LockCase(
        "one-row-under-lock", [ADD, "LOCK TABLES item WRITE", "UPDATE item SET extra = 1 WHERE id = 2", "UNLOCK TABLES"]
    ),
    LockCase("new-table", ["CREATE TABLE part (n integer)", "ALTER TABLE part MODIFY n bigint"]),
]
CASES = {"postgres": POSTGRES, "mysql": MYSQL}


def each(names=None, by_day=None):
    """With `by_day`, all the other cases are nightly."""
    pairs = []
    for engine, cases in CASES.items():
        for case in cases:
            marks = [pytest.mark.nightly] if by_day and case.name not in by_day else []
            if not names or case.name in names:
                pairs.append(pytest.param(engine, case, id=f"{engine}-{case.name}", marks=marks))
    return pytest.mark.parametrize(("engine", "case"), pairs)
