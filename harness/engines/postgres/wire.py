"""PostgreSQL's frontend/backend protocol, as far as a tap must follow it."""

import time
from collections import deque

from harness.engines.tap import statements
from harness.engines.tap.watcher import Watcher
from harness.engines.tap.wire import Conversation, Effect, End, Request

_ENCRYPTION_REQUESTS = (80877103, 80877104)  # TLS and GSS
_CANCEL_REQUEST = 80877102
_LONGEST_STARTUP = 10_000
_MID_REQUEST = b"dcfpHX"  # COPY's rows and their end, a password, Flush and Terminate
_COUNTED = ("INSERT", "UPDATE", "DELETE", "MERGE", "COPY")
_QUIET = (
    *("BEGIN", "START", "SAVEPOINT", "RELEASE", "SET", "RESET", "DISCARD", "PREPARE", "DEALLOCATE", "LOCK"),
    *("DECLARE", "MOVE", "CLOSE", "LISTEN", "UNLISTEN", "NOTIFY", "ANALYZE", "VACUUM", "CHECKPOINT", "LOAD"),
)
_AFTER_AN_EARLIER_ERROR = "25P02"
_FAILED = "failed"  # stands where a statement's tag would


class PostgresConversation(Conversation):
    dialect = "postgres"

    def __init__(self, client: End, server: End, watcher: Watcher) -> None:
        super().__init__(client, server, watcher)
        self._query: Request | None = None  # a simple one, which may hold many statements
        self._tags: list[str] = []
        self._executing: deque[Request] = deque()
        self._last_answer = 0.0
        self._has_failed = False
        self._last_parsed = ""

    def upstream(self) -> None:
        self._start_up()
        prepared: dict[bytes, str] = {}
        portals: dict[bytes, str] = {}
        while True:
            kind, body = read_message(self.client)
            if kind not in _MID_REQUEST:
                self.await_answer()
            if kind == b"P":
                name, text, _ = body.split(b"\0", 2)
                prepared[name] = self._last_parsed = decoded(text)
            elif kind == b"B":
                portal, name, _ = body.split(b"\0", 2)
                portals[portal] = prepared.get(name, "")
            elif kind == b"E":
                self._executing.append(request := self.request(portals.get(body.partition(b"\0")[0], "")))
                if self.cut(request) is not None:
                    self.server.write(message(kind, body))
                    kind, body = b"S", b""
            elif kind == b"Q":
                self._query = self.request(decoded(body[:-1]))
                if (start := self.cut(self._query)) is not None:
                    self._query = Request(start, self._query.spot)
                    body = start.encode(errors="surrogateescape") + b"\0"
            if kind in b"QSF":
                self.is_answered.clear()
            self.server.write(message(kind, body))

    def _start_up(self) -> None:
        while True:
            size = self.client.read(4)
            if not 8 <= int.from_bytes(size) <= _LONGEST_STARTUP:  # it began with TLS
                raise EOFError
            body = self.client.read(int.from_bytes(size) - 4)
            if int.from_bytes(body[:4]) not in _ENCRYPTION_REQUESTS:
                self.is_in = int.from_bytes(body[:4]) == _CANCEL_REQUEST
                self.server.write(size + body)
                return
            self.client.connection.sendall(b"N")

    def downstream(self) -> None:
        while True:
            kind, body = read_message(self.server)
            if kind == b"E":
                self._note_error({field[:1]: decoded(field[1:]) for field in body.split(b"\0")})
            if kind in b"CEIs":
                self._completed({b"C": decoded(body[:-1]), b"E": _FAILED, b"I": "", b"s": "SELECT"}[kind])
            elif kind == b"G" and not self._query:  # the server ignored the Sync, and awaits another after the rows
                self.is_answered.set()
            elif kind == b"Z":
                self._ready(in_transaction=body != b"I")
            self.client.write(message(kind, body))

    def _note_error(self, fields: dict[bytes, str]) -> None:
        if fields.get(b"C") == _AFTER_AN_EARLIER_ERROR:
            return
        request = self._executing[0] if self._executing else Request(self._last_parsed, None)
        statement = 0
        if self._query:
            request, statement = self._query, len(self._tags)
            if fields.get(b"P", "").isdecimal():  # a syntax error comes before any statement has run
                statement = sum(end < int(fields[b"P"]) for end in statements.ends(request.text, self.dialect))
        self.refused(request, fields.get(b"M", ""), statement)

    def _completed(self, tag: str) -> None:
        self._has_failed |= tag == _FAILED
        if self._query:
            self._tags += filter(None, [tag])
        elif self._executing:
            request, now = self._executing.popleft(), time.monotonic()
            self.watcher.ran(request.text, now - max(request.sent, self._last_answer), bool(tag))
            self._last_answer = now
            self.note(request, request.text, self._effect(request, request.text, tag), 1)

    def _ready(self, *, in_transaction: bool) -> None:
        query, tags, has_failed = self._query, self._tags, self._has_failed
        self.is_in, self._query, self._tags, self._has_failed = True, None, [], False
        self._executing.clear()  # after an error, the server skipped them
        if query and tags:
            self.watcher.ran(query.text, time.monotonic() - query.sent, len(tags))
            parts = self.parts(query) if len(tags) > 1 and query.spot else [query.text]
            is_split = len(parts) == len(tags) or (has_failed and len(parts) > len(tags))
            for position, tag in enumerate(tags, 1):
                text = parts[position - 1] if is_split else query.text
                is_inside = is_split and position < len(parts)
                self.note(query, text, self._effect(query, text, tag), position if is_inside else None)
        if not in_transaction:
            self.note(Request("", None), "", "rollback" if has_failed else "commit")
        self.finish(in_transaction=in_transaction)

    def _effect(self, request: Request, text: str, tag: str) -> Effect:
        verb = tag.partition(" ")[0]
        if verb in ("", _FAILED, *_QUIET):
            return None
        if request.spot is None:
            return "read"
        if verb == "COMMIT":
            return "commit"
        if verb == "ROLLBACK":
            return None if "TO" in statements.head(text, self.dialect) else "rollback"
        is_idle = verb in _COUNTED and tag.endswith(" 0") and statements.head(text, self.dialect)[:1] != ["WITH"]
        return "read" if is_idle or statements.only_reads(text, self.dialect, self.watcher.routines) else "wrote"


def read_message(end: End) -> tuple[bytes, bytes]:
    header = end.read(5)
    return header[:1], end.read(max(int.from_bytes(header[1:]) - 4, 0))


def message(kind: bytes, body: bytes) -> bytes:
    return kind + (len(body) + 4).to_bytes(4) + body


def decoded(text: bytes) -> str:
    return text.decode(errors="surrogateescape")
