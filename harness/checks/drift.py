"""The upgraded schema against a fresh install's, in both directions."""

from collections.abc import Iterator
from dataclasses import replace

from harness.checks.evidence import Check, Evidence
from harness.checks.tenancy import Tenancy
from harness.codes import Codes, Level
from harness.results import Finding
from harness.schema import Catalog
from harness.schema.diff import COSMETIC, Difference, diff
from harness.schema.grants import grant_differences
from harness.suite.intent import Intent

_SIDES = "the upgraded store", "a fresh install"
_COLUMN_ASPECTS = ("type", "nullability", "default", "collation", "generated", "identity")
_KINDS = (
    *("table", "column", "index", "foreign-key", "check"),
    *("view", "trigger", "routine", "enum", "sequence", "policy", "object"),
)

CODES = Codes(
    "drift",
    errors=[
        *(f"{kind}-{change}" for kind in _KINDS for change in ("missing", "extra", "changed")),
        *(f"column-{aspect}" for aspect in _COLUMN_ASPECTS),
    ],
    warnings=["index-constraint", "grant-missing", "grant-extra"],
    cosmetic=sorted(COSMETIC),
)


class DriftCheck(Check):
    name, codes, order = "drift", CODES, 70

    def run(self, evidence: Evidence, options: object) -> Iterator[Finding]:
        if evidence.fresh and evidence.finished:
            fresh = _without_owners_revocations(evidence.fresh.catalog)
            upgraded = _without_owners_revocations(evidence.new.catalog)
            upgraded = _without_local_grants(upgraded, evidence.old.catalog, fresh)
            if evidence.tenancy:
                findings = list(_drift_of_tenants(evidence.tenancy, upgraded, fresh, evidence.intent))
            else:
                findings = list(drift(upgraded, fresh, evidence.intent, _SIDES))
            yield from _without_unmanaged(findings, evidence.old.catalog, fresh, evidence.intent)


def _drift_of_tenants(tenancy: Tenancy, upgraded: Catalog, fresh: Catalog, intent: Intent) -> Iterator[Finding]:
    for schema, own, expected in tenancy.against_fresh(upgraded, fresh):
        for found in drift(own, expected, intent, _SIDES):
            yield tenancy.placed(found, schema, intent) if schema else found


def _without_unmanaged(findings: list[Finding], old: Catalog, fresh: Catalog, intent: Intent) -> list[Finding]:
    """An unmanaged table may differ from a fresh install wherever the old store did."""
    named = {found.table for found in findings if found.table}
    tables = {table for table in named if any(each.covers(table) for each in intent.unmanaged)}
    if not tables:
        return findings
    before = [found for found in drift(old, fresh, intent, _SIDES) if found.table in tables]
    known = {(found.code, found.table, found.object) for found in before}
    return [found for found in findings if (found.code, found.table, found.object) not in known]


def _without_owners_revocations(catalog: Catalog) -> Catalog:
    """A recorded store has lost them, since another role restores it. The schema check finds those that are new."""
    if not any(grant.revoked for grant in catalog.grants):
        return catalog
    return replace(catalog, grants=tuple(grant for grant in catalog.grants if not grant.revoked))


def _without_local_grants(upgraded: Catalog, old: Catalog, fresh: Catalog) -> Catalog:
    """A role that the old store had, and a fresh install does not know, was set up by whoever runs the database."""
    local = {grant.role for grant in old.grants} - {grant.role for grant in fresh.grants}
    if not local:
        return upgraded
    return replace(upgraded, grants=tuple(grant for grant in upgraded.grants if grant.role not in local))


def drift(upgraded: Catalog, fresh: Catalog, intent: Intent, sides: tuple[str, str]) -> Iterator[Finding]:
    for difference in [*diff(upgraded, fresh), *grant_differences(upgraded, fresh)]:
        # An install made straight from the models has no ledger, and the application does not read one.
        is_ledger = difference.what in ("table-extra", "table-missing") and intent.is_ledger(difference.table or "")
        yield finding_of(difference, CODES, difference.what, sides, "cosmetic" if is_ledger else None)


def finding_of(
    difference: Difference, codes: Codes, name: str, sides: tuple[str, str], severity: Level | None = None
) -> Finding:
    """Another type or default is another finding, though it is of the same object."""
    cause = repr((difference.name, difference.actual, difference.expected))
    message = difference.describe(*sides)
    return codes.finding(name, difference.table, message, object=difference.object, cause=cause, severity=severity)
