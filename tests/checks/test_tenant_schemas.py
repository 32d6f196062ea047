"""One PostgreSQL schema for each tenant."""

import pytest
from support.lab import codes

TENANTS = ["t_a", "t_b", '"t_C-3"']
# $ stands for the schema. Its name is in a type, a default, a key, a view, a routine and a trigger.
FIRST = """
CREATE SCHEMA $;
CREATE TYPE $.state AS ENUM ('open', 'paid');
CREATE TABLE $.schema_migrations (version integer);
CREATE TABLE $.users (id serial PRIMARY KEY, name text);
CREATE TABLE $.orders (id serial PRIMARY KEY, buyer integer REFERENCES $.users, state $.state DEFAULT 'open', note text);
CREATE VIEW $.unpaid AS SELECT id FROM $.orders WHERE state = 'open';
CREATE FUNCTION $.touch() RETURNS trigger LANGUAGE plpgsql SET search_path = $ AS 'BEGIN RETURN NEW; END';
CREATE TRIGGER touch BEFORE UPDATE ON $.orders FOR EACH ROW EXECUTE FUNCTION $.touch();
INSERT INTO $.schema_migrations VALUES (1);
"""
ROWS = "INSERT INTO $.users (name) VALUES ('Ann');\nINSERT INTO $.orders (buyer, note) VALUES (1, 'rush');\n"
DONE = "INSERT INTO $.schema_migrations VALUES (2);\n"
SECOND = f"ALTER TABLE $.orders ADD COLUMN total integer;\nCREATE INDEX by_buyer ON $.orders (buyer);\n{DONE}"
SHARED = "CREATE TABLE plans (id integer PRIMARY KEY);\n"


def each(sql, schemas=TENANTS):
    return "".join(sql.replace("$", schema) for schema in schemas)


def judged(lab, upgrade, fresh=None, key='"t_*"', more="", old=None, engine="postgres"):
    suite = lab.suite(engine, old or SHARED + each(FIRST + ROWS), upgrade, fresh, more)
    suite.write_text(f"tenant_schemas = {key}\n{suite.read_text()}")
    (run,) = lab.cells(strict=True)
    return run.result


FRESH = SHARED + each(FIRST + SECOND, ["t_new"])


def test_tenants_that_all_come_to_be_like_the_template_pass(lab):
    assert codes(judged(lab, each(SECOND), FRESH)) == set()


@pytest.mark.nightly
def test_the_template_may_have_a_name_of_its_own(lab):
    fresh = SHARED + each(FIRST + SECOND, ['"Model"'])
    key = '{ match = "*", except = "audit", template = "Model" }'
    audit = "CREATE SCHEMA audit;\nCREATE TABLE audit.log (id integer);\n"
    assert codes(judged(lab, audit + each(SECOND), audit + fresh, key)) == set()


@pytest.mark.parametrize(
    ("target", "expected"), [("$.users", set()), ("public.users", {"drift.foreign-key-changed t_*.carts"})]
)
def test_the_template_may_be_the_default_schema(lab, target, expected):
    cart = "CREATE TABLE $.carts (buyer integer REFERENCES {});\n"
    first, public = FIRST.replace("CREATE SCHEMA $", "CREATE SCHEMA IF NOT EXISTS $"), ["public"]
    old = each(first, public).replace("VALUES (1)", "SELECT 1 WHERE false") + each(FIRST + ROWS)
    upgrade = each(cart.format("$.users"), public) + each(cart.format(target))
    fresh = each(
        first.replace("CREATE TABLE $.schema_migrations (version integer);", "") + cart.format("$.users"), public
    )
    assert codes(judged(lab, upgrade, fresh, '{ match = "t_*", template = "public" }', old=old)) == expected


def test_the_same_drift_in_many_tenants_is_given_once_with_its_count(lab):
    without_index = SECOND.replace("CREATE INDEX by_buyer ON $.orders (buyer);\n", "")
    result = judged(lab, each(SECOND, TENANTS[:1]) + each(without_index, TENANTS[1:]), FRESH)
    (found,) = [found for found in result.findings if found.fails]
    assert (found.code, found.table, found.schemas) == ("drift.index-missing", "t_*.orders", ("t_C-3", "t_b"))
    assert found.message.startswith("in 2 of 3 tenant schemas (t_C-3, t_b), as in t_C-3: index by_buyer")


