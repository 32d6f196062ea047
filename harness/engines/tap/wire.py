"""A loopback proxy in front of a server. Each engine's conversation follows its own protocol."""

import logging
import select
import socket
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Literal

from harness.engines.tap import statements
from harness.engines.tap.observer import Cut, Observer, StoppedError
from harness.engines.tap.watcher import Watcher

logger = logging.getLogger(__name__)

Effect = Literal["read", "wrote", "commit", "rollback", None]

_CHUNK = 2**16
_SECONDS_TO_HANG_UP = 2


class End:
    """One side's socket. What was said to the other side goes out before this one is waited for."""

    other: "End"

    def __init__(self, connection: socket.socket) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.connection = connection
        self._heard, self._said = bytearray(), bytearray()

    def read(self, size: int) -> bytes:
        while len(self._heard) < size:
            self.other.flush()
            if not (chunk := self.connection.recv(_CHUNK)):
                raise EOFError
            self._heard += chunk
        taken = bytes(self._heard[:size])
        del self._heard[:size]
        return taken

    def write(self, data: bytes) -> None:
        self._said += data

    def flush(self) -> None:
        if self._said:
            said, self._said = self._said, bytearray()
            self.connection.sendall(said)

    def hang_up(self, how: int = socket.SHUT_WR) -> None:
        with suppress(OSError):  # it is already closed
            self.connection.shutdown(how)


@dataclass(frozen=True)
class Request:
    text: str
    spot: int | None  # None for one that only reads
    sent: float = field(default_factory=time.monotonic)


class Conversation(ABC):
    """One connection. A request waits for the answer to the last, so the subject is never ahead of a kill."""

    dialect: str

    def __init__(self, client: End, server: End, watcher: Watcher) -> None:
        client.other, server.other = server, client
        self.client, self.server, self.watcher = client, server, watcher
        self.is_in = False  # logged in, or never meant to
        self.is_answered = threading.Event()
        self.is_answered.set()
        self._unsaved: str | None = None  # the last write since the last commit
        self._is_cut = False

    @abstractmethod
    def upstream(self) -> None:
        """Pass on what the client says, until it hangs up."""

    @abstractmethod
    def downstream(self) -> None:
        """Pass on what the server says, until it hangs up."""

    def start(self) -> list[threading.Thread]:
        """The last of the threads reads from the server."""
        return [_started(_pump, self, self.upstream, self.client), _started(_pump, self, self.downstream, self.server)]

    def await_answer(self) -> None:
        if not self.is_answered.is_set():
            self.server.flush()
            self.is_answered.wait()
        if self._is_cut:
            raise StoppedError

    def request(self, text: str) -> Request:
        if not self.watcher.for_trial or statements.only_reads(text, self.dialect, self.watcher.routines):
            return Request(text, None)
        spot = self.watcher.spot()
        self.watcher.requested(text)
        return Request(text, spot)

    def cut(self, request: Request) -> str | None:
        """The start of a request, when the kill is due before the rest. Nothing follows it."""
        if (kept := self.watcher.cut_at(request.spot)) is None:
            return None
        self._is_cut = True
        return request.text[: statements.ends(request.text, self.dialect)[:kept][-1]]

    def parts(self, request: Request) -> list[str]:
        ends = statements.ends(request.text, self.dialect)
        return [request.text[start:end] for start, end in zip([0, *ends], ends, strict=False)]

    def refused(self, request: Request, error: str, statement: int = 0) -> None:
        """`statement` is the number of those in the request that ran before the one that failed."""
        parts = self.parts(request) if statement or ";" in request.text else []
        self.watcher.refused(parts[statement] if statement < len(parts) else request.text, error)

    def note(self, request: Request, text: str, effect: Effect, position: int | None = None) -> None:
        """One statement's end. Its `position` in the request is given if more may follow."""
        if effect == "read":
            self.watcher.looked()
        elif effect == "wrote" and request.spot:
            if self._unsaved is None:
                self.watcher.began_writing(request.spot, text)
            self._unsaved = text
            self.watcher.routines |= statements.routine_made(text, self.dialect)
        elif effect in ("commit", "rollback"):
            last, self._unsaved = self._unsaved, None
            if effect == "commit" and last is not None:
                self.watcher.committed(last, Cut(request.spot, position) if request.spot and position else None)

    def finish(self, *, in_transaction: bool) -> None:
        """The end of an answer, which the client has not yet heard."""
        if in_transaction and self._unsaved is not None:
            self.watcher.uncommitted(self._unsaved)
        self.is_answered.set()


