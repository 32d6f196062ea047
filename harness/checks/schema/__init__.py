"""Class every difference between the old schema and the upgraded one. What is not known to be harmless is a warning.

A fresh install that replays the same migrations loses the same things, so drift cannot show them.
"""

from collections.abc import Iterator

from harness.checks.drift import finding_of
from harness.checks.evidence import Check, Evidence
from harness.checks.schema import columns, constraints, definitions, grants, row_security, sequences, tables, views
from harness.checks.schema.upgrade import Harm, SchemaUpgrade
from harness.codes import Codes
from harness.results import Finding
from harness.schema import CheckConstraint, Column, Definition, ForeignKey, Index
from harness.schema.diff import Difference

_SIDES = "the upgraded store", "the old store"

CODES = Codes(
    "schema",
    warnings=[
        *("table-dropped", "table-changed", "column-dropped", "column-changed"),
        *("column-type", "column-collation", "column-generated", "column-identity", "default-lost", "not-null-lost"),
        *("index-lost", "predicate-lost", "index-constraint", "key-widened"),
        *("foreign-key-lost", "check-lost", "check-changed"),
        *(f"{kind}-{change}" for kind in (*definitions.KINDS, "object") for change in ("lost", "changed")),
        *("policy-added", "rows-hidden", "sequence-narrow", "grant-lost", "revoke-lost"),
    ],
    cosmetic=["not-compared"],
)


class SchemaCheck(Check):
    name, codes, order = "schema", CODES, 60

    def run(self, evidence: Evidence, options: object) -> Iterator[Finding]:
        upgrade = SchemaUpgrade.of(evidence)
        for code, difference in harms(upgrade):
            yield finding_of(difference, CODES, code, _SIDES)
        yield from sequences.narrow(upgrade, CODES)
        yield from row_security.newly_hidden(upgrade, CODES)
        yield from views.lost_columns(evidence, upgrade, CODES)
        if not (evidence.fresh and evidence.finished):  # or else drift says so
            for definition in upgrade.new.definitions:
                if not definition.compared:
                    message = f"{definition.kind} {definition.name} was not compared"
                    table_name = definition.table or definition.name
                    yield CODES.finding("not-compared", table_name, message, object=definition.name)


def harms(upgrade: SchemaUpgrade) -> Iterator[Harm]:
    for difference in upgrade.differences:
        if not (difference.cosmetic or upgrade.repeats_parent(difference)):
            yield from _harms_of(difference, upgrade)
    yield from grants.harms(upgrade)


def _harms_of(difference: Difference, upgrade: SchemaUpgrade) -> Iterator[Harm]:
    now, was = difference.things
    if was is None and difference.what.endswith("-extra"):
        if isinstance(now, Definition) and definitions.opens_more_rows(now, upgrade):
            yield Harm("policy-added", difference)
    elif isinstance(was, Definition):
        yield from definitions.harms(difference, upgrade)
    elif isinstance(was, Column):
        yield from columns.harms(difference, upgrade)
    elif isinstance(was, Index | ForeignKey | CheckConstraint):
        yield from constraints.harms(difference, upgrade)
    elif difference.what in ("table-missing", "table-changed"):
        yield from tables.harms(difference, upgrade)
    else:
        yield Harm("object-changed", difference)
