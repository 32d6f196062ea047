"""MySQL's client/server protocol, as far as a tap must follow it."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from harness.engines.tap import statements
from harness.engines.tap.watcher import Watcher
from harness.engines.tap.wire import Conversation, Effect, End, Request

FULL_PACKET = 2**24 - 1
# Compression, TLS, optional metadata, zstd and query attributes: each would hide or move what we read.
_WITHHELD = 1 << 5 | 1 << 11 | 1 << 25 | 1 << 26 | 1 << 27
_NO_EXTENSIONS = bytes(4)  # MariaDB lists its own, such as cached metadata, in bytes that MySQL leaves zero
_TLS, _NO_EOF = 1 << 11, 1 << 24
IN_TRANSACTION, MORE_RESULTS, _CURSOR_EXISTS = 1, 8, 64
QUERY, FIELD_LIST, CHANGE_USER, PREPARE, EXECUTE, FETCH = 3, 4, 17, 22, 23, 28
UNANSWERED = (1, 24, 25)  # quit, long data, and closing a statement
OK, LOCAL_FILE, EOF, ERROR = b"\x00", b"\xfb", b"\xfe", b"\xff"

_COUNTED = ("INSERT", "UPDATE", "DELETE", "REPLACE", "LOAD", "WITH")
_COMMITTING = ("COMMIT", "BEGIN", "START", "LOCK")
_RUN_OTHER_STATEMENTS = (("BEGIN", "NOT"), ("SET", "STATEMENT"))  # MariaDB's
_QUIET = ("SET", "USE", "UNLOCK", "SAVEPOINT", "RELEASE", "PREPARE", "DEALLOCATE", "ANALYZE", "FLUSH")


@dataclass(frozen=True)
class _Result:
    status: int | None  # None for an error
    affected: int | None = None  # None for rows


class MysqlConversation(Conversation):
    dialect = "mysql"

    def __init__(self, client: End, server: End, watcher: Watcher) -> None:
        super().__init__(client, server, watcher)
        self._has_eof = True
        self._command, self._request = 0, Request("", None)
        self._prepared: dict[bytes, str] = {}
        self._is_mid_request = True  # the client is logging in, or sending a file
        self._held = self._last_packet = b""

    def _pass_on_log_in(self) -> None:
        number, response = read_payload(self.client)
        if (abilities := int.from_bytes(response[:4], "little")) & _TLS:
            raise EOFError
        self._has_eof = not abilities & _NO_EOF
        changed = bytearray((abilities & ~_WITHHELD).to_bytes(4, "little") + response[4:])
        changed[28:32] = _NO_EXTENSIONS
        self.server.write(packets(number, bytes(changed)))

    def upstream(self) -> None:
        self._pass_on_log_in()
        while True:
            number, payload = read_payload(self.client)
            if payload and not self._is_mid_request:
                self.await_answer()
                payload = self._asked(payload)
            self.server.write(packets(number, payload))

    def _asked(self, payload: bytes) -> bytes:
        command, text = payload[0], payload[1:].decode(errors="surrogateescape")
        if command in UNANSWERED:
            return payload
        if command == EXECUTE:
            text = self._prepared.get(payload[1:5], "")
        request = self.request(text) if command in (QUERY, EXECUTE) else Request(text, None)
        if command == QUERY and (start := self.cut(request)) is not None:
            request, payload = Request(start, request.spot), payload[:1] + start.encode(errors="surrogateescape")
        self._command, self._request, self._is_mid_request = command, request, command == CHANGE_USER
        self.is_answered.clear()
        return payload

    def downstream(self) -> None:
        number, greeting = read_payload(self.server)
        self.client.write(packets(number, offering_less(greeting)))
        self._log_in(self._next())
        while True:
            self._release()
            first = self._next()
            if self.is_answered.is_set():  # nothing was asked: the server says why it hangs up
                continue
            in_transaction = False
            if self._command in (QUERY, EXECUTE):
                results = list(self._results(first))
                in_transaction = self._ran(self._request, results)
                if results[-1].status is None:
                    self.refused(self._request, error_in(self._last_packet), len(results) - 1)
            elif self._command == PREPARE and first[:1] == ERROR:
                self.refused(self._request, error_in(first))
            elif self._command == CHANGE_USER:
                self._log_in(first)
            elif self._command == PREPARE and first[:1] == OK:
                self._note_prepared(first, self._request.text)
            elif self._command in (FIELD_LIST, FETCH):
                self._rows(first)
            self.finish(in_transaction=in_transaction)

    def _note_prepared(self, answer: bytes, text: str) -> None:
        self._prepared[answer[1:5]] = text
        for count in (answer[5:7], answer[7:9]):
            self._definitions(int.from_bytes(count, "little"))

    def _next(self) -> bytes:
        """The client gets each packet only when we ask for another, so the last of an answer can be kept back."""
        self._release()
        number, payload = read_payload(self.server)
        self._held, self._last_packet = packets(number, payload), payload
        return payload

    def _release(self) -> None:
        self.client.write(self._held)
        self._held = b""

    def _log_in(self, answer: bytes) -> None:
        while answer[:1] not in (OK, ERROR):
            answer = self._next()
        if answer[:1] == OK:
            self.is_in = True
        else:
            self.watcher.refused("", error_in(answer))
        self._is_mid_request = False

    def _results(self, packet: bytes) -> Iterator[_Result]:
        while True:
            if packet[:1] == LOCAL_FILE:
                packet = self._after_file()
            if packet[:1] in (OK, ERROR):
                result = _ok(packet) if packet[:1] == OK else _Result(None)
            else:
                status = self._definitions(encoded_length(packet, 0)[0])
                result = _Result(status if status & _CURSOR_EXISTS else self._rows(self._next()))
            yield result
            if not (result.status or 0) & MORE_RESULTS:
                return
            packet = self._next()

    def _after_file(self) -> bytes:
        """The server's answer, once the client has sent the file that it asked for."""
        self._is_mid_request = True
        packet = self._next()
        self._is_mid_request = False
        return packet

    def _definitions(self, count: int) -> int:
        """Returns the status that follows them, if any does."""
        for _ in range(count):
            self._next()
        return int.from_bytes(self._next()[3:5], "little") if count and self._has_eof else 0

    def _rows(self, packet: bytes) -> int | None:
        while packet[:1] != ERROR:
            if packet[:1] == EOF and len(packet) < FULL_PACKET:
                return int.from_bytes(packet[3:5], "little") if self._has_eof else _ok(packet).status
            packet = self._next()
        return None

    def _ran(self, request: Request, results: list[_Result]) -> bool:
        """Returns whether a transaction is open."""
        is_many = len(results) > 1 and self._command == QUERY
        parts = self.parts(request) if is_many and request.spot else [request.text]
        ran = list(self._by_statement(parts, results))
        self.watcher.ran(request.text, time.monotonic() - request.sent, len(ran) if request.spot else len(results))
        for position, (text, result) in enumerate(ran, 1):
            if result.status is not None:
                inside = position if position < len(parts) else None
                self.note(request, text, self._effect(request, text, result), inside)
                if not result.status & IN_TRANSACTION:
                    self.note(request, text, "commit", inside)
        return bool((results[-1].status or 0) & IN_TRANSACTION)

    def _by_statement(self, parts: list[str], results: list[_Result]) -> Iterator[tuple[str, _Result]]:
        """A procedure may send rows before its own result."""
        left = list(reversed(results))
        for position, text in enumerate(parts, 1):
            is_call = statements.head(text, self.dialect)[:1] == ["CALL"]
            while len(left) > 1 and (position == len(parts) or (is_call and left[-1].affected is None)):
                left.pop()
            if left:
                yield text, left.pop()

    def _effect(self, request: Request, text: str, result: _Result) -> Effect:
        if request.spot is None or statements.only_reads(text, self.dialect, self.watcher.routines):
            return "read"
        verb, *rest = statements.head(text, self.dialect) or [""]
        if (verb, *rest[:1]) in _RUN_OTHER_STATEMENTS:
            return "wrote"
        if verb in _COMMITTING:
            return "commit"
        if verb == "ROLLBACK":
            return None if "TO" in rest else "rollback"
        if verb in _QUIET or "TEMPORARY" in rest[:1]:
            return None
        return "read" if verb in _COUNTED and result.affected == 0 else "wrote"


