"""Upgrade the store with some generated rows in it, and say what those rows caused."""

import logging
import re
import time
from collections.abc import Hashable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property

from harness.checks import drift
from harness.checks.claims import claims_of, idle_claims
from harness.checks.evidence import Evidence
from harness.checks.judge import judge
from harness.codes import UPGRADE
from harness.engines import DatabaseError
from harness.engines.databases import Databases
from harness.errors import InputError
from harness.generate.batches import RowGroup, insert_again, with_needs
from harness.results import Finding, StepResult
from harness.run.attempt import Attempt
from harness.run.context import CellContext
from harness.schema.diff import diff
from harness.suite.model import Suite
from harness.trials.fill.targets import TablesRead

logger = logging.getLogger(__name__)

_QUOTED = re.compile(r"""(['"`])(.*?)(?:\1|$)""")


class OutOfRunsError(Exception):
    pass


@dataclass(frozen=True)
class Stop:
    """What kept the rows from being judged."""

    sign: str  # the same for the same cause, whatever the values
    finding: Finding | None = None  # None if it is no fault of the upgrade's
    said: str = ""  # the output that may name the table and the column
    is_in_upgrade: bool = False  # and not in what follows it


@dataclass(frozen=True)
class Outcome:
    inserted: Sequence[RowGroup]
    stop: Stop | None = None
    findings: dict[Hashable, Finding] = field(default_factory=dict)  # by identity, and not those of the store as it is
    steps: tuple[StepResult, ...] = ()
    changed: frozenset[str] = frozenset()  # tables, by their new names
    read: frozenset[str] = frozenset()
    claims_met: frozenset[str] = frozenset()
    boot_refusal: str | None = None  # no fault, as the old release may not have read such rows either


class Runs:
    def __init__(self, context: CellContext, suite: Suite, most: int) -> None:
        self._context, self._suite = context, suite
        self._turns = context.progress(range(most), most, "run")
        self._outcomes: dict[tuple[frozenset[RowGroup], bool], Outcome] = {}
        self._known = set(map(self._identity, context.first_run.findings))
        self._seeded = {found.table for found in context.first_run.findings if found.code == "rows.added"}
        # An assertion that expects certain rows or counts is about the store's own.
        general = [each for each in context.intent.assertion if each.equals in (None, 0, [])]
        self._intent = context.intent.with_fields(assertion=general)

    @property
    def count(self) -> int:
        return len(self._outcomes)

    def of(self, groups: Sequence[RowGroup], *, upgrade_only: bool = False) -> Outcome:
        """With the rows that they need. With `upgrade_only`, nothing boots and nothing is judged, which is quicker."""
        whole = with_needs(groups)
        if judged := self._outcomes.get((frozenset(whole), False)):  # it shows all that an upgrade alone would
            return judged
        key = frozenset(whole), upgrade_only
        if key not in self._outcomes:
            if next(self._turns, None) is None:
                raise OutOfRunsError
            logger.info("Upgrading %s with %d generated rows.", self._context.cell.id, len(whole))
            self._outcomes[key] = self._run(whole, upgrade_only)
        return self._outcomes[key]

    def is_excused(self, found: Finding) -> bool:
        return self._context.intent.reason_for(found) is not None

    def _identity(self, found: Finding) -> Hashable:
        return found.code, found.table, found.object, found.fingerprint, self.is_excused(found)

    def _run(self, groups: Sequence[RowGroup], upgrade_only: bool) -> Outcome:
        context, read = self._context, TablesRead()
        with context.clone(context.old) as before:
            with context.login(before).connect() as session:
                inserted = insert_again(session, context.old_catalog, groups)
            with nullcontext(before) if upgrade_only else context.clone(before) as after:
                started = time.time()
                upgrade = context.run("upgrade", after, [read])
                if not upgrade.succeeded:
                    return Outcome(inserted, replace(self._failure(upgrade), is_in_upgrade=True), steps=upgrade.steps)
                if upgrade_only:
                    return Outcome(inserted)
                boot = context.run("boot", after) if context.first_run.served else None
                try:
                    judged = self._judge(inserted, before, after, started)
                except (DatabaseError, InputError) as error:  # such as the suite's own SQL, on an extreme value
                    return Outcome(inserted, Stop(f"the result cannot be judged: {self._without_values(str(error))}"))
        refusal = None
        if boot and not boot.served:
            refusal = boot.complaint or boot.problem
        return replace(judged, steps=upgrade.steps, read=frozenset(read.names), boot_refusal=refusal)

    def _failure(self, attempt: Attempt) -> Stop:
        if any(map(attempt.meets, self._suite.refusal)):
            return Stop("the upgrade refuses, as the suite declares for other cells", said=attempt.explanation)
        statement = attempt.server_error.statement if attempt.server_error else ""
        sign = f"{attempt.problem}: {self._without_values(attempt.complaint)} {statement}"
        name = "timed-out" if attempt.timed_out else "failed"
        found = UPGRADE.finding(name, None, f"{attempt.problem}{attempt.explanation}", cause=sign)
        return Stop(sign, found, attempt.explanation)

    def _without_values(self, error: str) -> str:
        text = _QUOTED.sub(lambda quoted: quoted[0] if quoted[2].rpartition(".")[2] in self._names else "?", error)
        return re.sub(r"-?\b\d[\d.]*", "?", text.partition("DETAIL:")[0]).strip()

    @cached_property
    def _names(self) -> set[str | None]:
        names: set[str | None] = set()
        for table in (*self._context.old_catalog.tables.values(), *self._context.upgraded_catalog.tables.values()):
            names.add(table.name)
            names.update(column.name for column in table.columns)
            names.update(index.name for index in table.indexes)
            names.update(check.name for check in table.checks)
        return names

    def _judge(self, inserted: Sequence[RowGroup], before: Databases, after: Databases, started: float) -> Outcome:
        context, suite = self._context, self._suite
        with context.snapshot(before) as old, context.snapshot(after) as new:
            evidence = Evidence(old, new, None, self._intent, True, context.hide_values, started)
            if context.first_run.changed and not (evidence.reshaped or evidence.rewritten):
                return Outcome(inserted, Stop("the upgrade does nothing, as if the table were its ledger"))
            findings = {}
            for found in (*judge(evidence, suite), *self._left_undone(evidence)):
                if self._counts(found) and (identity := self._identity(found)) not in self._known:
                    findings[identity] = found
            met = {name for name, *_ in claims_of(suite)} - idle_claims(suite, context.cell, evidence).keys()
            changed = frozenset(changes.table for changes in evidence.changed_tables)
        return Outcome(inserted, None, findings, changed=changed, claims_met=frozenset(met))

    def _left_undone(self, evidence: Evidence) -> Iterator[Finding]:
        """An upgrade may pass over a step that fails. What is extra may belong to a row, as a tenant's table does."""
        sides = "the store with generated rows", "the store as it is"
        for difference in diff(evidence.new.catalog, self._context.upgraded_catalog):
            if not difference.what.endswith("-extra") and difference.what != "not-compared":
                yield drift.finding_of(difference, drift.CODES, difference.what, sides)

    def _counts(self, found: Finding) -> bool:
        """Seeds are no fault for going into a table that now has rows."""
        if found.code == "rows.inserted" and found.table in self._seeded:
            return self.is_excused(found)
        weighed = self._suite.weigh(found)
        return (weighed.fails or weighed.fails_if_strict) and not found.code.startswith("coverage.")
