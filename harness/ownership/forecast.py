"""What attribution will do, learned without a write: its own SQL runs on a private copy of the ids and owners."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import groupby, islice
from typing import Any, Self

from harness.engines import Session
from harness.engines.session import Row
from harness.ownership.attribution import UnownedRows, default_organization, follow_anchors, unowned_rows
from harness.ownership.deployment import MOST_LISTED, Deployment
from harness.ownership.private import private_database
from harness.ownership.registry import IndexSpec, Part
from harness.ownership.terms import TENANT
from harness.ownership.uniqueness import clashes, explain
from harness.schema import Index, KeyPart, Table
from harness.schema.keys import logical, mentions

_NEEDS_OWNER = "__wants_owner"
_NOT_YET_CREATED = "the Default Organization"


class Forecast:
    def __init__(self, deployment: Deployment) -> None:
        self.deployment = deployment
        self.unowned = {unowned.table: unowned for unowned in unowned_rows(deployment)}
        self.default = default_organization(deployment)
        self._stack = ExitStack()
        self._private: Session | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def unanchored(self, table: Table) -> int:
        """How many rows no anchor reaches."""
        unowned = self.unowned.get(table.name)
        if unowned is None:
            return 0
        if not unowned.links:
            return unowned.rows
        return int(self._copy().value(f"SELECT COUNT(*) {self._left_in(table)}"))

    def unanchored_ids(self, table: Table) -> list[str]:
        unowned = self.unowned[table.name]
        if not unowned.links:
            return self.deployment.ids(table, unowned.where)
        return self._copy().values(f"SELECT CAST(id AS TEXT) {self._left_in(table)} ORDER BY id LIMIT {MOST_LISTED}")

    def collisions(self) -> list[dict[str, Any]]:
        """The rows that would share a unique key once they have their owners."""
        return list(islice(self._all_collisions(), MOST_LISTED))

    def _all_collisions(self) -> Iterator[dict[str, Any]]:
        for name in self.unowned:
            table = self.deployment.catalog.tables[name]
            for index in table.indexes:
                if not (index.unique and mentions(table, index, TENANT)):
                    continue
                for model, rows in self._colliding(table, logical(table, index)):
                    ids = [row["id"] for row in rows]
                    yield {"table": table.name, "index": index.name, "ids": ids, "key": explain(model, rows[0])}

    def _colliding(self, table: Table, index: Index) -> Iterator[tuple[IndexSpec, list[dict[str, Any]]]]:
        unowned = self.unowned[table.name]
        rest = [self._spell(part) for part in index.parts if table.fold(TENANT) not in part.expression.columns]
        # Within a group the rest of the key counts as one value, and NULL counts as any other.
        model = IndexSpec(index.name, (Part(TENANT), *(Part(part.strip('"`'), "") for part in rest)), unique=True)
        for _, members in groupby(self._candidates(table, index, rest), lambda row: row[3]):
            rows: list[dict[str, Any]] = []
            for row_id, owner, needs_owner, _, _, _, *values in members:
                shared = rows[0] if rows else dict(zip(model.columns[1:], values, strict=True))
                owner = self._owner_to_be(unowned, row_id) if needs_owner else owner
                rows.append(shared | {"id": str(row_id), TENANT: owner})
            for clash in clashes(model, rows):
                yield model, clash

    def _candidates(self, table: Table, index: Index, rest: Sequence[str]) -> Iterator[Row]:
        """The engine groups the rows that agree in the `rest` of the key, so its own collation decides."""
        session, unowned = self.deployment.session, self.unowned[table.name]
        filled = [] if "nulls not distinct" in index.options else [f"({part}) IS NOT NULL" for part in rest]
        where = " AND ".join([*filled, f"({index.predicate or '1 = 1'})"])
        wants, by = f"CASE WHEN {unowned.where} THEN 1 ELSE 0 END", ", ".join(rest)
        having = f"HAVING COUNT(*) > 1 AND MAX({wants}) = 1"
        group_by, partition_by, order_by = "", "", ""
        if by:
            group_by, partition_by, order_by = f"GROUP BY {by}", f"PARTITION BY {by}", f"ORDER BY {by}"
        if not session.rows(f"SELECT COUNT(*) FROM {table.source} WHERE {where} {group_by} {having} LIMIT 1"):
            return
        if unowned.links:
            self._copy()  # making it reads through this session, which the stream below will hold
        name = session.quote("id" if table.column("id") else table.columns[0].name)
        window = f"OVER ({partition_by})"
        yield from session.stream(
            f"SELECT * FROM (SELECT {name} AS name, {TENANT} AS owner, {wants} AS wants, "
            f"DENSE_RANK() OVER ({order_by}) AS group_number, "
            f"COUNT(*) {window} AS alike, MAX({wants}) {window} AS open"
            f"{''.join(f', {part} AS part{n}' for n, part in enumerate(rest))} "
            f"FROM {table.source} WHERE {where}) q WHERE alike > 1 AND open = 1 ORDER BY group_number, name"
        )

    def _spell(self, part: KeyPart) -> str:
        column = part.expression.column
        text = self.deployment.session.quote(column) if column else part.expression.text
        for modifier in part.modifiers:
            if modifier.startswith("COLLATE"):
                text = f"({text}) {modifier}"
            elif modifier.startswith("("):
                text = f"LEFT({text}, {modifier.strip('()')})"
        return text

    def _owner_to_be(self, unowned: UnownedRows, row_id: object) -> str | None:
        anchored = None
        if unowned.links:
            copy = self._copy()
            anchored = copy.value(f"SELECT {TENANT} FROM {copy.quote(unowned.table)} WHERE id = {copy.literal(row_id)}")
        if anchored is not None or self.default is None:
            return anchored
        return self.default.id or _NOT_YET_CREATED

    def _left_in(self, table: Table) -> str:
        return f"FROM {self._copy().quote(table.name)} WHERE {TENANT} IS NULL AND {_NEEDS_OWNER}"

    def _copy(self) -> Session:
        if self._private is None:
            self._private = self._attributed_copy()
        return self._private

    def _attributed_copy(self) -> Session:
        database = self._stack.enter_context(private_database())
        copy = self._stack.enter_context(database.connect())
        copy.execute("PRAGMA journal_mode = OFF")
        copy.execute("PRAGMA synchronous = OFF")
        anchored = [unowned for unowned in self.unowned.values() if unowned.links]
        with copy.transaction():
            for table in {unowned.table for unowned in anchored}.union(*(unowned.targets for unowned in anchored)):
                self._copy_table(copy, table, anchored)
            follow_anchors(
                copy, [replace(unowned, where=f"{TENANT} IS NULL AND {_NEEDS_OWNER}") for unowned in anchored]
            )
        return copy

    def _copy_table(self, copy: Session, table: str, anchored: Sequence[UnownedRows]) -> None:
        session, unowned = self.deployment.session, self.unowned.get(table)
        links = []
        for each in anchored:
            links += [link for link in each.links if table in link.targets]
        keys = {link.anchor.key if link.anchor.kind == "holder" else "id" for link in links}
        own = []
        if unowned:
            for link in unowned.links:
                own += ["id", *link.anchor.own_columns]
        columns = list(dict.fromkeys([TENANT, *sorted(keys), *own]))
        needs_owner = unowned.where if unowned else "1 = 0"
        rows = session.stream(
            f"SELECT CASE WHEN {needs_owner} THEN 1 ELSE 0 END, {session.names(columns)} FROM {session.quote(table)} "
            f"WHERE {'1 = 1' if links else needs_owner}"
        )
        name = copy.quote(table)
        copy.execute(
            f"CREATE TABLE {name} ({_NEEDS_OWNER}, {', '.join(f'{copy.quote(column)} TEXT' for column in columns)})"
        )
        parameters = ", ".join("?" for _ in (_NEEDS_OWNER, *columns))
        copy.connection.executemany(f"INSERT INTO {name} VALUES ({parameters})", rows)
        for key in keys | ({"id"} & set(columns)):
            copy.execute(f"CREATE INDEX {copy.quote(f'{table} by {key}')} ON {name} ({copy.quote(key)})")
