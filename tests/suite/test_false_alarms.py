"""An acceptance that a suite needed for a false alarm of release 0.1.0 does not fail it now."""

import pytest
from support.stores import rebuild

T = "CREATE TABLE t (id integer PRIMARY KEY, a text, b text);\nINSERT INTO t VALUES (1, 'x', 'y');\n"
ORPHAN = (
    "CREATE TABLE p (id integer PRIMARY KEY);\nCREATE TABLE t (p int REFERENCES p (id));\nINSERT INTO t VALUES (7);"
)
LEDGER = "CREATE TABLE kysely_migration (name text, timestamp text);\nINSERT INTO kysely_migration VALUES ('a', '1');"
GROW = "ALTER TABLE t ADD c text;"

# The code and table that were accepted, the old store, the upgrade and the suite's other lines.
MENDED = {
    "a wider index serves": (
        *("schema.index-lost", "t", T + "CREATE INDEX i ON t (a);"),
        *("DROP INDEX i;\nCREATE INDEX j ON t (a, b);", ""),
    ),
    "an old orphan is renamed": (
        *("integrity.foreign-key", "t", ORPHAN),
        *("ALTER TABLE t RENAME p TO q;", '[[rename]]\ntable = "t"\ncolumn = "p"\nto = "q"\n'),
    ),
    "text is quoted into JSON": (
        *("rows.changed", "t", T),
        *(rebuild("t", "id integer PRIMARY KEY, a json, b text") + "\nUPDATE t SET a = json_quote(a);", ""),
    ),
    "a declaration has a name in another case": (
        *("rows.column-dropped", "t", T),
        *("ALTER TABLE t DROP b;", '[[drop]]\ntable = "T"\ncolumns = "B"\n'),
    ),
    "a ledger is now known": (
        "rows.lost",
        "kysely_migration",
        T + LEDGER,
        GROW + "\nDELETE FROM kysely_migration;",
        "",
    ),
}


def judged(lab, code, table, old, upgrade, more, **options):
    lab.suite("sqlite", old, upgrade, more=f'{more}[[accept]]\ncode = "{code}"\ntable = "{table}"\nreason = "Why."')
    run = lab.open_run(**options)
    assert [result.verdict for result in run.results()] == ["pass"]
    measurement = run.journal.finish()
    return measurement.exit_status, [found.code for found in measurement.findings]


@pytest.mark.parametrize("case", MENDED.values(), ids=MENDED)
def test_it_is_only_a_warning(lab, case):
    assert judged(lab, *case) == (0, ["suite.idle-declaration"])


def test_a_strict_run_fails_on_it(lab):
    assert judged(lab, *MENDED["a wider index serves"], strict=True) == (1, ["suite.idle-declaration"])


@pytest.mark.parametrize("code", ["rows.changed", "drift.column-missing"])
def test_one_that_was_stale_then_too_is_still_an_error(lab, code):
    assert judged(lab, code, "t", T, GROW, "") == (1, ["suite.stale-acceptance"])
