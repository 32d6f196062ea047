"""What the use trial reports, with which rights it writes, and what it leaves alone."""

import pytest
from support.lab import codes
from support.use_cases import AUDIT, INSERT, LOG, MAIN, TOUCH, WRITE_LOG, Case, T, trigger, use, written_for

CLOSE = trigger("closed", "BEFORE INSERT", "t", "REFUSE")
NOT_ANN = "CREATE TRIGGER g BEFORE INSERT ON t WHEN NEW.n = 0 BEGIN SELECT RAISE(ABORT, 'no'); END;\n"


@pytest.mark.parametrize("engine", ["sqlite", "postgres", "mysql"])
def test_a_new_guard_that_refuses_every_insert_is_a_warning(lab, engine):
    run, found, story = use(lab, Case("", T, ""), engine, CLOSE)
    assert (found, run.result.verdict) == ({"use.refused t"}, "pass"), story
    with pytest.raises(run.upgraded.main.engine.errors):
        lab.run(run.upgraded.main, INSERT)


@pytest.mark.parametrize(("old", "upgrade"), [(T + CLOSE, TOUCH), (T, NOT_ANN)], ids=["as before", "only some rows"])
def test_a_guard_that_does_not_newly_close_a_table_is_none(lab, old, upgrade):
    _, found, story = use(lab, Case("", old, ""), "sqlite", upgrade)
    assert found == set(), story


BROKEN_AUDIT = Case("", T + AUDIT, "DROP TABLE log;")


def test_a_finding_shows_the_row_unless_values_are_hidden(lab):
    run, _, story = use(lab, BROKEN_AUDIT, "sqlite", BROKEN_AUDIT.upgrade)
    assert "VALUES (1, 'ann@x.org', ***, 0)" in story
    assert [found.object for found in run.result.findings if found.code == "use.insert"] == ["audit"]
    (hidden,) = lab.cells(hide_values=True)
    (message,) = [found.message for found in hidden.result.findings if found.code == "use.insert"]
    assert "VALUES (?, ?, ?, ?)" in message


def test_a_trigger_never_runs_as_the_administrator(lab):
    """It reaches its broken statement only for a user that is no superuser."""
    body = f"IF NOT (SELECT rolsuper FROM pg_roles WHERE rolname = session_user) THEN {WRITE_LOG}; END IF"
    _, found, _ = use(lab, Case("", T, ""), "postgres", trigger("audit", "AFTER INSERT", "t", body))
    assert found == {"use.insert t"}


@pytest.mark.parametrize("engine", MAIN)
def test_probes_leave_the_upgraded_store_alone(lab, engine):
    run, _, _ = use(lab, Case("", T + AUDIT, ""), engine, TOUCH)
    lab.run(run.upgraded.main, INSERT)
    assert lab.run(run.upgraded.main, "SELECT max(id), (SELECT count(*) FROM log) FROM t") == [(3, 1)]


def test_a_second_run_that_breaks_the_clone_is_not_blamed_on_the_first(lab):
    upgrade = "DROP TABLE log;\nCREATE TABLE once (n integer);\n" + LOG
    lab.suite("postgres", written_for("postgres", T + AUDIT), upgrade, ledger=False)
    (run,) = lab.cells()
    assert "rerun.failed" in codes(run.result)
    assert not any(code.startswith("use.") for code in codes(run.result))


@pytest.mark.nightly
@pytest.mark.parametrize("engine", MAIN)
def test_a_trigger_that_never_ends_is_given_up(lab, engine):
    endless = {
        "sqlite": "SELECT max(i) FROM (WITH RECURSIVE r(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r) SELECT i FROM r)",
        "postgres": "PERFORM pg_sleep(3600)",
        "mysql": "DO SLEEP(3600)",
    }
    _, found, _ = use(lab, Case("", T, ""), engine, trigger("slow", "BEFORE DELETE", "t", endless[engine]))
    assert found == set()
