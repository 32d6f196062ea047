"""Every field of the catalog model has a class. Whoever adds a field must say here what a change to it gives."""

from dataclasses import fields, is_dataclass, replace

import pytest

from harness.checks.schema import harms
from harness.checks.schema.upgrade import SchemaUpgrade
from harness.schema import (
    Catalog,
    CheckConstraint,
    Column,
    ColumnType,
    Definition,
    Expression,
    ForeignKey,
    Grant,
    Index,
    KeyPart,
    Table,
    model,
)
from harness.schema.diff import diff

HARMLESS = None
UNKNOWN = {"never heard of": "yes"}


def sql(text):
    return Expression(text, "postgres")


PART = KeyPart(Expression.of_column("a", "postgres"))
TEXT = ColumnType("text", "varchar", length=9)
SAMPLES = {
    Column: Column("c", "varchar(9)", "varchar(9)", False, default=sql("'x'"), kind=TEXT),
    KeyPart: PART,
    Index: Index("i", (PART,), unique=True, primary=True, constraint=True),
    ForeignKey: ForeignKey("k", ("a",), "t", ("b",)),
    CheckConstraint: CheckConstraint("c", sql("a > 0")),
    Definition: Definition("trigger", "g", {}, "t"),
    Grant: Grant("table", "t", None, "reader", "SELECT"),
}

# For each field, another value and the code that it gives.
CLASSES = {
    Column: {
        "name": ("other", "column-dropped"),
        "type": ("other", "column-type"),
        "declared_type": ("other", HARMLESS),
        "nullable": (True, "not-null-lost"),
        "default": (None, "default-lost"),
        "collation": ("other", "column-collation"),
        "generated": (sql("a + 1"), "column-generated"),
        "identity": ("serial", HARMLESS),
        "options": (UNKNOWN, "column-changed"),
    },
    KeyPart: {"expression": (sql("a + 1"), "index-lost"), "modifiers": (("COLLATE x",), "index-lost")},
    Index: {
        "name": ("other", HARMLESS),
        "parts": ((KeyPart(sql("a + b")),), "index-lost"),
        "unique": (False, "index-lost"),
        "primary": (False, "index-lost"),
        "predicate": (sql("a > 0"), "index-lost"),
        "valid": (False, "index-lost"),
        "constraint": (False, "index-constraint"),
        "generated_name": (True, HARMLESS),
        "options": (UNKNOWN, "index-lost"),
    },
    ForeignKey: {
        "name": ("other", HARMLESS),
        "columns": (("b",), "foreign-key-lost"),
        "target": ("other", "foreign-key-lost"),
        "target_columns": (("a",), "foreign-key-lost"),
        "options": (UNKNOWN, "foreign-key-lost"),
        "period": (True, "foreign-key-lost"),
    },
    CheckConstraint: {
        "name": ("other", HARMLESS),
        "expression": (sql("a > -1"), "check-changed"),
        "options": (UNKNOWN, "check-changed"),
    },
    Table: {
        "name": ("other", "table-dropped"),
        "columns": ((), "column-dropped"),
        "indexes": ((), "index-lost"),
        "foreign_keys": ((), "foreign-key-lost"),
        "checks": ((), "check-lost"),
        "options": (UNKNOWN, "table-changed"),
    },
    Definition: {
        "kind": ("rule", "trigger-lost"),
        "name": ("other", HARMLESS),
        "attributes": (UNKNOWN, "trigger-changed"),
        "table": ("other", "trigger-lost"),
    },
    Grant: {
        "kind": ("view", "grant-lost"),
        "on": ("other", "grant-lost"),
        "column": ("a", "grant-lost"),
        "role": ("other", "grant-lost"),
        "privilege": ("INSERT", "grant-lost"),
        "revoked": (True, "grant-lost"),
    },
    Catalog: {"tables": ({}, "table-dropped"), "definitions": ((), "trigger-lost"), "grants": ((), "grant-lost")},
}
# These cannot change alone, or are no part of the schema.
FOLLOWERS = {
    Column: {"kind"},  # parsed from the type, or from the enum or domain that it names
    Index: {"definition"},  # the other fields, as text
    Table: {"source", "partition_of", "fold"},  # of the name, the options and the engine
    Definition: {"source", "compared"},  # of the name and the kind
    Grant: {"by_default"},  # of the kind and the role
    Catalog: {"case_blind", "large_objects"},  # of the engine; rows
}


def catalog(changed_class=None, **change):
    def made(thing):
        return replace(thing, **change) if type(thing) is changed_class else thing

    plain = [Column(name, "integer", "integer", False) for name in "ab"]
    index = made(replace(SAMPLES[Index], parts=(made(PART),)))
    keys, checks = (made(SAMPLES[ForeignKey]),), (made(SAMPLES[CheckConstraint]),)
    table = made(Table("t", "t", (*plain, made(SAMPLES[Column])), (index,), keys, checks))
    return made(Catalog({table.name: table}, (made(SAMPLES[Definition]),), grants=(made(SAMPLES[Grant]),)))


def codes_of(old, new):
    return {harm.code for harm in harms(SchemaUpgrade(old, new, diff(new, old)))}


def test_every_field_has_a_class():
    classes = [each for each in vars(model).values() if is_dataclass(each) and each.__module__ == model.__name__]
    assert set(classes) == set(CLASSES)
    for each in classes:
        assert {field.name for field in fields(each)} == {*CLASSES[each], *FOLLOWERS.get(each, ())}


@pytest.mark.parametrize(("owner", "name"), [(owner, name) for owner in CLASSES for name in CLASSES[owner]])
def test_a_change_to_one_field_gives_its_class(owner, name):
    value, code = CLASSES[owner][name]
    assert codes_of(catalog(), catalog(owner, **{name: value})) == {code} - {HARMLESS}


@pytest.mark.parametrize("owner", [Column, Index, ForeignKey, CheckConstraint, Table])
def test_an_unknown_option_that_goes_is_a_warning_too(owner):
    assert codes_of(catalog(owner, options=UNKNOWN), catalog()) == {CLASSES[owner]["options"][1]}
