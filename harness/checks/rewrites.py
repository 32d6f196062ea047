"""A `rewrite` must give the value that it names, or at least leave the column's values apart."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

from harness.checks.comparison.changes import Changes, Tally, is_empty
from harness.checks.comparison.declared import picking
from harness.checks.comparison.values import same
from harness.checks.evidence import Check, Evidence
from harness.checks.queries import unpaired
from harness.checks.secrecy import can_be_shown, names_a_secret, shown
from harness.codes import Codes
from harness.engines import DatabaseError
from harness.engines.matching import Selection, cancel
from harness.errors import InputError
from harness.results import Finding
from harness.schema import Column, Table
from harness.suite.declarations import Rewrite
from harness.toml_text import table_of
from harness.wording import rows

CODES = Codes("rows", errors=["rewrite-differs"], warnings=["flattened"])


class RewritesCheck(Check):
    name, codes, order = "rewrites", CODES, 15

    def run(self, evidence: Evidence, options: object) -> Iterator[Finding]:
        by_old_name = {changes.old.name: changes for changes in evidence.changes if changes.old and changes.rows}
        for rewrite in evidence.intent.rewrite:
            changes = by_old_name.get(rewrite.table[0])
            if changes and changes.old and changes.new and not changes.is_ledger:
                yield from _OneRewrite(evidence, rewrite, changes, changes.old, changes.new).findings()


class _OneRewrite:
    def __init__(self, evidence: Evidence, rewrite: Rewrite, changes: Changes, old: Table, new: Table) -> None:
        self._evidence, self._rewrite, self._changes, self._old, self._new = evidence, rewrite, changes, old, new
        self._picked = picking(old, [rewrite.where])
        for delete in evidence.intent.delete:
            if delete.covers(old.name):
                self._picked += f" AND NOT COALESCE(({delete.where or '1 = 1'}\n), FALSE)"

    def findings(self) -> Iterator[Finding]:
        for column in filter(None, map(self._old.column, self._rewrite.columns)):
            if (twin := self._twin_of(column)) is None:
                continue
            if self._rewrite.to is None:
                yield from self._flattened(column, twin)
            elif self._evidence.finished:
                yield from self._differing(column, twin, self._rewrite.to)

    def _twin_of(self, column: Column) -> Column | None:
        return self._new.column(self._evidence.intent.new_column(self._old.name, column.name))

    def _flattened(self, column: Column, twin: Column) -> Iterator[Finding]:
        rewritten = self._changes.rewritten.get(column.name)
        if rewritten is None or len(rewritten.left) > 1 or self._is_proved_elsewhere(column):
            return
        session, others, different = self._evidence.old.session, 0, list[object]()
        for (was,) in session.stream(f"SELECT {session.engine.exactly(column)} {self._picked}"):
            if not is_empty(was):
                others += not any(same(was, now) for now in rewritten.left)
                if len(different) < 2 and not any(same(was, seen) for seen in different):
                    different.append(was)
        # Where fewer changed, some of the old values are still there.
        if len(different) > len(rewritten.left) and rewritten.count >= others:
            left = "one value where there were several" if rewritten.left else "no value"
            message = f"column {twin.name} is rewritten in {rows(others)}, and is left with {left}"
            message += ". If that is meant, give the rewrite the new value as `to`"
            found = CODES.finding("flattened", self._changes.table, message, object=twin.name, rows=others)
            yield replace(found, suggestion=self._with_its_value(column, twin, next(iter(rewritten.left), None)))

    def _with_its_value(self, column: Column, twin: Column, left: object) -> str | None:
        """The same rewrite with a `to`, if every row that it picks has that one value."""
        if left is not None and (self._evidence.hide_values or not can_be_shown(left, column.name)):
            return None
        to, rewrite = self._evidence.old.session.literal(left), self._rewrite
        if any(self._differing(column, twin, to)):
            return None
        return table_of(
            "rewrite", table=self._old.name, columns=column.name, where=rewrite.where, to=to, release=rewrite.release
        )

    def _is_proved_elsewhere(self, column: Column) -> bool:
        """Another rewrite of the same rows gives the value."""
        same_rows = (each for each in self._evidence.intent.rewrite if each.where == self._rewrite.where and each.to)
        return any(each.covers(self._old.name) and column.name in each.columns for each in same_rows)

    def _differing(self, column: Column, twin: Column, value: str) -> Iterator[Finding]:
        old, new, known_by = self._evidence.old.session, self._evidence.new.session, self._identifying()
        before = "".join(f"{old.engine.exactly(each)}, " for each in known_by)
        expected = f"SELECT {before}({value.replace('{column}', old.quote(column.name))}\n) {self._picked}"
        actual = Selection(new, self._new, [*filter(None, map(self._twin_of, known_by)), twin])
        is_hidden, wrong = self._evidence.hide_values or names_a_secret(f"{column.name} {value}"), Tally()
        try:
            with closing(old.stream(expected)) as wanted, closing(new.stream(actual.query)) as found:
                for side, row in unpaired(cancel(wanted, found)):
                    if side == "old":
                        key = ", ".join(f"{c.name}={shown(v, c.name)}" for c, v in zip(known_by[:4], row, strict=False))
                        wrong.add(str, "" if is_hidden else f"{key} should have {shown(row[-1])}".strip())
                        wrong.mark(row[:-1])
        except DatabaseError as error:
            raise InputError(f"The `to` of the rewrite of {self._old.name} fails on the old store: {error}") from None
        if wrong.count:
            message = f"column {twin.name} is not what the rewrite says in {rows(wrong.count)}{wrong}"
            yield CODES.finding(
                "rewrite-differs", self._changes.table, message, object=twin.name, rows=wrong.count, marks=wrong.marks
            )

    def _identifying(self) -> list[Column]:
        """A key, or else all the columns that the upgrade left alone."""
        changes, steady = self._changes, {}
        for column in self._old.columns:
            twin = self._twin_of(column)
            has_moved = column.name in changes.rewritten or column.name in self._rewrite.columns or column.generated
            if twin and not has_moved and twin.name not in changes.filled:
                steady[column.name] = column
        key = next((key for key in self._old.keys if steady.keys() >= set(key)), steady)
        return [steady[name] for name in key]
