"""One process a server, which gets it, holds the run's lock on it, and cleans up when the run is over.

It belongs to no worker, so all can share it, and it is there to clean up after one that was killed.
"""

import hashlib
import logging
import pickle
import secrets
import signal
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from pathlib import Path

from harness.collector import collect_rarely
from harness.engines import Database, get_engine
from harness.engines.host import Host
from harness.errors import HarnessError, UnavailableError
from harness.servers.folder import RunFolder, locked
from harness.servers.needs import USUAL, Needs
from harness.servers.options import ServerOptions
from harness.servers.providers import provide
from harness.servers.running import Running

logger = logging.getLogger(__name__)

_NEEDED_NEXT = ("sqlalchemy", "sqlglot")  # they are slow to import, which costs nothing while the server starts


@dataclass(frozen=True)
class Server:
    host: Host
    folder: Path | None = None  # a local server's
    admin: Database | None = None  # None for an engine that needs no server

    @cached_property
    def version(self) -> str:
        return self.host.version()


@dataclass(frozen=True)
class _Assignment:
    """What a keeper is told."""

    label: str
    run_id: str
    options: ServerOptions
    needs: Needs
    log_level: int

    @property
    def name(self) -> str:
        """Tells this server's files from those of the run's other servers."""
        if self.needs == USUAL:
            return self.label
        return f"{self.label}-{hashlib.sha256(repr(self.needs).encode()).hexdigest()[:8]}"


def server_for(
    label: str, folder: RunFolder, options: ServerOptions, progress: int | None, needs: Needs = USUAL
) -> Server:
    """The run's one server for that engine, version and needs. Its keeper writes to the descriptor `progress`."""
    engine = get_engine(label)
    engine.dbapi  # noqa: B018  a missing driver is reported before any server starts
    if engine.server_spec is None:
        return Server(engine.host(folder.run_id, folder.path, None, ""))
    # The keeper cannot log to our handlers, so it prints only if the harness's own logger was asked to speak.
    assignment = _Assignment(label, folder.run_id, options.of(label), needs, logging.getLogger("harness").level)
    return folder.once(("server", assignment.name), lambda: _spawn(assignment, folder, progress))


def _spawn(assignment: _Assignment, folder: RunFolder, progress: int | None) -> Server:
    # The keeper inherits this lock and holds it for life; whoever leaves last waits for it.
    with locked(folder.path / f"{assignment.name}.keeper") as alive:
        keeper = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import main; main()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL if progress is None else progress,
            pass_fds=[alive.fileno()],
            start_new_session=True,
        )
    threading.Thread(target=keeper.wait, daemon=True).start()
    assert keeper.stdin
    assert keeper.stdout
    with keeper.stdin as request:
        pickle.dump(assignment, request)
    for module in _NEEDED_NEXT:
        import_module(module)
    with keeper.stdout as reply:
        try:
            answer: Server | HarnessError = pickle.load(reply)
        except EOFError:
            raise UnavailableError(f"The process that starts {assignment.label} ended without a word.") from None
    if isinstance(answer, HarnessError):
        raise answer
    return answer


def main() -> None:
    collect_rarely()
    assignment: _Assignment = pickle.load(sys.stdin.buffer)
    logging.basicConfig(format="%(name)s: %(message)s")
    logging.getLogger("harness").setLevel(assignment.log_level)
    folder = RunFolder(assignment.run_id)
    signal.signal(signal.SIGTERM, _unwind)
    threading.Thread(target=_watch, args=[folder], daemon=True).start()
    try:
        with provide(
            get_engine(assignment.label), assignment.options, f"{folder.path.name}-{assignment.name}", assignment.needs
        ) as running:
            try:
                _serve(running, folder)
            finally:
                if (words := running.end_of_log()) is not None:
                    print(
                        f"The {assignment.label} server died during the run. Its log ended with: {words}",
                        file=sys.stderr,
                    )
    except Exception as error:  # whatever it is, nobody above us could report it
        logger.debug("The keeper of %s failed", assignment.label, exc_info=not isinstance(error, HarnessError))
        if sys.stdout.closed:
            print(f"Could not clean up {assignment.label}; the next run will try again. {error}", file=sys.stderr)
        elif isinstance(error, HarnessError):
            _answer(error)
        else:
            _answer(HarnessError(f"The process that starts {assignment.label} failed: {error!r}"))


def _serve(running: Running, folder: RunFolder) -> None:
    """Until the run is over, or the server dies."""
    admin = running.admin
    host = admin.engine.host(folder.run_id, folder.path, admin.url, secrets.token_hex(16))
    host.is_ours = running.is_ours
    with host.claimed(disposable=running.disposable):
        _answer(Server(host, running.folder, admin))
        while running.end_of_log() is None:
            time.sleep(1)


def _answer(answer: Server | HarnessError) -> None:
    try:
        with sys.stdout:
            pickle.dump(answer, sys.stdout.buffer)
    except BrokenPipeError:
        logger.debug("The process that asked for the server has ended")


def _watch(folder: RunFolder) -> None:
    while not folder.is_over():
        time.sleep(0.05)
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)


def _unwind(*_: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise SystemExit