def read_payload(end: End) -> tuple[int, bytes]:
    """A payload, and the number of its first packet."""
    header = end.read(4)
    payload = end.read(int.from_bytes(header[:3], "little"))
    return header[3], payload + read_payload(end)[1] if len(payload) == FULL_PACKET else payload


def packets(number: int, payload: bytes) -> bytes:
    start = payload[:FULL_PACKET]
    first = len(start).to_bytes(3, "little") + bytes([number % 256]) + start
    return first + packets(number + 1, payload[FULL_PACKET:]) if len(start) == FULL_PACKET else first


def offering_less(greeting: bytes) -> bytes:
    if greeting[:1] == ERROR:
        return greeting
    changed, low = bytearray(greeting), greeting.index(b"\0") + 14
    for position, withheld in zip((low, low + 1, low + 5, low + 6), _WITHHELD.to_bytes(4, "little"), strict=True):
        changed[position] &= ~withheld
    changed[low + 14 : low + 18] = _NO_EXTENSIONS
    return bytes(changed)


def encoded_length(packet: bytes, start: int) -> tuple[int, int]:
    """A length-encoded integer, and where it ends."""
    size = {0xFC: 2, 0xFD: 3, 0xFE: 8}.get(packet[start], 0)
    value = int.from_bytes(packet[start + 1 : start + 1 + size], "little") if size else packet[start]
    return value, start + 1 + size


def _ok(packet: bytes) -> _Result:
    affected, end = encoded_length(packet, 1)
    _, end = encoded_length(packet, end)
    return _Result(int.from_bytes(packet[end : end + 2], "little"), affected)


def error_in(packet: bytes) -> str:
    """Its message follows its number and, with a # before it, its SQL state."""
    return packet[9 if packet[3:4] == b"#" else 3 :].decode(errors="replace")
