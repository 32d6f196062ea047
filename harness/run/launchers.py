"""Our side of the launcher processes, through which every command of a subject runs."""

import json
import logging
import os
import signal
import subprocess
import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness.run.launcher import MAX_OUTPUT

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Launch:
    """One command or call. What it prints goes to the files `output` and `stdout` in `folder`."""

    words: Sequence[str]
    environment: Mapping[str, str]
    timeout: float
    folder: Path
    call: str | None = None
    filter: object = None


@dataclass(frozen=True)
class Ending:
    status: int | None
    ended: str | None = None  # why the harness ended it, or could not start it
    detail: str = ""

    def problem(self, launch: Launch, exits: Sequence[int] = (0,)) -> str | None:
        match self.ended:
            case "unstarted":
                return f"could not start {launch.call or launch.words[0]}: {self.detail}"
            case "timeout":
                return f"was ended after its limit of {launch.timeout:g} s (`timeout` raises it)"
            case "killed":
                return "was killed by the harness"
            case "flood":
                return f"was ended after printing over {MAX_OUTPUT // 2**20} MB"
        if self.status is not None and self.status < 0:
            return f"was killed by signal {-self.status} ({signal.strsignal(-self.status)})"
        return None if self.status in exits else f"exited with status {self.status}"


@dataclass(frozen=True)
class LauncherSetup:
    folder: Path  # where the subject runs
    environment: Mapping[str, str]
    preload: Sequence[str]
    logs: Path
    python: Path  # which runs the launcher, and so the subject's callables


class Launcher:
    def __init__(self, setup: LauncherSetup) -> None:
        self._setup = setup
        self._log_file = setup.logs / f"launcher-{os.getpid()}-{id(self)}.log"
        self._process: subprocess.Popen[str] | None = None
        self._speaking = threading.Lock()
        self.is_killed = False

    @property
    def pid(self) -> int | None:
        """Of the process from which every step descends."""
        return self._process.pid if self._process else None

    def start(self) -> subprocess.Popen[str]:
        if self._process is None:
            program = Path(__file__).with_name("launcher.py")
            with self._log_file.open("w") as log:
                self._process = subprocess.Popen(
                    [self._setup.python, "-u", "-Xutf8", program, *self._setup.preload],
                    cwd=self._setup.folder,
                    env=self._setup.environment,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    text=True,
                    start_new_session=True,
                )
        return self._process

    def close(self) -> None:
        if self._process:
            process, self._process = self._process, None
            process.communicate()

    def kill(self) -> None:
        """From another thread: end the running step with SIGKILL, and start no other for this borrower."""
        with self._speaking:
            self.is_killed = True
            if self._process and self._process.stdin:
                try:
                    print(file=self._process.stdin, flush=True)
                except BrokenPipeError:
                    logger.debug("The launcher had already ended, and its step with it.")

    def run(self, launch: Launch) -> Ending:
        files = {name: launch.folder / name for name in ("output", "stdout")}
        for file in files.values():
            file.write_bytes(b"")
        request = json.dumps(vars(launch) | files, default=str)
        process = self.start()
        assert process.stdin
        assert process.stdout
        try:
            with self._speaking:
                if self.is_killed:
                    return Ending(None, "killed")
                print(request, file=process.stdin, flush=True)
            return Ending(**json.loads(process.stdout.readline()))
        except (BrokenPipeError, ValueError):
            self.close()
            log = self._log_file.read_text(errors="replace").strip().splitlines()
            return Ending(None, "unstarted", log[-1] if log else "its launcher was killed")
        except BaseException:
            self.close()
            raise


class Launchers:
    """Each process has its own, for a forked worker cannot share its parent's. A race needs two at once."""

    def __init__(self, setup: LauncherSetup) -> None:
        self._setup = setup
        self._idle: dict[int, list[Launcher]] = defaultdict(list)

    @contextmanager
    def borrow(self) -> Iterator[Launcher]:
        idle = self._idle[os.getpid()]
        launcher = idle.pop() if idle else Launcher(self._setup)
        launcher.is_killed = False
        try:
            yield launcher
        finally:
            idle.append(launcher)

    def warm(self) -> None:
        """Start one, so that it can preload while we do other things."""
        with self.borrow() as launcher:
            launcher.start()

    def close(self) -> None:
        for launcher in self._idle.pop(os.getpid(), []):
            launcher.close()
