"""Send the rows that follow a dump's COPY ... FROM STDIN."""

import re
import selectors
from collections.abc import Iterator

from harness.engines.base import Session
from harness.engines.script import Script, Statement

_END_OF_LINE = re.compile(r"[^\S\n]*(--.*)?(\n|\Z)")
_END_OF_ROWS = re.compile(r"\\\.(?<![^\n]\\\.)\r*(\n|\Z)")  # its line's start is tested second, which is faster


def copy_in(session: Session, statement: Statement, script: Script) -> None:
    wire = session.connection.pgconn
    with (
        session.engine.translating_errors(),
        session.connection.cursor() as cursor,
        cursor.copy(statement.encoded) as copy,
        selectors.DefaultSelector() as socket,
    ):
        socket.register(wire.socket, selectors.EVENT_WRITE)
        for text in _rows(script):
            copy.write(text.encode(errors="surrogateescape"))
            while wire.flush():  # libpq would hold in memory all that the server has not yet taken
                socket.select(timeout=1)


def _rows(script: Script) -> Iterator[str]:
    reader = script.reader
    if not reader.take(_END_OF_LINE):
        raise script.error(script.line, "the rows of a COPY must start on the next line.")
    while reader.has_more():
        start, end = reader.position, reader.find(_END_OF_ROWS)
        yield reader.text[start : end.start() if end else None]
        if end:
            return
    raise script.cut_short("the rows of a COPY do not end")
