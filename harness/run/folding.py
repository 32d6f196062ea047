"""Give a finding that many tenant schemas share once, with its count."""

import hashlib
import re
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

from harness.results import Finding
from harness.schema.namespaces import requalified, schema_of
from harness.suite.declarations import TenantSchemas
from harness.wording import counted, some_of

_DIGITS = re.compile(r"\d+")


def folded(findings: Iterable[Finding], declared: TenantSchemas, schemas: Sequence[str]) -> list[Finding]:
    """Accepted ones stay apart, so that an acceptance of one tenant's finding is seen to match."""
    names = frozenset(schemas)
    groups: dict[Hashable, list[tuple[str, Finding]]] = {}
    for position, found in enumerate(findings):
        schema = None if found.accepted else schema_of(found.table or "", names)
        key = _likeness(found, schema, declared.pattern_of(schema)) if schema else position
        groups.setdefault(key, []).append((schema or "", found))
    return [each for alike in groups.values() for each in _as_one(alike, declared, len(schemas))]


def _likeness(found: Finding, schema: str, pattern: str) -> Hashable:
    def bare(text: str | None) -> str:
        return requalified(text or "", schema, "")

    # Tenants hold different rows, so the counts and the examples in a message differ.
    wording = _DIGITS.sub("", bare(found.message.partition("\n")[0])) if found.rows is None else ""
    return found.code, found.severity, found.database, pattern, bare(found.table), bare(found.object), wording


def _as_one(alike: Sequence[tuple[str, Finding]], declared: TenantSchemas, total: int) -> list[Finding]:
    schemas = list(dict.fromkeys(schema for schema, _ in alike))
    if len(schemas) == 1:
        return [found for _, found in alike]
    schema, first = alike[0]
    qualifier = f"{declared.pattern_of(schema)}."
    suggestions = {(found.suggestion or "").replace(f'"{own}.', f'"{qualifier}') for own, found in alike}
    # A baseline must see another tenant, or other values in one, as another finding.
    mark = hashlib.sha256(repr([(own, found.fingerprint, found.marks) for own, found in alike]).encode()).hexdigest()
    where = f"in {len(schemas):,} of {counted(total, 'tenant schema')} ({some_of(schemas)})"
    return [
        replace(
            first,
            table=requalified(first.table or "", schema, qualifier),
            object=first.object and requalified(first.object, schema, qualifier),
            message=f"{where}, as in {schema}: {first.message}",
            rows=None if first.rows is None else sum(found.rows or 0 for _, found in alike),
            marks=(mark[:12],),
            suggestion=(suggestions.pop() or None) if len(suggestions) == 1 else None,
            schemas=tuple(schemas),
        )
    ]
