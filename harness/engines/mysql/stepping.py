"""Pass a subject's statements to MySQL one at a time, so that each can be tried in another form first."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from harness.engines.mysql import wire
from harness.engines.mysql.wire import MysqlConversation, encoded_length, error_in, packets, read_payload
from harness.engines.session import DatabaseError
from harness.engines.tap.watcher import Watcher
from harness.engines.tap.wire import End, SteppedConversation

_FAST_LOG_IN = b"\x01\x03"  # the server goes on without a reply
_QUIT = 1
_NULL = 0xFB


@dataclass(frozen=True)
class Answer:
    payloads: list[bytes]

    @property
    def error(self) -> int | None:
        last = self.payloads[-1]
        return int.from_bytes(last[1:3], "little") if last[:1] == wire.ERROR else None

    @property
    def affected(self) -> int:
        last = self.payloads[-1]
        return encoded_length(last, 1)[0] if last[:1] == wire.OK else 0


class Inspector(Protocol):
    def inspect(self, text: str, run: Callable[[], Answer]) -> Answer:
        """Call `run`, or give the answer to a statement that does the same."""


class MysqlStepper(SteppedConversation, MysqlConversation):
    def __init__(
        self, client: End, server: End, watcher: Watcher, inspector: Callable[["MysqlStepper"], Inspector]
    ) -> None:
        super().__init__(client, server, watcher)
        self._inspector = inspector(self)
        self._heard: list[bytes] = []
        self._number = 0  # of the next packet to the client
        self._server_number = 0  # of the last packet from the server

    def query(self, sql: str) -> Answer:
        return self._exchange(bytes([wire.QUERY]) + sql.encode(errors="surrogateescape"))

    def ask(self, sql: str) -> list[list[str]]:
        """Its rows, with NULL as empty text. The subject hears nothing of it."""
        answer = self.query(sql)
        if answer.error:
            raise DatabaseError(error_in(answer.payloads[-1]))
        columns = encoded_length(answer.payloads[0], 0)[0]
        return [_values(row) for row in answer.payloads[1 + columns + self._has_eof : -1]]

    def upstream(self) -> None:
        number, greeting = read_payload(self.server)
        self.client.write(packets(number, wire.offering_less(greeting)))
        self.client.flush()
        self._pass_on_log_in()
        self._finish_log_in()
        while True:
            number, payload = self._hear_client()
            self._number = number + 1 + len(payload) // wire.FULL_PACKET
            command = payload[0]
            if command == wire.QUERY:
                self._run_each(payload[1:].decode(errors="surrogateescape"))
            elif command == wire.EXECUTE:
                self._run(self._prepared.get(payload[1:5], ""), payload)
            elif command == _QUIT:  # some clients then wait for the server to hang up
                self.server.write(packets(0, payload))
                return
            elif command in (*wire.UNANSWERED, wire.CHANGE_USER):
                self.server.write(packets(0, payload))
                if command == wire.CHANGE_USER:
                    self._finish_log_in()
            else:
                self._tell(self._exchange(payload).payloads)

    def _hear_client(self) -> tuple[int, bytes]:
        self.client.flush()
        return read_payload(self.client)

    def _finish_log_in(self) -> None:
        while True:
            self.server.flush()
            number, payload = read_payload(self.server)
            self.client.write(packets(number, payload))
            if payload[:1] in (wire.OK, wire.ERROR):
                self.is_in |= payload[:1] == wire.OK
                return
            if payload != _FAST_LOG_IN:
                self.server.write(packets(*self._hear_client()))

    def _run_each(self, text: str) -> None:
        parts = self.statements_of(text)
        for position, part in enumerate(parts, 1):
            payload = bytes([wire.QUERY]) + part.encode(errors="surrogateescape")
            if self._run(part, payload, has_more=position < len(parts)).error:
                return

    def _run(self, text: str, payload: bytes, *, has_more: bool = False) -> Answer:
        answer = self._inspector.inspect(text, lambda: self._exchange(payload))
        *start, last = answer.payloads
        if answer.error:
            self.watcher.refused(text, error_in(last))
        elif has_more:
            last = self._announcing_more(last)
        self._tell([*start, last])
        return answer

    def _announcing_more(self, last: bytes) -> bytes:
        status = 3
        if last[:1] == wire.OK or not self._has_eof:
            status = encoded_length(last, encoded_length(last, 1)[1])[1]
        changed = bytearray(last)
        changed[status] |= wire.MORE_RESULTS
        return bytes(changed)

    def _tell(self, payloads: list[bytes]) -> None:
        for payload in payloads:
            self.client.write(packets(self._number, payload))
            self._number += 1 + len(payload) // wire.FULL_PACKET

    def _exchange(self, payload: bytes) -> Answer:
        self.server.write(packets(0, payload))
        self._heard = []
        command, first = payload[0], self._next()
        if command in (wire.QUERY, wire.EXECUTE):
            list(self._results(first))
        elif command == wire.PREPARE and first[:1] == wire.OK:
            self._note_prepared(first, payload[1:].decode(errors="surrogateescape"))
        elif command in (wire.FIELD_LIST, wire.FETCH):
            self._rows(first)
        return Answer(self._heard)

    def _next(self) -> bytes:
        self.server.flush()
        self._server_number, payload = read_payload(self.server)
        self._heard.append(payload)
        return payload

    def _after_file(self) -> bytes:
        self._tell(self._heard)
        self._heard = []
        shift = self._server_number + 1 - self._number
        while True:
            number, payload = self._hear_client()
            self.server.write(packets(number + shift, payload))
            if not payload:
                self._number = number + 1
                return self._next()


def _values(row: bytes) -> list[str]:
    values, start = [], 0
    while start < len(row):
        size, start = (0, start + 1) if row[start] == _NULL else encoded_length(row, start)
        values.append(row[start : start + size].decode(errors="surrogateescape"))
        start += size
    return values
