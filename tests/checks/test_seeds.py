"""The rows of a fresh install, held against the upgraded store."""

import pytest

from harness.checks import seeds
from harness.checks.steady import steady_text

ROLE = "CREATE TABLE role (id SERIAL, name varchar(20) NOT NULL UNIQUE, label varchar(20));\n"
NOTE = "ALTER TABLE role ADD COLUMN note integer;\n"


def roles(*names):
    return "".join(f"INSERT INTO role (name, label) VALUES ('{name}', '{name.title()}');\n" for name in names)


def found(lab, engine, old, upgrade, fresh, more="", **options):
    lab.suite(engine, old, upgrade, fresh, more)
    (run,) = lab.cells(**options)
    assert not [each for each in run.result.findings if each.code.startswith(("run.", "upgrade."))]
    return [each for each in run.result.findings if each.code in seeds.CODES]


def counts(findings):
    return {(each.code, each.table): each.rows for each in findings}


def test_a_seed_that_the_upgrade_forgets_is_advice(lab, engine):
    (finding,) = found(
        lab, engine, ROLE + roles("admin", "own"), NOTE, ROLE + NOTE + roles("admin", "clerk"), strict=True
    )
    assert (finding.code, finding.severity, finding.rows) == ("rows.seed-missing", "advice", 1)
    assert "name='clerk'" in finding.message


def test_a_seed_may_have_another_id_and_a_user_may_have_changed_one(lab, engine):
    old = ROLE + roles("own", "admin") + "UPDATE role SET label = 'Boss';"
    assert found(lab, engine, old, NOTE + roles("clerk"), ROLE + NOTE + roles("admin", "clerk")) == []


def test_a_changed_seed_is_known_by_a_key_that_gains_a_column(lab):
    wider = "CREATE TABLE role (name text, label text, org text DEFAULT 'a', UNIQUE (org, name));\n"
    old = "CREATE TABLE role (name text UNIQUE, label text);\nINSERT INTO role VALUES ('admin', 'Boss');"
    upgrade = f"ALTER TABLE role RENAME TO was;\n{wider}INSERT INTO role SELECT *, 'a' FROM was;\nDROP TABLE was;"
    (finding,) = found(lab, "sqlite", old, upgrade, wider + roles("admin", "clerk"))
    assert (finding.rows, "name='clerk'" in finding.message) == (1, True)


def test_a_seed_that_the_upgrade_gives_other_values_is_both_missing_and_inserted(lab):
    upgrade = "INSERT INTO role (name, label) VALUES ('clerk', 'Clark');"
    findings = found(lab, "sqlite", ROLE + roles("admin"), upgrade, ROLE + roles("admin", "clerk"))
    assert counts(findings) == {("rows.seed-missing", "role"): 1, ("rows.inserted", "role"): 1}


def test_what_differs_between_installs_is_left_aside(lab):
    tables = """
        CREATE TABLE account (id text PRIMARY KEY, login text, password text, joined datetime, prefs json);
        CREATE TABLE grants (account text REFERENCES account, may text, since integer);
    """

    def install(number):
        return f"""
        INSERT INTO account VALUES (lower(hex(randomblob(12))) || '1', 'root', 'x{number}', '202{number}-01-01 10:00',
            json_object('made', '202{number}-01-01T10:00:00Z', 'theme', 'dark'));
        INSERT INTO grants SELECT id, 'all', strftime('%s') + {number} FROM account WHERE login = 'root';
        """

    old = tables + "INSERT INTO account (id, login) VALUES ('a', 'ann');\nINSERT INTO grants VALUES ('a', 'read', 1);"
    assert found(lab, "sqlite", old, install(1), tables + install(2)) == []


@pytest.mark.parametrize("fresh", [None, ROLE + roles("clerk")], ids=["alone", "with a fresh install"])
def test_rows_that_only_the_upgrade_adds_fail_a_strict_run(lab, engine, fresh):
    (finding,) = found(lab, engine, ROLE + roles("admin"), roles("clerk", "guest"), fresh, strict=True)
    assert (finding.code, finding.severity, finding.rows) == ("rows.inserted", "error", 1 if fresh else 2)


@pytest.mark.parametrize(
    "declared",
    [
        '[[ledger]]\ntable = "role"',
        "[[ledger]]\ntable = 'role'\nwhere = \"name <> 'admin'\"",
        "[[move]]\nname = 'roles'\ntable = 'role'\nold = 'SELECT 1'\nnew = 'SELECT 1'",
    ],
)
def test_a_ledger_and_the_table_of_a_move_may_gain_rows(lab, declared):
    assert found(lab, "sqlite", ROLE + roles("admin"), roles("clerk"), None, declared) == []


def test_an_empty_table_may_gain_rows(lab):
    assert found(lab, "sqlite", ROLE, roles("clerk"), ROLE) == []


def test_the_engine_picks_the_seeds_out_of_a_large_table(lab, monkeypatch):
    monkeypatch.setattr(seeds, "MOST_SEEDS", 3)
    monkeypatch.setattr(seeds, "MOST_ROWS", 3)
    findings = found(lab, "sqlite", ROLE + roles(*"abcdef"), roles("clerk"), ROLE + roles("a", "clerk", "guest"))
    assert counts(findings) == {("rows.seed-missing", "role"): 1}


def test_random_words_are_alike_and_names_are_not():
    tokens = ["V1StGXR8_Z5jdHi6B-myT", "clh3am1x70000qw08e5k2f9zt", "01ARZ3NDEKTSV4RRFFQ69G5FAV", "$2b$12$abc"]
    names = ["add_oauth2_application", "view_oauth2_application", "CanEditOtherUsers", "CanViewOtherUsers"]
    assert len(set(map(steady_text, tokens))) == 1
    assert len(set(map(steady_text, names))) == len(names)
