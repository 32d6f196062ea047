"""Where a dump still holds a value that a mask replaced.

Statements are searched as they are written. The rows of tables are searched once the dump has been restored, for only
then is it plain which column a value is in, and so which values are stand-ins.
"""

import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import closing

from harness.engines import Session
from harness.engines.dumping import Dumper, Masks, RowText
from harness.run.recording.masked_values import MaskedValues, texts_of
from harness.schema import Table

_NAME = r"""(?:"[^"\n]*"|`[^`\n]*`|[\w.$])+"""
# How a statement starts, up to the name of its object. It stops short of any value.
_HEADING = re.compile(
    rf"""^(?:
        (?:CREATE|ALTER|COMMENT\ ON)(?:\ +[A-Z][A-Z=]*(?=\ ))*\ +{_NAME}
        | (?:COPY|INSERT\ INTO)\ {_NAME}
        | SELECT\ pg_catalog\.(?:setval|lo_open)\('[^'\n]*'
    )""",
    re.MULTILINE | re.VERBOSE,
)
_QUOTED_OR_COMMENT = re.compile(
    r"""'([^']*(?:''[^']*)*)' | --(.*) | /\*((?s:.*?))(?:\*/|\Z) | "(?P<name_or_text>[^"]*)" """, re.VERBOSE
)


class LeftoverSearch:
    def __init__(self, original: Dumper, masks: Masks) -> None:
        self.original, self.masks = original, masks
        self._values = MaskedValues()
        self._in_statements: dict[str, str] = {}  # a warning for each place
        self._names = {name.lower() for name in original.catalog.tables}
        for table in original.catalog.tables.values():
            self._names.update(column.name.lower() for column in table.columns)

    def close(self) -> None:
        self._values.close()

    def searching(self, pieces: Iterable[str]) -> Iterator[str]:
        """Passes on the pieces of the dump, unchanged."""
        self._collect_masked_values()
        line = 1
        for piece in pieces:
            if self.masks.columns and not isinstance(piece, RowText):
                self._search_statements(piece, line)
            line += piece.count("\n")
            yield piece

    def warnings(self, restored: Session) -> Iterator[str]:
        if self.masks.columns:
            for table in self.original.tables_with_rows():
                yield from self._search_rows(restored, table)
        yield from self._in_statements.values()

    def _collect_masked_values(self) -> None:
        for table in self.original.tables_with_rows():
            names = sorted(self.masks.columns.get(table.name, ()))
            for name, value in _fields(self.original.session, table, names):
                self._values.add(value, f"{table.name}.{name}")

    def _search_rows(self, restored: Session, table: Table) -> Iterator[str]:
        masked = self.masks.columns.get(table.name, ())
        names = [name for name in self.original.written_columns(table) if name not in masked]
        sources: dict[str, str] = {}
        for name, value in _fields(restored, table, names):
            if name not in sources and (source := self._source_of_value(value)):
                sources[name] = source
        for name, source in sources.items():
            column = f"{table.name}.{name}"
            advice = (
                f"Add --mask {shlex.quote(column)}" if table.column(name) else "Change it in a copy, and record that."
            )
            yield f"{column} repeats values of a masked column, {source}, and is not masked. {advice}"

    def _source_of_value(self, value: object) -> str | None:
        for text in texts_of(value):
            if source := self._values.column_found_in(text):
                return source
        return None

    def _search_statements(self, piece: str, line: int) -> None:
        dump_name = self.original.session.engine.dump_name
        for heading, statement in _statements(piece):
            if heading not in self._in_statements and (source := self._source_of_statement(statement)):
                place = f"the statement at line {line} of {dump_name}"
                if heading and not self._values.column_found_in(heading):  # an object may be named after a value
                    place += f", which starts {' '.join(heading.split())},"
                is_one_of_many_rows = heading.startswith("INSERT") and statement == piece
                self._in_statements[heading if is_one_of_many_rows else place] = (
                    f"{place} repeats a value of a masked column, {source}. Change it in a copy, and record that."
                )
            line += statement.count("\n")

    def _source_of_statement(self, statement: str) -> str | None:
        statement = self.original.searchable(statement)
        if source := self._values.column_found_in(statement, lone_words=False):
            return source
        for found in _QUOTED_OR_COMMENT.finditer(statement):
            text = next(group for group in found.groups() if group is not None)
            if found["name_or_text"] and text.lower() in self._names:
                continue
            if source := self._values.column_equal_to(text) or self._values.column_found_in(text):
                return source
        return None


def _fields(session: Session, table: Table, names: list[str]) -> Iterator[tuple[str, object]]:
    if names:
        with closing(session.stream(f"SELECT {session.names(names)} FROM {table.source}")) as rows:
            for row in rows:
                yield from zip(names, row, strict=True)


def _statements(piece: str) -> Iterator[tuple[str, str]]:
    """All of the piece, cut where a heading starts a line. Each part comes with its heading, if it has one."""
    heading, start = "", 0
    for found in _HEADING.finditer(piece):
        yield heading, piece[start : found.start()]
        heading, start = found[0], found.start()
    yield heading, piece[start:]
