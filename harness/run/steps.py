"""The one way to run a subject's steps. Each is handed the scratch databases' addresses, and no others."""

import logging
import os
import re
import tempfile
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness.checks.secrecy import names_a_secret
from harness.engines import DatabaseError
from harness.engines.databases import MAIN, Databases
from harness.engines.host import Host
from harness.engines.tap.observer import Observer
from harness.engines.tap.statements import shape
from harness.engines.tap.watcher import Tapped, Watcher
from harness.errors import HarnessError, InputError
from harness.results import StepResult
from harness.run import copies, output
from harness.run.activity import IdleClock
from harness.run.attempt import Attempt
from harness.run.clock import Clock
from harness.run.environment import database_variables, filled, placeholders_of, with_hook
from harness.run.launchers import Launch, Launcher
from harness.run.observers import ServerError, ServerErrors, Statistics
from harness.run.redaction import Secrets
from harness.run.subject import SubjectRunner

logger = logging.getLogger(__name__)

_QUOTED_VALUE = re.compile(r"""(?<=entry )'.*'(?= for)|(?<=value: )'.*'|(?<=: )".*"$""", re.S)


@dataclass(frozen=True)
class RunningAttempt:
    attempt: Future[Attempt]
    _launcher: Launcher

    def kill(self) -> None:
        self._launcher.kill()

    def idle_clock(self) -> IdleClock:
        return IdleClock(self._launcher)


