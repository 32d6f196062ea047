"""The schemas that a suite calls tenants, in the old store, the upgraded one and a fresh install."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from harness.checks.comparison.changes import Changes
from harness.checks.snapshot import Snapshot
from harness.results import Finding
from harness.schema import Catalog, Table
from harness.schema.diff import diff
from harness.schema.namespaces import DEFAULT, default_part, moved, requalified, schema_of, schemas_in, split
from harness.suite.declarations import TenantSchemas
from harness.suite.intent import Intent

_STAND_IN = "_tenant_"  # for a tenant's name, while it is compared with another's


class Tenancy:
    def __init__(
        self, declared: TenantSchemas, old: Snapshot, new: Snapshot, fresh: Snapshot | None, changes: Sequence[Changes]
    ) -> None:
        self._declared, self._old, self._new, self._fresh, self._changes = declared, old, new, fresh, changes
        self.schemas = [name for name in schemas_in(new.catalog) if declared.includes(name)]
        self.stand_in = DEFAULT if declared.template == DEFAULT else _STAND_IN
        self._names = frozenset(self.schemas)

    @cached_property
    def template(self) -> str | None:
        """The schema of the fresh install that stands for every tenant."""
        if self._fresh is None:
            return None
        installed = schemas_in(self._fresh.catalog)
        if self._declared.template:
            return self._declared.template if self._declared.template in (DEFAULT, *installed) else None
        return next(filter(self._declared.includes, installed), None)

    def twin_in_template(self, table: str) -> str:
        """The name of the fresh install's table that stands for this one."""
        schema = schema_of(table, self._names)
        if schema is None or self.template is None:
            return table
        bare = table.removeprefix(f"{schema}.")
        return bare if self.template == DEFAULT else f"{self.template}.{bare}"

    def against_fresh(self, upgraded: Catalog, fresh: Catalog) -> Iterator[tuple[str | None, Catalog, Catalog]]:
        """The pairs to compare: what is shared, and then each tenant with the template, both under `stand_in`."""
        shared, tenants = split(upgraded, self.schemas)
        installed = [name for name in schemas_in(fresh) if self._declared.includes(name)]
        yield None, shared, split(fresh, installed)[0]
        for schema, part in tenants.items():
            if self._template_part and schema not in self.skipped:
                yield schema, moved(part, schema, self.stand_in), self._template_part

    def placed(self, found: Finding, schema: str, intent: Intent) -> Finding:
        """A finding about `stand_in`, as one about this tenant."""

        def own(text: str) -> str:
            return requalified(text, self.stand_in, f"{schema}.") if self.stand_in != DEFAULT else text

        table = f"{schema}.{(found.table or '').removeprefix(f'{self.stand_in}.')}"
        found = replace(found, table=table, object=found.object and own(found.object), message=own(found.message))
        if found.code in ("drift.table-extra", "drift.table-missing") and intent.is_ledger(table):
            return replace(found, severity="warning", cosmetic=True)
        return found

    @cached_property
    def skipped(self) -> list[str]:
        """The tenants in which nothing changed, and which are now behind those that the upgrade did change."""
        old_parts = split(self._old.catalog, self.schemas)[1]
        written = {schema_of(each.table, self._names) for each in self._changes if each.any or each.in_ledger}
        untouched: list[str] = []
        touched: list[str] = []
        for schema, part in self._new_parts.items():
            if schema not in written and part == old_parts[schema]:
                untouched.append(schema)
            else:
                touched.append(schema)
        if not untouched:
            return []
        gained = self._gained_by_all(touched)
        return [
            schema for schema in untouched if self._lacks(schema, gained) or self._is_behind(schema, touched, old_parts)
        ]

    def _is_behind(self, schema: str, touched: Sequence[str], old_parts: Mapping[str, Catalog]) -> bool:
        part = moved(self._new_parts[schema], schema, self.stand_in)
        if self._template_part:
            return bool(touched) and _differ(part, self._template_part)
        # With no template, the evidence is a tenant that was just like this one, and is not any more.
        for other in touched:
            if not _differ(part, moved(old_parts[other], other, self.stand_in)):
                return _differ(part, moved(self._new_parts[other], other, self.stand_in))
        return False

    def _gained_by_all(self, touched: Sequence[str]) -> set[str]:
        """The entries that every upgraded tenant's ledger gained. A migration of data alone shows only there."""
        gained: set[str] | None = None
        for schema in touched:
            own = self._ledger_values(self._new, schema) - self._ledger_values(self._old, schema)
            gained = own if gained is None else gained & own
            if not gained:
                break
        return gained or set()

    def _lacks(self, schema: str, gained: set[str]) -> bool:
        return bool(gained) and gained.isdisjoint(self._ledger_values(self._new, schema))

    def _ledger_values(self, at: Snapshot, schema: str) -> set[str]:
        values: set[str] = set()
        for ledger in self._ledgers.get(schema, ()):
            if table := at.catalog.table(ledger.name):
                for row in at.session.rows(f"SELECT * FROM {table.source}"):
                    values.update(f"{position} {value}" for position, value in enumerate(row))
        return values

    @cached_property
    def _ledgers(self) -> dict[str | None, list[Table]]:
        found: dict[str | None, list[Table]] = {}
        for changes in self._changes:
            if changes.is_ledger and changes.new:
                found.setdefault(schema_of(changes.table, self._names), []).append(changes.new)
        return found

    @cached_property
    def _new_parts(self) -> dict[str, Catalog]:
        return split(self._new.catalog, self.schemas)[1]

    @cached_property
    def _template_part(self) -> Catalog | None:
        if self._fresh is None or self.template is None:
            return None
        if self.template == DEFAULT:
            return moved(default_part(self._fresh.catalog), DEFAULT, DEFAULT)
        return moved(split(self._fresh.catalog, [self.template])[1][self.template], self.template, self.stand_in)


def _differ(one: Catalog, other: Catalog) -> bool:
    return any(not difference.cosmetic for difference in diff(one, other))
