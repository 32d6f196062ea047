"""The differences between two catalogs' grants.

They stand apart from `diff`, since a restore may skip a grant, and the copy is still the same store.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from harness.schema.diff import Difference
from harness.schema.model import Catalog, Grant


def grant_differences(actual: Catalog, expected: Catalog) -> Iterator[Difference]:
    """One for each role and object. An object that only one side has is a difference already."""
    for grant, privileges in _only_in(expected, actual):
        yield _extra(grant, privileges) if grant.revoked else _missing(grant, privileges)
    for grant, privileges in _only_in(actual, expected):
        yield _missing(grant, privileges) if grant.revoked else _extra(grant, privileges)


def _missing(grant: Grant, privileges: str) -> Difference:
    return Difference("grant-missing", grant.on, _label(grant), None, privileges, (None, grant), grant.role)


def _extra(grant: Grant, privileges: str) -> Difference:
    return Difference("grant-extra", grant.on, _label(grant), privileges, None, (grant, None), grant.role)


def _only_in(catalog: Catalog, other: Catalog) -> Iterator[tuple[Grant, str]]:
    theirs = set(other.grants)
    privileges = defaultdict(list)
    for grant in catalog.grants:
        if grant in theirs or replace(grant, column=None) in theirs:  # a right to a table is one to each column
            continue
        if _has_object(other, grant):
            privileges[replace(grant, privilege="")].append(grant.privilege)
    for grant, listed in privileges.items():
        yield grant, ", ".join(listed)


def _has_object(catalog: Catalog, grant: Grant) -> bool:
    if grant.kind == "table":
        table = catalog.table(grant.on)
        return table is not None and (grant.column is None or table.column(grant.column) is not None)
    if grant.kind == "default privileges" or (grant.kind == "schema" and grant.on == "public"):
        return True  # no definition lists these
    definitions = catalog.of_kind(grant.kind)
    if grant.kind == "routine":
        definitions += catalog.of_kind("aggregate")
    return any(definition.name == grant.on for definition in definitions)


def _label(grant: Grant) -> str:
    column = f" ({grant.column})" if grant.column else ""
    return f"the grant to {grant.role} on {grant.kind} {grant.on}{column}"
