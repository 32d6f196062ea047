"""A declaration is a claim. Find those that did not come true in one cell, and those that claim too much."""

import logging
from collections.abc import Iterator
from contextlib import closing

from harness.checks.comparison.changes import Changes
from harness.checks.comparison.declared import picking
from harness.checks.evidence import Check, Evidence
from harness.checks.moves import accounted_for, queries_of
from harness.codes import Codes
from harness.engines import DatabaseError
from harness.results import Cell, Finding
from harness.schema import Table
from harness.suite.binding import bound
from harness.suite.declarations import Assertion, Declaration, Delete, Drop, Ledger, Move, Owner, Rename, Rewrite
from harness.suite.fitting import fits
from harness.suite.intent import Intent
from harness.suite.names import columns_named, tables_named
from harness.wording import guess, some_of

logger = logging.getLogger(__name__)

CODES = Codes("rows", warnings=["move-partial", "all-ledgers"])


class ClaimsCheck(Check):
    name, codes, order = "claims", CODES, 25

    def run(self, evidence: Evidence, options: object) -> Iterator[Finding]:
        held = [changes for changes in evidence.changes if changes.old]
        if evidence.intent.ledger and held and all(changes.is_ledger for changes in held):
            message = "the suite calls every table a ledger, so no row is compared. Name the migration tool's own alone"
            yield CODES.finding("all-ledgers", None, message)
        for changes in held if evidence.intent.move else ():
            if changes.old and (names := _left_out_of_moves(changes, changes.old, evidence)):
                message = (
                    f"rows left this table, and no move compares their {', '.join(names)}. Compare whole rows with "
                    "`from` and `to`, or list in the move's `without` what is meant to stay behind"
                )
                yield CODES.finding("move-partial", changes.table, message, cause=repr(names))


def _left_out_of_moves(changes: Changes, table: Table, evidence: Evidence) -> list[str]:
    """The columns that had a value in the rows that went as declared. A loss that no move touches is simply meant."""
    intent, session = evidence.intent, evidence.old.session
    is_dropped = changes.new is None and changes.rows and intent.drops(table.name)
    if not (changes.deleted or is_dropped):
        return []
    compared = [accounted_for(move, table, evidence.old.catalog, session.engine.dialect) for move in intent.move]
    if all(names is None for names in compared):
        return []
    known = set().union(*filter(None, compared))
    names = [c.name for c in table.columns if not (c.name in known or c.generated or intent.drops(table.name, c.name))]
    if not names:
        return []
    gone = [None] if is_dropped else [delete.where for delete in intent.delete if delete.covers(table.name)]
    selected = ", ".join(f"COUNT({session.quote(name)})" for name in names)
    (counts,) = session.rows(f"SELECT {selected} {picking(table, gone)}")
    return [name for name, count in zip(names, counts, strict=True) if count]


def idle_claims(suite: Intent, cell: Cell, evidence: Evidence) -> dict[str, str]:
    """Why each claim that is for this cell did nothing in it, by the claim's name."""
    judge, idle = _ClaimJudge(evidence), {}
    for name, declaration, table, column in claims_of(suite):
        if declaration.cells.include(cell) and (why := judge.why_idle(declaration, table, column)):
            idle[name] = why
    return idle


Claim = tuple[str, Declaration, str, str | None]  # with its name, table and column


def claims_of(suite: Intent) -> Iterator[Claim]:
    """One for each table and column that a declaration names."""
    for field in ("rename", "rewrite", "drop", "delete", "ledger"):
        for number, declaration in enumerate(getattr(suite, field), 1):
            if isinstance(declaration, Rename):
                tables, columns = [declaration.table], [declaration.column]
            else:
                tables, columns = declaration.table, getattr(declaration, "columns", None) or [None]
            # Of several tables, each need not have every one of several columns.
            pairs: list[tuple[str, str | None]] = [(table, column) for table in tables for column in columns]
            if len(tables) > 1 and len(columns) > 1:
                pairs = [*((table, "*") for table in tables), *(("*", column) for column in columns)]
            for table, column in pairs:
                about = f"{table}.{column}" if column else table
                yield f"{Intent.label(field, number)}, for {about},", declaration, table, column
    for number, move in enumerate(suite.move, 1):
        yield f"{Intent.label('move', number)}, for {move.name},", move, move.table or "", None
    for number, assertion in enumerate(suite.assertion, 1):
        yield f"{Intent.label('assertion', number)}, for {assertion.name},", assertion, assertion.table or "", None
    for number, owner in enumerate(suite.owner, 1):  # it is a rule for whichever of its tables a store has
        yield f"{Intent.label('owner', number)}, for {some_of(owner.table)},", owner, owner.table[0], None


