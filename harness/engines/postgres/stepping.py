"""Pass a subject's statements to PostgreSQL one at a time, each in a transaction that stays open for questions.

A statement in autocommit has let go of its locks before its answer comes. So we open a transaction where the server
would have opened an implicit one, and end it where the server would have.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Protocol

from harness.engines.postgres.wire import PostgresConversation, decoded, message, read_message
from harness.engines.session import DatabaseError
from harness.engines.tap import statements
from harness.engines.tap.watcher import Watcher
from harness.engines.tap.wire import End, SteppedConversation

Message = tuple[bytes, bytes]

REPORT = "HL001"  # the SQLSTATE of the notices that are meant for us

_SYNC: Message = (b"S", b"")
_OURS = b"upgrade_harness\0"  # our statement and portal have a name, so that the subject's unnamed ones survive
_CLOSE_OURS: list[Message] = [(b"C", b"P" + _OURS), (b"C", b"S" + _OURS)]
_CONTROL = ("BEGIN", "START", "COMMIT", "END", "ROLLBACK", "ABORT", "SAVEPOINT", "RELEASE")
_IN_A_TRANSACTION, _CANNOT_COMMIT = "25001", "2D000"
_NEEDS_NO_REPLY = (0, 12)  # of the authentication messages: success, and SASL's last
_IDLE, _OPEN = b"I", b"T"


@dataclass(frozen=True)
class ClientStatement:
    text: str
    types: bytes = bytes(2)  # of its parameters, as in a Parse message
    values: bytes = bytes(4)  # their formats and values, as in a Bind message
    bind: bytes = b""  # the whole of that message


_NO_STATEMENT = ClientStatement("")


@dataclass(frozen=True)
class Answer:
    messages: list[Message]

    def fields(self, kind: bytes) -> list[dict[bytes, str]]:
        """Of its errors or its notices."""
        return [_fields(body) for each, body in self.messages if each == kind]

    @property
    def error(self) -> dict[bytes, str]:
        return next(iter(self.fields(b"E")), {})


class Inspector(Protocol):
    def inspect(self, statement: ClientStatement, run: Callable[[], Answer]) -> Answer:
        """Call `run` once. A transaction is open."""

    def inspect_alone(self, statement: ClientStatement, run: Callable[[], Answer]) -> Answer:
        """Likewise, for a statement that cannot run inside a transaction."""

    def forget(self) -> None:
        """The transaction has ended, or a part of it was undone."""


class PostgresStepper(SteppedConversation, PostgresConversation):
    def __init__(
        self, client: End, server: End, watcher: Watcher, inspector: Callable[["PostgresStepper"], Inspector]
    ) -> None:
        super().__init__(client, server, watcher)
        self._inspector = inspector(self)
        self._status = _IDLE
        self._is_our_transaction = False
        self._has_run = False  # a statement, in our transaction
        self._prepared: dict[bytes, ClientStatement] = {}
        self._portals: dict[bytes, ClientStatement] = {}

    @property
    def is_in_transaction(self) -> bool:
        return self._status == _OPEN

    @property
    def has_failed_transaction(self) -> bool:
        return self._status not in (_IDLE, _OPEN)

    def ask(self, sql: str, parameters_of: ClientStatement = _NO_STATEMENT) -> str:
        """The one value that it gives, if any. The subject hears nothing of it."""
        parse = _OURS + sql.encode(errors="surrogateescape") + b"\0" + parameters_of.types
        bind = _OURS + _OURS + parameters_of.values + bytes(2)
        answer = self._exchange([*_CLOSE_OURS, (b"P", parse), (b"B", bind), (b"E", _OURS + bytes(4)), *_CLOSE_OURS])
        self._tell([each for each in answer.messages if each[0] in b"SA"])  # a changed setting, or a notification
        if answer.error:
            raise DatabaseError(answer.error[b"M"])
        return next((body[6:].decode(errors="replace") for kind, body in answer.messages if kind == b"D"), "")

    @contextmanager
    def undone(self) -> Iterator[None]:
        """Neither an error nor a setting outlasts the block."""
        self._exchange(_extended("SAVEPOINT upgrade_harness"))
        try:
            yield
        finally:
            self._exchange(_extended("ROLLBACK TO upgrade_harness", "RELEASE upgrade_harness"))

    def upstream(self) -> None:
        self._start_up()
        self._log_in()
        waiting: list[Message] = []
        while True:
            kind, body = self._hear_client()
            if kind == b"X":
                self.server.write(message(kind, body))
                return
            if kind in b"dcf":  # what is left of a COPY that failed
                continue
            if self._has_failed and kind != b"S":  # as the server would, skip all up to the next Sync
                continue
            if kind in b"PBDC":
                self._remember(kind, body)
                waiting.append((kind, body))
                continue
            if kind == b"E":
                self._run(self._portals.get(body.partition(b"\0")[0], _NO_STATEMENT), [*waiting, (kind, body)])
            else:
                self._pass_on(waiting)
            waiting = []
            if kind == b"Q":
                self._run_each(decoded(body[:-1]))
            elif kind == b"F":
                self._pass_on([(kind, body)])
            if kind in b"QSF":
                self._end_request()

    def _log_in(self) -> None:
        while not self.is_in:
            self.server.flush()
            kind, body = read_message(self.server)
            self.client.write(message(kind, body))
            if kind == b"R" and int.from_bytes(body[:4]) not in _NEEDS_NO_REPLY:
                self.server.write(message(*self._hear_client()))
            self.is_in = kind == b"Z"

    def _hear_client(self) -> Message:
        self.client.flush()
        return read_message(self.client)

    def _remember(self, kind: bytes, body: bytes) -> None:
        if kind == b"P":
            name, text, types = body.split(b"\0", 2)
            self._prepared[name] = ClientStatement(decoded(text), types)
        elif kind == b"B":
            portal, name, rest = body.split(b"\0", 2)
            self._portals[portal] = replace(
                self._prepared.get(name, _NO_STATEMENT), values=_parameters(rest), bind=body
            )

    def _pass_on(self, messages: Sequence[Message]) -> None:
        if any(kind == b"B" for kind, _ in messages):  # a portal lasts only as long as its transaction
            self._begin()
        if messages:
            self._answer("", self._exchange(messages))

    def _run_each(self, text: str) -> None:
        parts = self.statements_of(text)
        for part in parts:
            if not self._has_failed:
                query = (b"Q", part.encode(errors="surrogateescape") + b"\0")
                self._run(ClientStatement(part), [query], may_run_alone=len(parts) == 1)

    def _run(self, statement: ClientStatement, messages: Sequence[Message], *, may_run_alone: bool = True) -> None:
        verb = statements.verb(statement.text, self.dialect)
        self.watcher.routines |= statements.routine_made(statement.text, self.dialect)
        if verb in _CONTROL or self.has_failed_transaction:
            self._answer(statement.text, self._control(verb, messages))
            return
        self._begin()
        is_first = self._is_our_transaction and not self._has_run
        self._has_run = True
        answer = self._inspector.inspect(statement, lambda: self._exchange(messages))
        if is_first and may_run_alone and answer.error.get(b"C") in (_IN_A_TRANSACTION, _CANNOT_COMMIT):
            self._end_our_transaction()
            answer = self._inspector.inspect_alone(statement, lambda: self._run_again(statement, messages))
        self._answer(statement.text, answer)

    def _run_again(self, statement: ClientStatement, messages: Sequence[Message]) -> Answer:
        """What was prepared has outlasted the rollback, and the portal has not."""
        parsed = [body.partition(b"\0")[0] for kind, body in messages if kind == b"P"]
        self._exchange([(b"C", b"S" + name + b"\0") for name in parsed])
        if not statement.bind or (b"B", statement.bind) in messages:
            return self._exchange(messages)
        answer = self._exchange([(b"B", statement.bind), *messages])
        return Answer([each for each in answer.messages if each[0] != b"2"])  # the client has heard that it is bound

    def _control(self, verb: str, messages: Sequence[Message]) -> Answer:
        answer = self._exchange(messages)
        if verb not in ("SAVEPOINT", "RELEASE", "BEGIN", "START"):
            self._inspector.forget()
        if self._is_our_transaction and (verb in ("BEGIN", "START") or self._status == _IDLE):
            self._is_our_transaction = False
            return Answer([each for each in answer.messages if each[0] != b"N"])  # it warns of our BEGIN
        return answer

    def _begin(self) -> None:
        if self._status == _IDLE:
            self.ask("BEGIN")
            self._is_our_transaction, self._has_run = True, False

    def _end_our_transaction(self) -> None:
        if self._is_our_transaction:
            self._is_our_transaction = False
            answer = self._exchange(_extended("COMMIT"))  # which rolls back one that has failed
            self._tell([each for each in answer.messages if each[0] in b"ENSA"])
            self._inspector.forget()

    def _end_request(self) -> None:
        self._end_our_transaction()
        self._has_failed = False
        self.client.write(message(b"Z", self._status))

    def _answer(self, text: str, answer: Answer) -> None:
        if answer.error:
            self._has_failed = True
            self.watcher.refused(text, answer.error[b"M"])
        self._tell(answer.messages)

    def _tell(self, messages: Sequence[Message]) -> None:
        for kind, body in messages:
            if kind != b"N" or _fields(body).get(b"C") != REPORT:
                self.client.write(message(kind, body))

    def _exchange(self, messages: Sequence[Message]) -> Answer:
        ending = [] if messages and messages[-1][0] in b"QF" else [_SYNC]
        self._send([*messages, *ending])
        heard: list[Message] = []
        while True:
            kind, body = read_message(self.server)
            if kind == b"Z":
                self._status = body
                return Answer(heard)
            heard.append((kind, body))
            if kind == b"G":
                self._tell(heard)
                heard = []
                self._pass_on_rows()
                self._send(ending)  # during a COPY, the server ignored the first

    def _pass_on_rows(self) -> None:
        kind = b"d"
        while kind not in b"cf":
            kind, body = self._hear_client()
            if kind in b"dcf":
                self.server.write(message(kind, body))

    def _send(self, messages: Sequence[Message]) -> None:
        for each in messages:
            self.server.write(message(*each))
        self.server.flush()


def _extended(*commands: str) -> list[Message]:
    messages = list(_CLOSE_OURS)
    for sql in commands:
        messages += [(b"P", _OURS + sql.encode() + bytes(3)), (b"B", _OURS + _OURS + bytes(6))]
        messages += [(b"E", _OURS + bytes(4)), *_CLOSE_OURS]
    return messages


def _fields(body: bytes) -> dict[bytes, str]:
    return {field[:1]: decoded(field[1:]) for field in body.split(b"\0")}


def _parameters(bound: bytes) -> bytes:
    """The end of a Bind message, without the formats of the results."""
    formats_end = 2 + 2 * int.from_bytes(bound[:2])
    end = formats_end + 2
    for _ in range(int.from_bytes(bound[formats_end:end])):
        end += 4 + max(int.from_bytes(bound[end : end + 4], signed=True), 0)
    return bound[:end]
