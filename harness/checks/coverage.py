"""An upgrade of an empty table proves little, so say which changed tables held rows."""

from collections.abc import Iterator

from harness.checks.evidence import Check, Evidence
from harness.codes import Codes
from harness.results import Finding

CODES = Codes("coverage", cosmetic=["none"], notes=["untested"])


class CoverageCheck(Check):
    name, codes, order = "coverage", CODES, 80

    def run(self, evidence: Evidence, options: object) -> Iterator[Finding]:
        for changes in evidence.changed_tables:
            if not changes.rows:
                yield CODES.finding("untested", changes.table, "untested: it changed, and held no rows")
        if evidence.coverage.changed and not evidence.coverage.with_rows:
            yield CODES.finding("none", None, "no changed table held a row, so this tests the schema alone")
        # With a fresh install, drift says whether anything should have run.
        if evidence.finished and evidence.fresh is None:
            touched = evidence.reshaped | evidence.rewritten
            if touched and all(map(evidence.intent.is_ledger, touched)):
                yield CODES.finding("none", None, "only the ledger changed: the store is current, or nothing ran")