class _ClaimJudge:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence, self._old, self._new = evidence, evidence.old.catalog, evidence.new.catalog
        self._changes = {changes.old.name: changes for changes in evidence.changes if changes.old}

    def why_idle(self, declaration: object, table: str, column: str | None) -> str | None:
        if isinstance(declaration, Move | Assertion) and not fits(declaration, self._old):
            return "proves nothing: its `has` or `lacks` rules the store out."
        if isinstance(declaration, Assertion):
            return None
        if isinstance(declaration, Owner):
            return self._why_owner_is_idle(declaration)
        if isinstance(declaration, Move):
            return "proves nothing: it picks no old row." if self._picks_no_row(declaration) else None
        tables = tables_named(table, self._old)
        if isinstance(declaration, Ledger):
            tables += tables_named(table, self._new)
        if not tables:
            return f"names no table. {guess(table, self._old.tables)}".strip()
        places = [(each, found.name) for each in tables for found in columns_named(column, each)] if column else []
        if column and not places and column != "rowid":
            return f"names no column. {guess(column, (found.name for found in tables[0].columns))}".strip()
        match declaration:
            case Rename():
                alone = Intent.model_construct(rename=[*self._table_renames, declaration])
                renamed = bound(alone, self._old, self._new)
                has_happened = any(self._is_renamed(each, declaration) for each in renamed.rename)
                return None if has_happened else "never came true: nothing has the new name."
            case Drop():
                is_gone = any(self._is_gone(*place) for place in places) if places else any(map(self._is_gone, tables))
                return None if is_gone else "never came true: it is still there."
            case Delete():
                picks = any(changes.deleted or changes.not_deleted for changes in self._changes_of(tables))
                return None if picks else "excuses nothing: it picks no row."
            case Rewrite():
                names = {name for _, name in places} or {"rowid"}
                has_changed = any(names & changes.rewritten.keys() for changes in self._changes_of(tables))
                return None if has_changed else "excuses nothing: no value changed."
        return None

    def _why_owner_is_idle(self, owner: Owner) -> str | None:
        if self._evidence.intent.tenant is None:
            return "proves nothing: the suite names no tenant column."
        if not any(map(owner.covers, self._old.tables)):
            return f"names no table. {guess(owner.table[0], self._old.tables)}".strip()
        return None

    def _picks_no_row(self, move: Move) -> bool:
        try:
            with closing(self._evidence.old.session.stream(queries_of(move, self._evidence)[0])) as rows:
                return next(rows, None) is None
        except DatabaseError as error:  # which is a finding already
            logger.debug("The old query of the move %s fails: %s", move.name, error)
            return False

    @property
    def _table_renames(self) -> list[Rename]:
        return [rename for rename in self._evidence.intent.rename if rename.column is None]

    def _is_renamed(self, happened: Rename, declared: Rename) -> bool:
        is_its_own = (happened.column is None) == (declared.column is None)
        return is_its_own and happened.table in {table.name for table in tables_named(declared.table, self._old)}

    def _changes_of(self, tables: list[Table]) -> list[Changes]:
        return [self._changes[table.name] for table in tables if table.name in self._changes]

    def _is_gone(self, table: Table, column: str | None = None) -> bool:
        intent = self._evidence.intent
        twin = self._new.table(intent.new_table(table.name))
        return twin is None or (column is not None and twin.column(intent.new_column(table.name, column)) is None)
