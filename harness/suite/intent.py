"""All of a suite's declarations together, and the questions that checks ask of them."""

from collections.abc import Callable
from functools import cached_property
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PrivateAttr

from harness.results import Cell, Finding
from harness.suite.declarations import (
    Acceptance,
    Alter,
    Assertion,
    Backfill,
    Declaration,
    Define,
    Delete,
    Drop,
    Excuse,
    Identify,
    Insert,
    Ledger,
    Move,
    Owner,
    Refusal,
    Rename,
    Rewrite,
    Tenant,
    TenantSchemas,
    Unmanaged,
)
from harness.suite.fields import TEXT_SCHEMA
from harness.validation import AlsoWritten, Model


def _patterns_alone(given: object) -> object:
    return {"match": given} if isinstance(given, str | list) else given


_TenantSchemasOrPatterns = Annotated[
    TenantSchemas,
    BeforeValidator(_patterns_alone),
    AlsoWritten(lambda table: [table, TEXT_SCHEMA, {"type": "array", "items": TEXT_SCHEMA}]),
]
_SETTINGS = ("tenant", "tenant_schemas")  # the keys of an intent that are no lists of declarations


class Intent(Model):
    tenant: Tenant | None = None
    tenant_schemas: _TenantSchemasOrPatterns | None = None
    rename: list[Rename] = []
    rewrite: list[Rewrite] = []
    drop: list[Drop] = []
    delete: list[Delete] = []
    alter: list[Alter] = []
    backfill: list[Backfill] = []
    insert: list[Insert] = []
    ledger: list[Ledger] = []
    move: list[Move] = []
    assertion: list[Assertion] = Field(default=[], alias="assert")
    refusal: list[Refusal] = []
    accept: list[Acceptance] = []
    owner: list[Owner] = []
    unmanaged: list[Unmanaged] = []
    identify: list[Identify] = []
    define: list[Define] = []

    _known_ledgers: frozenset[str] = PrivateAttr(default=frozenset())  # found when it is bound to a cell's databases

    @staticmethod
    def label(field: str, number: int) -> str:
        """How messages name one declaration."""
        return f"{Intent.model_fields[field].alias or field}[{number}]"

    def declarations(self) -> dict[str, list[Declaration]]:
        return {name: getattr(self, name) for name in Intent.model_fields if name not in _SETTINGS}

    def with_fields(self, known_ledgers: frozenset[str] = frozenset(), **fields: Any) -> "Intent":
        settings = {name: getattr(self, name) for name in _SETTINGS}
        changed = Intent.model_construct(**{**settings, **self.declarations(), **fields})
        changed._known_ledgers = known_ledgers
        return changed

    def of(self, cell: Cell) -> "Intent":
        """The declarations that apply to one cell."""
        return self.only(lambda declaration: declaration.cells.include(cell))

    def only(self, applies: Callable[[Declaration], bool]) -> "Intent":
        kept: dict[str, Any] = {name: list(filter(applies, each)) for name, each in self.declarations().items()}
        return self.with_fields(self._known_ledgers, **kept)

    def in_database(self, database: str) -> "Intent":
        """The declarations that apply to one database of a cell. A refusal is of the whole upgrade."""
        kept: dict[str, Any] = {}
        for name in _SETTINGS:
            setting = getattr(self, name)
            kept[name] = setting if setting and setting.is_for(database) else None
        for name, declarations in self.declarations().items():
            kept[name] = [each for each in declarations if name == "refusal" or each.is_for(database)]
        return self.with_fields(**kept)

    @property
    def tenant_column(self) -> str | None:
        return self.tenant.column if self.tenant else None

    def new_table(self, table: str) -> str:
        return self._new_names.get((table, None), table)

    def new_column(self, table: str, column: str) -> str:
        return self._new_names.get((table, column), column)

    @cached_property
    def _new_names(self) -> dict[tuple[str, str | None], str]:
        return {(rename.table, rename.column): rename.to for rename in reversed(self.rename)}

    def is_ledger(self, table: str) -> bool:
        return table in self._ledgers

    @cached_property
    def _ledgers(self) -> frozenset[str]:
        return self._known_ledgers.union(*(ledger.table for ledger in self.ledger if not ledger.where))

    def drops(self, table: str, column: str | None = None) -> bool:
        for drop in self.drop:
            is_named = column in drop.columns if drop.columns else column is None
            if is_named and drop.covers(table):
                return True
        return False

    @property
    def excuses(self) -> list[Excuse]:
        return [*self.alter, *self.backfill, *self.insert]

    def reason_for(self, found: Finding) -> str | None:
        """Why the finding is no fault, if the suite says so."""
        for acceptance in self.accept:
            if any(acceptance.accepts(found, table) for table in acceptance.patterns):
                return acceptance.reason
        for excuse in self.excuses:
            if any(excuse.excuses(found, *claim) for claim in excuse.claims()):
                return excuse.reason or "The suite declares it."
        return None
