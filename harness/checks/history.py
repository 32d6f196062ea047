"""The past versions of rows that a system-versioned table kept must still be there."""

from collections.abc import Iterator

from harness.checks.evidence import Check, Evidence
from harness.codes import Codes
from harness.results import Finding
from harness.wording import counted

CODES = Codes("history", errors=["lost"])


class HistoryCheck(Check):
    name, codes, order = "history", CODES, 15

    def run(self, evidence: Evidence, options: object = None) -> Iterator[Finding]:
        old, new = evidence.old.session, evidence.new.session
        for changes in evidence.changes:
            if changes.old is None or changes.new is None or changes.is_ledger:
                continue
            before, last_end = old.engine.past_versions(old, changes.old)
            if not before:
                continue
            # Versions that the upgrade itself ended do not make up for lost ones.
            after, _ = new.engine.past_versions(new, changes.new, until=last_end)
            if after < before:
                message = f"its history had {counted(before, 'past version')} of rows, and has lost {before - after}"
                yield CODES.finding("lost", changes.table, message, rows=before - after)
