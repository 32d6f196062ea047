"""What a suite says that its upgrade is meant to do."""

import re
from collections.abc import Iterable
from functools import cache, cached_property
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from harness.extensions import known_codes
from harness.results import Cell, Finding
from harness.validation import Model, OneOrMore
from harness.wording import nearest

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Names = Annotated[OneOrMore[Text], Field(min_length=1)]

# The tables in which migration tools record what has run.
LEDGERS = (
    *("alembic_version", "django_migrations", "flyway_schema_history", "_prisma_migrations"),
    *("databasechangelog", "databasechangeloglock", "schema_migrations", "ar_internal_metadata", "schema_version"),
    *("knex_migrations", "knex_migrations_lock", "sequelizemeta", "goose_db_version", "_sqlx_migrations"),
    *("__efmigrationshistory", "__drizzle_migrations", "__diesel_schema_migrations", "atlas_schema_revisions"),
    *("_yoyo_log", "_yoyo_migration", "_yoyo_version", "yoyo_lock", "doctrine_migration_versions", "pgmigrations"),
)


def matches(pattern: str, name: str) -> bool:
    """`*` stands for any characters, and nothing else is special."""
    if "*" not in pattern:
        return pattern == name
    return _compiled(pattern).fullmatch(name) is not None


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(".*".join(map(re.escape, pattern.split("*"))), re.S)


def selects(pattern: str, axis: str, cell: Cell) -> bool:
    """An engine's name stands for all its versions."""
    return matches(pattern, getattr(cell, axis)) or (axis == "engine" and matches(pattern, cell.engine_name))


def _exists(code: str) -> str:
    codes = known_codes()
    if code not in codes:
        family = [known for known in codes if known.partition(".")[0] == code.partition(".")[0]]
        raise ValueError(f"{code!r} is not one finding's code. {nearest(code, family or codes)}")
    return code


class CellFilter(Model):
    """An axis that is left out means all of it."""

    store: Names | None = None
    posture: Names | None = None
    engine: Names | None = None

    def include(self, cell: Cell) -> bool:
        named = ((axis, patterns) for axis, patterns in vars(self).items() if patterns)
        return all(any(selects(pattern, axis, cell) for pattern in patterns) for axis, patterns in named)


class Declaration(Model):
    cells: CellFilter = Field(default_factory=CellFilter)
    reason: Text | None = None


class OnTables(Declaration):
    table: Names

    def covers(self, table: str) -> bool:
        return any(matches(pattern, table) for pattern in self.table)


class Rename(Declaration):
    table: Text
    column: Text | None = None
    to: Text


class Rewrite(OnTables):
    columns: Names
    where: Text | None = None


class Drop(OnTables):
    columns: Names | None = None  # None drops the table


class Delete(OnTables):
    where: Text | None = None


class Ledger(OnTables):
    where: Text | None = None


class Move(Declaration):
    name: Text
    table: Text | None = None
    old: Text
    new: Text


class Assertion(Declaration):
    name: Text
    table: Text | None = None
    sql: Text
    equals: Any = None  # None: the query returns no rows

    @property
    def rows(self) -> list[tuple[Any, ...]]:
        if self.equals is None:
            return []
        listed = self.equals if isinstance(self.equals, list) else [self.equals]
        return [tuple(row) if isinstance(row, list) else (row,) for row in listed]


class Refusal(Declaration):
    step: Text | None = None
    exit: int
    says: Names
    unchanged: bool | Literal["rows"] = False
    boots: bool | None = None


class Acceptance(Declaration):
    code: Annotated[str, AfterValidator(_exists)]
    table: Names | None = None  # None is for a finding that has no table
    object: Names | None = None  # None is for any
    says: Text | None = None
    reason: Text

    @model_validator(mode="after")
    def _is_explained(self) -> Self:
        if self.reason == "TODO":
            raise ValueError("replace TODO with the reason why this finding is no fault")
        return self

    def accepts(self, finding: Finding, pattern: str | None) -> bool:
        """Through one entry of `table`."""
        same_table = matches(pattern, finding.table) if pattern and finding.table else pattern == finding.table
        same_object = self.object is None or any(matches(name, finding.object or "") for name in self.object)
        return finding.code == self.code and same_table and same_object and (self.says or "") in finding.message

    @property
    def patterns(self) -> list[str | None]:
        return [*self.table] if self.table else [None]


class Tenant(Model):
    column: Text
    parents: dict[Annotated[str, StringConstraints(pattern=r".\..")], Text] = {}


Declared = TypeVar("Declared", bound=Declaration)


class Intent(Model):
    tenant: Tenant | None = None
    rename: list[Rename] = []
    rewrite: list[Rewrite] = []
    drop: list[Drop] = []
    delete: list[Delete] = []
    ledger: list[Ledger] = []
    move: list[Move] = []
    assertion: list[Assertion] = Field(default=[], alias="assert")
    refusal: list[Refusal] = []
    accept: list[Acceptance] = []

    def declarations(self) -> dict[str, list[Declaration]]:
        return {name: getattr(self, name) for name in Intent.model_fields if name != "tenant"}

    def of(self, cell: Cell) -> "Intent":
        """The declarations that apply to one cell."""
        kept: dict[str, Any] = {name: _applying(found, cell) for name, found in self.declarations().items()}
        return Intent.model_construct(tenant=self.tenant, **kept)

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
        name = table.rpartition(".")[2].lower()
        well_known = name in LEDGERS or name.startswith("alembic_version_")
        return well_known or any(ledger.covers(table) and not ledger.where for ledger in self.ledger)

    def drops(self, table: str, column: str | None = None) -> bool:
        return any(d.covers(table) and (column in d.columns if d.columns else column is None) for d in self.drop)

    def reason_for(self, finding: Finding) -> str | None:
        accepting = (a for a in self.accept if any(a.accepts(finding, pattern) for pattern in a.patterns))
        return next((acceptance.reason for acceptance in accepting), None)


def _applying(declarations: Iterable[Declared], cell: Cell) -> list[Declared]:
    return [declaration for declaration in declarations if declaration.cells.include(cell)]
