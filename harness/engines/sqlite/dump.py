"""Write a SQLite database as a script that the `sqlite3` shell can run too."""

import logging
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from sqlite3 import complete_statement

from harness.engines.dumping import Dumper, Masks, RowText, stored_columns
from harness.engines.host import Charset
from harness.engines.session import DatabaseError
from harness.engines.sqlite.lexicon import HEADER, LEXICON
from harness.engines.sqlite.transfer import with_all_nullable
from harness.engines.sqlite.virtual_tables import VirtualTable
from harness.schema import Column, Table

USUAL_SETTINGS = {"encoding": "UTF-8", "page_size": 4096, "auto_vacuum": 0, "application_id": 0, "user_version": 0}
_OBJECTS = r"""
    SELECT type, name, sql, rootpage FROM sqlite_master
    WHERE sql IS NOT NULL AND name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY rowid"""
_ROWID_NAMES = ("rowid", "_rowid_", "oid")

logger = logging.getLogger(__name__)


class SqliteDumper(Dumper):
    def charset(self) -> Charset:
        return Charset(self.session.value("PRAGMA encoding"))

    def tables_with_rows(self) -> Sequence[Table]:
        derived = {name for name, virtual in self._virtual.items() if not virtual.has_rows_of_its_own}
        return [table for table in self.catalog.base_tables if table.name not in derived]

    def written_columns(self, table: Table) -> list[str]:
        names = super().written_columns(table)
        if rowid := self._written_rowid(table):
            names.append(rowid)
        return names

    def warnings(self, masks: Masks) -> Iterator[str]:
        for name in self._files_beside():
            yield f"{name} was left beside the database, and is not recorded. An upgrade will not find it"
        for name, virtual in self._virtual.items():
            if not masks.columns or not virtual.is_search_index:
                continue
            if not self._is_remade(virtual, masks):
                yield (
                    f"the search index {name} cannot be built anew here, and may hold words of masked values. "
                    "Empty it in a copy, and record that"
                )
            elif not virtual.has_rows_of_its_own and not self._can_be_rebuilt(virtual):
                yield (
                    f"the search index {name} is recorded empty: it may hold words of masked values, "
                    "and has no text from which to build it anew"
                )

    def text(self, masks: Masks) -> Iterator[str]:
        session, objects = self.session, self.session.rows(_OBJECTS)
        yield f"{HEADER}\n"
        for pragma, value in session.engine.settings(session).items():
            if value != USUAL_SETTINGS[pragma]:
                yield f"PRAGMA {pragma} = {session.literal(value)};\n"
        yield "PRAGMA foreign_keys = OFF;\nPRAGMA ignore_check_constraints = ON;\nBEGIN TRANSACTION;\n"
        remade = {name: virtual for name, virtual in self._virtual.items() if self._is_remade(virtual, masks)}
        shadows = session.values("SELECT name FROM pragma_table_list WHERE schema = 'main' AND type = 'shadow'")
        left_out = {name for name in shadows if name.rpartition("_")[0] in remade and name not in self.catalog.tables}
        edits = []
        for name, sql in sorted((name, sql) for kind, name, sql, page in objects if page and kind == "table"):
            if name in left_out:
                continue
            table = self.catalog.tables.get(name) or self._shadow(name)
            if self._breaks_not_null(table):
                edits.append(
                    f"UPDATE sqlite_master SET sql = {session.literal(sql)} WHERE name = {session.literal(name)}"
                )
                sql = with_all_nullable(sql)
            yield _ended(sql)
            yield from self._rows(table, masks)
        yield from self._counters(masks)
        yield from map(_ended, sorted(sql for kind, _, sql, _ in objects if kind == "index"))
        for name, virtual in self._virtual.items():
            if name in remade:
                yield from self._remake(virtual, masks)
            else:  # CREATE would need its module, and would make its shadow tables again
                edits.append(f"INSERT INTO sqlite_master VALUES {session.among(['table', name, name, 0, virtual.sql])}")
        if edits:
            yield from map(_ended, ["PRAGMA writable_schema = ON", *edits, "PRAGMA writable_schema = RESET"])
        yield from (_ended(sql) for kind, _, sql, _ in objects if kind == "view")
        for name, virtual in remade.items():  # after the views, since an index may cover one
            if self._can_be_rebuilt(virtual):
                yield f"INSERT INTO {session.quote(name)} ({session.quote(name)}) VALUES('rebuild');\n"
        # Triggers fire in an order that follows from the one in which they were made.
        yield from (_ended(sql) for kind, _, sql, _ in objects if kind == "trigger")
        yield f"COMMIT;\n{LEXICON.footer}\n"

    def _files_beside(self) -> list[str]:
        """What a command left in a scratch database's own folder, such as a migration tool's ledger."""
        path = Path(self.session.database.name)
        if not self.session.database.is_scratch or path.parent.name != path.stem:
            return []
        own = {path.name + suffix for suffix in ("", "-wal", "-shm", "-journal")}
        return sorted(each.name for each in path.parent.iterdir() if each.name not in own)

    @cached_property
    def _virtual(self) -> dict[str, VirtualTable]:
        listed = self.session.rows("SELECT name, sql FROM sqlite_master WHERE type = 'table' AND rootpage = 0")
        return {name: VirtualTable.parse(name, sql) for name, sql in sorted(listed)}

    @cached_property
    def _rowids_matter(self) -> bool:
        """Rowids that no column names are not stable, and so matter only where the schema relies on them."""
        texts = [sql.lower().replace("without rowid", "") for _, _, sql, _ in self.session.rows(_OBJECTS)]
        return bool(self._virtual) or any("rowid" in text for text in texts)

    def _written_rowid(self, table: Table) -> str | None:
        if self._rowids_matter and not any(column.identity for column in table.columns):
            return _rowid_name(table)
        return None

    def _rows(self, table: Table, masks: Masks) -> Iterator[str]:
        session, columns = self.session, stored_columns(table)
        into, order = table.source, self.key_order(table)
        if not order and (rowid := _rowid_name(table)):
            order = f" ORDER BY {rowid}"
        if rowid := self._written_rowid(table):
            columns.insert(0, Column(rowid, "integer", "integer", nullable=False))
            if table.name in self._virtual and (language := self._virtual[table.name].options.get("languageid")):
                columns.append(Column(language, "integer", "integer", nullable=False))  # FTS4 hides this column
            into += f" ({session.names(column.name for column in columns)})"
        rows = session.stream(f"SELECT {session.names(column.name for column in columns)} FROM {table.source}{order}")
        for row in masks.applied(table, columns, rows):
            statement = f"INSERT INTO {into} VALUES({','.join(map(session.literal, row))});\n"
            yield RowText(statement) if table.name in self.catalog.tables else statement

    def _counters(self, masks: Masks) -> Iterator[str]:
        session = self.session
        numbered = {}
        for table in self.catalog.tables.values():
            for column in table.columns:
                if column.identity == "autoincrement":
                    numbered[table.name] = column.name
        if numbered:
            yield "DELETE FROM sqlite_sequence;\n"
            for mark in session.rows("SELECT name, seq FROM sqlite_sequence ORDER BY name"):
                if numbered.get(mark[0]) not in masks.columns.get(mark[0], ()):
                    yield f"INSERT INTO sqlite_sequence VALUES{session.among(mark)};\n"

    def _shadow(self, name: str) -> Table:
        """A table in which a virtual one keeps its content. The catalog leaves these out."""
        literal = self.session.literal(name)
        listed = self.session.rows(f"SELECT name, pk FROM pragma_table_info({literal})")
        has_rowid = not self.session.value(f"SELECT wr FROM pragma_table_list({literal})")
        columns = tuple(Column(column, "", "", True, identity="rowid" if key else None) for column, key in listed)
        return Table(name, self.session.quote(name), columns, options={} if has_rowid else {"without rowid": "yes"})

    def _breaks_not_null(self, table: Table) -> bool:
        """libSQL adds NOT NULL to a column without looking at its rows."""
        counts = [f"COUNT({self.session.quote(column.name)})" for column in table.columns if not column.nullable]
        if not counts:
            return False
        rows, *filled = self.session.rows(f"SELECT COUNT(*), {', '.join(counts)} FROM {table.source}")[0]
        return any(count != rows for count in filled)

    def _is_remade(self, virtual: VirtualTable, masks: Masks) -> bool:
        """A search index keeps words, even those of deleted rows, so under any mask each one is built anew."""
        if not masks.columns:
            return False
        if virtual.has_rows_of_its_own:
            return virtual.name in self.catalog.tables and (virtual.is_search_index or virtual.name in masks.columns)
        # Listing its columns fails if this build lacks its module or its tokenizer.
        return virtual.is_search_index and self._runs(f"PRAGMA table_info({self.session.quote(virtual.name)})")

    def _remake(self, virtual: VirtualTable, masks: Masks) -> Iterator[str]:
        session, name = self.session, self.session.quote(virtual.name)
        yield _ended(virtual.sql)
        if virtual.module == "fts5":
            settings = f"SELECT k, v FROM {session.quote(f'{virtual.name}_config')} WHERE k <> 'version' ORDER BY k"
            for setting in session.rows(settings):
                yield f"INSERT INTO {name} ({name}, rank) VALUES{session.among(setting)};\n"
        if virtual.has_rows_of_its_own:
            yield from self._rows(self.catalog.tables[virtual.name], masks)

    def _can_be_rebuilt(self, virtual: VirtualTable) -> bool:
        """Whether it indexes a table or a view that is there to be read."""
        if virtual.has_rows_of_its_own or virtual.is_contentless:
            return False
        return self._runs(f"SELECT * FROM {self.session.quote(virtual.name)} LIMIT 1")

    def _runs(self, query: str) -> bool:
        try:
            self.session.rows(query)
        except DatabaseError as error:
            logger.debug("A search index cannot be read. %s gave: %s", query, error)
            return False
        return True


def _rowid_name(table: Table) -> str | None:
    if "without rowid" in table.options:
        return None
    return next((name for name in _ROWID_NAMES if not table.column(name)), None)


def _ended(sql: str) -> str:
    """A view or an index is stored with any comment that follows it, closed or not."""
    printable = sql.encode(errors="replace").decode()
    for end in (";", "\n;", "*/;"):
        if complete_statement(printable + end):
            return f"{sql}{end}\n"
    return f"{sql};\n"
