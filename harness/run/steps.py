"""The one way to launch a subject's steps. Each is handed the database's address, and no other's."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from harness.engines import Database
from harness.engines.host import Host
from harness.engines.tap.watcher import Tapped, Watcher
from harness.errors import InputError
from harness.results import StepResult
from harness.run.attempt import Attempt
from harness.run.environment import environment_for, filled, inherited
from harness.run.launcher import MAX_OUTPUT
from harness.run.output import masked, shortened
from harness.suite.model import Step, Suite


class Launcher:
    def __init__(self, suite: Suite, folder: Path, scratch: Path) -> None:
        self.suite, self.folder, self.scratch = suite, folder, scratch
        self._process: subprocess.Popen[str] | None = None
        self._is_killed = False
        self._speaking = threading.Lock()

    @property
    def pid(self) -> int | None:
        """Of the process from which every step descends."""
        return self._process.pid if self._process else None

    def warm(self) -> subprocess.Popen[str]:
        """Start it, so that it can preload while we do other things."""
        self._process = self._process or self._start()
        return self._process

    def close(self) -> None:
        if self._process:
            process, self._process = self._process, None
            process.communicate()

    def kill(self) -> None:
        """From another thread: end the running attempt with SIGKILL."""
        with self._speaking, suppress(BrokenPipeError):
            self._is_killed = True
            if self._process and self._process.stdin:
                print(file=self._process.stdin, flush=True)

    def attempt(
        self,
        phase: str,
        database: Database,
        host: Host,
        posture: str,
        extra: Mapping[str, str] | None = None,
        watcher: Watcher | None = None,
    ) -> Attempt:
        if not self.suite.subject.steps(phase):
            raise InputError(f"The suite's subject has no `{phase}`.")
        with host.lent(database) as lent:
            return self.attempt_at(phase, lent, host, posture, extra, watcher)

    def attempt_at(
        self,
        phase: str,
        lent: Database,
        host: Host,
        posture: str,
        extra: Mapping[str, str] | None = None,
        watcher: Watcher | None = None,
    ) -> Attempt:
        subject, started = self.suite.subject, time.monotonic()
        settings = self.suite.settings(posture, lent.engine_name)
        login, self._is_killed = host.login(lent, settings), False
        with ExitStack() as stack:
            files = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=self.scratch, ignore_cleanup_errors=True)))
            (files / "work").mkdir()
            is_tapped = watcher and os.environ.get("HARNESS_TAP") != "off"
            tapped = stack.enter_context(host.tapped(login, watcher, files)) if watcher and is_tapped else Tapped(login)
            values = tapped.database.placeholders() | {"posture": posture, "work": str(files / "work")}
            hook = host.environment(settings, files / "witness")
            environment = environment_for(self.suite, posture, values, hook | tapped.environment, extra or {})
            environment = host.client_defaults() | environment
            results, problem = [], None
            for step_name, step in subject.steps(phase).items():
                if watcher:
                    watcher.begin_step(step_name)
                answer = self._launch(step, values, environment, files, tapped.filter)
                output, stdout = (masked(files / part, values, environment) for part in ("output", "stdout"))
                results.append(StepResult(step_name, answer["status"], shortened(output)))
                if problem := _problem(step, answer, step.timeout or subject.timeout):
                    problem = f"the step {step_name} {problem}"
                    break
            ignored = bool(hook) and not (files / "witness").exists()
        timed_out = answer["ended"] == "timeout"
        return Attempt(tuple(results), problem, timed_out, time.monotonic() - started, ignored, output, stdout)

    def _launch(
        self, step: Step, values: dict[str, str], environment: dict[str, str], files: Path, filter: object
    ) -> dict[str, Any]:
        request = {
            "call": step.call,
            "words": [filled(word, values) for word in step.words],
            "environment": environment,
            "filter": filter,
            "timeout": step.timeout or self.suite.subject.timeout,
            "output": str(files / "output"),
            "stdout": str(files / "stdout"),
        }
        for part in ("output", "stdout"):
            (files / part).write_bytes(b"")
        process = self.warm()
        assert process.stdin
        assert process.stdout
        try:
            with self._speaking:
                if self._is_killed:
                    return {"status": None, "ended": "killed"}
                print(json.dumps(request), file=process.stdin, flush=True)
            answer: dict[str, Any] = json.loads(process.stdout.readline())
        except (BrokenPipeError, ValueError):
            self.close()
            log = self._log.read_text(errors="replace").strip().splitlines()
            return {"status": None, "ended": "unstarted", "detail": log[-1] if log else "its launcher was killed"}
        except BaseException:
            self.close()
            raise
        return answer

    @property
    def _log(self) -> Path:
        return self.scratch / f"launcher-{os.getpid()}-{id(self)}.log"

    def _start(self) -> subprocess.Popen[str]:
        with self._log.open("w") as log:
            return subprocess.Popen(
                [
                    sys.executable,
                    "-P",
                    "-u",
                    "-Xutf8",
                    str(Path(__file__).with_name("launcher.py")),
                    *self.suite.subject.preload,
                ],
                cwd=self.folder,
                env=inherited(self.suite),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                start_new_session=True,
            )


def _problem(step: Step, answer: dict[str, Any], timeout: float) -> str | None:
    status = answer["status"]
    match answer["ended"]:
        case "unstarted":
            return f"could not start {step.call or step.words[0]}: {answer['detail']}"
        case "timeout":
            return f"was ended after its limit of {timeout:g} s (`timeout` raises it)"
        case "killed":
            return "was killed by the harness"
        case "flood":
            return f"was ended after printing over {MAX_OUTPUT // 2**20} MB"
    if status < 0:
        return f"was killed by signal {-status} ({signal.strsignal(-status)})"
    return None if status in step.exits else f"exited with status {status}"