class SteppedConversation(Conversation):
    """One thread serves both sides, a statement at a time, so that it can put questions of its own in between."""

    def start(self) -> list[threading.Thread]:
        return [_started(_pump, self, self._serve, self.client)]

    def statements_of(self, text: str) -> list[str]:
        parts = self.parts(Request(text, None)) if ";" in text.rstrip().rstrip(";") else []
        if len(parts) < 2:
            return [text]
        *first, _ = parts
        return [*first, text[sum(map(len, first)) :]]  # a comment at the end may be one that MySQL runs

    def _serve(self) -> None:
        try:
            self.upstream()
        finally:
            with suppress(OSError):  # the client has gone
                self.client.flush()
            self.client.hang_up()


@contextmanager
def proxy(host: str, port: int, kind: type[Conversation], watcher: Watcher) -> Iterator[int]:
    """Gives its port. When it ends, the server has let go of every session."""
    conversations: list[tuple[Conversation, Sequence[threading.Thread]]] = []
    wake, waker = socket.socketpair()

    def serve(listener: socket.socket) -> None:
        try:
            accept(listener)
        except Exception as error:  # such as having no descriptor left
            watcher.fail(error)

    def accept(listener: socket.socket) -> None:
        ready = select.poll()
        for source in (listener, wake):
            ready.register(source, select.POLLIN)
        while wake.fileno() not in dict(ready.poll()):
            _close_finished(conversations)
            client = listener.accept()[0]
            try:
                talk = _conversation(kind, End(client), End(socket.create_connection((host, port))), watcher)
            except OSError as error:
                logger.info("The proxy cannot reach its server: %s", error)
                client.close()
                continue
            conversations.append((talk, talk.start()))

    watcher.method = "wire"
    with socket.create_server(("127.0.0.1", 0)) as listener, wake, waker:
        acceptor = _started(serve, listener)
        try:
            yield listener.getsockname()[1]
        finally:
            waker.send(b".")
            acceptor.join()
            _end(conversations)


class Conversing(Observer, ABC):
    """An observer that asks the server in the subject's session, and so takes the place of the proxy's conversation."""

    @abstractmethod
    def conversation(self, client: End, server: End, watcher: Watcher) -> Conversation: ...


def _conversation(kind: type[Conversation], client: End, server: End, watcher: Watcher) -> Conversation:
    for observer in watcher.observers:
        if isinstance(observer, Conversing):
            return observer.conversation(client, server, watcher)
    return kind(client, server, watcher)


def _started(function: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread


def _pump(talk: Conversation, pump: Callable[[], None], source: End) -> None:
    try:
        pump()
    except StoppedError:  # the subject hears nothing more, not even a hang-up, until it is dead
        talk.is_answered.set()
        return
    except EOFError:  # that side hung up, as it does at the end of every session
        pass
    except OSError as error:
        logger.debug("A connection through the proxy broke: %s", error)
    except Exception as error:
        talk.watcher.fail(error)
        talk.is_answered.set()
        for end in (talk.client, talk.server):
            end.hang_up(socket.SHUT_RDWR)
        return
    talk.watcher.turned_away |= not talk.is_in
    with suppress(OSError):  # the other side has gone too
        source.other.flush()
    source.other.hang_up()
    if source is talk.server:
        talk.is_answered.set()


def _close_finished(conversations: list[tuple[Conversation, Sequence[threading.Thread]]]) -> None:
    for talk, threads in conversations[:]:
        if not (talk.watcher.is_stopped or any(thread.is_alive() for thread in threads)):
            conversations.remove((talk, threads))
            talk.client.connection.close()
            talk.server.connection.close()


def _end(conversations: Sequence[tuple[Conversation, Sequence[threading.Thread]]]) -> None:
    deadline = time.monotonic() + _SECONDS_TO_HANG_UP
    for talk, _ in conversations:
        talk.client.hang_up(socket.SHUT_RDWR)
        talk.server.hang_up()
    for talk, threads in conversations:
        threads[-1].join(max(deadline - time.monotonic(), 0))
        with suppress(OSError):  # a server hangs up once it has rolled back and freed the session's locks
            talk.server.connection.settimeout(max(deadline - time.monotonic(), 0))
            while talk.server.connection.recv(_CHUNK):
                continue
        talk.server.hang_up(socket.SHUT_RDWR)
        for thread in threads:
            thread.join()
        talk.client.connection.close()
        talk.server.connection.close()