class Steps:
    """Those of one subject, under one posture, on one host."""

    def __init__(self, subject: SubjectRunner, host: Host, posture: str, engine: str) -> None:
        self.host, self.clock = host, Clock()
        self.secrets = Secrets()  # all that the steps were given
        self.routines: Collection[str] = ()  # the databases' own, which may write when a SELECT names them
        self.can_be_tapped = os.environ.get("HARNESS_TAP") != "off"
        if problem := subject.suite.problem_on(engine):
            raise InputError(f"{problem}.")
        self._subject, self._posture = subject, posture
        self._suite, self._variables = subject.suite.for_engine(engine), subject.suite.variables(posture, engine)
        self._settings = subject.suite.settings(posture, engine)
        self.hops = self._suite.subject.steps("via")  # a cell leaves out those that its store has behind it
        self._lent: dict[str, Databases] = {}

    def run(
        self, phase: str, on: Databases, observers: Sequence[Observer] = (), env: Mapping[str, str] | None = None
    ) -> Attempt:
        """If the tap keeps the subject out, it runs again without the tap, unless an upgrade had already begun."""
        statistics = Statistics()
        with self._lend(on) as lent, self._subject.launchers.borrow() as launcher:
            attempt = self._attempt(phase, lent, launcher, [statistics, *observers], env or {})
            can_repeat = phase in ("boot", "plan") or not statistics.count
            if attempt.turned_away and attempt.status is not None and not attempt.succeeded and can_repeat:
                logger.info("The subject did not log in through the tap, so `%s` runs again without it.", phase)
                attempt = self._attempt(phase, lent, launcher, None, env or {})
        return attempt

    def run_on_new(
        self, phase: str, create: Callable[[], Databases], observers: Sequence[Observer] = ()
    ) -> tuple[Databases, Attempt]:
        """If the tap keeps the subject out at any step, all starts again without the tap, on new databases."""
        databases = create()
        with self._lend(databases) as lent, self._subject.launchers.borrow() as launcher:
            tapped = self._attempt(phase, lent, launcher, observers, {})
        if tapped.succeeded or not tapped.turned_away:
            return databases, tapped
        logger.info("The subject did not log in through the tap, so `%s` starts again without it.", phase)
        copies.drop(self.host, databases)
        databases = create()
        with self._lend(databases) as lent, self._subject.launchers.borrow() as launcher:
            attempt = self._attempt(phase, lent, launcher, None, {})
        if phase == "upgrade" and attempt.problem != tapped.problem:
            self.can_be_tapped = False
        return databases, attempt

    @contextmanager
    def start(self, phase: str, on: Databases, observers: Sequence[Observer] = ()) -> Iterator[RunningAttempt]:
        """In a thread, and tapped only for `observers`. What still runs at the end of the block is killed."""
        with self._lend(on) as lent, self._subject.launchers.borrow() as launcher, ThreadPoolExecutor(1) as thread:
            try:
                attempt = thread.submit(self._attempt, phase, lent, launcher, observers or None, {})
                yield RunningAttempt(attempt, launcher)
            finally:
                launcher.kill()

    @contextmanager
    def _lend(self, databases: Databases) -> Iterator[Databases]:
        """Once, for all the attempts that run on them together."""
        name = databases[MAIN].name
        if name in self._lent:
            yield self._lent[name].focused_on(databases.focus)
            return
        with ExitStack() as stack:
            self._lent[name] = databases.map(lambda database: stack.enter_context(self.host.lent(database)))
            stack.callback(self._lent.pop, name)
            yield self._lent[name]

    def _attempt(
        self,
        phase: str,
        lent: Databases,
        launcher: Launcher,
        observers: Sequence[Observer] | None,
        env: Mapping[str, str],
    ) -> Attempt:
        """With no list of `observers`, there is no tap."""
        subject = self._suite.subject
        steps = self.hops if phase == "via" else subject.steps(phase)
        if not steps:
            raise InputError(f"The suite's subject has no `{phase}`.")
        errors, results, seconds = ServerErrors(), [], 0.0
        watcher = Watcher([errors, *(observers or ())], self.routines, launcher.kill)
        with ExitStack() as stack:
            files = stack.enter_context(self._private_folder())
            logins = lent.map(lambda database: self.host.login(database, self._settings))
            tapped = Tapped(logins.main)
            if observers is not None and self.can_be_tapped:
                tapped = stack.enter_context(self.host.tapped(tapped.database, watcher, files))
            values = placeholders_of({**logins, logins.focus: tapped.database})
            values.update(posture=self._posture, work=str(files / "work"), suite_folder=str(self._subject.folder))
            hook = self.host.environment(self._settings, files / "witness")
            environment = with_hook(self._environment(values, env), hook | tapped.environment)
            secrets = Secrets.of(values["password"], environment)
            self.secrets |= secrets
            for name, step in steps.items():
                watcher.step_began(name)
                words = [filled(word, values) for word in step.words]
                launch = Launch(words, environment, step.timeout or subject.timeout, files, step.call, tapped.filter)
                logger.info("Running the step %s: %s", name, secrets.hide(" ".join([step.call or "", *words]).strip()))
                started = time.monotonic()
                with self.clock.subject_running():
                    ending = launcher.run(launch)
                seconds += time.monotonic() - started
                results.append(StepResult(name, ending.status, output.read(files / "output", values)))
                if problem := ending.problem(launch, step.exits):
                    logger.info("The step %s %s.", name, problem)
                    break
            stdout = output.read(files / "stdout", values)
            posture_ignored = bool(hook) and not (files / "witness").exists()
        if watcher.failure:
            raise watcher.failure
        if problem and not watcher.is_stopped:
            self._check_server()
        return Attempt(
            tuple(results),
            problem and f"the step {name} {problem}",
            seconds,
            stdout,
            timed_out=ending.ended == "timeout",
            posture_ignored=posture_ignored,
            watched_by=watcher.method,
            turned_away=watcher.turned_away,
            server_error=self._fit_to_show(errors.behind(results[-1].output), lent) if problem else None,
            secrets=secrets,
            explains_from=step.explains_from,
        )

    @contextmanager
    def _private_folder(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self._subject.scratch, ignore_cleanup_errors=True) as name:
            Path(name, "work").mkdir()
            yield Path(name)

    def _environment(self, values: Mapping[str, str], env: Mapping[str, str]) -> dict[str, str]:
        posture = self._suite.postures[self._posture]
        environment = self.host.client_defaults()
        environment |= self._subject.inheritance.variables(values[form] for form in ("dsn", "url", "uri"))
        environment |= database_variables(values)
        if posture.time_zone:
            environment["TZ"] = posture.time_zone
        for name, value in {**self._variables, **env}.items():
            environment[name] = filled(value, values)
        return environment

    def _check_server(self) -> None:
        """A step that fails because the server has gone is no fault of the subject's."""
        try:
            self.host.version()
        except DatabaseError as error:
            raise HarnessError(f"The server stopped answering while the subject ran. {error}") from None

    def _fit_to_show(self, error: ServerError | None, databases: Databases) -> ServerError | None:
        if error is None:
            return None
        statement, message = shape(error.statement, databases.main.engine.dialect), error.message
        if self._suite.hide_values or names_a_secret(f"{statement} {message}"):
            message = _QUOTED_VALUE.sub("?", message)
        return ServerError(statement, message)
