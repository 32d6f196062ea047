"""One process an engine, which gets the server, holds the run's lock on it, and cleans up when the run is over.

It belongs to no worker, so all can share it, and it is there to clean up after one that was killed.
"""

import pickle
import secrets
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from harness.engines import get_engine
from harness.engines.host import Host
from harness.errors import HarnessError, UnavailableError
from harness.servers.choice import Choice
from harness.servers.folder import RunFolder, locked
from harness.servers.providers import provide


@dataclass(frozen=True)
class Server:
    host: Host
    folder: Path | None = None  # a local server's

    @cached_property
    def version(self) -> str:
        return self.host.version()


def server_for(label: str, folder: RunFolder, choice: Choice, progress: int) -> Server:
    """The run's one server of that engine and version. An install writes its progress to the descriptor `progress`."""
    engine = get_engine(label)
    engine.dbapi  # noqa: B018  a missing driver is reported before any server starts
    if engine.recipe is None:
        return Server(engine.host(folder.run_id, folder.path, None, ""))
    return folder.once(("server", label), lambda: _spawn(label, folder, choice.of(label), progress))


def _spawn(label: str, folder: RunFolder, choice: Choice, progress: int) -> Server:
    # The keeper inherits this lock and holds it for life; whoever leaves last waits for it.
    with locked(folder.path / f"{label}.keeper") as alive:
        keeper = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import main; main()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=progress,
            pass_fds=[alive.fileno()],
            start_new_session=True,
        )
    threading.Thread(target=keeper.wait, daemon=True).start()
    assert keeper.stdin
    assert keeper.stdout
    with keeper.stdin as request:
        pickle.dump((label, folder.run_id, choice), request)
    with keeper.stdout as reply:
        try:
            answer: Server | HarnessError = pickle.load(reply)
        except EOFError:
            raise UnavailableError(f"The process that starts {label} ended without a word.") from None
    if isinstance(answer, HarnessError):
        raise answer
    return answer


def main() -> None:
    label, run_id, choice = pickle.load(sys.stdin.buffer)
    engine, folder = get_engine(label), RunFolder(run_id)
    signal.signal(signal.SIGTERM, _unwind)
    threading.Thread(target=_watch, args=[folder], daemon=True).start()
    try:
        with provide(engine, choice, f"{folder.path.name}-{label}") as running:
            host = engine.host(run_id, folder.path, running.admin.url, secrets.token_hex(16))
            host.is_ours = running.is_ours
            with host.claimed(disposable=running.disposable):
                _answer(Server(host, running.folder))
                while True:
                    time.sleep(3600)
    except HarnessError as error:
        if sys.stdout.closed:
            print(f"Could not clean up {label}; the next run will try again. {error}", file=sys.stderr)
        else:
            _answer(error)


def _answer(answer: Server | HarnessError) -> None:
    with suppress(BrokenPipeError), sys.stdout:
        pickle.dump(answer, sys.stdout.buffer)


def _watch(folder: RunFolder) -> None:
    while not folder.is_over():
        time.sleep(0.05)
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)


def _unwind(*_: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise SystemExit
