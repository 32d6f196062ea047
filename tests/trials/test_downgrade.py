"""What the downgrade trial reports, how it searches, and what it leaves alone."""

from dataclasses import replace

import pytest
from support.downgrade_cases import CASES, CENTS, REMOVE, Case, T, go_down, rebuilt, table, write_suite


def named(name):
    (case,) = [case for case in CASES if case.name == name]
    return case


def found_in(result, code):
    return [found for found in result.findings if found.code == code]


def test_a_ledger_that_is_not_set_back_leaves_the_next_upgrade_undone(lab):
    write_suite(lab, named("a column stays"), "sqlite", REMOVE, ledger="")
    _, faults, story = go_down(lab)
    assert faults == {"downgrade.redo-differs t"}
    assert "column extra is only in" in story


@pytest.mark.parametrize(("strict", "verdict"), [(False, "pass"), (True, "fail")])
def test_a_cut_fails_only_a_strict_run(lab, strict, verdict):
    case = named("a longer text is cut")
    write_suite(lab, case, "sqlite", case.down)
    assert go_down(lab, strict=strict)[0].verdict == verdict


def test_a_finding_can_be_accepted(lab):
    accept = 'accept = [{ code = "downgrade.row-refused", table = "t", object = "name", reason = "On purpose." }]'
    case = replace(named("NULL in a column that was NOT NULL"), suite=accept)
    write_suite(lab, case, "sqlite", case.down)
    result, faults, _ = go_down(lab)
    assert (result.verdict, faults) == ("pass", set())


def test_what_is_meant_is_only_noted(lab):
    case = replace(named("NULL in a column that was NOT NULL"), suite=CENTS)
    write_suite(lab, replace(case, up=case.up + "UPDATE t SET n = 7 WHERE n = 5;\n"), "sqlite", case.twin)
    result, faults, _ = go_down(lab)
    assert faults == set()
    assert [found.object for found in found_in(result, "downgrade.null-filled")] == ["name"]
    assert [found.object for found in found_in(result, "downgrade.not-restored")] == ["n"]


def test_a_table_that_takes_no_row_is_named(lab):
    closed = "CREATE TABLE closed (n integer NOT NULL CHECK (n <> n));\n"
    write_suite(lab, Case("", T, closed, None), "sqlite", "DROP TABLE closed;\n")
    result, _, _ = go_down(lab)
    assert [found.table for found in found_in(result, "downgrade.untried")] == ["closed"]


def test_each_row_that_is_to_blame_is_found_among_the_rest(lab):
    old = "a integer NOT NULL, b integer NOT NULL, c integer NOT NULL, d integer NOT NULL"
    case = Case("", table(old, "(1, 1, 1, 1, 1)"), rebuilt(old.replace(" NOT NULL", "")), None)
    write_suite(lab, case, "sqlite", rebuilt(old, "id, a, COALESCE(b, 0), COALESCE(c, 0), d"))
    result, faults, _ = go_down(lab)
    assert faults == {"downgrade.row-refused t.a", "downgrade.row-refused t.d"}
    outcomes = {row.name: row.outcome for row in result.trials["downgrade"].rows}
    assert [outcomes[f"t: NULL in {name}"] for name in "abcd"] == ["fails", "filled", "filled", "fails"]


def test_secrets_and_hidden_values_are_not_shown(lab):
    old = "name varchar(10) NOT NULL, email varchar(20), password varchar(20)"
    case = Case("", table(old, "(1, 'ann', 'ann@x.org', 'hunter2')"), rebuilt(old.replace(" NOT NULL", "")), None)
    write_suite(lab, case, "sqlite", rebuilt(old))
    story = go_down(lab)[2]
    assert "email=" in story
    assert "hunter2" not in story
    assert "email=" not in go_down(lab, hide_values=True)[2]


def test_the_upgraded_store_is_left_alone(lab):
    case = named("a column stays")
    write_suite(lab, case, "sqlite", case.twin)
    (run,) = lab.cells()
    assert lab.run(run.upgraded.main, "SELECT id, extra FROM t") == [(1, None), (2, None)]


