"""Each kind of thing that a suite can say that its upgrade is meant to do."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from harness.codes import SUITE
from harness.engines.databases import MAIN
from harness.extensions import known_codes
from harness.results import Cell, Finding
from harness.suite.names import matches, matches_loosely
from harness.validation import Model, OneOrMore
from harness.wording import nearest

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Names = Annotated[OneOrMore[Text], Field(min_length=1)]


def selects(pattern: str, axis: str, cell: Cell) -> bool:
    """An engine's name stands for all its versions."""
    return matches(pattern, getattr(cell, axis)) or (axis == "engine" and matches(pattern, cell.engine_name))


def _exists(code: str) -> str:
    codes = known_codes()
    if code not in codes:
        family = [known for known in codes if known.partition(".")[0] == code.partition(".")[0]]
        raise ValueError(f"{code!r} is not one finding's code. {nearest(code, family or codes)}")
    return code


def _can_be_accepted(code: str) -> str:
    if code in SUITE:
        raise ValueError(f"{code} is about the suite itself, and cannot be accepted. Mend what it names")
    return code


def _has_a_version(release: str) -> str:
    if not re.search(r"[0-9]", release):
        raise ValueError(f'{release!r} is no release that can be ordered. Write its version in quotes, such as "2.0"')
    return release


Code = Annotated[str, AfterValidator(_exists)]
Release = Annotated[Text, AfterValidator(_has_a_version)]


class CellFilter(Model):
    """An axis that is left out means all of it."""

    store: Names | None = None
    posture: Names | None = None
    engine: Names | None = None

    def include(self, cell: Cell) -> bool:
        for axis, patterns in vars(self).items():
            if patterns is not None and not any(selects(pattern, axis, cell) for pattern in patterns):
                return False
        return True


class OnDatabases(Model):
    database: Names = [MAIN]

    def is_for(self, database: str | None) -> bool:
        return any(matches(pattern, database or MAIN) for pattern in self.database)


class Declaration(OnDatabases):
    cells: CellFilter = Field(default_factory=CellFilter)
    release: Release | None = None  # it is for the stores older than this
    has: Names | None = None  # and for those with all these tables, or columns as table.column
    lacks: Names | None = None  # and with none of these
    optional: bool = False  # it is for stores that the suite need not hold, and so is never idle or stale
    reason: Text | None = None


class OnTables(Declaration):
    table: Names

    def covers(self, table: str) -> bool:
        return any(matches(pattern, table) for pattern in self.table)


class OnMostTables(OnTables):
    excepted: Names | None = Field(default=None, alias="except")

    def covers(self, table: str) -> bool:
        return super().covers(table) and not any(matches(pattern, table) for pattern in self.excepted or ())


class Unmanaged(OnMostTables):
    """Tables of the installation, not of the release. How they already differed from a fresh install is no drift."""


class Owner(OnMostTables):
    """The owner that a row with none must get: the first that `subject`, `to` and `otherwise` give."""

    subject: Annotated[list[Text], Field(min_length=2, max_length=2)] | None = None  # columns: a table, and an id
    to: Text | None = None  # SQL on the row, which it calls `this`
    otherwise: Text | None = None  # SQL on the upgraded store


class Identify(Declaration):
    """The release of the stores that it applies to, where their manifest gives none."""

    version: Release


class Define(Declaration):
    """SQL that other declarations take as {name}."""

    name: Annotated[str, StringConstraints(pattern=r"^[a-z_][a-z0-9_]*$")]
    sql: Text
    each: Names | None = None  # the query is repeated for each table that has these columns


class Rename(Declaration):
    table: Text
    column: Text | None = None
    to: Text


class Rewrite(OnTables):
    columns: Names
    where: Text | None = None
    to: Text | None = None  # the new value, as SQL on the old row


class Drop(OnTables):
    columns: Names | None = None  # None drops the table


class Delete(OnTables):
    where: Text | None = None


class Ledger(OnTables):
    where: Text | None = None


