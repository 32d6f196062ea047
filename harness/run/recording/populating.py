"""Have a release's own commands write the databases to record, from nothing or from an older store."""

import logging
from collections.abc import Callable, Collection, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from harness.checks.evidence import Evidence
from harness.checks.snapshot import snapshot
from harness.engines import Database
from harness.engines.databases import Databases
from harness.engines.host import Host
from harness.errors import HarnessError, InputError
from harness.run import copies, sources
from harness.run.recording.origins import Origin, of_source
from harness.run.server_pool import ServerPool
from harness.run.steps import Steps
from harness.run.subject import SubjectRunner
from harness.stores.store import Store, with_databases
from harness.suite.intent import Intent
from harness.suite.model import Suite
from harness.validation import validate

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Populator:
    suite: Suite  # whose upgrade is the commands

    @classmethod
    def of(
        cls,
        commands: Sequence[str],
        databases: Collection[str],
        superuser: bool,
        timeout: float | None,
        reads_database_url: bool,
    ) -> "Populator":
        names = [f"populate-{number}" if len(commands) > 1 else "populate" for number in range(1, len(commands) + 1)]
        subject = {
            "upgrade": [{"run": command, "name": name} for command, name in zip(commands, names, strict=True)],
            "reads_database_url": reads_database_url,
            **({"timeout": timeout} if timeout else {}),
        }
        data = {"subject": subject, "superuser": superuser, "databases": list(databases)}
        try:
            return cls(validate(Suite, data, "--populate"))
        except InputError as error:
            raise InputError(str(error).replace("subject.upgrade", "its command")) from None

    def from_nothing(self, engines: Sequence[str]) -> list[Origin]:
        if not engines:
            raise InputError("--populate needs an engine to run on. Give --engine sqlite, postgres or mysql.")
        made = "Recorded after a populate command."
        return [Origin(engine, "recorded", made, partial(self._populated, engine)) for engine in engines]

    def from_store(self, source: str, engines: Sequence[str]) -> list[Origin]:
        """The commands run on a copy. The new store is as real as the old one was, and is of another release."""
        store = sources.find(source, engines)
        if not isinstance(store, Store):
            raise InputError(
                "--populate never runs on a live database. Record that first, and give the store as SOURCE."
            )
        store = with_databases(store, self.suite.databases)
        origins = []
        for origin in of_source(source, engines or list(store.dumps), self.suite.superuser):
            release = f" from the release {origin.release}" if origin.release else ""
            made = f"{origin.made} Then a populate command moved it forward{release}.".strip()
            origins.append(replace(origin, made=made, release="", open=partial(self._moved, store, origin.engine)))
        return origins

    def _populated(self, engine: str, scratch: ServerPool) -> Databases:
        host = scratch.host(engine, self.suite.settings("default", engine))
        databases = self._run(engine, host, scratch, lambda: copies.completed(host, {}, self.suite.databases))
        if copies.is_empty(databases.main):
            raise InputError(
                f"On {engine}, the command succeeded and left its database empty: it may have used another one."
            )
        return databases

    def _moved(self, store: Store, engine: str, scratch: ServerPool) -> Databases:
        restored, needs = scratch.restore_all(store, engine, self.suite.superuser)
        host = scratch.host(engine, self.suite.settings("default", engine), needs)
        before = copies.completed(host, restored, self.suite.databases)
        after = self._run(engine, host, scratch, lambda: copies.clone(host, before))
        if all(_are_equal(before[name], after[name]) for name in before):
            raise InputError(
                f"On {engine}, the command succeeded and changed nothing: it may have used another database."
            )
        return after

    def _run(self, engine: str, host: Host, scratch: ServerPool, create: Callable[[], Databases]) -> Databases:
        with closing(SubjectRunner(self.suite, Path.cwd(), scratch.folder.path)) as subject:
            if subject.withheld:
                logger.warning(
                    "Withheld from the command, as they could lead to a real database: %s.", ", ".join(subject.withheld)
                )
            databases, attempt = Steps(subject, host, "default", engine).run_on_new("upgrade", create)
        if not attempt.succeeded:
            said = f"On {engine}, {attempt.problem}, so nothing was written{attempt.explanation or '.'}"
            raise HarnessError(attempt.secrets.hide(said).replace("\n", "\n  "))
        return databases


def _are_equal(before: Database, after: Database) -> bool:
    with snapshot(before, None) as old, snapshot(after, None) as new:
        evidence = Evidence(old, new, None, Intent())
        return not (evidence.reshaped or evidence.rewritten)
