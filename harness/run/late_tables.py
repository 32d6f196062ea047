"""Name the tables that one migration adds and a later one changes.

A user who installed a release between the two has rows there. A store that was recorded before both has none.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from harness.checks.coverage import CODES
from harness.checks.evidence import Evidence
from harness.engines.tap.observer import Observer
from harness.results import Finding

_MOST_ACTS = 100_000
_LONGEST_REQUEST = 2**16  # of which we read this much
_ACT = re.compile(
    r"""^\s*(?:(?P<create>CREATE\s+(?:\w+\s+)?TABLE)|(?P<insert>INSERT\s+(?:IGNORE\s+)?INTO)"""
    r"""|ALTER\s+TABLE|UPDATE|DELETE\s+FROM|CREATE\s+UNIQUE\s+INDEX\s[^(]{0,300}?\bON)"""
    r"""\s+(?:IF\s+(?:NOT\s+)?EXISTS\s+)?(?:ONLY\s+)?(?P<table>(?:"[^"]+"|`[^`]+`|[\w$.])+)""",
    re.I | re.M,
)
_ADDITIONS = ("column-extra", "index-extra")  # which SQLite makes with one statement each
_TO_REBUILD = 3  # statements: create, drop and rename


class Act(NamedTuple):
    verb: str  # create, insert or change
    table: str


class TableActs(Observer):
    """What the upgrade did to which table, in order. It serves only a note, so the start of a statement is enough."""

    def __init__(self) -> None:
        self.acts: list[Act] = []

    def ran(self, text: str, seconds: float, statements: int) -> None:
        for found in _ACT.finditer(text[:_LONGEST_REQUEST].replace(";", "\n")):
            verb = next((name for name in ("create", "insert") if found[name]), "change")
            act = Act(verb, _bare(found["table"]))
            if self.acts[-1:] != [act] and len(self.acts) < _MOST_ACTS:
                self.acts.append(act)


def late_tables(evidence: Evidence, acts: list[Act]) -> Iterator[Finding]:
    added = [each.new for each in evidence.changes if each.new and not (each.old or each.is_ledger)]
    if not added:
        return
    if acts:
        reworked = _reworked(acts, {_bare(name) for name in evidence.ledgers})
        names, changes = [table.name for table in added if _bare(table.name) in reworked], "then changes it"
    else:
        names = [table.name for table in added] if _has_hidden_edits(evidence) else []
        changes = "may then have changed it"
    for name in names:
        message = f"untested: the upgrade adds it, and {changes} while it has no user's rows. Record a newer store too"
        yield CODES.finding("untested", name, message)


def _reworked(acts: list[Act], ledgers: set[str]) -> set[str]:
    """A write to a ledger ends a migration. With no ledger, every statement is one."""
    has_ledger = any(act.table in ledgers and act.verb != "create" for act in acts)
    created: dict[str, int] = {}
    migration, found = 0, set()
    for act in acts:
        if act.verb == "create":
            created.setdefault(act.table, migration)
        elif act.verb == "change" and created.get(act.table, migration) < migration:
            found.add(act.table)
        if act.table in ledgers or not has_ledger:
            migration += 1
    return found


def _has_hidden_edits(evidence: Evidence) -> bool:
    """Whether the engine counted more changes of the schema than its end state needs, over several migrations."""
    engine = evidence.new.session.engine
    before, after = engine.schema_edits(evidence.old.session), engine.schema_edits(evidence.new.session)
    entries = [each.added for each in evidence.changes if each.is_ledger and each.old]
    if before is None or after is None or (sum(entries) == 1 and not _ledger_moved_on(evidence)):
        return False
    needed = len(evidence.differences)
    for changes in evidence.changes:
        if changes.new and not changes.old:
            needed += sum(not index.constraint for index in changes.new.indexes)
    for name in {each.table for each in evidence.differences if each.what not in _ADDITIONS}:
        if name and evidence.expected.table(name) and (table := evidence.new.catalog.table(name)):
            needed += _TO_REBUILD - 1 + sum(not index.constraint for index in table.indexes)
    return after - before > needed


def _ledger_moved_on(evidence: Evidence) -> bool:
    """Some tools keep only the last migration's name, and that does not say how many ran."""
    return any(each.is_ledger and (each.lost.count or each.changed) for each in evidence.changes)


def _bare(name: str) -> str:
    return re.sub(r'["`]', "", name).rpartition(".")[2].lower()