class Move(Declaration):
    """Either two queries, or two tables whose rows are compared whole."""

    name: Text = ""
    table: Text | None = None
    old: Text | None = None
    new: Text | None = None
    source: Text | None = Field(default=None, alias="from")
    to: Text | None = None
    where: Text | None = None
    renamed: dict[Text, Text] = {}  # the columns that have another name in `to`
    without: Names | None = None  # the columns that are meant to stay behind

    @model_validator(mode="before")
    @classmethod
    def _named_for_its_tables(cls, given: Any) -> Any:
        if isinstance(given, dict) and isinstance(given.get("from"), str) and isinstance(given.get("to"), str):
            return {"name": f"{given['from']} to {given['to']}", "table": given["to"], **given}
        return given

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        has_keys_of_tables = self.source or self.to or self.where or self.renamed
        is_of_queries = self.name and self.old and self.new and not has_keys_of_tables
        is_of_tables = self.source and self.to and not (self.old or self.new)
        if not (is_of_queries or is_of_tables):
            raise ValueError(
                "a move has either a `name` and the queries `old` and `new`, or the tables `from` and `to`"
            )
        return self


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


class Excuse(OnTables):
    """It says that the findings of some codes, about its tables and objects, are intended."""

    excused: ClassVar[tuple[str, ...]]

    @property
    def objects_named(self) -> list[str] | None:
        return None

    def excuses(self, found: Finding, table: str, object: str | None) -> bool:
        """Through one of its tables and one of its objects. With no object, it is about the table itself."""
        if not (any(matches(code, found.code) for code in self.excused) and matches_loosely(table, found.table or "")):
            return False
        if found.database and not self.is_for(found.database):
            return False
        if object is None:
            return found.object in (None, found.table)
        return matches_loosely(object, found.object or "")

    def claims(self) -> Iterator[tuple[str, str | None]]:
        for table in self.table:
            if self.objects_named is None:
                yield table, None
            for object in self.objects_named or ():
                yield table, object


class Alter(Excuse):
    excused = ("schema.*",)

    objects: Names | None = None
    code: Annotated[OneOrMore[Code], Field(min_length=1)] | None = None

    @property
    def objects_named(self) -> list[str] | None:
        return self.objects

    def excuses(self, found: Finding, table: str, object: str | None) -> bool:
        return super().excuses(found, table, object) and (self.code is None or found.code in self.code)


class Backfill(Excuse):
    excused = ("rows.backfilled",)

    columns: Names

    @property
    def objects_named(self) -> list[str] | None:
        return self.columns


class Insert(Excuse):
    excused = ("rows.inserted", "rows.duplicated")


class Acceptance(Declaration):
    code: Annotated[Code, AfterValidator(_can_be_accepted)]
    table: Names | None = None  # None is for a finding that has no table
    object: Names | None = None  # None is for any
    says: Text | None = None
    reason: Text

    @model_validator(mode="after")
    def _is_explained(self) -> Self:
        if self.reason == "TODO":
            raise ValueError("replace TODO with the reason why this finding is no fault")
        return self

    def accepts(self, found: Finding, table: str | None) -> bool:
        """Through one entry of `table`."""
        if found.code != self.code or (self.says or "") not in found.message:
            return False
        if found.database and not self.is_for(found.database):
            return False
        if self.object and not any(matches_loosely(name, found.object or "") for name in self.object):
            return False
        return matches_loosely(table, found.table) if table and found.table else table == found.table

    @property
    def patterns(self) -> list[str | None]:
        return [*self.table] if self.table else [None]


class Tenant(OnDatabases):
    column: Text
    parents: dict[Annotated[str, StringConstraints(pattern=r".\..")], Text] = {}


class TenantSchemas(OnDatabases):
    match: Names
    excepted: Names | None = Field(default=None, alias="except")
    template: Text | None = None  # the schema of a fresh install that they must all be like

    def includes(self, schema: str) -> bool:
        is_excepted = any(matches(pattern, schema) for pattern in self.excepted or ())
        return schema == self.template or (any(matches(pattern, schema) for pattern in self.match) and not is_excepted)

    def pattern_of(self, schema: str) -> str:
        return next((pattern for pattern in self.match if "*" in pattern and matches(pattern, schema)), "*")
