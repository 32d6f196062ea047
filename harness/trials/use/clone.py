"""A clone that is open for probes, with the subject's rights."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from harness.engines import Session
from harness.engines.databases import Databases
from harness.engines.probing import Failure, IndexSearch, Prober, Reason
from harness.engines.session import Row
from harness.generate import Guidance
from harness.generate.tables import KnownRow, TableProfile
from harness.run.context import CellContext
from harness.schema import Catalog, Column, Table
from harness.schema.references import mentions, text_of
from harness.schema.triggers import text_of_triggers


class _ProbedProfile(TableProfile):
    def compute(self, query: str) -> object:
        """As a probe, which must not end the transaction that the prober may hold."""
        rows = self.session.engine.prober.read(self.session, query)
        return rows[0][0] if rows else None


@dataclass(frozen=True)
class Clone:
    session: Session
    catalog: Catalog
    prober: Prober
    _old_catalog: Catalog

    @staticmethod
    @contextmanager
    def open(context: CellContext, copy: Databases, original: Databases, catalog: Catalog) -> Iterator["Clone"]:
        with context.login(copy).connect() as session:
            prober = session.engine.prober
            prober.prepare(session, context.settings, original.main.name)
            yield Clone(session, catalog, prober, context.old_catalog)

    def attempt(self, statement: str, after: Sequence[str] = ()) -> list[Row] | Failure:
        outcome = self.prober.attempt(self.session, statement, after)
        if isinstance(outcome, Failure) and self._is_the_applications(outcome.missing_function):
            return replace(outcome, reason=Reason.INCONCLUSIVE)
        return outcome

    def _is_the_applications(self, function: str | None) -> bool:
        """It is if the old store called it, or if an index, check or generated column, which need it, was made."""
        if function is None:
            return False
        texts = list(map(text_of, self._old_catalog.definitions))
        for table in self._old_catalog.tables.values():
            texts += [expression.text for _, _, expression in table.expressions()]
        for table in self.catalog.tables.values():
            defaults = [column.default for column in table.columns]
            texts += [expression.text for _, _, expression in table.expressions() if expression not in defaults]
        return any(mentions(text, function) and f"{function}(".lower() in text.lower() for text in texts)

    def profile(self, table: Table, row: Mapping[str, object] | None) -> TableProfile:
        """For generating values. It knows no row but this one, so that a large table costs no more."""
        return _ProbedProfile(self.session, self.catalog, table, Guidance(), {}, 0, [KnownRow(row)] if row else [])

    def reaches_outside(self, text: str) -> bool:
        return self.prober.reaches_outside(text, self.catalog)

    def searches(self, table: Table) -> list[IndexSearch]:
        if self.reaches_outside(text_of_triggers(self.catalog, table.name, "update")):
            return []
        return list(self.prober.searches(self.session, self.catalog, table))

    def problem_with(self, search: IndexSearch) -> str | None:
        outcome = self.attempt(search.statement)
        if isinstance(outcome, Failure):
            return None if outcome.reason is Reason.INCONCLUSIVE else f"fails: {outcome.shown}"
        if outcome or search.is_integrity_check:
            return None
        return "does not find a row that the store holds"

    def repeated_id(self, table: Table, column: Column) -> str | None:
        triggers = text_of_triggers(self.catalog, table.name, "insert")
        if not (column.default or triggers) or self.reaches_outside(f"{column.default} {triggers}"):
            return None
        return self.prober.repeated_id(self.session, self.catalog, table, column, triggers)

    def view_as_table(self, name: str) -> Table | None:
        view = self.catalog.definition("view", name)
        return self.prober.view_as_table(self.session, name, view.source) if view and view.source else None