def test_an_entry_may_name_a_table_that_the_upgrade_creates(lab):
    up = "CREATE TABLE tag (id integer PRIMARY KEY, n integer NOT NULL);\n"
    down = "CREATE TABLE kept (n integer CHECK (n > 9000));\nINSERT INTO kept SELECT n FROM tag;\n"
    down += "DROP TABLE kept;\nDROP TABLE tag;\n"
    write_suite(lab, Case("", T, up, None), "sqlite", down)
    assert go_down(lab)[1] == {"downgrade.row-refused tag"}

    entry = 'generate = [{ table = "tag", column = "n", min = 9001, check = "n < 9500" }]'
    write_suite(lab, Case("", T, up, None, suite=entry), "sqlite", down)
    result, faults, _ = go_down(lab, fill=True, rolling=True)
    assert (result.verdict, faults, found_in(result, "fill.misspelt")) == ("pass", set(), [])


def test_a_message_in_plain_words_leads_the_search(lab):
    """It names two tables and no statement, as MLflow's does."""
    names = [f"part_{number}" for number in range(8)]
    old = "CREATE TABLE saved_models (name text NOT NULL);\nCREATE UNIQUE INDEX one ON saved_models (name);\n"
    up = "DROP INDEX one;\nCREATE TABLE workspaces (id integer PRIMARY KEY);\n"
    up += "".join(f"CREATE TABLE {name} (space integer REFERENCES workspaces (id));\n" for name in names)
    down = (
        "CREATE TABLE runs (n integer);\nCREATE TRIGGER guard BEFORE INSERT ON runs WHEN NEW.n > 1 BEGIN "
        "SELECT RAISE(ABORT, 'merging workspaces gives saved models with the same name'); END;\n"
        "INSERT INTO runs SELECT count(*) FROM saved_models GROUP BY name;\n"
        "CREATE UNIQUE INDEX one ON saved_models (name);\n"
    )
    down += "".join(f"DROP TABLE {name};\n" for name in (*names, "workspaces", "runs"))
    write_suite(lab, Case("", old, up, None), "sqlite", down)
    result, faults, _ = go_down(lab)
    assert faults == {"downgrade.row-refused saved_models.one"}
    # All rows, the ordinary ones, the unusual ones, the suspect, and the rest.
    assert result.trials["downgrade"].summary.endswith("1 harmed or refused, in 5 runs")


@pytest.mark.nightly
@pytest.mark.parametrize("where", ["a default", "a parent's trigger"])
def test_no_row_is_written_where_that_may_call_another_server(lab, where):
    """This dblink_exec is the test's own, and connects to nothing. The downgrade fails if `tag` has a row."""
    up = "CREATE TABLE calls (n integer);\nCREATE FUNCTION dblink_exec() RETURNS integer LANGUAGE sql "
    up += "AS 'INSERT INTO calls VALUES (1) RETURNING n';\n"
    if where == "a default":
        up += "CREATE TABLE tag (id integer PRIMARY KEY, n integer DEFAULT dblink_exec());\n"
    else:
        up += (
            "CREATE TABLE tag (id integer PRIMARY KEY);\nCREATE TABLE child (tag integer NOT NULL REFERENCES tag);\n"
            "CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN PERFORM dblink_exec(); RETURN NEW; END$$;\n"
            "CREATE TRIGGER tell AFTER INSERT ON tag FOR EACH ROW EXECUTE FUNCTION tell();\n"
        )
    down = "SELECT 1 / (1 - least(count(*), 1)) FROM tag;\nDROP TABLE IF EXISTS child, tag, calls;\n"
    down += "DROP FUNCTION IF EXISTS tell, dblink_exec;\n"
    write_suite(lab, Case("", T, up, None), "postgres", down)
    _, faults, story = go_down(lab)
    assert faults == set(), story