@pytest.mark.nightly
def test_one_tenant_that_differs_is_named(lab):
    result = judged(lab, f"{each(SECOND)}ALTER TABLE t_b.orders ADD COLUMN own integer;", FRESH)
    assert codes(result) == {"drift.column-extra t_b.orders"}


def test_a_loss_in_every_tenant_is_summed_and_one_line_declares_it(lab):
    upgrade = each("ALTER TABLE $.orders DROP COLUMN note;\n")
    (found,) = [found for found in judged(lab, upgrade).findings if found.code.startswith("rows.")]
    assert (found.code, found.table, found.rows) == ("rows.column-dropped", "t_*.orders", 3)
    assert codes(judged(lab, upgrade, more=found.suggestion)) == set()


@pytest.mark.parametrize("fresh", [FRESH, None], ids=["against the template", "against the others"])
def test_a_skipped_tenant_is_one_error(lab, fresh):
    result = judged(lab, each(SECOND.replace(DONE, ""), ["t_a", '"t_C-3"']), fresh)
    assert codes(result) == {"tenant.schema-skipped"}
    assert result.findings[0].message.endswith("1 of 3 tenant schemas unchanged, and behind the others: t_b")


def test_a_tenant_that_a_migration_of_data_skipped_is_an_error(lab):
    assert codes(judged(lab, each(DONE, TENANTS[:2])), ["error"]) == {"tenant.schema-skipped"}


@pytest.mark.parametrize("fresh", [FRESH, None], ids=["against the template", "against the others"])
def test_a_tenant_that_was_current_already_was_not_skipped(lab, fresh):
    old = SHARED + each(FIRST + ROWS) + each(SECOND, TENANTS[2:])
    assert codes(judged(lab, each(SECOND, TENANTS[:2]), fresh, old=old)) == set()


@pytest.mark.nightly
def test_rows_that_the_template_gains_too_are_no_warning(lab):
    seed = "INSERT INTO $.users (name) VALUES ('system');\n"
    assert codes(judged(lab, each(SECOND + seed), FRESH + each(seed, ["t_new"]))) == set()
    assert codes(judged(lab, each(SECOND + seed), FRESH)) == {"rows.inserted t_*.users"}


def test_a_fresh_install_with_no_template_fails(lab):
    assert codes(judged(lab, each(SECOND), SHARED)) == {"tenant.no-template"}


def test_a_pattern_that_matches_no_schema_is_a_warning_where_the_engine_has_schemas(lab):
    upgrade = "ALTER TABLE plans ADD COLUMN price integer;"
    old = f"{SHARED}INSERT INTO plans VALUES (1);"
    assert codes(judged(lab, upgrade, old=old)) == {"tenant.no-schemas"}
    assert codes(judged(lab, upgrade, old=old, engine="sqlite")) == set()


@pytest.mark.parametrize(("column", "expected"), [("note", set()), ("gone", {"use.update t_b.orders"})])
def test_a_trigger_that_breaks_in_one_tenant_is_found_among_its_copies(lab, column, expected):
    body = f"'BEGIN NEW.{column} = NULL; RETURN NEW; END'"
    replace = f"CREATE OR REPLACE FUNCTION t_b.touch() RETURNS trigger LANGUAGE plpgsql AS {body};\n"
    assert {code for code in codes(judged(lab, each(SECOND) + replace)) if code.startswith("use.")} == expected


AUDITED = """
CREATE TABLE $.audit (at integer);
CREATE FUNCTION $.log() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO $.audit VALUES (1); RETURN NULL; END';
CREATE TRIGGER log AFTER DELETE ON $.users FOR EACH ROW EXECUTE FUNCTION $.log();
"""


@pytest.mark.parametrize(
    ("more", "expected"),
    [("DROP TABLE $.audit;\n", set()), ("", {"schema.trigger-lost t_*.users", "schema.routine-lost t_*.log()"})],
)
def test_a_trigger_that_served_only_its_tenants_dropped_table_is_no_loss(lab, more, expected):
    upgrade = each(f"DROP FUNCTION $.log() CASCADE;\n{more}{DONE}", TENANTS[:2])
    declared = '[[drop]]\ntable = "t_*.audit"' if more else ""
    assert codes(judged(lab, upgrade, more=declared, old=each(FIRST + ROWS + AUDITED, TENANTS[:2]))) == expected
