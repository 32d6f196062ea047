"""What a write may set off, where every tenant's schema has the same triggers."""

import pytest

from harness.schema.triggers import reachable_triggers, text_of_triggers

TENANT = """
CREATE SCHEMA $;
CREATE TABLE $.orders (id integer);
CREATE TABLE $.totals (id integer);
CREATE FUNCTION $.total() RETURNS trigger LANGUAGE plpgsql SET search_path = $
AS 'BEGIN DELETE FROM totals WHERE id = NEW.id; RETURN NEW; END';
CREATE FUNCTION $.tell() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN OLD; END';
CREATE TRIGGER total AFTER INSERT ON $.orders FOR EACH ROW EXECUTE FUNCTION $.total();
CREATE TRIGGER tell AFTER DELETE ON $.totals FOR EACH ROW EXECUTE FUNCTION $.tell();
"""
ITS_OWN = "CREATE OR REPLACE FUNCTION c.tell() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NOTIFY far; RETURN OLD; END';"


def catalog_of(lab, more=""):
    database = lab.database("postgres")
    with database.connect() as session:
        session.execute("".join(TENANT.replace("$", schema) for schema in ["a", '"B-2"', "c"]) + more)
        return session.catalog()


def test_the_copies_of_a_trigger_count_once(lab):
    catalog = catalog_of(lab)
    for table in ("a.orders", "B-2.orders", "c.orders"):
        (own, _), (reached, _) = reachable_triggers(catalog, table, "insert")
        assert (own.table, own.name, reached.name) == (table, "total", "tell")
        assert text_of_triggers(catalog, table, "insert").count("DELETE FROM totals") == 1


@pytest.mark.parametrize(("more", "is_seen"), [(ITS_OWN, True), ("", False)])
def test_a_routine_that_differs_in_one_schema_is_seen(lab, more, is_seen):
    assert ("NOTIFY far" in text_of_triggers(catalog_of(lab, more), "c.orders", "insert")) == is_seen
