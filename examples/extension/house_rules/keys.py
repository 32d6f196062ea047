"""A check: every table that the upgrade creates has a primary key."""

from collections.abc import Iterator

from harness.api import Check, Codes, Evidence, Finding, Options

CODES = Codes("keys", errors=["missing"])


class KeysOptions(Options):
    keyless: list[str] = []  # a key of the suite file: the tables that need none


class KeysCheck(Check):
    name = "keys"
    codes = CODES
    Options = KeysOptions

    def run(self, evidence: Evidence, options: KeysOptions) -> Iterator[Finding]:
        for changes in evidence.changes:
            if changes.old or not changes.new or changes.is_ledger or changes.table in options.keyless:
                continue
            if not any(index.primary for index in changes.new.indexes):
                yield CODES.finding("missing", changes.table, "the new table has no primary key")
